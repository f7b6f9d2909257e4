//! Plays a recording in the live view, which says which frame comes next, and when.

use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, at, bounded, never, select};
use parking_lot::Mutex;
use serde::Serialize;

use crate::error::Result;
use crate::settings::Settings;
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
    position: u64,
    first: u64,
    /// While the length is unknown, one beyond the furthest frame so far.
    last: u64,
    is_length_known: bool,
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
}

impl Player {
    /// `None` unless the run has a view, keeps nothing, and can go back in its source.
    pub(crate) fn new(settings: &Settings, source: &mut NumberedSource) -> Result<Option<Self>> {
        let is_only_watched = settings.output.view_address().is_some()
            && !settings.output.writes_anything()
            && settings.events.signal.is_none()
            && settings.events.clips.is_none();
        if !is_only_watched || source.info.is_live || !source.cue()? {
            return Ok(None);
        }
        let usual_fps = if settings.source.is_demo() { DEMO_FPS } else { WATCHABLE_FPS };
        let (first, frames) = (source.start(), source.remaining());
        let playback = Playback {
            is_playing: false,
            is_at_end: false,
            fps: settings.source.fps.map_or(usual_fps, |fps| fps.0),
            position: first,
            first,
            last: first + frames.unwrap_or(1).saturating_sub(1),
            is_length_known: frames.is_some(),
        };
        let state =
            PlayerState { playback, is_sought: true, has_had_order: false, beat: Instant::now() };
        let is_looped = settings.source.is_looped();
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
        self.order(|state| {
            state.go_to(position.clamp(state.playback.first, state.playback.last));
            state.playback.is_playing = false;
        });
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
        let playback = &mut self.state.lock().playback;
        (playback.last, playback.is_length_known) = (end - 1, true);
        playback.position = playback.position.min(playback.last);
    }
}

impl PlayerState {
    fn go_to(&mut self, position: u64) {
        (self.playback.position, self.playback.is_at_end) = (position, false);
        self.is_sought = true;
    }

    /// Goes on to the next frame if that is due, or else says when it will be.
    fn advance(&mut self, is_looped: bool) -> Option<Instant> {
        let Playback { is_playing, position, first, last, fps, .. } = self.playback;
        if self.is_sought || !is_playing {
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
