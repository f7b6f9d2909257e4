//! One object, followed from frame to frame.

use super::movement::{AGE_OF_DIRT, Movement};
use super::particle::Particle;
use super::point::Point;

/// However small an object is, its centre may wander this many pixels without going anywhere.
const LEAST_SLACK: f64 = 4.0;
/// The least and the greatest weight of the latest step in an object's velocity.
const VELOCITY_GAINS: [f64; 2] = [0.1, 0.5];
/// In pixels a frame. Anything slower may be jitter.
pub(super) const LEAST_FLOW: f64 = 0.5;
/// An object is given up after it was not found in this many counted frames in a row.
const MAX_MISSES: u32 = 5;
/// With fewer sightings, it may be a speck or a fragment.
const SIGHTINGS_TO_TRUST: u32 = 3;

pub(super) struct Trajectory {
    pub position: Point,
    /// Pixels a frame. Until the second sighting it is a guess.
    pub velocity: Point,
    pub radius: f64,
    /// Frames since it was at `position`.
    pub elapsed: f64,
    pub sightings: u32,
    /// Counted frames in a row in which it was not found.
    pub misses: u32,
    pub is_counted: bool,
    /// When it went missing, something like it appeared beyond the line.
    pub may_have_leapt: bool,
    /// It came into view during the run, and it is not yet known which way it goes.
    pub is_arriving: bool,
    /// The centre of the particle that it shared with others, if it has not been seen alone since.
    pub clump: Option<Point>,
    pub origin: Point,
    /// Frames from `origin` to `position`.
    pub age: f64,
    /// It has been further from its origin than jitter explains.
    pub has_travelled: bool,
    movement: Movement,
    /// Its only step so far is what one would expect of a moving object.
    is_first_step_likely: bool,
    /// It was counted on that step, and no other has borne it out.
    is_count_unproven: bool,
}

impl Trajectory {
    pub fn new(particle: &Particle, is_arriving: bool) -> Self {
        Self {
            position: particle.centre,
            velocity: Point::default(),
            radius: particle.radius,
            elapsed: 0.0,
            sightings: 1,
            misses: 0,
            is_counted: false,
            may_have_leapt: false,
            is_arriving,
            clump: None,
            origin: particle.centre,
            age: 0.0,
            has_travelled: false,
            movement: Movement::new(particle.centre),
            is_first_step_likely: false,
            is_count_unproven: false,
        }
    }

    pub fn is_new(&self) -> bool {
        self.sightings == 1
    }

    pub fn is_trusted(&self) -> bool {
        self.sightings >= SIGHTINGS_TO_TRUST
    }

    pub fn is_given_up(&self) -> bool {
        self.misses > MAX_MISSES
    }

    /// Whether it is known to move, however slowly.
    pub fn is_under_way(&self) -> bool {
        self.is_trusted() && self.has_travelled && !self.movement.is_unproven()
    }

    /// Whether its velocity says something about the flow.
    pub fn is_flowing(&self) -> bool {
        self.is_under_way() && self.velocity.length_squared() >= LEAST_FLOW * LEAST_FLOW
    }

    pub fn path(&self) -> Point {
        self.position - self.origin
    }

    /// How far its centre can move through a change of outline alone.
    pub fn slack(&self) -> f64 {
        self.radius.max(LEAST_SLACK)
    }

    pub fn expected(&self) -> Point {
        self.position + self.velocity * self.elapsed
    }

    pub fn is_like(&self, particle: &Particle) -> bool {
        (self.radius - particle.radius).abs() <= 0.5 + 0.2 * self.radius
    }

    /// It was seen by itself, as `particle`.
    pub fn follow(&mut self, particle: &Particle) {
        if self.is_trusted() && !self.has_travelled && !self.is_like(particle) {
            // Something has stuck to it or come off it, which moves the centre but not the object.
            let shift = particle.centre - self.position;
            if shift.length() <= self.radius.max(particle.radius) && self.age >= AGE_OF_DIRT {
                (self.origin, self.position) = (particle.centre, particle.centre);
                self.movement = Movement::new(particle.centre);
            }
        }
        // One that appears during the run may be a speck lighting up, unless it goes with the flow.
        self.is_first_step_likely = self.is_new()
            && (!self.is_arriving || particle.centre.is_within(self.slack(), self.expected()));
        self.move_to(particle.centre);
        (self.radius, self.clump) = (particle.radius, None);
        self.sightings = self.sightings.saturating_add(1);
    }

    pub fn move_to(&mut self, position: Point) {
        self.movement.step([self.position, position], self.elapsed, self.slack(), self.is_new());
        self.is_count_unproven &= self.movement.is_unproven();
        self.age += self.elapsed;
        self.velocity = if self.has_travelled {
            let latest = (position - self.position) * self.elapsed.recip();
            // A short step is mostly jitter, so a slow object's velocity is averaged for longer,
            // unless it has plainly changed.
            let [least, greatest] = VELOCITY_GAINS;
            let is_steady = latest.is_within(LEAST_SLACK / 2.0, self.velocity);
            let gain = if is_steady { least * self.velocity.length() } else { greatest };
            let gain = gain.clamp(least, greatest);
            self.velocity + (latest - self.velocity) * gain
        } else {
            // Over its whole life, the jitter of stuck dirt averages out.
            (position - self.origin) * self.age.recip()
        };
        self.has_travelled |= !position.is_within(self.slack(), self.origin);
        (self.position, self.elapsed, self.misses) = (position, 0.0, 0);
        self.may_have_leapt = false;
    }

    /// It has stayed in a clump that took it off its own course.
    pub fn ride(&mut self, position: Point, velocity: Point) {
        self.move_to(position);
        (self.velocity, self.movement) = (velocity, Movement::new(position));
    }

    /// Whether it has only moved away from the line, and so fast that it was on the other side
    /// within `frames` before it was first seen.
    pub fn began_past_line(&self, frames: f64) -> bool {
        let progress = if self.origin.side() { self.path().along } else { -self.path().along };
        !self.is_counted
            && self.is_under_way()
            && progress > self.slack()
            && self.origin.along.abs() * self.age < progress * frames
    }

    /// Whether it was first seen so closely past the line that it must have crossed unseen.
    pub fn began_just_past_line(&self) -> bool {
        !self.is_counted
            && self.origin.side() == (self.velocity.along > 0.0)
            && self.origin.along.abs() <= 2.0 * self.slack() + self.velocity.along.abs()
    }

    pub fn has_crossed(&self) -> bool {
        self.would_cross_at(self.position)
            && (!self.movement.is_unproven() || self.is_first_step_likely)
    }

    pub fn count(&mut self) {
        (self.is_counted, self.is_count_unproven) = (true, self.movement.is_unproven());
    }

    /// Whether it got over the line by a step that may have been from one speck to another.
    pub fn is_crossing_unproven(&self) -> bool {
        self.is_count_unproven || self.would_cross_at(self.position)
    }

    /// Whether being at `position` would count it.
    pub fn would_cross_at(&self, position: Point) -> bool {
        !self.is_counted
            && position.side() != self.origin.side()
            && (position.along - self.origin.along).abs() > self.slack()
    }
}
