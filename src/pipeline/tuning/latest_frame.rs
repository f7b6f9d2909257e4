//! The frame that the counting lends to the live view.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::count::plan::Program;
use crate::frame::Frame;
use crate::location::Location;
use crate::result::Tail;

/// A frame that went to be counted.
#[derive(Clone)]
pub(crate) struct ShownFrame {
    /// Rises from frame to frame, even where playback goes back.
    pub sequence: u64,
    pub frame: Frame,
    pub number: u64,
    pub source: Arc<str>,
    pub time_s: Option<f64>,
    pub revision: usize,
    /// The id of the settings that it was counted with.
    pub compiled: u64,
    pub program: Arc<Program>,
    pub location: Location,
    pub tails: Arc<[Tail]>,
}

/// Always holds the latest frame, since any frame may be the last for a long time.
#[derive(Default)]
pub(crate) struct LatestFrame(Mutex<Option<ShownFrame>>);

impl LatestFrame {
    pub fn get(&self) -> Option<ShownFrame> {
        self.0.lock().clone()
    }

    pub fn update(&self, shown: ShownFrame) {
        let mut latest = self.0.lock();
        // Frames that are read side by side come out of order.
        let is_newer = latest.as_ref().is_none_or(|latest| latest.sequence < shown.sequence);
        let _older = is_newer.then(|| latest.replace(shown));
        drop(latest);
    }
}
