//! The ticks of a time-lapse.

use std::time::{Duration, Instant};

/// Ticks lie at whole multiples of the period from the first frame, so they never drift.
pub(super) struct TimeLapse {
    period: Duration,
    first_tick: Option<Instant>,
    /// The first tick that has no row yet.
    next: u64,
}

impl TimeLapse {
    pub fn new(period: Duration) -> Self {
        Self { period, first_tick: None, next: 0 }
    }

    /// Gives up the ticks that a frame taken at `time` is too late for, and counts them.
    /// `interval` is the time between the camera's frames.
    pub fn take_missed(&mut self, time: Instant, interval: Duration) -> u64 {
        let Some((tick, lateness)) = self.latest_tick(time, interval) else { return 0 };
        let grace = 2 * interval + (self.period / 2).min(Duration::from_secs(1));
        let missed = (tick + u64::from(lateness > grace)).saturating_sub(self.next);
        self.next += missed;
        missed
    }

    /// Whether a tick is waiting for this frame. Call [`take_missed`](Self::take_missed) first.
    pub fn take_due(&mut self, time: Instant, interval: Duration) -> bool {
        self.first_tick.get_or_insert(time);
        let is_due = self.latest_tick(time, interval).is_some_and(|(tick, _)| tick >= self.next);
        self.next += u64::from(is_due);
        is_due
    }

    /// The last tick before `time`, and how long before.
    fn latest_tick(&self, time: Instant, interval: Duration) -> Option<(u64, Duration)> {
        // Stamps jitter, and a frame that is a hair early is nearer to its tick than the next one.
        let jitter = (interval / 4).min(Duration::from_millis(10));
        let elapsed = (time + jitter).saturating_duration_since(self.first_tick?).as_nanos();
        let period = self.period.as_nanos().max(1);
        Some(((elapsed / period) as u64, Duration::from_nanos((elapsed % period) as u64)))
    }
}
