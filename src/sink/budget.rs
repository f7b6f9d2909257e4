//! Bounds the frames that are kept for the disk, so that they cannot starve the counting.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::frame::Frame;

/// Decides which frames are kept. Any thread may use it.
pub(crate) struct FrameBudget {
    held: Arc<AtomicUsize>,
    most_frames: usize,
    most_bytes: usize,
}

/// A frame that counts against a budget until it is dropped.
pub(crate) struct HeldFrame {
    pub frame: Frame,
    held: Arc<AtomicUsize>,
}

impl FrameBudget {
    pub fn new(most_frames: usize, most_bytes: usize) -> Self {
        Self { held: Arc::default(), most_frames, most_bytes }
    }

    /// For a source that can wait: it is held up by its pool running dry, and loses nothing.
    pub fn unlimited() -> Self {
        Self::new(usize::MAX, usize::MAX)
    }

    pub fn hold(&self, frame: &Frame) -> Option<HeldFrame> {
        let room = (self.most_bytes / frame.bytes().len()).clamp(1, self.most_frames);
        let before = self.held.fetch_add(1, Ordering::Relaxed);
        let held = HeldFrame { frame: frame.clone(), held: Arc::clone(&self.held) };
        (before < room).then_some(held)
    }
}

impl Drop for HeldFrame {
    fn drop(&mut self) {
        self.held.fetch_sub(1, Ordering::Relaxed);
    }
}
