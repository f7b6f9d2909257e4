//! How a model, which sees planes, is run on a stack.
//!
//! The stack is cut into slices along each of its three axes, and the depths that the model finds
//! in them are averaged. Many slices lie one below the other on a sheet, so that small ones share
//! the network's launches, and large stacks need little more memory than their own.

use super::{PIXEL, Resampling};
use crate::frame::{Extent, Voxel};

/// A sheet has about this many pixels, unless one slice has more.
const SHEET_PIXELS: usize = 1 << 20;

/// Some slices along one axis of a stack.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Sheet {
    /// The axis, as 0 for x, along which the slices follow each other.
    pub axis: usize,
    /// The places along that axis that get their depth from this sheet.
    pub start: usize,
    pub end: usize,
    /// One slice stands for this many places.
    pub stride: usize,
    /// The pixels in a slice's row: along y where `axis` is x, and otherwise along x.
    pub width: usize,
    /// From the stack to a slice's rows: along y where `axis` is z, and otherwise along z.
    pub down: Resampling,
    /// The rows from one slice to the next. Those between two slices are black.
    pub pitch: usize,
    /// Along how many axes the stack is cut.
    pub views: u16,
}

impl Sheet {
    /// All sheets of a stack. `spacing` is that of its planes, in 64ths of a pixel.
    pub fn all(extent: Extent, spacing: u32, diameter: u32) -> Vec<Self> {
        let Extent { width, height, depth } = extent;
        // A lens draws nuclei out along z, so the side views are squeezed to 60%.
        let step = (PIXEL * PIXEL * 5 / (3 * spacing)).clamp(1, 8 * PIXEL);
        let (side, stride) = (Resampling { len: depth, step }, (diameter as usize / 6).max(1));
        let views = [
            (2, depth, 1, width, Resampling { len: height, step: PIXEL }),
            (1, height, stride, width, side),
            (0, width, stride, height, side),
        ];
        let views = &views[..if has_side_views(depth, spacing, diameter) { 3 } else { 1 }];
        let sheets = views.iter().flat_map(|&(axis, len, stride, width, down)| {
            let pitch = down.resampled_len() + diameter as usize / 2 + 1;
            let (places, views) = ((SHEET_PIXELS / (width * pitch)).max(1) * stride, views.len());
            (0..len).step_by(places).map(move |start| {
                let (end, views) = (len.min(start + places), views as u16);
                Self { axis, start, end, stride, width, down, pitch, views }
            })
        });
        sheets.collect()
    }

    pub fn extent(&self) -> Extent {
        let slices = (self.end - self.start).div_ceil(self.stride);
        Extent { width: self.width, height: slices * self.pitch, depth: 1 }
    }

    /// The voxel at a place along the axis, and a column and a row of the stack's slice there.
    #[inline(always)]
    pub fn voxel(&self, place: usize, column: usize, row: usize) -> Voxel {
        [(place, column, row), (column, place, row), (column, row, place)][self.axis]
    }

    /// The place along the axis that a row of the sheet shows, and which row of that slice it is.
    /// The rows between two slices show none.
    pub fn source(&self, row: usize) -> Option<(usize, usize)> {
        let place =
            (self.start + row / self.pitch * self.stride + self.stride / 2).min(self.end - 1);
        Some((place, row % self.pitch)).filter(|&(_, row)| row < self.down.resampled_len())
    }

    /// The two rows of the sheet that give a row of the stack's slice its depth, with their 16ths.
    pub fn rows_for(&self, place: usize, row: usize) -> [(usize, u32); 2] {
        let (top, at) = ((place - self.start) / self.stride * self.pitch, self.down.place(row));
        [(top + at / 16, 16 - at as u32 % 16), (top + at.div_ceil(16), at as u32 % 16)]
    }

    /// What a depth in 16ths adds to the mean of all views.
    #[inline(always)]
    pub fn share(&self, depth: u32) -> u16 {
        ((depth / 16) as u16).div_ceil(self.views)
    }
}

/// How many times as long as wide objects are along z. The smallest are spots, whose shape is that
/// of the lens's blur.
pub(crate) fn elongation(diameter: u32) -> u32 {
    if diameter > 5 { 1 } else { 3 }
}

/// From the side, a stack that is hardly thicker than its nuclei shows nothing but stripes, and faint
/// spots are lost in its noise.
pub(crate) fn has_side_views(planes: usize, spacing: u32, diameter: u32) -> bool {
    elongation(diameter) == 1
        && are_planes_close(spacing, diameter)
        && 2 * planes as u64 * u64::from(spacing) >= u64::from(3 * diameter * PIXEL)
}

/// Whether one nucleus can show in two planes. `spacing` is in 64ths of a pixel.
pub(crate) fn are_planes_close(spacing: u32, diameter: u32) -> bool {
    2 * spacing < 3 * diameter * PIXEL * elongation(diameter)
}
