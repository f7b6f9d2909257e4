//! A source whose frames a program hands in, from any thread.

use std::sync::Arc;

use crossbeam_channel::{Receiver, SendTimeoutError, Sender, bounded, select};
use parking_lot::Mutex;

use super::{INTERRUPT_INTERVAL, Interrupt};
use crate::capture::{Capture, Feed, scratch_pool};
use crate::error::{ErrorKind, Result};
use crate::frame::{Image, Pool};
use crate::source::{Source, SourceInfo};
use crate::stop::Latch;

/// Each method says `false` if the run has ended, and so takes no more.
pub struct Pusher {
    /// `None` once the source has been ended.
    captures: Mutex<Option<Sender<Capture>>>,
    pool: Arc<Mutex<Pool>>,
}

pub(super) struct PushedSource {
    info: SourceInfo,
    captures: Receiver<Capture>,
    /// The run's own, so that a frame is copied only once.
    pool: Arc<Mutex<Pool>>,
    is_waiting: Latch,
}

/// `is_waiting` is raised when the run first asks for a frame.
pub(super) fn pushed_source(info: SourceInfo, is_waiting: Latch) -> (Pusher, PushedSource) {
    let ((sender, captures), pool) = (bounded(2), Arc::new(Mutex::new(scratch_pool())));
    let pusher = Pusher { captures: Mutex::new(Some(sender)), pool: Arc::clone(&pool) };
    (pusher, PushedSource { info, captures, pool, is_waiting })
}

impl Pusher {
    /// Copies the image, and waits for space if it has to.
    pub fn push(
        &self,
        image: &Image<'_>,
        time_s: Option<f64>,
        interrupt: Interrupt<'_>,
    ) -> Result<bool> {
        let pool = self.pool.lock().clone();
        while !pool.wait_for_space(INTERRUPT_INTERVAL) {
            interrupt()?;
        }
        let mut capture = match pool.lend() {
            Err(error) if error.kind() == ErrorKind::Stopped => return Ok(false),
            loan => Capture::frame(image.copy_into(loan?)?),
        };
        capture.origin.time_s = time_s;
        self.send(capture, interrupt)
    }

    pub fn lost(&self, count: u64, interrupt: Interrupt<'_>) -> Result<bool> {
        self.send(Capture::lost(count), interrupt)
    }

    /// The frames so far are still counted.
    pub fn end(&self) {
        self.captures.lock().take();
    }

    fn send(&self, mut capture: Capture, interrupt: Interrupt<'_>) -> Result<bool> {
        let Some(captures) = self.captures.lock().clone() else { return Ok(false) };
        loop {
            match captures.send_timeout(capture, INTERRUPT_INTERVAL) {
                Err(SendTimeoutError::Timeout(unsent)) => capture = unsent,
                outcome => return Ok(outcome.is_ok()),
            }
            interrupt()?;
        }
    }
}

impl Source for PushedSource {
    fn info(&self) -> SourceInfo {
        self.info.clone()
    }

    fn next(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        *self.pool.lock() = feed.pool.clone();
        self.is_waiting.raise();
        select! {
            recv(self.captures) -> capture => Ok(capture.ok()),
            recv(feed.stop.channel()) -> _ => Ok(None),
        }
    }
}
