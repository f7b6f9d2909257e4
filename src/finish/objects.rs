//! From a back end's objects to those that count: split, filtered and measured.

use super::canvas::Canvas;
use super::outline::Outline;
use super::split::split;
use crate::frame::{Extent, Frame, Objects, Sums};
use crate::plan::{Chain, Intensity, ObjectRules, Program};
use crate::result::{Brightness, Measured};

/// Splits and filters. The objects that are left keep their order.
pub(super) fn select(
    mut objects: Objects,
    extent: Extent,
    rules: &ObjectRules,
    rank: u32,
) -> Objects {
    if rules.split {
        objects = split(&objects, extent, rank);
    }
    let is_on_edge = |sums: &Sums| {
        extent.touches_edge(sums.low.map(|at| at as usize), sums.high.map(|at| at as usize))
    };
    objects.retain(|_, sums| {
        rules.sizes.contains(&sums.area.into()) && !(rules.exclude_edges && is_on_edge(sums))
    });
    objects
}

pub(super) fn measure(
    objects: &Objects,
    frame: &Frame,
    program: &Program,
    chain: &Chain,
) -> Vec<Measured> {
    let (extent, window) = (program.extent(), &program.window);
    let labels = Canvas::of_labels(extent, &objects.runs);
    let rank = chain.label.map_or(2, |label| label.rank);
    let corner = [window.left as u32, window.top as u32, 0];
    let brightness = brightness(objects, frame, program, &chain.intensity);
    let measured = objects.sums.iter().zip(brightness).map(|(sums, brightness)| {
        let first =
            labels.index(sums.first as usize % extent.width, sums.first as usize / extent.width);
        let (outline, centroid) = (Outline::trace(&labels, first, rank), sums.centroid());
        let pixel_size = program.pixel_size;
        Measured {
            area: sums.area,
            centroid: [0, 1, 2].map(|axis| centroid[axis] + f64::from(corner[axis])),
            corner: [0, 1, 2].map(|axis| sums.low[axis] + corner[axis]),
            size: [0, 1, 2].map(|axis| sums.high[axis] - sums.low[axis] + 1),
            brightness,
            perimeter: outline.length([1.0; 2]),
            perimeter_um: pixel_size.map(|size| outline.length(size)),
        }
    });
    measured.collect()
}

fn brightness(
    objects: &Objects,
    frame: &Frame,
    program: &Program,
    intensity: &Intensity,
) -> Vec<Brightness> {
    let (pixels, height) = (frame.pixels(), program.window.height);
    let mut all = vec![Brightness { sum: 0.0, max: f64::NEG_INFINITY }; objects.sums.len()];
    for run in &objects.runs {
        let (own, row) = (&mut all[run.object as usize], run.row as usize);
        let (y, z) = (row % height, row / height);
        for value in run.xs().map(|x| intensity.at(&pixels, &program.window, (x, y, z))) {
            own.sum += value;
            own.max = own.max.max(value);
        }
    }
    all
}
