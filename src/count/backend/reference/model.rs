//! A model's steps, on the whole plane at once.

use std::convert::Infallible;
use std::ops::Range;

use crate::count::plan::model::blocks::{self, SQUARE, Squares};
use crate::count::plan::model::levels::{self, CELL, Cell};
use crate::count::plan::model::{
    FindDepth, Layer, Network, Normalize, Resampling, Sheet, TOP_ACTIVATION,
};
use crate::frame::{Extent, Plane};

pub(super) fn normalize(plane: &Plane, step: Normalize, spacing: u32) -> Plane {
    let Extent { width, height, depth } = plane.extent;
    let key =
        |x: usize, y: usize, z| plane.get((x.min(width - 1), y.min(height - 1), z)) ^ step.flip();
    let [columns, rows] = [width, height].map(|side| side.div_ceil(CELL));
    let cells = Extent { width: columns, height: rows, depth }.points().map(|(column, row, z)| {
        let blocks = (0..16).map(|at| (CELL * column + 2 * (at % 4), CELL * row + 2 * (at / 4)));
        let pair = |x, y| [key(x, y, z), key(x + 1, y, z)];
        blocks
            .map(|(x, y)| Cell::of_block(pair(x, y), pair(x, y + 1)))
            .fold(Cell::EMPTY, Cell::join)
    });
    let corners = levels::corners(&Vec::from_iter(cells), [columns, rows], spacing);
    let grid = Extent { width: columns + 1, height: rows + 1, depth };
    Plane::from_fn(plane.extent, |(x, y, z)| {
        let corner = |right, below| corners[grid.index((x / CELL + right, y / CELL + below, z))];
        let across = |below| corner(0, below).towards(corner(1, below), x % CELL);
        across(0).towards(across(1), y % CELL).level(key(x, y, z))
    })
}

/// The planes of a stack are taken as one tall plane.
pub(super) fn find_diameter(levels: &Plane, step: &FindDepth) -> u32 {
    let (model, axes) = (&step.model, axes(levels, step.model.size_step));
    let Ok(diameter) = step.find_diameter::<Infallible>(levels.extent, |rows| {
        let [width, height] =
            [axes[0].resampled_len(), rows.len()].map(|len| len.div_ceil(model.size.output_step()));
        let output = run(&model.size, levels, (axes, rows), &model.curve);
        let mut votes = [0; _];
        for (x, y, _) in (Extent { width, height, depth: 1 }).points() {
            if output.pixel(0, x, y) > TOP_ACTIVATION / 2 {
                votes[usize::from(output.pixel(1, x, y))] += 1;
            }
        }
        Ok(votes)
    });
    diameter
}

pub(super) fn find_depth_in_stack(
    levels: &Plane,
    step: &FindDepth,
    diameter: u32,
    spacing: u32,
) -> Plane {
    let mut mean = Plane::zeros(levels.extent);
    for sheet in Sheet::all(levels.extent, spacing, diameter) {
        let slices = Plane::from_fn(sheet.extent(), |(column, row, _)| {
            let Some((place, row)) = sheet.source(row) else { return 0 };
            let level = |row| u32::from(levels.get(sheet.voxel(place, column, row)));
            let sum: u32 = sheet.down.taps(row).map(|(row, weight)| weight * level(row)).sum();
            ((sum + sheet.down.box_side() / 2) / sheet.down.box_side()) as u16
        });
        let depth = find_depth(&slices, step, diameter);
        let part = Extent { width: sheet.width, height: sheet.down.len, depth: sheet.end };
        for (column, row, place) in part.points().filter(|point| point.2 >= sheet.start) {
            let rows = sheet.rows_for(place, row);
            let sum = rows.map(|(row, weight)| weight * u32::from(depth.get((column, row, 0))));
            mean.keys[levels.extent.index(sheet.voxel(place, column, row))] +=
                sheet.share(sum[0] + sum[1]);
        }
    }
    mean
}

pub(super) fn find_depth(levels: &Plane, step: &FindDepth, diameter: u32) -> Plane {
    let (model, core) = (&step.model, step.core());
    let axes = axes(levels, model.step_for(diameter));
    let output = run(&model.cells, levels, (axes, 0..axes[1].resampled_len()), &model.curve);
    let neighbours = |axis: Resampling, at: usize| {
        let (before, part) = (axis.place(at) / 16, axis.place(at) as u32 % 16);
        [(before, 16 - part), ((before + 1).min(axis.resampled_len() - 1), part)]
    };
    Plane::from_fn(levels.extent, |(x, y, _)| {
        let [inside, depth] = [0, 1].map(|plane| {
            let in_row = |(y, weight): (usize, u32)| {
                neighbours(axes[0], x)
                    .map(|(x, share)| weight * share * u32::from(output.pixel(plane, x, y)))
            };
            neighbours(axes[1], y).map(in_row).as_flattened().iter().sum()
        });
        FindDepth::key(inside, depth, core)
    })
}

fn axes(levels: &Plane, step: u32) -> [Resampling; 2] {
    [levels.extent.width, levels.extent.rows()].map(|len| Resampling { len, step })
}

/// By row, column and channel.
#[derive(Clone, Default)]
struct Activations {
    width: usize,
    height: usize,
    channels: usize,
    values: Vec<u8>,
}

impl Activations {
    fn from_fn(
        [width, height, channels]: [usize; 3],
        value: impl Fn(usize, usize, usize) -> u8,
    ) -> Self {
        let places = (0..height).flat_map(|y| (0..width).map(move |x| (x, y)));
        let value = &value;
        let values =
            places.flat_map(|(x, y)| (0..channels).map(move |channel| value(x, y, channel)));
        Self { width, height, channels, values: values.collect() }
    }

    fn at(&self, x: usize, y: usize) -> &[u8] {
        &self.values[(y * self.width + x) * self.channels..][..self.channels]
    }

    /// A pixel of one of a network's two output planes.
    fn pixel(&self, plane: usize, x: usize, y: usize) -> u8 {
        self.at(x / 2, y / 2)[4 * plane + 2 * (y % 2) + x % 2]
    }
}

/// The network sees only `rows` of the resampled plane.
fn run(
    network: &Network,
    levels: &Plane,
    (axes, rows): ([Resampling; 2], Range<usize>),
    curve: &[u8],
) -> Activations {
    let size = [axes[0].resampled_len(), rows.len()];
    let resampled = |x: usize, y: usize| {
        if x >= size[0] || y >= size[1] {
            return 0;
        }
        let in_row = |(y, weight): (usize, u32)| -> u32 {
            axes[0].taps(x).map(|(x, share)| weight * share * u32::from(levels.row(y)[x])).sum()
        };
        let (sum, total) =
            (axes[1].taps(rows.start + y).map(in_row).sum::<u32>(), axes[0].box_side().pow(2));
        curve[((sum + total / 2) / total) as usize]
    };
    let [width, height] = size.map(|len| len.next_multiple_of(network.coarsest_scale()) / 2);
    let mut own = Activations::from_fn([width, height, 4], |x, y, at| {
        resampled(2 * x + at % 2, 2 * y + at / 2)
    });
    let (live, mut kept) = (live_blocks(network, &own, size), Vec::new());
    for (index, layer) in network.layers.iter().enumerate() {
        if let Some(skip) = layer.skip {
            let other: &Activations = &kept[skip];
            own = Activations::from_fn(
                [other.width, other.height, other.channels],
                |x, y, channel| {
                    (own.at(x / 2, y / 2)[channel] + other.at(x, y)[channel]).min(TOP_ACTIVATION)
                },
            );
        }
        let places = network.coarsest_scale() / network.scales[index];
        own = convolve(layer, &own, |x, y| live[y / places][x / places]);
        let is_needed = network.layers.iter().any(|later| later.skip == Some(index));
        kept.push(if is_needed { own.clone() } else { Activations::default() });
    }
    own
}

fn live_blocks(network: &Network, input: &Activations, size: [usize; 2]) -> Vec<Vec<bool>> {
    let side = network.coarsest_scale();
    let mut blocks = vec![vec![Squares::NONE; 2 * input.width / side]; 2 * input.height / side];
    let [width, height] = size.map(|len| len / SQUARE);
    for (x, y, _) in (Extent { width, height, depth: 1 }).points() {
        let quad =
            |at: usize| bytemuck::pod_read_unaligned(input.at(2 * x + at % 2, 2 * y + at / 2));
        let block = &mut blocks[SQUARE * y / side][SQUARE * x / side];
        *block = block.with((0..4).map(|at| Squares::middle_of(quad(at))).sum());
    }
    let is_quiet = |row: &Vec<Squares>| row.iter().map(|it| it.is_quiet(network.dark)).collect();
    blocks::live(&Vec::from_iter(blocks.iter().map(is_quiet)))
}

fn convolve(
    layer: &Layer,
    input: &Activations,
    is_live: impl Fn(usize, usize) -> bool,
) -> Activations {
    let (width, height) = (input.width / layer.stride, input.height / layer.stride);
    let (mut values, mut seen, zeros) = (Vec::new(), Vec::new(), vec![0; layer.inputs]);
    for (x, y, _) in (Extent { width, height, depth: 1 }).points() {
        if !is_live(x, y) {
            values.resize(values.len() + layer.outputs(), 0);
            continue;
        }
        seen.clear();
        for tap in 0..layer.side * layer.side {
            let x = (layer.stride * x + tap % layer.side).wrapping_sub(layer.side / 2);
            let y = (layer.stride * y + tap / layer.side).wrapping_sub(layer.side / 2);
            seen.extend(if x < input.width && y < input.height { input.at(x, y) } else { &zeros });
        }
        for (output, weights) in layer.weights.chunks(seen.len()).enumerate() {
            let sum: i32 = seen
                .iter()
                .zip(weights)
                .map(|(&a, &b): (&u8, _)| i32::from(a) * i32::from(b))
                .sum();
            let scaled =
                i64::from(sum + layer.biases[output]) * i64::from(layer.multipliers[output]);
            values.push((scaled >> Layer::SHIFT).clamp(0, TOP_ACTIVATION.into()) as u8);
        }
    }
    Activations { width, height, channels: layer.outputs(), values }
}
