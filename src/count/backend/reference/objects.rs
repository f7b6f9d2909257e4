//! Objects and holes, by flooding from pixel to pixel.

use crate::count::plan::{Chain, Intensity, Label, Program};
use crate::frame::{Brightness, Frame, Mask, Objects, Outline, Run, Sums, Voxel};

/// The points of each object, in the order of the objects' first pixels.
pub(super) fn flood(mask: &Mask, rank: u32) -> Vec<Vec<Voxel>> {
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

/// `objects` are the points of each, which start with its first.
pub(super) fn measure(
    objects: &[Vec<Voxel>],
    frame: &Frame,
    program: &Program,
    chain: &Chain,
    label: &Label,
) -> Objects {
    let extent = program.extent();
    let mut labels = vec![None; extent.pixels()];
    for (object, points) in (0..).zip(objects) {
        points.iter().for_each(|&point| labels[extent.index(point)] = Some(object));
    }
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
    for (row, labels) in (0..).zip(labels.chunks(extent.width)).filter(|_| label.keep_runs) {
        let mut start = 0;
        for alike in labels.chunk_by(Option::eq) {
            let end = start + alike.len() as u16;
            runs.extend(alike[0].map(|object| Run { row, start, end, object }));
            start = end;
        }
    }
    let outline = |points: &Vec<Voxel>| {
        let (first, own) =
            ([points[0].0 as i32, points[0].1 as i32], labels[extent.index(points[0])]);
        Outline::trace(first, label.rank, |x, y| {
            extent
                .step((0, 0, 0), [x, y, 0])
                .is_some_and(|point| labels[extent.index(point)] == own)
        })
    };
    let squares = |points: &Vec<Voxel>| {
        let products = points.iter().map(|&(x, y, _)| [x * x, y * y, x * y]);
        [0, 1, 2].map(|which| products.clone().map(|it| it[which] as u64).sum())
    };
    let brightness = |intensity: &Intensity| {
        Vec::from_iter(objects.iter().map(|points| {
            let keys =
                points.iter().map(|&point| intensity.key(&frame.pixels(), &program.window, point));
            Brightness { sum: keys.clone().map(u64::from).sum(), max: keys.fold(0, u32::max) }
        }))
    };
    Objects {
        numbers: Vec::new(),
        sums: sums.collect(),
        runs,
        outlines: objects.iter().filter(|_| label.outlines).map(outline).collect(),
        squares: objects.iter().filter(|_| label.outlines).map(squares).collect(),
        brightness: chain.intensities().filter(|_| label.brightness).map(brightness).collect(),
        peaks: Vec::new(),
    }
}
