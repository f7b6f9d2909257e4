//! Decides what has become of each track in a new frame.
//!
//! An optimal assignment links tracks with blobs one to one. Where that leaves a track or a blob
//! without a good partner, a division, a meeting or a parting takes the place of the links that it
//! outweighs. What is then left over is assigned again.

use super::assignment::{Pair, Pairs};
use super::blob::{Blob, Grid};
use super::odds::Odds;
use super::track::{Cell, Track};
use super::vector::Vector;

/// Nearly all links are this short. They are assigned first, which spares most of the search.
const USUAL_DEVIATIONS: f64 = 6.0;
/// The most blobs that the assignment chooses among for one track.
const MOST_CANDIDATES: usize = 10;
/// How many neighbours are tried for a division or a meeting.
const NEIGHBOURS: usize = 6;
/// A larger clump takes no more cells, since every way to part it is tried.
const MOST_IN_CLUMP: usize = 6;
/// Each round joins or parts two, so three can meet at once.
const ROUNDS: usize = 2;

#[derive(Clone, Copy)]
pub(super) enum Fate {
    Missed,
    /// With the logarithm of the link's odds.
    Linked(Pair),
    Divided,
    /// Its cells have gone into other tracks.
    Regrouped,
}

/// Blobs are numbered as in the grid.
#[derive(Clone, Copy)]
enum Event {
    Division { track: usize, blobs: [usize; 2] },
    Parting { track: usize, blobs: [usize; 2] },
    Meeting { tracks: [usize; 2], blob: usize },
}

pub(super) struct Linking<'a> {
    pub tracks: &'a mut Vec<Track>,
    /// For each track.
    pub fates: Vec<Fate>,
    /// For each blob: its track, or its mother.
    pub owners: Vec<Option<usize>>,
    /// Whether some search was cut short.
    pub was_crowded: bool,
    grid: &'a Grid,
    odds: &'a Odds,
    drift: Vector,
    step: u64,
}

impl<'a> Linking<'a> {
    /// Tracks for new clumps, and for the parts of old ones, are added to `tracks`.
    pub fn solve(
        tracks: &'a mut Vec<Track>,
        grid: &'a Grid,
        odds: &'a Odds,
        drift: Vector,
        step: u64,
    ) -> Self {
        let (fates, owners) = (vec![Fate::Missed; tracks.len()], vec![None; grid.items.len()]);
        let mut linking =
            Self { tracks, fates, owners, was_crowded: false, grid, odds, drift, step };
        linking.assign_the_rest(USUAL_DEVIATIONS);
        linking.assign_the_rest(f64::INFINITY);
        let mut changed = 0..linking.tracks.len();
        for _ in 0..ROUNDS {
            let mut events = linking.possible_events(changed.start);
            events.sort_by(|a, b| b.0.total_cmp(&a.0));
            let mut has_changed = false;
            for (_, log_odds, event) in events {
                if log_odds > linking.loss_by(event) {
                    linking.apply(event);
                    has_changed = true;
                }
            }
            if has_changed {
                linking.assign_the_rest(f64::INFINITY);
            }
            changed = changed.end..linking.tracks.len();
            if changed.is_empty() {
                break;
            }
        }
        linking
    }

    /// Among the blobs that are at most so many standard deviations from where a track is expected.
    fn assign_the_rest(&mut self, deviations: f64) {
        let is_open = |&track: &usize| matches!(self.fates[track], Fate::Missed);
        let open = Vec::from_iter((0..self.tracks.len()).filter(is_open));
        let (mut pairs, mut near, mut row) = (Pairs::default(), Vec::new(), Vec::new());
        for track in open.iter().map(|&index| &self.tracks[index]) {
            let ahead = (track.expected.centre - track.seen.centre).length();
            let reach = self.odds.max_step * track.elapsed.sqrt()
                + (ahead + self.drift.length()).min(self.odds.max_step);
            let reach = reach.min(deviations * track.variance.sqrt());
            self.was_crowded |= !self.grid.list_near(track.expected.centre, reach, &mut near);
            row.clear();
            for &column in near.iter().filter(|&&blob| self.owners[blob].is_none()) {
                let blob = &self.grid.items[column];
                if self.odds.is_in_reach(track, blob.centre, self.drift)
                    && let odds @ 1.0.. = self.odds.link(track, blob)
                {
                    row.push(Pair { column, gain: odds.ln() });
                }
            }
            if row.len() > MOST_CANDIDATES {
                row.select_nth_unstable_by(MOST_CANDIDATES, |a, b| b.gain.total_cmp(&a.gain));
                row.truncate(MOST_CANDIDATES);
            }
            pairs.add_row(&row);
        }
        for (track, pair) in open.into_iter().zip(pairs.solve(self.owners.len())) {
            if let Some(pair) = pair {
                (self.fates[track], self.owners[pair.column]) = (Fate::Linked(pair), Some(track));
            }
        }
    }

    /// Those that gain anything, with that gain and the logarithm of their odds. Each has one of the
    /// tracks from `first_new` on.
    fn possible_events(&self, first_new: usize) -> Vec<(f64, f64, Event)> {
        let is_weak =
            Vec::from_iter(self.fates.iter().zip(&*self.tracks).map(|(fate, track)| match fate {
                Fate::Missed => true,
                Fate::Linked(pair) => self.odds.is_weak(track, pair.gain),
                Fate::Divided | Fate::Regrouped => false,
            }));
        let is_blob_weak = |blob: usize| self.owners[blob].is_none_or(|track| is_weak[track]);
        let mut events = Vec::new();
        let mut consider = |event, odds: &dyn Fn() -> f64| {
            let loss = self.loss_by(event);
            if loss.is_finite() {
                let log_odds = odds().ln();
                events.extend((log_odds > loss).then_some((log_odds - loss, log_odds, event)));
            }
        };
        // A track that splits or meets another fits no single blob well.
        let weak = (0..self.tracks.len()).filter(|&track| is_weak[track]);
        let mut weak_tracks = Grid::default();
        weak_tracks.fill(weak.clone().map(|index| Blob { index, ..self.tracks[index].expected }));
        for index in weak {
            let (track, blobs) = (&self.tracks[index], &self.grid.items);
            let reach = self.odds.max_step * track.elapsed.sqrt() + track.seen.radius;
            let near = self.grid.nearest(track.expected.centre, reach, NEIGHBOURS);
            for (place, &first) in near.iter().enumerate() {
                let seconds = near[..place].iter().filter(|_| index >= first_new);
                for &second in seconds.filter(|&&it| is_blob_weak(first) && is_blob_weak(it)) {
                    let pair = [&blobs[first], &blobs[second]];
                    let blobs = [first, second];
                    if track.is_clump() {
                        let event = Event::Parting { track: index, blobs };
                        consider(event, &|| self.odds.parting(track, pair).0);
                    }
                    if track.may_be_one_cell() {
                        let event = Event::Division { track: index, blobs };
                        consider(event, &|| self.odds.division(track, pair, self.step));
                    }
                }
            }
            let touching = 3.0 * track.seen.radius + 4.0 * track.variance.sqrt();
            let others = weak_tracks.nearest(track.expected.centre, touching, NEIGHBOURS);
            let others = others.into_iter().map(|it| weak_tracks.items[it].index);
            let unlinked = others.filter(|&it| it != index);
            for &blob in near.iter().filter(|&&it| {
                (blobs[it].centre - track.expected.centre).length() < touching + blobs[it].radius
            }) {
                let partners =
                    unlinked.clone().filter(|_| is_blob_weak(blob)).chain(self.owners[blob]);
                for other in partners.filter(|&it| it != index && it.max(index) >= first_new) {
                    let pair = [track, &self.tracks[other]];
                    if pair.iter().map(|it| it.hidden.len() + 1).sum::<usize>() <= MOST_IN_CLUMP {
                        consider(Event::Meeting { tracks: [index, other], blob }, &|| {
                            self.odds.meeting(pair, &blobs[blob])
                        });
                    }
                }
            }
        }
        events
    }

    /// The tracks whose links an event would undo, each once.
    fn displaced_by(&self, event: Event) -> impl Iterator<Item = usize> + use<> {
        let all = match event {
            Event::Division { track, blobs: [a, b] } | Event::Parting { track, blobs: [a, b] } => {
                [Some(track), self.owners[a], self.owners[b]]
            }
            Event::Meeting { tracks: [a, b], blob } => [Some(a), Some(b), self.owners[blob]],
        };
        (0..3).filter(move |&at| !all[..at].contains(&all[at])).filter_map(move |at| all[at])
    }

    fn loss_by(&self, event: Event) -> f64 {
        let loss = |track: usize| match self.fates[track] {
            Fate::Missed => 0.0,
            Fate::Linked(pair) => pair.gain,
            Fate::Divided | Fate::Regrouped => f64::INFINITY,
        };
        self.displaced_by(event).map(loss).sum()
    }

    fn apply(&mut self, event: Event) {
        for track in self.displaced_by(event) {
            if let Fate::Linked(pair) = std::mem::replace(&mut self.fates[track], Fate::Missed) {
                self.owners[pair.column] = None;
            }
        }
        match event {
            Event::Parting { track, blobs } => {
                let clump = self.tracks[track].clone();
                let (_, bits) = self.odds.parting(&clump, blobs.map(|it| &self.grid.items[it]));
                for (blob, bits) in blobs.into_iter().zip([bits, !bits]) {
                    let cells = clump.cells().zip(0..).filter(|(_, bit)| bits >> bit & 1 == 1);
                    self.regroup(
                        &[track],
                        cells.map(|(cell, _)| cell.clone()).collect(),
                        clump.part(bits),
                        blob,
                    );
                }
            }
            Event::Division { track, blobs } => {
                self.fates[track] = Fate::Divided;
                blobs.into_iter().for_each(|blob| self.owners[blob] = Some(track));
            }
            Event::Meeting { tracks, blob } => {
                let mut pair = tracks.map(|it| &self.tracks[it]);
                pair.sort_by(|a, b| b.seen.area.total_cmp(&a.seen.area));
                let cells = pair.iter().flat_map(|it| it.cells()).cloned().collect();
                let across = pair[1].seen.centre - pair[0].seen.centre;
                self.regroup(&tracks, cells, pair[0].expected.join(pair[1].expected), blob)
                    .across = across;
            }
        }
    }

    /// Makes a track of `cells`, which were in `sources`, and links it with `blob`.
    fn regroup(
        &mut self,
        sources: &[usize],
        mut cells: Vec<Cell>,
        expected: Blob,
        blob: usize,
    ) -> &mut Track {
        sources.iter().for_each(|&source| self.fates[source] = Fate::Regrouped);
        let lead = cells.remove(0);
        let drifted = lead.velocity.unwrap_or_default();
        let seen = Blob { centre: expected.centre - drifted, ..expected };
        let mut track = Track { seen, expected, elapsed: 1.0, hidden: cells, ..Track::of(lead) };
        track.variance = self.odds.variance_of(&track) + (0.2 * expected.radius).powi(2);
        let gain = self.odds.link(&track, &self.grid.items[blob]).ln().max(0.0);
        self.owners[blob] = Some(self.tracks.len());
        self.fates.push(Fate::Linked(Pair { column: blob, gain }));
        let index = self.tracks.len();
        self.tracks.push(track);
        &mut self.tracks[index]
    }
}
