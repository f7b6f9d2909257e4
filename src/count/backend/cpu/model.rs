//! A model's steps: normalizing, and running its networks tile by tile.

use fearless_simd::dispatch;

use super::bands::Bands;
use super::convolve::{Activations, convolve};
use super::histogram;
use crate::count::plan::model::{
    FindDepth, Network, Normalization, Resampling, TOP_ACTIVATION, Tile,
};
use crate::error::Result;
use crate::frame::Plane;

pub(super) fn normalize(bands: &Bands<'_>, plane: &mut Plane) {
    let width = plane.extent.width;
    let (mut minima, gaps) = histogram::in_bands(
        bands,
        plane.extent.height / 2,
        |block_rows, counts| {
            let (mut minima, mut gaps) = (vec![0; width / 2], 0);
            for y in block_rows {
                let [above, below] = [2 * y, 2 * y + 1].map(|y| plane.row(y).as_chunks().0);
                let mut in_row = 0_u32;
                dispatch!(bands.level, _ => for ((least, &above), &below) in minima.iter_mut().zip(above).zip(below) {
                    let gap;
                    (*least, gap) = Normalization::of_block(above, below);
                    in_row = in_row.wrapping_add(gap.into());
                });
                gaps += u64::from(in_row);
                counts.add(&minima);
            }
            gaps
        },
    );
    minima.resize(1 << 16, 0);
    let normalization = Normalization::new(&minima, gaps);
    bands.fill(&mut plane.keys, width, |_, band| {
        dispatch!(bands.level, _ => for key in band {
            *key = normalization.level(*key);
        });
    });
}

/// Gives the diameter. `buffers` are kept from frame to frame.
pub(super) fn find_depth(
    bands: &Bands<'_>,
    levels: &Plane,
    step: &FindDepth,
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
    let diameter = step.diameter.unwrap_or_else(|| model.diameter_from(&votes));
    depth.reshape(levels.extent)?;
    let cells = (&model.cells, model.step_for(diameter));
    for_each_tile(bands, levels, step, cells, buffers, |tile, output| {
        interpolate(bands, tile, output, depth)
    })?;
    Ok(diameter)
}

fn for_each_tile(
    bands: &Bands<'_>,
    levels: &Plane,
    step: &FindDepth,
    (network, resampling_step): (&Network, u32),
    buffers: &mut Vec<Activations>,
    mut take: impl FnMut(Tile<'_>, &Activations),
) -> Result<()> {
    let axes = [levels.extent.width, levels.extent.height]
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

fn interpolate(bands: &Bands<'_>, tile: Tile<'_>, output: &Activations, depth: &mut Plane) {
    /// Stretches of this many pixels are passed over if the network finds nothing inside there.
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
                if FindDepth::key(16 * (reached.iter().fold(0, |most, &it| it.max(most)) >> 16), 0) == 0 {
                    keys.fill(0);
                    continue;
                }
                for (key, place) in keys.iter_mut().zip(places) {
                    let (left, part) = (place / 16, *place as u32 % 16);
                    let both = mixed[left] * (16 - part) + mixed[left + 1] * part;
                    *key = FindDepth::key(both >> 16, both & 0xffff);
                }
            }
        }
    });
}
