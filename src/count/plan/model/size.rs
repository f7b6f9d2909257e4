//! How the size network's outputs vote for a frame's diameter. `models/integer.py` is the definition.

use std::ops::Range;

use super::{FindDepth, Resampling, TOP_ACTIVATION, TrainedModel};
use crate::frame::Extent;

/// For each output of the size network, how many pixels inside nuclei have it.
pub(crate) type Votes = [u32; TOP_ACTIVATION as usize + 1];

/// When the middle quarter of a plane's rows decides alone, which saves most of the network's work.
#[derive(Debug, Clone, Copy)]
pub(crate) struct MiddleBand {
    pub least_rows: usize,
    /// The least sum of the votes' weights.
    pub least_weight: u32,
    /// Grain and noise vote for small diameters, so only the whole plane may decide on one.
    pub least_diameter: u32,
}

impl MiddleBand {
    /// About fifty nuclei that are 28 pixels across have this weight.
    pub const USUAL: Self = Self { least_rows: 256, least_weight: 1 << 22, least_diameter: 12 };
}

/// One in so many votes lie below the diameter. In a stack each nucleus also shows as a wider haze in
/// other planes, so the lower third decides.
pub(crate) fn deciding_share(planes: usize) -> u32 {
    if planes > 1 { 3 } else { 2 }
}

impl TrainedModel {
    /// The median of the nuclei's diameters, and the weight of all votes. Without any, the diameter
    /// is the model's own.
    ///
    /// A nucleus votes by its width. By area a few giants would win, and by number the specks would.
    fn diameter_from(&self, votes: &Votes, planes: usize) -> (u32, u64) {
        let weight =
            |(&pixels, &diameter): (&u32, &u8)| u64::from(pixels) * (65_536 / u64::from(diameter));
        let mut weights = votes.iter().zip(&self.size_diameters).map(weight);
        let (total, mut passed) = (weights.clone().sum(), 0);
        let median = weights.position(|weight| {
            passed += weight;
            passed > total / u64::from(deciding_share(planes))
        });
        (median.map_or(self.diameter, |output| self.size_diameters[output].into()), total)
    }
}

impl FindDepth {
    /// The rows of the size network's input: those of the middle band, if the plane is tall enough to
    /// have one, and all of them. The planes of a stack are taken as one tall plane, without a band.
    pub fn voting_rows(&self, extent: Extent) -> (Option<Range<usize>>, Range<usize>) {
        let all = Resampling { len: extent.rows(), step: self.model.size_step }.resampled_len();
        let block = self.model.size.coarsest_scale();
        let len = all / 4 / block * block;
        let start = (all - len) / 2 / block * block;
        ((extent.depth == 1 && len >= self.band.least_rows).then_some(start..start + len), 0..all)
    }

    /// `votes_in` runs the size network on some rows of its input, as if there were no others.
    pub fn find_diameter<E>(
        &self,
        extent: Extent,
        mut votes_in: impl FnMut(Range<usize>) -> Result<Votes, E>,
    ) -> Result<u32, E> {
        let (band, all) = self.voting_rows(extent);
        if let Some(rows) = band {
            let (diameter, weight) = self.model.diameter_from(&votes_in(rows)?, 1);
            if weight >= self.band.least_weight.into() && diameter >= self.band.least_diameter {
                return Ok(diameter);
            }
        }
        Ok(self.model.diameter_from(&votes_in(all)?, extent.depth).0)
    }
}
