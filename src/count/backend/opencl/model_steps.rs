//! The launches of `levels.cl`, `model.cl` and `convolve.cl`. A batch with a model is one frame.

use std::ops::Range;

use super::handle::{Memory, failed};
use super::kernel::{KernelExtent, Work};
use super::launcher::{Launcher, bytes_of};
use super::results::Staging;
use crate::count::plan::model::levels::CELL;
use crate::count::plan::model::{
    FindDepth, Network, Normalize, Resampling, Sheet, TOP_ACTIVATION, Tile, TileSide,
};
use crate::error::Result;
use crate::frame::Extent;

/// The sizes of a `Cell`, of a corner and of a plane's two histograms in `levels.cl`.
const CELL_BYTES: usize = 12;
const CORNER_BYTES: usize = 8;
const COUNTS_BYTES: usize = 2 * 208 * 4;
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

/// `Sheet` of `model.cl`, for a stack of this extent.
fn sheet_argument(sheet: &Sheet, stack: Extent) -> [u32; 12] {
    let Sheet { start, end, stride, width, pitch, views, down: rows, .. } = *sheet;
    let (len, resampled, step) = (rows.len, rows.resampled_len(), rows.step as usize);
    let [along, across, down] = [sheet.voxel(1, 0, 0), sheet.voxel(0, 1, 0), sheet.voxel(0, 0, 1)]
        .map(|voxel| stack.index(voxel));
    [start, end, stride, width, pitch, views.into(), len, resampled, step, along, across, down]
        .map(|it| it as u32)
}

/// A plane on the device. The planes of a stack are taken as one tall plane.
#[derive(Clone, Copy)]
struct Levels {
    memory: Memory,
    extent: Extent,
}

impl Launcher<'_> {
    pub(super) fn normalize(&mut self, step: Normalize) -> Result<()> {
        let (plane, size, flip) = (self.plane()?, self.size, u32::from(step.flip()));
        let Extent { width, height, depth } = self.extent;
        let [columns, rows] = [width, height].map(|side| side.div_ceil(CELL));
        let (cell_count, corner_count) =
            (columns * rows * depth, (columns + 1) * (rows + 1) * depth);
        let grid = [columns, rows, depth].map(|it| it as u32);
        let cells = self.memory(|space| &mut space.cells, CELL_BYTES * cell_count)?;
        let counts = self.space.cell_counts.zeroed(self.batch.device, COUNTS_BYTES * depth)?;
        let spans = self.memory(|space| &mut space.spans, 4 * depth)?;
        let corners = self.memory(|space| &mut space.corners, CORNER_BYTES * corner_count)?;
        let share = Normalize::share_of_next_plane(self.batch.program.spacing());
        self.launch("measure_cells", cell_count, &[&plane, &size, &flip, &grid, &cells, &counts])?;
        self.launch("erode_cells", cell_count, &[&grid, &cells])?;
        self.launch("dilate_cells", cell_count, &[&grid, &cells])?;
        self.launch("vote_for_span", cell_count, &[&grid, &cells, &counts])?;
        self.launch("choose_spans", 1, &[&grid, &share, &counts, &spans])?;
        self.launch("place_corners", corner_count, &[&grid, &cells, &spans, &corners])?;
        self.launch(
            "normalize_keys",
            self.extent.pixels(),
            &[&plane, &size, &flip, &grid, &corners],
        )
    }

    /// Gives the diameter.
    pub(super) fn find_depth(&mut self, step: &FindDepth, staging: &mut Staging) -> Result<u32> {
        let extent = Extent { height: self.extent.rows(), depth: 1, ..self.extent };
        let (levels, depth) = (Levels { memory: self.plane()?, extent }, self.spare_plane(0)?);
        let diameter =
            step.diameter.map_or_else(|| self.find_diameter(levels, step, staging), Ok)?;
        if self.extent.depth == 1 {
            self.find_depth_in_plane(levels, step, diameter, depth)?;
        } else {
            for sheet in Sheet::all(self.extent, self.batch.program.spacing(), diameter) {
                let (extent, argument) = (sheet.extent(), sheet_argument(&sheet, self.extent));
                let slices = self.memory(|space| &mut space.sheets[0], 2 * extent.pixels())?;
                let found = self.memory(|space| &mut space.sheets[1], 2 * extent.pixels())?;
                self.launch("cut_sheet", extent.pixels(), &[&levels.memory, &argument, &slices])?;
                self.find_depth_in_plane(Levels { memory: slices, extent }, step, diameter, found)?;
                let voxels = (sheet.end - sheet.start) * sheet.width * sheet.down.len;
                let is_first = u32::from(sheet.axis == 2);
                self.launch("add_sheet", voxels, &[&found, &argument, &is_first, &depth])?;
            }
        }
        std::mem::swap(&mut self.space.plane, &mut self.space.spare_planes[0]);
        Ok(diameter)
    }

    fn find_depth_in_plane(
        &mut self,
        levels: Levels,
        step: &FindDepth,
        diameter: u32,
        depth: Memory,
    ) -> Result<()> {
        let (model, width, core) = (&*step.model, levels.extent.width as u32, step.core());
        let cells = (&model.cells, model.step_for(diameter));
        self.for_each_tile(levels, step, cells, |steps, tile, output| {
            let pixels = tile.own_pixels();
            match pixels[0].len() * pixels[1].len() {
                0 => Ok(()),
                items => steps.launch(
                    "interpolate_depth",
                    items,
                    &[&output, &tile_argument(tile, &pixels), &width, &core, &depth],
                ),
            }
        })
    }

    /// This is the one step that waits for the device, since the sizes of later launches depend on it.
    fn find_diameter(
        &mut self,
        levels: Levels,
        step: &FindDepth,
        staging: &mut Staging,
    ) -> Result<u32> {
        let (model, zeros) = (&*step.model, bytemuck::cast_slice(&NO_VOTES));
        let votes = self.memory(|space| &mut space.votes, zeros.len())?;
        // SAFETY: the zeros are static.
        unsafe { self.batch.queue.write(votes, 0, zeros, None) }?;
        let output_step = model.size.output_step();
        self.for_each_tile(levels, step, (&model.size, model.size_step), |steps, tile, output| {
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
        Ok(model.diameter_from(bytemuck::cast_slice(staging.bytes()), self.extent.depth))
    }

    fn for_each_tile(
        &mut self,
        Levels { memory: levels, extent }: Levels,
        step: &FindDepth,
        (network, resampling_step): (&Network, u32),
        mut take: impl FnMut(&mut Self, Tile<'_>, Memory) -> Result<()>,
    ) -> Result<()> {
        let (size, device) = (KernelExtent::from(extent), self.batch.device);
        let curve = device.constant(&step.model.curve, bytes_of)?;
        let axes =
            [extent.width, extent.height].map(|len| Resampling { len, step: resampling_step });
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
