//! Finding the sightings near a point.

use super::point::Point;

/// The most that one search looks at, which keeps the work linear in any crowd.
const SEARCH_BUDGET: usize = 256;

/// One object in one frame.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Sighting {
    pub centre: [f64; 2],
    pub area: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Spot {
    pub centre: Point,
    /// That of a disc with the same area.
    pub radius: f64,
}

/// One frame's sightings, sorted into square cells that hold about one each.
#[derive(Default)]
pub(super) struct Grid {
    /// In the order of their cells, row by row.
    pub spots: Vec<Spot>,
    /// The corners of the box around them.
    pub bounds: [Point; 2],
    pub cell_side: f64,
    cells_per_pixel: f64,
    columns: usize,
    rows: usize,
    /// Where each cell's spots start, and where the last one's end.
    starts: Vec<u32>,
    unsorted: Vec<(usize, Spot)>,
}

impl Grid {
    pub fn fill(&mut self, sightings: &[Sighting], place: impl Fn([f64; 2]) -> Point) {
        let mut unsorted = std::mem::take(&mut self.unsorted);
        unsorted.clear();
        let [mut least, mut greatest] = [f64::INFINITY, f64::NEG_INFINITY].map(Point::both);
        for sighting in sightings.iter().filter(|s| s.centre.iter().all(|at| at.is_finite())) {
            let centre = place(sighting.centre);
            let radius = (f64::from(sighting.area) * std::f64::consts::FRAC_1_PI).sqrt();
            (least, greatest) = (least.min(centre), greatest.max(centre));
            unsorted.push((0, Spot { centre, radius }));
        }
        self.bounds = [least, greatest];
        let size = (greatest - least).max(Point::both(1.0));
        let count = unsorted.len().max(1);
        let side_in_a_row = size.along.max(size.across) / count as f64;
        self.cell_side = (size.along * size.across / count as f64).sqrt().max(side_in_a_row);
        self.cells_per_pixel = self.cell_side.recip();
        [self.columns, self.rows] = [size.along, size.across]
            .map(|length| ((length * self.cells_per_pixel) as usize).min(count) + 1);

        self.starts.clear();
        self.starts.resize(self.columns * self.rows + 1, 0);
        for (cell, spot) in &mut unsorted {
            let (column, row) = self.cell(spot.centre);
            *cell = row * self.columns + column;
            self.starts[*cell] += 1;
        }
        let mut end = 0;
        for start in &mut self.starts {
            end += *start;
            *start = end;
        }
        self.spots.resize(unsorted.len(), Spot::default());
        for &(cell, spot) in unsorted.iter().rev() {
            self.starts[cell] -= 1;
            self.spots[self.starts[cell] as usize] = spot;
        }
        self.unsorted = unsorted;
    }

    #[inline]
    fn cell(&self, point: Point) -> (usize, usize) {
        let Point { along, across } = (point - self.bounds[0]) * self.cells_per_pixel;
        ((along as u32 as usize).min(self.columns - 1), (across as u32 as usize).min(self.rows - 1))
    }

    /// Visits every spot within `reach` of `centre`, and some beyond. False if there were too
    /// many, and it gave up.
    #[inline]
    pub fn search(&self, centre: Point, reach: f64, mut visit: impl FnMut(usize, &Spot)) -> bool {
        let (left, top) = self.cell(centre - Point::both(reach));
        let (right, bottom) = self.cell(centre + Point::both(reach));
        let mut spent = 0;
        for row in top..bottom + 1 {
            let starts = &self.starts[row * self.columns..];
            let indices = starts[left] as usize..starts[right + 1] as usize;
            spent += indices.len().max(1);
            if spent > SEARCH_BUDGET {
                return false;
            }
            indices.for_each(|index| visit(index, &self.spots[index]));
        }
        true
    }
}
