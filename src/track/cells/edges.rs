//! Where the field ends, as the objects themselves show it.
//!
//! The frame's size is not used, since a resumed run has only the object log to go by.

use super::Detection;

/// Among fewer, objects that line up may do so by chance or by design.
const LEAST_OBJECTS: usize = 12;

#[derive(Default)]
pub(super) struct Edges {
    /// For each side, how far out any object has reached, and whether two have at once.
    sides: [Option<(i64, bool)>; 4],
}

/// How far out an object reaches on each side.
fn reaches(detection: &Detection) -> [i64; 4] {
    let [left, top, right, bottom] = detection.bounds.map(i64::from);
    [-left, -top, right, bottom]
}

impl Edges {
    pub fn learn(&mut self, detections: &[Detection]) {
        for (side, known) in self.sides.iter_mut().enumerate() {
            let all = detections.iter().map(|it| reaches(it)[side]);
            let Some(furthest) = all.clone().chain(known.map(|it| it.0)).max() else { continue };
            let is_edge =
                detections.len() >= LEAST_OBJECTS && all.filter(|&it| it == furthest).count() > 1;
            *known = Some((furthest, is_edge || *known == Some((furthest, true))));
        }
    }

    /// Whether a part of the object may lie outside the field.
    pub fn cut(&self, detection: &Detection) -> bool {
        self.sides.iter().zip(reaches(detection)).any(|(&side, reach)| side == Some((reach, true)))
    }
}
