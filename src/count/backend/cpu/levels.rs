//! From keys to the levels that a model sees.

use fearless_simd::dispatch;

use super::bands::Bands;
use crate::count::plan::model::Normalize;
use crate::count::plan::model::levels::{self, CELL, Cell, Corner};
use crate::frame::{Extent, Plane};

pub(super) fn normalize(bands: &Bands<'_>, step: Normalize, spacing: u32, plane: &mut Plane) {
    let (Extent { width, height, .. }, flip) = (plane.extent, step.flip());
    let [columns, rows] = [width, height].map(|side| side.div_ceil(CELL));
    let corners = levels::corners(&measure(bands, plane, flip), [columns, rows], spacing);
    bands.fill(&mut plane.keys, width, |band_rows, band| {
        // The grounds and gains along the top and the bottom of a row of cells, for every pixel.
        let (mut edges, mut known) = ([(); 2].map(|()| (Vec::new(), Vec::new())), None);
        for (row, keys) in band_rows.zip(band.chunks_exact_mut(width)) {
            let (y, z) = (row % height, row / height);
            let top = z * (rows + 1) + y / CELL;
            if known.replace(top) != Some(top) {
                for ((grounds, gains), line) in edges.iter_mut().zip(top..) {
                    let line = &corners[line * (columns + 1)..][..=columns];
                    grounds.clear();
                    gains.clear();
                    for pair in line.windows(2) {
                        let own: [_; CELL] = std::array::from_fn(|x| pair[0].towards(pair[1], x));
                        grounds.extend(own.map(|it| it.ground));
                        gains.extend(own.map(|it| it.gain));
                    }
                }
            }
            let [above, below] = edges.each_ref().map(|(grounds, gains)| {
                grounds.iter().zip(gains).map(|(&ground, &gain)| Corner { ground, gain })
            });
            dispatch!(bands.level, _ => for ((key, above), below) in keys.iter_mut().zip(above).zip(below) {
                *key = above.towards(below, y % CELL).level(*key ^ flip);
            });
        }
    });
}

/// The cells of each plane, by row and column.
fn measure(bands: &Bands<'_>, plane: &Plane, flip: u16) -> Vec<Cell> {
    let Extent { width, height, depth } = plane.extent;
    let [columns, rows] = [width, height].map(|side| side.div_ceil(CELL));
    let parts = bands.map_bands(rows * depth, |cell_rows| {
        let (mut cells, mut lines) = (Vec::new(), [Vec::new(), Vec::new()]);
        for (top, z) in cell_rows.map(|row| (row % rows * CELL, row / rows)) {
            // For each column of blocks. Three lists suit vectors better than a list of cells.
            let Cell { low, high, noise } = Cell::EMPTY;
            let [mut lows, mut highs, mut noises] =
                [low, high, noise].map(|start| vec![start; columns * CELL / 2]);
            for y in (top..top + CELL).step_by(2) {
                for (line, y) in lines.iter_mut().zip(y..) {
                    let keys = plane.row(z * height + y.min(height - 1));
                    line.clear();
                    line.extend(keys.iter().map(|key| key ^ flip));
                    line.resize(columns * CELL, keys[width - 1] ^ flip);
                }
                let blocks = lines[0].as_chunks().0.iter().zip(lines[1].as_chunks().0);
                let sums = lows.iter_mut().zip(&mut highs).zip(&mut noises);
                dispatch!(bands.level, _ => for (((low, high), noise), (&above, &below)) in sums.zip(blocks) {
                    let own = Cell { low: *low, high: *high, noise: *noise };
                    Cell { low: *low, high: *high, noise: *noise } = own.join(Cell::of_block(above, below));
                });
            }
            let block = |at: usize| Cell { low: lows[at], high: highs[at], noise: noises[at] };
            let cell = |x: usize| (4 * x..4 * x + 4).map(block).fold(Cell::EMPTY, Cell::join);
            cells.extend((0..columns).map(cell));
        }
        cells
    });
    parts.concat()
}
