//! The watershed that [`Split`] describes, one connected object at a time.
//!
//! Most objects stay whole, and that is found out early: from their having one peak, or else from
//! the few pixels that are high enough to be a pass that merges.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u32x16};

use super::bands::Bands;
use super::canvas::{LANES, ObjectBox, for_each_object, lanes_before, load, store};
use super::distance::squared_distances;
use crate::count::plan::Split;
use crate::error::Result;
use crate::frame::{Extent, Objects, Plane, Run, Sets, reserve};

/// Marks a cell that has no basin yet. Its low bits say which neighbour is uphill, or `PEAK`.
const UNCLIMBED: u32 = 1 << 31;
const PEAK: u32 = 8;

pub(super) fn split(
    bands: &Bands<'_>,
    objects: Objects,
    extent: Extent,
    plane: &Plane,
    split: &Split,
    rank: u32,
) -> Result<Objects> {
    let parts = for_each_object(bands, &objects, |object, [own, other]| {
        let (heights, basins) = (own.cells(object)?, other.cells(object)?);
        let parts = dispatch!(bands.level, simd => {
            match split {
                Split::Necks { .. } => squared_distances(simd, object, extent, heights),
                Split::Depth(_) => copy_keys(object, plane, heights),
            }
            Watershed::new(object, split, rank, heights, basins).parts(simd)
        });
        own.clear(object);
        other.clear(object);
        parts
    })?;
    if parts.iter().all(Vec::is_empty) {
        return Ok(objects);
    }

    let mut runs = Vec::new();
    reserve(&mut runs, objects.runs.len() + parts.iter().map(Vec::len).sum::<usize>())?;
    // For each object: the parts that are yet to be listed, and the new number of each piece.
    let pieces = |parts: &[Run]| parts.iter().map(|part| part.object + 1).max().unwrap_or(1);
    let mut left =
        Vec::from_iter(parts.iter().map(|it| (&it[..], vec![None; pieces(it) as usize])));
    let mut next_number = 0..;
    for run in &objects.runs {
        let (parts, numbers) = &mut left[run.object as usize];
        let count = parts.iter().take_while(|it| it.row == run.row && it.end <= run.end).count();
        let whole = [Run { object: 0, ..*run }];
        for part in if count == 0 { &whole } else { &parts[..count] } {
            let number = numbers[part.object as usize]
                .get_or_insert_with(|| next_number.next().unwrap_or_default());
            runs.push(Run { object: *number, ..*part });
        }
        *parts = &parts[count..];
    }
    Ok(Objects::of(runs, extent))
}

#[inline(always)]
fn copy_keys(object: &ObjectBox<'_>, plane: &Plane, heights: &mut [u32]) {
    for run in object.runs {
        let keys = &plane.row(run.row as usize)[run.xs()];
        heights[object.cells(run)].iter_mut().zip(keys).for_each(|(to, &key)| *to = key.into());
    }
}

/// The places of the set bits.
#[inline(always)]
fn lanes_of(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lane
    })
}

struct Watershed<'a> {
    object: &'a ObjectBox<'a>,
    split: &'a Split,
    heights: &'a [u32],
    basins: &'a mut [u32],
    /// From a cell to each neighbour, in the order in which they win ties.
    steps: [isize; 8],
    rank: u32,
    /// For each basin: the lowest pass over which it merges, and its first cell.
    least_passes: Vec<u32>,
    first_cells: Vec<usize>,
    path: Vec<usize>,
}

impl<'a> Watershed<'a> {
    #[inline(always)]
    fn new(
        object: &'a ObjectBox<'a>,
        split: &'a Split,
        rank: u32,
        heights: &'a [u32],
        basins: &'a mut [u32],
    ) -> Self {
        let mut steps = [0; 8];
        for (pair, ([dx, dy], _)) in steps.chunks_exact_mut(2).zip(Split::neighbours(rank)) {
            let step = *dy as isize * object.stride as isize + *dx as isize;
            pair.copy_from_slice(&[-step, step]);
        }
        let (least_passes, first_cells, path) = Default::default();
        Self { object, split, heights, basins, steps, rank, least_passes, first_cells, path }
    }

    /// The object's runs, cut where the pieces meet and numbered by piece. Empty if it stays whole.
    #[inline(always)]
    fn parts<S: Simd>(mut self, simd: S) -> Result<Vec<Run>> {
        let (peaks, lowest_peak) = self.point_uphill(simd);
        if peaks == 1 {
            return Ok(Vec::new());
        }
        // Climbing never leaves these cells, and no pass among the others merges anything.
        let floor = self.split.least_pass(lowest_peak).max(1);
        for run in self.object.runs {
            let cells = self.object.cells(run);
            for start in cells.clone().step_by(LANES) {
                let is_high = load(simd, self.heights, start).simd_ge(floor)
                    & lanes_before(simd, start, cells.end);
                lanes_of(is_high.to_bitmask()).for_each(|lane| self.climb(start + lane));
            }
        }
        let mut passes = self.passes(simd, floor)?;
        // The order of passes of one height decides where the cuts lie, but not how many there are.
        if self.merge(&mut passes).1 == 1 {
            return Ok(Vec::new());
        }
        let object = self.object;
        for run in object.runs.iter().filter(|_| floor > 1) {
            object.cells(run).for_each(|cell| self.climb(cell));
        }
        let (mut pieces, _) = self.merge(&mut passes);
        self.cut(&mut pieces)
    }

    /// Notes each cell's steepest neighbour. Gives the number of peaks and the lowest one's height.
    #[inline(always)]
    fn point_uphill<S: Simd>(&mut self, simd: S) -> (u32, u32) {
        let (zeros, mut lowest, mut peaks) = (u32x16::splat(simd, 0), u32x16::splat(simd, !0), 0);
        for run in self.object.runs {
            let cells = self.object.cells(run);
            for start in cells.clone().step_by(LANES) {
                // The rise, and below it three bits by which an earlier direction wins a tie.
                let (own, mut best) = (load(simd, self.heights, start), zeros);
                for (pair, (_, weight)) in Split::neighbours(self.rank).iter().enumerate() {
                    for (direction, tie_break) in [(2 * pair, 1), (2 * pair + 1, 0)] {
                        let next = load(
                            simd,
                            self.heights,
                            start.wrapping_add_signed(self.steps[direction]),
                        );
                        let merit =
                            (next - own) * (8 * weight) + (8 * tie_break + 7 - direction as u32);
                        best = best.max(next.simd_ge(own).select(merit, zeros));
                    }
                }
                let is_peak = best.simd_lt(8) & lanes_before(simd, start, cells.end);
                peaks += is_peak.to_bitmask().count_ones();
                lowest = is_peak.select(lowest.min(own), lowest);
                let directions = is_peak.select(u32x16::splat(simd, PEAK), !best & 7);
                store(simd, directions | UNCLIMBED, self.basins, start, cells.end);
            }
        }
        (peaks, lowest.reduce_min())
    }

    /// Gives its basin to this cell, and to those on its way to the peak.
    #[inline(always)]
    fn climb(&mut self, start: usize) {
        let (mut cell, mut code) = (start, self.basins[start]);
        while let Some(&step) = self.steps.get(code.wrapping_sub(UNCLIMBED) as usize) {
            self.path.push(cell);
            cell = cell.wrapping_add_signed(step);
            code = self.basins[cell];
        }
        let basin = if code < UNCLIMBED { code } else { self.start_basin(cell) };
        while let Some(cell) = self.path.pop() {
            self.basins[cell] = basin;
        }
        let first = &mut self.first_cells[basin as usize];
        *first = start.min(*first);
    }

    fn start_basin(&mut self, peak: usize) -> u32 {
        self.basins[peak] = self.least_passes.len() as u32;
        self.least_passes.push(self.split.least_pass(self.heights[peak]));
        self.first_cells.push(peak);
        self.basins[peak]
    }

    /// The height and the two basins of each pass that may merge them.
    #[inline(always)]
    fn passes<S: Simd>(&self, simd: S, floor: u32) -> Result<Vec<[u32; 3]>> {
        let mut passes = Vec::new();
        for run in self.object.runs {
            let cells = self.object.cells(run);
            for start in cells.clone().step_by(LANES) {
                let (heights, basins) =
                    (load(simd, self.heights, start), load(simd, self.basins, start));
                let is_high = heights.simd_ge(floor) & lanes_before(simd, start, cells.end);
                if !is_high.any_true() {
                    continue;
                }
                let needed = passes.len() + 4 * LANES;
                reserve(&mut passes, needed)?;
                for pair in 0..Split::neighbours(self.rank).len() {
                    let next = start.wrapping_add_signed(self.steps[2 * pair + 1]);
                    let is_pass = is_high
                        & load(simd, self.heights, next).simd_ge(floor)
                        & load(simd, self.basins, next).simd_ne(basins);
                    for lane in lanes_of(is_pass.to_bitmask()) {
                        let (own, other) = (self.basins[start + lane], self.basins[next + lane]);
                        let height = self.heights[start + lane].min(self.heights[next + lane]);
                        if height
                            >= self.least_passes[own as usize]
                                .min(self.least_passes[other as usize])
                        {
                            passes.push([height, own, other]);
                        }
                    }
                }
            }
        }
        Ok(passes)
    }

    /// The sets of basins that merge, and how many there are.
    fn merge(&self, passes: &mut [[u32; 3]]) -> (Sets, usize) {
        let first = |basin: u32| self.first_cells[basin as usize];
        passes.sort_unstable_by_key(|&[height, own, other]| (height, first(own), first(other)));
        let mut least_passes = self.least_passes.clone();
        let (mut sets, mut count) = (Sets::new(least_passes.len()), least_passes.len());
        for &[height, own, other] in passes.iter().rev() {
            let [own, other] = [own, other].map(|basin| sets.find(basin));
            let [own_least, other_least] = [own, other].map(|set| least_passes[set as usize]);
            if own != other && height >= own_least.min(other_least) {
                least_passes[sets.join(own, other) as usize] = own_least.max(other_least);
                count -= 1;
            }
        }
        (sets, count)
    }

    fn cut(&self, pieces: &mut Sets) -> Result<Vec<Run>> {
        let mut parts: Vec<Run> = Vec::new();
        for run in self.object.runs {
            let (mut start, needed) = (run.start, parts.len() + run.xs().len());
            reserve(&mut parts, needed)?;
            for alike in self.basins[self.object.cells(run)].chunk_by(u32::eq) {
                let (object, end) = (pieces.find(alike[0]), start + alike.len() as u16);
                match parts.last_mut() {
                    Some(last) if start != run.start && last.object == object => last.end = end,
                    _ => parts.push(Run { row: run.row, start, end, object }),
                }
                start = end;
            }
        }
        Ok(parts)
    }
}
