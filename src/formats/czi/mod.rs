//! Zeiss CZI. `openreadout-czi` reads the directory and the XML; subblocks are read and joined here,
//! so that planes can be read side by side.
//!
//! A subblock is a rectangle of pixels, with its place along each axis. A plane is one subblock, or
//! the tiles of a mosaic.

mod mosaic;
mod scene;
mod subblock;

use std::collections::HashMap;
use std::path::PathBuf;

use openreadout_czi::xml::parse_image_xml;
use openreadout_czi::{
    ATTACHMENT_DATA_OFFSET, CompressionId, CziFile, ImageXml, SegmentId, master_path,
    parse_time_stamps,
};

use self::mosaic::{Mosaic, Tile};
use self::scene::{Channels, Scene};
use self::subblock::Subblock;
use super::dataset::{Dataset, FileFormat, Metadata, ReadOptions};
use super::input::InputFile;
use super::planes::{self, PlaneAt, PlaneReader, PlaneStore};
use crate::error::{Error, Result};
use crate::frame::Completeness;

pub(super) const FORMAT: FileFormat = FileFormat {
    is_known_by_extension: true,
    has_axes: true,
    lossy_compression,
    ..FileFormat::new("czi", |head| head.starts_with(openreadout_czi::FILE_MAGIC), open)
};

/// Where the header says which part of a recording the file is. The first part is 0.
const PART_NUMBER_AT: u64 = 80;

/// A long recording goes on in `NAME(1).czi` and so on. Only the first file has the directory.
fn first_part(input: &InputFile) -> Result<CziFile> {
    let is_later_part = input.bytes(PART_NUMBER_AT, 4)? != [0; 4];
    let first = master_path(input.path()).filter(|first| is_later_part && first.is_file());
    CziFile::open(first.as_deref().unwrap_or(input.path())).map_err(Error::input)
}

/// Where a later part is missing, the library takes the subblock at the same position in the first
/// part instead. That is another plane, so such entries get a part that does not exist.
fn note_missing_parts(file: &mut CziFile) -> Result<()> {
    let (first, mut uses) = (InputFile::open(&file.path)?, HashMap::<u64, usize>::new());
    for entry in file.entries.iter().filter(|entry| entry.file_part == 0) {
        *uses.entry(entry.file_position).or_default() += 1;
    }
    for entry in file.entries.iter_mut().filter(|entry| entry.file_part == 0) {
        if uses[&entry.file_position] > 1 && !subblock::has_place_of(&first, entry) {
            entry.file_part = u32::MAX;
        }
    }
    Ok(())
}

fn lossy_compression(input: InputFile) -> Result<Option<String>> {
    Ok(first_part(&input)?.entries.iter().find_map(|entry| match entry.compression {
        CompressionId::Jpeg => Some("JPEG".to_owned()),
        CompressionId::JpegXr => Some("JPEG XR".to_owned()),
        _ => None,
    }))
}

fn open(input: InputFile, options: &ReadOptions) -> Result<Box<dyn Dataset>> {
    let mut file = first_part(&input)?;
    note_missing_parts(&mut file)?;
    let xml = parse_image_xml(&file.xml).unwrap_or_else(|| {
        options.notices.once("a CZI file's XML cannot be read, so it has no names or calibration");
        ImageXml::default()
    });
    let channels = Channels::of(&file.entries, &xml)?;
    let (series, scenes) = scene::scenes(&file, &xml, &channels)?.into_iter().unzip();

    let later_parts = file.parts.iter().map(|part| (part.file_part, part.path.clone()));
    let paths: HashMap<_, _> = [(0, file.path.clone())].into_iter().chain(later_parts).collect();
    let partners = paths.values().filter(|&path| path != input.path()).cloned().collect();
    let metadata = Metadata { partners, ..Metadata::of("Zeiss CZI") };
    let is_finished = is_finished(&file, &xml);
    let parts = Parts { paths, open: HashMap::new() };
    let mut store = Subblocks { file, parts, channels, scenes, is_finished, stamps: None };
    if !store.have_own_times() {
        store.stamps = Some(store.read_stamps().unwrap_or_default());
    }
    planes::dataset(input.path(), metadata, series, store, options)
}

/// Whether the file is sound, and its subblocks reach as far as its XML says.
fn is_finished(file: &CziFile, xml: &ImageXml) -> bool {
    let agrees = |axis: char| {
        let span = scene::span(file.entries.iter(), axis);
        xml.size.get(&axis).is_none_or(|&size| i64::from(size) == span.end - span.start)
    };
    file.problems.is_empty() && ['C', 'Z', 'T'].into_iter().all(agrees)
}

/// Whether the library had to search the file for its subblocks.
fn has_lost_directory(file: &CziFile) -> bool {
    // It does so too if the directory gives no length, as in some old files that are sound.
    let mut segments = file.segments.iter().map(|(_, segment)| segment);
    file.problems.iter().any(|(_, problem)| problem.contains("subblock directory"))
        && !segments.any(|it| it.segment_id == SegmentId::Directory && it.used_size == 0)
}

/// The files of the recording, by their part numbers.
struct Parts {
    paths: HashMap<u32, PathBuf>,
    open: HashMap<u32, InputFile>,
}

impl Parts {
    fn get(&mut self, part: u32) -> Result<InputFile> {
        const MOST_OPEN: usize = 16;
        if let Some(input) = self.open.get(&part) {
            return Ok(input.clone());
        }
        if self.open.len() == MOST_OPEN {
            self.open.clear();
        }
        let path = self
            .paths
            .get(&part)
            .ok_or_else(|| Error::input("the part of the recording that holds it is missing"))?;
        let input = InputFile::open(path).map_err(|error| error.about(path.display()))?;
        Ok(self.open.entry(part).or_insert(input).clone())
    }
}

struct Subblocks {
    file: CziFile,
    parts: Parts,
    channels: Channels,
    scenes: Vec<Scene>,
    /// If so, a plane without a subblock was never meant to be taken.
    is_finished: bool,
    /// The time of each t, for a file whose subblocks do not have their own.
    stamps: Option<Vec<f64>>,
}

impl Subblocks {
    fn subblock(&mut self, entry: usize) -> Result<Subblock> {
        let entry = &self.file.entries[entry];
        Ok(Subblock::new(self.parts.get(entry.file_part)?, entry))
    }

    fn have_own_times(&mut self) -> bool {
        let first = self.file.entries.iter().position(|entry| entry.is_level0());
        first.and_then(|entry| self.subblock(entry).ok()?.time_s()).is_some()
    }

    fn read_stamps(&mut self) -> Option<Vec<f64>> {
        let list = self.file.attachments.iter().find(|it| it.content_file_type == "CZTIMS")?;
        let start = list.file_position.checked_add(ATTACHMENT_DATA_OFFSET)?;
        let bytes = self.parts.get(list.file_part).ok()?.bytes(start, list.data_size).ok()?;
        // A single one says nothing about the planes.
        parse_time_stamps(&bytes).ok().filter(|stamps| stamps.len() > 1)
    }
}

impl PlaneStore for Subblocks {
    fn reader(&mut self, at: PlaneAt, channels: &[usize]) -> Result<Option<PlaneReader>> {
        let (scene, mut mosaics) = (&self.scenes[at.series], Vec::new());
        let places = Vec::from_iter(channels.iter().map(|&it| self.channels.places[it]));
        let mut lacks_tiles = false;
        // The colours of one picture are decoded together.
        for colors in places.chunk_by(|a, b| a.c == b.c) {
            let mut tiles = Vec::new();
            for found in scene.tiles(at, colors[0].c) {
                let entry = &self.file.entries[found.entry];
                if entry.pixel_type != colors[0].pixel_type {
                    return Err(Error::input("its subblocks differ in their type of pixel"));
                }
                let subblock = Subblock::new(self.parts.get(entry.file_part)?, entry);
                tiles.push(Tile { subblock, corner: scene.corner(entry), plane: found.plane });
            }
            if tiles.is_empty() {
                let missing =
                    "the file lacks this plane: it is cut short, or the acquisition was stopped";
                return if self.is_finished { Ok(None) } else { Err(Error::input(missing)) };
            }
            lacks_tiles |= scene.lacks_tiles(scene.tiles(at, colors[0].c));
            let colors = colors.iter().map(|place| place.color).collect();
            mosaics.push(Mosaic { size: scene.size, tiles, colors });
        }
        let count = channels.len();
        Ok(Some(Box::new(move |mut planes| {
            let plane_len = planes.len() / count;
            let mut completeness = Completeness::incomplete_if(lacks_tiles);
            for mosaic in &mosaics {
                let (own, rest) = planes.split_at_mut(plane_len * mosaic.colors.len());
                mosaic.read(own)?;
                for tile in &mosaic.tiles {
                    completeness &= tile.subblock.completeness()?;
                }
                planes = rest;
            }
            Ok(completeness)
        })))
    }

    fn time_s(&mut self, at: PlaneAt, channel: usize) -> Option<f64> {
        let scene = &self.scenes[at.series];
        match &self.stamps {
            Some(stamps) => stamps.get(usize::try_from(scene.first_t + at.t as i64).ok()?).copied(),
            None => {
                let entry = scene.tiles(at, self.channels.places[channel].c).first()?.entry;
                self.subblock(entry).ok()?.time_s()
            }
        }
    }

    fn doubt(&self) -> Option<&str> {
        has_lost_directory(&self.file).then_some(
            "its directory is missing or damaged, as in a file that is cut short, so planes may be missing",
        )
    }
}
