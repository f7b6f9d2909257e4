//! The exact Euclidean distance from each set pixel to the background.

use super::canvas::Canvas;
use crate::frame::{Extent, Run};

/// Further than any two pixels of a frame are apart along one axis.
const FAR: u32 = 1 << 16;

/// Squared distances. What lies beyond the frame is not background, since a cell that the edge
/// cuts goes on there.
pub(super) fn squared_distances(extent: Extent, runs: &[Run]) -> Canvas<'_> {
    let mut canvas = Canvas::new(extent, runs);
    let (stride, last_row) = (canvas.stride, extent.height as u32 - 1);
    for run in runs {
        for cell in canvas.place(run) {
            canvas.cells[cell] =
                if run.row == 0 { FAR } else { FAR.min(canvas.cells[cell - stride] + 1) };
        }
    }
    for run in runs.iter().rev().filter(|run| run.row != last_row) {
        for cell in canvas.place(run) {
            canvas.cells[cell] = canvas.cells[cell].min(canvas.cells[cell + stride] + 1);
        }
    }
    let mut envelope = Vec::new();
    for run in runs {
        let cells = canvas.place(run);
        let is_open = [run.start == 0, usize::from(run.end) == extent.width];
        along_run(&mut canvas.cells[cells], is_open, &mut envelope);
    }
    canvas
}

/// The nearest background in one column, as a parabola over the row.
#[derive(Clone, Copy)]
struct Parabola {
    x: i64,
    height: i64,
    /// The first place at which it is the lowest so far.
    from: i64,
}

impl Parabola {
    fn at(self, x: i64) -> i64 {
        (x - self.x).pow(2) + self.height
    }
}

/// Turns distances along columns into squared distances, as the lower envelope of their parabolas.
/// The background at the run's ends is nearer than all beyond it.
fn along_run(
    cells: &mut [u32],
    [is_open_left, is_open_right]: [bool; 2],
    envelope: &mut Vec<Parabola>,
) {
    let len = cells.len() as i64;
    let inner = (0..).zip(cells.iter().map(|&distance| i64::from(distance).pow(2)));
    let (left, right) = ((!is_open_left).then_some((-1, 0)), (!is_open_right).then_some((len, 0)));
    envelope.clear();
    for (x, height) in left.into_iter().chain(inner).chain(right) {
        let mut new = Parabola { x, height, from: 0 };
        while envelope.pop_if(|old| new.at(old.from) <= old.at(old.from)).is_some() {}
        if let Some(old) = envelope.last() {
            new.from = 1 + (new.at(0) - old.at(0)) / (2 * (new.x - old.x));
        }
        if new.from < len {
            envelope.push(new);
        }
    }
    let mut end = cells.len();
    for parabola in envelope.iter().rev() {
        for (x, cell) in (parabola.from..).zip(&mut cells[parabola.from as usize..end]) {
            *cell = u32::try_from(parabola.at(x)).unwrap_or(u32::MAX);
        }
        end = parabola.from as usize;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::count::backend::reference::label;
    use crate::count::plan::Label;
    use crate::frame::Mask;

    #[test]
    fn distances_equal_those_found_by_trying_every_pixel() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..200 {
            let extent = Extent { width: rng.usize(1..25), height: rng.usize(1..25), depth: 1 };
            let count = rng.usize(1..30);
            let gaps: Vec<_> = (0..count)
                .map(|_| (rng.usize(..extent.width), rng.usize(..extent.height), 0))
                .collect();
            let mask = Mask::from_fn(extent, |point| !gaps.contains(&point));
            let objects = label(&mask, Label { rank: 2, keep_runs: true });
            let canvas = squared_distances(extent, &objects.runs);
            for (x, y, _) in extent.points() {
                let nearest = gaps
                    .iter()
                    .map(|gap| x.abs_diff(gap.0).pow(2) + y.abs_diff(gap.1).pow(2))
                    .min();
                assert_eq!(
                    Some(canvas.cells[canvas.index(x, y)] as usize),
                    nearest,
                    "at {x},{y} of {extent:?}"
                );
            }
        }
    }
}
