//! Deciding which sighting is which object.

use super::particle::{Grid, Particle};
use super::trajectory::Trajectory;

/// How often a track looks again after losing its sighting to a better claim.
const MAX_TRIES: u8 = 8;
/// Costs are squared pixels. This one makes a guess yield to a known motion.
const GUESS_COST: f64 = 4.0;
/// A difference in radius counts as twice that distance.
const SIZE_WEIGHT: f64 = 4.0;

#[derive(Clone, Copy)]
pub(super) struct Claim {
    pub track: usize,
    /// The particle is a clump of this track's object and others.
    pub is_shared: bool,
    cost: f64,
}

/// Pairs tracks with particles, best fit first.
///
/// Each track claims the best particle that no better claim holds, and one that is ousted looks again.
/// That gives the pairs that sorting all candidates would, without listing them.
#[derive(Default)]
pub(super) struct Matching {
    /// For each particle.
    pub claims: Vec<Option<Claim>>,
    /// For each track.
    pub is_matched: Vec<bool>,
    /// Some search was cut short, so a pair may be wrong or missing.
    pub was_crowded: bool,
    tries: Vec<u8>,
}

impl Matching {
    pub fn pair(&mut self, tracks: &[Trajectory], grid: &Grid, max_step: f64) {
        refill(&mut self.claims, grid.items.len(), None);
        refill(&mut self.is_matched, tracks.len(), false);
        refill(&mut self.tries, tracks.len(), 0);
        self.was_crowded = false;
        for first in 0..tracks.len() {
            let mut track = first;
            while let Some((particle, cost)) = self.best_particle(&tracks[track], grid, max_step) {
                self.is_matched[track] = true;
                self.tries[track] += 1;
                let claim = Claim { track, is_shared: false, cost };
                let Some(ousted) = self.claims[particle].replace(claim) else { break };
                track = ousted.track;
                self.is_matched[track] = false;
                if self.tries[track] == MAX_TRIES {
                    self.was_crowded = true;
                    break;
                }
            }
        }
    }

    fn best_particle(
        &mut self,
        track: &Trajectory,
        grid: &Grid,
        max_step: f64,
    ) -> Option<(usize, f64)> {
        let expected = track.expected();
        let longest_step = max_step * track.elapsed;
        let is_guess = track.is_new() || track.misses > 0;
        // One that has gone missing has most likely left, and must not take a newcomer's place.
        let tolerance = if track.misses > 0 {
            max_step.min(track.slack() + 0.25 * (expected - track.position).length())
        } else if track.elapsed == 1.0 || track.is_new() {
            f64::INFINITY
        } else {
            max_step
        };
        let cost_of = |particle: &Particle| {
            let mut miss = (particle.centre - expected).length_squared();
            if track.is_new() {
                // It may be stuck, whatever the flow does.
                miss = miss.min((particle.centre - track.position).length_squared() + GUESS_COST);
            }
            let is_allowed = miss <= tolerance * tolerance
                && particle.centre.is_within(longest_step, track.position);
            let guess = if is_guess { GUESS_COST } else { 0.0 };
            is_allowed
                .then(|| miss + SIZE_WEIGHT * (particle.radius - track.radius).powi(2) + guess)
        };
        let search = |centre, reach, best: &mut Option<(usize, f64)>| {
            grid.search(centre, reach, |index, particle| {
                if let Some(cost) = cost_of(particle)
                    && best.is_none_or(|(_, least)| cost < least)
                    && self.claims[index].is_none_or(|claim| cost < claim.cost)
                {
                    *best = Some((index, cost));
                }
            })
        };

        // Most objects are where they are expected, and then nothing further off can fit better.
        let (mut best, near) = (None, max_step.min(grid.cell_side / 8.0));
        let is_certain = search(expected, near, &mut best)
            && !track.is_new()
            && best.is_some_and(|(_, cost)| cost <= near * near);
        if !is_certain {
            let is_complete = if tolerance.is_finite() && !track.is_new() {
                search(expected, tolerance, &mut best)
            } else {
                search(track.position, longest_step, &mut best)
            };
            self.was_crowded |= !is_complete;
        }
        best
    }
}

fn refill<T: Clone>(list: &mut Vec<T>, length: usize, value: T) {
    list.clear();
    list.resize(length, value);
}
