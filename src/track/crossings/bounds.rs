//! The part of the frame in which objects have been seen.

use super::point::Point;

/// By how many pixels jitter may turn the end of a path aside.
const PATH_ERROR: f64 = 1.0;

pub(super) struct Bounds {
    least: Point,
    greatest: Point,
}

impl Bounds {
    pub fn new() -> Self {
        Self { least: Point::both(f64::INFINITY), greatest: Point::both(f64::NEG_INFINITY) }
    }

    pub fn include(&mut self, [least, greatest]: [Point; 2]) {
        (self.least, self.greatest) = (self.least.min(least), self.greatest.max(greatest));
    }

    /// How far it reaches from the line on one [side](Point::side).
    pub fn depth(&self, side: bool) -> f64 {
        if side { self.greatest.along } else { -self.least.along }.max(0.0)
    }

    /// Whether `path`, extended from `position` either way, meets the line in view. A slanting
    /// flow takes objects in and out by the sides, and those never do.
    pub fn meets_line(&self, position: Point, path: Point, slack: f64) -> bool {
        let lengths = -position.along / path.along;
        let margin = slack + PATH_ERROR * lengths.abs();
        (self.least.across - margin..=self.greatest.across + margin)
            .contains(&(position.across + path.across * lengths))
    }
}
