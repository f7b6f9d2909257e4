//! OME-XML, which says for each plane of each series which page of which file holds it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use tiff::tags::Tag;

use super::directory::Tiff;
use super::series::{Axes, Hyperstack, PageRun, Series, Storage};
use crate::error::{Error, Result};
use crate::formats::input::InputFile;
use crate::formats::schedule::{PlaneAddress, Schedule};
use crate::formats::units::{micrometres, seconds};
use crate::frame::Calibration;
use crate::text::latin_text;

const MOST_COMPANION_BYTES: u64 = 256 << 20;

pub(super) fn is_ome(description: &str) -> bool {
    let start = description.trim_start_matches('\u{feff}').trim_start();
    start.starts_with('<') && (start.contains("<OME") || start.contains(":OME "))
}

/// The recording that `xml`, found in the file at `path`, describes.
pub(super) fn read(xml: &str, path: &Path, is_by_micro_manager: bool) -> Result<Hyperstack> {
    let mut document = Document::parse(xml)?;
    let mut files = NamedFiles::new(path, document.uuid.take());
    if let Some(name) = document.metadata_file {
        let holder = files.beside(&name);
        let about = |error: Error| error.about(format_args!("its metadata is in {name}"));
        document = xml_in(&holder).and_then(|xml| Document::parse(&xml)).map_err(about)?;
        files.holder = holder;
    } else {
        files.note_own_name(&document);
    }
    document.images.retain(|image| !image.is_metadata_only);
    if is_by_micro_manager {
        document.images.iter_mut().for_each(OmeImage::drop_stand_ins);
    }
    let series = (document.images.iter())
        .zip(0..)
        .map(|(image, number)| Ok(Series { number, ..image.series(&mut files, number == 0)? }));
    let series = series.collect::<Result<Vec<_>>>()?;
    if !series.iter().flat_map(|series| &series.runs).any(|run| run.file == 0) {
        return Err(fault("it describes no page of this file, which may have been renamed"));
    }
    let mut hyperstack = Hyperstack::new("OME-TIFF", files.paths, series);
    if is_by_micro_manager {
        hyperstack.format = "Micro-Manager OME-TIFF";
        hyperstack.schedule = schedule(&document.images);
    }
    Ok(hyperstack)
}

/// Micro-Manager lists the planes of each position in the order in which it took them.
fn schedule(images: &[OmeImage]) -> Option<Schedule> {
    let addresses = images.iter().enumerate().flat_map(|(series, image)| {
        let places = image.blocks.iter().map(|block| block.first);
        places.map(move |[z, channel, t]| PlaneAddress { series, channel, z, t })
    });
    let mut taken = Vec::from_iter(addresses);
    // A position may have its whole time-lapse before the next one begins.
    let is_one_after_another = images.windows(2).all(|pair| {
        let end = pair[0].plane_times_s.last().zip(pair[1].plane_times_s.first());
        end.is_some_and(|(last, first)| last.1 < first.1)
    });
    if !is_one_after_another {
        taken.sort_by_key(|address| address.t);
    }
    Schedule::of(&taken)
}

fn fault(cause: impl std::fmt::Display) -> Error {
    Error::input(format!("the OME-XML cannot be used: {cause}"))
}

/// The XML in a companion file, or in another TIFF file of the recording.
fn xml_in(path: &Path) -> Result<String> {
    let input = InputFile::open(path)?;
    let Ok(tiff) = Tiff::new(input.clone()) else {
        return Ok(latin_text(&input.head(MOST_COMPANION_BYTES)?));
    };
    let descriptions = tiff.directory(tiff.first_directory)?.texts(Tag::ImageDescription)?;
    descriptions.into_iter().find(|text| is_ome(text)).ok_or_else(|| fault("there is none"))
}

/// Numbers the files that the XML names. The one that was opened is 0, whatever it is called now.
struct NamedFiles {
    paths: Vec<PathBuf>,
    numbers: HashMap<PathBuf, usize>,
    own_uuid: Option<String>,
    /// The file that holds the XML, which is meant where none is named.
    holder: PathBuf,
}

impl NamedFiles {
    fn new(own: &Path, own_uuid: Option<String>) -> Self {
        let numbers = HashMap::from([(own.to_owned(), 0)]);
        Self { paths: vec![own.to_owned()], numbers, own_uuid, holder: own.to_owned() }
    }

    /// Without an identifier to go by, a file that names only one file means itself.
    fn note_own_name(&mut self, document: &Document) {
        let blocks = document.images.iter().flat_map(|image| &image.blocks);
        let mut names = blocks.filter_map(|block| block.file_name.as_deref());
        if let Some(first) = names.next()
            && names.all(|name| name == first)
        {
            self.numbers.insert(self.beside(first), 0);
        }
    }

    /// NamedFiles of a recording lie in one folder, wherever that was when they were written.
    fn beside(&self, name: &str) -> PathBuf {
        self.paths[0].with_file_name(name.rsplit(['/', '\\']).next().unwrap_or(name))
    }

    fn number(&mut self, block: &TiffData) -> Result<usize> {
        let path = match (&block.file_name, &block.uuid) {
            (_, uuid @ Some(_)) if *uuid == self.own_uuid => return Ok(0),
            (Some(name), _) => self.beside(name),
            (None, Some(_)) if self.own_uuid.is_some() => {
                return Err(fault("it refers to another file without giving its name"));
            }
            (None, _) => self.holder.clone(),
        };
        Ok(*self.numbers.entry(path).or_insert_with_key(|path| {
            self.paths.push(path.clone());
            self.paths.len() - 1
        }))
    }
}

#[derive(Default)]
struct Document {
    uuid: Option<String>,
    /// Where the XML is, if this is only a pointer to it.
    metadata_file: Option<String>,
    images: Vec<OmeImage>,
    /// For the image whose `Pixels` come next.
    name: Option<String>,
}

#[derive(Default)]
struct OmeImage {
    name: Option<String>,
    pixels: Attributes,
    is_metadata_only: bool,
    channel_names: Vec<Option<String>>,
    samples_in_plane: Option<u64>,
    blocks: Vec<TiffData>,
    /// The places of the `Plane` elements.
    described_planes: HashSet<[u64; 3]>,
    plane_times_s: Vec<([u64; 3], f64)>,
}

/// A `TiffData` element.
struct TiffData {
    first: [u64; 3],
    first_page: Option<u64>,
    planes: Option<u64>,
    file_name: Option<String>,
    uuid: Option<String>,
}

#[derive(Default)]
struct Attributes(Vec<(String, String)>);

impl Attributes {
    fn of(element: &BytesStart<'_>) -> Result<Self> {
        let mut attributes = element.attributes();
        let pairs = attributes.with_checks(false).map(|attribute| {
            let attribute = attribute.map_err(fault)?;
            let value = quick_xml::escape::unescape(&attribute.value).map_err(fault)?;
            Ok((attribute.key.local_name().as_ref().to_owned(), value.into_owned()))
        });
        pairs.collect::<Result<_>>().map(Self)
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.0
            .iter()
            .find(|pair| pair.0 == key)
            .map(|pair| pair.1.trim())
            .filter(|it| !it.is_empty())
    }

    fn whole(&self, key: &str) -> Result<Option<u64>> {
        let parse = |text: &str| text.parse::<u32>().map_err(|_| fault(format!("{key} is {text}")));
        self.text(key).map(|text| parse(text).map(u64::from)).transpose()
    }

    /// The three attributes `PREFIX`Z, `PREFIX`C and `PREFIX`T.
    fn place(&self, prefix: &str, default: u64) -> Result<[u64; 3]> {
        let along = |axis: char| Ok(self.whole(&format!("{prefix}{axis}"))?.unwrap_or(default));
        Ok([along('Z')?, along('C')?, along('T')?])
    }

    fn length(&self, key: &str) -> Option<f64> {
        micrometres(self.text(key)?.parse().ok()?, self.text(&format!("{key}Unit")).unwrap_or("µm"))
    }

    fn time(&self, key: &str) -> Option<f64> {
        seconds(self.text(key)?.parse().ok()?, self.text(&format!("{key}Unit")).unwrap_or("s"))
    }
}

impl Document {
    fn parse(xml: &str) -> Result<Self> {
        let mut reader = Reader::from_str(xml);
        let mut document = Self::default();
        let (mut depth, mut is_in_image, mut is_in_uuid) = (0usize, false, false);
        loop {
            let event = reader.read_event().map_err(fault)?;
            match &event {
                Event::Start(element) | Event::Empty(element) => {
                    let name = element.local_name();
                    let has_content = matches!(event, Event::Start(_));
                    // Annotations can hold any XML, also elements with these names.
                    if depth == 1 {
                        is_in_image = name.as_ref() == "Image";
                    }
                    if depth <= 1 || is_in_image {
                        document.add(name.as_ref(), element)?;
                    }
                    is_in_uuid = has_content && is_in_image && name.as_ref() == "UUID";
                    depth += usize::from(has_content);
                }
                Event::Text(text) if is_in_uuid => {
                    let block = document.images.last_mut().and_then(|it| it.blocks.last_mut());
                    block.into_iter().for_each(|block| block.uuid = Some(text.trim().to_owned()));
                }
                Event::End(_) if depth <= 1 => return Ok(document),
                Event::End(_) => (depth, is_in_uuid) = (depth - 1, false),
                Event::Eof => return Err(fault("it is cut short")),
                _ => {}
            }
        }
    }

    fn add(&mut self, name: &str, element: &BytesStart<'_>) -> Result<()> {
        let attributes = Attributes::of(element)?;
        let owned = |key| attributes.text(key).map(str::to_owned);
        match (name, self.images.last_mut()) {
            ("OME", _) => self.uuid = owned("UUID"),
            ("BinaryOnly", _) => self.metadata_file = owned("MetadataFile"),
            ("Image", _) => self.name = owned("Name"),
            // Micro-Manager keeps the position's name here, and the file's in the image.
            ("StageLabel", _) => self.name = owned("Name").or(self.name.take()),
            ("Pixels", _) => {
                let name = self.name.take();
                self.images.push(OmeImage { name, pixels: attributes, ..OmeImage::default() })
            }
            ("MetadataOnly", Some(image)) => image.is_metadata_only = true,
            ("Channel" | "LogicalChannel", Some(image)) => {
                image.channel_names.push(owned("Name"));
                image.samples_in_plane = attributes.whole("SamplesPerPixel")?;
            }
            ("TiffData", Some(image)) => {
                image.is_metadata_only = false;
                image.blocks.push(TiffData {
                    first: attributes.place("First", 0)?,
                    first_page: attributes.whole("IFD")?,
                    planes: attributes.whole("PlaneCount")?.or(attributes.whole("NumPlanes")?),
                    file_name: None,
                    uuid: None,
                });
            }
            ("UUID", Some(image)) => {
                image.blocks.last_mut().into_iter().for_each(|it| it.file_name = owned("FileName"));
            }
            ("Plane", Some(image)) => {
                let place = attributes.place("The", 0)?;
                image.described_planes.insert(place);
                image.plane_times_s.extend(attributes.time("DeltaT").map(|time| (place, time)));
            }
            _ => {}
        }
        Ok(())
    }
}

impl OmeImage {
    /// For a plane that it has not taken, Micro-Manager names the page of another plane, and
    /// writes no `Plane` element.
    fn drop_stand_ins(&mut self) {
        let page = |block: &TiffData| Some((block.file_name.clone(), block.first_page?));
        let is_described = |block: &TiffData| self.described_planes.contains(&block.first);
        let described = self.blocks.iter().filter(|block| is_described(block));
        let mut used = HashSet::<_>::from_iter(described.filter_map(page));
        self.blocks.retain(|it| is_described(it) || page(it).is_none_or(|page| used.insert(page)));
    }

    fn series(&self, files: &mut NamedFiles, is_first: bool) -> Result<Series> {
        let pixels = &self.pixels;
        let [slices, samples, times] = pixels.place("Size", 1)?;
        let channels = samples.div_ceil(self.samples_in_plane.unwrap_or(1).max(1));
        let order = pixels.text("DimensionOrder").unwrap_or("(none)");
        let axes = Axes::new(order, [slices, channels, times])?;

        let mut runs = Vec::new();
        for block in &self.blocks {
            let outside = || fault("a TiffData element lies outside its image");
            let first_plane = axes.plane(block.first).ok_or_else(outside)?;
            // A block that names its page is that page alone; otherwise it is the whole file.
            let planes = block.planes.or(block.first_page.map(|_| 1)).unwrap_or(u64::MAX);
            runs.push(PageRun {
                first_plane,
                planes: planes.min(axes.planes() - first_plane),
                file: files.number(block)?,
                first_page: block.first_page.unwrap_or(0),
                storage: Storage::Listed,
            });
        }
        if runs.is_empty() && is_first {
            runs.push(PageRun::whole(axes.planes(), Storage::Listed));
        }
        runs.retain(|run| run.planes > 0);
        runs.sort_by_key(|run| run.first_plane);

        let mut series = Series::new(axes, runs);
        series.name.clone_from(&self.name);
        series.channel_names.clone_from(&self.channel_names);
        series.interval_s = pixels.time("TimeIncrement").filter(|&interval| interval > 0.0);
        let timed = |&(place, time_s): &([u64; 3], f64)| Some((axes.plane(place)?, time_s));
        series.plane_times_s = self.plane_times_s.iter().filter_map(timed).collect();
        series.details.bits = pixels.whole("SignificantBits")?.map(|bits| bits as u32);
        let width = pixels.length("PhysicalSizeX");
        series.details.calibration = Calibration {
            pixel_size: width.zip(pixels.length("PhysicalSizeY").or(width)).map(Into::into),
            plane_spacing: pixels.length("PhysicalSizeZ"),
        };
        Ok(series)
    }
}
