//! Means and standard deviations, and the Z′ of two controls.

/// Kept by Welford's method, which stays exact where large numbers differ little.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Moments {
    pub count: u64,
    sum: f64,
    running_mean: f64,
    squares: f64,
}

impl Moments {
    pub fn add(&mut self, value: f64) {
        self.count += 1;
        self.sum += value;
        let before = value - self.running_mean;
        self.running_mean += before / self.count as f64;
        self.squares += before * (value - self.running_mean);
    }

    pub fn sum(&self) -> Option<f64> {
        (self.count > 0).then_some(self.sum)
    }

    pub fn mean(&self) -> Option<f64> {
        Some(self.sum()? / self.count as f64)
    }

    /// Of a sample, so with n − 1.
    pub fn deviation(&self) -> Option<f64> {
        (self.count > 1).then(|| (self.squares / (self.count - 1) as f64).sqrt())
    }
}

impl FromIterator<f64> for Moments {
    fn from_iter<T: IntoIterator<Item = f64>>(values: T) -> Self {
        let mut moments = Self::default();
        values.into_iter().for_each(|value| moments.add(value));
        moments
    }
}

/// After Zhang, Chung and Oldenburg, 1999. `None` with too few wells, or equal means.
pub(super) fn z_prime([a, b]: [Moments; 2]) -> Option<f64> {
    let apart = (a.mean()? - b.mean()?).abs();
    Some(1.0 - 3.0 * (a.deviation()? + b.deviation()?) / apart).filter(|it| it.is_finite())
}
