//! Telling an object that moves from specks that show in turn.
//!
//! One speck going dark as another lights up looks like a step. Only a second step the same way
//! shows that something moves.

use super::point::Point;

/// Frames that an object must have stayed in its place to be taken for stuck.
pub(super) const AGE_OF_DIRT: f64 = 10.0;
/// The least cosine of the angle between two steps that go the same way.
const SAME_WAY: f64 = 0.8;

pub(super) struct Movement {
    /// Where it came to when it last moved by more than jitter.
    place: Point,
    /// Frames since then.
    rest: f64,
    /// A sudden step that no other has borne out yet.
    leap: Option<Point>,
}

impl Movement {
    pub fn new(place: Point) -> Self {
        Self { place, rest: 0.0, leap: None }
    }

    pub fn is_unproven(&self) -> bool {
        self.leap.is_some()
    }

    /// Takes a step that lasted `frames`. Up to `slack` pixels are jitter.
    #[inline]
    pub fn step(&mut self, [from, to]: [Point; 2], frames: f64, slack: f64, is_first: bool) {
        if to.is_within(slack, self.place) {
            self.rest += frames;
            return;
        }
        let step = to - from;
        let may_be_leap = match self.leap {
            Some(leap) => {
                self.rest >= AGE_OF_DIRT
                    || step.dot(leap) < SAME_WAY * step.length() * leap.length()
            }
            // At this speed it would not have stayed in its place for so long.
            None => {
                is_first || (step * self.rest).length_squared() > (2.0 * slack * frames).powi(2)
            }
        };
        let leap = (may_be_leap && !to.is_within(slack, from)).then_some(step);
        *self = Self { place: to, rest: 0.0, leap };
    }
}
