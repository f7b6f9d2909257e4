//! Numbers a source's frames, and picks those that `--frames`, `--limit` and `--loop` ask for.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::Duration;

use super::bookmark::{Bookmark, Continuation, Logged};
use super::clock::{Clocks, Laps};
use super::contract::{Source, SourceInfo};
use crate::capture::{Capture, Content, Feed, Gap, Origin};
use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::location::{HOW_TO_JOIN, file_of};
use crate::settings::{FrameRange, SourceSettings};

/// A source as a run sees it.
pub(crate) struct NumberedSource {
    source: Box<dyn Source>,
    /// Captures that were taken from the source early, to look at the first frame.
    ahead: VecDeque<Capture>,
    /// The files that an earlier run has logged, where those are recognised by name.
    logged: Option<Bookmark>,
    pub info: SourceInfo,
    /// The files, folders and globs that the settings name.
    roots: Vec<PathBuf>,
    range: FrameRange,
    /// Whether `--frames` starts at a frame that the source has yet to reach.
    is_before_range: bool,
    is_looped: bool,
    frame_interval: Option<Duration>,
    /// How many more frames `--limit` allows.
    frames_left: u64,
    /// The source's number for its next frame.
    position: u64,
    /// Frames before this position are read and discarded.
    wanted: u64,
    /// What earlier laps add to a frame's number and time.
    frames_before: u64,
    seconds_before: f64,
    lap_clock: LapClock,
    /// `None` without `--frame-interval`, and where it goes by the frames' numbers alone.
    clocks: Option<Clocks>,
    laps: Laps,
}

/// Finds the mean time between frames in one lap of `--loop`.
#[derive(Default)]
struct LapClock {
    latest: Option<(u64, f64)>,
    /// These two leave out the steps in which the clock fell back, as it does with each new series
    /// or file.
    frames: u64,
    seconds: f64,
}

impl LapClock {
    fn note(&mut self, position: u64, time: f64) {
        if let Some((before, then)) = self.latest.replace((position, time))
            && position > before
            && time >= then
        {
            self.frames += position - before;
            self.seconds += time - then;
        }
    }

    fn interval(&self) -> f64 {
        self.seconds / self.frames.max(1) as f64
    }
}

impl NumberedSource {
    pub fn new(source: Box<dyn Source>, settings: &SourceSettings) -> Result<Self> {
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
        let is_looped = settings.is_looped();
        // Preloaded frames have their steps already.
        let has_clocks =
            info.has_positions && settings.frame_interval.is_some() && !settings.is_preloaded();
        let mut numbered = Self {
            source,
            ahead: VecDeque::new(),
            logged: None,
            roots: settings.paths().unwrap_or_default(),
            is_before_range: range.start > info.first_frame,
            range,
            is_looped,
            frame_interval: settings.frame_interval,
            frames_left: settings.limit.map_or(u64::MAX, |limit| limit.0),
            position: info.first_frame,
            wanted: range.start,
            frames_before: 0,
            seconds_before: 0.0,
            lap_clock: LapClock::default(),
            clocks: has_clocks.then(|| Clocks::new(info.watched_names.clone())),
            laps: Laps::default(),
            info,
        };
        let has_sought = (is_looped || numbered.is_before_range) && numbered.seek(range.start)?;
        if is_looped && !has_sought {
            let name = &numbered.info.name;
            return Err(Error::settings(format!("--loop: {name} cannot be read twice")));
        }
        Ok(numbered)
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
        let limit = Some(self.frames_left).filter(|&frames_left| frames_left < u64::MAX / 2);
        let next = self.position.max(self.wanted);
        [end.map(|end| end.saturating_sub(next)), limit].into_iter().flatten().min()
    }

    /// The first readable frame. [`next`](Self::next) still gives it.
    pub fn peek(&mut self, feed: &Feed) -> Result<Frame> {
        const MOST_LOOKED_AT: usize = 10_000;
        let nothing = || Error::input("the source has no readable frame to begin with");
        while self.ahead.len() < MOST_LOOKED_AT {
            if let Some(Content::Frame(frame)) = self.ahead.back().map(|capture| &capture.content) {
                return Ok(frame.clone());
            }
            let mut capture = self.source.next(feed)?.ok_or_else(nothing)?;
            if self.ahead.is_empty() && self.position + capture.count() <= self.wanted {
                self.position += capture.count();
                self.tick(&mut capture, feed);
                continue;
            }
            if let Content::Ticket(ticket) = capture.content {
                capture.content =
                    ticket.decode(feed.pool.lend()?)?.map_or_else(Content::Gap, Content::Frame);
            }
            self.ahead.push_back(capture);
        }
        Err(nothing())
    }

    /// Prepares for a player that calls [`seek`](Self::seek): turns `--loop` off, and `--limit` into
    /// a range. Says `false` if the source cannot go back.
    pub fn cue(&mut self) -> Result<bool> {
        if !self.seek(self.range.start)? {
            return Ok(false);
        }
        self.is_looped = false;
        let limit = Some(self.frames_left).filter(|&frames_left| frames_left < u64::MAX);
        let ends = [self.range.end, limit.map(|limit| self.range.start.saturating_add(limit))];
        (self.range.end, self.frames_left) = (ends.into_iter().flatten().min(), u64::MAX);
        Ok(true)
    }

    /// Makes `position` the number of the next frame, or says `false` if the source cannot. Where the
    /// earlier frames set the clocks, they are stepped through, unread.
    pub fn seek(&mut self, position: u64) -> Result<bool> {
        let landing = if self.clocks.is_some() { self.info.first_frame } else { position };
        if !self.source.seek(landing)? {
            return Ok(false);
        }
        self.ahead.clear();
        self.clocks.iter_mut().for_each(|clocks| *clocks = Clocks::default());
        (self.position, self.wanted) = (landing, position);
        Ok(true)
    }

    fn tick(&mut self, capture: &mut Capture, feed: &Feed) {
        if let Some(clocks) = &mut self.clocks {
            capture.origin.step = clocks.tick(&capture.origin, capture.count());
            if std::mem::take(&mut clocks.positions.has_kept_apart) {
                feed.notices.once(HOW_TO_JOIN);
            }
        }
    }

    /// Goes on after the frames that an earlier run has logged.
    pub fn resume(
        &mut self,
        mut bookmark: Bookmark,
        continuation: Continuation,
        feed: &Feed,
    ) -> Result<()> {
        let next = bookmark.next_frame;
        self.is_before_range = false;
        let peeked = self.ahead.back().and_then(|capture| capture.origin.label.as_deref());
        if let Some(was) = peeked.and_then(|first| bookmark.other_first_name(first)) {
            return Err(self.changed(format!("`first` was {was}, which no longer comes first")));
        }
        if matches!(continuation, Continuation::ByPlace | Continuation::ByNameInOrder) {
            return self.pass_over(bookmark, continuation, feed);
        }
        self.frames_left = self.frames_left.saturating_sub(next.saturating_sub(self.range.start));
        self.range =
            FrameRange { start: 0, end: self.range.end.map(|end| end.saturating_sub(next)) };
        (self.frames_before, self.position, self.wanted) = (next, 0, 0);
        self.clocks = self.clocks.take().and(bookmark.clocks.take());
        match (continuation, bookmark.clock) {
            (Continuation::Live, Some((time_s, then))) => {
                self.seconds_before = time_s + then.elapsed().unwrap_or_default().as_secs_f64();
            }
            _ => self.logged = Some(bookmark),
        }
        Ok(())
    }

    /// Checks that the source is still the one that was logged, and goes back to its start.
    pub fn check_unchanged(&mut self, bookmark: Bookmark, feed: &Feed) -> Result<()> {
        if !self.seek(self.range.start)? {
            return Ok(());
        }
        let frames_left = self.frames_left;
        self.pass_over(bookmark, Continuation::ByPlace, feed)?;
        (self.frames_left, self.frames_before) = (frames_left, 0);
        (self.seconds_before, self.lap_clock, self.laps) = Default::default();
        self.seek(self.range.start).map(drop)
    }

    fn changed(&self, how: impl std::fmt::Display) -> Error {
        Error::settings(format!("cannot resume: {} has changed: {how}", self.info.name))
    }

    /// Takes the last logged frame again, to see that the source is still the one that was logged.
    fn pass_over(
        &mut self,
        mut bookmark: Bookmark,
        continuation: Continuation,
        feed: &Feed,
    ) -> Result<()> {
        let last = bookmark.next_frame - 1;
        let is_beyond = self.range.end.is_some_and(|end| end <= last) && !self.is_looped;
        if is_beyond || self.frames_left <= last.saturating_sub(self.range.start) {
            self.frames_left = 0;
            return Ok(());
        }
        let first = self.wanted;
        if !self.is_looped && last > first && self.seek(last)? {
            self.frames_left -= last - first;
        }
        while let Some((number, capture)) = self.next(feed)? {
            let label = capture.origin.label.as_deref().unwrap_or(&self.info.name);
            if continuation == Continuation::ByNameInOrder
                && bookmark.mark_logged(label, None) == Logged::No
            {
                return Err(self.changed(format!("{label} now comes before files that are logged")));
            }
            let Some(beyond) = (number + capture.count()).checked_sub(bookmark.next_frame) else {
                continue;
            };
            if let Some(was) = bookmark.other_last_name(label, &self.roots) {
                return Err(self.changed(format!("frame {last} is no longer {was}")));
            }
            if let Content::Gap(gap) = capture.content {
                (self.position, self.frames_left) =
                    (self.position - beyond, self.frames_left + beyond);
                self.ahead.push_front(Content::Gap(Gap { count: beyond, ..gap }).into());
            }
            return Ok(());
        }
        Err(if feed.is_stopped() {
            Error::stopped()
        } else {
            self.changed(format!("frame {last} is gone"))
        })
    }

    /// The source's next capture that is not logged already.
    fn take(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        loop {
            let mut capture = match self.ahead.pop_front() {
                Some(early) => Some(early),
                None => self.source.next(feed)?,
            };
            let origin = capture.as_mut().map(|it| &mut it.origin).filter(|it| !it.is_recount);
            let Some((origin, logged)) = origin.zip(self.logged.as_mut()) else {
                return Ok(capture);
            };
            match origin.label.as_deref().map(|it| logged.mark_logged(it, origin.checksum)) {
                Some(Logged::Yes) => continue,
                Some(Logged::Outdated) => {
                    let file = file_of(origin.label.as_deref().unwrap_or_default());
                    feed.notices.once(format!(
                        "{file} changed after it was counted, so it is counted again"
                    ));
                    origin.is_recount = true;
                }
                Some(Logged::No) | None => {}
            }
            return Ok(capture);
        }
    }

    /// The next capture, and the number of its first frame.
    pub fn next(&mut self, feed: &Feed) -> Result<Option<(u64, Capture)>> {
        while self.frames_left > 0 {
            let end = self.range.end.unwrap_or(u64::MAX);
            let capture = if self.position < end { self.take(feed)? } else { None };
            let Some(mut capture) = capture else {
                if self.is_before_range && self.position < end && !feed.is_stopped() {
                    let (name, start) = (&self.info.name, self.range.start);
                    return Err(Error::settings(format!(
                        "--frames is outside {name}, which ends before frame {start}"
                    )));
                }
                if self.start_next_lap()? {
                    continue;
                }
                break;
            };
            self.tick(&mut capture, feed);
            let own_position = self.position;
            self.position = own_position.saturating_add(capture.count());
            let first = own_position.max(self.wanted);
            let count = self.position.min(end).saturating_sub(first).min(self.frames_left);
            if count == 0 {
                if feed.is_stopped() {
                    break;
                }
                continue;
            }
            capture.limit_gap(count);
            self.frames_left -= count;
            self.is_before_range = false;
            capture.origin.time_s = self.time_of(first, &capture.origin, first == own_position);
            return Ok(Some((self.frames_before + first, capture)));
        }
        Ok(None)
    }

    /// `origin` may be that of an earlier frame of the same gap.
    fn time_of(&mut self, position: u64, origin: &Origin, is_own: bool) -> Option<f64> {
        if let Some(interval) = self.frame_interval {
            let step = match self.info.has_positions {
                true => self.laps.number_of(origin.step.filter(|_| is_own)?),
                false => self.frames_before + position,
            };
            return Some(step as f64 * interval.as_secs_f64());
        }
        let time = origin.time_s.filter(|_| is_own)?;
        self.lap_clock.note(position, time);
        Some(self.seconds_before + time)
    }

    fn start_next_lap(&mut self) -> Result<bool> {
        let lap_end = self.position.min(self.range.end.unwrap_or(u64::MAX));
        let lap_frames = lap_end.saturating_sub(self.range.start);
        if !self.is_looped || lap_frames == 0 || !self.seek(self.range.start)? {
            return Ok(false);
        }
        self.seconds_before += std::mem::take(&mut self.lap_clock).interval() * lap_frames as f64;
        self.laps.end_lap();
        self.frames_before += lap_frames;
        Ok(true)
    }
}
