//! `--split`: separates touching cells at their necks, by a watershed of the distance map.
//!
//! Every pixel climbs to a peak of the distance from the background. Neighbouring basins are then
//! merged, highest pass first, unless the lower peak stands out above the pass between them.
//! The work grows with the objects' pixels, not with the frame's.

use super::canvas::Canvas;
use super::distance::squared_distances;
use crate::frame::{Extent, Objects, Run, Sets};

/// How far a peak must rise above its pass, in pixels. The steps of a digital outline give less.
const LEAST_PROMINENCE: f64 = 1.0;
/// The same as a share of the peak's height, since large cells have rougher outlines.
const LEAST_SHARE: f64 = 0.05;

/// `rank` is 1 if only pixels that share a side are neighbours.
pub(super) fn split(objects: &Objects, extent: Extent, rank: u32) -> Objects {
    let runs = &objects.runs[..];
    let heights = squared_distances(extent, runs);
    let stride = heights.stride;
    // Each stands for a pair of opposite neighbours.
    let steps = &[1, stride, stride - 1, stride + 1][..if rank == 1 { 2 } else { 4 }];
    let (basins, mut peaks) = climb(&heights, extent, runs, steps);

    let mut passes = Vec::new();
    for cell in runs.iter().flat_map(|run| heights.place(run)) {
        for next in steps.iter().map(|step| cell + step) {
            let (own, other) = (basins.cells[cell], basins.cells[next]);
            if other != own && other != 0 {
                passes.push((heights.cells[cell].min(heights.cells[next]), own, other));
            }
        }
    }
    passes.sort_unstable_by(|a, b| b.cmp(a));
    let mut cells = Sets::new(peaks.len());
    for (pass, a, b) in passes {
        let [a, b] = [a, b].map(|basin| cells.find(basin));
        let [peak_a, peak_b] = [a, b].map(|cell| peaks[cell as usize]);
        let lower_peak = f64::from(peak_a.min(peak_b)).sqrt();
        if lower_peak - f64::from(pass).sqrt() < LEAST_PROMINENCE.max(LEAST_SHARE * lower_peak) {
            peaks[cells.join(a, b) as usize] = peak_a.max(peak_b);
        }
    }

    let (mut numbers, mut count) = (vec![None; peaks.len()], 0..);
    let mut parts: Vec<Run> = Vec::with_capacity(runs.len());
    for run in runs {
        let mut start = run.start;
        for stretch in basins.cells[basins.place(run)].chunk_by(u32::eq) {
            let number = &mut numbers[cells.find(stretch[0]) as usize];
            let object = *number.get_or_insert_with(|| count.next().unwrap_or_default());
            let end = start + stretch.len() as u16;
            match parts.last_mut() {
                Some(last) if start != run.start && last.object == object => last.end = end,
                _ => parts.push(Run { row: run.row, start, end, object }),
            }
            start = end;
        }
    }
    Objects::of(parts, extent)
}

/// Each pixel's basin, from 1, and the squared height of each basin's peak.
fn climb<'a>(
    heights: &Canvas<'_>,
    extent: Extent,
    runs: &'a [Run],
    steps: &[usize],
) -> (Canvas<'a>, Vec<u32>) {
    let (mut basins, mut peaks) = (Canvas::new(extent, runs), vec![0]);
    let mut path = Vec::new();
    for start in runs.iter().flat_map(|run| heights.place(run)) {
        let mut cell = start;
        while basins.cells[cell] == 0 {
            let uphill = steepest(&heights.cells, cell, steps);
            if uphill == cell {
                basins.cells[cell] = peaks.len() as u32;
                peaks.push(heights.cells[cell]);
            } else {
                path.push(cell);
                cell = uphill;
            }
        }
        let basin = basins.cells[cell];
        path.drain(..).for_each(|cell| basins.cells[cell] = basin);
    }
    (basins, peaks)
}

/// The neighbour that rises most for its distance. On level ground that is an earlier one, so
/// that no climb goes round in a circle; at a peak it is the cell itself.
#[inline]
fn steepest(heights: &[u32], cell: usize, steps: &[usize]) -> usize {
    // A diagonal step is longer by about 7 to 5.
    const WEIGHTS: [i64; 4] = [14, 14, 10, 10];
    let mut best = (0, cell);
    for (step, weight) in steps.iter().zip(WEIGHTS) {
        for (next, tie_break) in [(cell - step, 1), (cell + step, 0)] {
            let rise = (i64::from(heights[next]) - i64::from(heights[cell])) * weight + tie_break;
            if rise > best.0 {
                best = (rise, next);
            }
        }
    }
    best.1
}
