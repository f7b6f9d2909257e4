//! From a back end's objects to those that count, and their measurements.

use std::ops::Range;
use std::sync::Arc;

use super::ring::Ring;
use crate::count::backend::{ChainOutput, Snapshot};
use crate::count::plan::{
    AddedKind, Catalog, Chain, ClassInfo, Intensity, ObjectRules, Program, label_image,
};
use crate::frame::{Brightness, Extent, Frame, Objects, Outline, Run, Sums};
use crate::result::{AddedValues, Object};

/// Puts a label image's objects in the place of the back end's empty mask.
pub(super) fn take_from_labels(image: &Frame, program: &Program, output: &mut ChainOutput) {
    let (mut objects, extent) = (label_image::objects(image, &program.window), program.extent());
    let outline = |sums: &Sums| {
        let first = [sums.first as usize % extent.width, sums.first as usize / extent.width]
            .map(|at| at as i32);
        let own = objects.object_at(first[0], first[1]);
        Outline::trace(first, 2, |x, y| objects.object_at(x, y) == own)
    };
    objects.outlines = objects.sums.iter().filter(|_| extent.depth == 1).map(outline).collect();
    for (_, snapshot) in &mut output.taps {
        if let Snapshot::Mask(mask) = snapshot {
            *mask = objects.mask(extent);
        }
    }
    output.pixels = objects.sums.iter().map(|sums| u64::from(sums.area)).sum();
    output.objects = objects;
}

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
    (catalog, class_info, added_names): (&Catalog, &ClassInfo, Option<&Arc<[String]>>),
) -> Vec<Object> {
    let corner = [program.window.left as u32, program.window.top as u32, 0];
    let values_of = |(index, intensity): (usize, &Intensity)| match objects.brightness.get(index) {
        Some(keys) => objects.sums.iter().zip(keys).map(|it| Values::of(it, intensity)).collect(),
        None => Values::read(objects, frame, program, intensity),
    };
    let values: Vec<Vec<Values>> = chain.intensities().enumerate().map(values_of).collect();
    let (own, others) = (&values[0], &values[1..]);
    let rules = chain.objects.as_ref();
    let ring = rules.and_then(|it| it.ring).map(|width| Ring::new(width, program.extent()));
    let by_object = if others.is_empty() { Vec::new() } else { objects.runs_by_object() };
    let (mut runs_of_each, mut keys) =
        (by_object.chunk_by(|a, b| a.object == b.object), Vec::new());
    let (pixels, window) = (frame.pixels(), &program.window);
    let points = |row: usize, xs: Range<usize>| {
        xs.map(move |x| (x, row % window.height, row / window.height))
    };
    let measured = objects.sums.iter().enumerate().map(|(index, sums)| {
        let (centroid, outline) = (sums.centroid(), objects.outlines.get(index));
        let mut means = vec![None; catalog.measured.len()];
        for (&place, other) in class_info.measures.iter().zip(others) {
            means[place] = Some(other[index].sum / f64::from(sums.area));
        }
        let runs: &[Run] = runs_of_each.next().unwrap_or_default();
        let mut ring_sums = vec![0.0; ring.as_ref().map_or(0, |_| others.len())];
        let mut ring_area = 0;
        ring.iter().for_each(|ring| {
            ring.around(runs, objects, |row, xs| {
                ring_area += xs.len();
                for (sum, intensity) in ring_sums.iter_mut().zip(&chain.other_intensities) {
                    *sum += points(row, xs.clone())
                        .map(|at| intensity.at(&pixels, window, at))
                        .sum::<f64>();
                }
            });
        });
        let mut value_of = |kind| {
            let own = |channel| class_info.measures.iter().position(|&it| it == channel);
            match kind {
                AddedKind::Max(channel) => Some(others[own(channel)?][index].max),
                AddedKind::Sum(channel) => Some(others[own(channel)?][index].sum),
                AddedKind::Median(channel) if others[own(channel)?][index].sum.is_nan() => {
                    Some(f64::NAN)
                }
                AddedKind::Median(channel) => {
                    let intensity = &chain.other_intensities[own(channel)?];
                    keys.clear();
                    for run in runs {
                        keys.extend(
                            points(run.row as usize, run.xs())
                                .map(|at| intensity.key(&pixels, window, at)),
                        );
                    }
                    Some(median(&mut keys, intensity))
                }
                AddedKind::RingMean(channel) => {
                    Some(ring_sums.get(own(channel)?)? / ring_area as f64).filter(|_| ring_area > 0)
                }
                AddedKind::Label => {
                    let (image, first) = (rules?.labels.as_ref()?.1.as_ref()?, sums.first as usize);
                    let (x, y, z) =
                        points(first / window.width, first % window.width..window.width).next()?;
                    Some(image.layout().sample.value(image.pixels().key(
                        window.left + x,
                        window.top + y,
                        z,
                        0,
                    )))
                }
                AddedKind::Inside | AddedKind::Count(_) | AddedKind::Area(_) => None,
            }
        };
        let mut added =
            AddedValues { names: added_names.cloned(), values: vec![None; catalog.added.len()] };
        class_info.added.iter().for_each(|&at| added.values[at] = value_of(catalog.added[at].kind));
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
            added,
            regions,
            scale: program.scale,
            track: None,
        }
    });
    measured.collect()
}

/// Of an even number of keys, this is the mean of the middle two.
fn median(keys: &mut [u32], intensity: &Intensity) -> f64 {
    let is_even = keys.len().is_multiple_of(2);
    let (below, &mut middle, _) = keys.select_nth_unstable(keys.len() / 2);
    let lower = below.iter().max().filter(|_| is_even).map_or(middle, |key| *key);
    intensity.sample.value(lower).midpoint(intensity.sample.value(middle))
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
