//! How much likelier a link, a division or a meeting is than that its tracks were missed and its
//! blobs are new.
//!
//! Changes follow Student's distributions, whose long tails forgive a cell an odd frame.

use std::f64::consts::{PI, TAU};

use super::blob::{Blob, Grid, change};
use super::motion::Spread;
use super::track::Track;
use super::vector::Vector;

/// The chances, for one cell and one frame, that it is missed, that it is new, and that it divides.
const MISSED: f64 = 0.05;
const NEW: f64 = 0.01;
const DIVIDES: f64 = 0.01;
/// That it is anywhere within `--max-step`, however the others move.
const LEAPS: f64 = 0.005;
/// That two cells which touch are seen as one, and that such a clump comes apart.
const MEETS: f64 = 0.15;
const PARTS: f64 = 0.2;
/// How much likelier a cell is to be new at the field's edge, where cells come in.
const AT_EDGE: f64 = 15.0;
/// What that edge adds to the variance of a change in area.
const CUT_SLACK: f64 = 0.3;
/// The smallest variances that are believed.
const LEAST_SPREAD: Spread = Spread { place: 0.5, area: 0.04 * 0.04, brightness: 0.03 * 0.03 };

pub(super) struct Odds {
    pub spread: Spread,
    pub max_step: f64,
    /// For each square pixel.
    new_density: f64,
}

/// The density of a step of this squared length, in the plane.
fn step_density(squared: f64, variance: f64) -> f64 {
    1.0 / (TAU * variance * (1.0 + squared / (6.0 * variance)).powi(4))
}

/// The density of a relative change, against that between any two objects.
fn likeness(change: f64, variance: f64) -> f64 {
    0.5 / (variance.sqrt() * (1.0 + change * change / (5.0 * variance)).powi(3))
}

impl Odds {
    pub fn new(spread: Spread, grid: &Grid, max_step: f64) -> Self {
        let count = grid.items.len() as f64;
        // A few objects say little about the size of the field.
        let field = (count * grid.cell_side.powi(2)).max(60.0 * max_step * max_step);
        Self {
            spread: spread.combine(LEAST_SPREAD, f64::max),
            max_step,
            new_density: NEW * count / field,
        }
    }

    /// Of the place where a track is expected.
    pub fn variance_of(&self, track: &Track) -> f64 {
        let own = if track.is_clump() || track.seen.is_cut {
            (0.15 * track.seen.radius).powi(2)
        } else {
            0.0
        };
        (0.6 * self.spread.place + 0.4 * track.lead.variance + own) * track.elapsed
    }

    fn density_of_new(&self, blob: &Blob) -> f64 {
        self.new_density * if blob.is_cut { AT_EDGE } else { 1.0 }
    }

    /// Size and brightness often change at once, as in mitosis. `slack` adds to both variances.
    fn looks(&self, area: f64, brightness: f64, slack: f64, is_cut: bool) -> f64 {
        let area_slack = if is_cut { CUT_SLACK } else { slack };
        let usual = [
            likeness(area, self.spread.area + area_slack),
            likeness(brightness, self.spread.brightness + slack),
        ];
        let odd = [area, brightness].map(|change| 1.0 / (1.0 + 4.0 * change * change).powi(2));
        0.97 * usual[0] * usual[1]
            + 0.01 * (usual[0] * odd[1] + odd[0] * usual[1] + odd[0] * odd[1])
    }

    fn looks_like(&self, expected: &Blob, blob: &Blob, slack: f64) -> f64 {
        let (area, brightness) =
            (change(expected.area, blob.area), change(expected.brightness, blob.brightness));
        self.looks(area, brightness, slack, expected.is_cut || blob.is_cut)
    }

    /// Whether a step to `place` is within `--max-step`, as seen or without this frame's drift.
    pub fn is_in_reach(&self, track: &Track, place: Vector, drift: Vector) -> bool {
        let (step, limit) = (place - track.seen.centre, (self.max_step * track.elapsed).powi(2));
        step.squared() <= limit || (step + drift).squared() <= limit
    }

    pub fn link(&self, track: &Track, blob: &Blob) -> f64 {
        let reach = PI * self.max_step * self.max_step * track.elapsed;
        let (found, leaps) = if track.misses == 0 { (1.0, LEAPS) } else { (0.5, LEAPS / 5.0) };
        let off = (blob.centre - track.expected.centre).squared();
        let place = found * step_density(off, track.variance) + leaps / reach;
        let slack = if track.is_clump() { 0.01 } else { 0.0 };
        let usual = place * self.looks_like(&track.expected, blob, slack);
        (usual + found * Self::in_mitosis(track, blob, off)) / (MISSED * self.density_of_new(blob))
    }

    /// Around mitosis a nucleus shrinks or swells while it keeps its total brightness, and moves by
    /// about its radius. `off` is the squared distance from where it was expected.
    fn in_mitosis(track: &Track, blob: &Blob, off: f64) -> f64 {
        let Blob { area, brightness, radius, .. } = track.expected;
        let growth = change(area, blob.area);
        if growth.abs() < 0.15 || track.is_clump() {
            return 0.0;
        }
        let total = change(area * brightness, blob.area * blob.brightness);
        let place = step_density(off, track.variance + 0.5 * radius * radius);
        DIVIDES * place * likeness(growth, 0.15) * likeness(total, 0.01)
    }

    /// Whether a link with these odds fits so badly that something else may have happened.
    pub fn is_weak(&self, track: &Track, log_odds: f64) -> bool {
        let perfect = step_density(0.0, track.variance) * self.looks(0.0, 0.0, 0.0, false);
        track.missed_sister.is_some()
            || log_odds < (perfect / (MISSED * self.new_density)).ln() - 3.0
    }

    /// `step` is the present one.
    pub fn division(&self, mother: &Track, [a, b]: [&Blob; 2], step: u64) -> f64 {
        let (both, apart) = (a.join(*b), (a.centre - b.centre).squared());
        let off = (both.centre - mother.expected.centre).squared();
        let middle = step_density(off, mother.variance + 0.04 * apart);
        let distance =
            step_density(apart, 4.0 * mother.seen.radius.powi(2) + 2.0 * mother.variance);
        // Daughters are found from two thirds to twice their mother's size together, and are alike.
        let size = likeness(
            change(1.15 * mother.seen.area, both.area),
            if both.is_cut { 0.1 + CUT_SLACK } else { 0.1 },
        );
        let alike = self.looks_like(a, b, 0.01);
        let is_young = mother.lead.parent.is_some() && step - mother.lead.first.step < 4;
        let is_doubtful = is_young || mother.area_before_jump.is_some();
        let chance = DIVIDES * if is_doubtful { 0.007 } else { 1.0 };
        let at_once = 2.0 * chance * middle * distance * size * alike
            / (MISSED * self.density_of_new(a) * self.density_of_new(b));
        let late = |own: &Blob, sister: &Blob| {
            let Some((way, _)) = mother.missed_sister else { return 0.0 };
            let off = (sister.centre - own.centre - way).squared();
            let place = step_density(off, 4.0 * mother.variance + 0.1 * way.squared());
            self.link(mother, own) * 0.3 * place * alike / self.density_of_new(sister)
        };
        at_once + late(a, b) + late(b, a)
    }

    /// That a clump has come apart, and the bits of the cells that are in the first blob.
    pub fn parting(&self, clump: &Track, blobs: [&Blob; 2]) -> (f64, u32) {
        let variance = clump.variance + (0.7 * clump.seen.radius).powi(2);
        let fit = |bits: u32, blob: &Blob| {
            let part = clump.part(bits);
            step_density((blob.centre - part.centre).squared(), variance)
                * self.looks_like(&part, blob, 0.005)
                / self.density_of_new(blob)
        };
        let ways = (1..(2 << clump.hidden.len()) - 1)
            .map(|bits| (fit(bits, blobs[0]) * fit(!bits, blobs[1]), bits));
        let (odds, bits) = ways.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        (PARTS * odds / MISSED, bits)
    }

    /// That two tracks have become one blob.
    pub fn meeting(&self, [a, b]: [&Track; 2], blob: &Blob) -> f64 {
        let (both, apart) =
            (a.expected.join(b.expected), (a.expected.centre - b.expected.centre).length());
        let (touching, variance) = (a.seen.radius + b.seen.radius, a.variance + b.variance);
        let gap = (apart - touching).max(0.0);
        let touch = (1.0 + gap * gap / (5.0 * (variance + (0.15 * touching).powi(2)))).powi(-3);
        let off = (blob.centre - both.centre).squared();
        let place = step_density(off, variance / 3.0 + (0.2 * touching).powi(2));
        // Where they overlap, the smaller may be hidden in part or whole.
        let overlap = (1.3 - (apart - variance.sqrt()) / touching).clamp(0.0, 1.0);
        let least = both.area - overlap * a.seen.area.min(b.seen.area);
        let area = change(blob.area.clamp(least, both.area), blob.area);
        let looks = self.looks(
            area,
            change(both.brightness, blob.brightness),
            0.005,
            both.is_cut || blob.is_cut,
        );
        MEETS * touch * place * looks / (MISSED * MISSED * self.density_of_new(blob))
    }
}
