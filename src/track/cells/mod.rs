//! Following the cells of one position through time, with their divisions.
//!
//! `docs/tracking.md` gives the rules. Each frame is decided from the frames so far, and its numbers
//! are never changed.

mod assignment;
mod blob;
mod drift;
mod edges;
mod linking;
mod motion;
mod odds;
mod splits;
#[cfg(test)]
mod tests;
mod track;
mod vector;

use std::collections::{BTreeMap, HashMap};
use std::f64::consts::PI;

use blob::{Blob, Grid};
use edges::Edges;
use linking::{Fate, Linking};
use motion::{Motion, Spread};
use odds::Odds;
use splits::Split;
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
/// An object that shrinks to this share of its area may have lost a piece.
const SHRUNK: f64 = 0.9;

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
    /// It was seen in the last frame of its position.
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
    /// For a cell that was born by division and has divided: the steps from its birth to that of its
    /// daughters, and when they were born.
    pub cycle: Option<(u64, Moment)>,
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
    /// How many numbers turned out to be parts of one cell, and so are no tracks.
    pub withdrawn: u64,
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
    /// The objects that have come apart, and are not yet known to stay so.
    splits: Vec<Split>,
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
        let (tracks, splits, motion, edges, drift, latest_drift, steps, counted) =
            Default::default();
        Self { rules, tracks, splits, motion, edges, drift, latest_drift, steps, counted }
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
        grid.fill(detections.iter().enumerate().map(|(index, it)| self.blob_of(index, it)));
        let (odds, drift) = self.predict(&grid, elapsed as f64);
        let Linking { mut fates, owners, was_crowded, .. } =
            Linking::solve(&mut self.tracks, &grid, &odds, drift, step);
        outcome.was_crowded = was_crowded;
        self.decide_splits(&mut fates, &grid, &mut outcome);
        self.learn(&fates, &grid, drift, elapsed as f64);

        let (drift, keeps_tails) = (self.drift, self.rules.keeps_tails);
        let visit = |blob: &Blob| Visit { moment, step, centre: blob.centre, drift };
        let sources = self.sources_of(&fates, &owners, &grid);
        let (mut newcomers, mut splits) = (Vec::new(), BTreeMap::new());
        for ((blob, owner), source) in grid.items.iter().zip(owners).zip(sources) {
            let is_daughter = owner.is_some_and(|it| matches!(fates[it], Fate::Divided));
            if owner.is_some() && !is_daughter {
                continue;
            }
            let (mut parent, mut variance) = (None, 2.0 * odds.spread.place);
            if let Some(source) = source {
                let (track, mut mother) = (&self.tracks[source], self.tracks[source].lead.clone());
                let (mut parts, birth) = (Vec::new(), visit(blob));
                if let Fate::Linked(pair) = fates[source] {
                    mother.visit(visit(&grid.items[pair.column]), keeps_tails);
                    parts.push(mother.number);
                }
                parent = is_daughter.then_some(mother.number);
                // Daughters often go on moving apart.
                variance += (blob.centre - track.expected.centre).squared() / 2.0;
                let (was_whole, is_division) = (track.missed_sister.is_none(), parts.is_empty());
                let split = Split { mother, was_whole, is_division, parts, birth };
                splits.entry(source).or_insert(split);
            }
            newcomers.push((blob, source, parent, variance));
        }
        let mut fates = fates.into_iter();
        self.tracks.retain_mut(|track| match fates.next() {
            Some(Fate::Linked(pair)) => {
                let blob = grid.items[pair.column];
                track.follow(blob);
                track.lead.visit(visit(&blob), keeps_tails);
                outcome.tracks[blob.index] = track.lead.number;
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
                outcome.ended.extend(track.hidden.iter().map(|it| it.record(Ending::Merged)));
                false
            }
            Some(Fate::Regrouped) | None => false,
        });
        newcomers.sort_by_key(|(blob, ..)| blob.index);
        for (blob, source, parent, variance) in newcomers {
            *last_number += 1;
            let mut cell = Cell::new(*last_number, parent, *blob, variance, visit(blob));
            if let Some(split) = source.filter(|_| parent.is_some()).and_then(|it| splits.get(&it))
            {
                (cell.tail, cell.inherited) = (split.mother.tail.clone(), split.mother.tail.len());
            }
            cell.visit(visit(blob), keeps_tails);
            outcome.tracks[blob.index] = cell.number;
            match source.and_then(|it| splits.get_mut(&it)) {
                Some(split) => split.parts.push(cell.number),
                None => outcome.appeared += u64::from(previous.is_some()),
            }
            self.tracks.push(Track::of(cell));
        }
        self.splits.extend(splits.into_values());
        outcome.ended.sort_by_key(|record| record.number);
        outcome
    }

    /// For each blob that is a daughter, or lies where a cell has just lost a piece: that cell's track.
    fn sources_of(
        &self,
        fates: &[Fate],
        owners: &[Option<usize>],
        grid: &Grid,
    ) -> Vec<Option<usize>> {
        let has_divided = |track: &usize| matches!(fates[*track], Fate::Divided);
        let mut sources = Vec::from_iter(owners.iter().map(|owner| owner.filter(has_divided)));
        let mut near = Vec::new();
        for (index, (track, fate)) in self.tracks.iter().zip(fates).enumerate() {
            let has_shrunk = match fate {
                Fate::Linked(pair) => grid.items[pair.column].area < SHRUNK * track.seen.area,
                _ => has_divided(&index),
            };
            if has_shrunk && !track.is_clump() && track.area_before_jump.is_none() {
                grid.list_near(track.expected.centre, 1.2 * track.seen.radius, &mut near);
                for &blob in near.iter().filter(|&&blob| owners[blob].is_none()) {
                    sources[blob].get_or_insert(index);
                }
            }
        }
        sources
    }

    fn decide_splits(&mut self, fates: &mut [Fate], grid: &Grid, outcome: &mut Outcome) {
        let parts = self.splits.iter().flat_map(|split| &split.parts);
        let mut holder_of = HashMap::<_, _>::from_iter(parts.map(|&number| (number, None)));
        let current =
            self.tracks.iter().zip(&*fates).enumerate().filter(|_| !self.splits.is_empty());
        for (index, (track, _)) in current.filter(|(_, it)| !matches!(it.1, Fate::Regrouped)) {
            for cell in track.cells() {
                holder_of.entry(cell.number).and_modify(|holder| *holder = Some(index));
            }
        }
        self.splits.retain(|split| {
            let mut holders = Vec::from_iter(split.parts.iter().filter_map(|it| holder_of[it]));
            holders.sort_unstable();
            holders.dedup();
            !split.decide(&holders, &mut self.tracks, fates, grid, outcome)
        });
    }

    /// The cells that are in the latest frame. Each has its tail, if those are kept.
    pub fn seen_cells(&self) -> impl Iterator<Item = &Cell> {
        self.tracks.iter().filter(|track| track.misses == 0).map(|track| &track.lead)
    }

    /// Ends all tracks. An object that came apart in the last frame is taken to have divided.
    pub fn finish(self) -> Vec<TrackRecord> {
        let mut records = Vec::from_iter(self.splits.iter().filter_map(Split::mother_record));
        for track in &self.tracks {
            let ending = if track.misses == 0 { Ending::End } else { Ending::Vanished };
            records.push(track.lead.record(ending));
            records.extend(track.hidden.iter().map(|cell| cell.record(Ending::Merged)));
        }
        records.sort_by_key(|record| record.number);
        records
    }

    fn blob_of(&self, index: usize, detection: &Detection) -> Blob {
        let area = f64::from(detection.area.max(1));
        let radius =
            if self.rules.is_volume { (0.75 * area / PI).cbrt() } else { (area / PI).sqrt() };
        let brightness = Some(detection.brightness).filter(|it| it.abs() < 1e100).unwrap_or(0.0);
        Blob {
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
        // The nearest blobs show at once if this frame has changed more than those before.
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
            Fate::Linked(pair) => Some((track, grid.items[pair.column])),
            _ => None,
        });
        let step_of = |(track, blob): (usize, Blob)| blob.centre - self.tracks[track].seen.centre;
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
        self.motion.learn(links.map(|(track, blob)| (&self.tracks[track], blob)));
    }
}

/// Takes the smallest hidden cell out of a clump that has long been too small to hold it.
fn lost_from_clump(track: &mut Track) -> Option<Cell> {
    if track.shrunk_for <= LONGEST_SHRUNK {
        return None;
    }
    track.shrunk_for = 0;
    let area = |at: &usize| track.hidden[*at].blob.area;
    let smallest = (0..track.hidden.len()).min_by(|a, b| area(a).total_cmp(&area(b)))?;
    Some(track.hidden.remove(smallest))
}

impl Outcome {
    fn lose(&mut self, track: &Track) {
        self.vanished += track.cells().count() as u64;
        self.ended.extend(track.cells().map(|cell| cell.record(Ending::Vanished)));
    }
}
