//! The top-hat, at a cost that does not depend on its radius.
//!
//! This is van Herk's method. The windows of `2 * radius + 1` neighbouring outputs all hold one
//! pivot, so each is the least of a stretch that ends at the pivot and of one that starts there.
//! Two running minima give all of those. A maximum is the minimum of the flipped keys.

use std::ops::Range;

use fearless_simd::dispatch;

use super::bands::Bands;
use crate::count::plan::{Axis, TopHat};
use crate::frame::Plane;

pub(super) fn top_hat(
    bands: &Bands<'_>,
    step: TopHat,
    plane: &mut Plane,
    [across, background]: &mut [Plane; 2],
) {
    let flip = if step.dark_detail.is_some() { u16::MAX } else { 0 };
    extremum(bands, plane, Axis::X, step.radius, flip, across);
    extremum(bands, across, Axis::Y, step.radius, flip, background);
    extremum(bands, background, Axis::X, step.radius, !flip, across);
    extremum(bands, across, Axis::Y, step.radius, !flip, background);
    let width = plane.extent.width;
    bands.fill(&mut plane.keys, width, |rows, band| {
        let pairs = band.iter_mut().zip(&background.keys[rows.start * width..]);
        dispatch!(bands.level, _ => for (key, &background) in pairs {
            let detail = key.abs_diff(background);
            *key = step.dark_detail.map_or(detail, |white| white.wrapping_sub(detail));
        });
    });
}

fn extremum(
    bands: &Bands<'_>,
    input: &Plane,
    axis: Axis,
    radius: usize,
    flip: u16,
    output: &mut Plane,
) {
    let extent = input.extent;
    let (width, height) = (extent.width, extent.height);
    output.reshape(extent);
    bands.fill(&mut output.keys, width, |rows, band| match axis {
        Axis::X => {
            let mut spare = Default::default();
            for (row, keys) in rows.zip(band.chunks_exact_mut(width)) {
                let row = input.row(row);
                dispatch!(bands.level, _ => least_in_row(row, radius, flip, &mut spare, keys));
            }
        }
        // Whole rows take the place of single keys, which makes this pass a vector loop.
        Axis::Y => {
            let mut running = vec![0; width];
            for z in rows.start / height..rows.end.div_ceil(height) {
                let own = rows.start.max(z * height)..rows.end.min((z + 1) * height);
                let keys = &mut band[(own.start - rows.start) * width..][..own.len() * width];
                let plane = &input.keys[z * height * width..][..height * width];
                let ys = own.start - z * height..own.end - z * height;
                dispatch!(bands.level, _ => least(plane, ys, radius, flip, &mut running, keys));
            }
        }
    });
}

/// Along a row, a short window is made by doubling. A long one is the least of short ones that
/// lie `LANES` apart, so that [`least`] can take that many keys as one item.
#[inline(always)]
fn least_in_row(
    row: &[u16],
    radius: usize,
    flip: u16,
    [own, next]: &mut [Vec<u16>; 2],
    output: &mut [u16],
) {
    const LANES: usize = 32;
    // Short windows must reach the row's ends from anywhere in its first and last item.
    let steps = radius.saturating_sub(LANES - 1) / LANES;
    let (short, len) = (radius - LANES * steps, row.len().next_multiple_of(LANES));
    own.clear();
    own.resize(short, u16::MAX);
    own.extend(row.iter().map(|key| key ^ flip));
    own.resize(len + 2 * short, u16::MAX);
    next.resize(own.len(), u16::MAX);
    let mut window = 1;
    while window <= 2 * short {
        let by = window.min(2 * short + 1 - window);
        for ((key, own), later) in next.iter_mut().zip(&*own).zip(&own[by..]) {
            *key = *own.min(later);
        }
        std::mem::swap(own, next);
        window += by;
    }
    if steps > 0 {
        least(&own[..len], 0..len / LANES, steps, 0, &mut [0; LANES], next);
        std::mem::swap(own, next);
    }
    for (key, least) in output.iter_mut().zip(&*own) {
        *key = least ^ flip;
    }
}

/// `input` and `output` are items of `running.len()` keys each. Makes the items `wanted`.
#[inline(always)]
fn least(
    input: &[u16],
    wanted: Range<usize>,
    radius: usize,
    flip: u16,
    running: &mut [u16],
    output: &mut [u16],
) {
    let lanes = running.len();
    let last = input.len() / lanes - 1;
    let mut start = wanted.start;
    while start < wanted.end {
        let end = wanted.end.min(start + 2 * radius + 1);
        let pivot = last.min(start + radius);
        let block = &mut output[(start - wanted.start) * lanes..][..(end - start) * lanes];

        running.fill(u16::MAX);
        let mut taken = pivot + 1;
        for (at, keys) in (start..end).zip(block.chunks_exact_mut(lanes)).rev() {
            while taken > at.saturating_sub(radius) {
                taken -= 1;
                take_in(&input[taken * lanes..][..lanes], flip, running);
            }
            keys.copy_from_slice(running);
        }
        running.fill(u16::MAX);
        let mut taken = pivot;
        for (at, keys) in (start..end).zip(block.chunks_exact_mut(lanes)) {
            if taken < last.min(at + radius) {
                taken += 1;
                take_in(&input[taken * lanes..][..lanes], flip, running);
            }
            for (key, running) in keys.iter_mut().zip(&*running) {
                *key = (*key).min(*running) ^ flip;
            }
        }
        start = end;
    }
}

#[inline(always)]
fn take_in(keys: &[u16], flip: u16, running: &mut [u16]) {
    for (running, key) in running.iter_mut().zip(keys) {
        *running = (*running).min(key ^ flip);
    }
}
