//! From a plane's levels to a tile of a network's input.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16, i32x16, u8x64, u16x32, u32x16};

use super::activations::Activations;
use super::bands::Bands;
use super::prefetch::Ahead;
use crate::count::plan::model::{PIXEL, Resampling, Tile};
use crate::error::Result;
use crate::frame::Plane;

const LANES: usize = 16;

pub(super) fn resample(
    bands: &Bands<'_>,
    levels: &Plane,
    tile: Tile<'_>,
    curve: &[u8],
    output: &mut Activations,
) -> Result<()> {
    let ([across, down], [columns, rows]) = (tile.axes, tile.sides.map(|side| &side.whole));
    let xs = columns.start..columns.end.min(across.resampled_len());
    let (groups, len) = (Group::all(across, xs.clone()), xs.len());
    let sources = groups[0].source..across.len.min(groups[groups.len() - 1].source + 2 * LANES);
    output.reshape([columns.len() / 2, rows.len() / 2, 1], usize::MAX)?;
    output.fill(bands, 0..rows.len() / 2, |y, words, (sums, means): &mut (Vec<u32>, [Vec<u16>; 2])| {
        let ys = [0, 1].map(|half| rows.start + 2 * y + half);
        for (means, y) in means.iter_mut().zip(ys).filter(|(_, y)| *y < down.resampled_len()) {
            means.resize(len + 2 * LANES, 0);
            if across.step == PIXEL {
                means[..len].copy_from_slice(&levels.row(y)[xs.clone()]);
                continue;
            }
            sums.clear();
            sums.resize(sources.len() + 2 * LANES, 0);
            dispatch!(bands.level, simd => {
                for (y, weight) in down.taps(y) {
                    for (sum, &level) in sums.iter_mut().zip(&levels.row(y)[sources.clone()]) {
                        *sum = sum.wrapping_add(weight.wrapping_mul(level.into()));
                    }
                }
                for group in &groups {
                    let own = group.means(simd, &sums[group.source - sources.start..], across.box_side().pow(2));
                    own.narrow(own).store_slice(&mut means[group.first..][..2 * LANES]);
                }
            });
        }
        let quads = &mut words[1..];
        if ys[0] >= down.resampled_len() {
            return quads.fill(0);
        }
        means[1].resize(len + 2 * LANES, 0);
        // The rows that the next quads need are fetched meanwhile.
        let ahead = Ahead::after(levels.row(down.taps(ys[1]).last().map_or(0, |(y, _)| y)));
        let bytes = ((across.step * down.step) as usize / 32).next_multiple_of(64);
        dispatch!(bands.level, simd => for (at, x) in (0..len).step_by(2 * LANES).enumerate() {
            ahead.fetch(at * bytes..(at + 1) * bytes);
            let pairs = means.each_ref().map(|row| u16x32::from_slice(simd, &row[x..][..2 * LANES]));
            look_up(simd, pairs, curve).store_slice(&mut quads[x / 2..][..LANES]);
        });
        // The input is zero beyond the plane's edges.
        quads[len / 2] &= if len % 2 == 1 { 0x00ff_00ff } else { 0 };
        quads[len / 2 + 1..].fill(0);
        if ys[1] >= down.resampled_len() {
            quads.iter_mut().for_each(|quad| *quad &= 0xffff);
        }
    });
    Ok(())
}

/// Up to a vector of resampled columns, whose boxes lie within two vectors of the plane's columns.
struct Group {
    /// Its first column among those that are made, and the first of the plane's that it reads.
    first: usize,
    source: usize,
    /// For each tap and lane: the bytes that it takes of the two vectors, and their weight.
    taps: Vec<[[u32; LANES]; 2]>,
}

impl Group {
    fn all(axis: Resampling, xs: Range<usize>) -> Vec<Self> {
        let mut groups: Vec<Self> = Vec::new();
        for (first, x) in xs.enumerate() {
            let [source, last] =
                [axis.taps(x).next(), axis.taps(x).last()].map(|tap| tap.map_or(0, |it| it.0));
            if groups
                .last()
                .is_none_or(|it| first >= it.first + LANES || last >= it.source + 2 * LANES)
            {
                groups.push(Self { first, source, taps: Vec::new() });
            }
            let group = groups.last_mut().expect("a group has just been made");
            for (tap, (column, weight)) in axis.taps(x).enumerate() {
                group.taps.resize(group.taps.len().max(tap + 1), [[0; LANES]; 2]);
                let [bytes, weights] = &mut group.taps[tap];
                bytes[first - group.first] =
                    0x0302_0100 + 0x0404_0404 * (column - group.source) as u32;
                weights[first - group.first] = weight;
            }
        }
        groups
    }

    /// `sums` are the plane's columns from `source` on, and `total` is the weight of a whole box.
    #[inline(always)]
    fn means<S: Simd>(&self, simd: S, sums: &[u32], total: u32) -> u32x16<S> {
        let [low, high] = [0, LANES].map(|start| u32x16::from_slice(simd, &sums[start..][..LANES]));
        let mut sum = u32x16::splat(simd, total / 2);
        for [bytes, weights] in &self.taps {
            let taken = low.concat_swizzle_dyn(high, u32x16::from_slice(simd, bytes).to_bytes());
            sum += taken * u32x16::from_slice(simd, weights);
        }
        // Floats give the quotient or one less, and the remainder tells which.
        let halved: f32x16<S> = (sum >> 1).bitcast::<i32x16<S>>().to_float();
        let near: u32x16<S> = (halved * (1.999_99 / total as f32)).to_int::<i32x16<S>>().bitcast();
        (sum - near * total).simd_ge(total).select(near + 1, near)
    }
}

/// The quads of input for two rows of levels. A shuffle looks up 128 levels at once, and most of a
/// frame is dark enough to need only the first of those.
#[inline(always)]
fn look_up<S: Simd>(simd: S, [upper, lower]: [u16x32<S>; 2], curve: &[u8]) -> i32x16<S> {
    let (left, right) = upper.bitcast::<u32x16<S>>().interleave(lower.bitcast::<u32x16<S>>());
    let (left, right): (u16x32<S>, u16x32<S>) = (left.bitcast(), right.bitcast());
    let (within, parts) = (left.narrow(right) & 127, (left >> 7).narrow(right >> 7));
    let mut inputs = u8x64::splat(simd, 0);
    for (part, table) in (0..).zip(curve.as_chunks::<128>().0) {
        let is_reached = parts.simd_ge(u8x64::splat(simd, part));
        if !is_reached.any_true() {
            break;
        }
        let (low, high) =
            (u8x64::from_slice(simd, &table[..64]), u8x64::from_slice(simd, &table[64..]));
        inputs = is_reached.select(low.concat_swizzle_dyn(high, within), inputs);
    }
    inputs.bitcast()
}
