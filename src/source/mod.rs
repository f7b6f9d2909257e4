//! Where frames come from.

mod contract;
mod demo;
pub(crate) mod files;
pub(crate) mod live;
mod piece;
mod preload;
mod reel;
mod stack;

use std::path::{Path, PathBuf};

pub use contract::{Capture, Feed, Source, SourceInfo};
pub(crate) use contract::{Content, Origin, Ticket};
pub(crate) use preload::Preloaded;
pub(crate) use reel::Reel;

use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::notice::Notices;
use crate::settings::{Channel, Settings, SourceName};

/// Opens the source that the settings name. It may complete them: with what a camera granted,
/// or with the demo's own.
pub(crate) fn open(settings: &mut Settings, notices: &Notices) -> Result<Box<dyn Source>> {
    let Some(names) = settings.source.names.clone() else {
        return Err(Error::settings("give a source: files, a folder, a camera, or `demo`"));
    };
    if let Some(source) = live::open(settings, notices)? {
        return Ok(source);
    }
    if names.0 == [SourceName::Demo] {
        return Ok(Box::new(demo::Demo::open(settings)?));
    }
    files::open(&paths(&names.0)?, &file_options(settings), notices)
}

/// The text of `fluocount info`.
pub(crate) fn describe(settings: &Settings, notices: &Notices) -> Result<String> {
    let names = settings.source.names.as_ref().map_or(&[][..], |names| &names.0);
    if names == [SourceName::Demo] {
        let info = demo::Demo::open(&mut settings.clone())?.info();
        let layout = info.layout.map(|layout| layout.to_string()).unwrap_or_default();
        return Ok(format!("demo: {} frames of {layout}\n", info.frames.unwrap_or(0)));
    }
    files::describe(&paths(names)?, &file_options(settings), notices)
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
    files::Options { channels: settings.counting.channel.iter().cloned().collect() }
}
