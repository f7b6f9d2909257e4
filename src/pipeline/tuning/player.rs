//! Plays a recording in the live view, which says which frame comes next, and when.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, at, bounded, never, select};
use parking_lot::Mutex;
use serde::Serialize;

use crate::error::Result;
use crate::settings::SourceSettings;
use crate::source::NumberedSource;
use crate::stop::Latch;

const DEMO_FPS: f64 = 30.0;
const WATCHABLE_FPS: f64 = 10.0;

#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Playback {
    is_playing: bool,
    is_at_end: bool,
    fps: f64,
    /// The frame that was taken last, or is about to be.
    pub position: u64,
    first: u64,
    /// While the length is unknown, one beyond the furthest frame so far.
    last: u64,
    is_length_known: bool,
    /// Whether it is running on to the next doubted frame.
    is_searching: bool,
    /// Whether the latest order was such a search, and there was no such frame.
    has_found_nothing: bool,
}

/// Any thread may give orders. The capture thread follows them.
pub(crate) struct Player {
    state: Mutex<PlayerState>,
    is_looped: bool,
    changed: (Sender<()>, Receiver<()>),
}

struct PlayerState {
    playback: Playback,
    /// Whether the frame at `position` has yet to be taken.
    is_sought: bool,
    has_had_order: bool,
    /// When the latest frame was due.
    beat: Instant,
    /// During a search: where it began, and the last frame that is known to have no doubt.
    searched: [u64; 2],
}

impl Player {
    /// For a run that has a view and keeps nothing. `None` unless it can go back in its source.
    pub(crate) fn new(
        settings: &SourceSettings,
        source: &mut NumberedSource,
    ) -> Result<Option<Self>> {
        if source.info.is_live || !source.cue()? {
            return Ok(None);
        }
        let usual_fps = if settings.is_demo() { DEMO_FPS } else { WATCHABLE_FPS };
        let (first, frames) = (source.start(), source.remaining());
        let playback = Playback {
            is_playing: false,
            is_at_end: false,
            fps: settings.fps.map_or(usual_fps, |fps| fps.0),
            position: first,
            first,
            last: first + frames.unwrap_or(1).saturating_sub(1),
            is_length_known: frames.is_some(),
            is_searching: false,
            has_found_nothing: false,
        };
        let state = PlayerState {
            playback,
            is_sought: true,
            has_had_order: false,
            beat: Instant::now(),
            searched: [0; 2],
        };
        let is_looped = settings.is_looped();
        Ok(Some(Self { state: state.into(), is_looped, changed: bounded(1) }))
    }

    pub fn playback(&self) -> Playback {
        self.state.lock().playback
    }

    /// Plays, unless there has been an order already. Until then the first frame is held.
    pub fn begin(&self) {
        if !self.state.lock().has_had_order {
            self.order(|state| state.playback.is_playing = true);
        }
    }

    /// From the start, if it is at the end.
    pub fn play(&self) {
        self.order(|state| {
            if state.playback.position >= state.playback.last && state.playback.is_length_known {
                state.go_to(state.playback.first);
            }
            state.playback.is_playing = true;
        });
    }

    pub fn pause(&self) {
        self.order(|state| state.playback.is_playing = false);
    }

    /// Pauses at the nearest frame that there is.
    pub fn seek(&self, position: u64) {
        self.order(|state| state.pause_at(position));
    }

    /// Pauses so many frames on, or back. The page's own idea of the position may be out of date.
    pub fn step(&self, frames: i64) {
        self.order(|state| state.pause_at(state.playback.position.saturating_add_signed(frames)));
    }

    /// Plays at full speed until [`note_rows`](Self::note_rows) hears of a doubt, or another order comes.
    pub fn search(&self) {
        self.order(|state| {
            state.searched = [state.playback.position; 2];
            (state.playback.is_searching, state.playback.is_playing) = (true, true);
            state.end_vain_search();
        });
    }

    /// Takes a row, or a gap, that has been through the pipeline.
    pub fn note_rows(&self, frames: RangeInclusive<u64>, is_doubted: bool) {
        let mut state = self.state.lock();
        if !state.playback.is_searching || !frames.contains(&state.searched[1].saturating_add(1)) {
            return;
        }
        state.searched[1] = *frames.end();
        if is_doubted {
            state.pause_at(*frames.start());
        }
        state.end_vain_search();
        let _ = self.changed.0.try_send(());
    }

    /// Takes the present frame once more, if it is paused there.
    pub fn retake(&self) {
        self.order(|state| state.is_sought |= !state.playback.is_playing);
    }

    pub fn set_fps(&self, fps: f64) {
        self.order(|state| state.playback.fps = fps);
    }

    fn order(&self, change: impl FnOnce(&mut PlayerState)) {
        let mut state = self.state.lock();
        state.playback.is_playing &= !std::mem::take(&mut state.playback.is_searching);
        state.playback.has_found_nothing = false;
        change(&mut state);
        (state.has_had_order, state.beat) = (true, Instant::now());
        let _ = self.changed.0.try_send(());
    }

    /// Waits until a frame is due, and gives its position. `None` once the run is stopped.
    pub(crate) fn next(&self, stop: &Latch) -> Option<u64> {
        while !stop.is_raised() {
            let mut state = self.state.lock();
            let due = state.advance(self.is_looped);
            if std::mem::take(&mut state.is_sought) {
                return Some(state.playback.position);
            }
            drop(state);
            select! {
                recv(self.changed.1) -> _ => {}
                recv(stop.channel()) -> _ => {}
                recv(due.map_or(never(), at)) -> _ => {}
            }
        }
        None
    }

    /// The source has given the frames up to and with `last`.
    pub(crate) fn reached(&self, last: u64) {
        let state = &mut *self.state.lock();
        if !state.is_sought {
            state.playback.position = last;
        }
        if !state.playback.is_length_known {
            state.playback.last = state.playback.last.max(last.saturating_add(1));
        }
    }

    /// The source has no frame at `end`, which is not the first.
    pub(crate) fn ended_at(&self, end: u64) {
        let state = &mut *self.state.lock();
        (state.playback.last, state.playback.is_length_known) = (end - 1, true);
        state.playback.position = state.playback.position.min(end - 1);
        state.end_vain_search();
    }
}

impl PlayerState {
    fn go_to(&mut self, position: u64) {
        (self.playback.position, self.playback.is_at_end) = (position, false);
        self.is_sought = true;
    }

    fn pause_at(&mut self, position: u64) {
        self.go_to(position.clamp(self.playback.first, self.playback.last));
        (self.playback.is_playing, self.playback.is_searching) = (false, false);
    }

    /// Goes back to where a search began, if it has seen the last frame.
    fn end_vain_search(&mut self) {
        let (Playback { is_searching, is_length_known, last, .. }, [start, end]) =
            (self.playback, self.searched);
        if is_searching && is_length_known && end >= last {
            self.pause_at(start);
            self.playback.has_found_nothing = true;
        }
    }

    /// Goes on to the next frame if that is due, or else says when it will be.
    fn advance(&mut self, is_looped: bool) -> Option<Instant> {
        let Playback { is_playing, position, first, last, fps, .. } = self.playback;
        if self.is_sought || !is_playing {
            return None;
        }
        if self.playback.is_searching {
            if position < last {
                self.go_to(position + 1);
            }
            return None;
        }
        if position >= last && !is_looped {
            (self.playback.is_playing, self.playback.is_at_end) = (false, true);
            return None;
        }
        let (interval, now) = (Duration::from_secs_f64(1.0 / fps), Instant::now());
        let due = self.beat + interval;
        if now < due {
            return Some(due);
        }
        // A source that has fallen behind does not hurry to catch up.
        self.beat = if now < due + interval { due } else { now };
        self.go_to(if position < last { position + 1 } else { first });
        None
    }
}
