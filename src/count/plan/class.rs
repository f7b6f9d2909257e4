//! One thing that is counted by a rule of its own: its correction, rule, morphology and objects.

use std::fmt;

use super::correction::{ControlImage, Correction};
use super::rule::Rule;
use super::{
    Chain, Gather, Intensity, Label, Loader, Morph, ObjectRules, Operand, Program, Purpose, Scope,
    Step, Tap, morphology, rule,
};
use crate::error::{Error, Result};
use crate::frame::{Layout, Model, Sample};
use crate::settings::{
    Channel, Convention, CountingSettings, ImageChoice, Method, Operation, SaveStep, Shape, is_on,
};

pub(super) struct Class {
    channel: Option<Channel>,
    /// Those of `--measure`.
    measured: Vec<Channel>,
    invert: bool,
    convention: Convention,
    fill_holes: bool,
    /// Along how many axes at once a pixel's neighbour may be offset.
    rank: u32,
    /// `None` if only pixels are counted.
    objects: Option<ObjectRules>,
    correction: Correction,
    rule: Rule,
    /// The image that the threshold was found in, by its option, and the type of its values.
    control: Option<(String, Sample)>,
    operations: Vec<(Operation, Shape)>,
    morphs: Vec<Morph>,
}

impl Class {
    pub fn new(
        settings: &CountingSettings,
        is_parent: bool,
        scope: &Scope,
        loader: &dyn Loader,
    ) -> Result<Self> {
        let convention = settings.convention.unwrap_or_default();
        let operations = operations(settings, convention)?;
        let mut morphs = Vec::new();
        for (operation, shape) in &operations {
            let steps = morphology::compile(*operation, shape, convention, loader)?;
            if !scope.is_volume && steps[0].spans.iter().any(|span| span.dz != 0) {
                return Err(Error::settings(format!(
                    "the shape {shape} is 3D, and needs --volume"
                )));
            }
            morphs.extend(steps);
        }
        if scope.saved.contains(&SaveStep::Eroded) && morphs.iter().all(|m| m.gather == Gather::Any)
        {
            return Err(Error::settings("--save-steps eroded: there is no erosion"));
        }
        check_object_options(settings, scope)?;
        if scope.is_volume && settings.reference == Some(ImageChoice(None)) {
            return Err(Error::settings(
                "--reference first does not work with --volume: name an image of one plane",
            ));
        }
        let (rule, correction) =
            (Rule::new(settings, loader, &scope.notices)?, Correction::new(settings, loader)?);
        if let Some(option) = correction.options().first().filter(|_| rule.reads_colors()) {
            return Err(Error::settings(format!(
                "{option} works on one channel, so not with a rule on colours"
            )));
        }
        let objects = (!is_on(settings.no_objects)).then(|| ObjectRules {
            sizes: settings.min_size.map_or(0, |size| size.0)
                ..=settings.max_size.map_or(u64::MAX, |size| size.0),
            exclude_edges: is_on(settings.exclude_edges),
            split: is_on(settings.split),
            is_measured: is_parent || scope.measures_objects,
        });
        let mut class = Self {
            channel: settings.channel.clone(),
            measured: settings.measure.clone().map(|list| list.0).unwrap_or_default(),
            invert: is_on(settings.invert),
            convention,
            fill_holes: is_on(settings.fill_holes),
            rank: settings.connectivity.map_or(3, |connectivity| connectivity.rank()),
            objects,
            correction,
            rule,
            control: None,
            operations,
            morphs,
        };
        class.warn(settings, scope);
        if let Some(control) = &settings.threshold_from {
            class.hold_threshold(
                &ControlImage::load("--threshold-from", control, settings, loader)?,
                scope,
                loader,
            )?;
        }
        Ok(class)
    }

    fn warn(&self, settings: &CountingSettings, scope: &Scope) {
        let closes = self.operations.iter().any(|(operation, _)| *operation == Operation::Close);
        let warnings = [
            (
                closes && self.convention == Convention::Scipy && is_on(settings.exclude_edges),
                "SciPy's closing clears a rim along the edges, so --exclude-edges will miss the objects there: \
                 give --morph-convention opencv",
            ),
            (
                scope.is_volume && (settings.smooth.is_some() || settings.top_hat.is_some()),
                "--smooth and --top-hat work plane by plane",
            ),
            (
                self.objects.as_ref().is_some_and(|rules| !rules.is_measured)
                    && !self.measured.is_empty(),
                "--measure shows only in --objects-csv",
            ),
        ];
        warnings
            .iter()
            .filter(|(applies, _)| *applies)
            .for_each(|(_, warning)| scope.notices.once(warning));
    }

    /// Finds the threshold in `control`, corrected as frames are, and makes it a fixed one.
    fn hold_threshold(
        &mut self,
        control: &ControlImage,
        scope: &Scope,
        loader: &dyn Loader,
    ) -> Result<()> {
        let layout = control.frame.layout();
        let (notices, scope) = (&scope.notices, Scope { roi: scope.roi, ..Scope::default() });
        // A grey control is of the class's channel, whatever that is called in the frames.
        let channel = self.channel.as_ref().filter(|_| layout.model != Model::Gray);
        let fit = || {
            let (window, chain) =
                (scope.window(layout)?, self.chain_of(channel, &[], layout, &scope)?);
            let chains = vec![Chain { label: None, ..chain }];
            Ok(Program {
                layout: layout.clone(),
                window,
                chains,
                scale: layout.calibration,
                regions: None,
            })
        };
        let mut program = fit().map_err(|why: Error| why.about(control))?;
        if let Some((key, _)) = loader.threshold(&control.frame, &program) {
            self.rule.hold(program.chains[0].value_of(key));
        }
        // Only `auto` tells objects from noise, so it judges the control whatever the method is.
        for step in &mut program.chains[0].steps {
            if let Step::AutoThreshold(step) = step {
                step.method = Method::Auto;
            }
        }
        if let Some((_, 0)) = loader.threshold(&control.frame, &program) {
            notices.once(format!(
                "{control} looks empty, so the threshold that is held comes from its noise, and \
                 other frames may be counted wrongly: name an image that has objects"
            ));
        }
        self.control = Some((control.to_string(), layout.sample));
        Ok(())
    }

    pub fn has_objects(&self) -> bool {
        self.objects.is_some()
    }

    pub fn method(&self) -> Option<Method> {
        self.rule.method()
    }

    /// Whether the host needs to know which pixels are in which object.
    pub fn needs_runs(&self, scope: &Scope) -> bool {
        let is_drawn =
            scope.saved.iter().any(|step| matches!(step, SaveStep::Labels | SaveStep::Overlay));
        let needs_shapes =
            |rules: &ObjectRules| scope.verify || is_drawn || rules.is_measured || rules.split;
        scope.needs_runs || self.objects.as_ref().is_some_and(needs_shapes)
    }

    pub fn chain(&self, layout: &Layout, scope: &Scope) -> Result<Chain> {
        if layout.depth > 1 && !scope.is_volume {
            return Err(Error::settings(format!(
                "these frames are stacks ({layout}): give --volume, or --project max"
            )));
        }
        if let Some((control, sample)) = &self.control
            && sample.bits() != layout.sample.bits()
        {
            return Err(Error::settings(format!(
                "{control} is {sample}, so its threshold does not suit {} frames",
                layout.sample
            )));
        }
        self.chain_of(self.channel.as_ref(), &self.measured, layout, scope)
    }

    fn chain_of(
        &self,
        channel: Option<&Channel>,
        measured: &[Channel],
        layout: &Layout,
        scope: &Scope,
    ) -> Result<Chain> {
        let mut steps = Steps { list: Vec::new(), scope };
        let select = rule::select(channel, layout)?;
        let corrections = self.correction.options();
        if let Some(option) = corrections.first().filter(|_| layout.sample.bits() > 16) {
            return Err(Error::settings(format!(
                "{option} needs 8 or 16 bits, not {} data",
                layout.sample
            )));
        }
        let correct =
            self.correction.pointwise(layout, &scope.window(layout)?, self.channel.as_ref())?;
        let corrected = if correct.is_some() { layout.sample.unsigned() } else { layout.sample };
        let (spatial, sample) = self.correction.spatial(corrected, self.invert);

        let decide = match self.rule.step(layout, sample, &scope.notices)? {
            Step::Threshold(keys) if corrections.is_empty() => {
                Step::Classify(super::Test::Range { select, keys })
            }
            other => other,
        };
        let saves_plane = scope.saved.contains(&SaveStep::Plane)
            && !self.rule.reads_colors()
            && sample.bits() <= 16;
        if saves_plane || !matches!(decide, Step::Classify(_)) {
            steps.push(Step::Extract(select));
            correct.iter().for_each(|correct| steps.push(Step::Correct(correct.clone())));
            spatial.into_iter().for_each(|step| steps.push(step));
            steps.save(SaveStep::Plane, Operand::Plane);
        }
        steps.push(decide);
        self.add_mask_steps(&mut steps);

        let keep_runs = self.needs_runs(scope);
        let label =
            (self.has_objects() || keep_runs).then_some(Label { rank: self.rank, keep_runs });
        let as_stored = |channel| {
            let select =
                rule::select(Some(channel), layout).map_err(|why| why.about("--measure"))?;
            Ok(Intensity { select, correct: None, sample: layout.sample })
        };
        Ok(Chain {
            steps: steps.list,
            label,
            objects: self.objects.clone(),
            intensity: Intensity { select, correct, sample: corrected },
            other_intensities: measured.iter().map(as_stored).collect::<Result<_>>()?,
            sample,
            threshold: self.rule.fixed_threshold(),
        })
    }

    fn add_mask_steps(&self, steps: &mut Steps<'_>) {
        steps.save(SaveStep::Classified, Operand::Mask);
        let first_erosion = self.morphs.iter().position(|morph| morph.gather == Gather::All);
        for (index, morph) in self.morphs.iter().enumerate() {
            steps.push(Step::Morph(morph.clone()));
            if Some(index) == first_erosion {
                steps.save(SaveStep::Eroded, Operand::Mask);
            }
        }
        if self.fill_holes {
            steps.push(Step::FillHoles);
        }
        steps.save(SaveStep::Mask, Operand::Mask);
        if !self.has_objects() {
            steps.save(SaveStep::Overlay, Operand::Mask);
        }
    }
}

/// Collects steps, with the taps that saving and verifying need.
struct Steps<'a> {
    list: Vec<Step>,
    scope: &'a Scope,
}

impl Steps<'_> {
    fn push(&mut self, step: Step) {
        let purpose = Purpose::Verify(step.name());
        let checked = step.writes().filter(|_| self.scope.verify);
        self.list.push(step);
        self.list.extend(checked.map(|operand| Step::Tap(Tap { operand, purpose })));
    }

    fn save(&mut self, step: SaveStep, operand: Operand) {
        if self.scope.saved.contains(&step) {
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

fn check_object_options(settings: &CountingSettings, scope: &Scope) -> Result<()> {
    if let (Some(least), Some(most)) = (settings.min_size, settings.max_size)
        && least.0 > most.0
    {
        return Err(Error::settings(format!(
            "--min-size {} is more than --max-size {}",
            least.0, most.0
        )));
    }
    if let Some(given) = settings.connectivity.filter(|given| given.is_3d() != scope.is_volume) {
        let allowed =
            if scope.is_volume { "6, 18 or 26 with --volume" } else { "4 or 8 without --volume" };
        return Err(Error::settings(format!("--connectivity {given}: it must be {allowed}")));
    }
    if scope.is_volume && is_on(settings.split) {
        return Err(Error::settings("--split does not work with --volume"));
    }
    let uses = [
        ("--connectivity", settings.connectivity.is_some()),
        ("--min-size", settings.min_size.is_some()),
        ("--max-size", settings.max_size.is_some()),
        ("--exclude-edges", is_on(settings.exclude_edges)),
        ("--split", is_on(settings.split)),
        ("--measure", settings.measure.is_some()),
        ("--save-steps labels", scope.saved.contains(&SaveStep::Labels)),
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
        match self.convention {
            _ if self.operations.is_empty() => f.write_str(", no opening")?,
            Convention::Scipy => {}
            other => write!(f, " ({other})")?,
        }
        let split = self.objects.as_ref().is_some_and(|rules| rules.split);
        let switches = [(self.fill_holes, ", fill holes"), (split, ", split")];
        switches.iter().filter(|(is_on, _)| *is_on).try_for_each(|(_, words)| f.write_str(words))
    }
}
