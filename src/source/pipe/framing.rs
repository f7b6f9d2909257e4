//! What the formats of a stream have in common.

use std::io::{self, BufRead};

use crate::capture::{Capture, Feed};
use crate::error::{Error, Result};

/// One way to cut a stream of bytes into frames.
pub(super) trait Framing: Send {
    /// Must yield a `bad` capture for a frame that the stream ends in.
    fn next(&mut self, input: &mut dyn BufRead, feed: &Feed) -> Result<Option<Capture>>;

    /// Whether it has read bytes that belong to no capture yet.
    fn has_read_ahead(&self) -> bool {
        false
    }
}

pub(super) fn is_at_end(input: &mut dyn BufRead) -> Result<bool> {
    Ok(input.fill_buf().map_err(read_fault)?.is_empty())
}

/// A stop travels through the readers as an I/O error, and comes out here as what it was.
pub(super) fn read_fault(error: io::Error) -> Error {
    error.downcast().unwrap_or_else(Error::input)
}
