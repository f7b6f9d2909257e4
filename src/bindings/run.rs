//! A run on threads of its own, which can be waited for a little at a time.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, bounded};

use super::options::Request;
use super::part::Part;
use super::pushed::{Pusher, pushed_source};
use super::table::Table;
use super::{INTERRUPT_INTERVAL, Interrupt, contain_panic};
use crate::error::{Error, Result};
use crate::notice::{KeptNotices, Notice, Notices};
use crate::pipeline::{Pipeline, Summary};
use crate::result::Row;
use crate::settings::{Overload, Settings};
use crate::source::SourceInfo;
use crate::stop::{Latch, StopHandle};
use crate::workers::spawn;

/// How many rows wait for a program that takes them one by one, and so sets the pace.
const QUEUED_ROWS: usize = 64;
/// How many are kept for a program that pushes frames, and may never ask for a row.
const KEPT_ROWS: usize = 1 << 14;

pub struct Run {
    rows: Receiver<Row>,
    table: Arc<OnceLock<Table>>,
    outcome: Arc<OnceLock<Result<Summary>>>,
    notices: KeptNotices,
    has_ended: Latch,
    stop: StopHandle,
}

pub enum Event {
    Row(Box<Row>),
    TimedOut,
    Ended,
}

fn pipeline_of(
    request: &Request,
    settings: Settings,
    part: Option<Part>,
    wants_objects: bool,
) -> Pipeline {
    let mut pipeline = match part {
        Some(part) => part.pipeline(settings),
        None => Pipeline::new(settings),
    };
    pipeline.caller.wants_objects = wants_objects;
    pipeline.caller.start_folder = request.start_folder.clone();
    pipeline
}

impl Run {
    /// Starts a run on the source that the settings name. Returns once all checks are passed.
    pub fn start(
        request: &Request,
        part: Option<Part>,
        wants_objects: bool,
        interrupt: Interrupt<'_>,
    ) -> Result<Self> {
        let pipeline = pipeline_of(request, request.settings.clone(), part, wants_objects);
        Self::of(pipeline, QUEUED_ROWS, false, Latch::default(), interrupt)
    }

    /// Starts a run on frames that are yet to be pushed. If they are live, a resumed run takes them
    /// for new ones, and only the latest rows are kept.
    pub fn start_pushed(
        request: &Request,
        is_live: bool,
        part: Option<Part>,
        wants_objects: bool,
        interrupt: Interrupt<'_>,
    ) -> Result<(Self, Pusher)> {
        let mut settings = request.settings.clone();
        // A run file names the source that it was run with.
        settings.source.names = None;
        settings.live.on_overload.get_or_insert(Overload::Wait);
        let info = SourceInfo {
            is_live,
            first_frame: part.as_ref().map_or(0, |part| part.frames.start),
            has_joined_planes: !request.joins_planes(),
            ..SourceInfo::new(if is_live { "stream" } else { "arrays" })
        };
        let is_ready = Latch::default();
        let (pusher, source) = pushed_source(info, is_ready.clone());
        let pipeline = pipeline_of(request, settings, part, wants_objects);
        Ok((Self::of(pipeline.source(source), KEPT_ROWS, is_live, is_ready, interrupt)?, pusher))
    }

    fn of(
        pipeline: Pipeline,
        capacity: usize,
        keeps_latest: bool,
        is_ready: Latch,
        interrupt: Interrupt<'_>,
    ) -> Result<Self> {
        let (sender, rows) = bounded(capacity);
        let ((table, outcome, has_ended), (listener, notices)) =
            (Default::default(), Notices::kept());
        let run = Self { rows, table, outcome, notices, has_ended, stop: pipeline.stop_handle() };
        let (table, outcome) = (run.table.clone(), run.outcome.clone());
        let (oldest, sink_sender) = (keeps_latest.then(|| run.rows.clone()), sender.clone());
        let pipeline = pipeline.with_notices(listener).sink(move |row: &Row| {
            if let Some(oldest) = oldest.as_ref().filter(|rows| rows.is_full()) {
                let _ = oldest.try_recv();
            }
            // Without a listener, the logs still get the frames that are on their way.
            let _ = sink_sender.send(row.clone());
            Ok(())
        });
        let (has_started, has_ended) = (is_ready.clone(), run.has_ended.clone());
        spawn("pipeline", move || {
            let on_start = |schemas| {
                table.get_or_init(|| Table(schemas));
                has_started.raise();
            };
            outcome.get_or_init(|| contain_panic(|| pipeline.run_with_columns(on_start)));
            has_started.raise();
            has_ended.raise();
            drop(sender);
        })?;
        while !is_ready.wait_until(Instant::now() + INTERRUPT_INTERVAL) {
            interrupt()?;
        }
        match run.outcome.get() {
            Some(Err(error)) if run.table.get().is_none() => Err(error.clone()),
            _ => Ok(run),
        }
    }

    /// `None` until the run has passed its checks, which may need the first frame.
    pub fn table(&self) -> Option<&Table> {
        self.table.get()
    }

    /// Waits for the next row, for ever if there is no `timeout`.
    pub fn next(&self, timeout: Option<Duration>, interrupt: Interrupt<'_>) -> Result<Event> {
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        loop {
            let soon = Instant::now() + INTERRUPT_INTERVAL;
            // A sink that was given up keeps its sender, so the outcome is looked at too.
            let had_ended = self.outcome.get().is_some();
            match self.rows.recv_deadline(deadline.map_or(soon, |it| it.min(soon))) {
                Ok(row) => return Ok(Event::Row(row.into())),
                Err(RecvTimeoutError::Timeout) if !had_ended => {}
                Err(_) => return Ok(Event::Ended),
            }
            if deadline.is_some_and(|deadline| deadline <= soon) {
                return Ok(Event::TimedOut);
            }
            interrupt()?;
        }
    }

    /// Takes no more frames. Those already taken still give rows.
    pub fn stop(&self) {
        self.stop.stop();
    }

    /// Waits for the end. Unless only the latest rows are kept, they must have been taken.
    pub fn wait(&self, interrupt: Interrupt<'_>) -> Result<&Summary> {
        while !self.has_ended.wait_until(Instant::now() + INTERRUPT_INTERVAL) {
            interrupt()?;
        }
        self.outcome.wait().as_ref().map_err(Error::clone)
    }

    /// The notices raised since the last call.
    pub fn take_notices(&self) -> Vec<Notice> {
        std::mem::take(&mut self.notices.lock())
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.stop();
    }
}
