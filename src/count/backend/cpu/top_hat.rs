//! The top-hat, at a cost that does not depend on its radius.
//!
//! The opening is a minimum along y and x, and then a maximum along x and y. A maximum is the minimum
//! of the flipped keys. Both passes along x are done on each row as the first along y gives it, so
//! the plane goes through memory only twice.
//!
//! Along y this is van Herk's method. The windows of `2 * radius + 1` neighbouring outputs all hold
//! one pivot, so each is the least of a stretch that ends at the pivot and of one that starts there.
//! Two running minima give all of those.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u16x32};

use super::bands::Bands;
use crate::count::plan::TopHat;
use crate::error::Result;
use crate::frame::{Extent, Plane};

const LANES: usize = 32;

pub(super) fn top_hat(
    bands: &Bands<'_>,
    step: TopHat,
    plane: &mut Plane,
    spare: &mut Plane,
) -> Result<()> {
    let (extent, radius) = (plane.extent, step.radius);
    let (flip, width) = (if step.dark_detail.is_some() { u16::MAX } else { 0 }, extent.width);
    spare.reshape(extent)?;
    bands.fill(&mut spare.keys, width, |rows, band| {
        let (mut rows_of_x, mut block) = Default::default();
        dispatch!(bands.level, simd => least_in_columns(simd, extent, &plane.keys, rows.clone(), (radius, flip), &mut block, #[inline(always)] |row, least| {
            let keys = &mut band[(row - rows.start) * width..][..width];
            least_in_row(simd, least, radius, u16::MAX, &mut rows_of_x, keys);
            least.copy_from_slice(keys);
            least_in_row(simd, least, radius, 0, &mut rows_of_x, keys);
        }));
    });
    bands.fill(&mut plane.keys, width, |rows, band| {
        let mut block = Vec::new();
        dispatch!(bands.level, simd => least_in_columns(simd, extent, &spare.keys, rows.clone(), (radius, 0), &mut block, #[inline(always)] |row, least| {
            for (key, least) in band[(row - rows.start) * width..].iter_mut().zip(least) {
                let detail = key.abs_diff(*least ^ !flip);
                *key = step.dark_detail.map_or(detail, |white| white.wrapping_sub(detail));
            }
        }));
    });
    Ok(())
}

/// Gives `take` each of `rows` with the least of the flipped keys within `radius` along y.
#[inline(always)]
fn least_in_columns<S: Simd>(
    simd: S,
    Extent { width, height, .. }: Extent,
    keys: &[u16],
    rows: Range<usize>,
    (radius, flip): (usize, u16),
    block: &mut Vec<u16>,
    mut take: impl FnMut(usize, &mut [u16]),
) {
    for top in (rows.start / height * height..rows.end).step_by(height) {
        let ys = rows.start.saturating_sub(top)..height.min(rows.end - top);
        let plane = &keys[top * width..][..height * width];
        least(
            simd,
            plane,
            width,
            ys,
            (radius, flip),
            block,
            #[inline(always)]
            |y, least| take(top + y, least),
        );
    }
}

/// The least key within `radius` along a row, flipped afterwards. A short window is made from ones
/// a quarter as long. A long one is the least of short ones that lie `LANES` apart, so that
/// [`least`] can take that many keys as one item.
#[inline(always)]
fn least_in_row<S: Simd>(
    simd: S,
    row: &[u16],
    radius: usize,
    flip: u16,
    [own, next, block]: &mut [Vec<u16>; 3],
    output: &mut [u16],
) {
    // Short windows must reach the row's ends from anywhere in its first and last item.
    let steps = radius.saturating_sub(LANES - 1) / LANES;
    let (short, len) = (radius - LANES * steps, row.len().next_multiple_of(LANES));
    own.clear();
    own.resize(short, u16::MAX);
    own.extend_from_slice(row);
    own.resize(len + 2 * short, u16::MAX);
    next.resize(own.len(), u16::MAX);
    let mut window = 1;
    while 4 * window <= 2 * short {
        least_of_four(own, window, 3 * window, 0, next);
        std::mem::swap(own, next);
        window *= 4;
    }
    let last = 2 * short + 1 - window;
    if steps == 0 {
        return least_of_four(own, window, last, flip, output);
    }
    least_of_four(own, window, last, 0, &mut next[..len]);
    least(
        simd,
        &next[..len],
        LANES,
        0..len / LANES,
        (steps, 0),
        block,
        #[inline(always)]
        |item, least| {
            output[item * LANES..]
                .iter_mut()
                .zip(least)
                .for_each(|(key, least)| *key = *least ^ flip);
        },
    );
}

/// Joins the windows that start 0, `window` and twice as many places on, but at most `last`, and the
/// one at `last`.
#[inline(always)]
fn least_of_four(keys: &[u16], window: usize, last: usize, flip: u16, output: &mut [u16]) {
    let len = output.len().min(keys.len() - last);
    let [a, b, c, d] =
        [0, window.min(last), last.min(2 * window), last].map(|start| &keys[start..start + len]);
    for (x, key) in output[..len].iter_mut().enumerate() {
        *key = a[x].min(b[x]).min(c[x].min(d[x])) ^ flip;
    }
}

/// `input` is items of `lanes` keys each. Gives `take` each of the items `wanted`, with the least of
/// the flipped keys within `radius` items.
#[inline(always)]
fn least<S: Simd>(
    simd: S,
    input: &[u16],
    lanes: usize,
    wanted: Range<usize>,
    (radius, flip): (usize, u16),
    block: &mut Vec<u16>,
    mut take: impl FnMut(usize, &mut [u16]),
) {
    let (last, span) = (input.len() / lanes - 1, 2 * radius + 1);
    let item = |at: usize| &input[at * lanes..][..lanes];
    block.resize((1 + span.min(wanted.len())) * lanes, 0);
    let (running, block) = block.split_at_mut(lanes);
    for start in wanted.clone().step_by(span) {
        let (outputs, pivot) = (start..wanted.end.min(start + span), last.min(start + radius));

        running.fill(u16::MAX);
        for at in (outputs.end - 1).saturating_sub(radius) + 1..=pivot {
            running
                .iter_mut()
                .zip(item(at))
                .for_each(|(least, key)| *least = (*least).min(key ^ flip));
        }
        for (at, keys) in outputs.clone().zip(block.chunks_exact_mut(lanes)).rev() {
            take_in::<S, false>(simd, item(at.saturating_sub(radius)), flip, running, keys);
        }
        running.fill(u16::MAX);
        for (at, keys) in outputs.zip(block.chunks_exact_mut(lanes)) {
            take_in::<S, true>(simd, item(last.min(at + radius)), flip, running, keys);
            take(at, keys);
        }
    }
}

/// Lowers `running` to the flipped `keys`. Then `output` becomes it, or with `LOWERS` is lowered to it.
#[inline(always)]
fn take_in<S: Simd, const LOWERS: bool>(
    simd: S,
    keys: &[u16],
    flip: u16,
    running: &mut [u16],
    output: &mut [u16],
) {
    let (keys, last_keys) = keys.as_chunks::<LANES>();
    let ((running, last_running), (output, last_output)) =
        (running.as_chunks_mut::<LANES>(), output.as_chunks_mut::<LANES>());
    for ((keys, running), output) in keys.iter().zip(running).zip(output) {
        let least = (u16x32::from_slice(simd, keys) ^ flip).min(u16x32::from_slice(simd, running));
        least.store_slice(running);
        if LOWERS { least.min(u16x32::from_slice(simd, output)) } else { least }
            .store_slice(output);
    }
    for ((key, running), output) in last_keys.iter().zip(last_running).zip(last_output) {
        *running = (*running).min(key ^ flip);
        *output = if LOWERS { (*output).min(*running) } else { *running };
    }
}
