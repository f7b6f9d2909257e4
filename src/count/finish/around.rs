//! `around`: grows each nucleus into one cell. It runs on the host for all back ends.

use super::ring::Ring;
use super::split_stack::{Hull, voxel_sides};
use super::uncertainty::quantile;
use crate::count::plan::{Growth, Program};
use crate::error::Result;
use crate::frame::{Extent, Objects, Outline, Plane, Run, Sums, zeros};

/// The cytoplasm is sampled within this many pixels of each nucleus.
const SAMPLED_RING: usize = 5;
/// A dark nucleus may reach this many pixels beyond the outline that its own stain gives it.
const DARK_RIM: usize = 2;
/// A cell ends where it has this share of the usual cytoplasm's height above the background.
const EDGE_SHARE: f64 = 0.25;
const MOST_SAMPLES: usize = 1 << 15;

/// The cells of the `nuclei`, each at its nucleus's place in the list, with their runs and outlines.
/// `mask` is what the class's threshold has set.
pub(super) fn grow(
    nuclei: &Objects,
    (plane, mask): (Option<Plane>, &Objects),
    growth: Growth,
    program: &Program,
) -> Result<Objects> {
    let (mut grid, sides) = (Grid::new(program.extent())?, voxel_sides(program));
    // The limit is in a pixel's widths, and this is its square in the unit of `sides`.
    let limit = growth.limit.map(|pixels| (pixels as f32 * sides[0]).powi(2));
    let nearest =
        limit.map(|limit| Grid::nearest(nuclei, grid.extent, sides, limit)).transpose()?;
    let Some(plane) = plane else { return Ok(nearest.unwrap_or(grid).objects()) };

    let by_object = nuclei.runs_by_object();
    let each = Vec::from_iter(by_object.chunk_by(|a, b| a.object == b.object));
    grid.open(&plane, nuclei, &each, growth.has_threshold.then_some(mask));
    for (state, owner) in grid.states.iter_mut().zip(nearest.iter().flat_map(|it| &it.states)) {
        *state *= u32::from(*owner > 0);
    }
    grid.flood(nuclei);
    if let Some((nearest, limit)) = nearest.zip(limit) {
        grid.cut_off(&each, &nearest, sides, limit);
    }
    Ok(grid.objects())
}

/// The pixels of the window, with a rim of one pixel that belongs to no cell.
struct Grid {
    extent: Extent,
    /// 0 for the background, a cell's number from 1, or `OPEN` and the height of a pixel that a
    /// cell may yet take.
    states: Vec<u32>,
    /// From one pixel to the next along each axis. A single plane needs no rim in z, and has 0.
    strides: [usize; 3],
}

const OPEN: u32 = 1 << 31;

impl Grid {
    fn new(extent: Extent) -> Result<Self> {
        let (row, is_stack) = (extent.width + 2, usize::from(extent.depth > 1));
        let plane = row * (extent.height + 2);
        let states = zeros(plane * (extent.depth + 2 * is_stack))?;
        Ok(Self { extent, states, strides: [1, row, plane * is_stack] })
    }

    /// Where a row's first pixel is.
    fn start(&self, row: usize) -> usize {
        let (y, z) = (row % self.extent.height, row / self.extent.height);
        1 + (y + 1) * self.strides[1] + (z + 1) * self.strides[2]
    }

    fn row(&mut self, row: usize) -> &mut [u32] {
        let start = self.start(row);
        &mut self.states[start..][..self.extent.width]
    }

    fn paint(&mut self, nuclei: &Objects) {
        nuclei
            .runs
            .iter()
            .for_each(|run| self.row(run.row as usize)[run.xs()].fill(run.object + 1));
    }

    /// Gives each pixel its nearest nucleus, unless the distance squared is over `limit`.
    fn nearest(nuclei: &Objects, extent: Extent, sides: [f32; 3], limit: f32) -> Result<Self> {
        let mut grid = Self::new(extent)?;
        grid.paint(nuclei);
        let mut squares = zeros::<f32>(grid.states.len())?;
        let (mut hull, mut line, mut owners) = (Hull::default(), Vec::new(), Vec::new());
        let lens = [extent.width, extent.height, extent.depth];
        for (axis, len) in lens.into_iter().enumerate().filter(|(_, len)| *len > 1) {
            let [width, height, depth] = [0, 1, 2].map(|it| if it == axis { 1 } else { lens[it] });
            for (x, y, z) in (Extent { width, height, depth }).points() {
                let (first, stride) = (grid.start(z * extent.height + y) + x, grid.strides[axis]);
                let places = (first..).step_by(stride).take(len);
                owners.clear();
                owners.extend(places.clone().map(|at| grid.states[at]));
                line.clear();
                line.extend(places.clone().zip(&owners).map(|(at, &owner)| match owner {
                    0 => f32::INFINITY,
                    _ => squares[at],
                }));
                for (at, (source, square)) in places.zip(hull.lowest(&line, sides[axis])) {
                    if square <= limit {
                        (grid.states[at], squares[at]) = (owners[source], square);
                    }
                }
            }
        }
        Ok(grid)
    }

    /// Opens the pixels that show cell: those of the mask, or else those above a level that is found.
    /// `each` has the runs of each nucleus.
    fn open(&mut self, plane: &Plane, nuclei: &Objects, each: &[&[Run]], mask: Option<&Objects>) {
        let [sampled, rim] = [SAMPLED_RING, DARK_RIM].map(|width| Ring::new(width, self.extent));
        let mut keys = Vec::new();
        let mut cytoplasm = Vec::from_iter(each.iter().map(|runs| {
            keys.clear();
            sampled.around(runs, nuclei, |row, xs| {
                keys.extend(plane.row(row)[xs].iter().map(|&key| f64::from(key)))
            });
            quantile(&mut keys, 0.5)
        }));
        let around = cytoplasm.clone();
        let level = mask.map_or_else(|| find_level(plane, &mut cytoplasm) as u16, |_| 0);
        let mut open = |row: usize, xs: std::ops::Range<usize>, least: u16| {
            for (state, &key) in self.row(row)[xs.clone()].iter_mut().zip(&plane.row(row)[xs]) {
                let key = key.max(least);
                *state = if mask.is_some() || key > level { OPEN | u32::from(key) } else { 0 };
            }
        };
        match mask {
            Some(mask) => mask.runs.iter().for_each(|run| open(run.row as usize, run.xs(), 0)),
            None => (0..plane.extent.rows()).for_each(|row| open(row, 0..plane.extent.width, 0)),
        }
        // The dark rim of a nucleus would hold its cell back, and leave the cytoplasm to a neighbour.
        for (runs, cytoplasm) in each.iter().zip(around).filter(|_| mask.is_none()) {
            let middle = runs[runs.len() / 2];
            let key = plane.row(middle.row as usize)[middle.start.midpoint(middle.end) as usize];
            if key.max(level) < level.midpoint(cytoplasm as u16) {
                rim.around(runs, nuclei, |row, xs| open(row, xs, cytoplasm as u16));
            }
        }
    }

    /// A watershed from the nuclei, in which bright pixels pass their cell on first. Of equal ones,
    /// those that were reached first do, so that level ground is divided in the middle.
    fn flood(&mut self, nuclei: &Objects) {
        self.paint(nuclei);
        // For each height, the pixels that have their cell and have yet to pass it on. Nuclei are first.
        let mut queues = vec![Vec::new(); (1 << 16) + 1];
        for run in &nuclei.runs {
            let start = self.start(run.row as usize);
            queues[1 << 16].extend(run.xs().map(|x| start + x));
        }
        let (states, [_, row, plane]) = (&mut self.states, self.strides);
        while let Some(mut queue) = queues.pop() {
            let mut done = 0;
            while let Some(&at) = queue.get(done) {
                let (cell, beside) = (states[at], [at - row, at - 1, at + 1, at + row]);
                let mut take = |next: usize| {
                    if let Some(height) = states[next].checked_sub(OPEN) {
                        states[next] = cell;
                        queues.get_mut(height as usize).unwrap_or(&mut queue).push(next);
                    }
                };
                beside.into_iter().for_each(&mut take);
                if plane > 0 {
                    [at - plane, at + plane].into_iter().for_each(take);
                }
                done += 1;
            }
        }
    }

    /// Takes from each cell the pixels that are near enough to another nucleus, but not to its own.
    /// `each` has the runs of each nucleus.
    fn cut_off(&mut self, each: &[&[Run]], nearest: &Self, sides: [f32; 3], limit: f32) {
        let Extent { width, height, .. } = self.extent;
        for row in 0..self.extent.rows() {
            let owners = &nearest.states[self.start(row)..][..width];
            for (x, (cell, owner)) in self.row(row).iter_mut().zip(owners).enumerate() {
                let is_near = |run: &Run| {
                    let (own, xs) = (run.row as usize, run.xs());
                    let pairs = [
                        (x, x.clamp(xs.start, xs.end - 1)),
                        (row % height, own % height),
                        (row / height, own / height),
                    ];
                    let squares = pairs
                        .iter()
                        .zip(sides)
                        .map(|((a, b), side)| (a.abs_diff(*b) as f32 * side).powi(2));
                    squares.sum::<f32>() <= limit
                };
                if (1..OPEN).contains(cell)
                    && cell != owner
                    && !each[*cell as usize - 1].iter().any(is_near)
                {
                    *cell = 0;
                }
            }
        }
    }

    fn objects(mut self) -> Objects {
        let (extent, mut runs) = (self.extent, Vec::new());
        for row in 0..extent.rows() {
            let (cells, mut start) = (self.row(row), 0);
            cells.iter_mut().for_each(|state| *state *= u32::from(*state < OPEN));
            for alike in cells.chunk_by(u32::eq) {
                let (row, end) = (row as u32, start + alike.len() as u16);
                runs.extend(alike[0].checked_sub(1).map(|object| Run { row, start, end, object }));
                start = end;
            }
        }
        let mut cells = Objects::of(runs, extent);
        let outline = |(cell, sums): (u32, &Sums)| {
            let first = [sums.first % extent.width as u32, sums.low[1]].map(|at| at as i32);
            let place = |x: i32, y: i32| (y + 1) as usize * self.strides[1] + (x + 1) as usize;
            Outline::trace(first, 2, |x, y| self.states[place(x, y)] == cell)
        };
        cells.outlines =
            (1..).zip(&cells.sums).filter(|_| extent.depth == 1).map(outline).collect();
        cells
    }
}

/// The key above which a plane shows cell, given the keys of the `cytoplasm` around each nucleus.
/// A threshold from the histogram alone would cut at bright nuclei or fibres, or in a full field.
fn find_level(plane: &Plane, cytoplasm: &mut [f64]) -> f64 {
    let places = (4..plane.keys.len()).step_by((plane.keys.len() / MOST_SAMPLES) | 1);
    let mut keys = Vec::from_iter(places.clone().map(|at| f64::from(plane.keys[at])));
    let steps = places.map(|at| f64::from(plane.keys[at].abs_diff(plane.keys[at - 4])));
    let noise = quantile(&mut Vec::from_iter(steps), 0.5);
    // A black border is not the background, unless most of the frame is black.
    if quantile(&mut keys, 0.25) > 0.0 {
        keys.retain(|key| *key > 0.0);
    }
    let (darkest, [usual, bright]) =
        (quantile(&mut keys, 0.02), [0.5, 0.75].map(|share| quantile(cytoplasm, share)));
    keys.retain(|key| *key <= darkest.midpoint(bright));
    let [lower, ground, upper] = [0.16, 0.5, 0.84].map(|share| quantile(&mut keys, share));
    let spread = (ground - lower).min(upper - ground);
    // Where cells fill the field, or there are none, the darker pixels make no even background.
    match bright - ground > 6.0 * spread + 2.0 {
        true => ground + (3.0 * spread).max(EDGE_SHARE * (usual - ground)),
        false => darkest + (5.0 * noise + 1.0).max(0.1 * (usual - darkest)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_pixel_within_the_limit_goes_to_a_nearest_nucleus() {
        let mut rng = fastrand::Rng::with_seed(8);
        for _ in 0..100 {
            let [width, height, depth] = [14, 14, 5].map(|most| rng.usize(1..most));
            let (extent, sides) = (Extent { width, height, depth }, [1.0, 1.0, 2.5]);
            let seeds = Vec::from_iter(extent.points().filter(|_| rng.u32(..40) == 0));
            let runs = (0..).zip(&seeds).map(|(object, &(x, y, z))| Run {
                row: (z * height + y) as u32,
                start: x as u16,
                end: x as u16 + 1,
                object,
            });
            let (nuclei, limit) = (Objects::of(runs.collect(), extent), rng.u8(1..30).into());
            let cells = Grid::nearest(&nuclei, extent, sides, limit).unwrap().objects();
            let labels = cells.labels(extent).unwrap();
            for (x, y, z) in extent.points() {
                let square = |&(a, b, c): &(usize, usize, usize)| {
                    (a.abs_diff(x).pow(2) + b.abs_diff(y).pow(2)) as f32
                        + (2.5 * c.abs_diff(z) as f32).powi(2)
                };
                let least = seeds.iter().map(square).reduce(f32::min).filter(|it| *it <= limit);
                let owner = labels[extent.index((x, y, z))].checked_sub(1);
                assert_eq!(owner.map(|it| square(&seeds[it as usize])), least);
            }
        }
    }
}
