//! The primitives that every back end implements.

use std::sync::Arc;

use super::ColorTable;
use crate::frame::{Extent, Layout, Pixels, Window};
use crate::settings::SaveStep;

/// All that a back end does with a frame of one layout.
#[derive(Debug, Clone)]
pub(crate) struct Program {
    pub layout: Layout,
    /// The part of the frame that planes and masks cover.
    pub window: Window,
    pub chains: Vec<Chain>,
}

impl Program {
    pub fn extent(&self) -> Extent {
        Extent { width: self.window.width, height: self.window.height, depth: self.layout.depth }
    }
}

/// The steps that count one thing. Each reads or replaces the chain's one plane or its one mask,
/// and the set pixels of the last mask are counted.
#[derive(Debug, Clone)]
pub(crate) struct Chain {
    pub steps: Vec<Step>,
    /// For the log.
    pub threshold: Option<f64>,
}

#[derive(Debug, Clone)]
pub(crate) enum Step {
    /// Frame to plane.
    Extract(Select),
    /// Frame to mask.
    Classify(Test),
    /// Mask to mask.
    Morph(Morph),
    /// Hands a copy of the plane or the mask to the host.
    Tap(Tap),
}

impl Step {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Extract(_) => "extract",
            Self::Classify(_) => "classify",
            Self::Morph(Morph { gather: Gather::All, .. }) => "erode",
            Self::Morph(_) => "dilate",
            Self::Tap(_) => "tap",
        }
    }

    /// What the step replaces.
    pub fn writes(&self) -> Option<Operand> {
        match self {
            Self::Extract(_) => Some(Operand::Plane),
            Self::Classify(_) | Self::Morph(_) => Some(Operand::Mask),
            Self::Tap(_) => None,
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

/// The keys from `low` to `high`; none if `low` is the greater.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct KeyRange {
    pub low: u32,
    pub high: u32,
}

impl KeyRange {
    pub const EMPTY: Self = Self { low: 1, high: 0 };

    #[inline(always)]
    pub fn contains(self, key: u32) -> bool {
        self.low <= key && key <= self.high
    }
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
