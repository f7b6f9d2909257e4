//! MJPEG: finds where each JPEG image of a stream ends, also when one of them is cut short.

use std::io::BufRead;

use super::{Framing, read_fault};
use crate::error::{Error, Result};
use crate::source::files::read_jpeg_frame;
use crate::source::{Capture, Feed};

/// The start marker, and the first byte of the marker after it.
pub(super) const START: [u8; 3] = [0xff, START_OF_IMAGE, 0xff];
const START_OF_IMAGE: u8 = 0xd8;
const END_OF_IMAGE: u8 = 0xd9;
const START_OF_SCAN: u8 = 0xda;
/// Bounds the memory that a stream without markers can take.
const MOST_BYTES: usize = 256 << 20;
/// No thumbnail fits in a segment shorter than this.
const LEAST_THUMBNAIL: usize = 100;

#[derive(Default)]
pub(super) struct JpegStream {
    /// Bytes that were read, and belong to no capture yet.
    pending: Vec<u8>,
}

/// How far an image reaches into the pending bytes.
enum Extent {
    Whole(usize),
    Cut(usize),
}

impl Framing for JpegStream {
    fn next(&mut self, input: &mut dyn BufRead, _: &Feed) -> Result<Option<Capture>> {
        let mut window = Window { bytes: &mut self.pending, input };
        let start = window.find_start(0)?;
        let skipped: Vec<_> = window.bytes.drain(..start).collect();
        // Writers pad their frames, and web cameras put lines of text between them.
        let is_filler = |&byte: &u8| matches!(byte, 0 | 0xff | b'\t' | b'\r' | b'\n' | b' '..=b'~');
        if !skipped.iter().all(is_filler) || skipped == [0xff] && window.bytes.is_empty() {
            return Ok(Some(Capture::bad(format_args!("{start} bytes that are no JPEG frame"))));
        }
        if window.bytes.is_empty() {
            return Ok(None);
        }
        Ok(Some(match window.extent()? {
            Extent::Whole(len) => {
                let rest = self.pending.split_off(len);
                let jpeg = std::mem::replace(&mut self.pending, rest);
                Capture::ticket(move |loan| read_jpeg_frame(&jpeg, loan))
            }
            Extent::Cut(len) => {
                self.pending.drain(..len);
                Capture::bad(format_args!("a JPEG frame is cut short after {len} bytes"))
            }
        }))
    }
}

/// The pending bytes, which grow as far as they are looked at and no further, so that a frame
/// never waits for the next.
struct Window<'a> {
    bytes: &'a mut Vec<u8>,
    input: &'a mut dyn BufRead,
}

impl Window<'_> {
    /// `None` beyond the end of the stream.
    fn get(&mut self, at: usize) -> Result<Option<u8>> {
        while at >= self.bytes.len() {
            if self.bytes.len() > MOST_BYTES {
                let most = MOST_BYTES >> 20;
                return Err(Error::input(format!("no JPEG frame ends within {most} MiB")));
            }
            let more = self.input.fill_buf().map_err(read_fault)?;
            let len = more.len();
            if len == 0 {
                return Ok(None);
            }
            self.bytes.extend_from_slice(more);
            self.input.consume(len);
        }
        Ok(Some(self.bytes[at]))
    }

    fn holds(&mut self, at: usize, wanted: &[u8]) -> Result<bool> {
        for (offset, &byte) in wanted.iter().enumerate() {
            if self.get(at + offset)? != Some(byte) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The first place from `at` on where a marker may start, or the end of the stream.
    fn find_marker(&mut self, mut at: usize) -> Result<usize> {
        while self.get(at)?.is_some() {
            match self.bytes[at..].iter().position(|&byte| byte == 0xff) {
                Some(offset) => return Ok(at + offset),
                None => at = self.bytes.len(),
            }
        }
        Ok(self.bytes.len())
    }

    /// The first place from `at` on where an image starts, or the end of the stream.
    fn find_start(&mut self, mut at: usize) -> Result<usize> {
        loop {
            at = self.find_marker(at)?;
            if at == self.bytes.len() || self.holds(at, &START)? {
                return Ok(at);
            }
            at += 1;
        }
    }

    /// Walks over the segments of the image at the start. They are stepped over by their lengths,
    /// since a thumbnail in one has an end marker of its own.
    fn extent(&mut self) -> Result<Extent> {
        let (mut at, mut latest_segment, mut is_in_scan) = (2, 2, false);
        loop {
            if is_in_scan {
                at = self.find_marker(at)?;
            }
            if self.get(at)? != Some(0xff) {
                break;
            }
            match self.get(at + 1)? {
                None => break,
                Some(END_OF_IMAGE) => return Ok(Extent::Whole(at + 2)),
                Some(START_OF_IMAGE) => return Ok(Extent::Cut(at)),
                Some(0xff) => at += 1,
                // An escaped byte of the picture, or a marker without a segment.
                Some(0 | 1 | 0xd0..=0xd7) => at += 2,
                Some(marker) => {
                    latest_segment = at + 2;
                    let (Some(high), Some(low)) = (self.get(at + 2)?, self.get(at + 3)?) else {
                        break;
                    };
                    let len = usize::from(u16::from_be_bytes([high, low]));
                    let may_hold_thumbnail =
                        matches!(marker, 0xe0..=0xef) && len >= LEAST_THUMBNAIL;
                    let searched = if may_hold_thumbnail { 2 } else { len };
                    if let Some(next) = self.next_frame_within(at + 2..at + 2 + searched)? {
                        return Ok(Extent::Cut(next));
                    }
                    (at, is_in_scan) = (at + 2 + len, marker == START_OF_SCAN);
                }
            }
        }
        let from = if is_in_scan { at } else { latest_segment };
        self.find_start(from).map(Extent::Cut)
    }

    /// Where a frame that starts as this one does lies inside one of its segments, which was cut.
    fn next_frame_within(&mut self, segment: std::ops::Range<usize>) -> Result<Option<usize>> {
        let opening = [START[0], START[1], START[2], self.bytes[3]];
        for at in segment {
            if self.get(at)?.is_none() {
                break;
            }
            if self.holds(at, &opening)? {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }
}
