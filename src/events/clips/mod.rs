//! `--clips`: keeps the latest frames in a ring, and hands those around each event to a writer.

mod folder;
mod writer;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::thread::JoinHandle;

use crossbeam_channel::{Sender, unbounded};
pub(super) use folder::ClipFolder;
pub(crate) use folder::FolderRules;
use ringbuf::HeapRb;
use writer::{Clip, ClipPart};

use super::totals::ClipTotals;
use crate::error::{Error, Result};
use crate::frame::Layout;
use crate::result::Row;
use crate::settings::ClipFrames;
use crate::sink::HeldFrame;
use crate::stop::Latch;
use crate::workers::spawn;

const MOST_RING_BYTES: usize = 2 << 30;
/// What may wait for the disk, beyond one clip.
const BACKLOG_FRAMES: usize = 256;
const BACKLOG_BYTES: usize = 256 << 20;
/// Stands in where a source does not say how large its frames are.
const ASSUMED_FRAME_BYTES: usize = 32 << 20;

/// Room for the ring, for a clip that is being written, and for a backlog.
pub(super) fn frames_to_hold(reach: ClipFrames, layout: Option<&Layout>) -> Result<usize> {
    if let Some(layout) = layout.filter(|layout| reach.total() > MOST_RING_BYTES / layout.byte_len)
    {
        return Err(Error::settings(format!(
            "a clip is kept in {} GiB of memory, which holds {} frames of {layout}, not {}: choose fewer --clip-frames",
            MOST_RING_BYTES >> 30,
            MOST_RING_BYTES / layout.byte_len,
            reach.total(),
        )));
    }
    let frame_bytes = layout.map_or(ASSUMED_FRAME_BYTES, |layout| layout.byte_len);
    Ok(2 * reach.total() + (BACKLOG_BYTES / frame_bytes).min(BACKLOG_FRAMES))
}

pub(super) struct Clips {
    reach: ClipFrames,
    ring: HeapRb<ClipPart>,
    ring_bytes: usize,
    /// The events whose last frame is yet to come.
    open: VecDeque<u64>,
    /// Needs no bound of its own: every clip in it holds frames, and those are bounded.
    queue: Sender<Clip>,
    writer: JoinHandle<(ClipTotals, Result<()>)>,
}

impl Clips {
    pub fn start(
        folder: ClipFolder,
        reach: ClipFrames,
        sign_of_life: Arc<AtomicU64>,
        stop: Latch,
    ) -> Result<Self> {
        let (queue, clips) = unbounded();
        let writer =
            spawn("clips", move || writer::write_all(&folder, clips, &sign_of_life, &stop))?;
        Ok(Self {
            reach,
            ring: HeapRb::new(reach.total()),
            ring_bytes: 0,
            open: VecDeque::new(),
            queue,
            writer,
        })
    }

    /// Takes the next frame, or the next `count` that were not counted.
    pub fn take(&mut self, row: &Row, count: u64, frame: Option<HeldFrame>, fires: bool) {
        let end = row.frame.saturating_add(count);
        self.keep(ClipPart {
            frames: row.frame..end,
            status: row.status,
            time_s: row.time_s,
            pixels: frame.map(Arc::new),
        });
        self.open.extend(fires.then_some(row.frame));
        while let Some(&event) = self.open.front().filter(|&&event| self.window(event).end <= end) {
            self.open.pop_front();
            self.cut(event);
        }
    }

    fn keep(&mut self, stretch: ClipPart) {
        self.ring_bytes += stretch.bytes();
        self.ring_bytes -= self.ring.push_overwrite(stretch).map_or(0, |oldest| oldest.bytes());
        // Only frames that are larger than the source's first can come to this.
        for stretch in self.ring.iter_mut() {
            if self.ring_bytes <= MOST_RING_BYTES {
                break;
            }
            self.ring_bytes -= stretch.bytes();
            stretch.pixels = None;
        }
    }

    fn window(&self, event: u64) -> Range<u64> {
        event.saturating_sub(self.reach.before as u64)
            ..event.saturating_add(1 + self.reach.after as u64)
    }

    fn cut(&mut self, event: u64) {
        let window = self.window(event);
        let stretches =
            Vec::from_iter(self.ring.iter().filter_map(|stretch| stretch.within(&window)));
        if stretches.iter().any(|stretch| stretch.pixels.is_some()) {
            // A writer that has failed has stopped the run, and says why at the end.
            let _ = self.queue.send(Clip { event, stretches });
        }
    }

    /// Ends the open clips where the run ends, and waits until all are on the disk.
    pub fn finish(mut self) -> (ClipTotals, Result<()>) {
        std::mem::take(&mut self.open).into_iter().for_each(|event| self.cut(event));
        drop(self.queue);
        let panicked =
            |_| (ClipTotals::default(), Err(Error::internal("the writer of clips panicked")));
        self.writer.join().unwrap_or_else(panicked)
    }
}
