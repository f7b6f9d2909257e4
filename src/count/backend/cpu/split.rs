//! The watershed that [`Split`] describes, one connected object at a time.
//!
//! Most objects stay whole, and that is found out early: from their having one peak, or else from
//! the few pixels that are high enough to be a pass that merges.

use std::cell::Cell;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, i32x16, u32x16};

use super::bands::Bands;
use super::canvas::{
    LANES, MOST_KEPT_CELLS, ObjectBox, for_each_object, lanes_before, load, store,
};
use super::distance::squared_distances;
use crate::count::plan::{Label, Split};
use crate::error::Result;
use crate::frame::{Extent, Objects, Plane, Run, Sets, Sums, reserve, zeros};

/// What an object is cut into.
struct Pieces {
    /// The object's runs, cut where the pieces meet and numbered by piece. Empty if it stays whole.
    runs: Vec<Run>,
    /// Each piece's sums, and its greatest height.
    pieces: Vec<(Sums, u32)>,
}

/// Objects that are split by their depth get their peaks too. They have runs only if `label` needs them.
pub(super) fn split(
    bands: &Bands<'_>,
    objects: Objects,
    extent: Extent,
    plane: &Plane,
    (split, label): (&Split, &Label),
) -> Result<Objects> {
    let rank = label.rank;
    let all_pieces = for_each_object(bands, &objects, |object, [own, other]| {
        let (heights, basins) = (own.cells(object)?, other.cells(object)?);
        let mut lists = LISTS.take();
        if lists.numbers.len() < heights.len() {
            lists = Lists { climbers: zeros(heights.len())?, numbers: zeros(heights.len())? };
        }
        let pieces = dispatch!(bands.level, simd => {
            match split {
                Split::Necks { .. } => squared_distances(simd, object, extent, heights),
                Split::Depth(_) => copy_keys(simd, object, plane, heights),
            }
            Watershed { object, split, rank, heights, basins, lists: &mut lists }.pieces(simd, extent)
        });
        if lists.numbers.len() <= MOST_KEPT_CELLS {
            LISTS.set(lists);
        }
        own.clear(object);
        other.clear(object);
        pieces
    })?;

    let mut order = Vec::from_iter(all_pieces.iter().flat_map(|it| &it.pieces).enumerate());
    order.sort_by_key(|(_, (sums, _))| sums.first);
    let sums = order.iter().map(|(_, (sums, _))| *sums).collect();
    let has_peaks = matches!(split, Split::Depth(_));
    let peaks = order.iter().filter(|_| has_peaks).map(|(_, (_, peak))| *peak as u16).collect();
    let mut runs = Vec::new();
    if label.keep_runs || label.outlines || label.brightness {
        let mut numbers = vec![0; order.len()];
        (0..).zip(&order).for_each(|(number, &(place, _))| numbers[place] = number);
        runs = cut_runs(&objects.runs, &all_pieces, &numbers)?;
    }
    Ok(Objects { sums, runs, peaks, ..Objects::default() })
}

/// Cuts the objects' runs into those of their pieces. `numbers` has one for each of all the pieces.
fn cut_runs(whole: &[Run], all_pieces: &[Pieces], mut numbers: &[u32]) -> Result<Vec<Run>> {
    let mut runs = Vec::new();
    reserve(&mut runs, whole.len() + all_pieces.iter().map(|it| it.runs.len()).sum::<usize>())?;
    // For each object: the runs that are yet to be listed, and its pieces' numbers.
    let mut left = Vec::from_iter(all_pieces.iter().map(|it| {
        let own;
        (own, numbers) = numbers.split_at(it.pieces.len());
        (&it.runs[..], own)
    }));
    for run in whole {
        let (parts, numbers) = &mut left[run.object as usize];
        let count = parts.iter().take_while(|it| it.row == run.row && it.end <= run.end).count();
        let uncut = [Run { object: 0, ..*run }];
        for part in if count == 0 { &uncut } else { &parts[..count] } {
            runs.push(Run { object: numbers[part.object as usize], ..*part });
        }
        *parts = &parts[count..];
    }
    Ok(runs)
}

#[inline(always)]
fn copy_keys<S: Simd>(simd: S, object: &ObjectBox<'_>, plane: &Plane, heights: &mut [u32]) {
    for run in object.runs {
        let cells = object.cells(run);
        let keys = &plane.keys[run.row as usize * plane.extent.width + run.xs().start..];
        for (start, keys) in cells.clone().step_by(LANES).zip(keys.chunks(LANES)) {
            let padded = || std::array::from_fn(|lane| keys.get(lane).map_or(0, |key| *key));
            let keys: [u16; LANES] = keys.try_into().unwrap_or_else(|_| padded());
            store(simd, u32x16::from_fn(simd, |lane| keys[lane].into()), heights, start, cells.end);
        }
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

/// What a thread keeps from object to object. Old contents do no harm.
#[derive(Default)]
struct Lists {
    climbers: Vec<u32>,
    /// For each cell that is a peak, the number of its basin.
    numbers: Vec<u32>,
}

thread_local! {
    static LISTS: Cell<Lists> = Cell::default();
}

struct Watershed<'a> {
    object: &'a ObjectBox<'a>,
    split: &'a Split,
    rank: u32,
    heights: &'a [u32],
    /// For each cell, one that is further on its way uphill. A peak has itself.
    basins: &'a mut [u32],
    lists: &'a mut Lists,
}

impl Watershed<'_> {
    #[inline(always)]
    fn pieces<S: Simd>(mut self, simd: S, extent: Extent) -> Result<Pieces> {
        let peaks = self.point_uphill(simd)?;
        let (lowest, highest) =
            (peaks.iter().fold(!0, |a, b| *b.min(&a)), peaks.iter().fold(0, |a, b| *b.max(&a)));
        let whole = || Ok(Pieces { runs: Vec::new(), pieces: vec![(*self.object.sums, highest)] });
        if peaks.len() == 1 {
            return whole();
        }
        // Climbing never leaves these cells, and no pass among the others merges anything.
        let floor = self.split.least_pass(lowest).max(1);
        self.climb(simd, floor);
        let least_passes = Vec::from_iter(peaks.iter().map(|&peak| self.split.least_pass(peak)));
        let mut passes = self.passes(simd, floor, &least_passes)?;
        // The order of passes of one height decides where the cuts lie, but not how many there are.
        passes.sort_unstable_by_key(|&[height, ..]| height);
        if merge(&passes, least_passes.clone()).1 == 1 {
            return whole();
        }
        if floor > 1 {
            self.climb(simd, 1);
        }
        let mut runs = self.runs_of_basins(simd)?;
        let mut firsts = vec![0; peaks.len()];
        runs.iter().enumerate().rev().for_each(|(at, run)| firsts[run.object as usize] = at);
        passes.sort_unstable_by_key(|&[height, own, other]| {
            (height, firsts[own as usize], firsts[other as usize])
        });
        let (mut sets, _) = merge(&passes, least_passes);
        let (mut numbers, mut pieces) = (vec![None; peaks.len()], Vec::new());
        for run in &mut runs {
            let basin = run.object;
            run.object = *numbers[sets.find(basin) as usize].get_or_insert_with(|| {
                pieces.push((Sums::NONE, 0));
                pieces.len() as u32 - 1
            });
            let (sums, peak) = &mut pieces[run.object as usize];
            sums.add(run, extent);
            *peak = peaks[basin as usize].max(*peak);
        }
        runs.dedup_by(|run, last| {
            let goes_on = (last.row, last.end, last.object) == (run.row, run.start, run.object);
            last.end = if goes_on { run.end } else { last.end };
            goes_on
        });
        Ok(Pieces { runs, pieces })
    }

    /// From a cell to its neighbour at this offset.
    #[inline(always)]
    fn step(&self, [dx, dy]: [i32; 2]) -> isize {
        dy as isize * self.object.stride as isize + dx as isize
    }

    /// Gives each cell its steepest neighbour, and numbers the peaks. Returns their heights.
    #[inline(always)]
    fn point_uphill<S: Simd>(&mut self, simd: S) -> Result<Vec<u32>> {
        /// The lowest bits of a merit, for staying in place. Two bits hold each step plus one.
        const STAY: i32 = 0b0101;
        let mut peaks = Vec::new();
        let (lanes, stride) =
            (i32x16::from_fn(simd, |lane| lane as i32), self.object.stride as i32);
        for run in self.object.runs {
            let cells = self.object.cells(run);
            for start in cells.clone().step_by(LANES) {
                // A merit is the rise, then three bits by which an earlier direction wins a tie, and
                // then the step. A rise is too small to overflow, and every fall is taken as 1.
                let own = load(simd, self.heights, start);
                let mut best = i32x16::splat(simd, 7 << 4 | STAY);
                // A constant list lets the loop be unrolled.
                for (pair, &([dx, dy], weight)) in (0..).zip(Split::neighbours(2)) {
                    if pair as usize == Split::neighbours(self.rank).len() {
                        break;
                    }
                    for (sign, tie_break) in [(-1, 8 + 6 - pair), (1, 6 - pair)] {
                        let at = start.wrapping_add_signed(self.step([sign * dx, sign * dy]));
                        let rise: i32x16<S> =
                            (load(simd, self.heights, at).max(own - 1) - own).bitcast();
                        let low_bits = (tie_break << 4) + STAY + sign * (4 * dy + dx);
                        best = best.max(rise * (128 * weight as i32) + low_bits);
                    }
                }
                let steps = ((best >> 2 & 3) - 1) * stride + (best & 3) - 1;
                store(
                    simd,
                    (lanes + start as i32 + steps).bitcast(),
                    self.basins,
                    start,
                    cells.end,
                );
                let is_peak = steps.simd_eq(0) & lanes_before(simd, start, cells.end);
                for cell in lanes_of(is_peak.to_bitmask()).map(|lane| start + lane) {
                    let needed = peaks.len() + 1;
                    reserve(&mut peaks, needed)?;
                    self.lists.numbers[cell] = peaks.len() as u32;
                    peaks.push(self.heights[cell]);
                }
            }
        }
        Ok(peaks)
    }

    /// Brings each cell of at least this height to its peak. Each sweep doubles the way that a cell
    /// has come, or more, and has no branch to mispredict.
    #[inline(always)]
    fn climb<S: Simd>(&mut self, simd: S, floor: u32) {
        let (Lists { climbers, .. }, mut count) = (&mut *self.lists, 0);
        let lanes = u32x16::from_fn(simd, |lane| lane as u32);
        for run in self.object.runs {
            let cells = self.object.cells(run);
            for start in cells.clone().step_by(LANES) {
                let is_high = load(simd, self.heights, start).simd_ge(floor)
                    & lanes_before(simd, start, cells.end);
                (lanes + start as u32)
                    .compress(is_high)
                    .store_slice(&mut climbers[count..][..LANES]);
                count += is_high.to_bitmask().count_ones() as usize;
            }
        }
        let basins = &mut *self.basins;
        let mut jump = |moved: u32, &cell: &u32| {
            let further = basins[basins[cell as usize] as usize];
            moved | std::mem::replace(&mut basins[cell as usize], further) ^ further
        };
        let climbers = &climbers[..count];
        while climbers.iter().fold(0, &mut jump) != 0
            && climbers.iter().rev().fold(0, &mut jump) != 0
        {}
    }

    #[inline(always)]
    fn basin_of(&self, cell: usize) -> u32 {
        self.lists.numbers[self.basins[cell] as usize]
    }

    /// The height and the two basins of each pass that may merge them.
    #[inline(always)]
    fn passes<S: Simd>(&self, simd: S, floor: u32, least_passes: &[u32]) -> Result<Vec<[u32; 3]>> {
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
                for &(offset, _) in Split::neighbours(self.rank) {
                    let next = start.wrapping_add_signed(self.step(offset));
                    let is_pass = is_high
                        & load(simd, self.heights, next).simd_ge(floor)
                        & load(simd, self.basins, next).simd_ne(basins);
                    for lane in lanes_of(is_pass.to_bitmask()) {
                        let [own, other] = [start, next].map(|at| self.basin_of(at + lane));
                        let height = self.heights[start + lane].min(self.heights[next + lane]);
                        let least = least_passes[own as usize].min(least_passes[other as usize]);
                        passes.extend((height >= least).then_some([height, own, other]));
                    }
                }
            }
        }
        Ok(passes)
    }

    /// The object's runs, cut where their basin changes and numbered by basin.
    #[inline(always)]
    fn runs_of_basins<S: Simd>(&self, simd: S) -> Result<Vec<Run>> {
        let mut parts: Vec<Run> = Vec::new();
        for run in self.object.runs {
            let (cells, needed) = (self.object.cells(run), parts.len() + run.xs().len());
            reserve(&mut parts, needed)?;
            for start in cells.clone().step_by(LANES) {
                let is_new =
                    load(simd, self.basins, start).simd_ne(load(simd, self.basins, start - 1));
                for lane in lanes_of((is_new & lanes_before(simd, start, cells.end)).to_bitmask()) {
                    let x = run.start + (start + lane - cells.start) as u16;
                    parts
                        .last_mut()
                        .into_iter()
                        .filter(|_| x > run.start)
                        .for_each(|it| it.end = x);
                    parts.push(Run { start: x, object: self.basin_of(start + lane), ..*run });
                }
            }
        }
        Ok(parts)
    }
}

/// The sets of basins that merge over these passes, from the last to the first, and how many sets
/// there are. `least_passes` has the lowest pass over which each basin merges.
fn merge(passes: &[[u32; 3]], mut least_passes: Vec<u32>) -> (Sets, usize) {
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
