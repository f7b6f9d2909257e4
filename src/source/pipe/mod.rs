//! Frames on standard input: raw, MJPEG or YUV4MPEG2.

mod framing;
mod input;
mod jpeg_stream;
mod raw;
#[cfg(test)]
mod tests;
mod y4m;

use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::time::Duration;

use self::framing::{Framing, is_at_end, read_fault};
use self::input::StandardInput;
use self::jpeg_stream::JpegStream;
use self::raw::RawStream;
use self::y4m::Y4mStream;
use super::contract::{Source, SourceInfo};
use crate::capture::{Capture, Feed};
use crate::error::{Error, Result};
use crate::formats::jpeg_markers;
use crate::frame::{Layout, Model, YuvMatrix};
use crate::settings::{LiveSettings, StreamFormat};

const NAME: &str = "standard input";
/// Larger reads pass this buffer by, and go straight to the frame's.
const BUFFER_BYTES: usize = 32 << 10;
/// Ctrl-C ends the writer too, and the frame that it leaves cut can get here before the stop does.
pub(super) const STOP_DELAY: Duration = Duration::from_millis(100);

/// What the options say the stream holds.
#[derive(Clone)]
enum Expected {
    Raw(Layout),
    Mjpeg,
    /// A format that describes itself.
    Any,
    /// YUV4MPEG2, with the user's word on whether its range is full.
    Y4m(bool),
}

struct Pipe {
    expected: Expected,
    /// Set at the first frame, since even a look at the stream's start can block.
    reading: Option<(Box<dyn BufRead + Send>, Box<dyn Framing>)>,
}

pub(super) fn open(live: &LiveSettings) -> Result<Box<dyn Source>> {
    let expected = Expected::from_options(live)?;
    if io::stdin().is_terminal() {
        return Err(Error::settings(
            "`-` reads frames from a pipe, but standard input is a terminal",
        ));
    }
    Ok(Box::new(Pipe { expected, reading: None }))
}

impl Expected {
    fn from_options(live: &LiveSettings) -> Result<Self> {
        let is_full_range = live.is_full_range();
        match (live.pixel_format, live.size) {
            (Some(format), _) if is_full_range.is_some() && !format.is_yuv() => {
                Err(Error::settings(format!("--yuv-range does nothing for {format}")))
            }
            (Some(StreamFormat::Raw(format)), Some(size)) => {
                let mut layout = Layout::of_raw_video(size.width, size.height, format)?;
                if let (Model::Yuv(chroma), Some(is_full)) = (&mut layout.model, is_full_range) {
                    chroma.matrix = YuvMatrix::bt601(is_full);
                }
                Ok(Self::Raw(layout))
            }
            (Some(StreamFormat::Mjpeg), None) => Ok(Self::Mjpeg),
            (None, None) => Ok(is_full_range.map_or(Self::Any, Self::Y4m)),
            (Some(StreamFormat::Mjpeg), Some(_)) => {
                Err(Error::settings("--size does nothing here: MJPEG frames tell their own size"))
            }
            _ => Err(Error::settings(
                "raw frames on standard input need both --size and --pixel-format; \
                 MJPEG and YUV4MPEG2 need neither",
            )),
        }
    }

    /// Looks at the start of `stream`, and returns all of it with the way to read it.
    fn recognise<R: Read>(
        &self,
        mut stream: R,
    ) -> Result<(impl BufRead + use<R>, Box<dyn Framing>)> {
        let mut head = Vec::new();
        (&mut stream)
            .take(y4m::SIGNATURE.len() as u64)
            .read_to_end(&mut head)
            .map_err(read_fault)?;
        let (is_y4m, is_jpeg) = (head == y4m::SIGNATURE, jpeg_markers::starts_image(&head));
        // Pixels can look like the start of a JPEG, but not like its first segment's name too.
        let is_surely_jpeg =
            is_jpeg && matches!(head.get(6..), Some(b"JFIF" | b"Exif" | b"AVI1" | b"Lavc"));
        let mistaken = |found| {
            Error::settings(format!("this is {found}: leave --size and --pixel-format out"))
        };
        let framing: Box<dyn Framing> = match self {
            _ if head.is_empty() => return Err(Error::input("it ended before the first frame")),
            Self::Any if is_y4m => Box::new(Y4mStream::new(None)),
            &Self::Y4m(is_full_range) if is_y4m => Box::new(Y4mStream::new(Some(is_full_range))),
            Self::Y4m(_) if is_jpeg => {
                return Err(Error::settings("--yuv-range does nothing for mjpeg"));
            }
            Self::Any if is_jpeg => Box::<JpegStream>::default(),
            Self::Any | Self::Y4m(_) => {
                return Err(Error::settings(
                    "this is neither MJPEG nor YUV4MPEG2; raw frames need --size and --pixel-format",
                ));
            }
            _ if is_y4m => return Err(mistaken("YUV4MPEG2")),
            Self::Raw(_) if is_surely_jpeg => return Err(mistaken("MJPEG")),
            Self::Raw(layout) => Box::new(RawStream(layout.clone())),
            Self::Mjpeg => Box::<JpegStream>::default(),
        };
        Ok((BufReader::with_capacity(BUFFER_BYTES, io::Cursor::new(head).chain(stream)), framing))
    }
}

impl Pipe {
    fn read(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        let (input, framing) = match &mut self.reading {
            Some(reading) => reading,
            None => {
                let (input, framing) =
                    self.expected.recognise(StandardInput::new(feed.stop.clone()))?;
                self.reading.insert((Box::new(input), framing))
            }
        };
        let capture = framing.next(input, feed)?;
        let is_bad = capture.as_ref().is_some_and(|it| it.gap().is_some());
        if is_bad && !framing.has_read_ahead() && is_at_end(input)? {
            feed.sleep(STOP_DELAY)?;
        }
        Ok(capture)
    }
}

impl Source for Pipe {
    fn info(&self) -> SourceInfo {
        let layout =
            if let Expected::Raw(layout) = &self.expected { Some(layout.clone()) } else { None };
        SourceInfo { layout, ..SourceInfo::new(NAME) }
    }

    fn next(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        self.read(feed).map_err(|error| error.about(NAME))
    }
}
