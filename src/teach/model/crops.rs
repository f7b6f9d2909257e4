//! Cuts the crops that a network learns from: turned, mirrored, and a little changed in size and gain.

use std::f64::consts::{FRAC_PI_2, TAU};

use fastrand::Rng;

use super::field::{Field, Point, in_rows, is_within};
use super::network::{Target, square};
use crate::count::plan::model::{PIXEL, Resampling, TOP_LEVEL, TrainedModel};
use crate::frame::{Extent, Objects, Plane};

/// How far a crop's size and its brightness are changed at most, as natural logarithms.
const MOST_ZOOM: f64 = 0.2;
const MOST_GAIN: f64 = 0.7;

/// A plane of a frame, shrunk if the network sees it much smaller.
pub(super) struct Shrunk {
    plane: Plane,
    /// From one of its pixels to the next, in the frame's pixels.
    pitch: f64,
}

impl Shrunk {
    /// `step` is that of counting. Sampling this plane blurs about as much as that step does.
    pub fn new(plane: &Plane, step: u32) -> Self {
        let step = (step * 3 / 5).max(PIXEL);
        let axes = [plane.extent.width, plane.extent.height].map(|len| Resampling { len, step });
        let [width, height] = axes.map(Resampling::resampled_len);
        let [columns, rows] = axes.map(|it| {
            Vec::from_iter((0..it.resampled_len()).map(|at| Vec::from_iter(it.taps(at))))
        });
        let total = axes[0].box_side().pow(2);
        let plane = Plane::from_fn(Extent { width, height, depth: 1 }, |(x, y, _)| {
            let in_row = |&(y, weight): &(usize, u32)| -> u32 {
                columns[x]
                    .iter()
                    .map(|&(x, share)| weight * share * u32::from(plane.row(y)[x]))
                    .sum()
            };
            ((rows[y].iter().map(in_row).sum::<u32>() + total / 2) / total) as u16
        });
        Self { plane, pitch: f64::from(step) / f64::from(PIXEL) }
    }

    /// Whether each pixel is inside an object, and how deep within it, up to [`TOP_LEVEL`].
    pub fn of_outlines(objects: &Objects, extent: Extent, step: u32) -> [Self; 2] {
        // Distances are in fifths of a pixel, and are passed on within an object, down and then up.
        let mut distances = Plane::zeros(extent);
        let pixels = || objects.runs.iter().flat_map(|run| run.xs().map(move |x| (x, run)));
        let mut pass_on = |(x, run): (usize, &crate::frame::Run), way: i32| {
            let through = |(across, down, length): (i32, i32, u16)| {
                let (x, y) = (x as i32 + way * across, run.row as i32 + way * down);
                let is_own = objects.object_at(x, y) == Some(run.object);
                if is_own {
                    distances.row(y as usize)[x as usize].saturating_add(length)
                } else {
                    3
                }
            };
            let least =
                [(1, 0, 5), (0, 1, 5), (1, 1, 7), (-1, 1, 7)].map(through).into_iter().min();
            let own = &mut distances.keys[run.row as usize * extent.width + x];
            *own = least.unwrap_or(0).min(if way < 0 { u16::MAX } else { *own });
        };
        pixels().for_each(|pixel| pass_on(pixel, -1));
        pixels().rev().for_each(|pixel| pass_on(pixel, 1));
        let (mut objects, mut inside) = (objects.clone(), Plane::zeros(extent));
        objects.find_peaks(&distances);
        for (x, run) in pixels() {
            let (at, peak) =
                (run.row as usize * extent.width + x, objects.peaks[run.object as usize]);
            distances.keys[at] =
                (TOP_LEVEL * u32::from(distances.keys[at]) / u32::from(peak)) as u16;
            inside.keys[at] = TOP_LEVEL as u16;
        }
        [inside, distances].map(|plane| Self::new(&plane, step))
    }

    /// Interpolates at a point of the frame.
    fn at(&self, point: Point) -> f32 {
        let Extent { width, height, .. } = self.plane.extent;
        let place = |at: f64, len: usize| {
            let at = (((at + 0.5) / self.pitch - 0.5) as f32).max(0.0);
            let before = (at as usize).min(len - 1);
            (before, (before + 1).min(len - 1), at - before as f32)
        };
        let ((left, right, across), (top, bottom, down)) =
            (place(point[0], width), place(point[1], height));
        let in_row =
            |row: &[u16]| f32::from(row[left]) * (1.0 - across) + f32::from(row[right]) * across;
        in_row(self.plane.row(top)) * (1.0 - down) + in_row(self.plane.row(bottom)) * down
    }
}

pub(super) struct Crops<'a> {
    fields: &'a [Field<'a>],
    model: &'a TrainedModel,
    step: u32,
    uses_held_out: bool,
    /// Where crops are cut, with the field's index: at marks, at what was wrongly found, and anywhere.
    centres: [Vec<(usize, Point)>; 3],
}

impl<'a> Crops<'a> {
    /// `step` is that of counting. An unmarked object is a mistake from a confidence of `least` on.
    pub fn new(
        fields: &'a [Field<'a>],
        (model, step, least): (&'a TrainedModel, u32, u32),
        uses_held_out: bool,
    ) -> Self {
        let (mut centres, mut rng) = (<[Vec<_>; 3]>::default(), Rng::with_seed(0));
        let pixels: f64 = fields.iter().map(|it| (it.area.width * it.area.height) as f64).sum();
        for (index, field) in fields.iter().enumerate() {
            let area = field.area;
            let mistakes =
                &field.compare(&field.centres(least), |_| false, &mut Default::default());
            let mut anywhere =
                |start: usize, len: usize| start as f64 + rng.f64() * len as f64 - 0.5;
            let count = (4096.0 * (area.width * area.height) as f64 / pixels).ceil() as usize;
            let scattered = (0..count)
                .map(|_| [anywhere(area.left, area.width), anywhere(area.top, area.height)]);
            for (list, points) in
                centres.iter_mut().zip([&field.marks, mistakes, &scattered.collect()])
            {
                let usable = points.iter().filter(|&&it| uses_held_out || !field.is_held_out(it));
                list.extend(usable.map(|&point| (index, point)));
            }
        }
        Self { fields, model, step, uses_held_out, centres }
    }

    /// A square of four diameters, as the network expects them, and of 64 pixels at least.
    pub fn cut(&self, seed: u64) -> Vec<Target> {
        let mut rng = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let side = (4 * self.model.diameter.max(16) as usize)
            .next_multiple_of(self.model.cells.coarsest_scale());
        let kind = match seed % 4 {
            2 if rng.usize(..8) < self.centres[1].len() => 1,
            3 if !self.centres[2].is_empty() => 2,
            _ if self.centres[0].is_empty() => 2,
            _ => 0,
        };
        let (index, near) = self.centres[kind][rng.usize(..self.centres[kind].len())];
        let (field, quarter) = (&self.fields[index], FRAC_PI_2 * f64::from(rng.u8(..4)));
        let (angle, mirror) =
            (if rng.bool() { quarter } else { TAU * rng.f64() }, [1.0, -1.0][rng.usize(..2)]);
        let mut spread = |most: f64| most * (2.0 * rng.f64() - 1.0);
        let pitch = f64::from(self.step) / f64::from(PIXEL) * spread(MOST_ZOOM).exp();
        let (centre, gain) = (
            near.map(|at| at + spread(0.35) * pitch * side as f64),
            spread(MOST_GAIN).exp() as f32,
        );
        let ((sin, cos), middle) = (angle.sin_cos(), (side - 1) as f64 / 2.0);

        let radius = f64::from(field.diameter) / 2.0;
        let (whole, area) = (field.example.frame.layout().whole(), field.area);
        // An object whose centre lies outside the area is not marked, but may reach into it.
        let clear = |start: usize, len: usize, end: usize| {
            let rim = |is_inner: bool| if is_inner { 0.7 * radius } else { 0.0 };
            start as f64 - 0.5 + rim(start > 0)..(start + len) as f64 - 0.5 - rim(start + len < end)
        };
        let (xs, ys) =
            (clear(area.left, area.width, whole.width), clear(area.top, area.height, whole.height));
        let target = |(x, y): (usize, usize)| {
            let (x, y) = (mirror * pitch * (x as f64 - middle), pitch * (y as f64 - middle));
            let point = [centre[0] + cos * x - sin * y, centre[1] + sin * x + cos * y];
            if !is_within(whole, point) {
                return Target::default();
            }
            let level = ((gain * field.levels.at(point) + 0.5) as usize).min(TOP_LEVEL as usize);
            let outline = |plane: usize| {
                field.outlines.as_ref().map_or(0.0, |it| it[plane].at(point) / TOP_LEVEL as f32)
            };
            let is_known = xs.contains(&point[0])
                && ys.contains(&point[1])
                && (self.uses_held_out || !field.is_held_out(point));
            let (input, [inside, depth]) = (self.model.curve[level], [0, 1].map(outline));
            Target { input, inside, depth, is_known }
        };
        let mut crop = Vec::from_iter(square(side).map(target));
        if field.outlines.is_none() {
            let marks = in_rows(&field.marks, centre[1], pitch * side as f64).iter().map(|mark| {
                let [x, y] = [0, 1].map(|axis| (mark[axis] - centre[axis]) / pitch);
                [middle + mirror * (cos * x + sin * y), middle + cos * y - sin * x]
            });
            draw_discs(&mut crop, marks, (radius / pitch) as f32);
        }
        crop
    }
}

/// A mark is a disc, which is cut where it meets its neighbour's.
fn draw_discs(crop: &mut [Target], marks: impl Iterator<Item = Point>, radius: f32) {
    let (side, reach) = (crop.len().isqrt(), 1.5 * f64::from(radius));
    let mut nearest = vec![[f32::MAX; 2]; crop.len()];
    for mark in marks {
        let [xs, ys] =
            mark.map(|at| (at - reach) as usize..((at + reach + 1.0) as usize).min(side));
        for (x, y) in ys.flat_map(|y| xs.clone().map(move |x| (x, y))) {
            let distance = ((x as f64 - mark[0]).powi(2) + (y as f64 - mark[1]).powi(2)) as f32;
            let [first, second] = nearest[y * side + x];
            nearest[y * side + x] = [first.min(distance), second.min(first.max(distance))];
        }
    }
    for (target, two) in crop.iter_mut().zip(nearest).filter(|(_, two)| two[0] < radius * radius) {
        let [first, second] = two.map(f32::sqrt);
        target.inside = (radius - first).min(1.0);
        target.depth = (1.0 - first / radius).min((second - first) / (second + first + 1e-6));
    }
}
