//! The top-hat, at a cost that does not depend on its radius.
//!
//! The opening is a minimum along y and x, and then a maximum along x and y. A maximum is the minimum
//! of the flipped keys. Both passes along x are done on each row as the first along y gives it, and
//! the plane is taken in strips, so it goes through memory only once.
//!
//! Along y this is van Herk's method. The windows of `2 * radius + 1` neighbouring outputs all hold
//! one pivot, so each is the least of a stretch that ends at the pivot and of one that starts there.
//! Two running minima give all of those.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u16x32};

use super::bands::Bands;
use super::prefetch::Ahead;
use crate::count::plan::TopHat;
use crate::frame::{Extent, Plane};

const LANES: usize = 32;
/// The least rows that are opened at once. A strip also needs `radius` rows on either side.
const STRIP_ROWS: usize = 180;

/// `keys` has the extent of `output`.
pub(super) fn top_hat(bands: &Bands<'_>, step: TopHat, keys: &[u16], output: &mut Plane) {
    let Extent { width, height, .. } = output.extent;
    bands.fill(&mut output.keys, width, |rows, band| {
        let (mut buffers, mut first) = (Default::default(), rows.start);
        while first < rows.end {
            let (top, y) = (first / height * height, first % height);
            let ys = y..height.min(rows.end - top).min(y + STRIP_ROWS.max(4 * step.radius));
            let plane = (&keys[top * width..][..height * width], width);
            let details = &mut band[(first - rows.start) * width..];
            first += ys.len();
            dispatch!(bands.level, simd => in_strip(simd, step, plane, ys, &mut buffers, details));
        }
    });
}

/// Gives `details` the top-hat of the rows `ys` of a plane.
#[inline(always)]
fn in_strip<S: Simd>(
    simd: S,
    TopHat { radius, dark_detail }: TopHat,
    (plane, width): (&[u16], usize),
    ys: Range<usize>,
    (strip, block, rows_of_x): &mut (Vec<u16>, Vec<u16>, [Vec<u16>; 3]),
    details: &mut [u16],
) {
    let flip = if dark_detail.is_some() { u16::MAX } else { 0 };
    let seen = ys.start.saturating_sub(radius)..(plane.len() / width).min(ys.end + radius);
    let strip = aligned(strip, seen.len() * width);
    least(
        simd,
        plane,
        width,
        seen.clone(),
        (radius, flip),
        block,
        #[inline(always)]
        |y, least| {
            least_in_row(simd, least, radius, u16::MAX, rows_of_x);
            least_in_row(simd, least, radius, 0, rows_of_x);
            strip[(y - seen.start) * width..][..width].copy_from_slice(least);
        },
    );
    let own_rows = ys.start - seen.start..ys.end - seen.start;
    least(
        simd,
        strip,
        width,
        own_rows,
        (radius, 0),
        block,
        #[inline(always)]
        |row, least| {
            let y = seen.start + row;
            let details = &mut details[(y - ys.start) * width..][..width];
            for (detail, (key, least)) in
                details.iter_mut().zip(plane[y * width..].iter().zip(least))
            {
                let own = key.abs_diff(*least ^ !flip);
                *detail = dark_detail.map_or(own, |white| white.wrapping_sub(own));
            }
            Ahead::after(details).fetch(0..2 * width);
        },
    );
}

/// `len` keys of `buffer` that start at a cache line.
fn aligned(buffer: &mut Vec<u16>, len: usize) -> &mut [u16] {
    buffer.resize(len + LANES, 0);
    let start = buffer.as_ptr().align_offset(2 * LANES).min(LANES);
    &mut buffer[start..][..len]
}

/// Replaces each key by the least within `radius` along the row, flipped. A short window is two that
/// overlap, and whose length is a power of two. A long one is the least of short ones that lie
/// `LANES` apart, so that [`least`] can take that many keys as one item.
#[inline(always)]
fn least_in_row<S: Simd>(
    simd: S,
    row: &mut [u16],
    radius: usize,
    flip: u16,
    [doubled, short_windows, block]: &mut [Vec<u16>; 3],
) {
    // Short windows must reach the row's ends from anywhere in its first and last item.
    let steps = radius.saturating_sub(LANES - 1) / LANES;
    let (short, len) = (radius - LANES * steps, row.len().next_multiple_of(LANES));
    let (doubled, doublings) = (aligned(doubled, len + 2 * LANES), (2 * short + 1).ilog2());
    least_before(simd, row, doublings, doubled);
    let halves = doubled[(1 << doublings) - 1 - short..].iter().zip(&doubled[short..]);
    if steps == 0 {
        return row.iter_mut().zip(halves).for_each(|(key, (a, b))| *key = *a.min(b) ^ flip);
    }
    let short_windows = aligned(short_windows, len);
    short_windows.iter_mut().zip(halves).for_each(|(key, (a, b))| *key = *a.min(b));
    least(
        simd,
        short_windows,
        LANES,
        0..len / LANES,
        (steps, 0),
        block,
        #[inline(always)]
        |item, least| {
            row[item * LANES..].iter_mut().zip(least).for_each(|(key, least)| *key = *least ^ flip);
        },
    );
}

/// Gives each place of `output` the least of the keys in a window that ends there. The windows grow
/// from one key by up to six `doublings`, all within the registers.
#[inline(always)]
fn least_before<S: Simd>(simd: S, keys: &[u16], doublings: u32, output: &mut [u16]) {
    let ((whole, rest), mut last) = (keys.as_chunks::<LANES>(), [[u16::MAX; LANES]; 3]);
    last[0][..rest.len()].copy_from_slice(rest);
    let mut earlier = [u16x32::splat(simd, u16::MAX); 6];
    for (keys, output) in whole.iter().chain(&last).zip(output.as_chunks_mut::<LANES>().0) {
        let mut least = u16x32::from_slice(simd, keys);
        macro_rules! double {
            ($($doubling:literal),*) => {$(
                if $doubling < doublings {
                    let before = std::mem::replace(&mut earlier[$doubling], least);
                    least = least.min(before.slide::<{ LANES - (1 << $doubling) }>(least));
                }
            )*};
        }
        double!(0, 1, 2, 3, 4, 5);
        least.store_slice(output);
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
    let (running, block) = aligned(block, (1 + span.min(wanted.len())) * lanes).split_at_mut(lanes);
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
    let (ahead, (keys, last_keys)) = (Ahead::after(keys), keys.as_chunks::<LANES>());
    let ((running, last_running), (output, last_output)) =
        (running.as_chunks_mut::<LANES>(), output.as_chunks_mut::<LANES>());
    for (at, ((keys, running), output)) in keys.iter().zip(running).zip(output).enumerate() {
        if LOWERS {
            ahead.fetch(64 * at..64 * at + 64);
        }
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
