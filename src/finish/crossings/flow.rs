//! How the liquid moves, as a first guess for objects that have no motion of their own yet.

use super::grid::Grid;
use super::point::Point;
use super::track::Track;

/// Flow is slower near the walls, so it is kept for strips of this many pixels.
const LANE_WIDTH: f64 = 16.0;
const LANES: usize = 512;
/// Bounds the work of a vote.
const MAX_VOTERS: usize = 48;
const MAX_STEPS_PER_VOTER: usize = 24;
/// Steps that differ by no more than this many pixels are the same step.
const SAME_STEP: f64 = 2.0;
/// Fewer objects agree on a step by chance.
const LEAST_VOTES: usize = 4;

pub(super) struct Flow {
    lanes: Vec<Option<Point>>,
    overall: Option<Point>,
    /// The most pixels a frame that any object has made along the channel.
    pub top_speed: f64,
}

impl Flow {
    pub fn new() -> Self {
        Self { lanes: vec![None; LANES], overall: None, top_speed: 0.0 }
    }

    fn lane(position: Point) -> usize {
        (position.across / LANE_WIDTH) as u32 as usize % LANES
    }

    pub fn at(&self, position: Point) -> Option<Point> {
        self.lanes[Self::lane(position)].or(self.overall)
    }

    pub fn learn(&mut self, track: &Track) {
        self.lanes[Self::lane(track.position)] = Some(track.velocity);
        let overall = self.overall.get_or_insert(track.velocity);
        *overall = *overall + (track.velocity - *overall) * 0.125;
        self.top_speed = self.top_speed.max(track.velocity.along.abs());
    }

    pub fn is_known(&self) -> bool {
        self.overall.is_some()
    }
}

/// The velocity that takes the most new objects to a sighting. At the start nothing has a motion
/// so far, and in a crowd the nearest sighting is often another object's.
pub(super) fn vote(tracks: &[Track], grid: &Grid, max_step: f64) -> Option<Point> {
    let voters = || tracks.iter().filter(|track| track.is_new() && track.misses == 0);
    let mut steps = Vec::new();
    for track in voters().step_by(voters().count().div_ceil(MAX_VOTERS).max(1)) {
        let (limit, reach) = (steps.len() + MAX_STEPS_PER_VOTER, max_step * track.elapsed);
        grid.search(track.position, reach, |_, spot| {
            let is_near = spot.centre.is_within(reach, track.position);
            if is_near && track.is_like(spot) && steps.len() < limit {
                steps.push((spot.centre - track.position) * track.elapsed.recip());
            }
        });
    }
    // Standing still is tried for each new object anyway.
    steps.retain(|step| step.length() > SAME_STEP);
    let votes = |step: Point| steps.iter().filter(|other| other.is_within(SAME_STEP, step)).count();
    let tally: Vec<_> = steps.iter().map(|&step| (step, votes(step))).collect();
    let most = tally.iter().map(|&(_, votes)| votes).max().filter(|&most| most >= LEAST_VOTES)?;
    // Evenly spaced objects fit several steps about as well, of which the shortest is likeliest.
    let leaders = tally.iter().filter(|&&(_, votes)| 4 * votes >= 3 * most);
    leaders.map(|&(step, _)| step).min_by(|a, b| a.length().total_cmp(&b.length()))
}
