//! Correction and smoothing.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u16x32, u32x16};

use super::bands::Bands;
use crate::count::plan::{Axis, Correct, Smooth};
use crate::error::Result;
use crate::frame::Plane;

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

pub(super) fn smooth(
    bands: &Bands<'_>,
    input: &Plane,
    step: &Smooth,
    output: &mut Plane,
) -> Result<()> {
    let extent = input.extent;
    output.reshape(extent)?;
    bands.fill(&mut output.keys, extent.width, |rows, band| {
        let (radius, height, mut padded) = (step.weights.len() / 2, extent.height, Vec::new());
        for (row, keys) in rows.zip(band.chunks_exact_mut(extent.width)) {
            let (own, y) = (input.row(row), row % height);
            let taps: Vec<&[u16]> = if step.axis == Axis::X {
                padded.clear();
                padded.resize(radius, own[0]);
                padded.extend_from_slice(own);
                padded.resize(own.len() + 2 * radius, own[own.len() - 1]);
                padded.windows(own.len()).collect()
            } else {
                let rows = (y..=y + 2 * radius).map(|y| y.saturating_sub(radius).min(height - 1));
                rows.map(|other| input.row(row - y + other)).collect()
            };
            dispatch!(bands.level, simd => weighted_sums(simd, &taps, step, keys));
        }
    });
    Ok(())
}

/// `taps` has a row for each weight.
#[inline(always)]
fn weighted_sums<S: Simd>(simd: S, taps: &[&[u16]], step: &Smooth, keys: &mut [u16]) {
    const LANES: usize = 32;
    let half = 1 << step.shift >> 1;
    let (blocks, rest) = keys.as_chunks_mut::<LANES>();
    for (block, x) in blocks.iter_mut().zip((0..).step_by(LANES)) {
        // Each word is two keys, which saves widening them.
        let [mut even, mut odd] = [u32x16::splat(simd, half); 2];
        for (tap, &weight) in taps.iter().zip(&*step.weights) {
            let pairs: u32x16<S> = u16x32::from_slice(simd, &tap[x..x + LANES]).bitcast();
            even += (pairs & 0xffff) * weight;
            odd += (pairs >> 16) * weight;
        }
        let pairs: u16x32<S> = ((even >> step.shift) & 0xffff | odd >> step.shift << 16).bitcast();
        pairs.store_slice(block);
    }
    for (key, x) in rest.iter_mut().zip(blocks.len() * LANES..) {
        let products =
            taps.iter().zip(&*step.weights).map(|(tap, weight)| u32::from(tap[x]) * weight);
        *key = ((half + products.sum::<u32>()) >> step.shift) as u16;
    }
}
