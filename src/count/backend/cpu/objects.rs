//! Objects and holes, by joining the runs of neighbouring rows.

use std::ops::Range;

use fearless_simd::dispatch;

use super::bands::Bands;
use crate::error::Result;
use crate::frame::{Extent, Mask, Objects, Run, Sets, Sums, reserve};

pub(super) fn label(bands: &Bands<'_>, mask: &Mask, rank: u32) -> Result<Objects> {
    let (mut runs, mut sets) = joined_runs(bands, mask, rank)?;
    // A set is named after its first run, so objects come to be numbered in raster order.
    let mut sums = Vec::new();
    for index in 0..runs.len() {
        let first = sets.find(index as u32) as usize;
        if first == index {
            runs[index].object = sums.len() as u32;
            sums.push(Sums::NONE);
        }
        runs[index].object = runs[first].object;
        sums[runs[index].object as usize].add(&runs[index], mask.extent);
    }
    Ok(Objects { sums, runs, ..Objects::default() })
}

/// `spare` may hold anything.
pub(super) fn fill_holes(bands: &Bands<'_>, mask: &mut Mask, spare: &mut Mask) -> Result<()> {
    let extent = mask.extent;
    spare.reshape(extent)?;
    dispatch!(bands.level, _ => unflooded(mask, spare));
    let (runs, mut sets) = joined_runs(bands, spare, 1)?;
    let mut is_outside = vec![false; runs.len()];
    for (run, index) in runs.iter().zip(0..) {
        let (row, xs) = (run.row as usize, run.xs());
        let (y, z) = (row % extent.height, row / extent.height);
        let is_flooded = |row: usize| {
            run.words()
                .any(|(word, bits)| bits & !(mask.row(row)[word] | spare.row(row)[word]) != 0)
        };
        if extent.touches_edge([xs.start, y, z], [xs.end - 1, y, z])
            || is_flooded(row + 1)
            || extent.depth > 1
                && (is_flooded(row - extent.height) || is_flooded(row + extent.height))
        {
            is_outside[sets.find(index) as usize] = true;
        }
    }
    for (run, index) in runs.iter().zip(0..) {
        if !is_outside[sets.find(index) as usize] {
            run.set_in(mask);
        }
    }
    Ok(())
}

/// Floods each plane's background from its top, downwards and sideways, and gives what stays dry.
/// That is the holes and a few bays, which are far fewer runs to join than the whole background.
#[inline(always)]
fn unflooded(mask: &Mask, dry: &mut Mask) {
    let (extent, mut wet) = (mask.extent, vec![0; mask.extent.stride()]);
    for (row, open) in dry.words.chunks_exact_mut(extent.stride()).enumerate() {
        if row % extent.height == 0 {
            wet.fill(u64::MAX);
        }
        open.iter_mut().zip(mask.row(row)).for_each(|(open, word)| *open = !word);
        extent.clear_padding(open);
        // A carry runs along the open bits, to the right and then, with the bits reversed, to the left.
        let mut carry = false;
        let mut spread = |open: u64, wet: u64| {
            let sum;
            (sum, carry) = open.carrying_add(open & wet, carry);
            open & (wet | sum ^ open)
        };
        wet.iter_mut().zip(&*open).for_each(|(wet, &open)| *wet = spread(open, *wet));
        for (wet, open) in wet.iter_mut().zip(open).rev() {
            *wet = spread(open.reverse_bits(), wet.reverse_bits()).reverse_bits();
            *open &= !*wet;
        }
    }
}

/// The runs of the mask in raster order, and the sets of those that touch.
fn joined_runs(bands: &Bands<'_>, mask: &Mask, rank: u32) -> Result<(Vec<Run>, Sets)> {
    let extent = mask.extent;
    let parts = bands.map(extent.rows(), |rows| {
        let (runs, row_starts) = dispatch!(bands.level, _ => find_runs(mask, rows.clone()))?;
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
    let all_runs = parts.as_slice().iter().map(|(_, runs, ..)| runs.len()).sum();
    let (_, mut runs, mut row_starts, mut sets) = parts.next().expect("there is at least one band");
    reserve(&mut runs, all_runs)?;
    for (rows, more_runs, more_starts, more_sets) in parts {
        let before = runs.len() as u32;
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
fn find_runs(mask: &Mask, rows: Range<usize>) -> Result<(Vec<Run>, Vec<u32>)> {
    let extent = mask.extent;
    let (mut runs, mut row_starts) = (Vec::new(), Vec::with_capacity(rows.len() + 1));
    for row in rows {
        row_starts.push(runs.len() as u32);
        let (mut previous, mut start, most) = (0, 0, runs.len() + extent.width.div_ceil(2));
        reserve(&mut runs, most)?;
        for (index, &bits) in mask.row(row).iter().enumerate() {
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
