//! One example as teaching holds it: what the network sees of it, which part is held out, and how
//! the objects that a model finds compare with its marks.

use std::ops::Range;
use std::sync::Arc;

use super::crops::Shrunk;
use super::{Example, Marks, check};
use crate::count::Counter;
use crate::count::backend::Snapshot;
use crate::count::plan::model::{TrainedModel, confidence};
use crate::count::plan::{Operand, Program, Purpose, Step, Tap};
use crate::error::{Error, Result};
use crate::frame::{Objects, Sums, Window};
use crate::notice::{Notices, notice};
use crate::settings::SaveStep;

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

pub(crate) fn distance(a: Point, b: Point) -> f64 {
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

/// Whether an object with this peak has a confidence of `least` hundredths.
pub(super) fn is_sure(peak: u16, least: u32) -> bool {
    confidence(peak) >= f64::from(least) / 100.0
}

fn centre(sums: &Sums) -> Point {
    [sums.centroid()[0], sums.centroid()[1]]
}

/// An example's marks within its area, sorted by y. Those of a double click are one.
pub(super) fn marks_of(example: &Example, diameter: u32) -> Result<Vec<Point>> {
    check(&example.frame, example.area)?;
    let whole = example.frame.layout().whole();
    let mut all = match &example.marks {
        Marks::Points(points) => points.clone(),
        Marks::Outlines(objects) => objects.sums.iter().map(centre).collect(),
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
    pub diameter: u32,
    /// The steps that count it, and what the latest model has found with them.
    pub program: Program,
    pub found: Objects,
}

impl<'a> Field<'a> {
    pub fn new(
        (index, example): (usize, &'a Example),
        marks: Vec<Point>,
        counter: &Counter,
        (diameter, step): (u32, u32),
    ) -> Result<Self> {
        // The levels come from the steps that count, so the network learns just what it will see.
        let (program, purpose) =
            (Program::clone(&*counter.program(&example.frame)?), Purpose::Save(SaveStep::Plane));
        let mut tapped = program.clone();
        let steps = &mut tapped.chains[0].steps;
        let at = steps.iter().position(|it| matches!(it, Step::FindDepth(_))).unwrap_or(0);
        steps.insert(at, Step::Tap(Tap { operand: Operand::Plane, purpose }));
        let output = counter.run(&example.frame, tapped.into())?.outputs.remove(0);
        let Some(Snapshot::Plane(levels)) = output.tapped(purpose) else {
            unreachable!("it was tapped")
        };

        let whole = example.frame.layout().whole();
        // Without a box, it is not yet known whether the user has looked beyond the marks.
        let around = |axis: usize, len: usize| {
            let places = marks.iter().map(|it| it[axis] as usize);
            let (least, most) = (places.clone().min()?, places.max()? + 2);
            // The rectangle around them is three diameters wide at least.
            let margin = (3 * diameter as usize).saturating_sub(most - least) / 2;
            let start = least.saturating_sub(margin);
            Some((start, (most + margin).min(len) - start))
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
            // A mask of mere dots stands for clicks.
            Marks::Outlines(objects)
                if example
                    .marks
                    .areas()
                    .any(|it| 9 * u64::from(it) > u64::from(diameter).pow(2)) =>
            {
                Some(Shrunk::of_outlines(objects, levels.extent, step))
            }
            _ => None,
        };
        // Images with one or two marks have no such stripe, so every fourth is held out whole.
        let is_whole = (1..=2).contains(&marks.len()) && index % 4 == 1;
        let stripe = if is_whole { f64::MIN..f64::MAX } else { limit(3)..limit(5) };
        let (held_out, levels) = ((axis, stripe), Shrunk::new(levels, step));
        Ok(Self {
            example,
            marks,
            area,
            held_out,
            levels,
            outlines,
            diameter,
            program,
            found: output.objects,
        })
    }

    pub fn count_with(&mut self, counter: &Counter, model: &Arc<TrainedModel>) -> Result<()> {
        for step in &mut self.program.chains[0].steps {
            if let Step::FindDepth(step) = step {
                step.model = Arc::clone(model);
                step.least_confidence = f64::from(model.least_confidence) / 100.0;
            }
        }
        self.found = counter
            .run(&self.example.frame, self.program.clone().into())?
            .outputs
            .remove(0)
            .objects;
        Ok(())
    }

    /// Of the objects that were found with a confidence of `least` hundredths.
    pub fn centres(&self, least: u32) -> Vec<Point> {
        let all = self.found.sums.iter().zip(&self.found.peaks);
        all.filter(|it| is_sure(*it.1, least)).map(|it| centre(it.0)).collect()
    }

    pub fn is_held_out(&self, point: Point) -> bool {
        self.held_out.1.contains(&point[self.held_out.0])
    }

    /// Without a box, the whole image is taken as marked, unless so many objects are found beyond
    /// the marks that they cannot be mistakes.
    pub fn settle_area(&mut self, least: u32, notices: &Notices) {
        let (Example { name, frame, area, .. }, own) = (self.example, self.area);
        let whole = area.unwrap_or(frame.layout().whole());
        let rest = (whole.width * whole.height) as f64 / (own.width * own.height) as f64 - 1.0;
        let beyond = self
            .centres(least)
            .into_iter()
            .filter(|&it| is_within(whole, it) && !is_within(own, it))
            .count() as f64;
        if beyond < (self.marks.len() as f64 * rest.clamp(0.4, 1.0) / 2.0).max(3.0) {
            self.area = whole;
        } else {
            notices.say(notice!(
                "{name} seems to be marked only within {own}, so the rest is left out; --roi says which part is marked"
            ));
        }
    }

    /// Adds the part that `counts` to `tally`, and gives all the objects in the area that have no mark.
    pub fn compare(
        &self,
        found: &[Point],
        counts: impl Fn(Point) -> bool,
        tally: &mut Tally,
    ) -> Vec<Point> {
        let (reach, mut pairs) = ((f64::from(self.diameter) / 2.0).max(3.0), Vec::new());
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
        for (_, is_hit) in self.marks.iter().zip(is_hit).filter(|it| counts(*it.0)) {
            tally.marked += 1;
            tally.matched += usize::from(is_hit);
            tally.found += usize::from(is_hit);
        }
        tally.found += mistakes.iter().filter(|&&it| counts(it)).count();
        mistakes
    }
}
