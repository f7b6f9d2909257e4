//! `--preload`: frames that wait in memory, so that a run measures counting alone.

use crossbeam_channel::bounded;

use super::contract::{Source, SourceInfo};
use super::numbered::NumberedSource;
use crate::capture::{Capture, Content, Feed, Gap, Origin};
use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::platform::available_memory;
use crate::workers::Workers;

/// Frames in the back end's own kind of memory. Each is still uploaded every time it is played.
pub(crate) struct Preloaded {
    info: SourceInfo,
    items: Vec<LoadedFrame>,
    next: usize,
}

struct LoadedFrame {
    pixels: Result<Frame, Gap>,
    origin: Origin,
}

impl Preloaded {
    /// Reads all of `source` into the feed's pool, which must be unbounded.
    pub fn read(mut source: NumberedSource, feed: &Feed, workers: &Workers) -> Result<Self> {
        let most_bytes = available_memory().map_or(u64::MAX, |bytes| bytes / 4 * 3);
        let (mut items, mut bytes) = (Vec::new(), 0);
        let frame_bytes = source.info.layout.as_ref().map_or(0, |layout| layout.byte_len as u64);
        let mut expected_bytes = source.remaining().unwrap_or(0).saturating_mul(frame_bytes);
        while expected_bytes <= most_bytes {
            let batch = read_batch(&mut source, feed, workers)?;
            if batch.is_empty() {
                let (first_frame, frames) = (source.start(), Some(items.len() as u64));
                return Ok(Self {
                    info: SourceInfo { first_frame, frames, ..source.info },
                    items,
                    next: 0,
                });
            }
            let frames = batch.iter().filter_map(|item| item.pixels.as_ref().ok());
            bytes += frames.map(|frame| frame.bytes().len() as u64).sum::<u64>();
            items.extend(batch);
            expected_bytes = bytes + (items.len() * size_of::<LoadedFrame>()) as u64;
        }
        Err(Error::settings(format!(
            "--preload needs more than the {} MiB that are free for it: choose fewer --frames",
            most_bytes >> 20
        )))
    }

    /// Frames that are in memory already.
    pub fn of(name: &str, frames: Vec<Frame>) -> Self {
        let layout = frames.first().map(|frame| frame.layout().clone());
        let info =
            SourceInfo { frames: Some(frames.len() as u64), layout, ..SourceInfo::new(name) };
        let items = frames
            .into_iter()
            .map(|frame| LoadedFrame { pixels: Ok(frame), origin: Origin::default() });
        Self { info, items: items.collect(), next: 0 }
    }
}

/// One capture for each worker, read side by side. Empty at the end.
fn read_batch(
    source: &mut NumberedSource,
    feed: &Feed,
    workers: &Workers,
) -> Result<Vec<LoadedFrame>> {
    let mut pending = Vec::new();
    while pending.len() < workers.count()
        && let Some((_, Capture { content, origin })) = source.next(feed)?
    {
        let (sender, receiver) = bounded(1);
        let loan = feed.pool.lend()?;
        workers.run(move || {
            let _ = sender.send(match content {
                Content::Frame(frame) => Ok(Ok(frame)),
                Content::Ticket(ticket) => ticket.decode(loan),
                Content::Gap(gap) => Ok(Err(gap)),
            });
        });
        pending.push((receiver, origin));
    }
    let mut items = Vec::new();
    for (receiver, mut origin) in pending {
        let mut pixels = receiver.recv().map_err(Error::internal)??;
        let count = pixels.as_mut().err().map_or(1, |gap| std::mem::replace(&mut gap.count, 1));
        const LONGEST_GAP: u64 = 1 << 20;
        if count > LONGEST_GAP {
            return Err(Error::settings(format!("--preload cannot hold a gap of {count} frames")));
        }
        for _ in 0..count {
            items.push(LoadedFrame { pixels: pixels.clone(), origin: origin.clone() });
            (origin.time_s, origin.step) = (None, None);
        }
    }
    if feed.is_stopped() { Err(Error::stopped()) } else { Ok(items) }
}

impl Source for Preloaded {
    fn info(&self) -> SourceInfo {
        self.info.clone()
    }

    fn next(&mut self, _: &Feed) -> Result<Option<Capture>> {
        let Some(LoadedFrame { pixels, origin }) = self.items.get(self.next) else {
            return Ok(None);
        };
        self.next += 1;
        let content = pixels.clone().map_or_else(Content::Gap, Content::Frame);
        Ok(Some(Capture { content, origin: origin.clone() }))
    }

    fn seek(&mut self, position: u64) -> Result<bool> {
        self.next = position.saturating_sub(self.info.first_frame) as usize;
        Ok(true)
    }
}
