//! From keys to the levels that a model sees.

use fearless_simd::dispatch;

use super::bands::Bands;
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
    bands.fill(&mut plane.keys, width, |band_rows, band| {
        // The grounds and gains along the top and the bottom of a row of cells, for every pixel, and
        // which rows of corners those are.
        let (mut edges, mut known) = ([(); 2].map(|()| [(); 2].map(|()| vec![[0; CELL]; columns])), [None; 2]);
        for (row, keys) in band_rows.zip(band.chunks_exact_mut(width)) {
            let (y, z) = (row % height, row / height);
            let lines = [0, 1].map(|below| z * (rows + 1) + y / CELL + below);
            for line in lines.into_iter().filter(|&line| known[line % 2].replace(line) != Some(line)) {
                let ([grounds, gains], pairs) = (&mut edges[line % 2], corners[line * (columns + 1)..].windows(2));
                dispatch!(bands.level, _ => for ((grounds, gains), pair) in grounds.iter_mut().zip(gains).zip(pairs) {
                    for x in 0..CELL {
                        Corner { ground: grounds[x], gain: gains[x] } = pair[0].towards(pair[1], x);
                    }
                });
            }
            let [above, below] = lines.map(|line| {
                let [grounds, gains] = edges[line % 2].each_ref().map(|it| it.as_flattened());
                grounds.iter().zip(gains).map(|(&ground, &gain)| Corner { ground, gain })
            });
            source.into_iter().for_each(|source| keys.copy_from_slice(&source[row * width..][..width]));
            dispatch!(bands.level, _ => for ((key, above), below) in keys.iter_mut().zip(above).zip(below) {
                *key = above.towards(below, y % CELL).level(*key ^ flip);
            });
        }
    });
}

/// The cells of each plane, by row and column.
fn measure(bands: &Bands<'_>, extent: Extent, keys: &[u16], flip: u16) -> Vec<Cell> {
    let Extent { width, height, depth } = extent;
    let [columns, rows] = [width, height].map(|side| side.div_ceil(CELL));
    let parts = bands.map_bands(rows * depth, |cell_rows| {
        let (mut cells, mut lines) = (Vec::new(), [Vec::new(), Vec::new()]);
        for (top, z) in cell_rows.map(|row| (row % rows * CELL, row / rows)) {
            // For each column of blocks. Three lists suit vectors better than a list of cells.
            let Cell { low, high, noise } = Cell::EMPTY;
            let [mut lows, mut highs, mut noises] =
                [low, high, noise].map(|start| vec![start; columns * CELL / 2]);
            for y in (top..top + CELL).step_by(2) {
                let mut pair = [y, y + 1].map(|y| &keys[(z * height + y.min(height - 1)) * width..][..width]);
                for (keys, line) in pair.iter_mut().zip(&mut lines).filter(|_| width % CELL != 0) {
                    keys[..].clone_into(line);
                    line.resize(columns * CELL, keys[width - 1]);
                    *keys = line;
                }
                let blocks = pair[0].as_chunks::<2>().0.iter().zip(pair[1].as_chunks().0);
                let sums = lows.iter_mut().zip(&mut highs).zip(&mut noises);
                dispatch!(bands.level, _ => for (((low, high), noise), (&above, &below)) in sums.zip(blocks) {
                    let [above, below] = [above, below].map(|[left, right]| [left ^ flip, right ^ flip]);
                    let own = Cell { low: *low, high: *high, noise: *noise };
                    Cell { low: *low, high: *high, noise: *noise } = own.join(Cell::of_block(above, below));
                });
            }
            let fours = lows.as_chunks::<4>().0.iter().zip(highs.as_chunks::<4>().0).zip(noises.as_chunks::<4>().0);
            dispatch!(bands.level, _ => cells.extend(fours.map(|((lows, highs), noises)| {
                let block = |at: usize| Cell { low: lows[at], high: highs[at], noise: noises[at] };
                block(0).join(block(1)).join(block(2).join(block(3)))
            })));
        }
        cells
    });
    parts.concat()
}
