//! `--ring`: the pixels around an object that belong to no object.

use std::ops::Range;

use crate::frame::{Extent, Objects, Run};

/// A disc, or in a stack a ball.
pub(super) struct Ring {
    extent: Extent,
    /// For each row that it covers: how far down and back that is, and how far it reaches sideways.
    rows: Vec<([isize; 2], usize)>,
}

impl Ring {
    pub fn new(width: usize, extent: Extent) -> Self {
        let (reach, deep) = (width as isize, width.min(extent.depth - 1) as isize);
        let offsets = (-deep..=deep).flat_map(|dz| (-reach..=reach).map(move |dy| [dy, dz]));
        let with_reach = |[dy, dz]: [isize; 2]| {
            Some(([dy, dz], (width * width).checked_sub((dy * dy + dz * dz) as usize)?.isqrt()))
        };
        Self { extent, rows: offsets.filter_map(with_reach).collect() }
    }

    /// Visits the stretches of the ring around the object with these runs, each with its row.
    pub fn around(&self, runs: &[Run], all: &Objects, mut visit: impl FnMut(usize, Range<usize>)) {
        let Extent { width, height, depth } = self.extent;
        let own_rows = Vec::from_iter(runs.chunk_by(|a, b| a.row == b.row));
        let row_at = |row: usize, [dy, dz]: [isize; 2]| {
            let y = (row % height).checked_add_signed(dy).filter(|&y| y < height)?;
            Some((row / height).checked_add_signed(dz).filter(|&z| z < depth)? * height + y)
        };
        // For each row of the ring, the object's rows that reach into it, and how far sideways.
        let mut reached = Vec::new();
        for (index, own) in own_rows.iter().enumerate() {
            let rows = self
                .rows
                .iter()
                .filter_map(|&(by, reach)| Some((row_at(own[0].row as usize, by)?, index, reach)));
            reached.extend(rows);
        }
        reached.sort_unstable();
        let mut spans = Vec::new();
        for sources in reached.chunk_by(|a, b| a.0 == b.0) {
            let row = sources[0].0;
            spans.clear();
            for &(_, index, reach) in sources {
                let widened = |run: &Run| {
                    (run.xs().start.saturating_sub(reach), width.min(run.xs().end + reach))
                };
                spans.extend(own_rows[index].iter().map(widened));
            }
            spans.sort_unstable();
            let mut done = 0;
            for &(start, end) in &spans {
                if end <= done {
                    continue;
                }
                let mut x = start.max(done);
                for taken in
                    all.runs_from(row as u32, x).map(Run::xs).take_while(|it| it.start < end)
                {
                    visit(row, x..taken.start.max(x));
                    x = taken.end;
                }
                visit(row, x..end.max(x));
                done = end;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ring_is_the_free_pixels_within_its_width() {
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..150 {
            let extent = Extent {
                width: rng.usize(1..20),
                height: rng.usize(1..14),
                depth: rng.usize(1..5),
            };
            let (width, rarity) = (rng.usize(1..7), rng.u32(3..60));
            let labelled = Vec::from_iter(extent.points().map(|point| (point, rng.u32(..rarity))));
            let runs =
                labelled.iter().filter(|(_, object)| *object < 2).map(|&((x, y, z), object)| Run {
                    row: (z * extent.height + y) as u32,
                    start: x as u16,
                    end: x as u16 + 1,
                    object,
                });
            let all = Objects::of(runs.collect(), extent);
            let own = Vec::from_iter(all.runs.iter().copied().filter(|run| run.object == 0));
            let mut found = Vec::new();
            Ring::new(width, extent)
                .around(&own, &all, |row, xs| found.extend(xs.map(|x| row * extent.width + x)));

            let is_near = |(x, y, z): (usize, usize, usize)| {
                labelled.iter().filter(|it| it.1 == 0).any(|&((a, b, c), _)| {
                    a.abs_diff(x).pow(2) + b.abs_diff(y).pow(2) + c.abs_diff(z).pow(2)
                        <= width * width
                })
            };
            let expected =
                labelled.iter().filter(|&&(point, object)| object >= 2 && is_near(point));
            assert_eq!(found, Vec::from_iter(expected.map(|&(point, _)| extent.index(point))));
        }
    }
}
