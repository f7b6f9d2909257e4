//! From a back end's objects to those that count, and their measurements.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::ring::Ring;
use crate::count::backend::{ChainOutput, Snapshot};
use crate::count::plan::model::{FindDepth, PIXEL, confidence};
use crate::count::plan::{
    AddedKind, Catalog, Chain, ClassInfo, Intensity, ObjectRules, Program, label_image,
};
use crate::error::Result;
use crate::frame::{
    Brightness, Extent, Frame, Objects, Outline, Pixels, Run, Sums, Voxel, Window, collected,
};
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
    replace(output, objects, extent);
}

/// Puts objects that the host has made in the place of the back end's, and of its masks.
pub(super) fn replace(output: &mut ChainOutput, objects: Objects, extent: Extent) {
    for (_, snapshot) in &mut output.taps {
        if let Snapshot::Mask(mask) = snapshot {
            *mask = objects.mask(extent);
        }
    }
    output.pixels = objects.sums.iter().map(|sums| u64::from(sums.area)).sum();
    output.objects = objects;
}

/// Leaves the objects that a model takes for nuclei. Gives how many others were large enough, but
/// fell short of the least confidence.
pub(super) fn keep_nuclei(
    objects: &mut Objects,
    program: &Program,
    (step, diameter): (&FindDepth, u32),
) -> usize {
    // In a stack, the least object is a quarter of a diameter deep.
    let planes = (diameter * PIXEL / (4 * program.spacing())).min(program.layout.depth as u32);
    let least_area = step.model.least_area(diameter) * planes.max(1);
    let (mut are_nuclei, mut unsure) = (Vec::with_capacity(objects.sums.len()), 0);
    for (sums, &peak) in objects.sums.iter().zip(&objects.peaks) {
        let (is_large, is_sure) =
            (sums.area >= least_area, confidence(peak) >= step.least_confidence);
        are_nuclei.push(is_large && is_sure);
        // Haze that only one view of a stack takes for a nucleus has no confidence at all.
        unsure += usize::from(is_large && !is_sure && peak > 0);
    }
    objects.retain(|index, _| are_nuclei[index]);
    unsure
}

fn is_on_edge(sums: &Sums, extent: Extent) -> bool {
    extent.touches_edge(sums.low.map(|at| at as usize), sums.high.map(|at| at as usize))
}

/// The objects that are left keep their order.
pub(super) fn filter(objects: &mut Objects, extent: Extent, rules: &ObjectRules) {
    objects.retain(|_, sums| {
        rules.sizes.contains(&sums.area.into())
            && !(rules.exclude_edges && is_on_edge(sums, extent))
    });
}

/// The nuclei that cells grow from. Those that the filters leave out are among them, unless they are
/// mere specks, since their cytoplasm would otherwise go to their neighbours.
pub(super) fn seeds(objects: &Objects, extent: Extent, rules: &ObjectRules) -> Objects {
    let mut seeds = objects.clone();
    seeds
        .retain(|_, sums| u64::from(sums.area) >= *rules.sizes.start() || is_on_edge(sums, extent));
    seeds
}

/// Leaves the cells whose `seeds` are among the `nuclei`, or their `members`, with those numbers.
pub(super) fn number_cells(
    cells: &mut Objects,
    seeds: &Objects,
    (nuclei, members): (&Objects, Option<&[bool]>),
) {
    let kept = (0..).zip(&nuclei.sums).filter(|(at, _)| members.is_none_or(|it| it[*at as usize]));
    let numbers =
        HashMap::<_, _>::from_iter(kept.map(|(at, sums)| (sums.first, nuclei.number(at))));
    cells.numbers =
        seeds.sums.iter().map(|it| numbers.get(&it.first).map_or(0, |it| *it)).collect();
    cells.retain(|at, _| numbers.contains_key(&seeds.sums[at].first));
}

/// `nuclei` are those that the objects have grown from, if they have.
pub(super) fn measure(
    (objects, nuclei): (&Objects, Option<&Objects>),
    frame: &Frame,
    program: &Program,
    chain: &Chain,
    (catalog, class_info, added_names): (&Catalog, &ClassInfo, Option<&[String]>),
) -> Result<Vec<Object>> {
    let corner = [program.window.left as u32, program.window.top as u32, 0];
    let values_of = |(index, intensity): (usize, &Intensity)| match objects.brightness.get(index) {
        Some(keys) => objects.sums.iter().zip(keys).map(|it| Values::of(it, intensity)).collect(),
        None => Values::read(objects, frame, program, intensity),
    };
    let values: Vec<Vec<Values>> = chain.intensities().enumerate().map(values_of).collect();
    let (own, others) = (&values[0], &values[1..]);
    let read = |nuclei| {
        chain.other_intensities.iter().map(move |it| Values::read(nuclei, frame, program, it))
    };
    let in_nuclei = Vec::from_iter(nuclei.into_iter().flat_map(read));
    let rules = chain.objects.as_ref();
    let ring = rules.and_then(|it| it.ring).map(|width| Ring::new(width, program.extent()));
    let by_object = if others.is_empty() { Vec::new() } else { objects.runs_by_object() };
    let axes = if catalog.is_volume { Vec::new() } else { objects.axes() };
    // Workers would slow each other down if all their objects counted references to one list.
    let added_names = added_names.map(Arc::<[String]>::from);
    let mut runs_of_each = by_object.chunk_by(|a, b| a.object == b.object);
    let mut reader = Reader { pixels: frame.pixels(), window: &program.window, keys: Vec::new() };
    let measured = objects.sums.iter().enumerate().map(|(index, sums)| {
        let (centroid, outline) = (sums.centroid(), objects.outlines.get(index));
        let mut means = vec![None; catalog.measured.len()];
        for (&place, other) in class_info.measures.iter().zip(others) {
            means[place] = Some(other[index].sum / f64::from(sums.area));
        }
        let runs: &[Run] = runs_of_each.next().unwrap_or_default();
        let ring_means = ring
            .as_ref()
            .and_then(|it| reader.means_in(it, runs, objects, &chain.other_intensities));
        let mut value_of = |kind| {
            let own = |channel| class_info.measures.iter().position(|&it| it == channel);
            let nucleus = |channel| {
                let at = nuclei?.place(objects.number(index as u32).into());
                Some((in_nuclei[own(channel)?][at].sum, nuclei?.sums[at].area))
            };
            match kind {
                AddedKind::NucleusMean(channel) => {
                    nucleus(channel).map(|(sum, area)| sum / f64::from(area))
                }
                AddedKind::CytoplasmMean(channel) => {
                    let (sum, area) = nucleus(channel).filter(|(_, area)| *area < sums.area)?;
                    Some((others[own(channel)?][index].sum - sum) / f64::from(sums.area - area))
                }
                AddedKind::Max(channel) => Some(others[own(channel)?][index].max),
                AddedKind::Sum(channel) => Some(others[own(channel)?][index].sum),
                AddedKind::Median(channel) if others[own(channel)?][index].sum.is_nan() => {
                    Some(f64::NAN)
                }
                AddedKind::Median(channel) => {
                    Some(reader.median(runs, &chain.other_intensities[own(channel)?]))
                }
                AddedKind::RingMean(channel) => Some(ring_means.as_ref()?[own(channel)?]),
                AddedKind::Label => {
                    Some(label_of(sums, rules?.labels.as_ref()?.1.as_ref()?, &program.window))
                }
                AddedKind::Confidence => Some(confidence(*objects.peaks.get(index)?)),
                AddedKind::Inside | AddedKind::Count(_) | AddedKind::Area(_) => None,
            }
        };
        let mut added =
            AddedValues { names: added_names.clone(), values: vec![None; catalog.added.len()] };
        class_info.added.iter().for_each(|&at| added.values[at] = value_of(catalog.added[at].kind));
        let regions = program.regions.as_ref().map(|map| {
            Vec::from_iter(
                map.holding(centroid).iter().map(|&region| catalog.regions[region].as_str()),
            )
            .join(" ")
            .into()
        });
        Object {
            number: objects.number(index as u32).into(),
            area: sums.area,
            centroid: [0, 1, 2].map(|axis| centroid[axis] + f64::from(corner[axis])),
            corner: [0, 1, 2].map(|axis| sums.low[axis] + corner[axis]),
            size: sums.size(),
            sum: own[index].sum,
            max: own[index].max,
            perimeters: [Some([1.0; 2]), program.scale.pixel_size]
                .map(|unit| Some(outline?.length(unit?))),
            axes: axes.get(index).copied(),
            means,
            added,
            regions,
            scale: program.scale,
            track: None,
        }
    });
    collected(objects.sums.len(), measured)
}

/// An object's value in the label image that it came from.
fn label_of(sums: &Sums, image: &Frame, window: &Window) -> f64 {
    let (row, x) = (sums.first as usize / window.width, sums.first as usize % window.width);
    let (y, z) = (row % window.height, row / window.height);
    image.layout().sample.value(image.pixels().key(window.left + x, window.top + y, z, 0))
}

fn points(window: &Window, row: usize, xs: Range<usize>) -> impl Iterator<Item = Voxel> {
    xs.map(move |x| (x, row % window.height, row / window.height))
}

/// Takes the measures that need an object's own pixels, or those around it.
struct Reader<'a> {
    pixels: Pixels<'a>,
    window: &'a Window,
    /// Kept for its memory.
    keys: Vec<u32>,
}

impl Reader<'_> {
    /// Of an even number of pixels, this is the mean of the middle two.
    fn median(&mut self, runs: &[Run], intensity: &Intensity) -> f64 {
        let Self { pixels, window, keys } = self;
        keys.clear();
        for run in runs {
            let points = points(window, run.row as usize, run.xs());
            keys.extend(points.map(|at| intensity.key(pixels, window, at)));
        }
        let (is_even, half) = (keys.len().is_multiple_of(2), keys.len() / 2);
        let (below, &mut middle, _) = keys.select_nth_unstable(half);
        let lower = below.iter().max().filter(|_| is_even).map_or(middle, |key| *key);
        intensity.sample.value(lower).midpoint(intensity.sample.value(middle))
    }

    /// `None` if the ring around `runs` has no pixel.
    fn means_in(
        &self,
        ring: &Ring,
        runs: &[Run],
        objects: &Objects,
        intensities: &[Intensity],
    ) -> Option<Vec<f64>> {
        let (mut sums, mut area) = (vec![0.0; intensities.len()], 0);
        ring.around(runs, objects, |row, xs| {
            area += xs.len();
            for (sum, intensity) in sums.iter_mut().zip(intensities) {
                let points = points(self.window, row, xs.clone());
                *sum += points.map(|at| intensity.at(&self.pixels, self.window, at)).sum::<f64>();
            }
        });
        (area > 0).then(|| sums.into_iter().map(|sum| sum / area as f64).collect())
    }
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
        let (pixels, window) = (frame.pixels(), &program.window);
        let mut all = vec![Self { sum: 0.0, max: f64::NEG_INFINITY }; objects.sums.len()];
        for run in &objects.runs {
            let own = &mut all[run.object as usize];
            for at in points(window, run.row as usize, run.xs()) {
                let value = intensity.at(&pixels, window, at);
                own.sum += value;
                own.max = own.max.max(value);
            }
        }
        all
    }
}
