//! A model's networks, which run tile by tile.

use std::ops::Range;

use super::activations::{Activations, Live};
use super::bands::Bands;
use super::convolve;
use super::interpolate::interpolate;
use super::resample::resample;
use crate::count::plan::model::{
    FindDepth, Network, Resampling, Sheet, TOP_ACTIVATION, Tile, Votes,
};
use crate::error::Result;
use crate::frame::Plane;

/// Gives the diameter. `buffers` are kept from frame to frame.
pub(super) fn find_depth(
    bands: &Bands<'_>,
    levels: &Plane,
    (step, spacing): (&FindDepth, u32),
    buffers: &mut Vec<Activations>,
    depth: &mut Plane,
) -> Result<u32> {
    let model = &*step.model;
    let diameter = match step.diameter {
        Some(given) => given,
        None => {
            step.find_diameter(levels.extent, |rows| vote(bands, levels, step, rows, buffers))?
        }
    };
    let mut in_plane = |levels: &Plane, depth: &mut Plane| {
        depth.reshape(levels.extent)?;
        let cells = (&model.cells, model.step_for(diameter), None);
        for_each_tile(bands, levels, step, cells, buffers, |tile, output| {
            interpolate(bands, tile, output, step.core(), depth)
        })
    };
    if levels.extent.depth == 1 {
        return in_plane(levels, depth).map(|()| diameter);
    }
    depth.reshape(levels.extent)?;
    depth.keys.fill(0);
    let (mut slices, mut found) = (Plane::default(), Plane::default());
    for sheet in Sheet::all(levels.extent, spacing, diameter) {
        cut_sheet(bands, levels, &sheet, &mut slices)?;
        in_plane(&slices, &mut found)?;
        add_sheet(&sheet, &found, depth);
    }
    Ok(diameter)
}

fn vote(
    bands: &Bands<'_>,
    levels: &Plane,
    step: &FindDepth,
    rows: Range<usize>,
    buffers: &mut Vec<Activations>,
) -> Result<Votes> {
    let (size, mut votes) = (&step.model.size, [0; _]);
    let pass = (size, step.model.size_step, Some(rows));
    for_each_tile(bands, levels, step, pass, buffers, |tile, (output, live)| {
        let [xs, ys] = tile.sides.map(|side| side.own_outputs(size.output_step()));
        let parts = bands.map(ys.len(), |rows| {
            let mut votes: Votes = [0; _];
            for y in rows.map(|row| ys.start + row) {
                let [inside, sizes] = [0, 1].map(|plane| output.row(y / 2, plane));
                let byte =
                    |quads: &[i32], x: usize| quads[x / 2].to_le_bytes()[2 * (y % 2) + x % 2];
                for span in live.spans(y / 2, output.height) {
                    let own = xs.start.max(2 * span.start)..xs.end.min(2 * span.end);
                    for x in own.filter(|&x| byte(inside, x) > TOP_ACTIVATION / 2) {
                        votes[usize::from(byte(sizes, x))] += 1;
                    }
                }
            }
            votes
        });
        for part in parts {
            votes.iter_mut().zip(part).for_each(|(all, own)| *all += own);
        }
    })?;
    Ok(votes)
}

fn cut_sheet(bands: &Bands<'_>, levels: &Plane, sheet: &Sheet, slices: &mut Plane) -> Result<()> {
    slices.reshape(sheet.extent())?;
    let (across, total) = (levels.extent.index(sheet.voxel(0, 1, 0)), sheet.down.box_side());
    bands.fill(&mut slices.keys, sheet.width, |rows, band| {
        let mut sums = vec![0; sheet.width];
        for (row, keys) in rows.zip(band.chunks_exact_mut(sheet.width)) {
            sums.fill(total / 2);
            if let Some((place, row)) = sheet.source(row) {
                for (row, weight) in sheet.down.taps(row) {
                    let line = &levels.keys[levels.extent.index(sheet.voxel(place, 0, row))..];
                    for (sum, &level) in sums.iter_mut().zip(line.iter().step_by(across)) {
                        *sum += weight * u32::from(level);
                    }
                }
            }
            keys.iter_mut().zip(&sums).for_each(|(key, sum)| *key = (sum / total) as u16);
        }
    });
    Ok(())
}

fn add_sheet(sheet: &Sheet, found: &Plane, mean: &mut Plane) {
    let across = mean.extent.index(sheet.voxel(0, 1, 0));
    for row in 0..sheet.down.len {
        for place in sheet.start..sheet.end {
            let [(above, upper), (below, lower)] = sheet.rows_for(place, row);
            let line = &mut mean.keys[mean.extent.index(sheet.voxel(place, 0, row))..];
            for (column, (&a, &b)) in found.row(above).iter().zip(found.row(below)).enumerate() {
                if a | b != 0 {
                    line[column * across] +=
                        sheet.share(upper * u32::from(a) + lower * u32::from(b));
                }
            }
        }
    }
}

/// The planes of a stack are taken as one tall plane. If `rows` are given, the network sees no others.
fn for_each_tile(
    bands: &Bands<'_>,
    levels: &Plane,
    step: &FindDepth,
    (network, resampling_step, rows): (&Network, u32, Option<Range<usize>>),
    buffers: &mut Vec<Activations>,
    mut take: impl FnMut(Tile<'_>, (&Activations, &Live)),
) -> Result<()> {
    let axes = [levels.extent.width, levels.extent.rows()]
        .map(|len| Resampling { len, step: resampling_step });
    let [xs, ys] = axes.map(|axis| 0..axis.resampled_len());
    let [columns, rows] = [xs, rows.unwrap_or(ys)].map(|it| network.tiles(it, step.tile_side));
    buffers.resize_with(buffers.len().max(network.layers.len() + 1), Activations::default);
    for sides in rows.iter().flat_map(|row| columns.iter().map(move |column| [column, row])) {
        resample(bands, levels, Tile { axes, sides }, &step.model.curve, &mut buffers[0])?;
        let live = Live::of(bands, network, Tile { axes, sides }, &buffers[0]);
        convolve::run(bands, network, &live, buffers)?;
        take(Tile { axes, sides }, (&buffers[network.layers.len()], &live));
    }
    Ok(())
}
