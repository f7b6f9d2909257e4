//! From a plane's levels to a tile of a network's input, and from its output back to the plane.

use fearless_simd::dispatch;

use super::activations::{Activations, Live};
use super::bands::Bands;
use crate::count::plan::model::{FindDepth, PIXEL, TOP_LEVEL, Tile};
use crate::error::Result;
use crate::frame::Plane;

pub(super) fn resample(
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
    firsts.iter_mut().for_each(|first| *first -= sources.start);
    let curve = curve.first_chunk().expect("an input for each level");
    output.reshape([columns.len() / 2, rows.len() / 2, 1], usize::MAX)?;
    // Two rows are made at once: the upper one in the low half of each number.
    output.fill(
        bands,
        0..rows.len() / 2,
        |y, words, (sums, pairs): &mut (Vec<u64>, Vec<[u8; 2]>)| {
            let ys = [0, 1].map(|half| rows.start + 2 * y + half);
            pairs.resize(columns.len(), [0; 2]);
            if ys[0] < down.resampled_len() && across.step == PIXEL {
                // A plane that keeps its size needs no sums.
                let levels =
                    ys.map(|y| &levels.row(y.min(down.len - 1))[sources.start..][..firsts.len()]);
                look_up(levels, curve, pairs);
            } else if ys[0] < down.resampled_len() {
                sums.clear();
                sums.resize(sources.len() + count, 0);
                for (half, y) in ys.into_iter().enumerate() {
                    for (y, weight) in down.taps(y) {
                        let columns = sums.iter_mut().zip(&levels.row(y)[sources.clone()]);
                        dispatch!(bands.level, _ => for (sum, &level) in columns {
                            let own = u64::from(weight).wrapping_mul(level.into());
                            *sum = sum.wrapping_add(own << (32 * half));
                        });
                    }
                }
                // The usual counts are made constant, since a loop of two or three is mostly overhead.
                match count {
                    2 => add_across(2, (&firsts, &shares), (sums, total), curve, pairs),
                    3 => add_across(3, (&firsts, &shares), (sums, total), curve, pairs),
                    _ => add_across(count, (&firsts, &shares), (sums, total), curve, pairs),
                }
            }
            let [upper, lower] = ys.map(|y| u32::from(y < down.resampled_len()) * 0xffff);
            let quads = words[1..].iter_mut().zip(pairs.as_chunks::<2>().0);
            dispatch!(bands.level, _ => for (quad, &both) in quads {
                // From column by column to row by row.
                let both: u32 = bytemuck::cast(both);
                let turned = both & 0xff00_00ff | both >> 8 & 0xff00 | both << 8 & 0x00ff_0000;
                *quad = (turned & (upper | lower << 16)) as i32;
            });
        },
    );
    Ok(())
}

type Curve = [u8; TOP_LEVEL as usize + 1];

#[inline(never)]
fn look_up([above, below]: [&[u16]; 2], curve: &Curve, pairs: &mut [[u8; 2]]) {
    for ((pair, &above), &below) in pairs.iter_mut().zip(above).zip(below) {
        *pair = [above, below].map(|level| curve[usize::from(level) % curve.len()]);
    }
}

/// Each pair gets the inputs of `count` sums from its first on, by their shares of `total`.
#[inline(always)]
fn add_across(
    count: usize,
    (firsts, shares): (&[usize], &[u32]),
    (sums, total): (&[u64], u32),
    curve: &Curve,
    pairs: &mut [[u8; 2]],
) {
    // A sum is under 2^32 and `total` at most 2^22, so this multiplication divides exactly.
    let reciprocal = (1_u64 << 54).div_ceil(total.into());
    let halves = u64::from(total / 2) * (1 << 32 | 1);
    for ((pair, &first), shares) in pairs.iter_mut().zip(firsts).zip(shares.chunks_exact(count)) {
        let each = shares.iter().zip(&sums[first..first + count]);
        let both = each.fold(halves, |both, (&share, sum)| both + u64::from(share) * sum);
        *pair =
            [both & 0xffff_ffff, both >> 32].map(|sum| curve[((sum * reciprocal) >> 54) as usize]);
    }
}

/// Interpolates along the rows first, two at once, since only the second pass can use vectors.
pub(super) fn interpolate(
    bands: &Bands<'_>,
    tile: Tile<'_>,
    (output, live): (&Activations, &Live),
    core: u32,
    depth: &mut Plane,
) {
    let [xs, ys] = tile.own_pixels();
    let place = |axis: usize, at| tile.axes[axis].place(at) - 16 * tile.sides[axis].whole.start;
    let (places, width) = (Vec::from_iter(xs.clone().map(|x| place(0, x))), depth.extent.width);
    // A number holds inside in its high half and depth in its low, and one of 64 bits two rows of them.
    let widen = |quad_row: usize, pixels: &mut Vec<u64>, [upper, lower]: &mut [Vec<u32>; 2]| {
        pixels.resize(2 * output.width + 1, 0);
        let quads = output.row(quad_row, 0).iter().zip(output.row(quad_row, 1));
        let pairs = pixels.as_chunks_mut::<2>().0.iter_mut().zip(quads);
        dispatch!(bands.level, _ => for (pair, (&inside, &depth)) in pairs {
            let spread = |quad: i32| quad as u64 & 0xffff | (quad as u64 & 0xffff_0000) << 16;
            let both = spread(inside) << 16 | spread(depth);
            *pair = [0, 8].map(|shift| both >> shift & 0x00ff_00ff_00ff_00ff);
        });
        for line in [&mut *upper, lower] {
            line.clear();
            line.resize(places.len(), 0);
        }
        for span in live.spans(quad_row, output.height) {
            let [start, end] = [(32 * span.start).saturating_sub(15), 32 * span.end]
                .map(|limit| places.partition_point(|&place| place < limit));
            let lines = upper[start..end].iter_mut().zip(&mut lower[start..end]);
            for ((upper, lower), &place) in lines.zip(&places[start..end]) {
                let (near, part) = (&pixels[place / 16..place / 16 + 2], place as u64 % 16);
                let both = near[0] * (16 - part) + near[1] * part;
                (*upper, *lower) = (both as u32, (both >> 32) as u32);
            }
        }
    };
    bands.fill(&mut depth.keys[ys.start * width..ys.end * width], width, |rows, band| {
        // The last two rows of quads that were widened, and which those are.
        let (mut pixels, mut widened, mut known) = (Vec::new(), <[[_; 2]; 2]>::default(), [None; 2]);
        for (row, keys) in rows.zip(band.chunks_exact_mut(width)) {
            let at = place(1, ys.start + row);
            let near = [at / 16, at.div_ceil(16)];
            for quad_row in near.map(|y| y / 2) {
                if known[quad_row % 2].replace(quad_row) != Some(quad_row) {
                    widen(quad_row, &mut pixels, &mut widened[quad_row % 2]);
                }
            }
            let ([above, below], part) = (near.map(|y| &widened[y / 2 % 2][y % 2]), at as u32 % 16);
            let keys = keys[xs.clone()].iter_mut().zip(above).zip(below);
            dispatch!(bands.level, _ => for ((key, &above), &below) in keys {
                let both = above.wrapping_mul(16_u32.wrapping_sub(part)).wrapping_add(below.wrapping_mul(part));
                *key = FindDepth::key(both >> 16, both & 0xffff, core);
            });
        }
    });
}
