//! Opens the source that the settings name.

use std::path::PathBuf;

use super::contract::Source;
use super::demo::Demo;
use super::files::{self, FileOptions, FileSource, FileStart};
use super::kind::{SourceKind, reads_files, refuse_options};
use super::stack::ConsecutiveStacks;
use super::{pipe, watch};
use crate::camera;
use crate::capture::Reduction;
use crate::error::{Error, Result};
use crate::notice::Notices;
use crate::settings::{Settings, SourceSettings, Sources};

/// Refuses the options that do nothing for this kind of source. It may complete the settings: with
/// what a camera granted, or with the demo's own.
pub(crate) fn open(
    settings: &mut Settings,
    known_start: Option<FileStart>,
    notices: &Notices,
) -> Result<Box<dyn Source>> {
    if settings.source.names.is_none() {
        return Err(Error::settings("give a source: files, a folder, a camera, or `demo`"));
    }
    let kind = SourceKind::of(settings)?;
    kind.refuse_idle_options(settings)?;
    let options = FileOptions { known_start, ..FileOptions::of(settings, notices) };
    let source: Box<dyn Source> = match &kind {
        SourceKind::Demo => Box::new(Demo::open(settings)?),
        SourceKind::Files => {
            Box::new(FileSource::open(&settings.source.paths()?, options)?.with_series_checked()?)
        }
        SourceKind::Camera(name) => Box::new(camera::open(name, settings, notices)?),
        SourceKind::StandardInput => pipe::open(&settings.live)?,
        SourceKind::WatchedFolder(folder) => watch::open(folder, options, settings)?,
    };
    join_planes(source, &settings.source, kind.reads_files())
}

/// Applies the source options to a library user's own source, or refuses them.
pub(crate) fn adopt(source: Box<dyn Source>, settings: &Settings) -> Result<Box<dyn Source>> {
    let mut asked = settings.clone();
    if source.info().has_joined_planes {
        (asked.source.volume, asked.source.project) = (None, None);
    }
    refuse_options(&asked, "this source", |sources| sources != Sources::Files)?;
    join_planes(source, &asked.source, false)
}

/// Joins consecutive frames into stacks, if `--volume=PLANES` asks for that.
fn join_planes(
    source: Box<dyn Source>,
    settings: &SourceSettings,
    reads_files: bool,
) -> Result<Box<dyn Source>> {
    Ok(match Reduction::of(settings).zip(settings.planes()) {
        Some((reduction, planes)) => {
            Box::new(ConsecutiveStacks::new(source, reduction, planes, reads_files)?)
        }
        None => source,
    })
}

/// The text of `fluocount info`.
pub(crate) fn describe(settings: &Settings, notices: &Notices) -> Result<String> {
    if settings.source.is_demo() {
        let info = Demo::open(&mut settings.clone())?.info();
        let layout = info.layout.map(|layout| layout.to_string()).unwrap_or_default();
        return Ok(format!("demo: {} frames of {layout}\n", info.frames.unwrap_or(0)));
    }
    if !reads_files(settings) {
        return Err(Error::settings(
            "`info` reads files and folders: `fluocount cameras` describes the cameras",
        ));
    }
    files::describe(&settings.source.paths()?, FileOptions::of(settings, notices))
}

/// The files that the source's folders and globs stand for now; none if it is of another kind.
pub(crate) fn files_of(settings: &Settings) -> Vec<PathBuf> {
    let options = FileOptions::of(settings, &Notices::default());
    settings.source.paths().and_then(|it| files::list_files(&it, &options)).unwrap_or_default()
}
