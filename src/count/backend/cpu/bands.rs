//! Cuts an operation's output into bands of rows, for a frame that has the machine to itself.

use std::ops::Range;

use fearless_simd::Level;
use rayon::ThreadPool;
use rayon::prelude::*;

use crate::count::plan::Program;
use crate::workers::Workers;

/// A thread is worth waking for a band of this many plain pixels.
const BAND_PIXELS: usize = 1 << 19;

/// Hands bands to the workers' stand-ins.
pub(super) struct BandPool(pub Workers);

impl BandPool {
    pub fn bands(&self, level: Level, program: &Program, is_alone: bool) -> Bands<'_> {
        match (program.cost() * program.extent().pixels() / BAND_PIXELS).min(self.0.count()) {
            count @ 2.. if is_alone => Bands { count, ..self.split(level) },
            _ => Bands::whole(level),
        }
    }

    pub fn split(&self, level: Level) -> Bands<'_> {
        Bands { level, pool: self.0.band_pool(), count: self.0.count() }
    }
}

/// How the operations on one frame are run.
pub(super) struct Bands<'a> {
    pub level: Level,
    pool: Option<&'a ThreadPool>,
    pub count: usize,
}

impl Bands<'_> {
    pub fn whole(level: Level) -> Self {
        Self { level, pool: None, count: 1 }
    }

    /// More and smaller bands, so that a slow core or a crowded band holds up the others less.
    pub fn finer(&self) -> Self {
        Self { count: 8 * self.count, ..*self }
    }

    /// Runs all of a frame's operations, which then find the threads awake.
    pub fn enter<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match self.pool {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }

    /// Cuts `0..len` into a part for each band, and gives what `work` makes of each, in order.
    pub fn map<T: Send>(&self, len: usize, work: impl Fn(Range<usize>) -> T + Sync) -> Vec<T> {
        let Some(pool) = self.pool else { return vec![work(0..len)] };
        let part_len = len.div_ceil(self.count).max(1);
        let starts = (0..len.max(1)).into_par_iter().step_by(part_len).with_max_len(1);
        pool.install(|| starts.map(|start| work(start..len.min(start + part_len))).collect())
    }

    /// Calls `fill` for each band of `output`, with the numbers of its rows of `row_len` items.
    pub fn fill<T: Send>(
        &self,
        output: &mut [T],
        row_len: usize,
        fill: impl Fn(Range<usize>, &mut [T]) + Sync,
    ) {
        let rows = output.len() / row_len;
        let Some(pool) = self.pool else { return fill(0..rows, output) };
        let band_rows = rows.div_ceil(self.count).max(1);
        pool.install(|| {
            output.par_chunks_mut(band_rows * row_len).with_max_len(1).enumerate().for_each(
                |(index, band)| {
                    let first = index * band_rows;
                    fill(first..first + band.len() / row_len, band);
                },
            );
        });
    }
}
