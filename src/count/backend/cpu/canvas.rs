//! Work on one object at a time, in a box round it that is small enough to stay in the cache.

use std::cell::RefCell;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::bands::Bands;
use crate::error::Result;
use crate::frame::{Objects, Run, Sums, reserve, zeros};

pub(super) const LANES: usize = 16;
/// Larger canvases are given back after use.
pub(super) const MOST_KEPT_CELLS: usize = 1 << 23;

thread_local! {
    static SPARE: RefCell<[Canvas; 2]> = RefCell::default();
}

/// An object's bounding box, with a rim of one pixel all round. A cell is a place in it.
pub(super) struct ObjectBox<'a> {
    pub sums: &'a Sums,
    /// In raster order.
    pub runs: &'a [Run],
    pub stride: usize,
}

impl ObjectBox<'_> {
    #[inline(always)]
    pub fn cell(&self, x: i32, y: i32) -> usize {
        let [left, top, _] = self.sums.low;
        (y + 1 - top as i32) as usize * self.stride + (x + 1 - left as i32) as usize
    }

    #[inline(always)]
    pub fn cells(&self, run: &Run) -> Range<usize> {
        let start = self.cell(run.start.into(), run.row as i32);
        start..start + run.xs().len()
    }

    /// With space for a whole vector to be read at any cell.
    fn len(&self) -> usize {
        self.stride * (self.sums.high[1] - self.sums.low[1] + 3) as usize + LANES
    }
}

/// A number for each cell. All are zero between uses, so an object costs only its own pixels.
#[derive(Default)]
pub(super) struct Canvas(Vec<u32>);

impl Canvas {
    /// Only the object's own cells may be set, and must be [cleared](Self::clear) afterwards.
    pub fn cells(&mut self, object: &ObjectBox<'_>) -> Result<&mut [u32]> {
        if self.0.len() < object.len() {
            self.0 = Vec::new();
            self.0 = zeros(object.len() + object.len().min(MOST_KEPT_CELLS / 4))?;
        }
        Ok(&mut self.0[..object.len()])
    }

    pub fn clear(&mut self, object: &ObjectBox<'_>) {
        if object.len() < 128 * object.runs.len() {
            return self.0[..object.len()].fill(0);
        }
        object.runs.iter().for_each(|run| self.0[object.cells(run)].fill(0));
    }
}

/// Calls `work` for each object, on the threads of `bands`, and gives the results in order.
pub(super) fn for_each_object<T: Send>(
    bands: &Bands<'_>,
    objects: &Objects,
    work: impl Fn(&ObjectBox<'_>, &mut [Canvas; 2]) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let mut ends = vec![0; objects.sums.len() + 1];
    objects.runs.iter().for_each(|run| ends[run.object as usize + 1] += 1);
    (1..ends.len()).for_each(|number| ends[number] += ends[number - 1]);
    let mut runs = Vec::new();
    reserve(&mut runs, objects.runs.len())?;
    runs.extend_from_slice(&objects.runs);
    for run in &objects.runs {
        runs[ends[run.object as usize]] = *run;
        ends[run.object as usize] += 1;
    }

    let parts = bands.finer().map(objects.sums.len(), |numbers| {
        // If `work` fails, the canvases are dropped, since they may not be clear.
        let mut canvases = SPARE.take();
        let results = numbers.map(|number| {
            let (sums, start) =
                (&objects.sums[number], number.checked_sub(1).map_or(0, |it| ends[it]));
            let stride = (sums.high[0] - sums.low[0] + 3) as usize;
            work(&ObjectBox { sums, runs: &runs[start..ends[number]], stride }, &mut canvases)
        });
        let results = results.collect::<Result<Vec<T>>>()?;
        if canvases.iter().all(|canvas| canvas.0.len() <= MOST_KEPT_CELLS) {
            SPARE.set(canvases);
        }
        Ok(results)
    });
    Ok(parts.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, cells: &[u32], start: usize) -> u32x16<S> {
    u32x16::from_slice(simd, &cells[start..start + LANES])
}

/// Which lanes of the vector at `start` lie before the cell `end`.
#[inline(always)]
pub(super) fn lanes_before<S: Simd>(
    simd: S,
    start: usize,
    end: usize,
) -> fearless_simd::mask32x16<S> {
    u32x16::from_fn(simd, |lane| lane as u32).simd_lt((end - start) as u32)
}

/// Stores the lanes that lie before the cell `end`, and zeros for the others. So cells must be
/// stored in raster order.
#[inline(always)]
pub(super) fn store<S: Simd>(
    simd: S,
    values: u32x16<S>,
    cells: &mut [u32],
    start: usize,
    end: usize,
) {
    let own = lanes_before(simd, start, end).select(values, u32x16::splat(simd, 0));
    own.store_slice(&mut cells[start..start + LANES]);
}
