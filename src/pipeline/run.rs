//! Starts the stages, and sees to it that they end.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime};

use crossbeam_channel::{Receiver, RecvTimeoutError, after, bounded, never, select};
use ringbuf::traits::Split;
use ringbuf::{HeapCons, HeapRb};

use super::prepare::outputs::SummaryFiles;
use super::stages::capture::CaptureStage;
use super::stages::entry::Entry;
use super::stages::events::EventStage;
use super::stages::following::FollowingStage;
use super::stages::ledger::Ledger;
use super::stages::sink::{Progress, SinkStage};
use super::summary::Summary;
use super::tally::Tally;
use super::tuning::viewport::Viewport;
use crate::error::{Error, Result};
use crate::log::Schemas;
use crate::notice::Notices;
use crate::platform::process_cpu_time;
use crate::stop::StopHandle;
use crate::workers::spawn;

/// How long a source gets to notice a stop and close its camera, before it is left behind.
const SOURCE_GRACE: Duration = Duration::from_millis(500);
/// How long a stopped run waits for a stage that shows no sign of life.
const STALL_TIMEOUT: Duration = Duration::from_secs(if cfg!(test) { 2 } else { 10 });
/// A paced replay ends by its schedule, so its clock only catches one that has fallen behind.
const PACED_SLACK: Duration = Duration::from_millis(500);

/// A run whose outputs are open and whose back end is warm.
pub(crate) struct PreparedRun {
    /// One line that says what will be done.
    pub description: String,
    /// How many frames there will be, if that is known.
    pub frames: Option<u64>,
    pub schemas: Schemas,
    /// With `--view`.
    pub viewport: Option<Viewport>,
    pub(super) capture: CaptureStage,
    pub(super) following: Option<FollowingStage>,
    pub(super) events: Option<EventStage>,
    pub(super) sink: SinkStage,
    pub(super) entries: Receiver<Entry>,
    pub(super) stop: StopHandle,
    pub(super) summary: Summary,
    pub(super) summaries: SummaryFiles,
}

type Delivered = (Tally, Option<Error>);

impl PreparedRun {
    /// A queue of progress samples, which never holds up the run.
    pub fn observe(&mut self) -> HeapCons<Progress> {
        let (producer, consumer) = HeapRb::new(64).split();
        self.sink.observer = Some(producer);
        consumer
    }

    pub fn source_name(&self) -> &str {
        &self.summary.source
    }

    pub fn add_sink(&mut self, sink: impl crate::Sink + 'static) {
        self.sink.sinks.push(Box::new(sink));
    }

    /// Runs to the end. A run that fails on its way still has a summary, with the failure in it.
    pub fn finish(self) -> Result<Summary> {
        let Self {
            mut capture,
            following,
            events,
            sink,
            mut entries,
            stop,
            mut summary,
            summaries,
            ..
        } = self;
        let (pool, count_stage) = (capture.feed.pool.clone(), Arc::clone(&capture.count_stage));
        let compiler = Arc::clone(&capture.revisions.compiler);
        let slack = if capture.pace.is_some() { PACED_SLACK } else { Duration::ZERO };
        let time_is_up = capture.duration.map_or(never(), |duration| after(duration + slack));
        let shutdown = Shutdown {
            ledger: Arc::clone(&sink.ledger),
            rows_written: Arc::clone(&sink.rows_written),
            notices: sink.notices.clone(),
            stop: stop.clone(),
        };
        let (began, cpu_before) = (Instant::now(), process_cpu_time());
        summary.started = SystemTime::now();

        let following = following.map(|stage| stage.insert(&mut entries)).transpose()?;
        let events = events.map(|stage| stage.insert(&mut entries)).transpose()?;
        let (report, delivered) = bounded(1);
        spawn("sink", move || drop(report.send(sink.run(&entries, events, following))))?;
        // The stage comes back to be dropped later: freeing pinned memory stalls the device.
        let (give_back, captured) = bounded(1);
        let started = spawn("capture", move || {
            capture.run();
            drop(give_back.send(capture));
        });
        if let Err(error) = started {
            shutdown.ledger.close(Some(error));
        }

        let ended = select! {
            recv(delivered) -> ended => Some(ended.map_err(|_| sink_broke_down())),
            recv(stop.stop.channel()) -> _ => None,
            recv(time_is_up) -> _ => None,
        };
        stop.stop.raise();
        pool.close();
        let capture = captured.recv_timeout(SOURCE_GRACE);
        shutdown.ledger.close(None);
        let (tally, sink_failure) = ended.unwrap_or_else(|| shutdown.wait_for(&delivered))?;

        compiler.close();
        let cpu_used = process_cpu_time().zip(cpu_before).map(|(now, before)| now - before);
        summary.cores_used = cpu_used.map(|used| used.div_duration_f64(began.elapsed()));
        summary.tally = tally;
        summary.failure = shutdown
            .ledger
            .failure()
            .filter(|error| error.kind() != crate::ErrorKind::Stopped)
            .or(sink_failure);
        if let Err(error) = summaries.write(&summary) {
            summary.failure.get_or_insert(error);
        }
        drop(capture);
        release(count_stage);
        Ok(summary)
    }
}

/// Drops the back end here rather than on a stage's thread, which the process would not wait for.
fn release<T>(shared: Arc<T>) {
    let give_up = Instant::now() + Duration::from_millis(100);
    while Arc::strong_count(&shared) > 1 && Instant::now() < give_up {
        std::thread::sleep(Duration::from_micros(100));
    }
}

fn sink_broke_down() -> Error {
    Error::internal("the sink stage broke down")
}

/// Watches a stopped run drain.
struct Shutdown {
    ledger: Arc<Ledger>,
    rows_written: Arc<AtomicU64>,
    notices: Notices,
    stop: StopHandle,
}

impl Shutdown {
    fn wait_for(&self, delivered: &Receiver<Delivered>) -> Result<Delivered> {
        if let Some(ended) = self.wait_while_alive(delivered) {
            return ended;
        }
        let unfinished = self.ledger.cut();
        match delivered.recv_timeout(SOURCE_GRACE) {
            Ok(ended) => {
                if unfinished > 0 {
                    self.notices.say(format!(
                        "stopped without the last {unfinished} frames, which were not ready"
                    ));
                }
                Ok(ended)
            }
            Err(RecvTimeoutError::Disconnected) => Err(sink_broke_down()),
            Err(RecvTimeoutError::Timeout) => Err(self.ledger.failure().unwrap_or_else(|| {
                Error::output(
                    "gave up on an output that is blocked: its last rows were not written",
                )
            })),
        }
    }

    fn wait_while_alive(&self, delivered: &Receiver<Delivered>) -> Option<Result<Delivered>> {
        let sign_of_life = || (self.ledger.passed_on(), self.rows_written.load(Ordering::Relaxed));
        loop {
            let before = sign_of_life();
            select! {
                recv(delivered) -> ended => return Some(ended.map_err(|_| sink_broke_down())),
                recv(self.stop.abandon.channel()) -> _ => return None,
                default(STALL_TIMEOUT) => if sign_of_life() == before { return None },
            }
        }
    }
}
