//! What the user asked for: every option, parsed but not yet checked against the others.

mod channel;
mod class;
mod color_list;
mod counting;
mod defaults;
mod engine;
mod events;
mod file;
mod live;
mod model;
mod option;
mod output;
mod paths;
mod replace;
mod revision;
mod scene;
mod series;
mod shape;
mod source;
mod values;
mod view;

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::path::{Path, PathBuf};

pub(crate) use channel::{channel_list, find_channel};
pub(crate) use class::*;
pub(crate) use color_list::ColorList;
pub(crate) use counting::*;
pub(crate) use engine::*;
pub(crate) use events::*;
pub(crate) use live::*;
pub(crate) use model::{Diameter, ModelChoice};
pub(crate) use option::*;
pub(crate) use output::*;
pub(crate) use paths::*;
pub(crate) use replace::{RUN_FILE_START, RUN_FORMAT, Replaceable};
pub(crate) use revision::Revision;
pub(crate) use scene::*;
pub(crate) use series::SeriesChoice;
pub(crate) use shape::*;
pub(crate) use source::*;
pub(crate) use values::*;
pub(crate) use view::ViewAddress;

use crate::error::{Error, Result};

/// The settings of a run, under the names that the command line and pipeline files use.
///
/// ```
/// use fluocount::Settings;
///
/// let settings = Settings::new().with("threshold", 60)?.with("open", "disk3")?;
/// assert!(settings.with("open", "disk99").is_err());
/// # Ok::<(), fluocount::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Settings {
    pub(crate) source: SourceSettings,
    pub(crate) live: LiveSettings,
    pub(crate) counting: CountingSettings,
    pub(crate) scene: SceneSettings,
    pub(crate) output: OutputSettings,
    pub(crate) events: EventSettings,
    pub(crate) engine: EngineSettings,
    pub(crate) classes: Vec<(String, ClassSettings)>,
    pub(crate) regions: Vec<(String, RegionSettings)>,
    /// From number 1 on. The log has a `settings` column unless this is `None`.
    pub(crate) revisions: Option<Vec<Revision>>,
    pub(crate) record: replace::RunRecord,
    /// The pipeline file that they came from.
    pub(crate) file: Option<PathBuf>,
}

impl Settings {
    /// Settings with every option at its default.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a pipeline file.
    ///
    /// # Errors
    /// If the file cannot be read, or has an unknown key or a bad value.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Ok(Self { file: Some(path.to_owned()), ..file::read(path)? })
    }

    /// Reads the text of a pipeline file. Paths in it are relative to the working folder.
    ///
    /// # Errors
    /// If it has an unknown key or a bad value.
    pub fn from_toml(text: &str) -> Result<Self> {
        file::parse(text, Path::new("settings"))
    }

    /// Sets the option that the command line calls `--key`, in place of its earlier value.
    /// Switches take `true` or `false`. Other options stay as they are.
    ///
    /// # Errors
    /// If there is no such option, or the value is not one that it takes.
    pub fn with(mut self, key: &str, value: impl Display) -> Result<Self> {
        let mut top = Self::new();
        top.assign(key, value.to_string().as_ref())?;
        self.each_revision().for_each(|revised| revised.replace_options(top.revisable_part()));
        self.replace_options(top);
        Ok(self)
    }

    /// Sets one option and leaves all others alone.
    pub(crate) fn assign(&mut self, key: &str, text: &OsStr) -> Result<()> {
        self.assign_in(Path::new(""), key, text)
    }

    /// As [`assign`](Self::assign), with paths that are relative to `base`.
    pub(crate) fn assign_in(&mut self, base: &Path, key: &str, text: &OsStr) -> Result<()> {
        find_option(&mut self.options(), key)
            .map_err(|why| Error::settings(format!("unknown option `{key}`: {why}")))?
            .assign(text, base)
            .map_err(|why| {
                Error::settings(format!("bad value `{}` for --{key}: {why}", text.display()))
            })
    }

    /// Replaces the classes. Each has its name, and its options as they would be typed.
    pub(crate) fn set_classes(
        &mut self,
        base: &Path,
        classes: &[(String, Vec<(String, OsString)>)],
    ) -> Result<()> {
        // The parser of pipeline files holds the rules for the classes' names and number.
        let tables = toml::Table::from_iter(
            classes.iter().map(|(name, _)| (name.clone(), toml::Table::new().into())),
        );
        self.classes = Self::from_toml(
            &toml::Table::from_iter([("class".into(), tables.into())]).to_string(),
        )?
        .classes;
        for ((name, class), (_, given)) in self.classes.iter_mut().zip(classes) {
            for (key, text) in given {
                let mut options = class.options();
                let outcome =
                    find_option(&mut options, key).and_then(|mut it| it.assign(text, base));
                outcome.map_err(|why| {
                    Error::settings(format!("`{key}`: {why}")).about(format_args!("class {name}"))
                })?;
            }
        }
        Ok(())
    }

    pub(crate) fn options(&mut self) -> Options<'_> {
        let Self { source, live, counting, scene, output, events, engine, .. } = self;
        [
            source.options(),
            live.options(),
            counting.options(),
            scene.options(),
            output.options(),
            events.options(),
            engine.options(),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// The classes, with the top-level settings filled in; or else those alone, without a name.
    pub(crate) fn each_class(&self) -> Vec<(String, ClassSettings)> {
        let whole = |(name, own): &(String, ClassSettings)| {
            let mut counting = match own.subset.around {
                _ if own.is_subset() => CountingSettings::default(),
                Some(_) => self.counting.for_cells(),
                None => self.counting.clone(),
            };
            counting.fill_in_for(own.counting.clone());
            (name.clone(), ClassSettings { counting, subset: own.subset.clone() })
        };
        if self.classes.is_empty() {
            vec![whole(&Default::default())]
        } else {
            self.classes.iter().map(whole).collect()
        }
    }

    /// Whether the run has a view, and keeps nothing.
    pub(crate) fn is_only_watched(&self) -> bool {
        self.output.view_address().is_some()
            && !self.output.writes_anything()
            && self.events.signal.is_none()
            && self.events.clips.is_none()
    }

    /// The channels that a source must deliver. None stands for its default.
    pub(crate) fn channels_used(&self) -> Vec<Channel> {
        let classes: Vec<_> =
            self.each_class().into_iter().filter(|(_, class)| !class.is_subset()).collect();
        let reading = classes.iter().map(|(_, class)| class);
        let reading =
            reading.filter(|it| it.has_a_rule_of_its_own() || it.counting.channel.is_some());
        let own = reading.map(|class| class.counting.channel.clone());
        let measured = classes
            .iter()
            .flat_map(|(_, class)| &class.counting.measure)
            .flat_map(|list| list.0.clone());
        let wanted: Vec<_> = own.chain(measured.map(Some)).collect();
        if wanted.iter().all(Option::is_none) && !self.finds_channel() {
            return Vec::new();
        }
        let mut used = Vec::new();
        for channel in wanted.into_iter().map(|channel| channel.unwrap_or(Channel::Number(1))) {
            if !used.contains(&channel) {
                used.push(channel);
            }
        }
        used
    }

    /// What the classes' `labels` name, each once.
    pub(crate) fn label_paths(&self) -> Vec<PathBuf> {
        let paths = self.each_class().into_iter().filter_map(|(_, class)| class.counting.labels);
        std::collections::BTreeSet::from_iter(paths).into_iter().collect()
    }

    /// The built-in models that some class uses.
    pub(crate) fn built_in_models(&self) -> Vec<ModelChoice> {
        let used = Vec::from_iter(self.each_class().into_iter().flat_map(|it| it.1.counting.model));
        [ModelChoice::Nuclei, ModelChoice::Spots]
            .into_iter()
            .filter(|it| used.contains(it))
            .collect()
    }

    /// The files that the counts depend on, other than the frames.
    pub(crate) fn input_files(&self) -> Vec<PathBuf> {
        let classes =
            self.each_class().into_iter().flat_map(|(_, class)| class.counting.input_files());
        let files: std::collections::BTreeSet<_> =
            classes.chain(self.scene.regions.clone()).collect();
        files.into_iter().collect()
    }

    /// A pipeline file's table for the same counts. It spells out the defaults that decide them,
    /// and names no output and no back end, so that it runs as it is on another machine.
    pub(crate) fn resolved(&self) -> toml::Table {
        let mut settings = Self { output: OutputSettings::default(), ..self.clone() };
        settings.events = settings.events.without_outputs();
        settings.engine = EngineSettings {
            checksums: settings.engine.checksums,
            model_checksum: settings.engine.model_checksum,
            ..Default::default()
        };
        let mut classes = self.each_class();
        classes
            .iter_mut()
            .filter(|(_, class)| class.has_a_rule_of_its_own())
            .for_each(|(_, class)| class.counting.fill_in_defaults());
        settings.counting =
            if self.classes.is_empty() { classes.remove(0).1.counting } else { Default::default() };

        settings.classes = classes;
        settings.into_table()
    }

    /// A pipeline file's table that holds just these settings.
    pub(crate) fn into_table(mut self) -> toml::Table {
        let mut table = table_of(self.options());
        let classes = self
            .classes
            .iter_mut()
            .map(|(name, class)| (name.clone(), table_of(class.options()).into()));
        let regions = self
            .regions
            .iter_mut()
            .map(|(name, region)| (name.clone(), table_of(region.options()).into()));
        for (key, tables) in [
            ("class", toml::Table::from_iter(classes)),
            ("region", toml::Table::from_iter(regions)),
        ] {
            if !tables.is_empty() {
                table.insert(key.into(), tables.into());
            }
        }
        if let Some(revisions) = &self.revisions {
            let numbered = revisions.iter().zip(1..);
            let tables = numbered.map(|(own, number)| (format!("{number}"), own.table().into()));
            table.insert("revision".into(), toml::Table::from_iter(tables).into());
        }
        table
    }

    /// Lets `top` win, as the command line does over a pipeline file: in every revision and class
    /// too, though each class keeps its channel unless `top` names one.
    pub(crate) fn overlay(&mut self, mut top: Self) {
        self.each_revision().for_each(|revised| revised.overlay(top.revisable_part()));
        let mut classes = if self.classes.is_empty() { Vec::new() } else { self.each_class() };
        let has_model = |it: &ClassSettings| {
            it.counting.model.is_some()
                || it.has_a_rule_of_its_own() && it.counting.leave_it_to_the_model()
        };
        let has_nuclei = classes.iter().any(|(_, it)| has_model(it) && !it.counting.finds_spots());
        for (_, class) in classes.iter_mut().filter(|(_, class)| !class.is_subset()) {
            let channel = class.counting.channel.clone().filter(|_| top.counting.colors.is_none());
            let mut given = top.counting.clone();
            if class.subset.around.is_some() {
                given = given.for_cells();
            } else if has_nuclei && class.counting.finds_spots() {
                (given.diameter, given.min_confidence) = (None, None);
            }
            class.counting.yield_to(given);
            class.counting.channel = class.counting.channel.take().or(channel);
        }
        // A diameter and a confidence are meant for the classes that have a model, if any has one.
        if classes.iter().any(|(_, class)| class.counting.model.is_some()) {
            let with_rule = classes.iter_mut().filter(|(_, class)| !has_model(class));
            for counting in with_rule.map(|(_, it)| &mut it.counting).chain([&mut top.counting]) {
                (counting.diameter, counting.min_confidence) = (None, None);
            }
        }
        self.classes = classes;
        self.counting.yield_to(std::mem::take(&mut top.counting));
        if top.scene.regions.is_some() {
            self.regions.clear();
        }
        // Controls are set one by one, so those that `top` does not name stay.
        if let Some(controls) = &mut self.live.controls {
            top.live.controls.take().into_iter().for_each(|more| controls.overrule(more));
        }
        self.replace_options(top);
    }

    fn replace_options(&mut self, top: Self) {
        self.source.overlay(top.source);
        self.live.overlay(top.live);
        self.counting.overlay(top.counting);
        self.scene.overlay(top.scene);
        self.output.overlay(top.output);
        self.events.overlay(top.events);
        self.engine.overlay(top.engine);
    }
}

/// The options that are given, as a pipeline file holds them.
pub(crate) fn table_of(options: Options<'_>) -> toml::Table {
    options
        .into_iter()
        .filter_map(|(spec, slot)| Some((spec.key.to_owned(), slot.stored()?)))
        .collect()
}

/// An option that was found by its name, or a switch by the name that turns it off.
struct Found<'a> {
    spec: Spec,
    slot: &'a mut dyn ValueSlot,
    is_opposite: bool,
}

impl Found<'_> {
    fn assign(&mut self, text: &OsStr, base: &Path) -> Result<(), String> {
        if self.is_opposite {
            let switch = !bool::parse_os(text, base)?;
            return self.slot.assign(switch.to_string().as_ref(), base);
        }
        self.slot.assign(text, base)
    }
}

/// The error suggests the nearest name, or lists them all.
fn find_option<'a>(options: &'a mut Options<'_>, name: &str) -> Result<Found<'a>, String> {
    let is_named = |spec: &Spec| {
        spec.key == name
            || (matches!(spec.arity, Arity::Switch | Arity::Optional) && spec.opposite() == name)
    };
    if let Some(index) = options.iter().position(|(spec, _)| is_named(spec)) {
        let (spec, slot) = &mut options[index];
        return Ok(Found { spec: *spec, slot: *slot, is_opposite: spec.key != name });
    }
    let keys: Vec<_> = options.iter().map(|(spec, _)| spec.key).collect();
    Err(match nearest(name, keys.iter().copied()) {
        Some(key) => format!("did you mean `{key}`?"),
        None => format!("expected one of {}", keys.join(", ")),
    })
}

/// The known name that `name` is most likely a slip for.
pub(crate) fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    known
        .map(|known| (strsim::jaro_winkler(&name, &known.to_lowercase()), known))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, known)| known)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(options: &[(&str, &str)]) -> Settings {
        let mut settings = Settings::new();
        for (key, text) in options {
            settings.assign(key, text.as_ref()).unwrap();
        }
        settings
    }

    #[test]
    fn a_rule_on_top_replaces_the_whole_rule_below() {
        let mut below = settings(&[
            ("threshold", "9"),
            ("channel", "g"),
            ("invert", "true"),
            ("morph", "erode:3"),
        ]);
        below.overlay(settings(&[("colors", "c.csv"), ("open", "none")]));
        assert_eq!(below, settings(&[("colors", "c.csv"), ("open", "none")]));
    }

    #[test]
    fn part_of_a_rule_on_top_changes_only_that_part() {
        let mut below = settings(&[("colors", "c.csv"), ("tolerance", "1"), ("loop", "true")]);
        below.overlay(settings(&[("tolerance", "3"), ("no-loop", "true")]));
        assert_eq!(below, settings(&[("colors", "c.csv"), ("tolerance", "3"), ("loop", "false")]));
    }

    #[test]
    fn the_order_of_setters_does_not_lose_a_channel() {
        let built = Settings::new().with("channel", "g").unwrap().with("threshold", 5).unwrap();
        assert_eq!(built, settings(&[("threshold", "5"), ("channel", "g")]));
    }
}
