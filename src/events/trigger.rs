//! Decides which frames fire. It uses only what the log holds, so a resumed run decides alike.

use std::time::{Duration, SystemTime};

/// When a frame was taken, by both of the log's clocks.
#[derive(Debug, Clone, Copy)]
pub(super) struct Moment {
    source_micros: Option<f64>,
    utc: SystemTime,
}

impl Moment {
    pub fn new(time_s: Option<f64>, utc: SystemTime) -> Self {
        Self { source_micros: time_s.map(|time| (time * 1e6).round()), utc }
    }

    /// The source's clock wins, so that a replay at any pace has the events of the live run.
    fn is_within(self, holdoff: Duration, earlier: Self) -> bool {
        match self.source_micros.zip(earlier.source_micros) {
            Some((now, then)) => (now - then) * 1e3 < holdoff.as_nanos() as f64,
            // Frames that are read side by side arrive a little out of order.
            None => {
                self.utc.duration_since(earlier.utc).unwrap_or_else(|back| back.duration())
                    < holdoff
            }
        }
    }
}

/// The events so far.
#[derive(Debug, Default)]
pub(crate) struct History {
    holdoff: Option<Duration>,
    held_last: bool,
    last_fired: Option<Moment>,
    last_source_micros: Option<f64>,
    /// How many frames the condition held in.
    pub(super) frames: u64,
    pub(super) fired: u64,
    pub(super) held_off: u64,
    pub(super) signaled: u64,
}

impl History {
    pub fn new(holdoff: Option<Duration>) -> Self {
        Self { holdoff, ..Self::default() }
    }

    /// Takes a counted row of an earlier run's log.
    pub fn recall(&mut self, holds: bool, time_s: Option<f64>, utc: SystemTime, is_signaled: bool) {
        self.add(holds, Moment::new(time_s, utc));
        self.signaled += u64::from(is_signaled);
    }

    /// Takes the next counted frame, and says whether it fires. Gaps are not given, so what is in
    /// view on both sides of one fires once.
    pub(super) fn add(&mut self, holds: bool, now: Moment) -> bool {
        self.frames += u64::from(holds);
        // A clock that falls back has begun a new series.
        let before = std::mem::replace(&mut self.last_source_micros, now.source_micros);
        if now.source_micros.zip(before).is_some_and(|(now, before)| now < before) {
            self.last_fired = None;
        }
        if std::mem::replace(&mut self.held_last, holds) || !holds {
            return false;
        }
        if self
            .holdoff
            .zip(self.last_fired)
            .is_some_and(|(holdoff, last)| now.is_within(holdoff, last))
        {
            self.held_off += 1;
            return false;
        }
        self.fired += 1;
        self.last_fired = Some(now);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether each of these starts fires, with a holdoff of 100 ms.
    fn fired<const N: usize>(starts: [Moment; N]) -> [bool; N] {
        let mut history = History::new(Some(Duration::from_millis(100)));
        starts.map(|start| {
            history.add(false, start);
            history.add(true, start)
        })
    }

    #[test]
    fn the_holdoff_runs_from_the_last_event_and_ends_with_a_new_series() {
        let starts = [0.2, 0.299_999, 0.3, 0.35, 0.0, 0.05];
        let moments = starts.map(|time_s| Moment::new(Some(time_s), SystemTime::UNIX_EPOCH));
        assert_eq!(fired(moments), [true, false, true, false, true, false]);
    }

    #[test]
    fn events_at_the_same_time_of_each_series_all_fire() {
        let mut history = History::new(Some(Duration::from_secs(2)));
        for time_s in [0.0, 1.0, 0.0, 1.0, 0.0, 1.0] {
            history.add(time_s == 1.0, Moment::new(Some(time_s), SystemTime::UNIX_EPOCH));
        }
        assert_eq!((history.fired, history.held_off), (3, 0));
    }

    #[test]
    fn without_a_clock_of_the_source_it_runs_on_the_hosts() {
        let at = |millis| Moment::new(None, SystemTime::UNIX_EPOCH + Duration::from_millis(millis));
        assert_eq!(fired([500, 499, 599, 600].map(at)), [true, false, false, true]);
    }
}
