//! Places and steps, as seen from the counting line.

use std::ops::{Add, Mul, Sub};

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Point {
    /// Along the channel. The line is at 0.
    pub along: f64,
    /// Across the channel, which is along the line.
    pub across: f64,
}

impl Point {
    pub fn both(value: f64) -> Self {
        Self { along: value, across: value }
    }

    /// The line itself belongs to the side of the greater coordinates.
    pub fn side(self) -> bool {
        self.along >= 0.0
    }

    pub fn dot(self, other: Self) -> f64 {
        self.along * other.along + self.across * other.across
    }

    pub fn length_squared(self) -> f64 {
        self.dot(self)
    }

    pub fn length(self) -> f64 {
        self.length_squared().sqrt()
    }

    pub fn is_within(self, distance: f64, other: Self) -> bool {
        (self - other).length_squared() <= distance * distance
    }

    pub fn min(self, other: Self) -> Self {
        Self { along: self.along.min(other.along), across: self.across.min(other.across) }
    }

    pub fn max(self, other: Self) -> Self {
        Self { along: self.along.max(other.along), across: self.across.max(other.across) }
    }
}

impl From<Point> for [f64; 2] {
    fn from(point: Point) -> Self {
        [point.along, point.across]
    }
}

impl Add for Point {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { along: self.along + other.along, across: self.across + other.across }
    }
}

impl Sub for Point {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { along: self.along - other.along, across: self.across - other.across }
    }
}

impl Mul<f64> for Point {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self { along: self.along * factor, across: self.across * factor }
    }
}
