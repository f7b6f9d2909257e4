//! One thing that is counted by a rule of its own: its correction, rule, morphology and objects.

mod chain;
mod hold;

use std::fmt;

use super::correction::{ControlImage, Correction};
use super::rule::Rule;
use super::scope::Scope;
use super::{Gather, Growth, Loader, Morph, ObjectRules, morphology};
use crate::error::{Error, Result};
use crate::frame::Sample;
use crate::settings::{
    Channel, Convention, CountingSettings, Diameter, ImageChoice, Method, Operation, SaveStep,
    Shape, is_on,
};

/// The work grows with the square of a ball's radius.
const WIDEST_RING_IN_STACKS: u64 = 10;

/// What other classes need of a class.
#[derive(Clone, Copy)]
pub(super) struct Role {
    /// Whether some take their objects from its.
    pub is_parent: bool,
    /// Whether the objects of some may have to lie in its, or grow from them.
    pub may_hold: bool,
    /// How its own grow from those of another.
    pub growth: Option<Growth>,
}

pub(super) struct Class {
    role: Role,
    channel: Option<Channel>,
    pub finds_channel: bool,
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
        role: Role,
        scope: &Scope,
        loader: &dyn Loader,
    ) -> Result<Self> {
        let mut settings = settings.clone();
        if let Some(choice) = &settings.model {
            loader.model(choice)?.fill_in(&mut settings);
        }
        let (settings, convention) = (&settings, settings.convention.unwrap_or_default());
        let finds_level = role.growth.is_some_and(|it| !it.has_threshold);
        let operations = if settings.has_own_objects() || finds_level {
            Vec::new()
        } else {
            operations(settings, convention)?
        };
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
        let (mut rule, mut correction) =
            (Rule::new(settings, loader, &scope.notices)?, Correction::new(settings, loader)?);
        if finds_level {
            rule = Rule::Around;
            correction.default_sigma =
                (settings.channel.is_some() && settings.smooth.is_none()).then_some(1.0);
        }
        if let Some(option) = correction.options().first().filter(|_| rule.reads_colors()) {
            return Err(Error::settings(format!(
                "{option} works on one channel, so not with a rule on colours"
            )));
        }
        let rank = settings.connectivity.map_or(3, |connectivity| connectivity.rank());
        let objects = (!is_on(settings.no_objects)).then(|| ObjectRules {
            sizes: settings.min_size.map_or(0, |size| size.0)
                ..=settings.max_size.map_or(u64::MAX, |size| size.0),
            exclude_edges: is_on(settings.exclude_edges),
            is_measured: role.is_parent || scope.measures_objects,
            rank,
            is_split_by_host: scope.is_volume && (is_on(settings.split) || rule.model().is_some()),
            doubts: if let Rule::Model { doubts, .. } = rule { doubts } else { Default::default() },
            growth: role.growth,
            ring: settings.ring.map(|ring| ring.0 as usize),
            labels: settings.labels.clone().map(|path| (path, None)),
        });
        let mut class = Self {
            channel: settings.channel.clone(),
            finds_channel: scope.finds_channel && settings.finds_channel(),
            measured: settings.measure.clone().map(|list| list.0).unwrap_or_default(),
            invert: is_on(settings.invert),
            convention,
            fill_holes: is_on(settings.fill_holes),
            split: is_on(settings.split),
            rank,
            role,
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
                    && !self.measured.is_empty()
                    && !scope.has_view,
                "--measure shows only in --objects-csv",
            ),
        ];
        warnings
            .iter()
            .filter(|(applies, _)| *applies)
            .for_each(|(_, warning)| scope.notices.once(*warning));
    }

    /// Whether it has a model that is left to choose its colour in each frame.
    pub fn chooses_color(&self) -> bool {
        self.rule.model().is_some() && self.channel.is_none()
    }

    pub fn has_objects(&self) -> bool {
        self.objects.is_some()
    }

    pub fn method(&self) -> Option<Method> {
        self.rule.method()
    }

    pub fn is_slow_to_finish(&self) -> bool {
        let is_made_by_host = |rules: &ObjectRules| {
            rules.is_split_by_host || rules.labels.is_some() || rules.growth.is_some()
        };
        self.is_measured()
            || self.role.may_hold
            || self.objects.as_ref().is_some_and(is_made_by_host)
    }

    fn is_measured(&self) -> bool {
        self.objects.as_ref().is_some_and(|rules| rules.is_measured)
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
    if scope.is_volume && settings.ring.is_some_and(|ring| ring.0 > WIDEST_RING_IN_STACKS) {
        return Err(Error::settings(format!(
            "--ring is at most {WIDEST_RING_IN_STACKS} with --volume"
        )));
    }
    if settings.ring.is_some() && settings.measure.is_none() && !is_on(settings.no_objects) {
        return Err(Error::settings("--ring needs --measure, to name its channels"));
    }
    let uses = [
        ("--connectivity", settings.connectivity.is_some()),
        ("--min-size", settings.min_size.is_some()),
        ("--max-size", settings.max_size.is_some()),
        ("--exclude-edges", is_on(settings.exclude_edges)),
        ("--min-confidence", settings.min_confidence.is_some()),
        ("--split", is_on(settings.split)),
        ("--measure", settings.measure.is_some()),
        ("--ring", settings.ring.is_some()),
        ("--labels", settings.labels.is_some()),
        ("--save-steps rois", scope.saved.contains(&SaveStep::Rois)),
        ("--save-steps geojson", scope.saved.contains(&SaveStep::GeoJson)),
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
            _ if matches!(self.rule, Rule::Model { .. } | Rule::Labels(_)) => {}
            _ if self.operations.is_empty() => f.write_str(", no opening")?,
            Convention::Scipy => {}
            other => write!(f, " ({other})")?,
        }
        let switches = [(self.fill_holes, ", fill holes"), (self.split, ", split")];
        switches.iter().filter(|(is_on, _)| *is_on).try_for_each(|(_, words)| f.write_str(words))
    }
}
