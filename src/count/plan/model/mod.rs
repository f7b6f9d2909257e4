//! A trained model of nuclei, and the arithmetic on either side of its networks.
//!
//! `models/integer.py` is the definition. A plane is normalized, resampled so that its nuclei have
//! the size that the network knows, and run through it. That gives "inside" and "depth" for each
//! pixel, which are interpolated back. If the nuclei's size is not given, a second network finds it.

mod file;
mod network;

use std::ops::Range;
use std::sync::Arc;

pub(crate) use file::{built_in_checksum, load};
pub(crate) use network::{Layer, Network, TileSide};

use super::Prominence;

/// A normalized plane has the levels from 0 to this.
pub(crate) const TOP_LEVEL: u32 = 1023;
/// The values in a network go from 0 to this.
pub(crate) const TOP_ACTIVATION: u8 = 127;
/// A resampling step of one pixel.
const PIXEL: u32 = 64;

pub(crate) struct TrainedModel {
    /// The network's input for each level.
    pub curve: Arc<[u8]>,
    pub cells: Network,
    /// How many pixels across `cells` expects nuclei to be.
    pub diameter: u32,
    pub size: Network,
    pub size_step: u32,
    /// The diameter that each output of `size` stands for.
    pub size_diameters: Vec<u8>,
    pub prominence: Prominence,
    /// The least area of a nucleus: in 1024ths of the diameter squared, and in pixels.
    pub least_area: [u32; 2],
}

impl TrainedModel {
    /// How `cells` resamples a plane whose nuclei are this wide.
    pub fn step_for(&self, diameter: u32) -> u32 {
        (PIXEL * diameter + self.diameter / 2) / self.diameter
    }

    /// The median of the size network's outputs over the pixels that it finds inside nuclei, given
    /// how many have each output. If there are none, the model's own diameter.
    pub fn diameter_from(&self, votes: &[u32]) -> u32 {
        let middle = votes.iter().copied().map(u64::from).sum::<u64>() / 2;
        let mut passed = 0;
        let median = votes.iter().position(|&count| {
            passed += u64::from(count);
            passed > middle
        });
        median.map_or(self.diameter, |output| self.size_diameters[output].into())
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

/// From a normalized plane to each pixel's depth within its nucleus, which is 0 outside.
#[derive(Debug, Clone)]
pub(crate) struct FindDepth {
    pub model: Arc<TrainedModel>,
    /// `None` to find it in each frame.
    pub diameter: Option<u32>,
    /// The longest side of a tile, in resampled pixels and without its margins.
    pub tile_side: usize,
}

impl FindDepth {
    /// Large enough that the margins add little, and that a camera's frame is usually one tile.
    pub const TILE_SIDE: usize = 2304;

    /// The depth of a pixel from the network's two outputs, each interpolated to 256ths.
    #[inline(always)]
    pub fn key(inside: u32, depth: u32) -> u16 {
        if inside > u32::from(TOP_ACTIVATION) * 128 { depth as u16 + 1 } else { 0 }
    }
}

/// Turns a frame's keys into levels, so that neither the camera's gain nor its offset matters.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Normalization {
    low: u32,
    limit: u32,
    gain: u32,
}

impl Normalization {
    /// The least key of a 2x2 block, and the gap between its middle two. Neither can see a hot pixel.
    #[inline(always)]
    pub fn of_block([a, b]: [u16; 2], [c, d]: [u16; 2]) -> (u16, u16) {
        let (above, below) = (a.min(b), c.min(d));
        (above.min(below), above.max(below).abs_diff(a.max(b).min(c.max(d))))
    }

    /// `minima` is the histogram of the blocks' least keys, and `gaps` the sum of their gaps.
    pub fn new(minima: &[u32], gaps: u64) -> Self {
        let blocks: u64 = minima.iter().copied().map(u64::from).sum();
        let key_at = |rank: u64| {
            let mut passed = 0;
            let is_reached = |&count: &u32| {
                passed += u64::from(count);
                passed > rank
            };
            minima.iter().position(is_reached).unwrap_or(0) as u64
        };
        let (low, limit) = if blocks == 0 {
            (0, 65_535)
        } else {
            let [low, top, peak] = [blocks / 100, blocks * 998 / 1000, blocks - 1].map(key_at);
            // The percentile misses a few nuclei in a large field, so the peak has a say. It is a
            // limited one, or bright dirt would dim a full field, unless the background is flat.
            let most = if top - low > 4 { 96 * gaps / blocks } else { u64::MAX };
            let sparse = most.min((peak - low) / 2);
            // The last two keep noise and single steps of grey faint.
            (low as u32, 3 * (top - low).max(sparse).max(16 * gaps / blocks).max(16) as u32)
        };
        Self { low, limit, gain: (TOP_LEVEL << 16) / limit }
    }

    #[inline(always)]
    pub fn level(&self, key: u16) -> u16 {
        ((u32::from(key).saturating_sub(self.low).min(self.limit) * self.gain) >> 16) as u16
    }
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
