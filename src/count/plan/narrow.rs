//! Brings 32-bit samples down to the 16-bit keys that automatic thresholds and models work on.
//!
//! The range is found in each frame. A key is a power of two wide, so that every back end rounds
//! alike, and a threshold among the keys is an exact one among the values.

use super::Select;
use crate::frame::{Extent, Frame, Sample, Window};

/// The percentiles are taken from about this many pixels.
const SAMPLED_PIXELS: usize = 1 << 16;
/// Values are cut off where they lie this many times further out than the frame's usual range is
/// wide. Otherwise one wild pixel would leave all others a single key.
const OUTLIER_WIDTHS: f64 = 64.0;

/// A step from frame to plane. A value `v` gets the key `ceil(v / 2^exponent) - offset`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Narrow {
    pub select: Select,
    pub sample: Sample,
    /// Whether the objects are dark, which decides at which end NaN lies.
    pub invert: bool,
    /// The frame's keys are first held between these two.
    pub limits: [u32; 2],
    pub exponent: i32,
    pub offset: i64,
}

impl Narrow {
    /// One that has yet to be [fitted](Self::fit) to a frame.
    pub fn new(select: Select, sample: Sample, invert: bool) -> Self {
        Self { select, sample, invert, limits: [sample.key(0); 2], exponent: 0, offset: -1 }
    }

    /// The key of NaN, which lies beyond all numbers on the background's side.
    pub fn blank(&self) -> u16 {
        if self.invert { u16::MAX } else { 0 }
    }

    pub fn fit(&mut self, frame: &Frame, window: &Window) {
        let (sample, pixels) = (self.sample, frame.pixels());
        let extent =
            Extent { width: window.width, height: window.height, depth: frame.layout().depth };
        // A step that is odd does not keep to the same columns in frames of the usual widths.
        let step = (extent.pixels() / SAMPLED_PIXELS) | 1;
        let (mut least, mut most, mut is_whole) = (f64::MAX, f64::MIN, true);
        let (mut sampled, mut next) = (Vec::new(), 0);
        for (y, z) in (0..extent.rows()).map(|row| (row % extent.height, row / extent.height)) {
            for x in window.left..window.left + window.width {
                let value = sample.value(self.select.key(&pixels, (x, window.top + y, z)));
                if value.is_finite() {
                    (least, most) = (least.min(value), most.max(value));
                    is_whole &= value as i64 as f64 == value || value.abs() > 1e18;
                    if next == 0 {
                        sampled.push(value);
                        next = step;
                    }
                    next -= 1;
                }
            }
        }
        let Some(last) = sampled.len().checked_sub(1) else { return };
        let [low, high] = [sampled.len() / 1000, last - sampled.len() / 1000]
            .map(|rank| *sampled.select_nth_unstable_by(rank, f64::total_cmp).1);
        if high > low {
            let reach = OUTLIER_WIDTHS * (high - low);
            (least, most) = (least.max(low - reach), most.min(high + reach));
        }
        self.limits = [least, most].map(|it| sample.last_key_up_to(it).unwrap_or_default());
        let [least, most] = self.limits.map(|key| sample.value(key));
        // Whole numbers keep their steps, and so count as they would in 16 bits. The second term
        // keeps the offset small, and is finer than a float's own steps.
        let finest = ((most - least) / 65_532.0).max(most.max(-least) / 2_f64.powi(32));
        let finest = finest.max(if is_whole { 1.0 } else { 2_f64.powi(-160) });
        self.exponent = (-160..).find(|&it| power_of_two(it) >= finest).unwrap_or_default();
        self.offset = self.steps(least) - 1;
    }

    #[inline(always)]
    fn steps(&self, value: f64) -> i64 {
        let scaled = value * power_of_two(-self.exponent);
        scaled as i64 + i64::from(scaled > scaled as i64 as f64)
    }

    #[inline(always)]
    pub fn key(&self, wide: u32) -> u16 {
        if self.sample == Sample::F32 && wide == u32::MAX {
            return self.blank();
        }
        let value = self.sample.value(wide.max(self.limits[0]).min(self.limits[1]));
        (self.steps(value) - self.offset) as u16
    }

    /// The greatest value that has this key.
    pub fn value(&self, key: i32) -> f64 {
        (i64::from(key) + self.offset) as f64 * power_of_two(self.exponent)
    }
}

#[inline(always)]
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::{Layout, Model};

    fn fitted(values: &[f32]) -> Narrow {
        let layout = Layout::planar(values.len(), 1, Model::Gray, Sample::F32).unwrap();
        let frame = Frame::copy_of(layout, bytemuck::cast_slice(values));
        let mut narrow = Narrow::new(Select::Channel(0), Sample::F32, false);
        narrow.fit(&frame, &frame.layout().whole());
        narrow
    }

    #[test]
    fn a_key_stands_for_the_values_up_to_its_own_at_any_scale() {
        let mut rng = fastrand::Rng::with_seed(1);
        for scale in [1e-42, 1e-9, 1.0, 3e4, 1e37] {
            let values = Vec::from_iter((0..500).map(|_| (rng.f32() - 0.3) * scale));
            let narrow = fitted(&values);
            for value in values {
                let key = i32::from(narrow.key(Sample::F32.key(value.to_bits())));
                assert!((1..65_535).contains(&key));
                assert!(narrow.value(key - 1) < value.into() && narrow.value(key) >= value.into());
            }
        }
    }

    #[test]
    fn wild_pixels_leave_the_others_their_steps() {
        let mut values = Vec::from_iter((0..4000).map(|at| (at % 200) as f32));
        values[..4].copy_from_slice(&[f32::NAN, f32::INFINITY, 3e38, -3e38]);
        let narrow = fitted(&values);
        let key = |value: f32| narrow.key(Sample::F32.key(value.to_bits()));
        assert_eq!((key(f32::NAN), key(150.0) - key(50.0)), (0, 100));
        assert!(key(-3e38) > 0 && key(f32::INFINITY) > key(199.0));
    }
}
