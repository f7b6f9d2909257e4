//! Correction, smoothing and the histogram.

use std::cell::RefCell;

use fearless_simd::dispatch;

use super::bands::Bands;
use crate::count::plan::{Axis, Correct, Smooth};
use crate::frame::Plane;

thread_local! {
    /// A row with its edges repeated, and a row of sums.
    static ROWS: RefCell<(Vec<u16>, Vec<u32>)> = RefCell::default();
}

pub(super) fn correct(bands: &Bands<'_>, step: &Correct, plane: &mut Plane) {
    let extent = plane.extent;
    bands.fill(&mut plane.keys, extent.width, |rows, band| {
        for (row, keys) in rows.zip(band.chunks_exact_mut(extent.width)) {
            let pixels = &step.pixels[row % extent.height * extent.width..];
            dispatch!(bands.level, _ => for (key, &pixel) in keys.iter_mut().zip(pixels) {
                *key = step.apply(*key, pixel);
            });
        }
    });
}

pub(super) fn smooth(bands: &Bands<'_>, input: &Plane, step: &Smooth, output: &mut Plane) {
    let extent = input.extent;
    output.reshape(extent);
    bands.fill(&mut output.keys, extent.width, |rows, band| {
        ROWS.with_borrow_mut(|(padded, sums)| {
            sums.resize(extent.width, 0);
            for (row, keys) in rows.zip(band.chunks_exact_mut(extent.width)) {
                dispatch!(bands.level, _ => smooth_row(input, step, row, padded, sums, keys));
            }
        });
    });
}

#[inline(always)]
fn smooth_row(
    input: &Plane,
    step: &Smooth,
    row: usize,
    padded: &mut Vec<u16>,
    sums: &mut [u32],
    keys: &mut [u16],
) {
    let (radius, height) = (step.weights.len() / 2, input.extent.height);
    if step.axis == Axis::X {
        let own = input.row(row);
        padded.clear();
        padded.resize(radius, own[0]);
        padded.extend_from_slice(own);
        padded.resize(own.len() + 2 * radius, own[own.len() - 1]);
    }
    sums.fill(1 << step.shift >> 1);
    let y = row % height;
    for (index, &weight) in step.weights.iter().enumerate() {
        let values = match step.axis {
            Axis::X => &padded[index..],
            Axis::Y => input.row(row - y + (y + index).saturating_sub(radius).min(height - 1)),
        };
        for (sum, &value) in sums.iter_mut().zip(values) {
            *sum = sum.wrapping_add(weight.wrapping_mul(value.into()));
        }
    }
    for (key, sum) in keys.iter_mut().zip(sums) {
        *key = (*sum >> step.shift) as u16;
    }
}

pub(super) fn histogram<'a>(plane: &Plane, bins: usize, counts: &'a mut Vec<u32>) -> &'a [u32] {
    // Neighbours are often equal, and adding to the same count twice in a row stalls. So pixels
    // take turns between two counts.
    counts.clear();
    counts.resize(2 * bins, 0);
    let (pairs, odd) = plane.keys.as_chunks::<2>();
    for &[first, second] in pairs {
        counts[2 * usize::from(first)] += 1;
        counts[2 * usize::from(second) + 1] += 1;
    }
    odd.iter().for_each(|&key| counts[2 * usize::from(key)] += 1);
    for bin in 0..bins {
        counts[bin] = counts[2 * bin] + counts[2 * bin + 1];
    }
    &counts[..bins]
}
