//! The sink stage: gives each row to every sink, and keeps the totals.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError};
use ringbuf::HeapProd;
use ringbuf::traits::Producer;

use super::entry::Entry;
use super::events::EventOutcome;
use super::following::FollowingOutcome;
use super::ledger::Ledger;
use super::recorder::Recorder;
use crate::error::{Error, ErrorKind, Result, contain_panic};
use crate::log::Schema;
use crate::metrics::Stage;
use crate::notice::{Notice, Notices};
use crate::pipeline::resume::run_file::RunFile;
use crate::pipeline::tally::{FrameTotals, Tally};
use crate::pipeline::tuning::player::Player;
use crate::pipeline::tuning::viewport::RowSample;
use crate::result::Status;
use crate::sink::{IntervalLog, SavedFrame, Sink};
use crate::stop::Latch;

/// No row waits longer than this to be flushed, and a lone row does not wait at all.
const FLUSH_INTERVAL: Duration = Duration::from_millis(20);

/// How far a run has come. Observers may miss some.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Progress {
    pub frames: FrameTotals,
    /// Of the latest frame that was counted.
    pub pixels: u64,
    pub objects: Option<u64>,
    pub latency: Duration,
}

pub(crate) struct SinkStage {
    pub sinks: Vec<Box<dyn Sink>>,
    /// How far each log of rows has got.
    pub saved_frames: Vec<SavedFrame>,
    pub hlog: Option<IntervalLog>,
    pub recorder: Option<Recorder>,
    pub run_file: Option<RunFile>,
    pub schema: Arc<Schema>,
    /// The rows of earlier frames are in the logs already.
    pub first_new_frame: u64,
    pub observer: Option<HeapProd<Progress>>,
    pub samples: Option<HeapProd<RowSample>>,
    pub player: Option<Arc<Player>>,
    pub ledger: Arc<Ledger>,
    pub stop: Latch,
    pub notices: Notices,
    /// Rises with every row, which tells a slow sink from a blocked one.
    pub rows_written: Arc<AtomicU64>,
    pub tally: Tally,
    pub progress: Progress,
    pub failure: Option<Error>,
    /// Whether a frame's images could not be saved. The logs end before that frame.
    pub lacks_images: bool,
}

impl SinkStage {
    /// Returns after the last entry. A sink that fails stops the run and gets no more rows; the
    /// others get all that were finished. `events` and `following` are stages that the entries come through.
    pub fn run(
        mut self,
        entries: &Receiver<Entry>,
        events: Option<JoinHandle<EventOutcome>>,
        following: Option<JoinHandle<FollowingOutcome>>,
    ) -> (Tally, Option<Error>) {
        let mut flushed = self.flush();
        let mut is_flushed = true;
        loop {
            let received = match is_flushed {
                true => entries.recv().map_err(RecvTimeoutError::from),
                false => entries.recv_deadline(flushed + FLUSH_INTERVAL),
            };
            match received {
                Ok(entry) => self.deliver(entry),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            is_flushed = flushed.elapsed() >= FLUSH_INTERVAL;
            if is_flushed {
                flushed = self.flush();
            }
        }
        self.flush();
        self.each_sink(|sink| sink.close());
        let closed = [
            self.hlog.as_mut().map(IntervalLog::close),
            self.recorder.as_mut().map(Recorder::close),
            self.run_file.as_ref().map(RunFile::close),
        ];
        closed.into_iter().flatten().for_each(|outcome| self.note(outcome));
        self.tally.recorded -= self.recorder.as_ref().map_or(0, Recorder::unwritten);
        match events.map(JoinHandle::join) {
            Some(Ok((totals, outcome))) => {
                self.tally.events = Some(totals);
                self.note(outcome);
            }
            Some(Err(_)) => self.note(Err(Error::internal("the events stage broke down"))),
            None => {}
        }
        match following.map(JoinHandle::join) {
            Some(Ok(FollowingOutcome { tracks, crossings, outcome })) => {
                (self.tally.tracks, self.tally.crossings) = (tracks, crossings);
                self.note(outcome);
            }
            Some(Err(_)) => {
                self.note(Err(Error::internal("the stage that follows objects broke down")))
            }
            None => {}
        }
        self.name_last_saved_frame();
        (self.tally, self.failure)
    }

    /// Tells with a failed output how far all logs got. Each may have failed at another frame.
    fn name_last_saved_frame(&mut self) {
        let Some(saved) = self.saved_frames.iter().map(|frame| *frame.lock()).min() else { return };
        if let Some(failure) = self.failure.take_if(|it| it.kind() == ErrorKind::Output) {
            self.failure = Some(match saved {
                Some(frame) => failure.and(format_args!("the last frame saved is {frame}")),
                None => failure.and("no frame of this run was saved"),
            });
        }
    }

    fn deliver(&mut self, mut entry: Entry) {
        let bytes = entry.weight;
        if self.lacks_images || !self.await_images(&entry) {
            self.lacks_images = true;
            return self.ledger.written(1, bytes);
        }
        let logged = self.first_new_frame.saturating_sub(entry.row.frame).min(entry.count);
        (entry.row.frame, entry.count) = (entry.row.frame + logged, entry.count - logged);
        if entry.count > 0 {
            self.write(entry);
        } else {
            self.rows_written.fetch_add(1, Ordering::Relaxed);
        }
        self.ledger.written(1, bytes);
    }

    /// A row in the log means that its images are there, which `--resume` relies on.
    fn await_images(&mut self, entry: &Entry) -> bool {
        let Some(saved) = &entry.saved else { return true };
        let outcome = saved.recv_timeout(FLUSH_INTERVAL).or_else(|_| {
            self.flush();
            saved.recv()
        });
        let outcome = outcome.unwrap_or_else(|_| Err(Error::internal("saving images broke down")));
        let are_there = outcome.is_ok();
        self.note(outcome);
        are_there
    }

    fn write(&mut self, mut entry: Entry) {
        entry.row.columns = Some(self.schema.clone());
        let update = |file: &mut RunFile| {
            entry.found_channel.iter().try_for_each(|channel| file.note_channel(channel))?;
            entry.new_revision.iter().try_for_each(|it| file.add(entry.row.revision, it))
        };
        if let Some(Err(error)) = self.run_file.as_mut().map(update) {
            self.note(Err(error));
            self.run_file = None;
            self.close_sinks_early();
        }
        if let Some(recorder) = &mut self.recorder {
            let taken = recorder.take(&mut entry);
            self.note(taken);
        }
        self.tell_user(&entry);
        entry.notices.drain(..).for_each(|notice| self.notices.once(notice));
        let first = entry.row.frame;
        for index in 0..entry.count {
            // Only a damaged file can claim a gap so long that it would hold up a stop.
            const LONG_GAP: u64 = 1 << 16;
            if index > 0 && index.is_multiple_of(LONG_GAP) {
                self.flush();
                if self.stop.is_raised() {
                    entry.count = index;
                    self.close_sinks_early();
                    break;
                }
            }
            entry.row.frame = first + index;
            self.each_sink(|sink| sink.write(&entry.row));
            self.rows_written.fetch_add(1, Ordering::Relaxed);
            entry.row.time_s = None;
        }
        entry.row.frame = first;
        if let (Some(pixels), Some(latency)) = (entry.row.pixels(), entry.row.latency) {
            entry.timings.set(Stage::Sink, entry.known.elapsed());
            self.hlog.iter_mut().for_each(|hlog| hlog.record(&entry.timings));
            (self.progress.pixels, self.progress.latency) = (pixels, latency);
            self.progress.objects = entry.row.objects();
        }
        self.tally.add(&entry);
        if let Some(samples) = &mut self.samples {
            let _ = samples.try_push(RowSample::of(&entry, &self.tally));
        }
        if let Some(player) = &self.player {
            let end = first.saturating_add(entry.count);
            player.note_rows(entry.pass, first..end, entry.row.doubts().next().is_some());
        }
    }

    /// Called so that no row follows a gap that was cut short, or names a
    /// revision that was not kept.
    fn close_sinks_early(&mut self) {
        self.each_sink(|sink| sink.close());
        self.sinks.clear();
    }

    fn tell_user(&self, Entry { row, misfit, .. }: &Entry) {
        match (row.status, &row.problem) {
            (Status::Bad, Some(problem)) => {
                let notice = Notice::from(format!("frame {} is bad: {problem}", row.frame));
                // Playback meets the frame again in each pass, and other settings may suit it.
                match (&self.player, misfit) {
                    (None, _) => self.notices.say(notice),
                    (Some(_), None) => self.notices.once(notice),
                    (Some(_), Some(_)) => self.notices.once(notice.of_settings()),
                }
            }
            _ if self.failure.is_some() => {}
            (Status::Ok, _) if self.recorder.is_some() && !row.is_recorded => self.notices.once(
                "the disk is too slow to record every frame: the `recorded` column says which are in the recording",
            ),
            _ => {}
        }
    }

    fn flush(&mut self) -> Instant {
        self.each_sink(|sink| sink.flush());
        if let Some(Err(error)) = self.hlog.as_mut().map(IntervalLog::tick) {
            self.hlog = None;
            self.note(Err(error));
        }
        if let Some(observer) = &mut self.observer {
            let _ = observer.try_push(Progress { frames: self.tally.frames, ..self.progress });
        }
        Instant::now()
    }

    fn each_sink(&mut self, call: impl Fn(&mut dyn Sink) -> Result<()>) {
        let mut sinks = std::mem::take(&mut self.sinks);
        sinks.retain_mut(|sink| {
            let outcome = contain_panic("a sink", || call(&mut **sink));
            let is_well = outcome.is_ok();
            self.note(outcome);
            is_well
        });
        self.sinks = sinks;
    }

    /// The first failure is the run's. Later ones are notices, since each may name a file to look at.
    fn note(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.stop.raise();
            match &self.failure {
                _ if error.kind() == ErrorKind::Stopped => {}
                Some(_) => self.notices.once(error.to_string()),
                None => self.failure = Some(error),
            }
        }
    }
}
