//! Joins a source, a back end and sinks into staged threads.
//!
//! ```text
//! OpenCL:  capture ─► upload ─► compute ─► readback ─► finish ─► sink
//! CPU:     capture ─► workers, a whole frame each ───► finish ─► sink
//! ```
//!
//! Between finish and sink come a stage that follows objects, with `--track` or `--count-line`, and
//! then one for events, with `--when`.

pub(crate) mod defaults;
pub(crate) mod given;
mod prepare;
mod resume;
mod rows;
mod run;
mod stages;
mod summary;
mod tally;
#[cfg(test)]
mod tests;
mod tuning;

use std::sync::Arc;

pub(crate) use crate::loader::TaughtLists;
pub use rows::Rows;
pub(crate) use run::PreparedRun;
pub(crate) use stages::sink::Progress;
pub use summary::Summary;
pub use tally::FrameTotals;
pub(crate) use tally::Tally;
pub(crate) use tuning::compiler::CompiledSettings;
pub(crate) use tuning::latest_frame::ShownFrame;
pub(crate) use tuning::reader::{FrameReader, reopen};
pub(crate) use tuning::viewport::{RowSample, Viewport};

use crate::count::backend::Backend;
use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::log::Schemas;
use crate::notice::Notices;
use crate::settings::{Settings, StartFolder};
use crate::sink::Sink;
use crate::source::Source;
use crate::source::files::FileStart;
use crate::stop::StopHandle;

/// One run: a source, the settings, and where its rows go.
///
/// It writes only the files that the settings name, and nothing to standard output or error.
#[must_use = "a pipeline does nothing until it is run"]
pub struct Pipeline {
    settings: Settings,
    source: Option<Box<dyn Source>>,
    sinks: Vec<Box<dyn Sink>>,
    /// In place of the one that the settings choose.
    backend: Option<Arc<dyn Backend>>,
    pub(crate) caller: Caller,
    notices: Notices,
    stop: StopHandle,
}

/// What the program that starts a run adds to its settings.
#[derive(Default)]
pub(crate) struct Caller {
    /// Whether it wants each object's measurements.
    pub wants_objects: bool,
    /// Where a file at or before the run's first frame starts.
    pub known_start: Option<FileStart>,
    /// The working folder, if that was put before relative paths so that it may change during the
    /// run. Rows leave it out again.
    pub start_folder: StartFolder,
    /// Given if this run is a later part of another.
    pub whole_run: Option<WholeRun>,
}

/// What a later part of a run needs of the whole, so that it gives the same rows.
pub(crate) struct WholeRun {
    /// Reads the frame that `first` stands for.
    pub first_frame: Box<dyn Fn() -> Result<Frame> + Send>,
}

impl Pipeline {
    /// A run with these settings. They are checked when it is run.
    pub fn new(settings: Settings) -> Self {
        let (caller, notices, stop) = Default::default();
        Self { settings, source: None, sinks: Vec::new(), backend: None, caller, notices, stop }
    }

    /// Takes frames from `source`. The settings must then name none.
    pub fn source(mut self, source: impl Source + 'static) -> Self {
        self.source = Some(Box::new(source));
        self
    }

    /// Gives every row to `sink`, as well as to the other sinks and files.
    pub fn sink(mut self, sink: impl Sink + 'static) -> Self {
        self.caller.wants_objects |= sink.wants_objects();
        self.sinks.push(Box::new(sink));
        self
    }

    /// Gives rows their [objects](crate::Row::measured), as if a sink had asked for them.
    pub fn with_objects(mut self) -> Self {
        self.caller.wants_objects = true;
        self
    }

    /// Passes on warnings and other things that a user should know, from any thread.
    pub fn on_notice(self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.with_notices(Notices::as_text(listener))
    }

    pub(crate) fn with_notices(self, notices: Notices) -> Self {
        Self { notices, ..self }
    }

    /// A handle that ends the run from another thread.
    pub fn stop_handle(&self) -> StopHandle {
        self.stop.clone()
    }

    pub(crate) fn backend(mut self, backend: Arc<dyn Backend>) -> Self {
        self.backend = Some(backend);
        self
    }

    /// Counts until the source ends or the run is stopped.
    ///
    /// # Errors
    /// If the settings are wrong, or a stage fails. The rows of all frames before the failure have
    /// been written. Frames that are merely unreadable are rows, not errors.
    pub fn run(self) -> Result<Summary> {
        self.run_with_columns(drop)
    }

    /// The same, and tells `on_start` the logs' columns once all checks are passed.
    pub(crate) fn run_with_columns(self, on_start: impl FnOnce(Schemas)) -> Result<Summary> {
        if self.settings.output.view_address().is_some() {
            return Err(Error::settings("`view` is for the fluocount command, not the library"));
        }
        let run = self.prepare()?;
        on_start(run.schemas.clone());
        let mut summary = run.finish()?;
        summary.failure.take().map_or(Ok(summary), Err)
    }
}
