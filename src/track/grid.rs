//! Finding the objects near a point.

/// The most that one search looks at, which keeps the work linear in any crowd.
const SEARCH_BUDGET: usize = 256;

pub(super) trait Placed: Copy + Default {
    fn place(&self) -> [f64; 2];
}

/// One frame's objects, sorted into square cells that hold about one each.
#[derive(Default)]
pub(super) struct Grid<T> {
    /// In the order of their cells, row by row.
    pub items: Vec<T>,
    /// The corners of the box around them.
    pub bounds: [[f64; 2]; 2],
    pub cell_side: f64,
    cells_per_pixel: f64,
    columns: usize,
    rows: usize,
    /// Where each cell's items start, and where the last one's end.
    starts: Vec<u32>,
    unsorted: Vec<(usize, T)>,
}

impl<T: Placed> Grid<T> {
    pub fn fill(&mut self, items: impl Iterator<Item = T>) {
        let mut unsorted = std::mem::take(&mut self.unsorted);
        unsorted.clear();
        let [mut least, mut greatest] = [[f64::INFINITY; 2], [f64::NEG_INFINITY; 2]];
        for item in items {
            let [x, y] = item.place();
            least = [least[0].min(x), least[1].min(y)];
            greatest = [greatest[0].max(x), greatest[1].max(y)];
            unsorted.push((0, item));
        }
        self.bounds = [least, greatest];
        let size = [0, 1].map(|axis| (greatest[axis] - least[axis]).max(1.0));
        let count = unsorted.len().max(1);
        let side_in_a_row = size[0].max(size[1]) / count as f64;
        self.cell_side = (size[0] * size[1] / count as f64).sqrt().max(side_in_a_row);
        self.cells_per_pixel = self.cell_side.recip();
        [self.columns, self.rows] =
            size.map(|length| ((length * self.cells_per_pixel) as usize).min(count) + 1);

        self.starts.clear();
        self.starts.resize(self.columns * self.rows + 1, 0);
        for (cell, item) in &mut unsorted {
            let (column, row) = self.cell(item.place());
            *cell = row * self.columns + column;
            self.starts[*cell] += 1;
        }
        let mut end = 0;
        for start in &mut self.starts {
            end += *start;
            *start = end;
        }
        self.items.resize(unsorted.len(), T::default());
        for &(cell, item) in unsorted.iter().rev() {
            self.starts[cell] -= 1;
            self.items[self.starts[cell] as usize] = item;
        }
        self.unsorted = unsorted;
    }

    #[inline]
    fn cell(&self, point: [f64; 2]) -> (usize, usize) {
        let [column, row] =
            [0, 1].map(|axis| ((point[axis] - self.bounds[0][axis]) * self.cells_per_pixel) as u32);
        ((column as usize).min(self.columns - 1), (row as usize).min(self.rows - 1))
    }

    /// Visits every item within `reach` of `centre`, and some beyond. False if there were too
    /// many, and it gave up.
    #[inline]
    pub fn search(
        &self,
        centre: impl Into<[f64; 2]>,
        reach: f64,
        mut visit: impl FnMut(usize, &T),
    ) -> bool {
        let centre = centre.into();
        let (left, top) = self.cell(centre.map(|at| at - reach));
        let (right, bottom) = self.cell(centre.map(|at| at + reach));
        let mut spent = 0;
        for row in top..bottom + 1 {
            let starts = &self.starts[row * self.columns..];
            let indices = starts[left] as usize..starts[right + 1] as usize;
            spent += indices.len().max(1);
            if spent > SEARCH_BUDGET {
                return false;
            }
            indices.for_each(|index| visit(index, &self.items[index]));
        }
        true
    }
}
