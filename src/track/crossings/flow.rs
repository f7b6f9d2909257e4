//! How the liquid moves, as a first guess for objects that have no motion of their own yet.

use super::particle::Grid;
use super::point::Point;
use super::trajectory::Trajectory;

/// Flow is slower near the walls, so it is kept for strips of this many pixels.
const LANE_WIDTH: f64 = 16.0;
const LANES: usize = 512;
/// Bounds the work of a vote.
const MAX_VOTERS: usize = 32;
const MAX_STEPS_PER_VOTER: usize = 16;
/// A vote needs more objects than one lane has.
const LANES_PER_VOTE: usize = 2;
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

    pub fn learn(&mut self, track: &Trajectory) {
        self.lanes[Self::lane(track.position)] = Some(track.velocity);
        let overall = self.overall.get_or_insert(track.velocity);
        *overall = *overall + (track.velocity - *overall) * 0.125;
        self.top_speed = self.top_speed.max(track.velocity.along.abs());
    }

    /// Gives each new object the velocity that it most likely has.
    pub fn guess_velocities(&self, tracks: &mut [Trajectory], grid: &Grid, max_step: f64) {
        let new = tracks.iter_mut().filter(|track| track.is_new());
        if self.overall.is_some() {
            new.for_each(|track| track.velocity = self.at(track.position).unwrap_or_default());
            return;
        }
        // At the start nothing has a motion so far, and in a crowd the nearest sighting is often
        // another object's.
        let mut voters: Vec<_> = new.filter(|track| track.misses == 0).collect();
        let overall = vote(&voters, grid, max_step).unwrap_or_default();
        let strip = |track: &Trajectory| Self::lane(track.position) / LANES_PER_VOTE;
        voters.sort_by_key(|track| strip(track));
        for voters in voters.chunk_by_mut(|a, b| strip(a) == strip(b)) {
            let velocity = vote(voters, grid, max_step).unwrap_or(overall);
            voters.iter_mut().for_each(|track| track.velocity = velocity);
        }
    }
}

/// The velocity that takes the most `voters` to a sighting, if enough agree on one.
fn vote(voters: &[&mut Trajectory], grid: &Grid, max_step: f64) -> Option<Point> {
    if voters.len() < LEAST_VOTES {
        return None;
    }
    let (mut steps, mut moving_voters) = (Vec::new(), 0);
    for track in voters.iter().step_by(voters.len().div_ceil(MAX_VOTERS)) {
        let (first, reach) = (steps.len(), max_step * track.elapsed);
        grid.search(track.position, reach, |_, particle| {
            let is_near = particle.centre.is_within(reach, track.position);
            if is_near && track.is_like(particle) && steps.len() < first + MAX_STEPS_PER_VOTER {
                steps.push((particle.centre - track.position) * track.elapsed.recip());
            }
        });
        // Standing still is tried for each new object anyway, and dirt must not outvote the flow.
        if steps[first..].iter().any(|step| step.length() <= SAME_STEP) {
            steps.truncate(first);
        } else {
            moving_voters += 1;
        }
    }
    let votes = |step: Point| steps.iter().filter(|other| other.is_within(SAME_STEP, step)).count();
    let tally: Vec<_> = steps.iter().map(|&step| (step, votes(step))).collect();
    let quorum = LEAST_VOTES.max(moving_voters / 3);
    let most = tally.iter().map(|&(_, votes)| votes).max().filter(|&most| most >= quorum)?;
    // Evenly spaced objects fit several steps about as well, of which the shortest is likeliest.
    let leaders = tally.iter().filter(|&&(_, votes)| 4 * votes >= 3 * most);
    let &(winner, votes) = leaders.min_by(|a, b| a.0.length().total_cmp(&b.0.length()))?;
    let agreeing = steps.iter().filter(|step| step.is_within(SAME_STEP, winner));
    Some(agreeing.fold(Point::default(), |sum, &step| sum + step) * (votes as f64).recip())
}
