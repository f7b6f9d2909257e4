//! Settings, checked once and compiled into steps.

mod catalog;
mod class;
pub(crate) mod color_list;
mod color_table;
mod correction;
mod counterstain;
mod formula;
pub(crate) mod label_image;
mod loader;
pub(crate) mod model;
mod morphology;
mod narrow;
mod program;
mod region_map;
mod regions;
mod rule;
mod scope;
mod split;
mod step;
mod threshold;

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

pub(crate) use catalog::{AddedKind, Catalog, ClassInfo, ClassKind};
use class::{Class, Role};
pub(crate) use color_table::ColorTable;
pub(crate) use loader::{Colors, Loader, Trial};
pub(crate) use morphology::spans;
pub(crate) use narrow::Narrow;
pub(crate) use program::*;
pub(crate) use region_map::RegionMap;
use regions::Regions;
pub(crate) use rule::{color_shift, has_color_rule};
use scope::Scope;
pub(crate) use split::{Prominence, Split};
pub(crate) use step::*;
pub(crate) use threshold::{AutoThreshold, KeyRange};

use crate::error::{Error, Result};
use crate::frame::{Calibration, Layout, Window};
use crate::notice::Notices;
use crate::settings::{
    Channel, ClassSettings, CountingSettings, SaveStep, Settings, SubsetSettings, is_on,
};

/// What is done with every frame of a run, whatever its layout. Any thread may use it.
pub(crate) struct Plan {
    /// Those with a rule of their own, with their names: one for each chain.
    classes: Vec<(String, Class)>,
    catalog: Arc<Catalog>,
    regions: Option<Regions>,
    pixel_size: Option<f64>,
    scope: Scope,
    /// Frames rarely change their layout, so only the programs for the latest one are kept.
    latest: Mutex<Vec<(Option<Channel>, Arc<Program>)>>,
}

/// Says which class an error is about, if it has a name.
fn in_class(name: &str) -> impl Fn(Error) -> Error {
    move |error| if name.is_empty() { error } else { error.about(format_args!("class {name}")) }
}

impl Plan {
    /// With `wants_objects`, objects are measured even if the settings have no use for that.
    pub fn new(
        settings: &Settings,
        wants_objects: bool,
        loader: &dyn Loader,
        notices: &Notices,
    ) -> Result<Self> {
        let (regions, scene) = (Regions::new(settings, loader)?, &settings.scene);
        let scope = Scope {
            roi: settings.scene.roi,
            is_volume: settings.source.is_volume(),
            saved: settings.output.saved_steps(),
            verify: is_on(settings.engine.verify),
            measures_objects: wants_objects
                || settings.output.objects_csv.is_some()
                || settings.scene.tracks(),
            has_view: settings.output.view_address().is_some(),
            needs_runs: regions.is_some(),
            finds_channel: settings.finds_channel(),
            notices: notices.clone(),
        };
        let is_former = model::is_former(settings.engine.model_checksum.as_deref());
        if is_former && !settings.built_in_models().is_empty() {
            notices.once(
                "these settings were run with an earlier built-in model. \
                 This run uses the new one, so its counts may differ",
            );
        }
        let mut catalog = Catalog {
            regions: regions.as_ref().map(Regions::names).unwrap_or_default(),
            line: settings.scene.count_line,
            // A millilitre is a million square millimetres, one micrometre deep.
            per_ml: scene
                .chamber_depth
                .map(|depth| 1e6 / depth.0 * scene.dilution.map_or(1.0, |it| it.0)),
            is_volume: scope.is_volume,
            ..Catalog::default()
        };
        let (all, mut classes) = (settings.each_class(), Vec::new());
        for (name, own) in &all {
            if own.is_subset() {
                let only_test =
                    SubsetSettings { inside: None, around: None, grow: None, ..own.subset.clone() };
                if own.counting != CountingSettings::default() || own.subset != only_test {
                    return Err(in_class(name)(Error::settings(
                        "a class with a `parent` takes only `where`",
                    )));
                }
                catalog.add_subset(name, &own.subset).map_err(in_class(name))?;
                continue;
            }
            let is_named = |by: fn(&SubsetSettings) -> &Option<String>| {
                all.iter().any(|(_, other)| by(&other.subset).as_ref() == Some(name))
            };
            let is_parent = is_named(|it| &it.parent);
            // Objects may also lie in, or grow from, those of a class that is a part of this one.
            let is_tied = |it: &SubsetSettings| it.inside.is_some() || it.around.is_some();
            let may_hold = is_named(|it| &it.inside)
                || is_named(|it| &it.around)
                || is_parent && all.iter().any(|(_, it)| is_tied(&it.subset));
            let role = Role { is_parent, may_hold, growth: growth(own).map_err(in_class(name))? };
            let class = Class::new(&own.counting, role, &scope, loader).map_err(in_class(name))?;
            let info = ClassInfo {
                name: name.clone(),
                kind: ClassKind::Own { chain: classes.len() },
                has_objects: class.has_objects(),
                method: class.method(),
                has_color_list: own.counting.colors.is_some(),
                has_model: own.counting.model.is_some(),
                measures: Vec::new(),
                added: Vec::new(),
                inside: None,
                around: None,
            };
            catalog.add_own(info, own).map_err(in_class(name))?;
            classes.push((name.clone(), class));
        }
        catalog.tracked = catalog.class_to_track(settings.scene.track.as_ref())?;
        check_scene(settings, &catalog)?;
        catalog.has_quality = !is_on(settings.output.no_quality)
            && catalog.classes.iter().any(|class| class.has_objects);
        let pixel_size = settings.scene.pixel_size.map(|size| size.0);
        Ok(Self {
            classes,
            catalog: catalog.into(),
            regions,
            pixel_size,
            scope,
            latest: Mutex::default(),
        })
    }

    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.catalog
    }

    /// Whether every step is checked against the reference.
    pub fn verifies(&self) -> bool {
        self.scope.verify
    }

    /// The size of a pixel: as the user says, or else as the frame does.
    pub fn scale(&self, layout: Option<&Layout>) -> Calibration {
        let own = layout.map(|layout| layout.calibration).unwrap_or_default();
        Calibration { pixel_size: self.pixel_size.map(|side| [side; 2]).or(own.pixel_size), ..own }
    }

    /// Whether finishing a frame needs its pixels, and so is left to the workers.
    pub fn needs_frame(&self) -> bool {
        self.catalog.has_quality || self.is_slow_to_finish()
    }

    /// Whether finishing a frame may take longer than counting it.
    pub fn is_slow_to_finish(&self) -> bool {
        let scope = &self.scope;
        !scope.saved.is_empty()
            || scope.verify
            || scope.needs_runs
            || self.classes.iter().any(|(_, class)| class.is_slow_to_finish())
    }

    /// The steps for frames of this layout, or why the settings do not suit them.
    pub fn program(&self, layout: &Layout) -> Result<Arc<Program>> {
        self.program_in(layout, None)
    }

    /// The first chain whose channel is left to the built-in model.
    pub fn chain_that_finds_channel(&self) -> Option<usize> {
        self.classes.iter().position(|(_, class)| class.finds_channel)
    }

    pub fn notices(&self) -> &Notices {
        &self.scope.notices
    }

    /// As [`program`](Self::program), with the channel that the built-in model has `found`.
    pub fn program_in(&self, layout: &Layout, found: Option<&Channel>) -> Result<Arc<Program>> {
        let mut latest = self.latest.lock();
        latest.retain(|(_, program)| program.layout == *layout);
        if let Some((_, program)) = latest.iter().find(|(channel, _)| channel.as_ref() == found) {
            return Ok(Arc::clone(program));
        }
        let (window, scale) = (self.scope.window(layout)?, self.scale(Some(layout)));
        self.check_fit(&window, scale)?;
        let regions =
            self.regions.as_ref().map(|regions| regions.fit(layout, &window)).transpose()?;
        let fit = |models_see_blue: bool| {
            let chain = |(name, class): &(String, Class)| {
                class
                    .chain(layout, class.channel_for(found, models_see_blue), &self.scope)
                    .map_err(in_class(name))
            };
            let (chains, regions) =
                (self.classes.iter().map(chain).collect::<Result<_>>()?, regions.clone());
            Ok::<_, Error>(Program {
                layout: layout.clone(),
                window,
                chains,
                scale,
                regions,
                in_blue: None,
            })
        };
        let may_see_blue =
            layout.is_color() && self.classes.iter().any(|(_, it)| it.chooses_color());
        let program = Program {
            in_blue: may_see_blue.then(|| fit(true)).transpose()?.map(Arc::new),
            ..fit(false)?
        };
        let program = Arc::new(program);
        latest.push((found.cloned(), Arc::clone(&program)));
        Ok(program)
    }

    fn check_fit(&self, window: &Window, scale: Calibration) -> Result<()> {
        if let Some(line) = self.catalog.line {
            let (start, len) =
                [(window.left, window.width), (window.top, window.height)][line.axis];
            if !(start as f64..(start + len) as f64).contains(&line.position) {
                return Err(Error::settings(format!(
                    "--count-line {line} lies outside the part that is counted, {window}"
                )));
            }
        }
        if self.catalog.per_ml.is_some() && scale.pixel_size.is_none() {
            return Err(Error::settings(
                "--chamber-depth needs the size of a pixel: give --pixel-size",
            ));
        }
        let is_scaled =
            scale.pixel_size.is_some() && (!self.scope.is_volume || scale.plane_spacing.is_some());
        for class in &self.catalog.classes {
            if matches!(&class.kind, ClassKind::Subset { condition, .. } if condition.needs_scale() && !is_scaled)
            {
                return Err(in_class(&class.name)(Error::settings(
                    "`where` uses micrometres: give --pixel-size",
                )));
            }
        }
        Ok(())
    }
}

/// How a class grows from another, if it has `around`.
fn growth(ClassSettings { counting, subset }: &ClassSettings) -> Result<Option<Growth>> {
    let (limit, has_channel) = (subset.grow.map(|pixels| pixels.0), counting.channel.is_some());
    if subset.around.is_none() {
        return limit.map_or(Ok(None), |_| Err(Error::settings("`grow` works only with `around`")));
    }
    let is_unfit = counting.has_own_objects()
        || counting.colors.is_some()
        || [counting.split, counting.invert, counting.no_objects].into_iter().any(is_on);
    let has_threshold = counting.has_rule();
    let faults = [
        (is_unfit, "`around` does not go with model, labels, colors, split, invert or no-objects"),
        (
            !has_channel && (limit.is_none() || has_threshold),
            "`around` needs the `channel` that shows the cells, or else `grow` alone",
        ),
        (
            !has_threshold && !counting.replaced_by_model().is_empty(),
            "with `around`, the options of a threshold and its mask need a `threshold`",
        ),
    ];
    match faults.iter().find(|(is_so, _)| *is_so) {
        Some((_, why)) => Err(Error::settings(why)),
        None => Ok(Some(Growth { limit, has_channel, has_threshold })),
    }
}

fn check_scene(settings: &Settings, catalog: &Catalog) -> Result<()> {
    let has_line = catalog.line.is_some();
    let faults = [
        (
            settings.scene.max_step.is_some() && settings.scene.follower().is_none(),
            "--max-step works only with --count-line or --track",
        ),
        (
            settings.output.tracks_csv.is_some() && catalog.tracked.is_none(),
            "--tracks-csv needs --track",
        ),
        (
            settings.output.saved_steps().contains(&SaveStep::Tracks) && catalog.tracked.is_none(),
            "--save-steps tracks needs --track",
        ),
        (
            has_line && !catalog.classes[0].has_objects,
            "--count-line needs objects, which --no-objects turns off",
        ),
        (
            settings.scene.dilution.is_some() && catalog.per_ml.is_none(),
            "--dilution works only with --chamber-depth",
        ),
        (
            catalog.per_ml.is_some() && !catalog.classes[0].has_objects,
            "--chamber-depth needs objects, which --no-objects turns off",
        ),
        (has_line && catalog.is_volume, "--count-line does not work with --volume"),
        (
            settings.output.record.is_some() && catalog.is_volume,
            "--record does not work with --volume",
        ),
        (
            settings.output.objects_csv.is_some()
                && catalog.classes.iter().all(|class| !class.has_objects),
            "--objects-csv needs objects, which --no-objects turns off",
        ),
    ];
    faults.iter().find(|(is_so, _)| *is_so).map_or(Ok(()), |(_, why)| Err(Error::settings(why)))
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, class_info) in self.catalog.classes.iter().enumerate() {
            let separator = if index == 0 { "" } else { ", " };
            match &class_info.kind {
                ClassKind::Own { chain } if class_info.name.is_empty() => {
                    self.classes[*chain].1.fmt(f)?
                }
                ClassKind::Own { .. } if class_info.around.is_some() => {
                    let nuclei = class_info.around.map_or("", |it| &self.catalog.classes[it].name);
                    write!(f, "{separator}{} (around {nuclei})", class_info.name)?
                }
                ClassKind::Own { chain } => {
                    write!(f, "{separator}{} ({})", class_info.name, self.classes[*chain].1)?
                }
                ClassKind::Subset { parent, .. } => {
                    write!(
                        f,
                        "{separator}{} (among {})",
                        class_info.name, self.catalog.classes[*parent].name
                    )?;
                }
            }
        }
        if let Some(roi) = self.scope.roi {
            write!(f, ", inside {roi}")?;
        }
        if !self.catalog.regions.is_empty() {
            let count = self.catalog.regions.len();
            write!(f, ", in {count} region{}", if count == 1 { "" } else { "s" })?;
        }
        if self.catalog.tracked.is_some() {
            f.write_str(", tracked")?;
        }
        self.catalog.line.map_or(Ok(()), |line| write!(f, ", crossing {line}"))
    }
}

#[cfg(test)]
impl Plan {
    /// The plan of settings that name no image.
    pub fn without_images(settings: &Settings) -> Self {
        use std::path::Path;

        use model::ModelFile;

        use crate::frame::Frame;
        use crate::settings::ModelChoice;

        struct Nothing;
        impl Loader for Nothing {
            fn image(&self, path: &Path, _: Option<&Channel>) -> Result<Frame> {
                self.stack(path)
            }
            fn stack(&self, _: &Path) -> Result<Frame> {
                self.first_frame()
            }
            fn colors(&self, path: &Path, notices: &Notices) -> Result<Colors> {
                color_list::read(path, notices).map(Colors::new)
            }
            fn model(&self, choice: &ModelChoice) -> Result<ModelFile> {
                model::load(choice)
            }
            fn first_frame(&self) -> Result<Frame> {
                Err(Error::input("there are no images here"))
            }
            fn try_out(&self, _: &Frame, _: &Program) -> Result<Trial> {
                Err(Error::input("there are no images here"))
            }
        }
        Self::new(settings, false, &Nothing, &Notices::default()).unwrap()
    }
}
