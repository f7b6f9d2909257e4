//! Plays a recording in the live view. The player says which frame is shown next, and when. Meanwhile
//! the pipeline counts the whole recording in a pass, which starts again when the settings change.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, at, bounded, never, select};
use parking_lot::Mutex;
use serde::Serialize;

use super::pass::{MOST_DOUBTED, Pass};
use crate::error::{Error, Result};
use crate::result::{Status, Tail};
use crate::settings::SourceSettings;
use crate::source::NumberedSource;
use crate::stop::Latch;

const DEMO_FPS: f64 = 30.0;
const WATCHABLE_FPS: f64 = 10.0;
/// The demo repeats itself after this many frames.
const DEMO_FRAMES: u64 = 300;
/// A new pass waits until the settings have stood still for this long, as they do after a drag.
const SETTLING_TIME: Duration = Duration::from_millis(200);

/// A frame that cannot be shown, with its status and the reason.
type Unshown = (u64, Status, Error);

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
    pub is_length_known: bool,
    /// The pass has counted the frames before this one.
    counted_to: u64,
    /// Whether it waits for the pass to find the next doubted frame.
    is_searching: bool,
    /// What the user should know about the search that was the latest order.
    remark: &'static str,
}

/// Any thread may give orders. The threads that read and count the frames follow them.
pub(crate) struct Player {
    state: Mutex<PlayerState>,
    is_looped: bool,
    /// Whether the source would go on beyond the last frame that is played.
    is_endless: bool,
    changed: (Sender<()>, Receiver<()>),
    pass_is_due: (Sender<()>, Receiver<()>),
}

struct PlayerState {
    playback: Playback,
    /// Whether the frame at `position` has yet to be taken.
    is_sought: bool,
    /// Whether it starts to play once a page is open.
    is_eager: bool,
    has_shown: bool,
    unshown: Option<Unshown>,
    /// When the latest frame was due.
    beat: Instant,
    pass: Pass,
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
        let is_endless = settings.is_demo() && source.remaining().is_none();
        let (first, frames) =
            (source.start(), source.remaining().or(is_endless.then_some(DEMO_FRAMES)));
        let is_looped = settings.is_looped() || is_endless;
        let playback = Playback {
            is_playing: false,
            is_at_end: false,
            fps: settings.fps.map_or(usual_fps, |fps| fps.0),
            position: first,
            first,
            last: first + frames.unwrap_or(1).saturating_sub(1),
            is_length_known: frames.is_some(),
            counted_to: first,
            is_searching: false,
            remark: "",
        };
        let state = PlayerState {
            playback,
            is_sought: true,
            is_eager: settings.is_demo() || settings.fps.is_some() || is_looped,
            has_shown: false,
            unshown: None,
            beat: Instant::now(),
            pass: Pass::default(),
        };
        let (changed, pass_is_due) = (bounded(1), bounded(1));
        Ok(Some(Self { state: state.into(), is_looped, is_endless, changed, pass_is_due }))
    }

    pub fn playback(&self) -> Playback {
        self.state.lock().playback
    }

    /// The frame that was asked for last, if it could not be shown.
    pub fn unshown(&self) -> Option<Unshown> {
        self.state.lock().unshown.clone()
    }

    /// Plays if the command asked for that, and there has been no other order.
    pub fn begin(&self) {
        if self.state.lock().is_eager {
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

    /// Pauses at the next doubted frame, as soon as the pass has found it.
    pub fn search(&self) {
        self.order(|state| {
            (state.playback.is_searching, state.playback.is_playing) = (true, false);
            state.go_on_searching();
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
        (state.playback.is_searching, state.playback.remark) = (false, "");
        change(&mut state);
        (state.is_eager, state.beat) = (false, Instant::now());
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

    /// The frames up to and with `last` have been read for showing.
    pub(super) fn reached(&self, last: u64, unshown: Option<Unshown>) {
        self.has_frame(last);
        let state = &mut *self.state.lock();
        state.has_shown |= unshown.is_none();
        state.unshown = unshown;
        if !state.is_sought {
            state.playback.position = last;
            // The view opens on the first frame that it can show.
            if !state.has_shown && last < state.playback.last {
                state.go_to(last + 1);
            }
        }
    }

    /// The source is now known to have this frame.
    pub fn has_frame(&self, frame: u64) {
        let playback = &mut self.state.lock().playback;
        if !playback.is_length_known {
            playback.last = playback.last.max(frame.saturating_add(1));
        }
    }

    /// The source has no frame at `end`.
    pub fn ended_at(&self, end: u64) {
        let state = &mut *self.state.lock();
        let last = end.saturating_sub(1).max(state.playback.first);
        (state.playback.last, state.playback.is_length_known) = (last, true);
        state.playback.position = state.playback.position.min(last);
        state.go_on_searching();
        let _ = self.changed.0.try_send(());
    }

    /// The number of the pass whose results are wanted.
    pub fn pass(&self) -> u64 {
        self.state.lock().pass.number
    }

    /// Forgets what has been counted, and has the recording counted from its start.
    pub fn count_again(&self) {
        let state = &mut *self.state.lock();
        (state.pass, state.playback.counted_to) = (state.pass.next(), state.playback.first);
        state.playback.remark = "";
        let _ = self.pass_is_due.0.try_send(());
    }

    /// Waits until another pass than `latest` is wanted. `None` once the run is stopped.
    pub(crate) fn next_pass(&self, latest: Option<u64>, stop: &Latch) -> Option<u64> {
        while latest.is_some() {
            let settled = (Some(self.pass()) != latest).then(|| Instant::now() + SETTLING_TIME);
            select! {
                recv(self.pass_is_due.1) -> _ => {}
                recv(stop.channel()) -> _ => return None,
                recv(settled.map_or(never(), at)) -> _ => break,
            }
        }
        Some(self.pass())
    }

    /// Whether this pass is to go on to this frame.
    pub(crate) fn wants(&self, pass: u64, frame: u64) -> bool {
        let state = self.state.lock();
        state.pass.number == pass && !(self.is_endless && state.is_past_end(frame))
    }

    /// Takes a row, or a gap, that has been through the pipeline.
    pub(crate) fn note_rows(&self, pass: u64, frames: Range<u64>, is_doubted: bool) {
        self.has_frame(frames.end - 1);
        let state = &mut *self.state.lock();
        if state.pass.number != pass {
            return;
        }
        state.playback.counted_to = frames.end;
        if is_doubted && state.pass.doubted.len() < MOST_DOUBTED {
            state.pass.doubted.push(frames.start);
        }
        if state.playback.is_searching {
            state.go_on_searching();
            let _ = self.changed.0.try_send(());
        }
    }

    pub(crate) fn keep_tails(&self, pass: u64, frame: u64, tails: Arc<[Tail]>) {
        let state = &mut *self.state.lock();
        if state.pass.number == pass {
            state.pass.keep_tails(frame, tails, state.playback.position);
        }
    }

    /// A frame's tails and the number of their pass, once that has got to the frame.
    pub(super) fn tails(&self, frame: u64) -> Option<(u64, Arc<[Tail]>)> {
        let state = self.state.lock();
        if frame == state.playback.position && state.pass.has_dropped(frame) {
            drop(state);
            self.count_again();
            return None;
        }
        Some((state.pass.number, Arc::clone(state.pass.tails.get(&frame)?)))
    }
}

impl PlayerState {
    fn is_past_end(&self, frame: u64) -> bool {
        self.playback.is_length_known && frame > self.playback.last
    }

    fn go_to(&mut self, position: u64) {
        (self.playback.position, self.playback.is_at_end) = (position, false);
        self.is_sought = true;
    }

    fn pause_at(&mut self, position: u64) {
        self.go_to(position.clamp(self.playback.first, self.playback.last));
        (self.playback.is_playing, self.playback.is_searching) = (false, false);
    }

    /// Ends a search if the pass has found a later doubt, or has counted the last frame.
    fn go_on_searching(&mut self) {
        let (Playback { is_searching, position, counted_to, .. }, doubted) =
            (self.playback, &self.pass.doubted);
        let later = doubted.get(doubted.partition_point(|&frame| frame <= position));
        let (found, remark) = match (later, doubted.first()) {
            _ if !is_searching => return,
            (Some(&later), _) => (later, ""),
            _ if !self.is_past_end(counted_to) => return,
            (None, Some(&first)) => {
                (first, "No later frame has a doubt. This is the first that has one.")
            }
            (None, None) => (position, "No frame has a doubt."),
        };
        self.pause_at(found);
        self.playback.remark = remark;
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
