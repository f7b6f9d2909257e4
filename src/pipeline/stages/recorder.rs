//! `--record`: hands frames to a thread that writes them, within a budget of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};

use super::entry::Entry;
use crate::error::{Error, Result, contain_panic};
use crate::formats::recording_notes::RecordedGaps;
use crate::sink::recording::Recording;
use crate::sink::{DISTURBED, HeldFrame, OutputFile, rescue};
use crate::workers::spawn;

/// What may wait for the disk. The pool of frames is larger by as much.
pub(crate) const BUDGET_FRAMES: usize = 256;
pub(crate) const BUDGET_BYTES: usize = 256 << 20;

const SYNC_INTERVAL: Duration = Duration::from_secs(1);

enum RecorderMessage {
    Append { held: HeldFrame, number: u64, time_s: Option<f64>, gaps_before: RecordedGaps },
    Finish { gaps_after: RecordedGaps },
}

/// Used by the sink stage, which gives it every entry in order.
pub(crate) struct Recorder {
    orders: Sender<RecorderMessage>,
    thread: Option<JoinHandle<Result<()>>>,
    gaps: RecordedGaps,
    /// How many frames were taken, and are not in the file.
    unwritten: Arc<AtomicU64>,
}

impl Recorder {
    pub fn start(output: OutputFile) -> Result<Self> {
        let file = output.file.try_clone().map_err(|why| output.error(why))?;
        let recording = Recording::create(file).map_err(|why| output.error(why))?;
        let (orders, queue) = bounded(BUDGET_FRAMES);
        let unwritten = Arc::<AtomicU64>::default();
        let waiting = Arc::clone(&unwritten);
        let thread = spawn("record", move || {
            let mut last = None;
            contain_panic("the recorder", || write(recording, &queue, &mut last, &waiting))
                .map_err(|why| match last {
                    Some(frame) => {
                        output.error(format!("{why}; the last frame recorded is {frame}"))
                    }
                    None => output.error(format!("{why}; no frame was recorded")),
                })?;
            if !output.is_displaced() {
                return Ok(());
            }
            let (asked, kept) =
                (output.path.display(), rescue(&output, &output.file)?.path.clone());
            Err(Error::output(format!("{asked} {DISTURBED}: it is kept in {}", kept.display())))
        })?;
        Ok(Self { orders, thread: Some(thread), gaps: RecordedGaps::default(), unwritten })
    }

    /// Takes the entry's frame, and sets its row's `recorded`.
    pub fn take(&mut self, entry: &mut Entry) -> Result<()> {
        let Some(held) = entry.to_record.take() else {
            self.gaps.add(entry.row.status, entry.count);
            return Ok(());
        };
        let (number, time_s) = (entry.row.frame, entry.row.time_s);
        let order = RecorderMessage::Append { held, number, time_s, gaps_before: self.gaps.take() };
        self.unwritten.fetch_add(1, Ordering::Relaxed);
        entry.row.is_recorded = self.orders.send(order).is_ok();
        if entry.row.is_recorded {
            return Ok(());
        }
        self.unwritten.fetch_sub(1, Ordering::Relaxed);
        self.join()
    }

    /// Once it is closed: how many frames that rows call recorded were lost to a failure.
    pub fn unwritten(&self) -> u64 {
        self.unwritten.load(Ordering::Relaxed)
    }

    /// Waits until all frames are on the disk.
    pub fn close(&mut self) -> Result<()> {
        let _ = self.orders.send(RecorderMessage::Finish { gaps_after: self.gaps.take() });
        self.join()
    }

    fn join(&mut self) -> Result<()> {
        let joined = self.thread.take().map(JoinHandle::join);
        joined.map_or(Ok(()), |ended| {
            ended.unwrap_or_else(|_| Err(Error::internal("the recorder panicked")))
        })
    }
}

fn write(
    mut recording: Recording,
    queue: &Receiver<RecorderMessage>,
    last: &mut Option<u64>,
    unwritten: &AtomicU64,
) -> Result<()> {
    let mut unsynced_since: Option<Instant> = None;
    loop {
        if unsynced_since.take_if(|since| since.elapsed() >= SYNC_INTERVAL).is_some() {
            recording.sync()?;
        }
        match queue.recv_timeout(SYNC_INTERVAL) {
            Ok(RecorderMessage::Append { held, number, time_s, gaps_before }) => {
                recording.append(&held.frame, number, time_s, gaps_before)?;
                *last = Some(number);
                unwritten.fetch_sub(1, Ordering::Relaxed);
                unsynced_since.get_or_insert_with(Instant::now);
            }
            Ok(RecorderMessage::Finish { gaps_after }) => return recording.finish(gaps_after),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                return recording.finish(RecordedGaps::default());
            }
        }
    }
}
