//! Objects and holes, by joining the runs of neighbouring rows.

use fearless_simd::{Level, dispatch};

use crate::count::plan::Label;
use crate::frame::{Mask, Objects, Run, Sets};

pub(super) fn label(level: Level, mask: &Mask, step: Label) -> Objects {
    let mut objects = Objects::of(numbered_runs(level, mask, 0, step.rank), mask.extent);
    if !step.keep_runs {
        objects.runs = Vec::new();
    }
    objects
}

pub(super) fn fill_holes(level: Level, mask: &mut Mask) {
    let extent = mask.extent;
    let background = Objects::of(numbered_runs(level, mask, u64::MAX, 1), extent);
    for run in &background.runs {
        let sums = &background.sums[run.object as usize];
        if !extent.touches_edge(sums.low.map(|at| at as usize), sums.high.map(|at| at as usize)) {
            let row = &mut mask.words[run.row as usize * extent.stride()..];
            run.xs().for_each(|x| row[x / 64] |= 1 << (x % 64));
        }
    }
}

/// The runs of the mask's bits after `flip`, each with the number of its object.
fn numbered_runs(level: Level, mask: &Mask, flip: u64, rank: u32) -> Vec<Run> {
    let extent = mask.extent;
    let (mut runs, row_starts) = dispatch!(level, _ => find_runs(mask, flip));
    let mut sets = Sets::new(runs.len());
    // The rows that come earlier and may hold neighbours, and how far sideways those may lie.
    let earlier_rows = [(-1, 0), (-1, -1), (0, -1), (1, -1)].map(|(dy, dz): (i32, i32)| {
        let axes = dy.unsigned_abs() + dz.unsigned_abs();
        (axes <= rank && (dz == 0 || extent.depth > 1))
            .then_some(([0, dy, dz], u32::from(axes < rank)))
    });
    for (offset, reach) in earlier_rows.into_iter().flatten() {
        for row in (0..extent.rows()).filter(|&row| row_starts[row] < row_starts[row + 1]) {
            let Some((_, y, z)) =
                extent.step((0, row % extent.height, row / extent.height), offset)
            else {
                continue;
            };
            let other_row = z * extent.height + y;
            let (mut own, mut other) = (row_starts[row], row_starts[other_row]);
            while own < row_starts[row + 1] && other < row_starts[other_row + 1] {
                let (a, b) = (runs[own as usize], runs[other as usize]);
                if u32::from(a.start) < u32::from(b.end) + reach
                    && u32::from(b.start) < u32::from(a.end) + reach
                {
                    sets.join(own, other);
                }
                if a.end < b.end { own += 1 } else { other += 1 }
            }
        }
    }
    // A set is named after its first run, so objects come to be numbered in raster order.
    let mut objects = 0;
    for index in 0..runs.len() {
        let first = sets.find(index as u32) as usize;
        runs[index].object = if first == index { objects } else { runs[first].object };
        objects += u32::from(first == index);
    }
    runs
}

/// The runs in raster order, and where each row's begin and the last row's end.
#[inline(always)]
fn find_runs(mask: &Mask, flip: u64) -> (Vec<Run>, Vec<u32>) {
    let extent = mask.extent;
    let (mut runs, mut row_starts) = (Vec::new(), Vec::with_capacity(extent.rows() + 1));
    for row in 0..extent.rows() {
        row_starts.push(runs.len() as u32);
        let (mut previous, mut start) = (0, 0);
        for (index, word) in mask.row(row).iter().enumerate() {
            let bits = if flip == 0 { *word } else { !word & extent.pixel_bits(index) };
            let mut changes = bits ^ (bits << 1 | previous >> 63);
            while changes != 0 {
                let bit = changes.trailing_zeros();
                let x = (64 * index as u32 + bit) as u16;
                if bits >> bit & 1 == 1 {
                    start = x;
                } else {
                    runs.push(Run { row: row as u32, start, end: x, object: 0 });
                }
                changes &= changes - 1;
            }
            previous = bits;
        }
    }
    row_starts.push(runs.len() as u32);
    (runs, row_starts)
}
