//! Whether the planes of a z-stack are kept or projected.

use crate::error::Result;
use crate::frame::{Layout, Model};
use crate::settings::{Projection, SourceSettings};

/// What becomes of a stack's planes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reduction {
    Volume,
    Maximum,
}

impl Reduction {
    /// `None` where each plane is a frame.
    pub fn of(settings: &SourceSettings) -> Option<Self> {
        match settings.project {
            Some(Projection::Max) => Some(Self::Maximum),
            None => settings.is_volume().then_some(Self::Volume),
        }
    }

    /// The option that asks for it.
    pub fn option(self) -> &'static str {
        match self {
            Self::Volume => "--volume",
            Self::Maximum => "--project",
        }
    }

    /// The layout of the frame that `depth` such planes make.
    pub fn layout(self, plane: &Layout, depth: usize) -> Result<Layout> {
        let mut layout = plane.clone();
        match self {
            Self::Volume if depth == 1 => {}
            Self::Volume => {
                let stride = plane.byte_len.next_multiple_of(plane.sample.bytes());
                layout.depth = depth;
                layout.plane_stride = stride as isize;
                layout.byte_len = stride.saturating_mul(depth);
            }
            Self::Maximum => {
                if plane.is_converted() || plane.bit_packing.is_some() || plane.depth > 1 {
                    let model = if plane.is_converted() { Model::Rgb } else { plane.model.clone() };
                    layout = Layout::planar(plane.width, plane.height, model, plane.sample)?;
                    (layout.bits, layout.calibration) = (plane.bits, plane.calibration);
                }
                layout.calibration.plane_spacing = None;
            }
        }
        layout.checked()
    }
}
