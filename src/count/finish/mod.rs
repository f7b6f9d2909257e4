//! Host work on a back end's output, written once for all back ends.

mod around;
mod density;
mod inside;
mod objects;
mod quality;
mod ring;
mod split_stack;
mod uncertainty;

use std::sync::Arc;

pub(crate) use self::uncertainty::has_unexplained_places;
use crate::count::backend::{ChainOutput, reference};
use crate::count::plan::{Catalog, ClassInfo, ClassKind, Plan, Program, RegionMap};
use crate::error::{Error, Result};
use crate::frame::{Frame, Objects, Sums};
use crate::result::{ClassCounts, Object};

/// Turns outputs into counts. Any thread may call it.
pub(crate) struct Finisher {
    catalog: Arc<Catalog>,
    added_names: Option<Vec<String>>,
    verify: bool,
}

impl Finisher {
    pub fn new(plan: &Plan) -> Self {
        let Catalog { measured, added, .. } = &**plan.catalog();
        let means = measured.iter().map(|channel| format!("mean_{channel}"));
        let names: Vec<String> = means.chain(added.iter().map(|it| it.name.clone())).collect();
        let added_names = Some(names).filter(|names| !names.is_empty());
        Self { catalog: Arc::clone(plan.catalog()), added_names, verify: plan.verifies() }
    }

    /// For frames that are only looked at: it checks nothing.
    pub fn for_showing(plan: &Plan) -> Self {
        Self { verify: false, ..Self::new(plan) }
    }

    /// `frame` may be left out unless the plan [needs it](Plan::needs_frame).
    /// The objects that count are left in `outputs`.
    pub fn finish(
        &self,
        frame: Option<&Frame>,
        program: &Program,
        outputs: &mut [ChainOutput],
        number: u64,
    ) -> Result<Vec<ClassCounts>> {
        if let Some(frame) = frame.filter(|_| self.verify) {
            verify(frame, program, outputs, number)?;
        }
        let mut classes: Vec<ClassCounts> = Vec::with_capacity(self.catalog.classes.len());
        let mut seeds = Vec::new();
        for class_info in &self.catalog.classes {
            let counts = match &class_info.kind {
                &ClassKind::Own { chain } => {
                    let earlier = (&mut classes[..], &mut seeds);
                    self.count(class_info, frame, program, chain, outputs, earlier)?
                }
                ClassKind::Subset { parent, condition } => {
                    let mut values = Vec::new();
                    let passed = classes[*parent]
                        .measured
                        .iter()
                        .filter(|object| condition.holds(object, &mut values));
                    let all = &outputs[self.catalog.chain_of(*parent)].objects;
                    count_subset(passed.cloned().collect(), &classes[*parent], all, program)
                }
            };
            let per_ml =
                counts.per_mm2.zip(self.catalog.per_ml).map(|(density, factor)| density * factor);
            classes.push(ClassCounts { name: class_info.name.clone(), per_ml, ..counts });
        }
        Ok(classes)
    }

    /// Leaves the objects that count in the output of chain `index`. `earlier` are the classes above,
    /// and `seeds` has for each of their chains the nuclei that cells would grow from.
    fn count(
        &self,
        class_info: &ClassInfo,
        frame: Option<&Frame>,
        program: &Program,
        index: usize,
        outputs: &mut [ChainOutput],
        (earlier, seeds): (&mut [ClassCounts], &mut Vec<Objects>),
    ) -> Result<ClassCounts> {
        let (chain, regions) = (&program.chains[index], program.regions.as_ref());
        let (above, own) = outputs.split_at_mut(index);
        let output = &mut own[0];
        let label_image =
            chain.objects.as_ref().and_then(|rules| rules.labels.as_ref()?.1.as_ref());
        label_image.inspect(|image| objects::take_from_labels(image, program, output));
        let chosen = |class: usize, counts: &ClassCounts| {
            let all = &above[self.catalog.chain_of(class)].objects;
            (all, members(&self.catalog, class, counts, all))
        };
        let mut plane = output.take_depth();
        let growth = class_info.around.zip(chain.objects.as_ref().and_then(|rules| rules.growth));
        if let Some((class, growth)) = growth {
            let (nuclei, members) = chosen(class, &earlier[class]);
            let seeds = &seeds[self.catalog.chain_of(class)];
            let mut cells = around::grow(seeds, (plane.take(), &output.objects), growth, program)?;
            objects::number_cells(&mut cells, seeds, (nuclei, members.as_deref()));
            objects::replace(output, cells, program.extent());
        }
        seeds.push(Objects::default());
        let (depth, objects) = (plane.zip(output.diameter), &mut output.objects);
        let mut counts = ClassCounts {
            pixels: output.pixels,
            threshold: output.threshold.map(|key| chain.value_of(key)).or(chain.threshold),
            diameter: output.diameter,
            region_pixels: regions.map(|map| map.pixels(objects.runs.iter())).unwrap_or_default(),
            ..ClassCounts::default()
        };
        let Some(rules) = &chain.objects else { return Ok(counts) };
        if rules.is_split_by_host {
            *objects = match depth {
                Some(depth) => split_stack::by_depth(objects, program, rules.rank, depth),
                None => split_stack::at_necks(objects, program, rules.rank),
            }?;
        }
        // The model is judged by all the nuclei that it found, before the user's filters.
        let is_uncertain = chain.model().zip(output.diameter).is_some_and(|model| {
            let unsure = objects::keep_nuclei(objects, program, model);
            let frame = frame.filter(|_| self.catalog.has_quality);
            frame.is_some_and(|it| {
                uncertainty::judge(it, program, chain, objects, (unsure, model.1))
            })
        });
        counts.per_mm2 = program
            .area_mm2()
            .map(|area| density::by_two_edges(&objects.sums, program.extent(), rules) / area);
        let mut grown_from = self.catalog.classes.iter().filter_map(|it| it.around);
        if grown_from.any(|class| self.catalog.chain_of(class) == index) {
            seeds[index] = objects::seeds(objects, program.extent(), rules);
        }
        let cells = class_info.around.map(|nuclei| (earlier[nuclei].per_mm2, objects.sums.clone()));
        objects::filter(objects, program.extent(), rules);
        if let Some((of_nuclei, all)) = cells {
            let share = density::share(objects.sums.iter(), all.iter(), program.extent());
            counts.per_mm2 = of_nuclei.map(|density| density * share);
        }
        let holders = class_info.inside.map(|outer| {
            let (all, members) = chosen(outer, &earlier[outer]);
            let found = objects.sums.clone();
            let holders = inside::keep_inside(objects, all, members.as_deref(), program.extent());
            let share = || density::share(objects.sums.iter(), found.iter(), program.extent());
            counts.per_mm2 = counts.per_mm2.map(|density| density * share());
            (holders, all)
        });
        counts.objects = Some(objects.sums.len() as u64);
        counts.region_objects =
            objects_in(regions, counts.region_pixels.len(), objects.sums.iter());
        if let Some(frame) = frame.filter(|_| rules.is_measured) {
            let names = self.added_names.as_deref();
            counts.measured = objects::measure(
                (objects, class_info.around.map(|it| &above[self.catalog.chain_of(it)].objects)),
                frame,
                program,
                chain,
                (&self.catalog, class_info, names),
            )?;
        }
        if let Some((holders, outer)) = holders {
            inside::record(
                &holders,
                (objects, outer),
                &mut counts.measured,
                earlier,
                &self.catalog,
            );
        }
        if let Some(frame) = frame.filter(|_| self.catalog.has_quality) {
            counts.quality = Some(quality::measure(frame, program, chain, output, is_uncertain));
        }
        Ok(counts)
    }
}

/// For a class that is a part of another, whether each of `all` the objects of its chain is in it.
pub(crate) fn members(
    catalog: &Catalog,
    class: usize,
    counts: &ClassCounts,
    all: &Objects,
) -> Option<Vec<bool>> {
    matches!(catalog.classes[class].kind, ClassKind::Subset { .. })
        .then(|| membership(&counts.measured, all))
}

fn membership(measured: &[Object], all: &Objects) -> Vec<bool> {
    let mut is_member = vec![false; all.sums.len()];
    measured.iter().for_each(|object| is_member[all.place(object.number)] = true);
    is_member
}

/// The counts of the `measured` ones among those of `parent`. `all` are the objects of their chain.
fn count_subset(
    measured: Vec<Object>,
    parent: &ClassCounts,
    all: &Objects,
    program: &Program,
) -> ClassCounts {
    let is_member = membership(&measured, all);
    let members =
        all.sums.iter().zip(&is_member).filter_map(|(sums, &is_member)| is_member.then_some(sums));
    let runs = all.runs.iter().filter(|run| is_member[run.object as usize]);
    let region_pixels = program.regions.as_ref().map(|map| map.pixels(runs)).unwrap_or_default();
    let of_parent = parent.measured.iter().map(|object| &all.sums[all.place(object.number)]);
    let share = || density::share(members.clone(), of_parent, program.extent());
    ClassCounts {
        per_mm2: parent.per_mm2.map(|density| density * share()),
        pixels: measured.iter().map(Object::area).sum(),
        objects: Some(measured.len() as u64),
        region_objects: objects_in(program.regions.as_ref(), region_pixels.len(), members),
        region_pixels,
        measured,
        ..ClassCounts::default()
    }
}

/// How many centroids each of the `regions` holds.
fn objects_in<'a>(
    map: Option<&RegionMap>,
    regions: usize,
    objects: impl Iterator<Item = &'a Sums>,
) -> Vec<u64> {
    let mut counts = vec![0; regions];
    if let Some(map) = map {
        objects
            .flat_map(|sums| map.holding(sums.centroid()))
            .for_each(|&region| counts[region] += 1);
    }
    counts
}

fn verify(frame: &Frame, program: &Program, outputs: &[ChainOutput], number: u64) -> Result<()> {
    let expected = reference::run(frame, program);
    match outputs
        .iter()
        .zip(&expected)
        .find_map(|(found, expected)| found.difference_from(expected))
    {
        Some(difference) => Err(Error::internal(format!(
            "frame {number} failed --verify: {difference}. Do not trust this back end here"
        ))),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::count::backend::Snapshot;

    use crate::frame::{Layout, PixelFormat};
    use crate::settings::Settings;

    #[test]
    fn verify_names_the_step_and_the_pixel_that_are_wrong() {
        let settings = Settings::new().with("threshold", 5).unwrap().with("verify", true).unwrap();
        let frame = Frame::copy_of(Layout::new(3, 2, PixelFormat::Gray8).unwrap(), &[9; 6]);
        let program = Plan::without_images(&settings).program(frame.layout()).unwrap();
        let mut outputs = reference::run(&frame, &program);
        verify(&frame, &program, &outputs, 7).unwrap();

        let Snapshot::Mask(eroded) = &mut outputs[0].taps[1].1 else { panic!("not a mask") };
        eroded.words[0] ^= 0b100;
        let message = verify(&frame, &program, &outputs, 7).unwrap_err().to_string();
        let expected =
            "frame 7 failed --verify: after the step `erode`, pixel (2, 0, 0) is 1, not 0";
        assert!(message.starts_with(expected), "{message}");
    }
}
