//! Counting the objects that cross a line, each once.
//!
//! `docs/flow.md` gives the rules. Nothing here imports from the rest of the crate, so that the
//! benchmark can include it without its being public.

mod clump;
mod doubts;
mod flow;
mod grid;
mod matching;
mod point;
#[cfg(test)]
mod tests;
mod track;

use doubts::Doubts;
use flow::Flow;
use grid::{Grid, Spot};
use matching::Matching;
use point::Point;
use track::Track;

/// In pixels a frame.
pub(crate) const DEFAULT_MAX_STEP: f64 = 30.0;
/// Over more missing frames than this, the motion so far says too little.
const MAX_GAP: u64 = 10;
/// An object is given up after it was not found in this many counted frames in a row.
const MAX_MISSES: u32 = 5;
/// How many newcomers are compared with an object that has vanished.
const MAX_LOOKALIKES: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Line {
    /// 0 for the line `x = position`, 1 for `y = position`.
    pub axis: usize,
    pub position: f64,
}

/// One object in one frame.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Sighting {
    pub centre: [f64; 2],
    pub area: u32,
}

/// Follows objects through a run. It remembers only those of the last few frames.
pub(crate) struct Crossings {
    line: Line,
    max_step: f64,
    total: u64,
    doubts: Doubts,
    previous_frame: Option<u64>,
    is_second_frame: bool,
    tracks: Vec<Track>,
    flow: Flow,
    /// How far before and beyond the line objects have been seen.
    view: [f64; 2],
    grid: Grid,
    matching: Matching,
}

impl Crossings {
    /// `max_step` is the furthest that an object moves from one frame to the next.
    pub fn new(line: Line, max_step: f64) -> Self {
        Self {
            line,
            max_step,
            total: 0,
            doubts: Doubts::default(),
            previous_frame: None,
            is_second_frame: false,
            tracks: Vec::new(),
            flow: Flow::new(),
            view: [0.0; 2],
            grid: Grid::default(),
            matching: Matching::default(),
        }
    }

    /// Takes the next counted frame, and returns how many objects crossed in it. A jump in `frame`
    /// is a gap.
    pub fn advance(&mut self, frame: u64, sightings: &[Sighting]) -> u64 {
        let Line { axis, position } = self.line;
        self.grid.fill(sightings, |[x, y]| match axis {
            0 => Point { along: x - position, across: y },
            _ => Point { along: y - position, across: x },
        });
        let previous = self.previous_frame.replace(frame);
        self.pass_time(frame, previous.map_or(1, |previous| frame.saturating_sub(previous).max(1)));
        self.guess_velocities();
        self.matching.pair(&self.tracks, &self.grid, self.max_step);
        if self.matching.was_crowded {
            self.doubts.crowds.note(frame);
        }
        self.carry_clumps();
        let newcomers = self.follow_matches();
        let crossed = self.count();
        self.give_up_on_missing(frame, &newcomers);
        self.tracks.extend(newcomers.iter().map(Track::new));
        self.is_second_frame = previous.is_none();
        self.total += crossed;
        crossed
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    /// Sentences for the summary on why the total is uncertain. None if it is sound.
    pub fn doubts(&self) -> Vec<String> {
        self.doubts.sentences(self.max_step)
    }

    fn pass_time(&mut self, frame: u64, frames: u64) {
        let [least, greatest] = self.grid.bounds;
        self.view = [self.view[0].max(-least.along), self.view[1].max(greatest.along)];
        // An object has to be seen on both sides, and may have passed one of them unseen.
        let could_slip_by = self.flow.top_speed * frames as f64 > self.view[0].min(self.view[1])
            && self.view.iter().all(|&extent| extent > 0.0);
        let missing = frames - 1;
        if missing > MAX_GAP || (missing > 0 && could_slip_by) {
            self.doubts.wide_gaps.note(frame);
        }
        if missing > MAX_GAP {
            self.tracks.clear();
        }
        self.tracks.iter_mut().for_each(|track| track.elapsed += frames as f64);
    }

    fn guess_velocities(&mut self) {
        let needs_vote = !self.flow.is_known();
        let voted = needs_vote.then(|| flow::vote(&self.tracks, &self.grid, self.max_step));
        for track in self.tracks.iter_mut().filter(|track| track.is_new()) {
            track.velocity = self.flow.at(track.position).or(voted.flatten()).unwrap_or_default();
        }
    }

    /// Finds the tracks that are hidden in another's spot, which then count as matched.
    fn carry_clumps(&mut self) {
        let Matching { claims, is_matched, .. } = &mut self.matching;
        let largest_radius = self.grid.spots.iter().map(|spot| spot.radius).fold(0.0, f64::max);
        let mut hidden: Vec<(usize, usize)> = (0..self.tracks.len())
            .filter(|&track| !is_matched[track])
            .filter_map(|track| {
                Some((clump::hiding_place(&self.tracks[track], &self.grid, largest_radius)?, track))
            })
            .collect();
        hidden.sort_unstable();
        for group in hidden.chunk_by(|a, b| a.0 == b.0) {
            let spot = group[0].0;
            let Some(claim) = &mut claims[spot] else { continue };
            let others = group.iter().map(|&(_, track)| track);
            let members: Vec<_> =
                [claim.track].into_iter().chain(others).take(clump::MAX_MEMBERS).collect();
            clump::carry(&mut self.tracks, &members, &self.grid.spots[spot]);
            members.iter().for_each(|&member| is_matched[member] = true);
            claim.is_shared = true;
        }
    }

    /// Returns the spots that are no known object, in order across the channel.
    fn follow_matches(&mut self) -> Vec<Spot> {
        let mut newcomers = Vec::new();
        for (spot, claim) in self.grid.spots.iter().zip(&self.matching.claims) {
            match claim {
                None => newcomers.push(*spot),
                Some(claim) if claim.is_shared => {}
                Some(claim) => {
                    let track = &mut self.tracks[claim.track];
                    track.follow(spot);
                    if track.is_flowing() {
                        self.flow.learn(track);
                    }
                }
            }
        }
        newcomers.sort_by(|a, b| a.centre.across.total_cmp(&b.centre.across));
        newcomers
    }

    fn count(&mut self) -> u64 {
        let mut crossed = 0;
        for track in self.tracks.iter_mut().filter(|track| track.would_cross_at(track.position)) {
            track.is_counted = true;
            crossed += 1;
        }
        crossed
    }

    fn give_up_on_missing(&mut self, frame: u64, newcomers: &[Spot]) {
        let mut is_matched = self.matching.is_matched.iter();
        self.tracks.retain_mut(|track| {
            if is_matched.next() == Some(&true) {
                return true;
            }
            track.misses += 1;
            // Of those in the first frame, some are about to leave, with no motion to tell by.
            if track.misses == 1 && !self.is_second_frame {
                track.may_have_leapt = has_lookalike_beyond(track, newcomers, self.max_step);
            }
            if track.misses <= MAX_MISSES {
                return true;
            }
            let last_seen = frame.saturating_sub(track.elapsed as u64);
            if track.may_have_leapt {
                self.doubts.long_steps.note(last_seen);
            } else if track.is_flowing() && track.would_cross_at(track.expected()) {
                self.doubts.lost_at_line.note(last_seen);
            } else if track.is_counted && !track.is_trusted() {
                self.doubts.glimpses.note(last_seen);
            }
            false
        });
    }
}

/// Whether one of the `newcomers` could be this object, after a step too long to match.
fn has_lookalike_beyond(track: &Track, newcomers: &[Spot], max_step: f64) -> bool {
    let Point { along, across } = track.position;
    let is_leaving = track.is_trusted() && track.velocity.along * along > 0.0;
    if track.is_counted || is_leaving {
        return false;
    }
    let first = newcomers.partition_point(|spot| spot.centre.across < across - max_step);
    newcomers[first..]
        .iter()
        .take(MAX_LOOKALIKES)
        .take_while(|spot| spot.centre.across <= across + max_step)
        .any(|spot| spot.centre.side() != track.position.side() && track.is_like(spot))
}
