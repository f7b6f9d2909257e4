//! MJPEG: finds where each JPEG image of a stream ends, also when one of them is cut short.

use std::io::BufRead;

use super::framing::{Framing, read_fault};
use crate::capture::{Capture, Feed};
use crate::error::{Error, Result};
use crate::formats::jpeg_markers::{
    END_OF_IMAGE, FILL, Marker, START, START_OF_IMAGE, START_OF_SCAN,
};
use crate::formats::read_jpeg_frame;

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
enum ImageEnd {
    Whole(usize),
    Cut(usize),
}

impl Framing for JpegStream {
    fn next(&mut self, input: &mut dyn BufRead, _: &Feed) -> Result<Option<Capture>> {
        let mut lookahead = Lookahead { bytes: &mut self.pending, input };
        let start = lookahead.find_start(0)?;
        let skipped: Vec<_> = lookahead.bytes.drain(..start).collect();
        // Writers pad their frames, and web cameras put lines of text between them.
        let is_filler = |&byte: &u8| matches!(byte, 0 | 0xff | b'\t' | b'\r' | b'\n' | b' '..=b'~');
        if !skipped.iter().all(is_filler) || skipped == [0xff] && lookahead.bytes.is_empty() {
            return Ok(Some(Capture::bad(format_args!("{start} bytes that are no JPEG frame"))));
        }
        if lookahead.bytes.is_empty() {
            return Ok(None);
        }
        Ok(Some(match lookahead.extent()? {
            ImageEnd::Whole(len) => {
                let rest = self.pending.split_off(len);
                let jpeg = std::mem::replace(&mut self.pending, rest);
                Capture::ticket(move |loan| read_jpeg_frame(&jpeg, loan))
            }
            ImageEnd::Cut(len) => {
                self.pending.drain(..len);
                Capture::bad(format_args!("a JPEG frame is cut short after {len} bytes"))
            }
        }))
    }
}

/// The pending bytes, which grow as far as they are looked at and no further, so that a frame
/// never waits for the next.
struct Lookahead<'a> {
    bytes: &'a mut Vec<u8>,
    input: &'a mut dyn BufRead,
}

impl Lookahead<'_> {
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

    /// The first marker from `at` on, unless the stream ends first.
    fn find_marker(&mut self, mut at: usize) -> Result<Option<Marker>> {
        loop {
            match Marker::find(self.bytes, at) {
                Ok(marker) => return Ok(Some(marker)),
                Err(_) if self.get(self.bytes.len())?.is_none() => return Ok(None),
                Err(resume_at) => at = resume_at,
            }
        }
    }

    /// The first place from `at` on where an image starts, or the end of the stream.
    fn find_start(&mut self, mut at: usize) -> Result<usize> {
        while let Some(byte) = self.get(at)? {
            if byte == FILL && self.holds(at, &START)? {
                return Ok(at);
            }
            at += 1;
        }
        Ok(self.bytes.len())
    }

    /// Walks over the markers of the image at the start.
    fn extent(&mut self) -> Result<ImageEnd> {
        let (mut at, mut latest_segment, mut is_in_scan) = (2, 2, false);
        while is_in_scan || self.get(at)? == Some(FILL) {
            let Some(marker) = self.find_marker(at)? else {
                return Ok(ImageEnd::Cut(self.bytes.len()));
            };
            at = marker.end;
            match marker.code {
                END_OF_IMAGE => return Ok(ImageEnd::Whole(at)),
                START_OF_IMAGE => return Ok(ImageEnd::Cut(marker.start)),
                code if marker.has_segment() => {
                    (latest_segment, is_in_scan) = (marker.start + 2, code == START_OF_SCAN);
                    let may_hold_thumbnail =
                        matches!(code, 0xe0..=0xef) && at - latest_segment >= LEAST_THUMBNAIL;
                    let searched = if may_hold_thumbnail { latest_segment + 2 } else { at };
                    if let Some(next) = self.next_frame_within(latest_segment..searched)? {
                        return Ok(ImageEnd::Cut(next));
                    }
                }
                _ => {}
            }
        }
        // No marker follows the latest segment, so the image was cut inside that.
        self.find_start(latest_segment).map(ImageEnd::Cut)
    }

    /// Where the next frame starts, if that is inside this segment, which was then cut short. It is
    /// known by having the same first four bytes as this frame.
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
