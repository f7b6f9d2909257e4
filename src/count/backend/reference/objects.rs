//! Objects and holes, by flooding from pixel to pixel.

use crate::count::plan::Label;
use crate::frame::{Mask, Objects, Run, Sums};

use crate::frame::Voxel;

/// The points of each object, in the order of the objects' first pixels.
fn flood(mask: &Mask, rank: u32) -> Vec<Vec<Voxel>> {
    let steps = (0..27).map(|index| [index % 3 - 1, index / 3 % 3 - 1, index / 9 - 1]);
    let steps: Vec<_> =
        steps.filter(|step| step.iter().filter(|&&by| by != 0).count() <= rank as usize).collect();
    let extent = mask.extent;
    let mut is_taken = vec![false; extent.pixels()];
    let mut take =
        |point| mask.get(point) && !std::mem::replace(&mut is_taken[extent.index(point)], true);
    let mut objects = Vec::new();
    for start in extent.points() {
        let mut points = Vec::from_iter(take(start).then_some(start));
        let mut next = 0;
        while let Some(&point) = points.get(next) {
            points.extend(
                steps.iter().filter_map(|&step| extent.step(point, step)).filter(|&to| take(to)),
            );
            next += 1;
        }
        objects.extend((next > 0).then_some(points));
    }
    objects
}

pub(super) fn fill_holes(mask: &Mask) -> Mask {
    let extent = mask.extent;
    let mut is_hole = vec![false; extent.pixels()];
    for points in flood(&Mask::from_fn(extent, |point| !mask.get(point)), 1) {
        if !points.iter().any(|&(x, y, z)| extent.touches_edge([x, y, z], [x, y, z])) {
            points.into_iter().for_each(|point| is_hole[extent.index(point)] = true);
        }
    }
    Mask::from_fn(extent, |point| mask.get(point) || is_hole[extent.index(point)])
}

pub(crate) fn label(mask: &Mask, step: Label) -> Objects {
    let extent = mask.extent;
    let objects = flood(mask, step.rank);
    let sums = objects.iter().map(|points| {
        let along = |axis: usize| points.iter().map(move |&(x, y, z)| [x, y, z][axis] as u32);
        Sums {
            first: extent.index(points[0]) as u32,
            area: points.len() as u32,
            low: [0, 1, 2].map(|axis| along(axis).fold(u32::MAX, u32::min)),
            high: [0, 1, 2].map(|axis| along(axis).fold(0, u32::max)),
            moments: [0, 1, 2].map(|axis| along(axis).map(u64::from).sum()),
        }
    });
    let mut runs = Vec::new();
    for (object, points) in (0..).zip(&objects).filter(|_| step.keep_runs) {
        for &(x, y, z) in points.iter().filter(|&&(x, y, z)| x == 0 || !mask.get((x - 1, y, z))) {
            let end = (x..extent.width).find(|&x| !mask.get((x, y, z))).unwrap_or(extent.width);
            runs.push(Run {
                row: (z * extent.height + y) as u32,
                start: x as u16,
                end: end as u16,
                object,
            });
        }
    }
    runs.sort();
    Objects { sums: sums.collect(), runs }
}
