//! From keys to the levels that a model sees.

use fearless_simd::dispatch;

use super::bands::Bands;
use super::prefetch::Ahead;
use crate::count::plan::model::Normalize;
use crate::count::plan::model::levels::{self, CELL, Cell, Corner};
use crate::frame::{Extent, Plane};

/// The keys are those of `source` if there is one, and else the plane's own.
pub(super) fn normalize(
    bands: &Bands<'_>,
    step: Normalize,
    spacing: u32,
    source: Option<&[u16]>,
    plane: &mut Plane,
) {
    let (Extent { width, height, .. }, flip) = (plane.extent, step.flip());
    let [columns, rows] = [width, height].map(|side| side.div_ceil(CELL));
    let cells = measure(bands, plane.extent, source.unwrap_or(&plane.keys), flip);
    let corners = dispatch!(bands.level, _ => levels::corners(&cells, [columns, rows], spacing));
    bands.finer().fill(&mut plane.keys, width, |band_rows, band| {
        let mut edges = [Edge::default(), Edge::default()];
        for (row, keys) in band_rows.zip(band.chunks_exact_mut(width)) {
            let (y, z) = (row % height, row / height);
            let lines = [0, 1].map(|below| z * (rows + 1) + y / CELL + below);
            for line in lines {
                if edges[line % 2].line.replace(line) != Some(line) {
                    let corners = &corners[line * (columns + 1)..][..=columns];
                    dispatch!(bands.level, _ => edges[line % 2].fill(corners));
                }
            }
            if let Some(source) = source.map(|keys| &keys[row * width..][..width]) {
                keys.copy_from_slice(source);
                [source, keys].into_iter().for_each(|it| Ahead::after(it).fetch(0..2 * width));
            }
            let both = edges[lines[0] % 2].pixels().zip(edges[lines[1] % 2].pixels());
            dispatch!(bands.level, _ => for (key, (above, below)) in keys.iter_mut().zip(both) {
                *key = above.towards(below, y % CELL).level(*key ^ flip);
            });
        }
    });
}

/// The ground and the gain for every pixel along a line of corners.
#[derive(Default)]
struct Edge {
    line: Option<usize>,
    grounds: Vec<[u32; CELL]>,
    gains: Vec<[u32; CELL]>,
}

impl Edge {
    #[inline(always)]
    fn fill(&mut self, corners: &[Corner]) {
        self.grounds.resize(corners.len() - 1, [0; CELL]);
        self.gains.resize(corners.len() - 1, [0; CELL]);
        let cells = self.grounds.iter_mut().zip(&mut self.gains);
        for ((grounds, gains), pair) in cells.zip(corners.windows(2)) {
            for x in 0..CELL {
                Corner { ground: grounds[x], gain: gains[x] } = pair[0].towards(pair[1], x);
            }
        }
    }

    #[inline(always)]
    fn pixels(&self) -> impl Iterator<Item = Corner> {
        let both = self.grounds.as_flattened().iter().zip(self.gains.as_flattened());
        both.map(|(&ground, &gain)| Corner { ground, gain })
    }
}

/// The cells of each plane, by row and column.
fn measure(bands: &Bands<'_>, extent: Extent, keys: &[u16], flip: u16) -> Vec<Cell> {
    let Extent { width, height, depth } = extent;
    let [columns, rows] = [width, height].map(|side| side.div_ceil(CELL));
    let parts = bands.map(rows * depth, |cell_rows| {
        let mut cells = Vec::with_capacity(cell_rows.len() * columns);
        for (top, z) in cell_rows.map(|row| (row % rows * CELL, row / rows)) {
            let row = |y: usize| &keys[(z * height + (top + y).min(height - 1)) * width..][..width];
            dispatch!(bands.level, _ => measure_row(std::array::from_fn(row), flip, &mut cells));
        }
        cells
    });
    parts.concat()
}

/// Adds the cells that these rows of keys make.
#[inline(always)]
fn measure_row(rows: [&[u16]; CELL], flip: u16, cells: &mut Vec<Cell>) {
    let (width, mut padded) = (rows[0].len(), [Vec::new(), Vec::new()]);
    // For each column of blocks. Three lists suit vectors better than a list of cells.
    let Cell { low, high, noise } = Cell::EMPTY;
    let [mut lows, mut highs, mut noises] =
        [low, high, noise].map(|start| vec![start; width.next_multiple_of(CELL) / 2]);
    for mut pair in rows.as_chunks::<2>().0.iter().copied() {
        Ahead::after(pair[1]).fetch(0..4 * width);
        for (keys, line) in pair.iter_mut().zip(&mut padded).filter(|_| width % CELL != 0) {
            keys[..].clone_into(line);
            line.resize(width.next_multiple_of(CELL), keys[width - 1]);
            *keys = line;
        }
        let blocks = pair[0].as_chunks::<2>().0.iter().zip(pair[1].as_chunks().0);
        let sums = lows.iter_mut().zip(&mut highs).zip(&mut noises);
        for (((low, high), noise), (&[a, b], &[c, d])) in sums.zip(blocks) {
            let block = Cell::of_block([a ^ flip, b ^ flip], [c ^ flip, d ^ flip]);
            let own = Cell { low: *low, high: *high, noise: *noise };
            Cell { low: *low, high: *high, noise: *noise } = own.join(block);
        }
    }
    let [lows, highs, noises] = [&lows, &highs, &noises].map(|it| it.as_chunks::<4>().0);
    let first = cells.len();
    cells.resize(first + lows.len(), Cell::EMPTY);
    for (((cell, lows), highs), noises) in
        cells[first..].iter_mut().zip(lows).zip(highs).zip(noises)
    {
        let block = |at: usize| Cell { low: lows[at], high: highs[at], noise: noises[at] };
        *cell = block(0).join(block(1)).join(block(2).join(block(3)));
    }
}
