//! From a back end's objects to those that count, and their measurements.

use crate::count::plan::{Catalog, Chain, ClassInfo, Intensity, ObjectRules, Program};
use crate::frame::{Brightness, Extent, Frame, Objects, Sums};
use crate::result::Object;

/// The objects that are left keep their order. `least_area` is a model's own limit.
pub(super) fn filter(objects: &mut Objects, extent: Extent, rules: &ObjectRules, least_area: u32) {
    let is_on_edge = |sums: &Sums| {
        extent.touches_edge(sums.low.map(|at| at as usize), sums.high.map(|at| at as usize))
    };
    objects.retain(|sums| {
        sums.area >= least_area
            && rules.sizes.contains(&sums.area.into())
            && !(rules.exclude_edges && is_on_edge(sums))
    });
}

pub(super) fn measure(
    objects: &Objects,
    frame: &Frame,
    program: &Program,
    chain: &Chain,
    (catalog, class_info): (&Catalog, &ClassInfo),
) -> Vec<Object> {
    let corner = [program.window.left as u32, program.window.top as u32, 0];
    let values_of = |(index, intensity): (usize, &Intensity)| match objects.brightness.get(index) {
        Some(keys) => objects.sums.iter().zip(keys).map(|it| Values::of(it, intensity)).collect(),
        None => Values::read(objects, frame, program, intensity),
    };
    let values: Vec<Vec<Values>> = chain.intensities().enumerate().map(values_of).collect();
    let (own, others) = (&values[0], &values[1..]);
    let measured = objects.sums.iter().enumerate().map(|(index, sums)| {
        let (centroid, outline) = (sums.centroid(), objects.outlines.get(index));
        let mut means = vec![None; catalog.measured.len()];
        for (&place, other) in class_info.measures.iter().zip(others) {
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
            track: None,
        }
    });
    measured.collect()
}

/// The sum and the greatest of an object's values.
#[derive(Clone, Copy)]
struct Values {
    sum: f64,
    max: f64,
}

impl Values {
    fn of((sums, keys): (&Sums, &Brightness), intensity: &Intensity) -> Self {
        let zeros = f64::from(sums.area) * f64::from(intensity.sample.sign_bit());
        Self { sum: keys.sum as f64 - zeros, max: intensity.sample.value(keys.max) }
    }

    /// From the frame itself, for the samples that back ends do not add up.
    fn read(
        objects: &Objects,
        frame: &Frame,
        program: &Program,
        intensity: &Intensity,
    ) -> Vec<Self> {
        let (pixels, height) = (frame.pixels(), program.window.height);
        let mut all = vec![Self { sum: 0.0, max: f64::NEG_INFINITY }; objects.sums.len()];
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
}
