//! The exact squared distance from each pixel of an object to the background.
//!
//! Other objects need not be looked at: the nearest pixel outside an object shares a side with it,
//! and so is background. What lies beyond the frame is not.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::canvas::{LANES, ObjectBox, lanes_before, load, store};
use crate::frame::Extent;

/// Further than any two pixels of a frame are apart along one axis.
const FAR: u32 = 1 << 16;
/// In an object that is no wider or no higher than this, a search from each pixel is fastest.
const MOST_SEARCHED: u32 = 512;
/// Up to this width, the sums of squares in a search fit in 32 bits.
const WIDEST_SEARCHED: u32 = 65_000;

/// Sets the object's cells of `distances`, and leaves those of `spare` with anything.
#[inline(always)]
pub(super) fn squared_distances<S: Simd>(
    simd: S,
    object: &ObjectBox<'_>,
    extent: Extent,
    distances: &mut [u32],
    spare: &mut [u32],
) {
    let [width, height] = [0, 1].map(|axis| object.sums.high[axis] - object.sums.low[axis] + 1);
    if width.min(height) <= MOST_SEARCHED && width < WIDEST_SEARCHED.min(extent.width as u32) {
        by_search(simd, object, extent, distances, spare);
    } else {
        by_envelope(object, extent, distances);
    }
}

/// Looks up and down from each pixel until no row can have nearer background. Every run must have
/// background at one end.
#[inline(always)]
fn by_search<S: Simd>(
    simd: S,
    object: &ObjectBox<'_>,
    extent: Extent,
    distances: &mut [u32],
    in_row: &mut [u32],
) {
    for run in object.runs {
        let cells = object.cells(run);
        let from_left = if run.start == 0 { FAR } else { 1 };
        let to_right =
            cells.len() as u32 + if usize::from(run.end) == extent.width { FAR } else { 0 };
        for start in cells.clone().step_by(LANES) {
            let places = u32x16::from_fn(simd, |lane| lane as u32) + (start - cells.start) as u32;
            let nearer = (places + from_left).min(u32x16::splat(simd, to_right) - places);
            store(simd, nearer * nearer, in_row, start, cells.end);
        }
    }
    let top = object.sums.low[1].saturating_sub(1);
    let bottom = (object.sums.high[1] + 1).min(extent.height as u32 - 1);
    for run in object.runs {
        let (cells, above, below) = (object.cells(run), run.row - top, bottom - run.row);
        for start in cells.clone().step_by(LANES) {
            let zeros = u32x16::splat(simd, 0);
            let mut best =
                lanes_before(simd, start, cells.end).select(load(simd, in_row, start), zeros);
            let mut dy = 1;
            while dy <= above.max(below) && best.simd_gt(dy * dy).any_true() {
                // A row that is out of reach gives way to a nearer one, which changes nothing.
                let up = load(simd, in_row, start - dy.min(above) as usize * object.stride);
                let down = load(simd, in_row, start + dy.min(below) as usize * object.stride);
                best = best.min(up.min(down) + dy * dy);
                dy += 1;
            }
            store(simd, best, distances, start, cells.end);
        }
    }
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
