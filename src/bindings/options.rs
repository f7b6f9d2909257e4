//! The options as keywords, and the settings that they make.

use std::ffi::OsString;
use std::ops::Range;
use std::path::Path;

use crate::capture::Feed;
use crate::error::{Error, Result};
use crate::notice::{Notice, Notices};
use crate::pipeline::{defaults, given};
use crate::settings::{
    Arity, BackendChoice, Channel, Diameter, Fact, ImageChoice, Opening, Settings, Spec,
    StartFolder, Threshold, Volume, nearest,
};

/// Python gives a mask as 0 and 255.
const MIDDLE_OF_MASK: f64 = 127.0;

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
pub struct Request {
    pub(super) settings: Settings,
    pub(super) start_folder: StartFolder,
}

/// Options by their keys, as they would be typed.
pub type Given = Vec<(String, OsString)>;

impl Request {
    /// `given` wins over the file, as a command line does, and `classes` replace the file's.
    /// All paths are made absolute, since a program may change its working folder during a run.
    pub fn new(file: Option<&Path>, given: &Given, classes: &[(String, Given)]) -> Result<Self> {
        let mut top = Settings::new();
        let folder = std::env::current_dir().unwrap_or_default().join("");
        given.iter().try_for_each(|(key, text)| top.assign_in(&folder, key, text))?;
        let mut settings =
            given::over_file(file.map(|it| folder.join(it)).as_deref(), top.clone())?;
        if !classes.is_empty() {
            settings.set_classes(&folder, classes)?;
        }
        given::refuse_mistakes(&top, &settings)?;
        let named = given.iter().filter(|(key, _)| key == "source").map(|(_, it)| Path::new(it));
        let is_relative = named.chain(file).next().is_some_and(Path::is_relative);
        Ok(Self {
            settings,
            start_folder: StartFolder(is_relative.then(|| folder.to_string_lossy().into())),
        })
    }

    fn changed(&self, change: impl FnOnce(&mut Settings)) -> Self {
        let mut request = self.clone();
        change(&mut request.settings);
        request
    }

    /// With the channel and the stacks that a run would choose, so that its parts need not.
    pub fn with_defaults(&self) -> Result<(Self, Vec<Notice>)> {
        let (mut request, (listener, notices)) = (self.clone(), Notices::kept());
        defaults::fill_in(&mut request.settings, None, &Feed::detached(listener))?;
        Ok((request, std::mem::take(&mut notices.lock())))
    }

    /// Whether a run on this file would count stacks.
    pub fn counts_stacks_of(&self, file: &Path) -> Result<bool> {
        let mut settings = self.settings.clone();
        settings.assign("source", file.as_os_str())?;
        settings.choose_default_rules();
        settings.set_found_channel(&Channel::Number(1));
        defaults::fill_in(&mut settings, None, &Feed::detached(Notices::default()))?;
        Ok(settings.source.is_volume())
    }

    /// For an image of 0 and 1, which is a mask already. `None` if the settings say how to count.
    pub fn for_mask(&self) -> Option<Self> {
        let own = &self.settings.counting;
        let is_open = !own.has_rule() && !own.has_own_objects() && self.settings.classes.is_empty();
        (is_open && own.threshold_scale.is_none() && own.threshold_from.is_none()).then(|| {
            self.changed(|Settings { counting, .. }| {
                (counting.diameter, counting.min_confidence) = (None, None);
                counting.threshold = Some(Threshold::Fixed(MIDDLE_OF_MASK));
                counting.open =
                    counting.open.take().or(counting.morph.is_none().then_some(Opening(None)));
            })
        })
    }

    pub fn from_toml(text: &str) -> Result<Self> {
        Ok(Self { settings: Settings::from_toml(text)?, start_folder: StartFolder::default() })
    }

    /// The settings as the text of a pipeline file, with absolute paths.
    pub fn to_toml(&self) -> String {
        self.settings.clone().into_table().to_string()
    }

    /// The keys of the options that are set, and not to `false`.
    pub fn keys(&self) -> Vec<&'static str> {
        self.settings.given_options().iter().map(|spec| spec.key).collect()
    }

    /// Whether some option is set to `first`.
    pub fn uses_first_frame(&self) -> bool {
        let revised = self.settings.revisions.iter().flatten().map(|revision| &revision.settings);
        let mut classes = revised.chain([&self.settings]).flat_map(Settings::each_class);
        classes.any(|(_, class)| {
            let own = class.counting;
            own.diameter == Some(Diameter::First)
                || [own.reference, own.threshold_from].contains(&Some(ImageChoice(None)))
        })
    }

    /// What `frames` and `limit` leave of a source's frames.
    pub fn frames_among(&self, all: Range<u64>) -> Result<Range<u64>> {
        let (asked, limit) =
            (self.settings.source.frames.unwrap_or_default(), self.settings.source.limit);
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
        self.settings.source.is_volume()
    }

    pub fn is_projected(&self) -> bool {
        self.settings.source.project.is_some()
    }

    /// Whether single planes are joined into stacks, by `volume` with a number.
    pub fn joins_planes(&self) -> bool {
        self.settings.source.planes().is_some()
    }

    pub fn for_stacks(&self) -> Self {
        self.changed(|settings| settings.source.volume = Some(Volume::ByMetadata))
    }

    /// A driver takes longer to start than the CPU takes over one image.
    pub fn for_one_image(&self) -> Self {
        self.changed(|Settings { engine, .. }| {
            if engine.backend.unwrap_or_default() == BackendChoice::Auto {
                (engine.backend, engine.slots) = (Some(BackendChoice::Cpu), None);
            }
        })
    }
}
