//! Makes a dataset of a file in which a frame is found by way of the frames before it.

use super::dataset::{Dataset, Lookup, Metadata};
use crate::capture::{Capture, Feed};
use crate::error::{Error, Result};

/// The frames of one file, from first to last.
pub(crate) trait FrameSequence: Send {
    fn metadata(&self) -> &Metadata;

    /// `None` from the end on. Damage gives a `bad` capture. An error ends the run.
    fn next(&mut self, feed: &Feed) -> Result<Option<Capture>>;

    /// Goes back to the first frame.
    fn rewind(&mut self) -> Result<()>;

    /// Jumps over at most `most` frames, and says how many. It is asked again until it says 0.
    /// Later frames must keep the indices that `next` alone would give them.
    fn skip(&mut self, _most: u64) -> u64 {
        0
    }
}

pub(crate) struct Sequential<S> {
    frames: S,
    /// The index of the frame that `frames` gives next.
    position: u64,
}

impl<S: FrameSequence + 'static> Sequential<S> {
    pub fn dataset(frames: S) -> Box<dyn Dataset> {
        Box::new(Self { frames, position: 0 })
    }
}

impl<S: FrameSequence> Dataset for Sequential<S> {
    fn metadata(&self) -> &Metadata {
        self.frames.metadata()
    }

    fn frame(&mut self, index: u64, feed: &Feed) -> Result<Lookup> {
        if index < self.position {
            self.frames.rewind()?;
            self.position = 0;
        }
        loop {
            let skipped =
                if index > self.position { self.frames.skip(index - self.position) } else { 0 };
            self.position += skipped;
            if skipped == 0 {
                let Some(mut capture) = self.frames.next(feed)? else {
                    return Ok(Lookup::End(self.position));
                };
                self.position = self.position.saturating_add(capture.count());
                if self.position > index {
                    capture.limit_gap(self.position - index);
                    return Ok(Lookup::Found(capture));
                }
            }
            if feed.is_stopped() {
                return Err(Error::stopped());
            }
        }
    }
}
