//! One thing that is counted by a rule of its own: its correction, rule, morphology and objects.

use std::fmt;

use super::correction::{ControlImage, Correction};
use super::counterstain::has_blue_counterstain;
use super::rule::Rule;
use super::scope::Scope;
use super::{
    Chain, Gather, Intensity, Label, Loader, Morph, ObjectRules, Operand, Program, Purpose, Split,
    Step, Tap, morphology, rule,
};
use crate::error::{Error, Result};
use crate::frame::{Extent, Layout, Model, Sample};
use crate::settings::{
    Channel, Convention, CountingSettings, Diameter, ImageChoice, Method, Operation, SaveStep,
    Shape, is_on,
};

/// The reference runs a model on the whole frame at once, with no tiles.
const MOST_VERIFIED_PIXELS: usize = 1 << 24;

pub(super) struct Class {
    channel: Option<Channel>,
    /// Those of `--measure`.
    measured: Vec<Channel>,
    invert: bool,
    convention: Convention,
    fill_holes: bool,
    split: bool,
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
        if settings.model.is_some() && scope.is_volume {
            return Err(Error::settings("--model does not work with --volume: use --project max"));
        }
        let convention = settings.convention.unwrap_or_default();
        let operations =
            if settings.model.is_some() { Vec::new() } else { operations(settings, convention)? };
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

            is_measured: is_parent || scope.measures_objects,
        });
        let mut class = Self {
            channel: settings.channel.clone(),
            measured: settings.measure.clone().map(|list| list.0).unwrap_or_default(),
            invert: is_on(settings.invert),
            convention,
            fill_holes: is_on(settings.fill_holes),
            split: is_on(settings.split),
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
        if settings.diameter == Some(Diameter::First) {
            let first = ControlImage::load("--diameter", &ImageChoice(None), settings, loader)?;
            class.hold_diameter(&first, scope, loader)?;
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

    /// Finds the threshold in `control`, and makes it a fixed one.
    fn hold_threshold(
        &mut self,
        control: &ControlImage,
        scope: &Scope,
        loader: &dyn Loader,
    ) -> Result<()> {
        let mut program = self.trial_program(control, scope)?;
        if let Some(key) = loader.try_out(&control.frame, &program)?.threshold {
            self.rule.hold(program.chains[0].value_of(key));
        }
        // Only `auto` tells objects from noise, so it judges the control whatever the method is.
        for step in &mut program.chains[0].steps {
            if let Step::AutoThreshold(step) = step {
                step.method = Method::Auto;
            }
        }
        if loader.try_out(&control.frame, &program)?.pixels == 0 {
            scope.notices.once(format!(
                "{control} looks empty, so the threshold that is held comes from its noise, and \
                 other frames may be counted wrongly: name an image that has objects"
            ));
        }
        self.control = Some((control.to_string(), control.frame.layout().sample));
        Ok(())
    }

    fn hold_diameter(
        &mut self,
        first: &ControlImage,
        scope: &Scope,
        loader: &dyn Loader,
    ) -> Result<()> {
        let trial = loader.try_out(&first.frame, &self.trial_program(first, scope)?)?;
        if trial.pixels == 0 {
            return Err(Error::settings(
                "--diameter first: the first frame shows no nuclei. Give their diameter in pixels, or auto",
            ));
        }
        if let Rule::Model { step, .. } = &mut self.rule {
            step.diameter = trial.diameter;
        }
        Ok(())
    }

    /// The class's steps for an image that an option names, which is corrected as frames are.
    fn trial_program(&self, control: &ControlImage, scope: &Scope) -> Result<Program> {
        let layout = control.frame.layout();
        let scope = Scope { roi: scope.roi, ..Scope::default() };
        let fit = || {
            let window = scope.window(layout)?;
            let sees_blue = layout.is_color() && has_blue_counterstain(&control.frame, &window);
            // A grey control is of the class's channel, whatever that is called in the frames.
            let channel = self.channel_for(sees_blue).filter(|_| layout.model != Model::Gray);
            let chains =
                vec![Chain { label: None, ..self.chain_of(channel, &[], layout, &scope)? }];
            Ok(Program {
                layout: layout.clone(),
                window,
                chains,
                scale: layout.calibration,
                regions: None,
                in_blue: None,
            })
        };
        fit().map_err(|why: Error| why.about(control))
    }

    /// Whether it has a model that is left to choose its colour in each frame.
    pub fn chooses_color(&self) -> bool {
        self.rule.model().is_some() && self.channel.is_none()
    }

    fn channel_for(&self, models_see_blue: bool) -> Option<&Channel> {
        if models_see_blue && self.chooses_color() {
            Some(&Channel::Blue)
        } else {
            self.channel.as_ref()
        }
    }

    pub fn has_objects(&self) -> bool {
        self.objects.is_some()
    }

    pub fn method(&self) -> Option<Method> {
        self.rule.method()
    }

    pub fn is_measured(&self) -> bool {
        self.objects.as_ref().is_some_and(|rules| rules.is_measured)
    }

    /// What the back end does with the last mask, unless it only counts the pixels.
    fn label(&self, layout: &Layout, scope: &Scope) -> Result<Option<Label>> {
        let window = scope.window(layout)?;
        let extent = Extent { width: window.width, height: window.height, depth: layout.depth };
        let is_drawn =
            scope.saved.iter().any(|step| matches!(step, SaveStep::Labels | SaveStep::Overlay));
        // Sums of 32-bit samples depend on their order, so the host adds those up, from the runs.
        let (is_measured, is_deep) = (self.is_measured(), layout.sample.bits() > 16);
        let needs_shapes = scope.verify || is_drawn || (is_measured && is_deep);
        let keep_runs = scope.needs_runs || (self.has_objects() && needs_shapes);
        Ok((self.has_objects() || keep_runs).then(|| Label {
            rank: self.rank,
            keep_runs,
            split: match self.rule.model() {
                Some(step) => self.has_objects().then_some(Split::Depth(step.model.prominence)),
                None => self.split.then(|| Split::at_necks(extent)),
            },
            outlines: is_measured && !scope.is_volume,
            brightness: is_measured && !is_deep,
        }))
    }

    pub fn chain(&self, layout: &Layout, models_see_blue: bool, scope: &Scope) -> Result<Chain> {
        let window = scope.window(layout)?;
        if scope.verify
            && self.rule.model().is_some()
            && window.width * window.height > MOST_VERIFIED_PIXELS
        {
            return Err(Error::settings(format!(
                "--verify checks a model on at most {MOST_VERIFIED_PIXELS} pixels: give a smaller --roi"
            )));
        }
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
        self.chain_of(self.channel_for(models_see_blue), &self.measured, layout, scope)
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
        let correct = self.correction.pointwise(
            layout,
            &scope.window(layout)?,
            channel.or(self.channel.as_ref()),
        )?;
        let corrected = if correct.is_some() { layout.sample.unsigned() } else { layout.sample };
        let (spatial, sample) = self.correction.spatial(corrected, self.invert);

        let decide = match self.rule.step(layout, sample, &scope.notices)? {
            Step::Threshold(keys) if corrections.is_empty() && self.rule.model().is_none() => {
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
        if let Some(step) = self.rule.model() {
            steps.push(Step::Normalize);
            steps.push(Step::FindDepth(step.clone()));
        }
        steps.push(decide);
        self.add_mask_steps(&mut steps);

        let as_stored = |channel| {
            let select =
                rule::select(Some(channel), layout).map_err(|why| why.about("--measure"))?;
            Ok(Intensity { select, correct: None, sample: layout.sample })
        };
        Ok(Chain {
            steps: steps.list,
            label: self.label(layout, scope)?,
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
            _ if self.rule.model().is_some() => {}
            _ if self.operations.is_empty() => f.write_str(", no opening")?,
            Convention::Scipy => {}
            other => write!(f, " ({other})")?,
        }

        let switches = [(self.fill_holes, ", fill holes"), (self.split, ", split")];
        switches.iter().filter(|(is_on, _)| *is_on).try_for_each(|(_, words)| f.write_str(words))
    }
}
