//! Fetches what a plan is made from: the images that settings name, and the first frame.

use std::cell::RefCell;
use std::path::Path;

use crate::backend::cpu;
use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::plan::{Loader, Program};
use crate::settings::Channel;
use crate::source::{self, Feed, Reel};

pub(super) struct RunLoader<'a> {
    pub reel: RefCell<&'a mut Reel>,
    pub feed: &'a Feed,
    /// Whether the source's first frame now is not the one that the log began with.
    pub is_mid_stream: bool,
}

impl Loader for RunLoader<'_> {
    fn image(&self, path: &Path, channel: Option<&Channel>) -> Result<Frame> {
        source::read_image(path, channel)
    }

    fn stack(&self, path: &Path) -> Result<Frame> {
        source::read_stack(path)
    }

    fn first_frame(&self) -> Result<Frame> {
        if self.is_mid_stream {
            return Err(Error::settings(
                "a camera's first frame is gone when its run is resumed: name a file",
            ));
        }
        self.reel.borrow_mut().peek(self.feed)
    }

    fn threshold(&self, frame: &Frame, program: &Program) -> Option<i32> {
        cpu::run_here(frame, program)[0].threshold
    }
}
