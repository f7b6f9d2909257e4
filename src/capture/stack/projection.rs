//! The maximum projection: each sample's largest value in any plane.

use crate::capture::part::{copy_plane, is_arranged_alike};
use crate::error::Result;
use crate::frame::{Frame, Layout, Pool, Sample};

/// The frame as one plane whose samples lie as those of `target` do.
pub(super) fn flat(frame: Frame, target: &Layout, scratch: &Pool) -> Result<Frame> {
    let layout = frame.layout();
    if layout.depth == 1 && !layout.is_converted() && is_arranged_alike(layout, target) {
        return Ok(frame);
    }
    let plane = |z| {
        let mut buffer = scratch.lend()?.buffer(target.clone())?;
        let write = if layout.is_converted() { convert_plane } else { copy_plane };
        write(&frame, z, target, buffer.bytes_mut());
        Ok(buffer)
    };
    let mut largest = plane(0)?;
    for z in 1..layout.depth {
        keep_larger(target.sample, largest.bytes_mut(), plane(z)?.bytes_mut());
    }
    largest.completeness = frame.completeness();
    Ok(largest.into())
}

/// The maximum of a mosaic or of chroma is not that of the colours, so these come first.
fn convert_plane(frame: &Frame, z: usize, target: &Layout, bytes: &mut [u8]) {
    let (pixels, size) = (frame.pixels(), target.sample.bytes());
    for (x, y) in (0..target.height).flat_map(|y| (0..target.width).map(move |x| (x, y))) {
        for (channel, key) in pixels.color(x, y, z).into_iter().enumerate() {
            let stored = (key ^ target.sample.sign_bit()).to_le_bytes();
            bytes[target.offset(x, y, 0, channel)..][..size].copy_from_slice(&stored[..size]);
        }
    }
}

/// Raises each sample of `largest` to that of `plane`. NaN stays only where both have it.
pub(super) fn keep_larger(sample: Sample, largest: &mut [u8], plane: &[u8]) {
    let sign = sample.sign_bit();
    match sample {
        Sample::U8 | Sample::I8 => by_rank(largest, plane, |it| u8::from_le_bytes(it) ^ sign as u8),
        Sample::U16 | Sample::I16 => {
            by_rank(largest, plane, |it| u16::from_le_bytes(it) ^ sign as u16)
        }
        Sample::U32 | Sample::I32 => by_rank(largest, plane, |it| u32::from_le_bytes(it) ^ sign),
        // NaN has the highest key, which wraps round to the lowest rank.
        Sample::F32 => {
            by_rank(largest, plane, |it| Sample::F32.key(u32::from_le_bytes(it)).wrapping_add(1))
        }
    }
}

fn by_rank<const SIZE: usize, R: Ord>(
    largest: &mut [u8],
    plane: &[u8],
    rank: impl Fn([u8; SIZE]) -> R,
) {
    for (kept, &new) in largest.as_chunks_mut().0.iter_mut().zip(plane.as_chunks().0) {
        *kept = if rank(new) > rank(*kept) { new } else { *kept };
    }
}
