//! A trained model of nuclei, and the arithmetic on either side of its networks.
//!
//! `models/integer.py` is the definition. A plane is normalized, resampled so that its nuclei have
//! the size that the network knows, and run through it. That gives "inside" and "depth" for each
//! pixel, which are interpolated back. If the nuclei's size is not given, a second network finds it.

pub(crate) mod blocks;
mod file;
pub(crate) mod levels;
mod network;
mod size;
mod stack;

use std::ops::Range;
use std::sync::Arc;

pub(crate) use file::{DoubtLimits, ModelFile, built_in_checksum, is_former, load};
pub(crate) use levels::Normalize;
pub(crate) use network::{Layer, Network, TileSide};
pub(crate) use size::{MiddleBand, Votes, deciding_share};
pub(crate) use stack::{Sheet, are_planes_close, elongation, has_side_views};

use super::Prominence;

/// A normalized plane has the levels from 0 to this.
pub(crate) const TOP_LEVEL: u32 = 1023;
/// The values in a network go from 0 to this.
pub(crate) const TOP_ACTIVATION: u8 = 127;
/// A resampling step of one pixel.
pub(crate) const PIXEL: u32 = 64;
/// The depth at the centre of a nucleus that the model is sure of.
pub(crate) const FULL_DEPTH: u32 = 120 * 256;

pub(crate) struct TrainedModel {
    /// The network's input for each level.
    pub curve: Arc<[u8]>,
    pub cells: Network,
    /// How many pixels across `cells` expects nuclei to be.
    pub diameter: u32,
    /// Large nuclei may be this wide instead, which keeps the small things among them in sight.
    pub widest: u32,
    /// It has no layers if the model's file fixes the diameter, and is then never run.
    pub size: Network,
    pub size_step: u32,
    /// The diameter that each output of `size` stands for.
    pub size_diameters: Vec<u8>,
    pub prominence: Prominence,
    /// The least area of a nucleus: in 1024ths of the diameter squared, and in pixels.
    pub least_area: [u32; 2],
    /// The confidence that a nucleus needs unless the user gives another, in hundredths.
    pub least_confidence: u32,
}

impl TrainedModel {
    /// The same with these layers for `cells`, and without `size`.
    pub fn with_cells(&self, layers: Vec<Layer>) -> Result<Self, String> {
        let (cells, size) = (Network::new(layers)?, Network::new(Vec::new())?);
        Ok(Self {
            cells,
            size,
            curve: Arc::clone(&self.curve),
            size_diameters: Vec::new(),
            widest: self.diameter,
            ..*self
        })
    }

    /// How `cells` resamples a plane whose nuclei are this wide. It is enlarged four times at most.
    /// It is shrunk by more than 1.5 only where nuclei would otherwise be wider than `widest`.
    pub fn step_for(&self, diameter: u32) -> u32 {
        let step_to = |width: u32| (PIXEL * diameter + width / 2) / width;
        match step_to(self.diameter).min(3 * PIXEL / 2).max(step_to(self.widest)) {
            // Training interpolates every crop of nuclei, so their network knows no edge that is
            // wholly hard. One for spots needs the pixels as they are, to tell a hot one from a spot.
            PIXEL if self.diameter > 8 => PIXEL + 1,
            // The upper limit keeps the sums of resampling within 32 bits.
            step => step.clamp(PIXEL / 4, 16 * PIXEL),
        }
    }

    /// Smaller objects are not nuclei.
    pub fn least_area(&self, diameter: u32) -> u32 {
        let ([share, pixels], square) = (self.least_area, diameter * diameter);
        (share * square / 1024).max(pixels.min(square / 8))
    }
}

impl std::fmt::Debug for TrainedModel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "TrainedModel({} layers)", self.cells.layers.len())
    }
}

/// From a normalized plane or stack to each pixel's depth within its nucleus, which is 0 outside.
#[derive(Debug, Clone)]
pub(crate) struct FindDepth {
    pub model: Arc<TrainedModel>,
    /// `None` to find it in each frame.
    pub diameter: Option<u32>,
    /// Objects of a lower [confidence](confidence) do not count.
    pub least_confidence: f64,
    /// The longest side of a tile, in resampled pixels and without its margins.
    pub tile_side: usize,
    pub band: MiddleBand,
}

impl FindDepth {
    /// Large enough that the margins add little, and that a camera's frame is usually one tile.
    pub const TILE_SIDE: usize = 2304;

    /// A nucleus that the network is unsure of has no pixel inside. It is known by its core alone,
    /// which is where the depth is above this. Asking for more confidence changes no outline.
    pub fn core(&self) -> u32 {
        let hundredths = self.model.least_confidence.min((100.0 * self.least_confidence) as u32);
        FULL_DEPTH * hundredths.max(10) / 150
    }

    /// The key of a pixel from the network's two outputs, each interpolated to 256ths.
    #[inline(always)]
    pub fn key(inside: u32, depth: u32, core: u32) -> u16 {
        if inside > u32::from(TOP_ACTIVATION) * 128 || depth > core { depth as u16 + 1 } else { 0 }
    }
}

/// How sure the model is of an object whose greatest depth is `peak`, from 0 to 1. It is cut to the
/// three decimals that the log has, so that a limit can be read from there.
pub(crate) fn confidence(peak: u16) -> f64 {
    f64::from((1000 * u32::from(peak) / FULL_DEPTH).min(1000)) / 1000.0
}

/// How one axis of a plane is resampled, and brought back.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Resampling {
    /// The plane's pixels.
    pub len: usize,
    /// From one resampled pixel to the next, in 64ths of the plane's.
    pub step: u32,
}

impl Resampling {
    pub fn resampled_len(self) -> usize {
        (self.len * PIXEL as usize).div_ceil(self.step as usize)
    }

    /// The side of the box that a resampled pixel is the mean of, in 128ths of the plane's pixels.
    /// It is never under one pixel, which makes enlarging bilinear.
    pub fn box_side(self) -> u32 {
        2 * self.step.max(PIXEL)
    }

    /// The plane's pixels that a resampled one covers, each with the 128ths of it that are covered.
    /// Beyond the edge, the edge's pixel repeats.
    pub fn taps(self, at: usize) -> impl Iterator<Item = (usize, u32)> {
        let start = (2 * at as i64 + 1) * i64::from(self.step) - i64::from(self.box_side() / 2);
        let end = start + i64::from(self.box_side());
        (start >> 7..(end + 127) >> 7).map(move |pixel| {
            let covered = end.min(128 * pixel + 128) - start.max(128 * pixel);
            (pixel.clamp(0, self.len as i64 - 1) as usize, covered as u32)
        })
    }

    /// Where a pixel of the plane lies among the resampled ones, in 16ths.
    pub fn place(self, at: usize) -> usize {
        let step = self.step as usize;
        let place = (((2 * at + 1) * 8 * PIXEL as usize + step / 2) / step).saturating_sub(8);
        place.min(16 * (self.resampled_len() - 1))
    }

    /// The pixels of the plane whose places lie among these resampled ones.
    fn pixels_at(self, resampled: &Range<usize>) -> Range<usize> {
        let first = |limit: usize| {
            (0..self.len).find(|&at| self.place(at) >= 16 * limit).unwrap_or(self.len)
        };
        let is_last = resampled.end == self.resampled_len();
        first(resampled.start)..if is_last { self.len } else { first(resampled.end) }
    }
}

/// A part of a resampled plane that a network runs on at once. Each pair is along x and y.
#[derive(Clone, Copy)]
pub(crate) struct Tile<'a> {
    pub axes: [Resampling; 2],
    pub sides: [&'a TileSide; 2],
}

impl Tile<'_> {
    /// The plane's pixels that get their depth from this tile.
    pub fn own_pixels(&self) -> [Range<usize>; 2] {
        [0, 1].map(|axis| self.axes[axis].pixels_at(&self.sides[axis].own))
    }
}
