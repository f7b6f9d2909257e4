//! Where frames come from.

mod contract;
mod demo;
pub(crate) mod files;
pub(crate) mod live;
mod name_fields;
mod numbered;
mod piece;
mod preload;
mod remote_controls;
mod stack;

use std::path::{Path, PathBuf};

pub use contract::{Capture, Feed, Source, SourceInfo};
pub(crate) use contract::{Content, Origin, Ticket};
use name_fields::NameFields;
pub(crate) use numbered::NumberedSource;
pub(crate) use preload::Preloaded;
pub(crate) use remote_controls::RemoteControls;
use stack::{Consecutive, Reduction};

use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::notice::Notices;
use crate::settings::{Channel, Settings, SourceName, SourceSettings};

/// Opens the source that the settings name. It may complete them: with what a camera granted,
/// or with the demo's own.
pub(crate) fn open(settings: &mut Settings, notices: &Notices) -> Result<Box<dyn Source>> {
    let Some(names) = settings.source.names.clone() else {
        return Err(Error::settings("give a source: files, a folder, a camera, or `demo`"));
    };
    let (source, reads_files) = match live::open(settings, notices)? {
        Some(source) => (source, settings.live.watch == Some(true)),
        None if names.0 == [SourceName::Demo] => {
            (Box::new(demo::Demo::open(settings)?) as _, false)
        }
        None => (
            files::open_grouped(
                &paths(&names.0)?,
                &file_options(settings),
                file_grouping(settings),
                notices,
            )?,
            true,
        ),
    };
    arrange(source, &settings.source, reads_files)
}

/// Applies the source options to a library user's own source, or refuses them.
pub(crate) fn adopt(source: Box<dyn Source>, settings: &Settings) -> Result<Box<dyn Source>> {
    live::refuse_file_options(&settings.source, "this source")?;
    arrange(source, &settings.source, false)
}

/// Adds what works on the frames of any source.
fn arrange(
    mut source: Box<dyn Source>,
    settings: &SourceSettings,
    reads_files: bool,
) -> Result<Box<dyn Source>> {
    if let Some((reduction, planes)) = Reduction::of(settings).zip(settings.planes()) {
        source = Box::new(Consecutive::new(source, reduction, planes, reads_files)?);
    }
    if let Some(pattern) = settings.name_pattern.clone() {
        source = Box::new(NameFields::new(source, pattern, settings.channel_files.clone())?);
    }
    Ok(source)
}

/// The text of `fluocount info`.
pub(crate) fn describe(settings: &Settings, notices: &Notices) -> Result<String> {
    let names = settings.source.names.as_ref().map_or(&[][..], |names| &names.0);
    if names == [SourceName::Demo] {
        let info = demo::Demo::open(&mut settings.clone())?.info();
        let layout = info.layout.map(|layout| layout.to_string()).unwrap_or_default();
        return Ok(format!("demo: {} frames of {layout}\n", info.frames.unwrap_or(0)));
    }
    if !live::reads_files(settings) {
        return Err(Error::settings(
            "`info` reads files and folders: `fluocount cameras` describes the cameras",
        ));
    }
    files::describe(&paths(names)?, &file_options(settings), file_grouping(settings), notices)
}

/// The files that the source's folders and globs stand for now; none if it is of another kind.
pub(crate) fn files_of(settings: &Settings) -> Vec<PathBuf> {
    let names = settings.source.names.as_ref().map_or(&[][..], |names| &names.0);
    let list =
        |paths: Vec<_>| files::list_files(&paths, file_grouping(settings), &Notices::default());
    paths(names).and_then(list).unwrap_or_default()
}

/// Reads the one image in a file, with `channel` in it if it has several.
pub(crate) fn read_image(path: &Path, channel: Option<&Channel>) -> Result<Frame> {
    files::read_image(path, channel)
}

/// Reads all the planes in a file as one frame.
pub(crate) fn read_stack(path: &Path) -> Result<Frame> {
    files::read_stack(path)
}

fn paths(names: &[SourceName]) -> Result<Vec<PathBuf>> {
    let path = |name: &SourceName| match name {
        SourceName::Path(path) => Ok(path.clone()),
        other => {
            Err(Error::settings(format!("`{other}` cannot be used here, only files and folders")))
        }
    };
    names.iter().map(path).collect()
}

fn file_options(settings: &Settings) -> files::Options {
    files::Options { channels: settings.channels_used() }
}

fn file_grouping(settings: &Settings) -> files::Grouping {
    let source = &settings.source;
    files::Grouping {
        is_recursive: source.recursive == Some(true),
        own_folder: settings.output.save.clone(),
        channel_files: source.channel_files.clone(),
        stacks: Reduction::of(source).filter(|_| source.planes().is_none()),
        expects_times: settings.scene.count_line.is_some() && Reduction::of(source).is_none(),
    }
}
