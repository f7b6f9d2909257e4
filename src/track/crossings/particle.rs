//! The objects of one frame, as seen from the counting line.

use super::super::grid::{self, Placed};
use super::point::Point;

/// One object in one frame.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Sighting {
    pub centre: [f64; 2],
    pub area: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Particle {
    pub centre: Point,
    /// That of a disc with the same area.
    pub radius: f64,
}

pub(super) type Grid = grid::Grid<Particle>;

impl Particle {
    /// `None` if the sighting has no place.
    pub fn of(sighting: &Sighting, place: impl Fn([f64; 2]) -> Point) -> Option<Self> {
        let radius = (f64::from(sighting.area) * std::f64::consts::FRAC_1_PI).sqrt();
        let is_placed = sighting.centre.iter().all(|at| at.is_finite());
        is_placed.then(|| Self { centre: place(sighting.centre), radius })
    }
}

impl Placed for Particle {
    fn place(&self) -> [f64; 2] {
        self.centre.into()
    }
}
