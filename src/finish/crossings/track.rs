//! One object, followed from frame to frame.

use super::grid::Spot;
use super::point::Point;

/// However small an object is, its centre may wander this many pixels without going anywhere.
const LEAST_SLACK: f64 = 4.0;
/// The least and the greatest weight of the latest step in an object's velocity.
const VELOCITY_GAINS: [f64; 2] = [0.1, 0.5];
/// In pixels a frame. Anything slower may be jitter.
pub(super) const LEAST_FLOW: f64 = 0.5;
/// Frames that an object must have stayed in its place to be taken for stuck.
const AGE_OF_DIRT: f64 = 10.0;
/// With fewer sightings, it may be a speck or a fragment.
const SIGHTINGS_TO_TRUST: u32 = 3;

pub(super) struct Track {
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
    origin: Point,
    /// Frames from `origin` to `position`.
    age: f64,
    /// It has been further from its origin than jitter explains.
    has_travelled: bool,
}

impl Track {
    pub fn new(spot: &Spot, is_arriving: bool) -> Self {
        Self {
            position: spot.centre,
            velocity: Point::default(),
            radius: spot.radius,
            elapsed: 0.0,
            sightings: 1,
            misses: 0,
            is_counted: false,
            may_have_leapt: false,
            is_arriving,
            origin: spot.centre,
            age: 0.0,
            has_travelled: false,
        }
    }

    pub fn is_new(&self) -> bool {
        self.sightings == 1
    }

    pub fn is_trusted(&self) -> bool {
        self.sightings >= SIGHTINGS_TO_TRUST
    }

    /// Whether its velocity says something about the flow.
    pub fn is_flowing(&self) -> bool {
        self.is_trusted() && self.has_travelled && self.velocity.length() >= LEAST_FLOW
    }

    /// How far its centre can move through a change of outline alone.
    pub fn slack(&self) -> f64 {
        self.radius.max(LEAST_SLACK)
    }

    pub fn expected(&self) -> Point {
        self.position + self.velocity * self.elapsed
    }

    pub fn is_like(&self, spot: &Spot) -> bool {
        (self.radius - spot.radius).abs() <= 0.5 + 0.2 * self.radius
    }

    /// It was seen by itself, as `spot`.
    pub fn follow(&mut self, spot: &Spot) {
        if self.is_trusted() && !self.has_travelled && !self.is_like(spot) {
            // Something has stuck to it or come off it, which moves the centre but not the object.
            let shift = spot.centre - self.position;
            if shift.length() <= self.radius.max(spot.radius) && self.age >= AGE_OF_DIRT {
                (self.origin, self.position) = (spot.centre, spot.centre);
            }
        }
        self.move_to(spot.centre);
        self.radius = spot.radius;
        self.sightings = self.sightings.saturating_add(1);
    }

    pub fn move_to(&mut self, position: Point) {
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

    /// Whether it was first seen so closely past the line that it must have crossed unseen.
    pub fn began_just_past_line(&self) -> bool {
        !self.is_counted
            && self.origin.side() == (self.velocity.along > 0.0)
            && self.origin.along.abs() <= 2.0 * self.slack() + self.velocity.along.abs()
    }

    /// Whether being at `position` would count it.
    pub fn would_cross_at(&self, position: Point) -> bool {
        !self.is_counted
            && position.side() != self.origin.side()
            && (position.along - self.origin.along).abs() > self.slack()
    }
}
