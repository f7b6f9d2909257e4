//! `--preload`: frames that wait in memory, so that a run measures counting alone.

use std::sync::Arc;

use crossbeam_channel::bounded;

use super::{Capture, Content, Feed, NumberedSource, Origin, Source, SourceInfo};
use crate::error::{Error, ErrorKind, Result, contain_panic};
use crate::frame::Frame;
use crate::platform::available_memory;
use crate::result::Status;
use crate::workers::Workers;

/// Frames in the back end's own kind of memory. Each is still uploaded every time it is played.
pub(crate) struct Preloaded {
    info: SourceInfo,
    items: Vec<Item>,
    next: usize,
}

struct Item {
    pixels: Result<Frame, (Status, Option<Arc<str>>)>,
    origin: Origin,
}

impl Preloaded {
    /// Reads all of `source` into the feed's pool, which must be unbounded.
    pub fn read(mut source: NumberedSource, feed: &Feed, workers: &Workers) -> Result<Self> {
        let room = available_memory().map_or(u64::MAX, |bytes| bytes / 4 * 3);
        let (mut items, mut bytes) = (Vec::new(), 0);
        let frame_bytes = source.info.layout.as_ref().map_or(0, |layout| layout.byte_len as u64);
        let mut expected_bytes = source.remaining().unwrap_or(0).saturating_mul(frame_bytes);
        while expected_bytes <= room {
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
            expected_bytes = bytes + (items.len() * size_of::<Item>()) as u64;
        }
        Err(Error::settings(format!(
            "--preload needs more than the {} MiB that are free for it: choose fewer --frames",
            room >> 20
        )))
    }

    /// Frames that are in memory already.
    pub fn of(name: &str, frames: Vec<Frame>) -> Self {
        let layout = frames.first().map(|frame| frame.layout().clone());
        let info =
            SourceInfo { frames: Some(frames.len() as u64), layout, ..SourceInfo::new(name) };
        let items =
            frames.into_iter().map(|frame| Item { pixels: Ok(frame), origin: Origin::default() });
        Self { info, items: items.collect(), next: 0 }
    }
}

/// One capture for each worker, read side by side. Empty at the end.
fn read_batch(source: &mut NumberedSource, feed: &Feed, workers: &Workers) -> Result<Vec<Item>> {
    let mut pending = Vec::new();
    while pending.len() < workers.count()
        && let Some((_, Capture { content, origin })) = source.next(feed)?
    {
        let (sender, receiver) = bounded(1);
        let loan = feed.pool.lend()?;
        workers.run(move || {
            let _ = sender.send(match content {
                Content::Ticket(read) => {
                    contain_panic("reading", || read(loan)).map(Content::Frame)
                }
                ready => Ok(ready),
            });
        });
        pending.push((receiver, origin));
    }
    let mut items = Vec::new();
    for (receiver, mut origin) in pending {
        let (pixels, count) = match receiver.recv().map_err(Error::internal)? {
            Ok(Content::Frame(frame)) => (Ok(frame), 1),
            Ok(Content::Gap { status, count, problem }) => (Err((status, problem)), count),
            Ok(Content::Ticket(_)) => unreachable!("tickets were read above"),
            Err(why) if why.kind() == ErrorKind::Input => {
                (Err((Status::Bad, Some(why.to_string().into()))), 1)
            }
            Err(error) => return Err(error),
        };
        const LONGEST_GAP: u64 = 1 << 20;
        if count > LONGEST_GAP {
            return Err(Error::settings(format!("--preload cannot hold a gap of {count} frames")));
        }
        for _ in 0..count {
            items.push(Item { pixels: pixels.clone(), origin: origin.clone() });
            origin.time_s = None;
        }
    }
    if feed.is_stopped() { Err(Error::stopped()) } else { Ok(items) }
}

impl Source for Preloaded {
    fn info(&self) -> SourceInfo {
        self.info.clone()
    }

    fn next(&mut self, _: &Feed) -> Result<Option<Capture>> {
        let Some(Item { pixels, origin }) = self.items.get(self.next) else { return Ok(None) };
        self.next += 1;
        let content = match pixels.clone() {
            Ok(frame) => Content::Frame(frame),
            Err((status, problem)) => Content::Gap { status, count: 1, problem },
        };
        Ok(Some(Capture { content, origin: origin.clone() }))
    }

    fn seek(&mut self, position: u64) -> Result<bool> {
        self.next = position.saturating_sub(self.info.first_frame) as usize;
        Ok(true)
    }
}
