//! A number for each pixel of a frame, for work that touches only the pixels of objects.

use std::cell::RefCell;
use std::ops::Range;

use crate::frame::{Extent, Run};

thread_local! {
    /// All zero between uses, so that a sparse frame costs only its objects.
    static SPARE: RefCell<Vec<Vec<u32>>> = RefCell::default();
}

/// Zero except on the given runs, with a rim of one pixel all round.
pub(super) struct Canvas<'a> {
    pub cells: Vec<u32>,
    pub stride: usize,
    runs: &'a [Run],
}

impl<'a> Canvas<'a> {
    /// Only the cells of `runs` may be set.
    pub fn new(extent: Extent, runs: &'a [Run]) -> Self {
        let stride = extent.width + 2;
        let mut cells = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
        cells.resize(stride * (extent.rows() + 2), 0);
        Self { cells, stride, runs }
    }

    /// Each run's object, from 1.
    pub fn of_labels(extent: Extent, runs: &'a [Run]) -> Self {
        let mut canvas = Self::new(extent, runs);
        for run in runs {
            let cells = canvas.place(run);
            canvas.cells[cells].fill(run.object + 1);
        }
        canvas
    }

    pub fn index(&self, x: usize, row: usize) -> usize {
        (row + 1) * self.stride + x + 1
    }

    pub fn place(&self, run: &Run) -> Range<usize> {
        let start = self.index(run.start.into(), run.row as usize);
        start..start + run.xs().len()
    }
}

impl Drop for Canvas<'_> {
    fn drop(&mut self) {
        for run in self.runs {
            let cells = self.place(run);
            self.cells[cells].fill(0);
        }
        SPARE.with_borrow_mut(|spare| spare.push(std::mem::take(&mut self.cells)));
    }
}
