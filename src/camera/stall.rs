//! How long a camera may be silent before it counts as stalled.

use std::time::{Duration, Instant};

/// Covers the start of a stream, which takes some cameras a second or two.
const LEAST: Duration = Duration::from_secs(3);
/// Doubling stops here, so that a camera that is really stuck is still reopened now and then.
const MOST_DOUBLINGS: u32 = 7;

/// Goes by the rate that the camera claims, and by the times between its latest frames.
#[derive(Default)]
pub(super) struct StallTimer {
    latest_frame: Option<Instant>,
    /// The last two times between frames. One long one may be a hiccup, and two are the pace.
    gaps: [Option<Duration>; 2],
    /// Streams in a row that gave no frame. The exposure may be longer than the driver tells.
    doublings: u32,
}

impl StallTimer {
    pub fn note_frame(&mut self, time: Instant) {
        if let Some(before) = self.latest_frame.replace(time) {
            self.gaps = [self.gaps[1], Some(time.saturating_duration_since(before))];
            self.doublings = 0;
        }
    }

    pub fn note_stall(&mut self) {
        self.doublings = (self.doublings + 1).min(MOST_DOUBLINGS);
    }

    pub fn note_new_stream(&mut self) {
        self.latest_frame = None;
    }

    /// The time between frames, given the one that the driver `claims`.
    pub fn interval(&self, claimed: Duration) -> Duration {
        claimed.max(self.gaps.into_iter().flatten().min().unwrap_or_default())
    }

    /// The longest silence of a healthy camera.
    pub fn usual(&self, claimed: Duration) -> Duration {
        LEAST + 3 * self.interval(claimed)
    }

    /// The silence that counts as a stall. It doubles with each stream that gives no frame.
    pub fn limit(&self, claimed: Duration) -> Duration {
        self.usual(claimed).max(LEAST * (1 << self.doublings))
    }
}
