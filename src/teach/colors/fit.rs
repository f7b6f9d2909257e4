//! How well a list's pixels agree with a mask's.

use std::fmt;
use std::iter::Sum;

use crate::count::Counter;
use crate::error::{Error, Result};
use crate::frame::{Frame, Mask};

/// Pixels, before any opening.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Fit {
    found: u64,
    missed: u64,
    /// Set by the list, and not marked.
    extra: u64,
}

impl Fit {
    pub fn of(counter: &Counter, image: &Frame, marked: &Mask) -> Result<Self> {
        let counted = counter.count_frame_with_masks(image)?;
        let set = counted.chain_mask(0).ok_or_else(|| Error::internal("no mask was kept"))?;
        let of_word = |(set, marked): (&u64, &u64)| {
            let [found, missed, extra] =
                [set & marked, !set & marked, set & !marked].map(|bits| bits.count_ones().into());
            Self { found, missed, extra }
        };
        Ok(set.words.iter().zip(&marked.words).map(of_word).sum())
    }

    pub fn dice(self) -> Option<f64> {
        share(2 * self.found, self.missed + self.extra)
    }
}

fn share(right: u64, wrong: u64) -> Option<f64> {
    (right + wrong > 0).then(|| right as f64 / (right + wrong) as f64)
}

impl Sum for Fit {
    fn sum<I: Iterator<Item = Self>>(fits: I) -> Self {
        fits.fold(Self::default(), |sum, fit| Self {
            found: sum.found + fit.found,
            missed: sum.missed + fit.missed,
            extra: sum.extra + fit.extra,
        })
    }
}

#[derive(Default)]
pub(super) struct FitTable(Vec<(String, Fit)>);

impl FitTable {
    pub fn add(&mut self, name: impl fmt::Display, fit: Fit) {
        self.0.push((name.to_string(), fit));
    }
}

impl fmt::Display for FitTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for heading in ["marked", "missed", "extra", "recall", "precision", "Dice"] {
            write!(f, "{heading:>10}")?;
        }
        for &(ref name, fit @ Fit { found, missed, extra }) in &self.0 {
            write!(f, "\n{:>10}{missed:>10}{extra:>10}", found + missed)?;
            for score in [share(found, missed), share(found, extra), fit.dice()] {
                write!(f, "{:>10}", score.map_or("-".into(), |score| format!("{score:.3}")))?;
            }
            write!(f, "  {name}")?;
        }
        Ok(())
    }
}
