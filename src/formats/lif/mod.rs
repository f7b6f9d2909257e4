//! Leica LIF, and LOF with its one image. `openreadout-lif` reads the XML and finds the blocks of
//! pixels, which are never compressed.

mod image;

use std::collections::HashMap;

use openreadout_lif::{ContainerKind, LifFile};

use self::image::LifImage;
use super::dataset::{Dataset, FileFormat, Metadata, ReadOptions};
use super::input::InputFile;
use super::planes::{self, MOST_SERIES, PlaneAt, PlaneReader, PlaneStore, Series};
use crate::error::{Error, Result};
use crate::frame::Completeness;
use crate::location::SeriesLabel;

pub(super) const FORMAT: FileFormat = FileFormat {
    is_known_by_extension: true,
    has_axes: true,
    ..FileFormat::new("lif lof", |head| matches!(head, [0x70, 0, 0, 0, _, _, _, _, 0x2a, ..]), open)
};

fn open(input: InputFile, options: &ReadOptions) -> Result<Box<dyn Dataset>> {
    let file = LifFile::open(input.path()).map_err(Error::input)?;
    check_nesting(&file.xml)?;
    let blocks: HashMap<_, _> = file.blocks.iter().map(|it| (it.block_id.as_str(), it)).collect();
    let mut store = Images { input: input.clone(), images: Vec::new(), places: Vec::new() };
    let mut series = Vec::new();
    for node in openreadout_lif::xml::parse_images(&file.xml).map_err(Error::input)? {
        let block = match file.kind {
            ContainerKind::Lof => file.blocks.first(),
            _ => blocks.get(node.memory_block_id.as_str()).copied(),
        };
        // The path begins with the project, which is named after the file.
        let name = node.path.split_once('/').map_or(&*node.path, |(_, name)| name);
        let label = SeriesLabel::new(Some(name), well(name).as_deref());
        match LifImage::new(node, block, input.len()) {
            Ok(image) => {
                for part in 0..image.parts.min(MOST_SERIES + 1 - series.len() as u64) {
                    series.push(Series { label: label.clone(), form: Ok(image.form(part)) });
                    store.places.push((store.images.len(), part));
                }
                store.images.push(image);
            }
            Err(error) => {
                let name = label.name.clone().unwrap_or_default();
                series.push(Series { label, form: Err(error.about(name)) });
                store.places.push(Default::default());
            }
        }
        if series.len() as u64 > MOST_SERIES {
            return Err(Error::input(format!("it claims over {MOST_SERIES} images and tiles")));
        }
    }
    planes::dataset(input.path(), Metadata::of("Leica LIF"), series, store, options)
}

/// The library calls itself for each folder in a folder, and so could overflow the stack.
fn check_nesting(xml: &str) -> Result<()> {
    const MOST_LEVELS: usize = 200;
    let (mut reader, mut depth) = (quick_xml::Reader::from_str(xml), 0usize);
    while depth <= MOST_LEVELS {
        match reader.read_event() {
            Ok(quick_xml::events::Event::Start(_)) => depth += 1,
            Ok(quick_xml::events::Event::End(_)) => depth = depth.saturating_sub(1),
            Ok(quick_xml::events::Event::Eof) => return Ok(()),
            Ok(_) => {}
            Err(cause) => return Err(Error::input(format!("its XML is damaged: {cause}"))),
        }
    }
    Err(Error::input(format!("its XML is nested over {MOST_LEVELS} levels deep")))
}

/// The scan of a plate has a folder for each row, with one for each column in it: `Plate/B/3/R1`.
fn well(path: &str) -> Option<String> {
    path.split('/').zip(path.split('/').skip(1)).find_map(|(row, column)| {
        let is_row = matches!(row.as_bytes(), [b'A'..=b'Z']);
        (is_row && column.parse::<u8>().is_ok()).then(|| format!("{row}{column}"))
    })
}

struct Images {
    input: InputFile,
    images: Vec<LifImage>,
    /// For each series, its image and which part of that it is.
    places: Vec<(usize, u64)>,
}

impl PlaneStore for Images {
    fn reader(&mut self, at: PlaneAt, channels: &[usize]) -> Result<Option<PlaneReader>> {
        let (image, part) = self.places[at.series];
        let (pictures, input) =
            (self.images[image].pictures(part, at, channels)?, self.input.clone());
        Ok(Some(Box::new(move |planes| {
            let shares = planes.chunks_mut(planes.len() / pictures.len());
            let mut completeness = Completeness::Whole;
            for ((start, pixels), share) in pictures.iter().zip(shares) {
                completeness &= pixels.read(&input, *start, share)?;
            }
            Ok(completeness)
        })))
    }

    fn time_s(&mut self, at: PlaneAt, channel: usize) -> Option<f64> {
        let (image, part) = self.places[at.series];
        self.images[image].time_s(part, at, channel)
    }
}
