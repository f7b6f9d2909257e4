//! The launches of `levels.cl`, `model.cl` and `convolve.cl`.

use std::ops::Range;

use super::handle::Memory;
use super::kernel::{KernelExtent, Work};
use super::launcher::{Launcher, bytes_of};
use crate::count::plan::model::levels::CELL;
use crate::count::plan::model::{
    FindDepth, Network, Normalize, Resampling, Sheet, Tile, TileSide, TrainedModel, Votes,
    deciding_share,
};
use crate::error::Result;
use crate::frame::Extent;

/// The sizes of a `Cell`, of a corner and of a plane's two histograms in `levels.cl`.
const CELL_BYTES: usize = 12;
const CORNER_BYTES: usize = 8;
const COUNTS_BYTES: usize = 2 * 208 * 4;
/// The width, height and channels of what a warp makes in `convolve.cl`, and a work-group's warps.
const STRIP: [usize; 3] = [32, 2, 16];
const WARPS: usize = 4;
/// `ITEM_COLUMNS` of `convolve.cl`, of which the width of every layer must be a multiple.
const ITEM_COLUMNS: usize = 4;
/// These are as in `levels.cl` and `model.cl`.
const OPENED: usize = 16;
const INTERPOLATED_ROWS: usize = 8;

/// A network, and how its input is resampled.
#[derive(Clone, Copy)]
struct Pass<'a> {
    network: &'a Network,
    step: u32,
    /// Whether each frame has a step of its own on the device, of which `step` is the least.
    is_found: bool,
    /// If given, the network sees only these rows of its input.
    rows: Option<&'a Range<usize>>,
}

/// `Tile` of `model.cl`, with this part as its own.
fn tile_argument(pass: Pass<'_>, tile: Tile<'_>, [xs, ys]: [&Range<usize>; 2]) -> [u32; 12] {
    let [columns, rows] = tile.sides.map(|side| &side.whole);
    let pairs = [
        [pass.step as usize, pass.is_found.into()],
        [pass.network.coarsest_scale(), pass.network.dark as usize],
        [columns.start, rows.start],
        [columns.len(), rows.len()],
        [xs.start, ys.start],
        [xs.end, ys.end],
    ];
    std::array::from_fn(|at| pairs[at / 2][at % 2] as u32)
}

/// The `sizes` of `choose_diameter` in `model.cl`.
fn sizes_of(model: &TrainedModel) -> Vec<u8> {
    let diameters = model.size_diameters.iter().map(|&it| it.into()).chain([model.diameter]);
    diameters.flat_map(|diameter| bytes_of(&[diameter, model.step_for(diameter)])).collect()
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
        let counts = self.zeroed(|space| &mut space.cell_counts, COUNTS_BYTES * depth)?;
        let spans = self.memory(|space| &mut space.spans, 4 * depth)?;
        let corners = self.memory(|space| &mut space.corners, CORNER_BYTES * corner_count)?;
        let share = Normalize::share_of_next_plane(self.batch.program.spacing());
        self.launch("measure_cells", cell_count, &[&plane, &size, &flip, &grid, &cells, &counts])?;
        let squares = Work::Groups(columns.div_ceil(OPENED) * rows.div_ceil(OPENED) * depth);
        for is_erosion in [1_u32, 0] {
            self.launch("open_cells", squares, &[&grid, &is_erosion, &cells])?;
        }
        self.launch("vote_for_span", cell_count, &[&grid, &cells, &counts])?;
        self.launch("choose_spans", 1, &[&grid, &share, &counts, &spans])?;
        self.launch("place_corners", corner_count, &[&grid, &cells, &spans, &corners])?;
        self.launch(
            "normalize_keys",
            8 * self.extent.words(),
            &[&plane, &size, &flip, &grid, &corners],
        )
    }

    pub(super) fn find_depth(&mut self, step: &FindDepth) -> Result<()> {
        let extent = Extent { height: self.extent.rows(), depth: 1, ..self.extent };
        let (levels, depth) = (Levels { memory: self.plane()?, extent }, self.spare_plane(0)?);
        if step.diameter.is_none() {
            self.find_diameter(levels, step)?;
        }
        let diameter = step.diameter.unwrap_or(self.capacities.diameter);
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
        Ok(())
    }

    fn find_depth_in_plane(
        &mut self,
        levels: Levels,
        step: &FindDepth,
        diameter: u32,
        depth: Memory,
    ) -> Result<()> {
        let (size, header, core) = (KernelExtent::from(levels.extent), self.header, step.core());
        let (network, is_found) = (&step.model.cells, step.diameter.is_none());
        let pass = Pass { network, step: step.model.step_for(diameter), is_found, rows: None };
        self.for_each_tile(levels, step, pass, |steps, tile, [output, is_live]| {
            let [xs, ys] = tile.own_pixels();
            let argument = tile_argument(pass, tile, tile.sides.map(|side| &side.own));
            steps.launch(
                "interpolate_depth",
                xs.len() * ys.len().div_ceil(INTERPOLATED_ROWS),
                &[&output, &is_live, &size, &argument, &header, &core, &depth],
            )
        })
    }

    /// Leaves the diameter in each frame's header. The whole of a plane that has a middle band votes
    /// only if the band has lately failed to decide.
    fn find_diameter(&mut self, levels: Levels, step: &FindDepth) -> Result<()> {
        let (model, header, share) = (&step.model, self.header, deciding_share(self.extent.depth));
        let votes = self.zeroed(|space| &mut space.votes, size_of::<Votes>())?;
        let (sizes, output_step) =
            (self.batch.device.constant(model, sizes_of)?, model.size.output_step());
        let (band, all) = step.voting_rows(self.extent);
        let by_band =
            band.as_ref().map(|rows| (rows, [step.band.least_weight, step.band.least_diameter, 0]));
        let by_all = (band.is_none() || self.capacities.whole_votes > 0)
            .then_some((&all, [0, 0, band.is_some().into()]));
        for (rows, terms) in by_band.into_iter().chain(by_all) {
            let pass = Pass {
                network: &model.size,
                step: model.size_step,
                is_found: false,
                rows: Some(rows),
            };
            self.for_each_tile(levels, step, pass, |steps, tile, [output, is_live]| {
                let [xs, ys] = tile.sides.map(|side| side.own_outputs(output_step));
                let (argument, scale) =
                    (tile_argument(pass, tile, [&xs, &ys]), 2 * output_step as u32);
                steps.launch(
                    "count_votes",
                    xs.len() * ys.len(),
                    &[&output, &is_live, &argument, &scale, &votes],
                )
            })?;
            self.launch(
                "choose_diameter",
                Work::Groups(1),
                &[&votes, &sizes, &share, &terms, &header],
            )?;
        }
        Ok(())
    }

    /// `take` gets the network's output, and the marks of the live blocks, which it must clear.
    fn for_each_tile(
        &mut self,
        Levels { memory: levels, extent }: Levels,
        step: &FindDepth,
        pass @ Pass { network, .. }: Pass<'_>,
        mut take: impl FnMut(&mut Self, Tile<'_>, [Memory; 2]) -> Result<()>,
    ) -> Result<()> {
        let (size, device, header) = (KernelExtent::from(extent), self.batch.device, self.header);
        let curve = device.constant(&step.model.curve, bytes_of)?;
        let axes = [extent.width, extent.height].map(|len| Resampling { len, step: pass.step });
        let [xs, ys] = axes.map(|axis| 0..axis.resampled_len());
        let [mut columns, rows] =
            [xs, pass.rows.cloned().unwrap_or(ys)].map(|it| network.tiles(it, step.tile_side));
        let block = network.coarsest_scale();
        for TileSide { whole, .. } in &mut columns {
            whole.end = whole.start + whole.len().next_multiple_of(ITEM_COLUMNS * block);
        }
        let longest =
            |sides: &[TileSide]| sides.iter().fold(0, |most, side| side.whole.len().max(most));
        let (quad_bytes, quads) = (longest(&columns) * longest(&rows), network.buffer_quads());
        let is_live =
            self.zeroed(|space| &mut space.live_blocks, 4 * quad_bytes / block / block)?;
        let (frames, kept) = (self.batch.frames, &mut self.space.activations);
        kept.resize_with(kept.len().max(quads.len()), Default::default);
        let buffers = kept
            .iter_mut()
            .zip(quads)
            .map(|(buffer, quads)| buffer.memory(device, frames * quads * quad_bytes));
        let buffers: Vec<Memory> = buffers.collect::<Result<_>>()?;

        for sides in rows.iter().flat_map(|row| columns.iter().map(move |column| [column, row])) {
            let (tile, [width, height]) =
                (Tile { axes, sides }, sides.map(|side| side.whole.len()));
            let (argument, input) = (tile_argument(pass, tile, [&(0..0); 2]), buffers[0]);
            self.launch(
                "resample",
                Work::Groups(width * height / block / block),
                &[&levels, &size, &argument, &header, &curve, &input, &is_live],
            )?;
            let output = self.run_layers(network, [width, height], &buffers, is_live)?;
            take(self, tile, [output, is_live])?;
        }
        Ok(())
    }

    /// Runs a network on a tile of this size in the first of `buffers`, and gives its output.
    fn run_layers(
        &mut self,
        network: &Network,
        size: [usize; 2],
        buffers: &[Memory],
        is_live: Memory,
    ) -> Result<Memory> {
        let (Network { layers, scales, .. }, mut previous) = (network, buffers[0]);
        for index in (0..layers.len()).filter(|&index| !Network::is_joined(layers, index)) {
            let (layer, is_joined) = (&layers[index], Network::is_joined(layers, index + 1));
            let last = index + usize::from(is_joined);
            let [width, height] = size.map(|side| side / scales[index]);
            let input = layer.skip.map_or(previous, |skip| buffers[network.buffers[skip]]);
            let packed = self.batch.device.constant(&network.packed[index], bytes_of)?;
            let joined = self.batch.device.constant(&network.packed[last], bytes_of)?;
            let sizes = [
                width * layer.stride,
                height * layer.stride,
                layer.inputs / 4,
                layer.outputs() / 4,
                layer.skip.is_some().into(),
                (network.coarsest_scale() / scales[index]).ilog2() as usize,
                layers[last].outputs() / 4,
            ]
            .map(|it| it as u32);
            let kernel = match (layer.side, layer.stride) {
                _ if is_joined => "convolve_and_narrow",
                (1, _) => "convolve_point",
                (_, 1) => "convolve_square",
                _ => "convolve_and_halve",
            };
            let (strips, parts) = (height.div_ceil(STRIP[1]), layer.outputs().div_ceil(STRIP[2]));
            let in_column = match is_joined {
                true => strips.div_ceil(WARPS / parts),
                false => strips.div_ceil(WARPS) * parts,
            };
            let output = buffers[network.buffers[index]];
            self.launch(
                kernel,
                Work::Groups(width.div_ceil(STRIP[0]) * in_column),
                &[&input, &previous, &sizes, &packed, &joined, &is_live, &output],
            )?;
            previous = output;
        }
        Ok(previous)
    }
}
