//! How the cells of one position usually change from frame to frame, learnt as they are followed.

use super::blob::{Blob, change};
use super::track::Track;
use super::vector::median;

/// How many links the frames so far weigh, against those of a new one.
const MEMORY: f64 = 24.0;

/// Variances: of the place along one axis, and of the relative changes of area and brightness.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Spread {
    pub place: f64,
    pub area: f64,
    pub brightness: f64,
}

impl Spread {
    /// From the medians, so that wrong pairs do little harm. Each pair is expected, then seen.
    pub fn of(pairs: &[(Blob, Blob)]) -> Option<Self> {
        let middle =
            |measure: fn(&Blob, &Blob) -> f64| median(pairs.iter().map(|(a, b)| measure(a, b)));
        // These are the medians of chi-squared with two degrees of freedom, and with one.
        Some(Self {
            place: middle(|a, b| (b.centre - a.centre).squared())? / 1.39,
            area: middle(|a, b| change(a.area, b.area).powi(2))? / 0.455,
            brightness: middle(|a, b| change(a.brightness, b.brightness).powi(2))? / 0.455,
        })
    }

    pub fn combine(self, other: Self, with: impl Fn(f64, f64) -> f64) -> Self {
        Self {
            place: with(self.place, other.place),
            area: with(self.area, other.area),
            brightness: with(self.brightness, other.brightness),
        }
    }
}

#[derive(Default)]
pub(super) struct Motion {
    /// `None` until there has been a link.
    pub spread: Option<Spread>,
    /// The sums of velocity times the next step, and of velocity squared.
    agreement: [f64; 2],
}

impl Motion {
    /// How much of its velocity a cell keeps: 0 for random steps, 1 for straight lines.
    pub fn persistence(&self) -> f64 {
        ((self.agreement[0] + 0.5) / (self.agreement[1] + 1.0)).clamp(0.0, 1.0)
    }

    pub fn learn<'a>(&mut self, links: impl Iterator<Item = (&'a Track, Blob)>) {
        let (mut pairs, mut agreement) = (Vec::new(), [0.0; 2]);
        for (track, blob) in links.filter(|(track, _)| track.elapsed == 1.0 && !track.is_clump()) {
            pairs.push((track.expected, blob));
            let velocity = track.lead.velocity.unwrap_or_default();
            agreement[0] += velocity.dot(blob.centre - track.seen.centre);
            agreement[1] += velocity.squared();
        }
        let Some(new) = Spread::of(&pairs) else { return };
        let share = pairs.len() as f64 / (pairs.len() as f64 + MEMORY);
        let blend = |old: f64, new: f64| old + share * (new - old);
        self.spread = Some(self.spread.map_or(new, |old| old.combine(new, blend)));
        self.agreement = [0, 1].map(|at| (1.0 - share) * self.agreement[at] + agreement[at]);
    }
}
