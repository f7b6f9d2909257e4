//! The one matrix product that both passes through a convolution are made of. It reads its factors
//! where they lie, so no patches of an image are copied.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16};

/// The columns of a product are a multiple of this.
pub(super) const LANES: usize = 16;
/// The sums of this many rows stay in the registers of AVX2 and of NEON.
const ROWS: usize = 6;

/// Where the factors lie. Each row's sum runs over all `stretches`, with `len` terms in each.
pub(super) struct Product<'a> {
    /// Where each row starts, in the left factor and in the result.
    pub rows: &'a [[usize; 2]],
    pub columns: usize,
    /// Where each stretch starts, in a row of the left factor and in the right factor.
    pub stretches: &'a [[usize; 2]],
    pub len: usize,
    /// From one term to the next, in the left factor and in the right one.
    pub steps: [usize; 2],
}

impl Product<'_> {
    pub fn add_to(&self, result: &mut [f32], left: &[f32], right: &[f32]) {
        dispatch!(Level::new(), simd => self.add_all(simd, result, [left, right]));
    }

    #[inline(always)]
    fn add_all<S: Simd>(&self, simd: S, result: &mut [f32], factors: [&[f32]; 2]) {
        // AVX-512 has the registers for two vectors of columns at once.
        let paired = if S::f32s::LEN == LANES { self.columns / (2 * LANES) * 2 * LANES } else { 0 };
        for rows in self.rows.chunks(ROWS) {
            for column in (0..paired).step_by(2 * LANES) {
                self.add_block::<S, 2>(simd, (rows, column), result, factors);
            }
            for column in (paired..self.columns).step_by(LANES) {
                self.add_block::<S, 1>(simd, (rows, column), result, factors);
            }
        }
    }

    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "plain loops are unrolled in any build")]
    fn add_block<S: Simd, const VECTORS: usize>(
        &self,
        simd: S,
        (rows, column): (&[[usize; 2]], usize),
        result: &mut [f32],
        [left, right]: [&[f32]; 2],
    ) {
        let reach = (self.len - 1) * self.steps[0] + 1;
        let mut sums = [[f32x16::splat(simd, 0.0); VECTORS]; ROWS];
        for &[in_left, in_right] in self.stretches {
            let mut lines = [&left[..0]; ROWS];
            for row in 0..ROWS {
                lines[row] = &left[rows[row.min(rows.len() - 1)][0] + in_left..][..reach];
            }
            let (mut at, mut place) = (0, in_right + column);
            while at < reach {
                let line = &right[place..place + VECTORS * LANES];
                for vector in 0..VECTORS {
                    let factor = f32x16::from_slice(simd, &line[vector * LANES..][..LANES]);
                    for row in 0..ROWS {
                        sums[row][vector] = factor.mul_add(lines[row][at], sums[row][vector]);
                    }
                }
                (at, place) = (at + self.steps[0], place + self.steps[1]);
            }
        }
        for row in 0..ROWS {
            let Some(&[_, start]) = rows.get(row) else { break };
            for vector in 0..VECTORS {
                let own = &mut result[start + column + vector * LANES..][..LANES];
                (sums[row][vector] + f32x16::from_slice(simd, own)).store_slice(own);
            }
        }
    }
}
