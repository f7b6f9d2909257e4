//! A plan, fitted to one layout of frame.

use std::ops::RangeInclusive;

use super::{Correct, Label, RegionMap, Select, Step};
use crate::frame::{Calibration, Extent, Layout, Pixels, Sample, Window};

/// All that is done with a frame of one layout.
#[derive(Debug, Clone)]
pub(crate) struct Program {
    pub layout: Layout,
    /// The part of the frame that planes and masks cover.
    pub window: Window,
    pub chains: Vec<Chain>,
    pub scale: Calibration,
    pub regions: Option<RegionMap>,
}

impl Program {
    pub fn extent(&self) -> Extent {
        Extent { width: self.window.width, height: self.window.height, depth: self.layout.depth }
    }
}

/// How one thing is counted.
#[derive(Debug, Clone)]
pub(crate) struct Chain {
    /// Each reads or replaces the chain's one plane or its one mask. The set pixels of the last
    /// mask are counted.
    pub steps: Vec<Step>,
    /// How the back end then finds that mask's objects, if they are wanted.
    pub label: Option<Label>,
    /// What the host then does with them.
    pub objects: Option<ObjectRules>,
    pub intensity: Intensity,
    /// Those of `--measure`.
    pub other_intensities: Vec<Intensity>,
    /// What the keys of the last plane, and so of an automatic threshold, stand for.
    pub sample: Sample,
    /// The threshold, where it is fixed.
    pub threshold: Option<f64>,
}

impl Chain {
    /// The value that an automatic threshold's key stands for.
    pub fn value_of(&self, key: i32) -> f64 {
        f64::from(key) - f64::from(self.sample.sign_bit())
    }
}

#[derive(Debug, Clone)]
pub(crate) struct ObjectRules {
    pub is_measured: bool,
    pub split: bool,
    pub sizes: RangeInclusive<u64>,
    pub exclude_edges: bool,
}

/// The value that is measured at a pixel: corrected, but not smoothed.
#[derive(Debug, Clone)]
pub(crate) struct Intensity {
    pub select: Select,
    pub correct: Option<Correct>,
    pub sample: Sample,
}

impl Intensity {
    /// At a point of the window.
    #[inline]
    pub fn at(
        &self,
        pixels: &Pixels<'_>,
        window: &Window,
        (x, y, z): (usize, usize, usize),
    ) -> f64 {
        let key = self.select.key(pixels, (window.left + x, window.top + y, z));
        let corrected = |correct: &Correct| {
            correct.apply(key as u16, correct.pixels[y * window.width + x]).into()
        };
        self.sample.value(self.correct.as_ref().map_or(key, corrected))
    }
}
