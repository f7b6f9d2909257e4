//! What a capture holds: pixels, the means to read them, or a gap.

use std::sync::Arc;

use super::origin::Origin;
use crate::error::{Error, ErrorKind, Result, contain_panic};
use crate::frame::{Completeness, Frame, Layout, Loan, Pool};
use crate::result::Status;

/// What a [`Source`](crate::Source) yields: a frame, a promise of one, or word that frames are missing.
pub struct Capture {
    pub(crate) content: Content,
    pub(crate) origin: Origin,
}

impl Capture {
    /// A frame that is already in its buffer.
    pub fn frame(frame: impl Into<Frame>) -> Self {
        Content::Frame(frame.into()).into()
    }

    /// A frame that `read` will read or decode on a worker thread, in parallel with later ones.
    /// An error of kind [`Input`](crate::ErrorKind::Input) gives a `bad` row, and any other ends
    /// the run.
    pub fn ticket(read: impl FnOnce(Loan) -> Result<Frame> + Send + 'static) -> Self {
        Content::Ticket(Ticket::Decode(Box::new(read))).into()
    }

    /// `count` frames that the camera or its driver did not deliver.
    pub fn lost(count: u64) -> Self {
        Content::Gap(Gap { status: Status::Lost, count, problem: None }).into()
    }

    /// One frame that cannot be read, and why.
    pub fn bad(problem: impl std::fmt::Display) -> Self {
        Content::Gap(Gap::bad(problem)).into()
    }

    /// Sets the row's `source` column, which is otherwise the source's name.
    #[must_use]
    pub fn named(mut self, label: impl Into<Arc<str>>) -> Self {
        self.origin.label = Some(label.into());
        self
    }

    /// Sets the row's `time_s`: seconds since the source's first frame, on its own clock.
    #[must_use]
    pub fn at(mut self, time_s: f64) -> Self {
        self.origin.time_s = Some(time_s);
        self
    }

    /// How many frame numbers this takes up.
    pub(crate) fn count(&self) -> u64 {
        self.gap().map_or(1, |gap| gap.count)
    }

    pub(crate) fn gap(&self) -> Option<&Gap> {
        if let Content::Gap(gap) = &self.content { Some(gap) } else { None }
    }

    /// Cuts a gap down to at most this many frames.
    pub(crate) fn limit_gap(&mut self, most: u64) {
        if let Content::Gap(gap) = &mut self.content {
            gap.count = gap.count.min(most);
        }
    }
}

impl From<Content> for Capture {
    fn from(content: Content) -> Self {
        Self { content, origin: Origin::default() }
    }
}

pub(crate) enum Content {
    Frame(Frame),
    Ticket(Ticket),
    Gap(Gap),
}

impl Content {
    /// The pixels, read now. A gap is an `Input` error.
    pub fn into_frame(self, pool: &Pool) -> Result<Frame> {
        match self {
            Self::Frame(frame) => Ok(frame),
            Self::Ticket(ticket) => ticket.read(pool.lend()?),
            Self::Gap(gap) => Err(gap.into_error()),
        }
    }
}

/// The means to read a frame later: on a worker, beside other frames.
pub(crate) enum Ticket {
    /// The frame's layout shows only as it is decoded.
    Decode(Box<dyn FnOnce(Loan) -> Result<Frame> + Send>),
    Stored(Box<dyn StoredPixels>),
}

impl Ticket {
    pub fn read(self, loan: Loan) -> Result<Frame> {
        match self {
            Self::Decode(decode) => decode(loan),
            Self::Stored(pixels) => {
                let mut buffer = loan.buffer(pixels.layout()?)?;
                buffer.completeness = pixels.fill(buffer.bytes_mut())?;
                Ok(buffer.into())
            }
        }
    }

    /// The frame, or the `bad` row that stands for it. An error ends the run.
    pub fn decode(self, loan: Loan) -> Result<Result<Frame, Gap>> {
        match contain_panic("reading a frame", || self.read(loan)) {
            Ok(frame) => Ok(Ok(frame)),
            Err(error) => Gap::of_error(error).map(Err),
        }
    }
}

/// Pixels in a file whose layout is known before they are read. So a plane can be read straight
/// into its place in a stack, without a copy.
pub(crate) trait StoredPixels: Send + Sync {
    fn layout(&self) -> Result<Layout>;

    /// `bytes` has the layout's length.
    fn fill(&self, bytes: &mut [u8]) -> Result<Completeness>;
}

/// Consecutive frames that have no pixels, all for one reason.
#[derive(Clone)]
pub(crate) struct Gap {
    pub status: Status,
    pub count: u64,
    pub problem: Option<Arc<str>>,
}

impl Gap {
    pub fn bad(problem: impl std::fmt::Display) -> Self {
        Self { status: Status::Bad, count: 1, problem: Some(problem.to_string().into()) }
    }

    /// An `Input` error costs one `bad` row. Any other is passed on, to end the run.
    pub fn of_error(error: Error) -> Result<Self> {
        if error.kind() == ErrorKind::Input { Ok(Self::bad(error)) } else { Err(error) }
    }

    pub fn into_error(self) -> Error {
        match self.problem {
            Some(problem) => Error::input(problem),
            None => Error::input(format!("the frame was {}", self.status)),
        }
    }
}
