//! The launches of `plane.cl` and `threshold.cl`.

use std::sync::Arc;

use super::kernel::Work;
use super::launcher::{Launcher, bytes_of};
use crate::count::plan::{AutoThreshold, Axis, Correct, KeyRange, Smooth, TopHat};
use crate::error::Result;
use crate::settings::Method;

/// Enough that clearing and adding up a work-group's own counts is little beside it.
const PIXELS_PER_HISTOGRAM_ITEM: usize = 64;
/// `ROW_SEGMENT` and `MOST_LOCAL_RADIUS` of `plane.cl`.
const ROW_SEGMENT: usize = 1024;
const MOST_LOCAL_RADIUS: usize = 512;
const MOST_BINS: usize = 1 << 16;

impl Launcher<'_> {
    pub(super) fn correct(&mut self, step: &Correct) -> Result<()> {
        let (plane, size) = (self.plane()?, self.size);
        let pixels = self.batch.device.constant(&step.pixels, bytes_of)?;
        self.launch("correct", self.extent.pixels(), &[&plane, &size, &pixels, &step.ceiling])
    }

    pub(super) fn smooth(&mut self, step: &Smooth) -> Result<()> {
        let (input, output, size) = (self.plane()?, self.spare_plane(0)?, self.size);
        std::mem::swap(&mut self.space.plane, &mut self.space.spare_planes[0]);
        let weights = self.batch.device.constant(&step.weights, bytes_of)?;
        let (along_y, radius) = (u32::from(step.axis == Axis::Y), step.weights.len() as i32 / 2);
        self.launch(
            "smooth",
            self.extent.pixels(),
            &[&input, &size, &along_y, &weights, &radius, &step.shift, &output],
        )
    }

    pub(super) fn top_hat(&mut self, step: TopHat) -> Result<()> {
        let (plane, across, background) =
            (self.plane()?, self.spare_plane(0)?, self.spare_plane(1)?);
        let (extent, size, radius) = (self.extent, self.size, step.radius as i32);
        let flip: u32 = if step.dark_detail.is_some() { 0xffff } else { 0 };
        let blocks =
            8 * extent.stride() * extent.depth * extent.height.div_ceil(2 * step.radius + 1);
        let segments = Work::Groups(extent.rows().div_ceil(2) * extent.width.div_ceil(ROW_SEGMENT));
        // A long window along x is an odd number of short ones, so that the last ends in `across`.
        let in_row = step.radius.min(extent.width);
        let parts = in_row.div_ceil(MOST_LOCAL_RADIUS) | 1;
        let white = u32::from(step.dark_detail.unwrap_or(0));
        for (mut input, flip, is_last) in [(plane, flip, 0_u32), (background, flip ^ 0xffff, 1)] {
            for part in 0..parts {
                let (radius, output) =
                    (((in_row + part) / parts) as i32, [across, background][part % 2]);
                self.launch(
                    "extremum_in_row",
                    segments,
                    &[&input, &size, &radius, &flip, &output],
                )?;
                input = output;
            }
            self.launch(
                "extremum_in_column",
                blocks,
                &[&across, &size, &radius, &flip, &background, &is_last, &white, &plane],
            )?;
        }
        Ok(())
    }

    pub(super) fn threshold(&mut self, keys: KeyRange) -> Result<()> {
        self.compare(0, keys)
    }

    pub(super) fn auto_threshold(&mut self, step: AutoThreshold) -> Result<()> {
        let counts =
            self.space.histogram.zeroed(self.batch.device, self.batch.frames * 4 * MOST_BINS)?;
        let below = self.memory(|space| &mut space.running_sums, 4 * MOST_BINS)?;
        let (plane, pixels, header) = (self.plane()?, self.extent.pixels(), self.header);
        self.launch(
            "histogram",
            pixels.div_ceil(PIXELS_PER_HISTOGRAM_ITEM),
            &[&plane, &(pixels as u32), &counts],
        )?;
        let method: i32 = match step.method {
            Method::Auto => 0,
            Method::Otsu => 1,
            Method::Triangle => 2,
        };
        let (bins, invert) = (step.bins as i32, i32::from(step.invert));
        let blank = step.blank.map_or(-1, i32::from);
        self.launch(
            "choose_threshold",
            1,
            &[
                &counts,
                &bins,
                &method,
                &invert,
                &step.scale,
                &blank,
                &(pixels as u32),
                &below,
                &header,
            ],
        )?;
        self.compare(1 + invert, step.numbers())
    }

    pub(super) fn lookup(&mut self, table: &Arc<[u64]>) -> Result<()> {
        let (plane, mask, size, header) = (self.plane()?, self.mask()?, self.size, self.header);
        let table = self.batch.device.constant(table, bytes_of)?;
        self.launch("lookup", 8 * self.extent.words(), &[&plane, &size, &table, &mask, &header])
    }

    /// `limits` is one of the `LIMITS_` constants.
    fn compare(&mut self, limits: i32, keys: KeyRange) -> Result<()> {
        let (plane, mask, size, header) = (self.plane()?, self.mask()?, self.size, self.header);
        self.launch(
            "threshold",
            8 * self.extent.words(),
            &[&plane, &size, &limits, &keys.low, &keys.high, &mask, &header],
        )
    }
}
