//! From a tile of the network's output back to the plane.

use std::ops::Range;

use fearless_simd::dispatch;

use super::activations::{Activations, Live};
use super::bands::Bands;
use crate::count::plan::model::{FindDepth, Tile};
use crate::frame::Plane;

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
    let widen = |quad_row: usize, pixels: &mut Vec<u64>, widened: &mut Widened| {
        let Widened { rows: [upper, lower], spans, .. } = widened;
        pixels.resize(2 * output.width + 1, 0);
        for row in [&mut *upper, lower] {
            row.resize(places.len(), 0);
            spans.iter().for_each(|span| row[span.clone()].fill(0));
        }
        spans.clear();
        for span in live.spans(quad_row, output.height) {
            let near = span.start.saturating_sub(1)..output.width.min(span.end + 1);
            let [insides, depths] = [0, 1].map(|plane| &output.row(quad_row, plane)[near.clone()]);
            let pairs =
                pixels.as_chunks_mut::<2>().0[near].iter_mut().zip(insides.iter().zip(depths));
            dispatch!(bands.level, _ => for (pair, (&inside, &depth)) in pairs {
                let spread = |quad: i32| quad as u64 & 0xffff | (quad as u64 & 0xffff_0000) << 16;
                let both = spread(inside) << 16 | spread(depth);
                *pair = [0, 8].map(|shift| both >> shift & 0x00ff_00ff_00ff_00ff);
            });
            let [start, end] = [(32 * span.start).saturating_sub(15), 32 * span.end]
                .map(|limit| places.partition_point(|&place| place < limit));
            let lines = upper[start..end].iter_mut().zip(&mut lower[start..end]);
            for ((upper, lower), &place) in lines.zip(&places[start..end]) {
                let (near, part) = (&pixels[place / 16..place / 16 + 2], place as u64 % 16);
                let both = near[0] * (16 - part) + near[1] * part;
                (*upper, *lower) = (both as u32, (both >> 32) as u32);
            }
            spans.push(start..end);
        }
    };
    bands.finer().fill(&mut depth.keys[ys.start * width..ys.end * width], width, |rows, band| {
        let (mut pixels, mut last_two) = (Vec::new(), <[Widened; 2]>::default());
        for (row, keys) in rows.zip(band.chunks_exact_mut(width)) {
            let (at, keys) = (place(1, ys.start + row), &mut keys[xs.clone()]);
            let near = [at / 16, at.div_ceil(16)];
            for quad_row in near.map(|y| y / 2) {
                if last_two[quad_row % 2].quad_row.replace(quad_row) != Some(quad_row) {
                    widen(quad_row, &mut pixels, &mut last_two[quad_row % 2]);
                }
            }
            let ([above, below], part) = (near.map(|y| &last_two[y / 2 % 2]), at as u32 % 16);
            keys.fill(0);
            for xs in above.spans.iter().chain(below.spans.iter().filter(|_| above.spans != below.spans)) {
                let rows = above.rows[near[0] % 2][xs.clone()].iter().zip(&below.rows[near[1] % 2][xs.clone()]);
                dispatch!(bands.level, _ => for (key, (&above, &below)) in keys[xs.clone()].iter_mut().zip(rows) {
                    let both = above.wrapping_mul(16_u32.wrapping_sub(part)).wrapping_add(below.wrapping_mul(part));
                    *key = FindDepth::key(both >> 16, both & 0xffff, core);
                });
            }
        }
    });
}

/// The two rows of a row of quads, at the plane's columns. They are zero outside their spans.
#[derive(Default)]
struct Widened {
    quad_row: Option<usize>,
    rows: [Vec<u32>; 2],
    spans: Vec<Range<usize>>,
}
