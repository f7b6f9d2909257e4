//! What a back end gives for a frame.

use std::time::Instant;

use crate::count::plan::{Operand, Purpose};
use crate::frame::{Extent, Mask, Objects, Plane};
use crate::metrics::Timings;

#[derive(Debug)]
pub(crate) struct Output {
    /// One for each of the program's chains.
    pub chains: Vec<ChainOutput>,
    /// When the frame got a worker or a device slot.
    pub started: Instant,
    pub timings: Timings,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct ChainOutput {
    pub pixels: u64,
    /// The key that an automatic threshold came to.
    pub threshold: Option<i32>,
    /// The diameter that a model took the nuclei to have.
    pub diameter: Option<u32>,
    pub objects: Objects,
    /// What the chain's taps saw, in their order.
    pub taps: Vec<(Purpose, Snapshot)>,
    /// What the chain painted, row by row. Empty if it has no such step.
    pub overlay: Vec<[u8; 4]>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Snapshot {
    Plane(Plane),
    Mask(Mask),
}

impl ChainOutput {
    pub fn tapped(&self, purpose: Purpose) -> Option<&Snapshot> {
        self.taps.iter().find(|(own, _)| *own == purpose).map(|(_, snapshot)| snapshot)
    }

    /// Takes the depth that a model found in a stack, for the host to split its objects.
    pub fn take_depth(&mut self) -> Option<Plane> {
        let at = self.taps.iter().position(|(purpose, _)| *purpose == Purpose::Split)?;
        match self.taps.remove(at).1 {
            Snapshot::Plane(depth) => Some(depth),
            Snapshot::Mask(_) => None,
        }
    }

    /// The first thing in which this differs from the reference's output, in words.
    pub fn difference_from(&self, expected: &Self) -> Option<String> {
        if self == expected {
            return None;
        }
        if self.threshold != expected.threshold {
            return Some(format!(
                "the threshold is {:?}, not {:?}",
                self.threshold, expected.threshold
            ));
        }
        if self.diameter != expected.diameter {
            return Some(format!(
                "the diameter is {:?}, not {:?}",
                self.diameter, expected.diameter
            ));
        }
        let mut taps = self.taps.iter().zip(&expected.taps);
        Some(match taps.find(|(own, expected)| own != expected) {
            Some(((purpose, own), (_, expected))) => {
                let step = match purpose {
                    Purpose::Verify(step) => (*step).to_owned(),
                    Purpose::Save(step) => step.to_string(),
                    Purpose::Split => "model".to_owned(),
                };
                format!("after the step `{step}`, {}", own.difference_from(expected))
            }
            None if self.overlay != expected.overlay => "the overlay is wrong".to_owned(),
            None if self.pixels == expected.pixels => {
                let (own, expected) = (&self.objects, &expected.objects);
                match own.sums == expected.sums && own.runs == expected.runs {
                    true if own.peaks != expected.peaks => "a confidence is wrong".to_owned(),
                    true if own.squares != expected.squares => "an axis is wrong".to_owned(),
                    true if own.outlines == expected.outlines => "a brightness is wrong".to_owned(),
                    true => "an outline is wrong".to_owned(),
                    false => format!("{own:?} are not the reference's {expected:?}"),
                }
            }
            None => format!("{} pixels were counted, not {}", self.pixels, expected.pixels),
        })
    }
}

impl Snapshot {
    pub fn blank(operand: Operand, extent: Extent) -> Self {
        match operand {
            Operand::Plane => Self::Plane(Plane::zeros(extent)),
            Operand::Mask => Self::Mask(Mask::clear(extent)),
        }
    }

    /// A copy of the one that `operand` names.
    pub fn of(operand: Operand, plane: &Plane, mask: &Mask) -> Self {
        match operand {
            Operand::Plane => Self::Plane(plane.clone()),
            Operand::Mask => Self::Mask(mask.clone()),
        }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Plane(plane) => bytemuck::cast_slice_mut(&mut plane.keys),
            Self::Mask(mask) => bytemuck::cast_slice_mut(&mut mask.words),
        }
    }

    fn extent(&self) -> Extent {
        match self {
            Self::Plane(plane) => plane.extent,
            Self::Mask(mask) => mask.extent,
        }
    }

    fn get(&self, point: (usize, usize, usize)) -> u16 {
        match self {
            Self::Plane(plane) => plane.get(point),
            Self::Mask(mask) => mask.get(point).into(),
        }
    }

    fn difference_from(&self, expected: &Self) -> String {
        match self.extent().points().find(|&point| self.get(point) != expected.get(point)) {
            Some(point) => {
                format!("pixel {point:?} is {}, not {}", self.get(point), expected.get(point))
            }
            None => "bits outside the frame are set".into(),
        }
    }
}
