//! Objects and holes, by joining the runs of neighbouring rows.

use std::ops::Range;

use fearless_simd::dispatch;

use super::bands::Bands;
use crate::error::Result;
use crate::frame::{Extent, Mask, Objects, Run, Sets, reserve};

pub(super) fn label(bands: &Bands<'_>, mask: &Mask, rank: u32) -> Result<Objects> {
    let (mut runs, mut sets) = joined_runs(bands, mask, 0, rank)?;
    // A set is named after its first run, so objects come to be numbered in raster order.
    let mut objects = 0;
    for index in 0..runs.len() {
        let first = sets.find(index as u32) as usize;
        runs[index].object = if first == index { objects } else { runs[first].object };
        objects += u32::from(first == index);
    }
    Ok(Objects::of(runs, mask.extent))
}

pub(super) fn fill_holes(bands: &Bands<'_>, mask: &mut Mask) -> Result<()> {
    let extent = mask.extent;
    let (runs, mut sets) = joined_runs(bands, mask, u64::MAX, 1)?;
    let (mut is_outside, mut first) = (vec![false; runs.len()], 0);
    for row in runs.chunk_by(|a, b| a.row == b.row) {
        let (y, z) = (row[0].row as usize % extent.height, row[0].row as usize / extent.height);
        for (run, index) in row.iter().zip(first..) {
            if extent.touches_edge([run.start.into(), y, z], [usize::from(run.end) - 1, y, z]) {
                is_outside[sets.find(index) as usize] = true;
            }
        }
        first += row.len() as u32;
    }
    for (run, index) in runs.iter().zip(0..) {
        if !is_outside[sets.find(index) as usize] {
            let (row, xs) = (&mut mask.words[run.row as usize * extent.stride()..], run.xs());
            for (word, bits) in
                row[..xs.end.div_ceil(64)].iter_mut().enumerate().skip(xs.start / 64)
            {
                let (low, high) = (xs.start.max(64 * word), xs.end.min(64 * word + 64));
                *bits |= u64::MAX >> (64 - (high - low)) << (low % 64);
            }
        }
    }
    Ok(())
}

/// The runs of the mask's bits after `flip` in raster order, and the sets of those that touch.
fn joined_runs(bands: &Bands<'_>, mask: &Mask, flip: u64, rank: u32) -> Result<(Vec<Run>, Sets)> {
    let extent = mask.extent;
    let parts = bands.map_bands(extent.rows(), |rows| {
        let (runs, row_starts) = dispatch!(bands.level, _ => find_runs(mask, rows.clone(), flip))?;
        let mut sets = Sets::new(runs.len());
        join(
            extent,
            rank,
            (&runs, &row_starts),
            rows.start,
            (rows.clone(), rows.clone()),
            &mut sets,
        );
        Ok((rows, runs, row_starts, sets))
    });
    let mut parts = parts.into_iter().collect::<Result<Vec<_>>>()?.into_iter();
    let (_, mut runs, mut row_starts, mut sets) = parts.next().expect("there is at least one band");
    for (rows, more_runs, more_starts, more_sets) in parts {
        let (before, needed) = (runs.len() as u32, runs.len() + more_runs.len());
        reserve(&mut runs, needed)?;
        runs.extend(more_runs);
        row_starts.extend(more_starts[1..].iter().map(|start| before + start));
        sets.append(&more_sets);
        // Only these rows of the band have neighbours before it.
        let reach = if extent.depth > 1 { extent.height + 1 } else { 1 };
        let first_rows = rows.start..rows.end.min(rows.start + reach);
        join(extent, rank, (&runs, &row_starts), 0, (first_rows, 0..rows.start), &mut sets);
    }
    Ok((runs, sets))
}

/// Joins the runs of `rows` with those that they touch in earlier rows among `others`.
/// `row_starts` says where the runs of each row from `first_row` on begin.
fn join(
    extent: Extent,
    rank: u32,
    (runs, row_starts): (&[Run], &[u32]),
    first_row: usize,
    (rows, others): (Range<usize>, Range<usize>),
    sets: &mut Sets,
) {
    let runs_of = |row: usize| row_starts[row - first_row]..row_starts[row - first_row + 1];
    // The rows that come earlier and may hold neighbours, and how far sideways those may lie.
    let earlier_rows = [(-1, 0), (-1, -1), (0, -1), (1, -1)].map(|(dy, dz): (i32, i32)| {
        let axes = dy.unsigned_abs() + dz.unsigned_abs();
        (axes <= rank && (dz == 0 || extent.depth > 1))
            .then_some(([0, dy, dz], u32::from(axes < rank)))
    });
    for (offset, reach) in earlier_rows.into_iter().flatten() {
        for row in rows.clone().filter(|&row| !runs_of(row).is_empty()) {
            let neighbour = extent.step((0, row % extent.height, row / extent.height), offset);
            let other_row = neighbour.map(|(_, y, z)| z * extent.height + y);
            let Some(other_row) = other_row.filter(|row| others.contains(row)) else { continue };
            let (mut own, mut other) = (runs_of(row), runs_of(other_row));
            while own.start < own.end && other.start < other.end {
                let (a, b) = (runs[own.start as usize], runs[other.start as usize]);
                if u32::from(a.start) < u32::from(b.end) + reach
                    && u32::from(b.start) < u32::from(a.end) + reach
                {
                    sets.join(own.start, other.start);
                }
                own.start += u32::from(a.end < b.end);
                other.start += u32::from(a.end >= b.end);
            }
        }
    }
}

/// The runs of these rows in raster order, and where each row's begin and the last row's end.
#[inline(always)]
fn find_runs(mask: &Mask, rows: Range<usize>, flip: u64) -> Result<(Vec<Run>, Vec<u32>)> {
    let extent = mask.extent;
    let (mut runs, mut row_starts) = (Vec::new(), Vec::with_capacity(rows.len() + 1));
    for row in rows {
        row_starts.push(runs.len() as u32);
        let (mut previous, mut start, most) = (0, 0, runs.len() + extent.width.div_ceil(2));
        reserve(&mut runs, most)?;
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
    Ok((runs, row_starts))
}
