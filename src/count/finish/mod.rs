//! Host work on a back end's output, written once for all back ends.

mod objects;
mod picture;
mod quality;
mod save;
mod tails;

use std::sync::Arc;

pub(crate) use save::FrameName;
use save::{SavedClass, Saver};

use crate::count::backend::{ChainOutput, reference};
use crate::count::plan::{Catalog, Chain, ClassInfo, ClassKind, Plan, Program, RegionMap};
use crate::error::{Error, Result};
use crate::frame::{Frame, Objects, Sums};
use crate::result::{ClassCounts, Object, Tail};
use crate::settings::Settings;

/// Turns outputs into counts. Any thread may call it.
pub(crate) struct Finisher {
    catalog: Arc<Catalog>,
    verify: bool,
    saver: Option<Saver>,
}

impl Finisher {
    /// One that saves no images.
    pub fn new(plan: &Plan) -> Self {
        Self { catalog: Arc::clone(plan.catalog()), verify: plan.verifies(), saver: None }
    }

    /// One that saves the images which the settings ask for. It writes nothing yet.
    pub fn with_saving(plan: &Plan, settings: &Settings) -> Result<Self> {
        Ok(Self { saver: Saver::new(settings, plan.catalog().is_volume)?, ..Self::new(plan) })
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
        for class_info in &self.catalog.classes {
            let counts = match &class_info.kind {
                &ClassKind::Own { chain: index } => self.count(
                    class_info,
                    frame,
                    program,
                    &program.chains[index],
                    &mut outputs[index],
                ),
                ClassKind::Subset { parent, condition } => {
                    let mut values = Vec::new();
                    let passed = classes[*parent]
                        .measured
                        .iter()
                        .filter(|object| condition.holds(object, &mut values));
                    let all = &outputs[self.catalog.chain_of(*parent)].objects;
                    count_subset(passed.cloned().collect(), all, program)
                }
            };
            classes.push(ClassCounts { name: class_info.name.clone(), ..counts });
        }
        Ok(classes)
    }

    pub fn saves(&self) -> bool {
        self.saver.is_some()
    }

    /// Writes the images of a frame that is finished.
    pub fn save(
        &self,
        frame: &Frame,
        program: &Program,
        outputs: &[ChainOutput],
        tails: &[Tail],
        name: FrameName<'_>,
    ) -> Result<()> {
        for class_info in &self.catalog.classes {
            if let (&ClassKind::Own { chain: index }, Some(saver)) = (&class_info.kind, &self.saver)
            {
                let (chain, output) = (&program.chains[index], &outputs[index]);
                let is_tracked =
                    self.catalog.tracked.is_some_and(|it| self.catalog.chain_of(it) == index);
                let class = SavedClass {
                    name: &class_info.name,
                    chain,
                    output,
                    tails: if is_tracked { tails } else { &[] },
                };
                saver.save(frame, program, &class, name)?;
            }
        }
        Ok(())
    }

    /// Leaves the objects that count in `output`.
    fn count(
        &self,
        class_info: &ClassInfo,
        frame: Option<&Frame>,
        program: &Program,
        chain: &Chain,
        output: &mut ChainOutput,
    ) -> ClassCounts {
        let (objects, regions) = (&mut output.objects, program.regions.as_ref());
        let mut counts = ClassCounts {
            pixels: output.pixels,
            threshold: output.threshold.map(|key| chain.value_of(key)).or(chain.threshold),
            diameter: output.diameter,
            region_pixels: regions.map(|map| map.pixels(objects.runs.iter())).unwrap_or_default(),
            ..ClassCounts::default()
        };
        if let Some(rules) = &chain.objects {
            let of_model = chain.model().zip(output.diameter);
            let least_area = of_model.map_or(0, |(step, diameter)| step.model.least_area(diameter));
            objects::filter(objects, program.extent(), rules, least_area);
            counts.objects = Some(objects.sums.len() as u64);
            counts.region_objects =
                objects_in(regions, counts.region_pixels.len(), objects.sums.iter());
            if let Some(frame) = frame.filter(|_| rules.is_measured) {
                counts.measured =
                    objects::measure(objects, frame, program, chain, (&self.catalog, class_info));
            }
            if let Some(frame) = frame.filter(|_| self.catalog.has_quality) {
                counts.quality = Some(quality::measure(frame, program, chain, output));
            }
        }
        counts
    }
}

/// The counts of the `measured` ones among `all`.
fn count_subset(measured: Vec<Object>, all: &Objects, program: &Program) -> ClassCounts {
    let mut is_member = vec![false; all.sums.len()];
    measured.iter().for_each(|object| is_member[object.number as usize - 1] = true);
    let members =
        all.sums.iter().zip(&is_member).filter_map(|(sums, &is_member)| is_member.then_some(sums));
    let runs = all.runs.iter().filter(|run| is_member[run.object as usize]);
    let region_pixels = program.regions.as_ref().map(|map| map.pixels(runs)).unwrap_or_default();
    ClassCounts {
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
