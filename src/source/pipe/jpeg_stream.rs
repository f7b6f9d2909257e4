//! MJPEG: finds where each JPEG image of a stream ends, also when one of them is cut short.

use std::io::BufRead;

use super::framing::{Framing, read_fault};
use crate::capture::{Capture, Feed};
use crate::error::{Error, Result};
use crate::formats::jpeg_markers::{
    END_OF_IMAGE, FILL, Marker, START_OF_IMAGE, START_OF_SCAN, starts_image,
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
    /// It has its end marker, or at least a scan. The decoder finds out whether it lacks blocks.
    Decodable(usize),
    Cut(usize),
}

impl Framing for JpegStream {
    fn next(&mut self, input: &mut dyn BufRead, _: &Feed) -> Result<Option<Capture>> {
        let mut lookahead = Lookahead { bytes: &mut self.pending, input };
        let start = lookahead.find_start(0)?;
        let skipped: Vec<_> = lookahead.bytes.drain(..start).collect();
        // Writers pad their frames, and web cameras put lines of text between them.
        let is_filler = |byte: &u8| matches!(byte, 0 | 0xff) || is_text(byte);
        if !skipped.iter().all(is_filler) || skipped == [0xff] && lookahead.bytes.is_empty() {
            return Ok(Some(Capture::bad(format_args!("{start} bytes that are no JPEG frame"))));
        }
        if lookahead.bytes.is_empty() {
            return Ok(None);
        }
        Ok(Some(match lookahead.extent()? {
            ImageEnd::Decodable(len) => {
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

    fn has_read_ahead(&self) -> bool {
        !self.pending.is_empty()
    }
}

fn is_text(byte: &u8) -> bool {
    matches!(byte, b'\t' | b'\r' | b'\n' | b' '..=b'~')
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
            if byte == FILL && self.get(at + 1)? == Some(START_OF_IMAGE) {
                self.get(at + 3)?;
                if starts_image(&self.bytes[at..]) {
                    return Ok(at);
                }
            }
            at += 1;
        }
        Ok(self.bytes.len())
    }

    /// Walks over the markers of the image at the start.
    fn extent(&mut self) -> Result<ImageEnd> {
        let (mut at, mut latest_segment, mut is_in_scan) = (2, 2, false);
        let mut has_scan = false;
        while is_in_scan || self.is_before_marker(at)? {
            let Some(marker) = self.find_marker(at)? else {
                return Ok(self.without_end_marker(self.bytes.len(), has_scan));
            };
            at = marker.end;
            match marker.code {
                END_OF_IMAGE => return Ok(ImageEnd::Decodable(at)),
                START_OF_IMAGE => return Ok(self.without_end_marker(marker.start, has_scan)),
                code if marker.has_segment() => {
                    (latest_segment, is_in_scan) = (marker.start + 2, code == START_OF_SCAN);
                    has_scan |= is_in_scan;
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

    /// Whether a marker comes at `at`, or after zero bytes from there on.
    fn is_before_marker(&mut self, mut at: usize) -> Result<bool> {
        while self.get(at)? == Some(0) {
            at += 1;
        }
        Ok(self.get(at)? == Some(FILL))
    }

    /// The end of an image that has no end marker in the first `len` bytes. The lines that a web
    /// camera puts between frames are left out, since they would decode as blocks that it lacks.
    fn without_end_marker(&self, len: usize, has_scan: bool) -> ImageEnd {
        if !has_scan {
            return ImageEnd::Cut(len);
        }
        let text_start = len - self.bytes[..len].iter().rev().take_while(|it| is_text(it)).count();
        let text = &self.bytes[text_start..len];
        let boundary = text.windows(2).position(|pair| pair == b"--").map(|at| {
            let line_break = [&b"\r\n"[..], b"\n"].into_iter().find(|it| text[..at].ends_with(it));
            at - line_break.map_or(0, <[u8]>::len)
        });
        match boundary.filter(|&at| text[at..].ends_with(b"\n")) {
            Some(at) => ImageEnd::Decodable(text_start + at),
            None => ImageEnd::Decodable(len),
        }
    }

    /// Where the next frame starts, if that is inside this segment, which was then cut short. It is
    /// known by having the same first four bytes as this frame.
    fn next_frame_within(&mut self, segment: std::ops::Range<usize>) -> Result<Option<usize>> {
        let opening = [FILL, START_OF_IMAGE, self.bytes[2], self.bytes[3]];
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
