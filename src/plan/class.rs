//! One thing that is counted: its correction, rule, morphology and objects.

use std::fmt;

use super::correction::Correction;
use super::rule::Rule;
use super::{
    Chain, Gather, Intensity, Label, LoadImage, Morph, ObjectRules, Operand, Purpose, Step, Tap,
    Wants, morphology, rule,
};
use crate::error::{Error, Result};
use crate::frame::{Layout, Window};
use crate::notice::Notices;
use crate::settings::{Convention, CountingSettings, Operation, SaveStep, Shape};

pub(super) struct Class {
    settings: CountingSettings,
    correction: Correction,
    rule: Rule,
    operations: Vec<(Operation, Shape)>,
    morphs: Vec<Morph>,
}

fn is_on(switch: Option<bool>) -> bool {
    switch == Some(true)
}

impl Class {
    pub fn new(
        settings: &CountingSettings,
        wants: &Wants,
        load: LoadImage<'_>,
        notices: &Notices,
    ) -> Result<Self> {
        let convention = settings.convention.unwrap_or_default();
        let operations = operations(settings, convention)?;
        let mut morphs = Vec::new();
        for (operation, shape) in &operations {
            morphs.extend(morphology::compile(*operation, shape, convention, load)?);
        }
        if wants.saved.contains(&SaveStep::Eroded) && morphs.iter().all(|m| m.gather == Gather::Any)
        {
            return Err(Error::settings("--save-steps eroded: this run has no erosion"));
        }
        check_object_options(settings, wants)?;
        let closes = operations.iter().any(|(operation, _)| *operation == Operation::Close);
        if closes && convention == Convention::Scipy && is_on(settings.exclude_edges) {
            notices.once(
                "SciPy's closing clears a rim along the edges, so --exclude-edges will miss the objects there: \
                 give --morph-convention opencv",
            );
        }
        let (rule, correction) = (Rule::new(settings, notices)?, Correction::new(settings, load)?);
        if let Some(option) = correction.options().first().filter(|_| rule.reads_colors()) {
            return Err(Error::settings(format!(
                "{option} works on one channel, so not with a rule on colours"
            )));
        }
        Ok(Self { settings: settings.clone(), correction, rule, operations, morphs })
    }

    fn has_objects(&self) -> bool {
        !is_on(self.settings.no_objects)
    }

    pub fn splits(&self) -> bool {
        is_on(self.settings.split)
    }

    pub fn chain(
        &self,
        layout: &Layout,
        window: &Window,
        wants: &Wants,
        notices: &Notices,
    ) -> Result<Chain> {
        let (settings, mut steps) = (&self.settings, Steps { list: Vec::new(), wants });
        let channel = settings.channel.as_ref();
        let select = rule::select(channel, layout)?;
        let corrections = self.correction.options();
        if let Some(option) = corrections.first().filter(|_| layout.sample.bits() > 16) {
            return Err(Error::settings(format!(
                "{option} needs 8 or 16 bits, not {} data",
                layout.sample
            )));
        }
        let correct = self.correction.pointwise(layout, window, channel)?;
        let measured = if correct.is_some() { layout.sample.unsigned() } else { layout.sample };
        let (spatial, sample) = self.correction.spatial(measured, is_on(settings.invert));

        let decide = self.rule.step(layout, sample, !corrections.is_empty(), notices)?;
        let saves_plane = wants.saved.contains(&SaveStep::Plane)
            && !self.rule.reads_colors()
            && sample.bits() <= 16;
        if saves_plane || !matches!(decide, Step::Classify(_)) {
            steps.push(Step::Extract(select));
            correct.iter().for_each(|correct| steps.push(Step::Correct(correct.clone())));
            spatial.into_iter().for_each(|step| steps.push(step));
            steps.save(SaveStep::Plane, Operand::Plane);
        }
        steps.push(decide);
        steps.save(SaveStep::Classified, Operand::Mask);
        let first_erosion = self.morphs.iter().position(|morph| morph.gather == Gather::All);
        for (index, morph) in self.morphs.iter().enumerate() {
            steps.push(Step::Morph(morph.clone()));
            if Some(index) == first_erosion {
                steps.save(SaveStep::Eroded, Operand::Mask);
            }
        }
        if is_on(settings.fill_holes) {
            steps.push(Step::FillHoles);
        }
        steps.save(SaveStep::Mask, Operand::Mask);
        if !self.has_objects() {
            steps.save(SaveStep::Overlay, Operand::Mask);
        }

        let objects = self.has_objects().then(|| ObjectRules {
            sizes: settings.min_size.map_or(0, |size| size.0)
                ..=settings.max_size.map_or(u64::MAX, |size| size.0),
            exclude_edges: is_on(settings.exclude_edges),
            split: is_on(settings.split),
        });
        let label = objects.as_ref().map(|rules| Label {
            rank: settings.connectivity.map_or(2, |connectivity| connectivity.rank()),
            keep_runs: rules.split || wants.shapes(),
        });
        let intensity = Intensity { select, correct, sample: measured };
        Ok(Chain {
            steps: steps.list,
            label,
            objects,
            intensity,
            sample,
            threshold: self.rule.fixed_threshold(),
        })
    }
}

/// Collects steps, with the taps that saving and verifying need.
struct Steps<'a> {
    list: Vec<Step>,
    wants: &'a Wants,
}

impl Steps<'_> {
    fn push(&mut self, step: Step) {
        let purpose = Purpose::Verify(step.name());
        let checked = step.writes().filter(|_| self.wants.verify);
        self.list.push(step);
        self.list.extend(checked.map(|operand| Step::Tap(Tap { operand, purpose })));
    }

    fn save(&mut self, step: SaveStep, operand: Operand) {
        if self.wants.saved.contains(&step) {
            self.list.push(Step::Tap(Tap { operand, purpose: Purpose::Save(step) }));
        }
    }
}

fn operations(
    settings: &CountingSettings,
    convention: Convention,
) -> Result<Vec<(Operation, Shape)>> {
    let classic = || vec![(Operation::Open, Shape::TWO_BY_TWO)];
    let operations = match (&settings.open, &settings.morph) {
        (Some(_), Some(_)) => {
            return Err(Error::settings("give --open or --morph, not both: --morph can open too"));
        }
        (Some(opening), None) => opening.0.iter().map(|s| (Operation::Open, s.clone())).collect(),
        (None, Some(list)) => list.0.clone(),
        (None, None) => classic(),
    };
    if convention == Convention::Forward && !operations.is_empty() && operations != classic() {
        return Err(Error::settings("--morph-convention forward exists only for the 2x2 opening"));
    }
    Ok(operations)
}

fn check_object_options(settings: &CountingSettings, wants: &Wants) -> Result<()> {
    if let (Some(least), Some(most)) = (settings.min_size, settings.max_size)
        && least.0 > most.0
    {
        return Err(Error::settings(format!(
            "--min-size {} is more than --max-size {}",
            least.0, most.0
        )));
    }
    let uses = [
        ("--connectivity", settings.connectivity.is_some()),
        ("--min-size", settings.min_size.is_some()),
        ("--max-size", settings.max_size.is_some()),
        ("--exclude-edges", is_on(settings.exclude_edges)),
        ("--split", is_on(settings.split)),
        ("--objects-csv", wants.measurements),
        ("--save-steps labels", wants.saved.contains(&SaveStep::Labels)),
    ];
    match uses.iter().find(|(_, is_used)| *is_used && is_on(settings.no_objects)) {
        Some((option, _)) => {
            Err(Error::settings(format!("{option} needs objects, which --no-objects turns off")))
        }
        None => Ok(()),
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for option in self.correction.options() {
            write!(f, "{}, ", option.trim_start_matches('-'))?;
        }
        self.rule.fmt(f)?;
        for (operation, shape) in &self.operations {
            write!(f, ", {operation} {shape}")?;
        }
        match self.settings.convention.unwrap_or_default() {
            _ if self.operations.is_empty() => f.write_str(", no opening")?,
            Convention::Scipy => {}
            other => write!(f, " ({other})")?,
        }
        let switches =
            [(self.settings.fill_holes, ", fill holes"), (self.settings.split, ", split")];
        switches
            .iter()
            .filter(|(switch, _)| is_on(*switch))
            .try_for_each(|(_, words)| f.write_str(words))
    }
}
