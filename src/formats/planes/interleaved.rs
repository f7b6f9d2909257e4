//! Takes planes out of pixels that hold several samples, or out of padded rows.

use crate::error::Result;
use crate::formats::input::{InputFile, with_scratch};
use crate::frame::Completeness;

/// So much is read at a time, so that it is still in the cache when it is taken apart.
const BAND_BYTES: usize = 256 << 10;

/// How a picture's samples lie. Strides and offsets are bytes.
#[derive(Clone)]
pub(in crate::formats) struct Interleaved {
    pub width: usize,
    pub height: usize,
    pub sample_bytes: usize,
    pub pixel_stride: usize,
    pub row_stride: usize,
    /// Where each wanted channel lies in a pixel.
    pub offsets: Vec<usize>,
}

impl Interleaved {
    /// Whether the stored bytes are the one wanted plane as they are.
    pub fn is_plain(&self) -> bool {
        self.offsets == [0]
            && self.pixel_stride == self.sample_bytes
            && self.row_stride == self.width * self.sample_bytes
    }

    /// The bytes from the first pixel to the last wanted sample of so many rows.
    pub fn span(&self, rows: usize) -> usize {
        let in_pixel = self.offsets.iter().max().unwrap_or(&0) + self.sample_bytes;
        (rows - 1) * self.row_stride + (self.width - 1) * self.pixel_stride + in_pixel
    }

    /// Fills a plane for each of the offsets, from the picture at `start` in a file.
    pub fn read(&self, input: &InputFile, start: u64, planes: &mut [u8]) -> Result<Completeness> {
        let end = input.len().min(start + (self.height * self.row_stride) as u64);
        let completeness = || input.completeness_of(start..end, self.height);
        if self.is_plain() {
            return input.fill(start, planes).map(|()| completeness());
        }
        let band_rows = (BAND_BYTES / self.row_stride).clamp(1, self.height);
        with_scratch(self.span(band_rows), |band| {
            for top in (0..self.height).step_by(band_rows) {
                let rows = band_rows.min(self.height - top);
                let band = &mut band[..self.span(rows)];
                input.fill(start + (top * self.row_stride) as u64, band)?;
                self.split(band, top, planes);
            }
            Ok(completeness())
        })
    }

    /// Copies the rows in `source` to their places in the planes, from row `top` on.
    pub fn split(&self, source: &[u8], top: usize, planes: &mut [u8]) {
        let row_len = self.width * self.sample_bytes;
        for (plane, &offset) in planes.chunks_mut(row_len * self.height).zip(&self.offsets) {
            let targets = plane[top * row_len..].chunks_mut(row_len);
            for (target, row) in targets.zip(source.chunks(self.row_stride)) {
                copy_samples(&row[offset..], self.pixel_stride, self.sample_bytes, target);
            }
        }
    }
}

/// Fills `target` with samples of `size` bytes, which lie `stride` bytes apart in `source`.
pub(in crate::formats) fn copy_samples(
    source: &[u8],
    stride: usize,
    size: usize,
    target: &mut [u8],
) {
    // The usual strides are constants, so that the compiler can use vectors.
    match (size, stride) {
        _ if size == stride => target.copy_from_slice(&source[..target.len()]),
        (1, 2) => gather::<1>(source, 2, target),
        (1, 3) => gather::<1>(source, 3, target),
        (1, _) => gather::<1>(source, stride, target),
        (2, 4) => gather::<2>(source, 4, target),
        (2, 6) => gather::<2>(source, 6, target),
        (2, 8) => gather::<2>(source, 8, target),
        (2, _) => gather::<2>(source, stride, target),
        (8, _) => gather::<8>(source, stride, target),
        _ => gather::<4>(source, stride, target),
    }
}

#[inline(always)]
fn gather<const SIZE: usize>(source: &[u8], stride: usize, target: &mut [u8]) {
    // The source may end with the last sample, before a whole stride.
    let Some((last, others)) = target.as_chunks_mut::<SIZE>().0.split_last_mut() else { return };
    let (whole, rest) = source.split_at(others.len() * stride);
    for (sample, pixel) in others.iter_mut().zip(whole.chunks_exact(stride)) {
        sample.copy_from_slice(&pixel[..SIZE]);
    }
    last.copy_from_slice(&rest[..SIZE]);
}
