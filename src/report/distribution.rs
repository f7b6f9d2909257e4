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
        let (rank, mut passed) = ((self.count * thousandths).div_ceil(1000), 0);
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
