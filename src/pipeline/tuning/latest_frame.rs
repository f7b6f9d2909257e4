//! The frame that the counting lends to the live view.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::count::plan::Program;
use crate::error::Result;
use crate::frame::{Frame, Loan};
use crate::location::Location;
use crate::result::{Row, Tail};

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
    /// With `--track`, once they are known. The number is that of the pass that found them.
    pub tails: Option<(u64, Arc<[Tail]>)>,
}

impl ShownFrame {
    pub fn new(
        sequence: u64,
        frame: Frame,
        row: &Row,
        compiled: u64,
        program: Arc<Program>,
    ) -> Self {
        let (source, location) = (Arc::clone(&row.source), row.location.clone());
        let (number, time_s, revision, tails) = (row.frame, row.time_s, row.revision, None);
        Self {
            sequence,
            frame,
            number,
            source,
            time_s,
            revision,
            compiled,
            program,
            location,
            tails,
        }
    }

    /// With a copy of the pixels, so that keeping it takes no buffer from the source.
    pub fn detached(self) -> Result<Self> {
        let mut copy = Loan::unpooled().buffer(self.frame.layout().clone())?;
        copy.bytes_mut().copy_from_slice(self.frame.bytes());
        Ok(Self { frame: copy.into(), ..self })
    }
}

/// Always holds the latest frame, since any frame may be the last for a long time.
#[derive(Default)]
pub(crate) struct LatestFrame {
    latest: Mutex<Option<ShownFrame>>,
    /// The frame that is shown in its place while the user marks it.
    held: Mutex<Option<ShownFrame>>,
}

impl LatestFrame {
    pub fn get(&self) -> Option<ShownFrame> {
        self.held.lock().clone().or_else(|| self.latest.lock().clone())
    }

    pub fn hold(&self, is_held: bool) -> Result<()> {
        let held = self.get().filter(|_| is_held).map(ShownFrame::detached).transpose()?;
        *self.held.lock() = held;
        Ok(())
    }

    pub fn is_held(&self) -> bool {
        self.held.lock().is_some()
    }

    pub fn update(&self, shown: ShownFrame) {
        let mut latest = self.latest.lock();
        // Frames that are read side by side come out of order.
        let is_newer = latest.as_ref().is_none_or(|latest| latest.sequence < shown.sequence);
        let _older = is_newer.then(|| latest.replace(shown));
        drop(latest);
    }
}
