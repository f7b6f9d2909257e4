//! Frames of a known layout, with nothing between them.

use std::io::{BufRead, ErrorKind};

use super::framing::{Framing, is_at_end, read_fault};
use crate::capture::{Capture, Feed};
use crate::error::Result;
use crate::frame::Layout;

pub(super) struct RawStream(pub Layout);

impl Framing for RawStream {
    fn next(&mut self, input: &mut dyn BufRead, feed: &Feed) -> Result<Option<Capture>> {
        if is_at_end(input)? {
            return Ok(None);
        }
        let hint =
            "; if it was not cut off, --size or --pixel-format is wrong, and so is every count";
        read_frame(input, &self.0, feed, hint).map(Some)
    }
}

/// Reads one frame into a lent buffer. If the stream ends in it, it is `bad`, and `hint` is added
/// to the reason.
pub(super) fn read_frame(
    input: &mut dyn BufRead,
    layout: &Layout,
    feed: &Feed,
    hint: &str,
) -> Result<Capture> {
    let mut buffer = feed.buffer(layout.clone())?;
    let (mut filled, len) = (0, layout.byte_len);
    while filled < len {
        match input.read(&mut buffer.bytes_mut()[filled..]) {
            Ok(0) => {
                return Ok(Capture::bad(format_args!(
                    "the stream ended after {filled} of the frame's {len} bytes{hint}"
                )));
            }
            Ok(count) => filled += count,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(read_fault(error)),
        }
    }
    Ok(Capture::frame(buffer))
}
