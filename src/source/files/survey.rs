//! Finds out what can be known of a set of files before the run, without holding up its start.

use std::time::{Duration, Instant};

use super::channel_files::guess;
use super::walk::{Walk, common_folder};
use crate::capture::{Content, Feed, Ticket};
use crate::error::{ErrorKind, Result};
use crate::formats::{Dataset, Lookup, may_have_axes};
use crate::frame::{Calibration, Layout};
use crate::location::is_time_field;
use crate::notice::{Notices, notice};
use crate::source::contract::SourceInfo;

/// The log's columns follow from this many files, so that they never depend on the disk's speed.
pub(super) const FILES_THAT_DECIDE: usize = 64;
/// The frames are counted only if that takes no longer than this.
const COUNTING_TIME: Duration = Duration::from_millis(150);
/// How many unreadable frames are passed over in search of a layout.
const MOST_TRIES: usize = 16;

/// It also tells `files` where its plates are, if each file turns out to hold one.
pub(super) fn survey(name: String, files: &mut Walk) -> Result<SourceInfo> {
    let feed = Feed::detached(Notices::default());
    let mut info = SourceInfo::new(name);
    info.layout = first_layout(files.restarted(), &feed)?;
    info.fields = files.options.fields();

    let (mut walk, mut plates) = (files.restarted(), 0);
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
        // Now only metadata is looked for, and opening a video would start a program.
        let has_metadata = index < FILES_THAT_DECIDE && may_have_axes(path);
        if frames.is_none() && !has_metadata {
            walk.pass();
            continue;
        }
        let Some(mut dataset) = walk.open_next()? else { break };
        if index == 0 {
            info.first_frame = dataset.metadata().first_frame;
        }
        if has_metadata {
            let mut labels = dataset.metadata().labels.values();
            info.has_axes |= dataset.metadata().is_hyperstack();
            info.has_series_names |= labels.clone().any(|label| label.name.is_some());
            plates += usize::from(labels.any(|label| label.well.is_some()));
            if index > 0 && may_be_calibrated(&mut *dataset, &feed)? {
                info.later_calibration = Calibration::ANY;
            }
        }
        if let Some(so_far) = frames {
            frames = count(&mut *dataset, &feed, deadline)?.and_then(|it| it.checked_add(so_far));
        }
    }
    // Any of the files that were not looked at may have a calibration too.
    let unseen = files.files.get(FILES_THAT_DECIDE..).unwrap_or_default();
    if unseen.iter().step_by(unseen.len() / FILES_THAT_DECIDE + 1).any(|it| may_have_axes(it)) {
        info.later_calibration = Calibration::ANY;
    }
    if plates > 1 && !info.fields.iter().any(|name| is_time_field(name)) {
        files.options.plate_root = Some(common_folder(&files.files));
    }
    (info.frames, info.has_wells) = (frames, plates > 0);
    info.has_plates = files.options.plate_root.is_some();
    info.has_planes =
        info.has_axes && (files.options.stacks.is_none() || files.options.joins_only_spaced);
    if let Some(marks) = guess(&files.files).filter(|_| files.options.channel_files.is_none()) {
        info.has_channel_files = true;
        files.options.read.notices.once(notice!(
            "these files look like the channels of the same fields, so their objects are not added \
             up: join them with --channel-files {marks}"
        ));
    }
    info.has_positions = info.has_axes || files.files.len() > 1;
    Ok(info)
}

/// Whether the first frame has a calibration, or would have to be decoded to tell.
fn may_be_calibrated(dataset: &mut dyn Dataset, feed: &Feed) -> Result<bool> {
    let Lookup::Found(capture) = dataset.frame(0, feed)? else { return Ok(false) };
    Ok(match capture.content {
        Content::Ticket(Ticket::Stored(pixels)) => {
            pixels.layout().is_ok_and(|it| it.calibration.pixel_size.is_some())
        }
        Content::Gap(_) => false,
        _ => true,
    })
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
