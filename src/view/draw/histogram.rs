//! The histogram of what the pixel rule sees: after all correction, and inside the window.

use serde::Serialize;

use super::plane;
use crate::count::backend::ChainOutput;
use crate::count::plan::{Chain, Program};
use crate::frame::{Frame, Sample};

const BINS: f64 = 256.0;
/// Of a larger frame, about this many pixels are looked at.
const MOST_VALUES: usize = 1 << 18;

#[derive(Serialize)]
pub(super) struct Histogram {
    low: f64,
    bin_width: f64,
    is_whole: bool,
    bins: Vec<u32>,
}

pub(super) fn of(
    frame: &Frame,
    program: &Program,
    chain: &Chain,
    output: &ChainOutput,
) -> Histogram {
    let (extent, pixels) = (program.extent(), frame.pixels());
    let keys = plane::keys(output);
    let value = |index: usize| match keys {
        Some(keys) => chain.sample.value(keys[index].into()),
        None => {
            let (x, row) = (index % extent.width, index / extent.width);
            let point = (x, row % extent.height, row / extent.height);
            chain.intensity.at(&pixels, &program.window, point)
        }
    };
    // An odd step does not keep to the same columns of the usual widths.
    let indices = (0..extent.pixels()).step_by((extent.pixels() / MOST_VALUES) | 1);
    let values = Vec::from_iter(indices.map(value).filter(|value| value.is_finite()));
    let (low, high) = range(&values, chain.sample);
    let is_whole = chain.sample != Sample::F32;
    let bin_width = if is_whole { ((high - low) / BINS).ceil() } else { (high - low) / BINS };
    let mut bins = vec![0; ((high - low) / bin_width).ceil() as usize];
    for value in values {
        let bin = (((value - low) / bin_width) as usize).min(bins.len() - 1);
        bins[bin] += 1;
    }
    Histogram { low, bin_width, is_whole, bins }
}

/// Round ends beyond all values, so that the axis holds still from frame to frame.
fn range(values: &[f64], sample: Sample) -> (f64, f64) {
    if sample.bits() == 8 {
        return (sample.value(0), sample.value(0) + BINS);
    }
    let least = values.iter().copied().reduce(f64::min).unwrap_or(0.0);
    let most = values.iter().copied().fold(least, f64::max);
    let flat = if sample == Sample::F32 && most > least { 0.0 } else { BINS.max(most.abs() / 1e6) };
    let unit = (most - least).max(flat).log2().ceil().exp2() / 4.0;
    ((least / unit).floor() * unit, ((most / unit).floor() + 1.0) * unit)
}
