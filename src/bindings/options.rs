//! The options as keywords, and the settings that they make.

use std::ffi::OsString;
use std::ops::Range;
use std::path::Path;

use crate::error::{Error, Result};
use crate::pipeline::given;
use crate::settings::{
    Arity, BackendChoice, Diameter, Fact, ImageChoice, Settings, Spec, StartFolder, Volume, nearest,
};

/// Each option that Python has a keyword for: its key, the name that turns it off, its value's name,
/// its heading and its help, whether it may be repeated, and whether a `Counter` takes it.
pub type OptionInfo =
    (&'static str, Option<String>, &'static str, &'static str, &'static str, bool, bool);

pub fn options() -> Vec<OptionInfo> {
    let shown =
        Spec::all().iter().filter(|spec| !spec.heading.is_empty() && !spec.is(Fact::NoKeyword));
    Vec::from_iter(shown.map(|spec| {
        let (Spec { key, value_name, heading, help, .. }, opposite) =
            (*spec, spec.is_switch().then(|| spec.opposite()));
        (
            key,
            opposite,
            value_name,
            heading,
            help,
            spec.arity == Arity::Many,
            spec.is(Fact::ForOneImage),
        )
    }))
}

/// The known name that `name` is most likely a slip for.
pub fn nearest_name<'a>(name: &str, known: &'a [String]) -> Option<&'a str> {
    nearest(name, known.iter().map(String::as_str))
}

/// Settings that can be sent to another process.
#[derive(Clone)]
pub struct Request(pub(super) Settings, pub(super) StartFolder);

impl Request {
    /// `given` has each option's key and text. They win over the file, as a command line does.
    /// All paths are made absolute, since a program may change its working folder during a run.
    pub fn new(file: Option<&Path>, given: &[(String, OsString)]) -> Result<Self> {
        let mut top = Settings::new();
        let folder = std::env::current_dir().unwrap_or_default().join("");
        given.iter().try_for_each(|(key, text)| top.assign_in(&folder, key, text))?;
        let settings = given::over_file(file.map(|it| folder.join(it)).as_deref(), top.clone())?;
        let named = given.iter().filter(|(key, _)| key == "source").map(|(_, it)| Path::new(it));
        let is_relative = named.chain(file).next().is_some_and(Path::is_relative);
        given::refuse_mistakes(&top, &settings)?;
        Ok(Self(settings, StartFolder(is_relative.then(|| folder.to_string_lossy().into()))))
    }

    pub fn from_toml(text: &str) -> Result<Self> {
        Ok(Self(Settings::from_toml(text)?, StartFolder::default()))
    }

    /// The settings as the text of a pipeline file, with absolute paths.
    pub fn to_toml(&self) -> String {
        self.0.clone().into_table().to_string()
    }

    /// The keys of the options that are set, and not to `false`.
    pub fn keys(&self) -> Vec<&'static str> {
        self.0.given_options().iter().map(|spec| spec.key).collect()
    }

    /// Whether some option is set to `first`.
    pub fn uses_first_frame(&self) -> bool {
        let revised = self.0.revisions.iter().flatten().map(|revision| &revision.settings);
        let mut classes = revised.chain([&self.0]).flat_map(Settings::each_class);
        classes.any(|(_, class)| {
            let own = class.counting;
            own.diameter == Some(Diameter::First)
                || [own.reference, own.threshold_from].contains(&Some(ImageChoice(None)))
        })
    }

    /// What `frames` and `limit` leave of a source's frames.
    pub fn frames_among(&self, all: Range<u64>) -> Result<Range<u64>> {
        let (asked, limit) = (self.0.source.frames.unwrap_or_default(), self.0.source.limit);
        let start = asked.start.max(all.start);
        let ends = [asked.end, limit.map(|limit| start.saturating_add(limit.0))];
        let frames = start..ends.into_iter().flatten().fold(all.end, u64::min);
        if frames.is_empty() {
            return Err(Error::settings(format!(
                "no frame to count: the source has frames {all:?}"
            )));
        }
        Ok(frames)
    }

    pub fn is_volume(&self) -> bool {
        self.0.source.is_volume()
    }

    pub fn is_projected(&self) -> bool {
        self.0.source.project.is_some()
    }

    /// Whether single planes are joined into stacks, by `volume` with a number.
    pub fn joins_planes(&self) -> bool {
        self.0.source.planes().is_some()
    }

    pub fn for_stacks(&self) -> Self {
        let mut settings = self.0.clone();
        settings.source.volume = Some(Volume::ByMetadata);
        Self(settings, self.1.clone())
    }

    /// A driver takes longer to start than the CPU takes over one image.
    pub fn for_one_image(&self) -> Self {
        let mut settings = self.0.clone();
        if settings.engine.backend.unwrap_or_default() == BackendChoice::Auto {
            (settings.engine.backend, settings.engine.slots) = (Some(BackendChoice::Cpu), None);
        }
        Self(settings, self.1.clone())
    }
}
