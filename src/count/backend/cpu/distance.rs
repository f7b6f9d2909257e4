//! The exact squared distance from each pixel of an object to the background.
//!
//! Other objects need not be looked at: the nearest pixel outside an object shares a side with it,
//! and so is background. What lies beyond the frame is not.

use std::cell::RefCell;

use fearless_simd::prelude::*;
use fearless_simd::u16x32;

use super::canvas::{LANES, ObjectBox, store};
use crate::frame::Extent;

/// Further than any two pixels of a frame are apart along one axis.
const FAR: u32 = 1 << 16;
/// A search gives up at this distance, so that its sums of squares fit in 16 bits.
const MOST_SEARCHED: u16 = 176;
const SEARCH_LANES: usize = 2 * LANES;
/// How many rows up and down a search goes between two looks at whether it is done.
const SEARCH_STEP: u16 = 4;

thread_local! {
    static IN_ROW: RefCell<Vec<u16>> = RefCell::default();
}

/// Sets the object's cells of `distances`.
#[inline(always)]
pub(super) fn squared_distances<S: Simd>(
    simd: S,
    object: &ObjectBox<'_>,
    extent: Extent,
    distances: &mut [u32],
) {
    // Clearing the box must take no longer than the search, however little of it the object fills.
    let is_small = distances.len() <= (16 * object.sums.area as usize).clamp(1 << 12, 1 << 22);
    let mut in_row = IN_ROW.take();
    if !(is_small && by_search(simd, object, extent, distances, &mut in_row)) {
        by_envelope(object, extent, distances);
    }
    IN_ROW.set(in_row);
}

/// Looks up and down from each pixel until no row can have nearer background. False if a pixel is
/// too far from it.
#[inline(always)]
fn by_search<S: Simd>(
    simd: S,
    object: &ObjectBox<'_>,
    extent: Extent,
    distances: &mut [u32],
    in_row: &mut Vec<u16>,
) -> bool {
    in_row.clear();
    in_row.resize(distances.len() + SEARCH_LANES, 0);
    let lanes = u16x32::from_fn(simd, |lane| lane as u16);
    for run in object.runs {
        let cells = object.cells(run);
        let is_open = [run.start == 0, usize::from(run.end) == extent.width];
        for start in cells.clone().step_by(SEARCH_LANES) {
            let [to_left, to_right] =
                [(start - cells.start + 1, is_open[0]), (cells.end - start, is_open[1])].map(
                    |(distance, is_open)| if is_open { 999 } else { distance.min(999) as u16 },
                );
            // Lanes beyond the run are 0. Later runs are stored over them.
            let nearer = (lanes + to_left).min(u16x32::splat(simd, to_right).saturating_sub(lanes));
            let nearer = lanes
                .simd_lt((cells.end - start).min(SEARCH_LANES) as u16)
                .select(nearer.min(u16x32::splat(simd, MOST_SEARCHED)), u16x32::splat(simd, 0));
            (nearer * nearer).store_slice(&mut in_row[start..][..SEARCH_LANES]);
        }
    }
    let top = object.sums.low[1].saturating_sub(1);
    let bottom = (object.sums.high[1] + 1).min(extent.height as u32 - 1);
    let load = |start: usize| u16x32::from_slice(simd, &in_row[start..][..SEARCH_LANES]);
    for run in object.runs {
        let (cells, above, below) = (object.cells(run), run.row - top, bottom - run.row);
        for start in cells.clone().step_by(SEARCH_LANES) {
            let is_own = lanes.simd_lt((cells.end - start).min(SEARCH_LANES) as u16);
            let (mut best, mut searched) = (is_own.select(load(start), u16x32::splat(simd, 0)), 0);
            while best.simd_gt((searched + 1) * (searched + 1)).any_true() {
                for dy in searched + 1..searched + 1 + SEARCH_STEP {
                    // A row that is out of reach gives way to a nearer one, which changes nothing.
                    let up = load(start - above.min(dy.into()) as usize * object.stride);
                    let down = load(start + below.min(dy.into()) as usize * object.stride);
                    best = best.min(up.min(down) + dy * dy);
                }
                searched += SEARCH_STEP;
            }
            if best.simd_ge(MOST_SEARCHED * MOST_SEARCHED).any_true() {
                return false;
            }
            let (first, second) = simd.widen_u16x32(best);
            store(simd, first, distances, start, cells.end);
            if start + LANES < cells.end {
                store(simd, second, distances, start + LANES, cells.end);
            }
        }
    }
    true
}

/// Takes the same time for each pixel, however far the background is.
fn by_envelope(object: &ObjectBox<'_>, extent: Extent, distances: &mut [u32]) {
    let (stride, last_row) = (object.stride, extent.height as u32 - 1);
    for run in object.runs {
        for cell in object.cells(run) {
            distances[cell] =
                if run.row == 0 { FAR } else { FAR.min(distances[cell - stride] + 1) };
        }
    }
    for run in object.runs.iter().rev().filter(|run| run.row != last_row) {
        for cell in object.cells(run) {
            distances[cell] = distances[cell].min(distances[cell + stride] + 1);
        }
    }
    let mut envelope = Vec::new();
    for run in object.runs {
        let is_open = [run.start == 0, usize::from(run.end) == extent.width];
        along_run(&mut distances[object.cells(run)], is_open, &mut envelope);
    }
}

/// The nearest background in one column, as a parabola over the row.
#[derive(Clone, Copy)]
struct Parabola {
    x: i64,
    height: i64,
    /// The first place at which it is the lowest so far.
    from: i64,
}

impl Parabola {
    fn at(self, x: i64) -> i64 {
        (x - self.x).pow(2) + self.height
    }
}

/// Turns distances along columns into squared distances, as the lower envelope of their parabolas.
/// The background at the run's ends is nearer than all beyond it.
fn along_run(
    cells: &mut [u32],
    [is_open_left, is_open_right]: [bool; 2],
    envelope: &mut Vec<Parabola>,
) {
    let len = cells.len() as i64;
    let inner = (0..).zip(cells.iter().map(|&distance| i64::from(distance).pow(2)));
    let (left, right) = ((!is_open_left).then_some((-1, 0)), (!is_open_right).then_some((len, 0)));
    envelope.clear();
    for (x, height) in left.into_iter().chain(inner).chain(right) {
        let mut new = Parabola { x, height, from: 0 };
        while envelope.pop_if(|old| new.at(old.from) <= old.at(old.from)).is_some() {}
        if let Some(old) = envelope.last() {
            new.from = 1 + (new.at(0) - old.at(0)) / (2 * (new.x - old.x));
        }
        if new.from < len {
            envelope.push(new);
        }
    }
    let mut end = cells.len();
    for parabola in envelope.iter().rev() {
        for (x, cell) in (parabola.from..).zip(&mut cells[parabola.from as usize..end]) {
            *cell = u32::try_from(parabola.at(x)).unwrap_or(u32::MAX);
        }
        end = parabola.from as usize;
    }
}
