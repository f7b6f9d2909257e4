//! One example as teaching holds it: what the network sees of it, which part is held out, and how
//! the objects that a model finds compare with its marks.

use std::ops::{AddAssign, Range};

use super::crops::Shrunk;
use super::{Example, Marks};
use crate::error::{Error, Result};
use crate::frame::{Plane, Window};

/// x and y, where 0,0 is the centre of the first pixel.
pub(crate) type Point = [f64; 2];

pub(crate) fn is_within(area: Window, [x, y]: Point) -> bool {
    let holds = |start: usize, len: usize, at: f64| {
        (start as f64..=(start + len) as f64).contains(&(at + 0.5))
    };
    holds(area.left, area.width, x) && holds(area.top, area.height, y)
}

/// Those of `points`, which are sorted by y, that lie within `reach` of the row `y`.
pub(super) fn in_rows(points: &[Point], y: f64, reach: f64) -> &[Point] {
    let [start, end] =
        [y - reach, y + reach].map(|limit| points.partition_point(|it| it[1] < limit));
    &points[start..end]
}

fn distance(a: Point, b: Point) -> f64 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}

/// How a model's objects compare with marks.
#[derive(Debug, Clone, Copy, Default)]
pub struct Tally {
    pub marked: usize,
    pub found: usize,
    /// The objects whose centres lie within half a diameter, or 3 pixels, of a mark of their own.
    pub matched: usize,
}

impl Tally {
    pub fn f1(&self) -> f64 {
        2.0 * self.matched as f64 / (self.marked + self.found).max(1) as f64
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.marked += other.marked;
        self.found += other.found;
        self.matched += other.matched;
    }
}

/// An example's marks within its area, sorted by y. Those of a double click are one.
pub(super) fn marks_of(example: &Example, diameter: u32) -> Result<Vec<Point>> {
    let whole = example.frame.layout().whole();
    let mut all = match &example.marks {
        Marks::Points(points) => points.clone(),
        Marks::Outlines(objects) => {
            objects.sums.iter().map(|it| [0, 1].map(|axis| it.centroid()[axis])).collect()
        }
    };
    // Some programs count from the first pixel's corner, or from 1.
    let fits = |&[x, y]: &Point| {
        (-1.0..=whole.width as f64).contains(&x) && (-1.0..=whole.height as f64).contains(&y)
    };
    if let Some([x, y]) = all.iter().find(|it| !fits(it)) {
        return Err(Error::input(format!(
            "the mark at x {x}, y {y} lies outside the image of {}x{} pixels",
            whole.width, whole.height
        )));
    }
    all.sort_by(|a, b| a[1].total_cmp(&b[1]).then(a[0].total_cmp(&b[0])));
    let (mut marks, reach) = (Vec::new(), f64::from(diameter) / 8.0);
    for &[x, y] in &all {
        let point =
            [x.clamp(0.0, whole.width as f64 - 1.0), y.clamp(0.0, whole.height as f64 - 1.0)];
        if in_rows(&marks, point[1], reach).iter().all(|&it| distance(it, point) > reach) {
            marks.push(point);
        }
    }
    if 3 * marks.len() < all.len() {
        return Err(Error::input(format!(
            "most marks lie on top of each other, for objects that are {diameter} pixels wide: \
             the marks and the diameter must both be in pixels"
        )));
    }
    marks.retain(|&it| example.area.is_none_or(|area| is_within(area, it)));
    Ok(marks)
}

pub(super) struct Field<'a> {
    pub example: &'a Example,
    pub marks: Vec<Point>,
    /// Where every object is marked.
    pub area: Window,
    /// An axis, and the stripe across it that is held out at first.
    held_out: (usize, Range<f64>),
    pub levels: Shrunk,
    /// "Inside" and the depth, if the marks are outlines.
    pub outlines: Option<[Shrunk; 2]>,
}

impl<'a> Field<'a> {
    pub fn new(
        (index, example): (usize, &'a Example),
        marks: Vec<Point>,
        levels: &Plane,
        (diameter, step): (u32, u32),
    ) -> Self {
        let whole = example.frame.layout().whole();
        // Without a box, it is not yet known whether the user has looked beyond the marks.
        let around = |axis: usize, len: usize| {
            let places = marks.iter().map(|it| it[axis] as usize);
            let start = places.clone().min()?.saturating_sub(diameter as usize);
            Some((start, (places.max()? + diameter as usize).min(len) - start))
        };
        let tight = around(0, whole.width).zip(around(1, whole.height));
        let tight = tight.map(|((left, width), (top, height))| Window { left, top, width, height });
        let area = example.area.or(tight).unwrap_or(whole);
        // The stripe has the middle quarter of the marks, or of the area if there are none.
        let axis = usize::from(area.height > area.width);
        let mut places = Vec::from_iter(marks.iter().map(|it| it[axis]));
        places.sort_by(f64::total_cmp);
        let limit = |eighths: usize| match (places.len() * eighths + 4) / 8 {
            0 if places.is_empty() => {
                ([area.left, area.top][axis] + [area.width, area.height][axis] * eighths / 8) as f64
            }
            at => places[at.max(1) - 1].midpoint(places[at.min(places.len() - 1)]),
        };
        let outlines = match &example.marks {
            Marks::Points(_) => None,
            Marks::Outlines(objects) => Some(Shrunk::of_outlines(objects, levels.extent, step)),
        };
        // Images with one or two marks have no such stripe, so every fourth is held out whole.
        let is_whole = (1..=2).contains(&marks.len()) && index % 4 == 1;
        let stripe = if is_whole { f64::MIN..f64::MAX } else { limit(3)..limit(5) };
        let (held_out, levels) = ((axis, stripe), Shrunk::new(levels, step));
        Self { example, marks, area, held_out, levels, outlines }
    }

    pub fn is_held_out(&self, point: Point) -> bool {
        self.held_out.1.contains(&point[self.held_out.0])
    }

    /// Whether so many objects were `found` beyond the area that they cannot be mistakes.
    pub fn has_more_beyond(&self, found: &[Point]) -> bool {
        let [own, all] = [self.area, self.example.frame.layout().whole()]
            .map(|it| (it.width * it.height) as f64);
        let beyond = found.iter().filter(|&&it| !is_within(self.area, it)).count();
        beyond >= 3
            && 2.0 * beyond as f64 > self.marks.len() as f64 * (all / own - 1.0).clamp(0.4, 1.0)
    }

    /// The tally of the held-out stripe, and all the objects in the area that have no mark.
    pub fn compare(&self, found: &[Point], diameter: u32) -> (Tally, Vec<Point>) {
        let (reach, mut pairs) = ((f64::from(diameter) / 2.0).max(3.0), Vec::new());
        for (object, &point) in found.iter().enumerate() {
            let first = self.marks.partition_point(|it| it[1] < point[1] - reach);
            let near = (first..).zip(in_rows(&self.marks, point[1], reach));
            pairs.extend(
                near.map(|(mark, &it)| (distance(it, point), mark, object))
                    .filter(|it| it.0 < reach),
            );
        }
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut is_hit, mut is_marked) = (vec![false; self.marks.len()], vec![false; found.len()]);
        for (_, mark, object) in pairs {
            if !is_hit[mark] && !is_marked[object] {
                (is_hit[mark], is_marked[object]) = (true, true);
            }
        }
        let unmarked = found
            .iter()
            .zip(is_marked)
            .filter(|&(&it, is_marked)| !is_marked && is_within(self.area, it));
        let mistakes = Vec::from_iter(unmarked.map(|(&point, _)| point));
        let held_out = self.marks.iter().zip(is_hit).filter(|(it, _)| self.is_held_out(**it));
        let (marked, matched) = (held_out.clone().count(), held_out.filter(|it| it.1).count());
        let found = matched + mistakes.iter().filter(|&&it| self.is_held_out(it)).count();
        (Tally { marked, found, matched }, mistakes)
    }
}
