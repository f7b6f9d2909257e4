//! Recorded frames: files, folders and globs.
//!
//! `listing` turns the arguments into files, `format` opens each as a [`Reader`], and `set` strings
//! the readers together into one source.

mod describe;
mod format;
mod gif;
mod input;
mod listing;
mod reader;
mod set;
mod still;
mod survey;
#[cfg(test)]
pub(crate) mod testing;
pub(crate) mod tiff;
mod video;

use std::path::{Path, PathBuf};

pub(crate) use describe::describe;
pub(crate) use listing::is_candidate;
use reader::Context;
use set::FileSet;

use super::{Feed, Source};
use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::notice::Notices;
use crate::settings::Channel;

/// How recordings are read.
#[derive(Debug, Default, Clone)]
pub(crate) struct Options {
    /// The channels that the run uses. With none, a multi-channel recording gives its first.
    pub channels: Vec<Channel>,
}

/// The frames of these files, folders and globs, one after the other.
pub(crate) fn open(
    paths: &[PathBuf],
    options: &Options,
    notices: &Notices,
) -> Result<Box<dyn Source>> {
    Ok(Box::new(FileSet::open(paths, Context::new(options, notices))?))
}

/// As [`open`], for one file of a folder that is still being written. Of a recording that is split
/// over files it gives only the frames in this file, so that no frame comes twice.
pub(crate) fn open_alone(
    path: &Path,
    options: &Options,
    notices: &Notices,
) -> Result<Box<dyn Source>> {
    let context = Context { reads_partners: false, ..Context::new(options, notices) };
    Ok(Box::new(FileSet::open(&[path.to_owned()], context)?))
}

/// The one image in a file, in ordinary memory.
pub(crate) fn read_image(path: &Path) -> Result<Frame> {
    let context = Context::new(&Options::default(), &Notices::default());
    let feed = Feed::detached(Notices::default());
    let mut reader = format::open(path, &context)?;
    let refusal = |why: &str| Error::input(why).about(path.display());
    if reader.facts().channels.len() > 1 {
        return Err(refusal("this file holds several channels, where one image is needed"));
    }
    let first = reader.next(&feed)?.ok_or_else(|| refusal("this file holds no image"))?;
    let frame = reader::load(first, &feed)?;
    match reader.next(&feed)? {
        None => Ok(frame),
        Some(_) => Err(refusal("this file holds several frames, where one image is needed")),
    }
}
