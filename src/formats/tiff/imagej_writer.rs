//! Writes images and z-stacks as ImageJ does: classic TIFF, with all pixels in one stretch.

use std::io::{Seek, Write};

use tiff::tags::{Tag, Type};

use crate::error::{Error, Result};
use crate::frame::{Calibration, Extent, Sample};

const HEADER: [u8; 8] = *b"II*\0\x08\0\0\0";

/// Writes planes of unpadded rows, whose pixels are grey or RGB, from the start of `file`.
pub(crate) fn write_imagej_stack(
    mut file: impl Write + Seek,
    extent: Extent,
    sample: Sample,
    samples_per_pixel: usize,
    little_endian_bytes: &[u8],
    calibration: Calibration,
) -> Result<()> {
    let plane_len = extent.width * extent.height * samples_per_pixel * sample.bytes();
    if plane_len * extent.depth != little_endian_bytes.len() || ![1, 3].contains(&samples_per_pixel)
    {
        return Err(Error::internal("the pixels of a stack to be saved do not suit its size"));
    }
    let plane_len = u32::try_from(plane_len)
        .map_err(|_| Error::output("a plane of 4 GiB or more does not fit in an ImageJ stack"))?;
    let form = Form { extent, sample, samples_per_pixel, plane_len, calibration };
    let description = description(extent.depth, calibration);
    let pixels_at = HEADER.len() + form.directory(Some(&description), 0, 0, 0).len();
    let padding = vec![0; little_endian_bytes.len() % 2];
    let others_at = pixels_at + little_endian_bytes.len() + padding.len();
    let other_len = form.directory(None, 0, 0, 0).len();
    // Past 4 GiB ImageJ writes only the first directory, and readers go by the description.
    let fits = u32::try_from(others_at + other_len * extent.depth).is_ok();
    let pages = if fits { extent.depth } else { 1 };
    let place = |page: usize| if page < pages { others_at + (page - 1) * other_len } else { 0 };

    let first = form.directory(Some(&description), HEADER.len(), pixels_at, place(1));
    let others = (1..pages).flat_map(|page| {
        form.directory(None, place(page), pixels_at + page * plane_len as usize, place(page + 1))
    });
    let parts = [&HEADER[..], &first, little_endian_bytes, &padding, &others.collect::<Vec<_>>()];
    file.rewind()
        .and_then(|()| parts.iter().try_for_each(|part| file.write_all(part)))
        .and_then(|()| file.flush())
        .map_err(Error::output)
}

fn description(depth: usize, calibration: Calibration) -> String {
    let mut text = format!("ImageJ=1.11a\nimages={depth}\nslices={depth}\n");
    if calibration.pixel_size.is_some() {
        text += "unit=micron\n";
    }
    if let Some(spacing) = calibration.plane_spacing {
        // `unit` would also claim that a pixel is one micrometre wide.
        let unit = if calibration.pixel_size.is_some() { "" } else { "zunit=micron\n" };
        text += &format!("{unit}spacing={spacing}\n");
    } else if calibration.pixel_size.is_some() {
        // Otherwise the planes would be one micrometre apart.
        text += "zunit=pixel\n";
    }
    text + "loop=false\n\0"
}

/// What all pages have in common.
struct Form {
    extent: Extent,
    sample: Sample,
    samples_per_pixel: usize,
    plane_len: u32,
    calibration: Calibration,
}

impl Form {
    /// A directory and its values, to be placed at `offset`. Its length is even.
    fn directory(&self, text: Option<&str>, offset: usize, pixels: usize, next: usize) -> Vec<u8> {
        let long = |tag, number: usize| (tag, Type::LONG, 1, (number as u32).to_le_bytes().into());
        let shorts =
            |tag, number: u16, count| (tag, Type::SHORT, count, number.to_le_bytes().repeat(count));
        let samples = self.samples_per_pixel;
        let format = match self.sample {
            Sample::F32 => 3,
            sample => 2 - u16::from(sample.is_unsigned()),
        };
        let mut entries: Vec<(Tag, Type, usize, Vec<u8>)> = vec![
            long(Tag::ImageWidth, self.extent.width),
            long(Tag::ImageLength, self.extent.height),
            shorts(Tag::BitsPerSample, self.sample.bits() as u16, samples),
            shorts(Tag::Compression, 1, 1),
            shorts(Tag::PhotometricInterpretation, if samples == 3 { 2 } else { 1 }, 1),
            long(Tag::StripOffsets, pixels),
            shorts(Tag::SamplesPerPixel, samples as u16, 1),
            long(Tag::RowsPerStrip, self.extent.height),
            long(Tag::StripByteCounts, self.plane_len as usize),
            shorts(Tag::ResolutionUnit, 1, 1),
            shorts(Tag::SampleFormat, format, samples),
        ];
        entries.extend(text.map(|it| (Tag::ImageDescription, Type::ASCII, it.len(), it.into())));
        let sides = self.calibration.pixel_size.into_iter().flatten();
        for (tag, side) in [Tag::XResolution, Tag::YResolution].into_iter().zip(sides) {
            entries.push((tag, Type::RATIONAL, 1, resolution(side).map(u32::to_le_bytes).concat()));
        }
        entries.sort_by_key(|entry| entry.0.to_u16());

        let values_at = offset + 2 + 12 * entries.len() + 4;
        let (mut table, mut values) = ((entries.len() as u16).to_le_bytes().to_vec(), Vec::new());
        for (tag, kind, count, mut bytes) in entries {
            table.extend([tag.to_u16(), kind.to_u16()].map(u16::to_le_bytes).concat());
            table.extend((count as u32).to_le_bytes());
            if bytes.len() > 4 {
                table.extend(((values_at + values.len()) as u32).to_le_bytes());
                bytes.resize(bytes.len().next_multiple_of(2), 0);
                values.extend(bytes);
            } else {
                bytes.resize(4, 0);
                table.extend(bytes);
            }
        }
        [table, (next as u32).to_le_bytes().into(), values].concat()
    }
}

/// Pixels to a micrometre. A power of ten on top keeps a size that was given in decimals exact.
fn resolution(micrometres: f64) -> [u32; 2] {
    let fits = |scale: &u32| micrometres * f64::from(*scale) <= f64::from(i32::MAX);
    let scale = (0..=9).rev().map(|power| 10u32.pow(power)).find(fits).unwrap_or(1);
    [scale, ((micrometres * f64::from(scale)).round() as u32).max(1)]
}
