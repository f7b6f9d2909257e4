//! From a back end's objects to those that count: split, filtered and measured.

use super::canvas::Canvas;
use super::outline::Outline;
use super::split::split;
use crate::count::plan::{Catalog, Chain, ClassInfo, Intensity, ObjectRules, Program};
use crate::frame::{Extent, Frame, Objects, Sums};
use crate::result::Object;

/// Splits and filters. The objects that are left keep their order.
pub(super) fn select(objects: &mut Objects, extent: Extent, rules: &ObjectRules, rank: u32) {
    if rules.split {
        *objects = split(objects, extent, rank);
    }
    let is_on_edge = |sums: &Sums| {
        extent.touches_edge(sums.low.map(|at| at as usize), sums.high.map(|at| at as usize))
    };
    objects.retain(|sums| {
        rules.sizes.contains(&sums.area.into()) && !(rules.exclude_edges && is_on_edge(sums))
    });
}

pub(super) fn measure(
    objects: &Objects,
    frame: &Frame,
    program: &Program,
    chain: &Chain,
    (catalog, class_info): (&Catalog, &ClassInfo),
) -> Vec<Object> {
    let (extent, window) = (program.extent(), &program.window);
    let labels = (!catalog.is_volume).then(|| Canvas::of_labels(extent, &objects.runs));
    let rank = chain.label.map_or(2, |label| label.rank);
    let corner = [window.left as u32, window.top as u32, 0];
    let own = brightness(objects, frame, program, &chain.intensity);
    let others: Vec<_> = chain
        .other_intensities
        .iter()
        .map(|other| brightness(objects, frame, program, other))
        .collect();
    let measured = objects.sums.iter().enumerate().map(|(index, sums)| {
        let (first, centroid) = (sums.first as usize, sums.centroid());
        let trace = |labels: &Canvas<'_>| {
            Outline::trace(labels, labels.index(first % extent.width, first / extent.width), rank)
        };
        let outline = labels.as_ref().map(trace);
        let mut means = vec![None; catalog.measured.len()];
        for (&place, other) in class_info.measures.iter().zip(&others) {
            means[place] = Some(other[index].sum / f64::from(sums.area));
        }
        let regions = program.regions.as_ref().map(|map| {
            Vec::from_iter(
                map.holding(centroid).iter().map(|&region| catalog.regions[region].as_str()),
            )
            .join(" ")
            .into()
        });
        Object {
            number: index as u64 + 1,
            area: sums.area,
            centroid: [0, 1, 2].map(|axis| centroid[axis] + f64::from(corner[axis])),
            corner: [0, 1, 2].map(|axis| sums.low[axis] + corner[axis]),
            size: [0, 1, 2].map(|axis| sums.high[axis] - sums.low[axis] + 1),
            sum: own[index].sum,
            max: own[index].max,
            perimeters: [Some([1.0; 2]), program.scale.pixel_size]
                .map(|unit| Some(outline?.length(unit?))),
            means,
            regions,
            scale: program.scale,
        }
    });
    measured.collect()
}

#[derive(Clone, Copy)]
struct Brightness {
    sum: f64,
    max: f64,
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
