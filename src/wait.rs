//! Waiting without the cost of being woken.
//!
//! Waking a parked thread takes some tens of microseconds, at every stage, and a sleep ends about
//! as late. Where there are cores to spare, a stage spins around the time when it expects its next
//! frame, and parks otherwise, so a slow camera costs next to nothing.

use std::hint::spin_loop;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, TryRecvError};

use crate::stop::Latch;

/// How long before and after the expected time a stage spins.
const SPIN: Duration = Duration::from_micros(200);

/// Five stages may spin at once, and the workers need cores too.
static HAS_SPARE_CORES: LazyLock<bool> = LazyLock::new(|| crate::workers::cores() >= 8);

/// The receiving end of a stage's channel.
pub(crate) struct Inbox<T> {
    receiver: Receiver<T>,
    latest: Instant,
    period: Duration,
}

impl<T> Inbox<T> {
    pub fn new(receiver: Receiver<T>) -> Self {
        Self { receiver, latest: Instant::now(), period: Duration::ZERO }
    }

    fn receive_when_due(&self) -> Option<T> {
        let due = self.latest + self.period;
        if self.period > SPIN {
            match self.receiver.recv_deadline(due - SPIN) {
                Err(RecvTimeoutError::Timeout) => {}
                other => return other.ok(),
            }
        }
        let give_up = due.max(Instant::now()) + SPIN;
        while Instant::now() < give_up {
            match self.receiver.try_recv() {
                Err(TryRecvError::Empty) => spin_loop(),
                other => return other.ok(),
            }
        }
        self.receiver.recv().ok()
    }
}

impl<T> Iterator for Inbox<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        if !*HAS_SPARE_CORES {
            return self.receiver.recv().ok();
        }
        let item = self.receive_when_due();
        let now = Instant::now();
        (self.period, self.latest) = (now - self.latest, now);
        item
    }
}

/// Waits until `deadline` and no longer, unless `stop` is raised first. Says whether it is.
pub(crate) fn until_exactly(deadline: Instant, stop: &Latch) -> bool {
    let early = if *HAS_SPARE_CORES { deadline.checked_sub(SPIN) } else { None };
    let wake = early.unwrap_or(deadline);
    if Instant::now() < wake && stop.wait_until(wake) {
        return true;
    }
    while Instant::now() < deadline {
        spin_loop();
    }
    stop.is_raised()
}
