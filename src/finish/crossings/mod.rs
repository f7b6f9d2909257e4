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
mod scene;
#[cfg(test)]
mod tests;
mod track;

use doubts::{Doubts, Incidents};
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
    /// The gaps that were bridged, by their length from 1.
    gaps: [Incidents; MAX_GAP as usize],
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
            gaps: Default::default(),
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
        self.flow.guess_velocities(&mut self.tracks, &self.grid, self.max_step);
        self.matching.pair(&self.tracks, &self.grid, self.max_step);
        if self.matching.was_crowded {
            self.doubts.crowds.note(frame);
        }
        self.carry_clumps();
        let newcomers = self.follow_matches(frame);
        let crossed = self.count();
        self.give_up_on_missing(&newcomers);
        self.tracks.extend(newcomers.iter().map(|spot| Track::new(spot, previous.is_some())));
        self.is_second_frame = previous.is_none();
        self.total += crossed;
        crossed
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    /// Sentences for the summary on why the total is uncertain. None if it is sound.
    pub fn doubts(&self) -> Vec<String> {
        let mut doubts = self.doubts.clone();
        // An object must be seen on both sides, and may have passed one of them within a gap. That
        // is judged last, when most is known about the speeds and the view.
        let narrower_side = self.view[0].min(self.view[1]);
        for (frames, &gaps) in (2_u32..).zip(&self.gaps) {
            if narrower_side > 0.0 && self.flow.top_speed * f64::from(frames) > narrower_side {
                doubts.wide_gaps.add(gaps);
            }
        }
        for track in self.tracks.iter().filter(|track| track.elapsed > 0.0) {
            self.judge_loss(track, &mut doubts);
        }
        doubts.sentences(self.max_step)
    }

    fn pass_time(&mut self, frame: u64, frames: u64) {
        let [least, greatest] = self.grid.bounds;
        self.view = [self.view[0].max(-least.along), self.view[1].max(greatest.along)];
        match frames - 1 {
            0 => {}
            missing @ ..=MAX_GAP => self.gaps[missing as usize - 1].note(frame),
            _ => {
                self.doubts.wide_gaps.note(frame);
                self.tracks.clear();
            }
        }
        self.tracks.iter_mut().for_each(|track| track.elapsed += frames as f64);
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
            let joins =
                |&track: &usize| clump::can_join(&self.tracks[track], &self.tracks[claim.track]);
            let others = group.iter().map(|&(_, track)| track).filter(joins);
            let members: Vec<_> =
                [claim.track].into_iter().chain(others).take(clump::MAX_MEMBERS).collect();
            if members.len() == 1 {
                continue;
            }
            clump::carry(&mut self.tracks, &members, &self.grid.spots[spot]);
            members.iter().for_each(|&member| is_matched[member] = true);
            claim.is_shared = true;
        }
    }

    /// Returns the spots that are no known object, in order across the channel.
    fn follow_matches(&mut self, frame: u64) -> Vec<Spot> {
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
                        if std::mem::take(&mut track.is_arriving) && track.began_just_past_line() {
                            self.doubts.lost_at_line.note(frame);
                        }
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

    fn give_up_on_missing(&mut self, newcomers: &[Spot]) {
        let mut doubts = std::mem::take(&mut self.doubts);
        // From the back, so that what is moved into a removed track's place is already dealt with.
        for index in (0..self.tracks.len()).rev().filter(|&at| !self.matching.is_matched[at]) {
            let track = &mut self.tracks[index];
            track.misses += 1;
            // Of those in the first frame, some are about to leave, with no motion to tell by.
            if track.misses == 1 && !self.is_second_frame {
                track.may_have_leapt = has_lookalike_beyond(track, newcomers, self.max_step);
            }
            if track.misses > MAX_MISSES {
                let track = self.tracks.swap_remove(index);
                self.judge_loss(&track, &mut doubts);
            }
        }
        self.doubts = doubts;
    }

    /// Notes what it means for the total that this object is not seen again.
    fn judge_loss(&self, track: &Track, doubts: &mut Doubts) {
        let last_seen = self.previous_frame.unwrap_or(0).saturating_sub(track.elapsed as u64);
        if track.may_have_leapt && !self.is_at_outlet(track.position) {
            doubts.long_steps.note(last_seen);
        } else if track.is_flowing() && track.would_cross_at(track.expected()) {
            doubts.lost_at_line.note(last_seen);
        } else if track.is_counted && !track.is_trusted() {
            doubts.glimpses.note(last_seen);
        }
    }

    /// Whether the flow takes objects out of view here.
    fn is_at_outlet(&self, position: Point) -> bool {
        let to_edge = self.view[usize::from(position.side())] - position.along.abs();
        to_edge <= 2.0 * self.max_step
            && self.flow.at(position).is_some_and(|flow| flow.along * position.along > 0.0)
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
