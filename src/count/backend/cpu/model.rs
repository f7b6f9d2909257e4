//! A model's networks, which run tile by tile.

use fearless_simd::dispatch;

use super::bands::Bands;
use super::convolve::{Activations, convolve};
use crate::count::plan::model::{
    FindDepth, Network, PIXEL, Resampling, Sheet, TOP_ACTIVATION, Tile,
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
    let mut votes = [0; TOP_ACTIVATION as usize + 1];
    if step.diameter.is_none() {
        for_each_tile(
            bands,
            levels,
            step,
            (&model.size, model.size_step),
            buffers,
            |tile, output| {
                let [xs, ys] = tile.sides.map(|side| side.own_outputs(model.size.output_step()));
                for (x, y) in ys.flat_map(|y| xs.clone().map(move |x| (x, y))) {
                    let [inside, size] = [0, 1].map(|plane| {
                        output.row(y / 2, plane)[x / 2].to_le_bytes()[2 * (y % 2) + x % 2]
                    });
                    votes[usize::from(size)] += u32::from(inside > TOP_ACTIVATION / 2);
                }
            },
        )?;
    }
    let diameter =
        step.diameter.unwrap_or_else(|| model.diameter_from(&votes, levels.extent.depth));
    let mut in_plane = |levels: &Plane, depth: &mut Plane| {
        depth.reshape(levels.extent)?;
        let cells = (&model.cells, model.step_for(diameter));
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

/// The planes of a stack are taken as one tall plane.
fn for_each_tile(
    bands: &Bands<'_>,
    levels: &Plane,
    step: &FindDepth,
    (network, resampling_step): (&Network, u32),
    buffers: &mut Vec<Activations>,
    mut take: impl FnMut(Tile<'_>, &Activations),
) -> Result<()> {
    let axes = [levels.extent.width, levels.extent.rows()]
        .map(|len| Resampling { len, step: resampling_step });
    let [columns, rows] = axes.map(|axis| network.tiles(axis.resampled_len(), step.tile_side));
    buffers.resize_with(buffers.len().max(network.buffer_quads().len()), Activations::default);
    for sides in rows.iter().flat_map(|row| columns.iter().map(move |column| [column, row])) {
        resample(bands, levels, Tile { axes, sides }, &step.model.curve, &mut buffers[0])?;
        let mut input = 0;
        for ((layer, packed), &output) in
            network.layers.iter().zip(&network.packed).zip(&network.buffers)
        {
            if let Some(skip) = layer.skip.map(|skip| network.buffers[skip]) {
                let [half, sum] = buffers.get_disjoint_mut([input, skip]).expect("a buffer each");
                sum.add_doubled(bands, half)?;
                input = skip;
            }
            let [from, to] = buffers.get_disjoint_mut([input, output]).expect("a buffer each");
            convolve(bands, (layer, packed), from, to)?;
            input = output;
        }
        take(Tile { axes, sides }, &buffers[input]);
    }
    Ok(())
}

fn resample(
    bands: &Bands<'_>,
    levels: &Plane,
    tile: Tile<'_>,
    curve: &[u8],
    output: &mut Activations,
) -> Result<()> {
    let ([across, down], [columns, rows]) = (tile.axes, tile.sides.map(|side| &side.whole));
    // Every column gets as many taps as any has, which keeps the loop over them predictable.
    let (count, total) = (across.box_side().div_ceil(128) as usize + 1, across.box_side().pow(2));
    let xs = columns.start..columns.end.min(across.resampled_len());
    let (mut firsts, mut shares) = (Vec::new(), vec![0; count * xs.len()]);
    for (x, shares) in xs.zip(shares.chunks_exact_mut(count)) {
        let first = across.taps(x).next().map_or(0, |(first, _)| first);
        across.taps(x).for_each(|(x, share)| shares[x - first] += share);
        firsts.push(first);
    }
    let sources = firsts[0]..across.len.min(firsts[firsts.len() - 1] + count);
    output.fill(bands, [columns.len() / 2, rows.len() / 2, 1], |y, words, sums: &mut Vec<u32>| {
        words.fill(0);
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut words[1..]);
        for half in (0..2).filter(|half| rows.start + 2 * y + half < down.resampled_len()) {
            // A plane that keeps its size needs no sums.
            if across.step == PIXEL {
                let levels =
                    &levels.row(rows.start + 2 * y + half)[sources.start..][..firsts.len()];
                for (quad, pair) in bytes.chunks_exact_mut(4).zip(levels.chunks(2)) {
                    for (byte, &level) in quad[2 * half..].iter_mut().zip(pair) {
                        *byte = curve[usize::from(level)];
                    }
                }
                continue;
            }
            sums.clear();
            sums.resize(sources.len() + count, 0);
            for (y, weight) in down.taps(rows.start + 2 * y + half) {
                let pairs = sums.iter_mut().zip(&levels.row(y)[sources.clone()]);
                dispatch!(bands.level, _ => for (sum, &level) in pairs {
                    *sum = sum.wrapping_add(weight.wrapping_mul(level.into()));
                });
            }
            let mut store = |x: usize, sum: u32| {
                bytes[4 * (x / 2) + 2 * half + x % 2] = curve[((sum + total / 2) / total) as usize];
            };
            let sums = |first: usize| &sums[first - sources.start..][..count];
            // The usual count is spelled out, since a loop of three is mostly overhead.
            if count == 3 {
                for (x, (&first, [a, b, c])) in firsts.iter().zip(shares.as_chunks().0).enumerate()
                {
                    store(x, a * sums(first)[0] + b * sums(first)[1] + c * sums(first)[2]);
                }
            } else {
                for (x, (&first, shares)) in
                    firsts.iter().zip(shares.chunks_exact(count)).enumerate()
                {
                    store(x, shares.iter().zip(sums(first)).map(|(share, sum)| share * sum).sum());
                }
            }
        }
    })
}

fn interpolate(
    bands: &Bands<'_>,
    tile: Tile<'_>,
    output: &Activations,
    core: u32,
    depth: &mut Plane,
) {
    /// Stretches of this many pixels are passed over if the network finds nothing there.
    const STRETCH: usize = 16;
    let [xs, ys] = tile.own_pixels();
    let place = |axis: usize, at| tile.axes[axis].place(at) - 16 * tile.sides[axis].whole.start;
    let (places, width) = (Vec::from_iter(xs.clone().map(|x| place(0, x))), depth.extent.width);
    bands.fill(&mut depth.keys[ys.start * width..ys.end * width], width, |rows, band| {
        // A row between two of the network's, with inside in the high half and depth in the low.
        let mut mixed = vec![0_u32; 2 * output.width + 2];
        for (row, keys) in rows.zip(band.chunks_exact_mut(width)) {
            let (above, part) = (place(1, ys.start + row) / 16, place(1, ys.start + row) as u32 % 16);
            mixed.fill(0);
            for (y, weight) in [(above, 16 - part), (above + 1, part)].into_iter().filter(|it| it.1 > 0) {
                let quads = output.row(y / 2, 0).iter().zip(output.row(y / 2, 1));
                let pairs = mixed.as_chunks_mut::<2>().0.iter_mut().zip(quads);
                dispatch!(bands.level, _ => for (pair, (&inside, &depth)) in pairs {
                    let both = ((inside as u32) >> (16 * (y % 2)) << 16) | ((depth as u32) >> (16 * (y % 2)) & 0xffff);
                    pair[0] = pair[0].wrapping_add(weight.wrapping_mul(both & 0x00ff_00ff));
                    pair[1] = pair[1].wrapping_add(weight.wrapping_mul(both >> 8 & 0x00ff_00ff));
                });
            }
            for (keys, places) in keys[xs.clone()].chunks_mut(STRETCH).zip(places.chunks(STRETCH)) {
                let reached = &mixed[places[0] / 16..places[places.len() - 1] / 16 + 2];
                let most = |shift: u32| 16 * reached.iter().fold(0, |most, it| (it >> shift & 0xffff).max(most));
                if FindDepth::key(most(16), most(0), core) == 0 {
                    keys.fill(0);
                    continue;
                }
                for (key, place) in keys.iter_mut().zip(places) {
                    let (left, part) = (place / 16, *place as u32 % 16);
                    let both = mixed[left] * (16 - part) + mixed[left + 1] * part;
                    *key = FindDepth::key(both >> 16, both & 0xffff, core);
                }
            }
        }
    });
}
