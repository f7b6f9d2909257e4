//! Counting the objects that cross a line, each once.
//!
//! `docs/tracking.md` gives the rules.

mod bounds;
mod clump;
mod doubts;
mod flow;
mod judging;
mod matching;
mod movement;
mod particle;
mod point;
#[cfg(test)]
mod scene;
#[cfg(test)]
mod tests;
mod trajectory;

use bounds::Bounds;
use doubts::{Doubts, Incidents};
use flow::Flow;
use matching::Matching;
pub(crate) use particle::Sighting;
use particle::{Grid, Particle};
use point::Point;
use trajectory::Trajectory;

/// Over more missing frames than this, the motion so far says too little.
const MAX_GAP: u64 = 10;
/// How many newcomers are compared with an object that has vanished.
const MAX_LOOKALIKES: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct CountingLine {
    /// 0 for the line `x = position`, 1 for `y = position`.
    pub axis: usize,
    pub position: f64,
}

/// Follows objects through a run. It remembers only those of the last few frames.
pub(crate) struct Crossings {
    line: CountingLine,
    max_step: f64,
    total: u64,
    doubts: Doubts,
    /// The gaps that were bridged, by their length from 1.
    gaps: [Incidents; MAX_GAP as usize],
    /// The first frame of this series and the latest, counted or not.
    start: Option<u64>,
    end: u64,
    /// The first and the latest frame of it that were counted.
    counted: Option<[u64; 2]>,
    is_second_frame: bool,
    tracks: Vec<Trajectory>,
    flow: Flow,
    bounds: Bounds,
    grid: Grid,
    matching: Matching,
}

impl Crossings {
    /// `max_step` is the furthest that an object moves from one frame to the next.
    pub fn new(line: CountingLine, max_step: f64) -> Self {
        Self {
            line,
            max_step,
            total: 0,
            doubts: Doubts::default(),
            gaps: Default::default(),
            start: None,
            end: 0,
            counted: None,
            is_second_frame: false,
            tracks: Vec::new(),
            flow: Flow::new(),
            bounds: Bounds::new(),
            grid: Grid::default(),
            matching: Matching::default(),
        }
    }

    /// Takes the next counted frame, and returns how many objects crossed in it. A jump in `frame`
    /// is a gap.
    pub fn advance(&mut self, frame: u64, sightings: &[Sighting]) -> u64 {
        let CountingLine { axis, position } = self.line;
        let place = |[x, y]: [f64; 2]| match axis {
            0 => Point { along: x - position, across: y },
            _ => Point { along: y - position, across: x },
        };
        self.grid.fill(sightings.iter().filter_map(|sighting| Particle::of(sighting, place)));
        self.bounds.include(self.grid.bounds.map(|[along, across]| Point { along, across }));
        let previous = self.counted.map(|[_, last]| last);
        self.include_frames(frame, 1);
        let frames = previous.map_or(1, |previous| frame.saturating_sub(previous).max(1));
        self.pass_time(frame, frames);
        self.flow.guess_velocities(&mut self.tracks, &self.grid, self.max_step);
        self.matching.pair(&self.tracks, &self.grid, self.max_step);
        if self.matching.was_crowded {
            self.doubts.crowds.note(frame);
        }
        clump::carry_all(
            &mut self.tracks,
            &self.grid,
            &mut self.matching,
            frames as f64,
            self.max_step,
        );
        let newcomers = self.follow_matches(frame);
        let crossed = self.count();
        self.give_up_on_missing(&newcomers);
        self.tracks
            .extend(newcomers.iter().map(|particle| Trajectory::new(particle, previous.is_some())));
        self.is_second_frame = previous.is_none();
        self.total += crossed;
        crossed
    }

    /// Notes that the series has these frames, whether or not they are counted. A gap at its start
    /// or end would not show otherwise.
    pub fn include_frames(&mut self, first: u64, count: u64) {
        self.start.get_or_insert(first);
        self.end = first.saturating_add(count.saturating_sub(1));
    }

    /// The frames that follow show another place. Only the total and the doubts carry over.
    pub fn end_series(&mut self) {
        let (total, doubts) = (self.total, self.judge_end());
        *self = Self { total, doubts, ..Self::new(self.line, self.max_step) };
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    /// Sentences for the summary on why the total is uncertain. None if it is sound.
    pub fn doubts(&self) -> Vec<String> {
        self.judge_end().sentences(self.max_step)
    }

    fn pass_time(&mut self, frame: u64, frames: u64) {
        self.counted.get_or_insert([frame; 2])[1] = frame;
        match frames - 1 {
            0 => {}
            missing @ ..=MAX_GAP => self.gaps[missing as usize - 1].note(frame),
            _ => {
                self.doubts.wide_gaps.note(frame);
                self.tracks.clear();
                // What crossed before now is not doubted twice.
                (self.start, self.counted) = (Some(frame), Some([frame; 2]));
            }
        }
        self.tracks.iter_mut().for_each(|track| track.elapsed += frames as f64);
    }

    /// Returns the particles that are no known object, in order across the channel.
    fn follow_matches(&mut self, frame: u64) -> Vec<Particle> {
        let mut newcomers = Vec::new();
        for (particle, claim) in self.grid.items.iter().zip(&self.matching.claims) {
            match claim {
                None => newcomers.push(*particle),
                Some(claim) if claim.is_shared => {}
                Some(claim) => {
                    let track = &mut self.tracks[claim.track];
                    track.follow(particle);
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
        for track in self.tracks.iter_mut().filter(|track| track.has_crossed()) {
            track.count();
            crossed += 1;
        }
        crossed
    }

    fn give_up_on_missing(&mut self, newcomers: &[Particle]) {
        let mut doubts = std::mem::take(&mut self.doubts);
        // From the back, so that what is moved into a removed track's place is already dealt with.
        for index in (0..self.tracks.len()).rev().filter(|&at| !self.matching.is_matched[at]) {
            let track = &mut self.tracks[index];
            track.misses += 1;
            // Of those in the first frame, some are about to leave, with no motion to tell by.
            if track.misses == 1 && !self.is_second_frame {
                track.may_have_leapt = has_lookalike_beyond(track, newcomers, self.max_step);
            }
            if track.is_given_up() {
                let track = self.tracks.swap_remove(index);
                self.judge_loss(&track, &mut doubts);
            }
        }
        self.doubts = doubts;
    }
}

/// Whether one of the `newcomers` could be this object, after a step too long to match.
fn has_lookalike_beyond(track: &Trajectory, newcomers: &[Particle], max_step: f64) -> bool {
    let Point { along, across } = track.position;
    let is_leaving = track.is_trusted() && track.velocity.along * along > 0.0;
    if track.is_counted || is_leaving {
        return false;
    }
    let first = newcomers.partition_point(|particle| particle.centre.across < across - max_step);
    newcomers[first..]
        .iter()
        .take(MAX_LOOKALIKES)
        .take_while(|particle| particle.centre.across <= across + max_step)
        .any(|particle| particle.centre.side() != track.position.side() && track.is_like(particle))
}
