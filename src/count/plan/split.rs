//! Separating touching objects, by a watershed of a height for each pixel.
//!
//! Every pixel climbs to a peak, and those that reach the same one are a basin. Two neighbouring
//! pixels of different basins are a pass, as high as the lower of them. Basins are then merged,
//! highest pass first, unless the lower peak stands out above the pass. Among passes of one height,
//! those of the basin whose first pixel is later come first.

use std::sync::Arc;

use crate::frame::Extent;

/// How far a peak of the distance must rise above its pass, in pixels. The steps of a digital
/// outline give less.
const LEAST_PROMINENCE: f64 = 1.0;
/// The same as a share of the peak's height, since large cells have rougher outlines.
const LEAST_SHARE: f64 = 0.05;

#[derive(Debug, Clone)]
pub(crate) enum Split {
    /// `--split`. The height is the squared distance from the background, up to `u32::MAX`. What
    /// lies beyond the frame is not background, since a cell that the edge cuts goes on there.
    Necks {
        /// A peak of `400 * k` stands above a pass of `361 * k` by exactly the least share, so
        /// rounding decides. Bit `k` says whether they merge, for devices, which lack doubles.
        ties: Arc<[u32]>,
    },
    /// The height is the plane's key, which must be 0 exactly where the mask is clear.
    Depth(Prominence),
}

/// What a peak of a model's depth needs if it is to be a nucleus of its own.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Prominence {
    pub least_peak: u32,
    /// How far it must rise above its pass: in keys, and in 256ths of its height.
    pub least_rise: u32,
    pub least_share: u32,
}

impl Split {
    /// The neighbours of a pixel, each of which also stands for its opposite, and what a rise
    /// towards them is multiplied by. A diagonal step is longer by about 7 to 5.
    const NEIGHBOURS: [([i32; 2], u32); 4] =
        [([1, 0], 14), ([0, 1], 14), ([-1, 1], 10), ([1, 1], 10)];

    pub fn at_necks(extent: Extent) -> Self {
        let highest = (extent.width.pow(2) + extent.height.pow(2)).min(u32::MAX as usize);
        let merges = |k: u32| necks_merge(400_u32.saturating_mul(k), 361_u32.saturating_mul(k));
        let word = |index: u32| (0..32).map(|bit| u32::from(merges(32 * index + bit)) << bit).sum();
        Self::Necks { ties: (0..=highest as u32 / 400 / 32).map(word).collect() }
    }

    /// With `rank` 1, only pixels that share a side are neighbours.
    #[inline(always)]
    pub fn neighbours(rank: u32) -> &'static [([i32; 2], u32)] {
        &Self::NEIGHBOURS[..if rank == 1 { 2 } else { 4 }]
    }

    /// Whether a peak is merged over a pass that is no higher. If so, it is over any higher pass,
    /// and so is any lower peak.
    pub fn merges(&self, peak: u32, pass: u32) -> bool {
        match self {
            Self::Necks { .. } => necks_merge(peak, pass),
            Self::Depth(rule) => {
                let rise = peak - pass;
                peak < rule.least_peak
                    || rise < rule.least_rise
                    || 256 * rise < rule.least_share * peak
            }
        }
    }

    /// The lowest pass over which this peak is merged.
    pub fn least_pass(&self, peak: u32) -> u32 {
        let (mut low, mut high) = (0, peak);
        if let Self::Necks { .. } = self {
            // Solving for the pass leaves only the rounding to be searched.
            let radius = f64::from(peak).sqrt();
            let near =
                (radius - LEAST_PROMINENCE.max(LEAST_SHARE * radius)).max(0.0).powi(2) as u32;
            (low, high) = (near.saturating_sub(1), peak.min(near + 2));
        }
        while low < high {
            let middle = low.midpoint(high);
            if self.merges(peak, middle) { high = middle } else { low = middle + 1 }
        }
        low
    }
}

fn necks_merge(peak: u32, pass: u32) -> bool {
    let peak = f64::from(peak).sqrt();
    peak - f64::from(pass).sqrt() < LEAST_PROMINENCE.max(LEAST_SHARE * peak)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `merges` of `kernels/split.cl`. Random masks seldom reach such heights.
    #[test]
    fn the_devices_test_in_integers_equals_the_one_in_doubles() {
        let split = Split::at_necks(Extent { width: 65_535, height: 16_384, depth: 1 });
        let Split::Necks { ties } = &split else { unreachable!() };
        let in_integers = |peak: u64, pass: u64| match peak {
            ..=400 => peak <= pass || (peak - pass - 1).pow(2) < 4 * pass,
            _ if 361 * peak == 400 * pass => {
                ties[peak as usize / 400 / 32] >> (peak / 400 % 32) & 1 == 1
            }
            _ => 361 * peak < 400 * pass,
        };
        let mut rng = fastrand::Rng::with_seed(1);
        let large = (0..20_000).map(|_| rng.u32(1..)).flat_map(|peak| [peak, peak / 400 * 400]);
        for peak in (1..40_000).chain(large).chain([u32::MAX]) {
            let least = u64::from(split.least_pass(peak));
            assert!(in_integers(peak.into(), least), "{peak}");
            assert!(least == 0 || !in_integers(peak.into(), least - 1), "{peak}");
        }
    }
}
