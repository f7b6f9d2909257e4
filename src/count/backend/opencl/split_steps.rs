//! The launches of `distance.cl` and `split.cl`.

use super::handle::Memory;
use super::launcher::{Launcher, bytes_of};
use crate::count::plan::Split;
use crate::error::Result;

/// The sizes of `Basin` and `Pass`.
const BASIN_BYTES: usize = 16;
const PASS_BYTES: usize = 12;
/// `finish_climbs` seldom has anything to do, and fewer work-items find that out sooner.
const PIXELS_PER_CLIMBER: usize = 32;
const PIXELS_PER_ITEM: usize = 8;

/// Basins that have been merged into objects.
#[derive(Clone, Copy)]
pub(super) struct MergedBasins {
    /// `Watershed` of `split.cl`.
    pub rule: [u32; 8],
    pub of_pixels: Memory,
    pub table: Memory,
    pub roots: Memory,
    /// A mask of the pixels whose neighbour on the left belongs to another object.
    pub cuts: Memory,
}

impl Launcher<'_> {
    pub(super) fn split(&mut self, split: &Split, rank: u32) -> Result<MergedBasins> {
        let (size, header, pixels) = (self.size, self.header, self.extent.pixels());
        let (capacities, tiled) = (self.capacities, self.tiled_pixels());
        let basins = self.memory(|space| &mut space.basins, 4 * pixels)?;
        let (heights, ties, prominence) = match split {
            Split::Necks { ties } => {
                (self.distances(basins)?, self.batch.device.constant(ties, bytes_of)?, [0; 4])
            }
            // No ties are read, so any buffer will do.
            Split::Depth(it) => {
                (self.plane()?, header, [1, it.least_peak, it.least_rise, it.least_share])
            }
        };
        let mut rule = [0; 8];
        let sizes = [
            2 * Split::neighbours(rank).len(),
            capacities.basins,
            capacities.passes,
            capacities.rounds,
        ];
        rule[..4].copy_from_slice(&prominence);
        rule[4..].copy_from_slice(&sizes.map(|size| size as u32));

        let uphill = self.memory(|space| &mut space.uphill, 4 * pixels)?;
        let table = self.memory(|space| &mut space.basin_table, BASIN_BYTES * capacities.basins)?;
        let roots = self.memory(|space| &mut space.basin_parents, 4 * capacities.basins)?;
        let passes = self.memory(|space| &mut space.passes, PASS_BYTES * capacities.passes)?;
        self.launch(
            "point_uphill",
            tiled,
            &[&heights, &size, &rule, &ties, &header, &uphill, &table, &roots],
        )?;
        self.launch("climb", tiled, &[&uphill, &size, &header, &basins])?;
        self.launch("finish_climbs", pixels / PIXELS_PER_CLIMBER, &[&size, &header, &basins])?;
        self.launch(
            "list_passes",
            tiled,
            &[&heights, &size, &rule, &header, &basins, &table, &passes],
        )?;
        for round in 1..=capacities.rounds as u32 {
            for (kernel, items) in
                [("choose_passes", capacities.passes), ("merge_basins", capacities.basins)]
            {
                self.launch(kernel, items, &[&rule, &round, &header, &passes, &table, &roots])?;
            }
        }
        let bytes = 8 * self.extent.words();
        let (mask, cuts) = (self.mask()?, self.memory(|space| &mut space.spare_mask, bytes)?);
        self.launch("mark_cuts", bytes, &[&mask, &size, &rule, &header, &basins, &roots, &cuts])?;
        Ok(MergedBasins { rule, of_pixels: basins, table, roots, cuts })
    }

    /// The work-items that a kernel with `FOR_OWN_PIXELS` of `common.cl` gets.
    fn tiled_pixels(&self) -> usize {
        self.extent.width.next_multiple_of(8)
            * self.extent.height.div_ceil(PIXELS_PER_ITEM).next_multiple_of(4)
    }

    /// `spare` has a word for each pixel.
    fn distances(&mut self, spare: Memory) -> Result<Memory> {
        let (size, extent, mask, in_row) =
            (self.size, self.extent, self.mask()?, self.spare_plane(0)?);
        let distances = self.memory(|space| &mut space.distances, 4 * extent.pixels())?;
        let is_far = self.zeroed(|space| &mut space.far_columns, 4 * extent.width)?;
        self.launch("row_distances", 8 * extent.words(), &[&mask, &size, &in_row])?;
        self.launch("near_distances", self.tiled_pixels(), &[&in_row, &size, &distances, &is_far])?;
        self.launch("far_distances", extent.width, &[&in_row, &size, &distances, &is_far, &spare])?;
        Ok(distances)
    }
}
