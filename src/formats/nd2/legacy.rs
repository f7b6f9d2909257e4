//! ND2 files of NIS-Elements 2, which are JPEG 2000 files with a box for each picture and XML in others.

use openreadout_nd2::legacy::codestream_size;
use openreadout_nd2::{Attributes, LegacyFile, legacy_xml_decode};
use serde_json::Value;

use super::experiment::{Component, Documents, Experiment};
use crate::error::{Error, Result};
use crate::formats::compression::damaged;
use crate::formats::dataset::{Dataset, Metadata, ReadOptions};
use crate::formats::input::InputFile;
use crate::formats::planes::{self, PlaneAt, PlaneReader, PlaneStore, copy_samples};
use crate::frame::Completeness;

const CODEC: &str = "JPEG 2000";

pub(super) fn open(input: InputFile, options: &ReadOptions) -> Result<Box<dyn Dataset>> {
    let file = LegacyFile::open(input.path()).map_err(Error::input)?;
    let offsets = |tag: &str| Vec::from_iter(file.tagged(tag).iter().map(|it| it.box_offset));
    let document = |tag: &str| offsets(tag).first().map(|&it| xml_at(&input, it)).transpose();
    let header = file.boxes.iter().find(|it| it.box_type == "jp2h");
    let header = header.map(|it| box_at(&input, it.box_offset)).transpose()?.unwrap_or_default();
    // The first box inside gives the height, the width, the samples and their bits less one.
    let Some([_, _, _, _, b'i', b'h', b'd', b'r', size @ .., _, samples, bits]) = header.get(..19)
    else {
        return Err(Error::input("its header does not give the size of a frame"));
    };
    let side = |at: usize| u32::from_be_bytes(std::array::from_fn(|byte| size[at + byte]));
    let bits = u32::from(bits & 0x7f) + 1;

    let (picture, notes) = (document("VIMD")?.unwrap_or_default(), offsets("VIMD"));
    let whole = |value: &Value| u32::try_from(value.as_u64()?).ok();
    let significant = document("ARTT").ok().flatten().and_then(|it| whole(&it["SignificantBits"]));
    let attributes = Attributes {
        width: side(4),
        height: side(0),
        components: whole(&picture["sPicturePlanes"]["uiCompCount"]).unwrap_or((*samples).into()),
        bits_in_memory: bits.next_multiple_of(8),
        bits_significant: significant.unwrap_or(bits),
        frame_count: notes.len().max(offsets("VCAL").len()).max(1) as u32,
        ..Attributes::default()
    };
    let documents = Documents {
        attributes,
        experiment: document(if offsets("AIM1").is_empty() { "AIMD" } else { "AIM1" })?
            .unwrap_or_default(),
        picture,
        calibration: document("VCAL").ok().flatten().unwrap_or_default(),
    };
    let experiment = Experiment::new(&documents, &options.notices)?;
    let pictures = Vec::from_iter(file.codestreams().iter().map(|it| it.box_offset));
    let pictures_in_frame =
        experiment.components.iter().map(|it| it.picture + 1).max().unwrap_or(1);
    let series = experiment.series(0..pictures.len().div_ceil(pictures_in_frame) as u32);

    let (path, Attributes { width, height, .. }) = (input.path().to_owned(), documents.attributes);
    let size = PictureSize { width, height, sample_bytes: experiment.sample_bytes() };
    let store = Pictures { input, experiment, pictures, pictures_in_frame, notes, size };
    planes::dataset(&path, Metadata::of("Nikon ND2, JPEG 2000"), series, store, options)
}

/// The content of the box at `offset`.
fn box_at(input: &InputFile, offset: u64) -> Result<Vec<u8>> {
    let header = input.bytes(offset, 16)?;
    let (header_len, len) = match u32::from_be_bytes(std::array::from_fn(|at| header[at])) {
        0 => (8, input.len() - offset),
        1 => (16, u64::from_be_bytes(std::array::from_fn(|at| header[8 + at]))),
        len => (8, len.into()),
    };
    input.bytes(offset + header_len, len.saturating_sub(header_len))
}

fn xml_at(input: &InputFile, offset: u64) -> Result<Value> {
    legacy_xml_decode(&box_at(input, offset)?).map_err(|cause| damaged("XML", cause))
}

struct Pictures {
    input: InputFile,
    experiment: Experiment,
    /// The offsets of the boxes with pixels, frame by frame.
    pictures: Vec<u64>,
    pictures_in_frame: usize,
    /// The offset of each frame's XML.
    notes: Vec<u64>,
    size: PictureSize,
}

#[derive(Clone, Copy)]
struct PictureSize {
    width: u32,
    height: u32,
    sample_bytes: usize,
}

impl PictureSize {
    /// The samples of a picture, and how many of them each pixel has.
    fn decode(self, packed: &[u8]) -> Result<(Vec<u8>, usize)> {
        let samples = match codestream_size(packed) {
            Some((width, height, samples @ 1..=4))
                if (width, height) == (self.width, self.height) =>
            {
                samples
            }
            _ => return Err(damaged(CODEC, "it does not have the size of a frame")),
        };
        let count = self.width as usize * self.height as usize * usize::from(samples);
        let decoded = openreadout_codecs::jpeg2000_decode_limited(packed, 2 * count);
        match decoded.map_err(Error::input)?.data {
            data if data.len() == count * self.sample_bytes => Ok((data, samples.into())),
            // A dim channel of a deep frame may be coded with 8 bits.
            data if data.len() == count && self.sample_bytes == 2 => {
                Ok((data.into_iter().flat_map(|low| [low, 0]).collect(), samples.into()))
            }
            _ => Err(damaged(CODEC, "it does not have the depth of a frame")),
        }
    }
}

impl PlaneStore for Pictures {
    fn reader(&mut self, at: PlaneAt, channels: &[usize]) -> Result<Option<PlaneReader>> {
        let first = self.experiment.frame_number(at) as usize * self.pictures_in_frame;
        let components = &self.experiment.components;
        let place = |&channel: &usize| {
            let Component { picture, color, in_pixel } = components[channel];
            let before = components.iter().take_while(|it| it.picture < picture).count();
            Some((*self.pictures.get(first + picture)?, color.unwrap_or(in_pixel - before)))
        };
        let places: Option<Vec<_>> = channels.iter().map(place).collect();
        let places = places.ok_or_else(|| Error::input("the file does not have this frame"))?;
        let (input, size) = (self.input.clone(), self.size);
        Ok(Some(Box::new(move |planes| {
            let mut planes = planes.chunks_mut(planes.len() / places.len());
            for of_picture in places.chunk_by(|a, b| a.0 == b.0) {
                let (data, samples) = size.decode(&box_at(&input, of_picture[0].0)?)?;
                for (&(_, sample), plane) in of_picture.iter().zip(&mut planes) {
                    if sample >= samples {
                        return Err(damaged(CODEC, "it lacks a channel"));
                    }
                    let bytes = size.sample_bytes;
                    copy_samples(&data[sample * bytes..], samples * bytes, bytes, plane);
                }
            }
            Ok(Completeness::Whole)
        })))
    }

    fn time_s(&mut self, at: PlaneAt, _: usize) -> Option<f64> {
        let offset = self.notes.get(self.experiment.frame_number(at) as usize)?;
        Some(xml_at(&self.input, *offset).ok()?["dTimeMSec"].as_f64()? / 1e3)
    }
}
