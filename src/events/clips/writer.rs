//! Writes clips as recordings, on a thread of its own.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crossbeam_channel::Receiver;

use super::ClipFolder;
use crate::error::{Result, contain_panic};
use crate::events::totals::ClipTotals;
use crate::formats::recording_notes::RecordedGaps;
use crate::result::Status;
use crate::sink::HeldFrame;
use crate::sink::recording::Recording;
use crate::stop::Latch;

/// One frame, or a gap of any length.
#[derive(Clone)]
pub(super) struct ClipPart {
    pub frames: Range<u64>,
    pub status: Status,
    pub time_s: Option<f64>,
    /// Clips that overlap share their frames.
    pub pixels: Option<Arc<HeldFrame>>,
}

impl ClipPart {
    pub fn bytes(&self) -> usize {
        self.pixels.as_ref().map_or(0, |held| held.frame.bytes().len())
    }

    pub fn within(&self, window: &Range<u64>) -> Option<Self> {
        let frames = self.frames.start.max(window.start)..self.frames.end.min(window.end);
        (!frames.is_empty()).then(|| Self { frames, ..self.clone() })
    }
}

pub(super) struct Clip {
    pub event: u64,
    pub stretches: Vec<ClipPart>,
}

/// Returns after the last clip, or at the first failure, which stops the run.
pub(super) fn write_all(
    folder: &ClipFolder,
    clips: Receiver<Clip>,
    sign_of_life: &AtomicU64,
    stop: &Latch,
) -> (ClipTotals, Result<()>) {
    let mut totals = ClipTotals { written: folder.earlier_clips(), incomplete: 0 };
    let outcome = clips.into_iter().try_for_each(|Clip { event, stretches }| {
        let is_incomplete =
            stretches.iter().any(|it| it.status == Status::Ok && it.pixels.is_none());
        let (file, path) = folder.create(event)?;
        contain_panic("writing a clip", || write(file, stretches, sign_of_life))
            .map_err(|why| why.about(path.display()))?;
        totals.written += 1;
        totals.incomplete += u64::from(is_incomplete);
        Ok(())
    });
    (totals, outcome.inspect_err(|_| stop.raise()))
}

fn write(file: File, stretches: Vec<ClipPart>, sign_of_life: &AtomicU64) -> Result<()> {
    let (mut recording, mut gaps) = (Recording::create(file)?, RecordedGaps::default());
    for ClipPart { frames, status, time_s, pixels } in stretches {
        match pixels {
            Some(held) => recording.append(&held.frame, frames.start, time_s, gaps.take())?,
            None => gaps.add(status, frames.end - frames.start),
        }
        sign_of_life.fetch_add(1, Ordering::Relaxed);
    }
    recording.finish(gaps.take())
}
