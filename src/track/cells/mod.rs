//! Following the cells of one position through time, with their divisions.
//!
//! `docs/tracking.md` gives the rules. Each frame is decided from the frames so far, and never changed.

mod assignment;
mod drift;
mod edges;
mod linking;
mod motion;
mod odds;
mod spot;
#[cfg(test)]
mod tests;
mod track;
mod vector;

use std::f64::consts::PI;

use edges::Edges;
use linking::{Fate, Linking};
use motion::{Motion, Spread};
use odds::Odds;
use spot::{Grid, Spot};
use track::{Cell, Track, Visit};
use vector::Vector;

/// A cell keeps its track if it is missed in this many counted frames in a row.
const MOST_MISSES: u32 = 2;
/// After more frames than this that were not counted, nothing is linked.
const LONGEST_GAP: u64 = 10;
/// A clump that is too small for its cells for longer than this has lost one.
const LONGEST_SHRUNK: u32 = 6;
/// The most links of a frame from which its drift and the usual motion are learnt.
const LEARNT_LINKS: usize = 300;

/// One object in one frame. Its coordinates have the same unit along all axes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Detection {
    pub centre: [f64; 3],
    /// Its box in pixels: left, top, right and bottom.
    pub bounds: [u32; 4],
    pub area: u32,
    pub brightness: f64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Moment {
    pub frame: u64,
    pub time_s: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    Divided,
    Vanished,
    /// It joined another cell, and was not seen apart again.
    Merged,
    /// Its position has no more frames.
    End,
}

impl Ending {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Divided => "divided",
            Self::Vanished => "vanished",
            Self::Merged => "merged",
            Self::End => "end",
        }
    }
}

/// A track that has ended.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct TrackRecord {
    pub number: u64,
    pub parent: Option<u64>,
    pub first: Moment,
    pub last: Moment,
    /// From the first to the last, in frames of its position.
    pub steps: u64,
    /// As seen, and without the drift.
    pub paths: [f64; 2],
    pub displacements: [f64; 2],
    pub ending: Ending,
}

/// What one frame has brought.
#[derive(Debug, Default)]
pub(crate) struct Outcome {
    /// The track of each detection.
    pub tracks: Vec<u64>,
    pub divisions: u64,
    pub appeared: u64,
    pub vanished: u64,
    pub ended: Vec<TrackRecord>,
    /// Whether the objects were so dense that not all within `--max-step` were considered.
    pub was_crowded: bool,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct TrackRules {
    pub max_step: f64,
    pub is_volume: bool,
    pub keeps_tails: bool,
}

/// Remembers only the objects of the last few frames.
pub(crate) struct Tracker {
    rules: TrackRules,
    tracks: Vec<Track>,
    motion: Motion,
    edges: Edges,
    /// In all, and in the latest step.
    drift: Vector,
    latest_drift: Vector,
    /// How many frames there have been, and which was the last that was counted.
    steps: u64,
    counted: Option<u64>,
}

impl Tracker {
    pub fn new(rules: TrackRules) -> Self {
        let (tracks, motion, edges, drift, latest_drift, steps, counted) = Default::default();
        Self { rules, tracks, motion, edges, drift, latest_drift, steps, counted }
    }

    /// How many objects it is following.
    pub fn followed(&self) -> usize {
        self.tracks.len()
    }

    /// Notes frames that were not counted.
    pub fn skip(&mut self, frames: u64) {
        self.steps = self.steps.saturating_add(frames);
    }

    /// Takes the next frame. New tracks are numbered on from `last_number`, in the detections' order.
    pub fn advance(
        &mut self,
        moment: Moment,
        detections: &[Detection],
        last_number: &mut u64,
    ) -> Outcome {
        let mut outcome = Outcome { tracks: vec![0; detections.len()], ..Outcome::default() };
        let (step, previous) = (self.steps, self.counted.replace(self.steps));
        self.skip(1);
        let elapsed = previous.map_or(1, |previous| step - previous);
        if elapsed > LONGEST_GAP + 1 {
            self.tracks.drain(..).for_each(|track| outcome.lose(&track));
        }
        self.edges.learn(detections);
        let mut grid = Grid::default();
        grid.fill(detections.iter().enumerate().map(|(index, it)| self.spot_of(index, it)));
        let (odds, drift) = self.predict(&grid, elapsed as f64);
        let Linking { fates, owners, was_crowded, .. } =
            Linking::solve(&mut self.tracks, &grid, &odds, drift, step);
        outcome.was_crowded = was_crowded;
        self.learn(&fates, &grid, drift, elapsed as f64);

        let (drift, keeps_tails) = (self.drift, self.rules.keeps_tails);
        let visit = |spot: &Spot| Visit { moment, step, centre: spot.centre, drift };
        let mut newcomers =
            Vec::from_iter(grid.spots.iter().zip(owners).filter_map(|(spot, owner)| {
                match owner.map(|track| (fates[track], &self.tracks[track])) {
                    None => Some((spot, None, 2.0 * odds.spread.place)),
                    // Daughters often go on moving apart.
                    Some((Fate::Divided, mother)) => {
                        let pushed = (spot.centre - mother.expected.centre).squared() / 2.0;
                        Some((spot, Some(mother.lead.number), 2.0 * odds.spread.place + pushed))
                    }
                    Some(_) => None,
                }
            }));
        let mut fates = fates.into_iter();
        self.tracks.retain_mut(|track| match fates.next() {
            Some(Fate::Linked(pair)) => {
                let spot = grid.spots[pair.column];
                track.follow(spot);
                track.lead.visit(visit(&spot), keeps_tails);
                outcome.tracks[spot.index] = track.lead.number;
                outcome.ended.extend(lost_from_clump(track).map(|it| it.record(Ending::Merged)));
                true
            }
            Some(Fate::Missed) if track.misses < MOST_MISSES => {
                track.misses += 1;
                true
            }
            Some(Fate::Missed) => {
                outcome.lose(track);
                false
            }
            Some(Fate::Divided) => {
                outcome.divisions += 1;
                outcome.ended.push(track.lead.record(Ending::Divided));
                false
            }
            Some(Fate::Regrouped) | None => false,
        });
        newcomers.sort_by_key(|(spot, ..)| spot.index);
        for (spot, parent, variance) in newcomers {
            *last_number += 1;
            let mut cell = Cell::new(*last_number, parent, *spot, variance, visit(spot));
            cell.visit(visit(spot), keeps_tails);
            outcome.tracks[spot.index] = cell.number;
            outcome.appeared += u64::from(parent.is_none() && previous.is_some());
            self.tracks.push(Track::of(cell));
        }
        outcome.ended.sort_by_key(|record| record.number);
        outcome
    }

    /// The number and the latest places of each track that is in the latest frame.
    pub fn tails(&self) -> impl Iterator<Item = (u64, impl Iterator<Item = [f64; 3]>)> {
        let seen = self.tracks.iter().filter(|track| track.misses == 0);
        seen.map(|track| (track.lead.number, track.lead.tail.iter().copied()))
    }

    /// Ends all tracks.
    pub fn finish(self) -> Vec<TrackRecord> {
        let cells = self.tracks.iter().flat_map(Track::cells);
        let mut records = Vec::from_iter(cells.map(|cell| cell.record(Ending::End)));
        records.sort_by_key(|record| record.number);
        records
    }

    fn spot_of(&self, index: usize, detection: &Detection) -> Spot {
        let area = f64::from(detection.area.max(1));
        let radius =
            if self.rules.is_volume { (0.75 * area / PI).cbrt() } else { (area / PI).sqrt() };
        let brightness = Some(detection.brightness).filter(|it| it.abs() < 1e100).unwrap_or(0.0);
        Spot {
            centre: Vector(detection.centre),
            area,
            radius,
            brightness,
            is_cut: self.edges.cut(detection),
            index,
        }
    }

    /// Moves the tracks to where they are expected, and gives the odds and the drift for this frame.
    fn predict(&mut self, grid: &Grid, elapsed: f64) -> (Odds, Vector) {
        let persistence = self.motion.persistence();
        self.tracks.iter_mut().for_each(|track| track.advance(elapsed, persistence));
        let (learnt, max_step) = (self.motion.spread, self.rules.max_step);
        let (usual, variance) = (self.latest_drift * elapsed, learnt.map(|it| it.place * elapsed));
        let (drift, nearest) = drift::find(&self.tracks, grid, usual, variance, max_step * elapsed);
        // The nearest spots show at once if this frame has changed more than those before.
        let now = Spread::of(&nearest).map(|it| Spread { place: it.place / elapsed, ..it });
        let spread = match learnt {
            Some(learnt) if nearest.len() < drift::LEAST_AGREEING => learnt,
            Some(learnt) => learnt.combine(now.unwrap_or(learnt), |old, new| old.max(0.6 * new)),
            None => now.unwrap_or_default(),
        };
        let odds = Odds::new(spread, grid, max_step);
        for track in &mut self.tracks {
            track.shift(drift);
            track.variance = odds.variance_of(track);
        }
        (odds, drift)
    }

    /// Many links give the drift more exactly than the few that found it.
    fn learn(&mut self, fates: &[Fate], grid: &Grid, drift: Vector, elapsed: f64) {
        let sample = fates.iter().enumerate().step_by(fates.len().div_ceil(LEARNT_LINKS).max(1));
        let links = sample.filter_map(|(track, fate)| match fate {
            Fate::Linked(pair) => Some((track, grid.spots[pair.column])),
            _ => None,
        });
        let step_of = |(track, spot): (usize, Spot)| spot.centre - self.tracks[track].seen.centre;
        let steps =
            Vec::from_iter(links.clone().filter(|it| self.tracks[it.0].misses == 0).map(step_of));
        let rest = if steps.len() < drift::LEAST_AGREEING {
            Vector::default()
        } else {
            Vector::median(&steps)
        };
        self.tracks.iter_mut().for_each(|track| track.shift(rest));
        self.drift += drift + rest;
        self.latest_drift = (drift + rest) * elapsed.recip();
        self.motion.learn(links.map(|(track, spot)| (&self.tracks[track], spot)));
    }
}

/// Takes the smallest hidden cell out of a clump that has long been too small to hold it.
fn lost_from_clump(track: &mut Track) -> Option<Cell> {
    if track.shrunk_for <= LONGEST_SHRUNK {
        return None;
    }
    track.shrunk_for = 0;
    let area = |at: &usize| track.hidden[*at].spot.area;
    let smallest = (0..track.hidden.len()).min_by(|a, b| area(a).total_cmp(&area(b)))?;
    Some(track.hidden.remove(smallest))
}

impl Outcome {
    fn lose(&mut self, track: &Track) {
        self.vanished += track.cells().count() as u64;
        self.ended.extend(track.cells().map(|cell| cell.record(Ending::Vanished)));
    }
}
