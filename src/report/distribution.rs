//! How often each whole number occurs.

use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Default)]
pub(super) struct Distribution {
    times: BTreeMap<u64, u64>,
    count: u64,
}

impl Distribution {
    pub fn add(&mut self, value: u64) {
        *self.times.entry(value).or_default() += 1;
        self.count += 1;
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn mean(&self) -> f64 {
        let sum: f64 = self.times.iter().map(|(&value, &times)| value as f64 * times as f64).sum();
        sum / self.count.max(1) as f64
    }

    /// The least value that at least so many thousandths of all do not exceed.
    pub fn quantile(&self, thousandths: u64) -> u64 {
        self.ranked((self.count * thousandths).div_ceil(1000))
    }

    /// The middle value twice, or the two middle values.
    pub fn middle(&self) -> [u64; 2] {
        [self.count.div_ceil(2), self.count / 2 + 1].map(|rank| self.ranked(rank))
    }

    pub fn median(&self) -> f64 {
        self.middle().into_iter().map(|value| value as f64).sum::<f64>() / 2.0
    }

    /// The least value is the first.
    fn ranked(&self, rank: u64) -> u64 {
        let mut passed = 0;
        let reached = self.times.iter().find(|&(_, times)| {
            passed += times;
            passed >= rank
        });
        reached.map_or(0, |(&value, _)| value)
    }

    pub fn count_in(&self, values: Range<u64>) -> u64 {
        self.times.range(values).map(|(_, times)| times).sum()
    }
}

/// The same for any numbers, of which only the median is asked.
#[derive(Default)]
pub(super) struct Numbers(Distribution);

impl Numbers {
    const SIGN: u64 = 1 << 63;

    pub fn add(&mut self, number: f64) {
        // Changed like this, the bits of numbers sort as the numbers do.
        let bits = number.to_bits();
        self.0.add(if bits & Self::SIGN == 0 { bits | Self::SIGN } else { !bits });
    }

    pub fn median(&self) -> Option<f64> {
        let number =
            |key: u64| f64::from_bits(if key & Self::SIGN == 0 { !key } else { key ^ Self::SIGN });
        (self.0.count > 0).then(|| self.0.middle().into_iter().map(number).sum::<f64>() / 2.0)
    }
}
