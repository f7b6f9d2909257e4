//! What one layer of a network hands to the next, and which parts of it are computed.

use std::ops::Range;

use fearless_simd::dispatch;

use super::bands::Bands;
use crate::count::plan::model::blocks::{self, SQUARE, Squares};
use crate::count::plan::model::{Network, Tile};
use crate::error::Result;
use crate::frame::reserve;

/// The most lanes of any vector.
const MOST_LANES: usize = 16;

/// By row, quad and column. Each row of a quad has a zero before it and a zero after it, and then
/// room for a vector that starts at its last column. Only the latest rows are kept.
#[derive(Default)]
pub(super) struct Activations {
    pub width: usize,
    pub height: usize,
    pub quads: usize,
    kept_rows: usize,
    words: Vec<i32>,
}

impl Activations {
    pub fn reshape(&mut self, [width, height, quads]: [usize; 3], kept_rows: usize) -> Result<()> {
        (self.width, self.height, self.quads) = (width, height, quads);
        self.kept_rows = kept_rows.min(height);
        let len = self.kept_rows * quads * self.pitch();
        reserve(&mut self.words, len)?;
        self.words.resize(self.words.len().max(len), 0);
        Ok(())
    }

    pub fn pitch(&self) -> usize {
        (self.width + MOST_LANES + 2).next_multiple_of(MOST_LANES)
    }

    /// All quads of a row, each with a pitch of its own.
    pub fn words(&self, y: usize) -> &[i32] {
        let len = self.quads * self.pitch();
        &self.words[y % self.kept_rows * len..][..len]
    }

    pub fn row(&self, y: usize, quad: usize) -> &[i32] {
        &self.words(y)[quad * self.pitch() + 1..][..self.width]
    }

    /// Has `fill` make those of `rows` that exist. It gets a row's number, its [`words`](Self::words),
    /// and some state of its band's own.
    pub fn fill<State: Default>(
        &mut self,
        bands: &Bands<'_>,
        rows: Range<usize>,
        fill: impl Fn(usize, &mut [i32], &mut State) + Sync,
    ) {
        let (width, pitch, len) = (self.width, self.pitch(), self.quads * self.pitch());
        let (mut first, end) = (rows.start, rows.end.min(self.height));
        while first < end {
            let place = first % self.kept_rows;
            let count = (end - first).min(self.kept_rows - place);
            bands.finer().fill(&mut self.words[place * len..][..count * len], len, |rows, band| {
                let mut state = State::default();
                for (y, row) in rows.zip(band.chunks_exact_mut(len)) {
                    fill(first + y, row, &mut state);
                    row.chunks_exact_mut(pitch).for_each(|it| [it[0], it[width + 1]] = [0; 2]);
                }
            });
            first += count;
        }
    }

    /// Adds activations of half the size to some rows, and holds each sum to 127.
    pub fn add_doubled(&mut self, bands: &Bands<'_>, rows: Range<usize>, half: &Self, live: &Live) {
        let pitch = self.pitch();
        self.fill(bands, rows, |y, row, ()| {
            let halves = half.words(y / 2).chunks_exact(half.pitch());
            let (quads, spans) = (row.chunks_exact_mut(pitch), live.spans(y / 2, half.height));
            dispatch!(bands.level, _ => for (words, half) in quads.zip(halves) {
                for xs in spans.clone() {
                    let pairs = words[1 + 2 * xs.start..].as_chunks_mut::<2>().0.iter_mut();
                    for (pair, &added) in pairs.zip(&half[1..][xs]) {
                        // Two activations cannot carry into the next byte.
                        let both = u64::from(added as u32).wrapping_mul(1 << 32 | 1);
                        let sums = bytemuck::cast::<_, u64>(*pair).wrapping_add(both);
                        let over = sums & 0x8080_8080_8080_8080;
                        *pair = bytemuck::cast((sums | over.wrapping_sub(over >> 7)) & 0x7f7f_7f7f_7f7f_7f7f);
                    }
                }
            });
        });
    }
}

/// For each row of [blocks] in a tile: the runs of those that are computed, and of the others that
/// border on them. The rest are never read, so they need not even be cleared.
pub(super) struct Live(Vec<[Vec<Range<usize>>; 2]>);

impl Live {
    pub fn of(bands: &Bands<'_>, network: &Network, tile: Tile<'_>, input: &Activations) -> Self {
        let side = network.coarsest_scale();
        let [columns, rows] = tile.sides.map(|it| it.whole.len() / side);
        if network.dark == 0 {
            return Self(vec![[Vec::from_iter(Some(0..columns)), Vec::new()]; rows]);
        }
        let [across, down] = [0, 1].map(|axis| {
            let whole = &tile.sides[axis].whole;
            (tile.axes[axis].resampled_len().min(whole.end) - whole.start) / SQUARE
        });
        let judge = |row: usize| {
            // For each column of squares. A sum has the total in its low half, and the gaps in its high.
            let [mut leasts, mut mosts, mut sums] = [u32::MAX, 0, 0].map(|it| vec![it; across]);
            let ys = row * side / SQUARE..down.min((row + 1) * side / SQUARE);
            for y in ys.clone() {
                let [above, below] = [0, 1].map(|half| input.row(2 * y + half, 0).as_chunks().0);
                let squares =
                    leasts.iter_mut().zip(&mut mosts).zip(&mut sums).zip(above.iter().zip(below));
                dispatch!(bands.level, _ => for (((least, most), sum), (&[a, b], &[c, d])) in squares {
                    let each = [a, b, c, d].map(|quad| Squares::middle_of(quad as u32));
                    let own = each.into_iter().fold(0, u32::wrapping_add);
                    (*least, *most) = ((*least).min(own & 0xffff), (*most).max(own & 0xffff));
                    *sum = sum.wrapping_add(own);
                });
            }
            let block = |column: usize| {
                let xs =
                    across.min(column * side / SQUARE)..across.min((column + 1) * side / SQUARE);
                Squares {
                    least: leasts[xs.clone()].iter().copied().fold(u32::MAX, u32::min),
                    most: mosts[xs.clone()].iter().copied().fold(0, u32::max),
                    total: sums[xs.clone()].iter().map(|sum| sum & 0xffff).sum(),
                    gaps: sums[xs.clone()].iter().map(|sum| sum >> 16).sum(),
                    count: (xs.len() * ys.len()) as u32,
                }
            };
            Vec::from_iter((0..columns).map(|column| block(column).is_quiet(network.dark)))
        };
        let is_quiet = bands.map(rows, |rows| Vec::from_iter(rows.map(judge))).concat();
        let runs = |row: &[bool]| {
            let runs = row.chunk_by(bool::eq).scan(0, |end, run| {
                *end += run.len();
                Some(run[0].then(|| *end - run.len()..*end))
            });
            runs.flatten().collect()
        };
        let is_live = blocks::live(&is_quiet);
        let is_dead = Vec::from_iter(is_live.iter().map(|row| row.iter().map(|it| !it).collect()));
        let rows = is_live.iter().zip(blocks::live(&is_dead)).map(|(is_live, is_near)| {
            let is_rim =
                Vec::from_iter(is_live.iter().zip(is_near).map(|(live, near)| near && !live));
            [runs(is_live), runs(&is_rim)]
        });
        Self(rows.collect())
    }

    /// The columns that are computed in row `y` of a layer's output, which has `height` rows.
    pub fn spans(&self, y: usize, height: usize) -> impl Iterator<Item = Range<usize>> + Clone {
        self.columns(0, y, height)
    }

    /// The same for the columns that must be zero.
    pub fn rims(&self, y: usize, height: usize) -> impl Iterator<Item = Range<usize>> {
        self.columns(1, y, height)
    }

    fn columns(
        &self,
        kind: usize,
        y: usize,
        height: usize,
    ) -> impl Iterator<Item = Range<usize>> + Clone {
        let places = height / self.0.len();
        self.0[y / places][kind].iter().map(move |run| run.start * places..run.end * places)
    }
}
