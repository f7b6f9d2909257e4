//! Frames that become part of a larger one: the planes of a stack, and the channels of a file set.

use std::sync::Arc;

use super::{Capture, Content, Feed, Origin, Ticket};
use crate::error::{Error, Result};
use crate::frame::{Frame, Layout, Loan, Pool};
use crate::result::Status;

/// Pixels whose layout is known before they are read, so that they can be read into any place.
pub(super) trait Direct: Send + Sync {
    fn layout(&self) -> Result<Layout>;

    /// Fills bytes of the layout's length.
    fn fill(&self, bytes: &mut [u8]) -> Result<()>;
}

/// A [`Capture`] that has not yet given up the chance to be read in place.
pub(super) struct Piece {
    pub body: Result<Body, Gap>,
    pub origin: Origin,
    /// For a plane of a hyperstack: how many planes its stack has.
    pub stack_depth: Option<u64>,
}

pub(super) enum Body {
    Frame(Frame),
    Ticket(Ticket),
    Direct(Box<dyn Direct>),
}

/// Frames in a row that have no pixels.
#[derive(Clone)]
pub(super) struct Gap {
    pub status: Status,
    pub count: u64,
    pub problem: Option<Arc<str>>,
}

impl Gap {
    pub fn bad(problem: impl std::fmt::Display) -> Self {
        Self { status: Status::Bad, count: 1, problem: Some(problem.to_string().into()) }
    }

    pub fn into_error(self) -> Error {
        match self.problem {
            Some(problem) => Error::input(problem),
            None => Error::input(format!("the frame was {}", self.status)),
        }
    }
}

impl From<Capture> for Piece {
    fn from(Capture { content, origin }: Capture) -> Self {
        let body = match content {
            Content::Frame(frame) => Ok(Body::Frame(frame)),
            Content::Ticket(ticket) => Ok(Body::Ticket(ticket)),
            Content::Gap { status, count, problem } => Err(Gap { status, count, problem }),
        };
        Self { body, origin, stack_depth: None }
    }
}

impl From<Piece> for Capture {
    fn from(Piece { body, origin, .. }: Piece) -> Self {
        let content = match body {
            Ok(Body::Frame(frame)) => Content::Frame(frame),
            Ok(Body::Ticket(ticket)) => Content::Ticket(ticket),
            Ok(Body::Direct(pixels)) => Content::Ticket(Box::new(move |loan| read(&*pixels, loan))),
            Err(Gap { status, count, problem }) => Content::Gap { status, count, problem },
        };
        Self { content, origin }
    }
}

fn read(pixels: &dyn Direct, loan: Loan) -> Result<Frame> {
    let mut buffer = loan.buffer(pixels.layout()?)?;
    pixels.fill(buffer.bytes_mut())?;
    Ok(buffer.into())
}

/// A feed for pieces. It never waits, and leaves the run's own buffers to whole frames.
pub(super) fn side_feed(feed: &Feed, scratch: &Pool) -> Feed {
    Feed { pool: scratch.clone(), stop: feed.stop.clone(), notices: feed.notices.clone() }
}

/// Ordinary memory that is reused from one piece to the next.
pub(super) fn scratch_pool() -> Pool {
    Pool::unbounded(Arc::new(crate::frame::Heap))
}

/// A piece whose layout is known.
pub(super) enum Opened {
    Frame(Frame),
    Direct(Layout, Box<dyn Direct>),
}

impl Body {
    /// Decodes into `scratch` what cannot tell its layout otherwise.
    pub fn open(self, scratch: &Pool) -> Result<Opened> {
        Ok(match self {
            Self::Frame(frame) => Opened::Frame(frame),
            Self::Ticket(ticket) => Opened::Frame(ticket(scratch.lend()?)?),
            Self::Direct(pixels) => Opened::Direct(pixels.layout()?, pixels),
        })
    }
}

impl Opened {
    pub fn layout(&self) -> &Layout {
        match self {
            Self::Frame(frame) => frame.layout(),
            Self::Direct(layout, _) => layout,
        }
    }

    pub fn into_frame(self, scratch: &Pool) -> Result<Frame> {
        match self {
            Self::Frame(frame) => Ok(frame),
            Self::Direct(_, pixels) => read(&*pixels, scratch.lend()?),
        }
    }

    /// Puts the pixels into `bytes` as `target` says, which differs from their own layout in
    /// nothing but its strides.
    pub fn write(self, target: &Layout, bytes: &mut [u8], scratch: &Pool) -> Result<()> {
        match (is_arranged_alike(self.layout(), target), self) {
            (true, Self::Direct(_, pixels)) => pixels.fill(bytes)?,
            (true, Self::Frame(frame)) => bytes.copy_from_slice(frame.bytes()),
            (false, other) => copy_plane(&other.into_frame(scratch)?, 0, target, bytes),
        }
        Ok(())
    }
}

/// Whether each sample of two planes of one size lies at the same byte.
pub(super) fn is_arranged_alike(a: &Layout, b: &Layout) -> bool {
    let arrangement = |it: &Layout| {
        let channel_stride = if it.channels() > 1 { it.channel_stride } else { 0 };
        (it.origin, it.pixel_stride, it.row_stride, channel_stride, it.byte_len)
    };
    arrangement(a) == arrangement(b)
}

/// Copies plane `z` of a frame sample by sample.
pub(super) fn copy_plane(frame: &Frame, z: usize, target: &Layout, bytes: &mut [u8]) {
    let (layout, size) = (frame.layout(), target.sample.bytes());
    let is_packed = [layout, target].iter().all(|it| it.pixel_stride == size as isize);
    let (runs, len) = if is_packed { (1, layout.width * size) } else { (layout.width, size) };
    for channel in 0..layout.channels() {
        for (x, y) in (0..layout.height).flat_map(|y| (0..runs).map(move |x| (x, y))) {
            let from = &frame.bytes()[layout.offset(x, y, z, channel)..][..len];
            bytes[target.offset(x, y, 0, channel)..][..len].copy_from_slice(from);
        }
    }
}
