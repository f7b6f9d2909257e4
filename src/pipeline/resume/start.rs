//! Brings the source to where the run starts: its first frame, or the one after those that are logged.

use std::time::{Duration, Instant};

use super::earlier::Earlier;
use crate::capture::Feed;
use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::pipeline::prepare::checked::CheckedSettings;
use crate::settings::is_on;
use crate::source::{Continuation, NumberedSource};
use crate::stop::Latch;

/// How a run starts, given what its logs hold.
#[derive(Default)]
pub(crate) struct Start {
    pub first_new_frame: u64,
    /// Logged frames that are counted again, without rows, to pick up the objects' tracks.
    pub repeated: u64,
    pub carried_crossings: Option<u64>,
    /// What is left of `--duration`.
    pub duration: Option<Duration>,
}

pub(in crate::pipeline) fn resume(
    source: &mut NumberedSource,
    earlier: &mut Earlier,
    CheckedSettings { settings, .. }: &CheckedSettings,
    pace: Option<f64>,
    feed: &Feed,
) -> Result<Start> {
    let mut start = Start { duration: settings.source.duration, ..Start::default() };
    if settings.source.is_piped() && is_on(settings.output.resume) {
        return Err(Error::settings(
            "--resume cannot tell where standard input goes on: start a new log",
        ));
    }
    let Some(bookmark) = earlier.bookmark.take() else { return Ok(start) };
    let logged = earlier.tally.frames.total;
    feed.notices.say(format!("resuming after frame {}", bookmark.next_frame - 1));
    start.first_new_frame = bookmark.next_frame;
    let leaves_files_unnamed = source.start() > 0 || settings.source.planes().is_some();
    let continuation = match (source.info.is_live, settings.live.is_watched()) {
        (true, _) => Continuation::Live,
        (_, true) if leaves_files_unnamed => Continuation::ByNameInOrder,
        (_, true) => Continuation::ByName,
        _ => Continuation::ByPlace,
    };
    if continuation == Continuation::ByPlace && settings.scene.follower().is_some() {
        source.check_unchanged(bookmark, feed)?;
        start.repeated = logged;
        return Ok(start);
    }
    let spent = pace.map_or(earlier.elapsed, |fps| Duration::from_secs_f64(logged as f64 / fps));
    start.duration = start.duration.map(|duration| duration.saturating_sub(spent));
    start.carried_crossings = Some(earlier.crossed_total);
    source.resume(bookmark, continuation, feed)?;
    Ok(start)
}

/// The frame that `first` stands for.
pub(crate) fn first_frame(
    source: &mut NumberedSource,
    longest_wait: Option<Duration>,
    feed: &Feed,
) -> Result<Frame> {
    if source.start() > 0 {
        feed.notices.once(format!(
            "`first` is frame {}, so counts differ from those of a run that began earlier: \
             name an image file to compare them",
            source.start()
        ));
    }
    let Some(duration) = longest_wait else {
        return source.peek(feed);
    };
    let (deadline, has_ended) = (Instant::now() + duration, Latch::default());
    let frame = std::thread::scope(|scope| {
        scope.spawn(|| {
            if !has_ended.wait_until(deadline) {
                feed.stop.raise();
            }
        });
        let frame = source.peek(feed);
        has_ended.raise();
        frame
    });
    match frame {
        Err(_) if Instant::now() >= deadline => {
            Err(Error::input("no frame came within --duration"))
        }
        frame => frame,
    }
}
