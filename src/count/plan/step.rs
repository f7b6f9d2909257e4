//! The primitives that every back end implements.

use std::sync::Arc;

use super::model::{FindDepth, Normalize};
use super::{AutoThreshold, ColorTable, KeyRange, Narrow, Split};
use crate::frame::Pixels;
use crate::settings::SaveStep;

#[derive(Debug, Clone)]
pub(crate) enum Step {
    /// Frame to plane.
    Extract(Select),
    Narrow(Narrow),
    /// Plane to plane.
    Correct(Correct),
    Smooth(Smooth),
    TopHat(TopHat),
    /// To the levels that a model takes.
    Normalize(Normalize),
    FindDepth(FindDepth),
    /// Plane to mask.
    Threshold(KeyRange),
    AutoThreshold(AutoThreshold),
    /// Sets the keys whose bits are set in this table of 65,536.
    Lookup(Arc<[u64]>),
    /// Frame to mask.
    Classify(Test),
    /// Mask to mask.
    Morph(Morph),
    /// Sets the background that cannot reach an edge without a diagonal step.
    FillHoles,
    /// Hands a copy of the plane or the mask to the host.
    Tap(Tap),
    /// Hands a picture of the mask to the host.
    Paint(Paint),
}

impl Step {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Extract(_) => "extract",
            Self::Narrow(_) => "narrow",
            Self::Correct(_) => "correct",
            Self::Smooth(_) => "smooth",
            Self::TopHat(_) => "top-hat",
            Self::Normalize(_) => "normalize",
            Self::FindDepth(_) => "model",
            Self::Threshold(_) | Self::AutoThreshold(_) => "threshold",
            Self::Lookup(_) => "look up",
            Self::FillHoles => "fill holes",
            Self::Classify(_) => "classify",
            Self::Morph(Morph { gather: Gather::All, .. }) => "erode",
            Self::Morph(_) => "dilate",
            Self::Tap(_) => "tap",
            Self::Paint(_) => "paint",
        }
    }

    /// What the step replaces.
    pub fn writes(&self) -> Option<Operand> {
        match self {
            Self::Extract(_)
            | Self::Narrow(_)
            | Self::Correct(_)
            | Self::Smooth(_)
            | Self::TopHat(_)
            | Self::Normalize(_)
            | Self::FindDepth(_) => Some(Operand::Plane),
            Self::Threshold(_)
            | Self::AutoThreshold(_)
            | Self::Lookup(_)
            | Self::Classify(_)
            | Self::Morph(_)
            | Self::FillHoles => Some(Operand::Mask),
            Self::Tap(_) | Self::Paint(_) => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operand {
    Plane,
    Mask,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Tap {
    pub operand: Operand,
    pub purpose: Purpose,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Save(SaveStep),
    /// To check the step of this name.
    Verify(&'static str),
    /// For the host to split a stack's objects by a model's depth, or cells by their channel. It is
    /// the chain's last step.
    Split,
}

/// The RGBA colours of an overlay, in which a pixel is set if it is in any plane of the mask.
/// Clear pixels are transparent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Paint {
    pub fill: [u8; 4],
    /// Of set pixels that share a side with a clear one, or with the outside.
    pub edge: [u8; 4],
}

/// How a pixel becomes one value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Select {
    /// One of the frame's channels; red, green or blue for colour.
    Channel(usize),
    Max,
    Luma,
}

impl Select {
    #[inline(always)]
    pub fn luma([red, green, blue]: [u32; 3]) -> u32 {
        (9798 * red + 19_235 * green + 3735 * blue + 16_384) >> 15
    }

    /// The selected key of one pixel of the frame.
    #[inline]
    pub fn key(self, pixels: &Pixels<'_>, (x, y, z): (usize, usize, usize)) -> u32 {
        match self {
            Self::Channel(channel) if pixels.layout.is_converted() => {
                pixels.color(x, y, z)[channel]
            }
            Self::Channel(channel) => pixels.key(x, y, z, channel),
            Self::Max => pixels.color(x, y, z).into_iter().fold(0, u32::max),
            Self::Luma => Self::luma(pixels.color(x, y, z)),
        }
    }
}

/// Subtracts each pixel's dark level, multiplies by its gain, and takes the difference from its
/// reference.
#[derive(Clone)]
pub(crate) struct Correct {
    /// For one plane of the window: the reference in the high half and the dark level in the low,
    /// and the gain.
    pub pixels: Arc<[[u32; 2]]>,
    /// The greatest result.
    pub ceiling: u32,
}

impl Correct {
    pub const UNIT_GAIN: u32 = 1 << 16;

    #[inline(always)]
    pub fn apply(&self, key: u16, [levels, gain]: [u32; 2]) -> u16 {
        let product = u64::from(key.saturating_sub(levels as u16)) * u64::from(gain);
        (((product + (1 << 15)) >> 16) as u32).min(self.ceiling).abs_diff(levels >> 16) as u16
    }
}

impl std::fmt::Debug for Correct {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Correct(up to {})", self.ceiling)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Axis {
    X,
    Y,
}

/// A weighted sum along one axis, shifted right with rounding. Edge pixels repeat outwards.
#[derive(Debug, Clone)]
pub(crate) struct Smooth {
    pub axis: Axis,
    /// An odd number of them, centred on the pixel.
    pub weights: Arc<[u32]>,
    pub shift: u32,
}

/// The plane less its grey opening by a square, of which only the part inside the plane counts.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TopHat {
    pub radius: usize,
    /// To keep dark detail instead: how far the plane lies below its closing is taken from this.
    pub dark_detail: Option<u16>,
}

/// Finds the objects of the last mask, and measures them.
#[derive(Debug, Clone, Default)]
pub(crate) struct Label {
    /// Along how many axes at once a neighbour may be offset.
    pub rank: u32,
    /// Whether the host needs the runs as well as the sums.
    pub keep_runs: bool,
    /// How connected pixels are cut into several objects. Not for stacks.
    pub split: Option<Split>,
    /// Whether each object's outline is traced. Not for stacks.
    pub outlines: bool,
    /// Whether the chain's intensities are summed over each object. Not for 32-bit samples.
    pub brightness: bool,
}

/// Which pixels are set.
#[derive(Debug, Clone)]
pub(crate) enum Test {
    Range {
        select: Select,
        keys: KeyRange,
    },
    /// Each channel is shifted right by `shift`, and held to 255, before it is looked up.
    Colors {
        table: Arc<ColorTable>,
        shift: u32,
    },
}

/// Erosion or dilation: each pixel gathers those at the offsets that `spans` cover.
#[derive(Debug, Clone)]
pub(crate) struct Morph {
    pub gather: Gather,
    /// What the pixels beyond the edges count as.
    pub outside: bool,
    /// Sorted by `dz`, then by `len`.
    pub spans: Arc<[Span]>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Gather {
    /// Set if all are set.
    All,
    /// Set if any is set.
    Any,
}

/// `len` offsets side by side, from `dx` rightwards. All lie within 31 pixels.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Span {
    pub dx: i32,
    pub dy: i32,
    pub dz: i32,
    pub len: i32,
}
