//! Writes images and z-stacks as ImageJ does: classic TIFF, with all pixels in one stretch.

use std::io::{Seek, Write};

use tiff::tags::Tag;

use super::writer::{DirectoryWriter, Encoded};
use crate::error::{Error, Result};
use crate::frame::{Calibration, Extent, Sample};

const HEADER_LEN: usize = 8;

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
    if u32::try_from(plane_len).is_err() {
        return Err(Error::output("a plane of 4 GiB or more does not fit in an ImageJ stack"));
    }
    let description = description(extent.depth, calibration);
    // The directory of a page, to be placed at `offset`. Only the first has the description.
    let directory = |page: usize, offset: usize, pixels_at: usize| {
        let mut directory = DirectoryWriter::classic();
        let (size, start) = ([extent.width, extent.height], (pixels_at + page * plane_len) as u64);
        directory.pixels(size, sample, samples_per_pixel == 3, start, &[plane_len as u64]);
        directory.short(Tag::ResolutionUnit, 1);
        let sides = calibration.pixel_size.into_iter().flatten();
        for (tag, side) in [Tag::XResolution, Tag::YResolution].into_iter().zip(sides) {
            directory.fraction(tag, resolution(side));
        }
        if page == 0 {
            directory.text(Tag::ImageDescription, &description);
        }
        directory.encode(offset as u64)
    };
    let (first, other) = (directory(0, HEADER_LEN, 0), directory(1, 0, 0));
    let pixels_at = HEADER_LEN + first.bytes.len();
    let padding = vec![0; little_endian_bytes.len() % 2];
    let others_at = pixels_at + little_endian_bytes.len() + padding.len();
    // Past 4 GiB ImageJ writes only the first directory, and readers go by the description.
    let fits = u32::try_from(others_at + other.bytes.len() * extent.depth).is_ok();
    let pages = if fits { extent.depth } else { 1 };
    let place = |page: usize| {
        if page == 0 { HEADER_LEN } else { others_at + (page - 1) * other.bytes.len() }
    };
    let linked = |page: usize| {
        let Encoded { mut bytes, link_at, .. } = directory(page, place(page), pixels_at);
        let next = if page + 1 < pages { place(page + 1) as u64 + other.start } else { 0 };
        bytes[link_at as usize..].copy_from_slice(&(next as u32).to_le_bytes());
        bytes
    };
    let header = DirectoryWriter::classic().header(HEADER_LEN as u64 + first.start);
    let others = Vec::from_iter((1..pages).flat_map(linked));
    let parts = [&header[..], &linked(0), little_endian_bytes, &padding, &others];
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
    text + "loop=false\n"
}

/// Pixels to a micrometre. A power of ten on top keeps a size that was given in decimals exact.
fn resolution(micrometres: f64) -> [u32; 2] {
    let fits = |scale: &u32| micrometres * f64::from(*scale) <= f64::from(i32::MAX);
    let scale = (0..=9).rev().map(|power| 10u32.pow(power)).find(fits).unwrap_or(1);
    [scale, ((micrometres * f64::from(scale)).round() as u32).max(1)]
}
