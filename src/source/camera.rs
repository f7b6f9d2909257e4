//! A camera as a source.

use super::contract::{Source, SourceInfo};
use crate::camera::Acquisition;
use crate::capture::{Capture, Feed};
use crate::error::Result;

impl Source for Acquisition {
    fn info(&self) -> SourceInfo {
        let (layout, remote_controls) = (self.layout().cloned(), Some(self.remote_controls()));
        SourceInfo { layout, remote_controls, is_live: true, ..SourceInfo::new(self.name()) }
    }

    fn next(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        self.next_capture(feed).map(Some)
    }
}
