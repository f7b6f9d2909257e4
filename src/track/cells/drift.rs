//! Finds how far the whole field has moved, before any object is linked.

use super::blob::{Blob, Grid, change};
use super::track::Track;
use super::vector::Vector;

/// Fewer objects than this that move alike may be doing so by themselves.
pub(super) const LEAST_AGREEING: usize = 5;
/// How many tracks vote, and how many of them propose a drift for each of their neighbours.
const VOTERS: usize = 40;
const PROPOSERS: usize = 4;
/// A jump of the stage is looked for up to this many times `--max-step` away.
const JUMP_REACH: f64 = 4.0;

/// A track, and the blobs that it may have become.
struct Voter {
    expected: Blob,
    /// Each with how alike the two look, up to 1.
    blobs: Vec<(Blob, f64)>,
}

struct Vote {
    voters: Vec<Voter>,
    /// Of an object's own steps.
    variance: f64,
}

/// The drift, and for some tracks where that puts them, each with the blob that fits it best.
/// `usual` is the drift if it goes on as it did.
pub(super) fn find(
    tracks: &[Track],
    grid: &Grid,
    usual: Vector,
    variance: Option<f64>,
    max_step: f64,
) -> (Vector, Vec<(Blob, Blob)>) {
    let variance = variance.unwrap_or_else(|| (grid.cell_side / 8.0).min(max_step / 6.0).powi(2));
    let vote_within =
        |reach, count| Vote::new(tracks, grid, usual, reach, count, variance.max(1.0));
    let mut vote = vote_within(max_step + usual.length(), 12);
    let (mut drift, mut support) = (Vector::default(), 0.0);
    if vote.voters.len() >= LEAST_AGREEING {
        (drift, support) = vote.winner(usual);
    }
    let voters = vote.voters.len() as f64;
    if support < 0.3 * voters && vote.voters.len() >= 2 * LEAST_AGREEING {
        let wider = vote_within(JUMP_REACH * max_step, 48);
        let (jump, wider_support) = wider.winner(usual);
        if wider_support > (0.3 * voters).max(1.5 * support) {
            (drift, vote) = (jump, wider);
        }
    }
    let moved = |(expected, blob): (Blob, Blob)| {
        (Blob { centre: expected.centre + drift, ..expected }, blob)
    };
    (drift, vote.pairs(drift).map(moved).collect())
}

impl Vote {
    fn new(
        tracks: &[Track],
        grid: &Grid,
        usual: Vector,
        reach: f64,
        count: usize,
        variance: f64,
    ) -> Self {
        let sample = tracks.iter().step_by(tracks.len().div_ceil(VOTERS).max(1));
        let voter = |&Track { expected, .. }: &Track| {
            let with_likeness = |index: usize| {
                let blob = grid.items[index];
                let changes = change(expected.area, blob.area).powi(2)
                    + change(expected.brightness, blob.brightness).powi(2);
                (blob, 1.0 / (1.0 + 16.0 * changes))
            };
            let near = grid.nearest(expected.centre + usual, reach, count);
            Voter { expected, blobs: near.into_iter().map(with_likeness).collect() }
        };
        Self { voters: sample.filter(|track| track.misses == 0).map(voter).collect(), variance }
    }

    /// The blob that a voter would become with this drift, and how well it fits, up to 1.
    fn choice<'a>(&self, voter: &'a Voter, drift: Vector) -> Option<(&'a Blob, f64)> {
        let (place, scale) = (voter.expected.centre + drift, 1.0 / (12.0 * self.variance));
        let fits = voter.blobs.iter().map(|(blob, likeness)| {
            (blob, likeness / (1.0 + scale * (blob.centre - place).squared()).powi(2))
        });
        fits.max_by(|a, b| a.1.total_cmp(&b.1))
    }

    fn pairs(&self, drift: Vector) -> impl Iterator<Item = (Blob, Blob)> {
        self.voters.iter().filter_map(move |it| Some((it.expected, *self.choice(it, drift)?.0)))
    }

    fn support(&self, drift: Vector) -> f64 {
        self.voters.iter().filter_map(|voter| Some(self.choice(voter, drift)?.1)).sum()
    }

    fn refined(&self, drift: Vector) -> (Vector, f64) {
        let steps = Vec::from_iter(self.pairs(drift).map(|(from, to)| to.centre - from.centre));
        let [rough, better] = [drift, Vector::median(&steps)].map(|it| (it, self.support(it)));
        if better.1 >= rough.1 { better } else { rough }
    }

    /// The drift and its support. A change of drift must win clearly, since a crowd or a lattice fits many.
    fn winner(&self, usual: Vector) -> (Vector, f64) {
        let more_supported = |a: (Vector, f64), b: (Vector, f64)| if b.1 > a.1 { b } else { a };
        let steady = more_supported(self.refined(Vector::default()), self.refined(usual));
        let needed = (1.2 * steady.1).max(0.6 * LEAST_AGREEING as f64);
        // About this much support is what the true drift gets.
        if needed > 0.75 * self.voters.len() as f64 {
            return steady;
        }
        let proposers = self.voters.iter().step_by(self.voters.len().div_ceil(PROPOSERS).max(1));
        let proposals = proposers.flat_map(|voter| {
            voter.blobs.iter().map(|(blob, _)| blob.centre - voter.expected.centre)
        });
        let best = proposals.map(|drift| (drift, self.support(drift))).reduce(more_supported);
        best.map(|it| self.refined(it.0)).filter(|it| it.1 > needed).unwrap_or(steady)
    }
}
