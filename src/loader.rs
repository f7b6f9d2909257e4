//! Fetches what a plan is made from, which is the files that settings name and the first frame, and
//! makes a [`Counter`] with them.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::hash::Hash;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::count::Counter;
use crate::count::backend::{ChainOutput, cpu};
use crate::count::engine::Engine;
use crate::count::plan::model::{self, ModelFile};
use crate::count::plan::{Colors, Loader, Plan, Program, Trial, color_list};
use crate::error::{Error, Result};
use crate::formats;
use crate::frame::Frame;
use crate::notice::Notices;
use crate::settings::{Channel, ModelChoice, OutputSettings, Settings};
use crate::workers::Workers;

/// Colour lists that were made during the run, under the paths that settings call them by.
pub(crate) type TaughtLists = BTreeMap<PathBuf, Colors>;

/// Images that a program has given in place of files, by the files' names.
pub type GivenImages = HashMap<OsString, Frame>;

/// What has been read. A later plan of the run finds it here, even if the file is gone or changed.
#[derive(Default)]
pub(crate) struct FileCache {
    given: GivenImages,
    images: Mutex<HashMap<ImageKey, Frame>>,
    lists: Mutex<HashMap<PathBuf, Colors>>,
    pub models: Mutex<HashMap<ModelChoice, ModelFile>>,
}

#[derive(PartialEq, Eq, Hash)]
enum ImageKey {
    Plane { path: PathBuf, channel: Option<String> },
    Stack(PathBuf),
    First,
}

pub(crate) struct RunLoader<'a> {
    pub cache: &'a FileCache,
    pub taught: &'a TaughtLists,
    pub first_frame: &'a dyn Fn() -> Result<Frame>,
}

fn given(images: &GivenImages, path: &Path) -> Option<Result<Frame>> {
    images.get(path.file_name()?).cloned().map(Ok)
}

fn read_once<Key: Eq + Hash, Value: Clone>(
    cache: &Mutex<HashMap<Key, Value>>,
    key: Key,
    read: impl FnOnce() -> Result<Value>,
) -> Result<Value> {
    if let Some(known) = cache.lock().get(&key) {
        return Ok(known.clone());
    }
    let value = read()?;
    Ok(cache.lock().entry(key).or_insert(value).clone())
}

impl Loader for RunLoader<'_> {
    fn image(&self, path: &Path, channel: Option<&Channel>) -> Result<Frame> {
        let key = ImageKey::Plane { path: path.into(), channel: channel.map(Channel::to_string) };
        read_once(&self.cache.images, key, || {
            given(&self.cache.given, path).unwrap_or_else(|| formats::read_image(path, channel))
        })
    }

    fn stack(&self, path: &Path) -> Result<Frame> {
        read_once(&self.cache.images, ImageKey::Stack(path.into()), || formats::read_stack(path))
    }

    fn colors(&self, path: &Path, notices: &Notices) -> Result<Colors> {
        let read = || color_list::read(path, notices).map(Colors::new);
        let taught = self.taught.get(path).cloned();
        taught.map_or_else(|| read_once(&self.cache.lists, path.into(), read), Ok)
    }

    fn model(&self, choice: &ModelChoice) -> Result<ModelFile> {
        read_once(&self.cache.models, choice.clone(), || model::load(choice))
    }

    fn first_frame(&self) -> Result<Frame> {
        read_once(&self.cache.images, ImageKey::First, self.first_frame)
    }

    fn try_out(&self, frame: &Frame, program: &Program) -> Result<Trial> {
        let ChainOutput { pixels, threshold, diameter, .. } =
            cpu::run_here(frame, program)?.remove(0);
        Ok(Trial { pixels, threshold, diameter })
    }
}

/// Gives each class the channel of its model's file, so that the source delivers it. A file that
/// cannot be read is refused later, by the plan.
pub(crate) fn take_channels_from_models(settings: &mut Settings) {
    let shared = settings.counting.model.clone();
    settings.change_classes(
        |it| it.channel.is_none() && it.model.is_some(),
        |own| {
            let file = own.model.as_ref().or(shared.as_ref()).filter(|it| it.file().is_some());
            own.channel = file.and_then(|it| model::load(it).ok()?.channel);
        },
    );
}

impl Counter {
    /// Checks the settings, reads the files that they name, and starts the back end. Options about
    /// sources, outputs and events are not used. Warnings are kept for
    /// [`take_notices`](Self::take_notices).
    ///
    /// # Errors
    /// If the settings are wrong, or the back end that they ask for is missing.
    pub fn new(settings: &Settings) -> Result<Self> {
        Self::with_images(settings, GivenImages::new())
    }

    pub(crate) fn with_images(settings: &Settings, images: GivenImages) -> Result<Self> {
        let (listener, notices) = Notices::kept();
        let mut counter = Self::for_images(settings, images, &listener)?;
        counter.notices = notices;
        Ok(counter)
    }

    /// As [`new`](Self::new), and passes on warnings and other things that a user should know.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn with_notices(
        settings: &Settings,
        listener: impl Fn(&str) + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::for_images(settings, GivenImages::new(), &Notices::as_text(listener))
    }

    fn for_images(settings: &Settings, images: GivenImages, notices: &Notices) -> Result<Self> {
        let mut settings = settings.clone();
        settings.output =
            OutputSettings { no_quality: settings.output.no_quality, ..Default::default() };
        settings.choose_default_rules();
        Self::with_lists(&settings, &TaughtLists::new(), images, notices)
    }

    /// `taught` stands in for the colour lists of the same names.
    pub(crate) fn with_lists(
        settings: &Settings,
        taught: &TaughtLists,
        images: GivenImages,
        notices: &Notices,
    ) -> Result<Self> {
        let first_frame = || Err(Error::settings("a `Counter` has no first frame: name a file"));
        let loader = RunLoader {
            cache: &FileCache { given: images.clone(), ..FileCache::default() },
            taught,
            first_frame: &first_frame,
        };
        let plan = Plan::new(settings, true, &loader, notices)?;
        let workers = Workers::start(settings.engine.thread_count())?;
        let engine = Engine::choose(&settings.engine, &workers, None, None, notices)?;
        Ok(Self::from_parts(plan.into(), engine, move |path| {
            given(&images, path).unwrap_or_else(|| formats::read_stack(path))
        }))
    }
}
