//! The launches of `model.cl` and `convolve.cl`. A batch with a model is one frame.

use std::ops::Range;

use super::handle::{Memory, failed};
use super::kernel::Work;
use super::launcher::{Launcher, bytes_of};
use super::plane_steps::MOST_BINS;
use super::results::Staging;
use crate::count::plan::model::{FindDepth, Network, Resampling, TOP_ACTIVATION, Tile, TileSide};
use crate::error::Result;

/// The size of `Normalization`.
const NORMALIZATION_BYTES: usize = 20;
/// As for the histogram, but little enough that a work-group's gaps add up within 32 bits.
const BLOCKS_PER_ITEM: usize = 16;
const KEYS_PER_ITEM: usize = 8;
/// `PATCH_WIDTH`, `PATCH_HEIGHT` and `PATCH_CHANNELS` of `convolve.cl`.
const PATCH: [usize; 3] = [32, 16, 16];
static NO_VOTES: [u32; TOP_ACTIVATION as usize + 1] = [0; _];

/// `Tile` of `model.cl`.
fn tile_argument(tile: Tile<'_>, [xs, ys]: &[Range<usize>; 2]) -> [u32; 11] {
    let ([across, down], [columns, rows]) = (tile.axes, tile.sides.map(|side| &side.whole));
    let pairs = [
        [across.resampled_len(), down.resampled_len()],
        [columns.start, rows.start],
        [columns.len(), rows.len()],
        [xs.start, ys.start],
        [xs.end, ys.end],
    ];
    std::array::from_fn(|at| {
        at.checked_sub(1).map_or(across.step, |at| pairs[at / 2][at % 2] as u32)
    })
}

impl Launcher<'_> {
    pub(super) fn normalize(&mut self) -> Result<()> {
        let (plane, size, pixels) = (self.plane()?, self.size, self.extent.pixels());
        let counts = self.space.histogram.zeroed(self.batch.device, 4 * MOST_BINS)?;
        let found = self.space.normalization.zeroed(self.batch.device, NORMALIZATION_BYTES)?;
        self.launch(
            "count_blocks",
            pixels.div_ceil(4 * BLOCKS_PER_ITEM),
            &[&plane, &size, &counts, &found],
        )?;
        self.launch("choose_levels", 1, &[&counts, &found])?;
        self.launch("normalize_keys", pixels / KEYS_PER_ITEM, &[&plane, &(pixels as u32), &found])
    }

    /// Gives the diameter.
    pub(super) fn find_depth(&mut self, step: &FindDepth, staging: &mut Staging) -> Result<u32> {
        let diameter = step.diameter.map_or_else(|| self.find_diameter(step, staging), Ok)?;
        let (model, depth, width) = (&*step.model, self.spare_plane(0)?, self.extent.width as u32);
        self.for_each_tile(step, &model.cells, model.step_for(diameter), |steps, tile, output| {
            let pixels = tile.own_pixels();
            match pixels[0].len() * pixels[1].len() {
                0 => Ok(()),
                items => steps.launch(
                    "interpolate_depth",
                    items,
                    &[&output, &tile_argument(tile, &pixels), &width, &depth],
                ),
            }
        })?;
        std::mem::swap(&mut self.space.plane, &mut self.space.spare_planes[0]);
        Ok(diameter)
    }

    /// This is the one step that waits for the device, since the sizes of later launches depend on it.
    fn find_diameter(&mut self, step: &FindDepth, staging: &mut Staging) -> Result<u32> {
        let (model, zeros) = (&*step.model, bytemuck::cast_slice(&NO_VOTES));
        let votes = self.memory(|space| &mut space.votes, zeros.len())?;
        // SAFETY: the zeros are static.
        unsafe { self.batch.queue.write(votes, 0, zeros, None) }?;
        let output_step = model.size.output_step();
        self.for_each_tile(step, &model.size, model.size_step, |steps, tile, output| {
            let (voters, scale) =
                (tile.sides.map(|side| side.own_outputs(output_step)), 2 * output_step as u32);
            steps.launch(
                "count_votes",
                voters[0].len() * voters[1].len(),
                &[&output, &tile_argument(tile, &voters), &scale, &votes],
            )
        })?;
        let mut done = None;
        self.read(votes, zeros.len(), staging, Some(&mut done))?;
        self.batch.queue.flush()?;
        done.iter().try_for_each(|event| event.wait()).map_err(failed("find the diameter"))?;
        Ok(model.diameter_from(bytemuck::cast_slice(staging.bytes())))
    }

    fn for_each_tile(
        &mut self,
        step: &FindDepth,
        network: &Network,
        resampling_step: u32,
        mut take: impl FnMut(&mut Self, Tile<'_>, Memory) -> Result<()>,
    ) -> Result<()> {
        let (levels, size, device) = (self.plane()?, self.size, self.batch.device);
        let curve = device.constant(&step.model.curve, bytes_of)?;
        let axes = [self.extent.width, self.extent.height]
            .map(|len| Resampling { len, step: resampling_step });
        let [columns, rows] = axes.map(|axis| network.tiles(axis.resampled_len(), step.tile_side));
        let longest =
            |sides: &[TileSide]| sides.iter().fold(0, |most, side| side.whole.len().max(most));
        let (quad_bytes, quads) = (longest(&columns) * longest(&rows), network.buffer_quads());
        let kept = &mut self.space.activations;
        kept.resize_with(kept.len().max(quads.len()), Default::default);
        let buffers = kept
            .iter_mut()
            .zip(quads)
            .map(|(buffer, quads)| buffer.memory(device, quads * quad_bytes));
        let buffers: Vec<Memory> = buffers.collect::<Result<_>>()?;

        for sides in rows.iter().flat_map(|row| columns.iter().map(move |column| [column, row])) {
            let (tile, [width, height]) =
                (Tile { axes, sides }, sides.map(|side| side.whole.len()));
            self.launch(
                "resample",
                width * height / 4,
                &[&levels, &size, &tile_argument(tile, &[0..0, 0..0]), &curve, &buffers[0]],
            )?;
            let mut previous = buffers[0];
            for (index, layer) in network.layers.iter().enumerate() {
                let [width, height] = [width, height].map(|side| side / network.scales[index]);
                let input = layer.skip.map_or(previous, |skip| buffers[network.buffers[skip]]);
                let packed = device.constant(&network.packed[index], bytes_of)?;
                let sizes = [
                    width * layer.stride,
                    height * layer.stride,
                    layer.inputs / 4,
                    layer.outputs() / 4,
                    layer.skip.is_some().into(),
                ];
                let kernel = match (layer.side, layer.stride) {
                    (1, _) => "convolve_point",
                    (_, 1) => "convolve_square",
                    _ => "convolve_and_halve",
                };
                let patches = [width, height, layer.outputs()].into_iter().zip(PATCH);
                let groups =
                    Work::Groups(patches.map(|(len, patch)| len.div_ceil(patch)).product());
                let output = buffers[network.buffers[index]];
                self.launch(
                    kernel,
                    groups,
                    &[&input, &previous, &sizes.map(|it| it as u32), &packed, &output],
                )?;
                previous = output;
            }
            take(self, tile, previous)?;
        }
        Ok(())
    }
}
