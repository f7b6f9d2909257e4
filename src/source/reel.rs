//! Numbers a source's frames, and picks those that `--frames`, `--limit` and `--loop` ask for.

use std::time::Duration;

use super::{Capture, Content, Feed, Source, SourceInfo};
use crate::error::{Error, Result};
use crate::settings::{FrameRange, SourceSettings};

/// A source as a run sees it.
pub(crate) struct Reel {
    source: Box<dyn Source>,
    pub info: SourceInfo,
    range: FrameRange,
    is_looped: bool,
    frame_interval: Option<Duration>,
    /// How many more frames `--limit` allows.
    allowance: u64,
    /// The source's number for its next frame.
    position: u64,
    /// Frames before this position are read and discarded.
    wanted: u64,
    /// What earlier laps add to a frame's number and time.
    frames_before: u64,
    seconds_before: f64,
    /// The first and the latest position and time of this lap.
    lap_times: Option<[(u64, f64); 2]>,
}

impl Reel {
    pub fn new(mut source: Box<dyn Source>, settings: &SourceSettings) -> Result<Self> {
        let info = source.info();
        let mut range = settings.frames.unwrap_or_default();
        range.start = range.start.max(info.first_frame);
        let end = info.frames.map(|frames| info.first_frame + frames);
        if settings.frames.is_some()
            && [end, range.end].iter().flatten().any(|&end| end <= range.start)
        {
            let end = end.map(|end| end.to_string()).unwrap_or_default();
            let (name, first) = (&info.name, info.first_frame);
            return Err(Error::settings(format!(
                "--frames is outside {name}, which has frames {first}..{end}"
            )));
        }
        let is_looped = settings.looped == Some(true);
        let has_sought =
            (is_looped || range.start > info.first_frame) && source.seek(range.start)?;
        if is_looped && !has_sought {
            let name = &info.name;
            return Err(Error::settings(format!("--loop: {name} cannot be read twice")));
        }
        Ok(Self {
            source,
            range,
            is_looped,
            frame_interval: settings.frame_interval,
            allowance: settings.limit.map_or(u64::MAX, |limit| limit.0),
            position: if has_sought { range.start } else { info.first_frame },
            wanted: range.start,
            frames_before: 0,
            seconds_before: 0.0,
            lap_times: None,
            info,
        })
    }

    /// The number of the first frame.
    pub fn start(&self) -> u64 {
        self.range.start
    }

    /// How many frames are to come, if that is known.
    pub fn remaining(&self) -> Option<u64> {
        let source_end = self.info.frames.map(|frames| self.info.first_frame + frames);
        let end =
            [source_end, self.range.end].into_iter().flatten().min().filter(|_| !self.is_looped);
        let limit = Some(self.allowance).filter(|&allowance| allowance < u64::MAX / 2);
        [end.map(|end| end.saturating_sub(self.wanted)), limit].into_iter().flatten().min()
    }

    /// The next capture, and the number of its first frame.
    pub fn next(&mut self, feed: &Feed) -> Result<Option<(u64, Capture)>> {
        while self.allowance > 0 {
            let end = self.range.end.unwrap_or(u64::MAX);
            let capture = if self.position < end { self.source.next(feed)? } else { None };
            let Some(mut capture) = capture else {
                if self.start_next_lap()? {
                    continue;
                }
                break;
            };
            let own_position = self.position;
            self.position = own_position.saturating_add(capture.count());
            let first = own_position.max(self.wanted);
            let count = self.position.min(end).saturating_sub(first).min(self.allowance);
            if count == 0 {
                if feed.is_stopped() {
                    break;
                }
                continue;
            }
            if let Content::Gap { count: gap, .. } = &mut capture.content {
                *gap = count;
            }
            self.allowance -= count;
            let own_time = capture.origin.time_s.filter(|_| first == own_position);
            capture.origin.time_s = self.time_of(first, own_time);
            return Ok(Some((self.frames_before + first, capture)));
        }
        Ok(None)
    }

    fn time_of(&mut self, position: u64, own_time: Option<f64>) -> Option<f64> {
        if let Some(interval) = self.frame_interval {
            return Some((self.frames_before + position) as f64 * interval.as_secs_f64());
        }
        let latest = (position, own_time?);
        self.lap_times.get_or_insert([latest; 2])[1] = latest;
        Some(self.seconds_before + latest.1)
    }

    fn start_next_lap(&mut self) -> Result<bool> {
        let lap_end = self.position.min(self.range.end.unwrap_or(u64::MAX));
        let lap_frames = lap_end.saturating_sub(self.range.start);
        if !self.is_looped || lap_frames == 0 || !self.source.seek(self.range.start)? {
            return Ok(false);
        }
        if let Some([first, last]) = self.lap_times.take().filter(|[first, last]| last.0 > first.0)
        {
            self.seconds_before +=
                (last.1 - first.1) / (last.0 - first.0) as f64 * lap_frames as f64;
        }
        self.frames_before += lap_frames;
        (self.position, self.wanted) = (self.range.start, self.range.start);
        Ok(true)
    }
}
