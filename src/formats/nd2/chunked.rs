//! ND2 files of NIS-Elements 3 and later, which are made of named chunks.

use std::collections::HashMap;

use openreadout_nd2::{Attributes, CHUNK_MAGIC_BYTES, Nd2File, lv_decode, variant_decode};
use serde_json::Value;

use super::experiment::{Documents, Experiment};
use crate::error::{Error, Result};
use crate::formats::compression::{damaged, zlib};
use crate::formats::dataset::{Dataset, Metadata, ReadOptions};
use crate::formats::input::{InputFile, check_ratio, with_scratch};
use crate::formats::planes::{self, Interleaved, PlaneAt, PlaneReader, PlaneStore};
use crate::frame::Completeness;

const MOST_METADATA_BYTES: u64 = 256 << 20;
/// Each frame begins with its time in milliseconds.
const STAMP_LEN: u64 = 8;
const BEST_ZLIB_RATIO: u64 = 1032;

pub(super) fn open(input: InputFile, options: &ReadOptions) -> Result<Box<dyn Dataset>> {
    let file = Nd2File::open(input.path()).map_err(Error::input)?;
    let bytes = |name: &str| {
        let chunk = Chunk::at(&input, file.entry(name)?.chunk_offset, name);
        Some(chunk.and_then(|it| input.bytes(it.start, it.len.min(MOST_METADATA_BYTES))))
    };
    // Version 3 has a binary encoding, and version 2 XML.
    let document = |name: &str, end: &str| {
        let binary = bytes(&format!("{name}LV{end}")).map(|it| it.map(|it| lv_decode(&it)));
        let xml = || bytes(&format!("{name}{end}")).map(|it| it.map(|it| variant_decode(&it)));
        let decoded = binary.or_else(xml).transpose()?.unwrap_or(Ok(Value::Null));
        decoded.map_err(|cause| damaged(name, cause))
    };
    let frames = file.map.iter().filter_map(|entry| {
        let number = entry.name.strip_prefix("ImageDataSeq|")?.strip_suffix('!')?;
        Some((number.parse().ok()?, entry.chunk_offset))
    });
    let frames: HashMap<u32, u64> = frames.collect();
    let mut attributes = Attributes::from_lv(&document("ImageAttributes", "!")?)
        .ok_or_else(|| Error::input("its metadata does not give the size of a frame"))?;
    if attributes.frame_count == 0 {
        // The count is written last, so a crash leaves none.
        attributes.frame_count = frames.len() as u32;
    }
    let is_compressed = match attributes.compression {
        None | Some(2) => false,
        Some(0) => true,
        Some(_) => {
            return Err(Error::input(
                "it has Nikon's lossy compression, which only NIS-Elements reads: \
                 save it there with lossless compression or none",
            ));
        }
    };
    let documents = Documents {
        attributes,
        // Without its loops a file would be misread, so these must be sound.
        experiment: document("ImageMetadata", "!")?,
        picture: document("ImageMetadataSeq", "|0!").unwrap_or_else(|cause| {
            options.notices.once(format!("an ND2 file's channels have no names, since {cause}"));
            Value::Null
        }),
        calibration: document("ImageCalibration", "|0!").unwrap_or_default(),
    };
    let experiment = Experiment::new(&documents, &options.notices)?;
    let pixels = arrangement(&documents.attributes, experiment.sample_bytes())?;
    let times = bytes("CustomData|AcqTimesCache!").and_then(Result::ok).unwrap_or_default();
    let times_ms = times.as_chunks().0.iter().map(|time| f64::from_le_bytes(*time)).collect();

    let (series, path) = (experiment.series(frames.keys().copied()), input.path().to_owned());
    let store = Frames { input, experiment, frames, pixels, is_compressed, times_ms };
    planes::dataset(&path, Metadata::of("Nikon ND2"), series, store, options)
}

fn arrangement(attributes: &Attributes, sample_bytes: usize) -> Result<Interleaved> {
    let (width, height) = (attributes.width as usize, attributes.height as usize);
    let pixel_stride = attributes.components as usize * sample_bytes;
    let row_stride = match attributes.row_bytes as usize {
        0 => width * pixel_stride,
        stride if stride >= width * pixel_stride => stride,
        stride => {
            return Err(Error::input(format!(
                "{width} pixels do not fit its rows of {stride} bytes"
            )));
        }
    };
    Ok(Interleaved { width, height, sample_bytes, pixel_stride, row_stride, offsets: Vec::new() })
}

/// The data of a chunk.
#[derive(Clone, Copy)]
struct Chunk {
    start: u64,
    len: u64,
}

impl Chunk {
    fn at(input: &InputFile, offset: u64, name: &str) -> Result<Self> {
        let header = input.bytes(offset, 16 + name.len() as u64)?;
        if !header.starts_with(&CHUNK_MAGIC_BYTES) || !header.ends_with(name.as_bytes()) {
            return Err(Error::input(format!("the chunk {name} is not where the file's map says")));
        }
        let name_len = u32::from_le_bytes(std::array::from_fn(|at| header[4 + at]));
        let len = u64::from_le_bytes(std::array::from_fn(|at| header[8 + at]));
        let start = offset + 16 + u64::from(name_len);
        input.require(start, len).map(|()| Self { start, len })
    }
}

struct Frames {
    input: InputFile,
    experiment: Experiment,
    /// The offset of each frame's chunk.
    frames: HashMap<u32, u64>,
    pixels: Interleaved,
    is_compressed: bool,
    times_ms: Vec<f64>,
}

impl Frames {
    fn chunk(&self, number: u32) -> Result<Chunk> {
        let offset = self.frames.get(&number);
        let offset = offset.ok_or_else(|| Error::input("the file does not have this frame"))?;
        Chunk::at(&self.input, *offset, &format!("ImageDataSeq|{number}!"))
    }
}

impl PlaneStore for Frames {
    fn reader(&mut self, at: PlaneAt, channels: &[usize]) -> Result<Option<PlaneReader>> {
        let chunk = self.chunk(self.experiment.frame_number(at))?;
        let (start, len) = (chunk.start + STAMP_LEN, chunk.len.saturating_sub(STAMP_LEN));
        let offset =
            |&it: &usize| self.experiment.components[it].in_pixel * self.pixels.sample_bytes;
        let pixels = Interleaved { offsets: channels.iter().map(offset).collect(), ..self.pixels };
        let (input, frame_len) = (self.input.clone(), pixels.row_stride * pixels.height);
        if !self.is_compressed {
            check_ratio(pixels.span(pixels.height) as u64, len, 1)?;
            return Ok(Some(Box::new(move |planes| pixels.read(&input, start, planes))));
        }
        check_ratio(frame_len as u64, len, BEST_ZLIB_RATIO)?;
        Ok(Some(Box::new(move |planes| {
            with_scratch(len as usize, |packed| {
                input.fill(start, packed)?;
                if pixels.is_plain() {
                    return zlib(packed, planes);
                }
                with_scratch(frame_len, |frame| {
                    zlib(packed, frame)?;
                    pixels.split(frame, 0, planes);
                    Ok(())
                })
            })?;
            Ok(Completeness::Whole)
        })))
    }

    fn time_s(&mut self, at: PlaneAt, _: usize) -> Option<f64> {
        let number = self.experiment.frame_number(at);
        // The list of times is written last, so after a crash only the frames have them.
        let stamp = || {
            let mut stamp = [0; STAMP_LEN as usize];
            self.input.fill(self.chunk(number).ok()?.start, &mut stamp).ok()?;
            Some(f64::from_le_bytes(stamp))
        };
        Some(self.times_ms.get(number as usize).copied().or_else(stamp)? / 1e3)
    }
}
