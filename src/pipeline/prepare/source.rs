//! The first step of preparing a run: its source.

use crate::capture::Feed;
use crate::error::{Error, Result};
use crate::notice::Notices;
use crate::pipeline::Caller;
use crate::settings::{Settings, SourceSettings};
use crate::source::{self, NumberedSource, Preloaded, Source, SourceInfo};
use crate::workers::Workers;

/// With `--preload`, this is the source of the one pass that fills the memory.
pub(super) fn open(
    given: Option<Box<dyn Source>>,
    settings: &mut Settings,
    caller: &Caller,
    notices: &Notices,
) -> Result<NumberedSource> {
    let source = match given {
        Some(_) if settings.source.names.is_some() => {
            return Err(Error::settings("the settings name a source, and another was given"));
        }
        Some(source) => source::adopt(source, settings)?,
        None => source::open(settings, caller.known_start.clone(), notices)?,
    };
    let asked = &settings.source;
    let SourceSettings { frames, limit, frame_interval, .. } = *asked;
    let once = SourceSettings { frames, limit, frame_interval, ..Default::default() };
    NumberedSource::new(source, if asked.is_preloaded() { &once } else { asked })
}

/// Reads the pass that [`open`] gave into the feed's memory, and gives the source that plays it.
pub(super) fn preload(
    pass: NumberedSource,
    settings: &SourceSettings,
    memory: &Feed,
    workers: &Workers,
) -> Result<NumberedSource> {
    let frames = Box::new(Preloaded::read(pass, memory, workers)?);
    NumberedSource::new(frames, &SourceSettings { frames: None, ..settings.clone() })
}

pub(super) fn describe(source: &SourceInfo, frames: Option<u64>) -> String {
    let name = &source.name;
    match (frames, &source.layout) {
        (Some(1), Some(layout)) => format!("{name} (1 frame, {layout})"),
        (Some(frames), Some(layout)) => format!("{name} ({frames} frames, {layout})"),
        (None, Some(layout)) => format!("{name} ({layout})"),
        (_, None) => name.clone(),
    }
}
