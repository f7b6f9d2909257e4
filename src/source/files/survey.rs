//! Finds out what can be known of a set of files before the run, without holding up its start.

use std::time::{Duration, Instant};

use super::walk::Walk;
use crate::capture::Feed;
use crate::error::{ErrorKind, Result};
use crate::formats::{Dataset, may_have_axes};
use crate::frame::Layout;
use crate::notice::Notices;
use crate::source::contract::SourceInfo;

/// The log's columns follow from this many files, so that they never depend on the disk's speed.
const FILES_THAT_DECIDE: usize = 64;
/// The frames are counted only if that takes no longer than this.
const COUNTING_TIME: Duration = Duration::from_millis(150);
/// How many unreadable frames are passed over in search of a layout.
const MOST_TRIES: usize = 16;

pub(super) fn survey(name: String, walk: &Walk) -> Result<SourceInfo> {
    let feed = Feed::detached(Notices::default());
    let mut info = SourceInfo::new(name);
    info.layout = first_layout(walk.restarted(), &feed)?;

    let mut walk = walk.restarted();
    let deadline = Instant::now() + COUNTING_TIME;
    let mut frames = Some(0u64);
    for index in 0.. {
        let Some(path) = walk.peek() else { break };
        if Instant::now() > deadline && index > 0 {
            frames = None;
        }
        if frames.is_none() && index >= FILES_THAT_DECIDE {
            break;
        }
        // Now only axes are looked for, and opening a video would start a program.
        if frames.is_none() && !may_have_axes(path) {
            walk.pass();
            continue;
        }
        let Some(mut dataset) = walk.open_next()? else { break };
        if index == 0 {
            info.first_frame = dataset.metadata().first_frame;
        }
        if index < FILES_THAT_DECIDE && dataset.metadata().is_hyperstack() {
            let z = walk.options.stacks.is_none().then_some("z");
            info.columns = ["series", "t"].into_iter().chain(z).map(String::from).collect();
        }
        for label in dataset.metadata().labels.values().filter(|_| index < FILES_THAT_DECIDE) {
            info.has_series_names |= label.name.is_some();
            info.has_wells |= label.well.is_some();
        }
        if let Some(so_far) = frames {
            frames = count(&mut *dataset, &feed, deadline)?.and_then(|it| it.checked_add(so_far));
        }
    }
    info.frames = frames;
    Ok(info)
}

/// Reads a whole frame, since a header alone may claim a size that the run must not prepare for.
fn first_layout(mut walk: Walk, feed: &Feed) -> Result<Option<Layout>> {
    let mut tries = 0;
    while let Some(mut dataset) = walk.open_next()? {
        for capture in dataset.frames(feed) {
            match capture?.content.into_frame(&feed.pool) {
                Ok(frame) => return Ok(Some(frame.layout().clone())),
                Err(error) if error.kind() != ErrorKind::Input => return Err(error),
                Err(_) if tries == MOST_TRIES => return Ok(None),
                Err(_) => tries += 1,
            }
        }
    }
    Ok(None)
}

/// The number of rows that a dataset gives, if stepping through them is quick.
fn count(
    dataset: &mut (dyn Dataset + 'static),
    feed: &Feed,
    deadline: Instant,
) -> Result<Option<u64>> {
    if dataset.metadata().decodes_in_order {
        // What a video's header promises is often a few frames off.
        return Ok(None);
    }
    let mut frames = 0u64;
    for capture in dataset.frames(feed) {
        if frames > 0 && Instant::now() > deadline {
            return Ok(None);
        }
        frames = frames.saturating_add(capture?.count());
    }
    Ok(Some(frames))
}
