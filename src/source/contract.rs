//! What a source of frames does, and what it is given to do it with.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::RemoteControls;
use crate::error::{Error, Result};
use crate::frame::{Buffer, Frame, Layout, Loan, Pool};
use crate::notice::Notices;
use crate::result::{Field, Outage, Status};
use crate::stop::Latch;

/// A camera, a recording, or anything else that yields frames.
///
/// The pipeline moves the source to its capture thread and calls it only from there.
pub trait Source: Send {
    /// What the source holds. Asked before the first frame is.
    fn info(&self) -> SourceInfo;

    /// The next frame, or `None` at the end.
    ///
    /// This may block. A source that waits for long should look at [`Feed::is_stopped`] now and
    /// then; if it does not, a stopped run ends without it and leaves its thread behind.
    ///
    /// # Errors
    /// An error ends the run after the frames before it have been written. For one unreadable
    /// frame return [`Capture::bad`] instead.
    fn next(&mut self, feed: &Feed) -> Result<Option<Capture>>;

    /// Makes `position` the number of the next frame, or says `false` if the source cannot.
    /// Without this `--frames` reads and discards what it skips, and `--loop` is refused.
    ///
    /// # Errors
    /// An error ends the run.
    fn seek(&mut self, position: u64) -> Result<bool> {
        let _ = position;
        Ok(false)
    }
}

/// What is known about a source before it is read.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct SourceInfo {
    /// For messages and the summary.
    pub name: String,
    /// How many frames there are, if that is known.
    pub frames: Option<u64>,
    /// The layout of the first frame, if known. Settings are then checked against it, and the
    /// back end is warmed up for it, before the run starts.
    pub layout: Option<Layout>,
    /// Whether frames come at their own pace and cannot wait, as a camera's do. By default they
    /// are then dropped when the pipeline is full, and `bad` ones are no fault of the run.
    pub is_live: bool,
    /// The number of the first frame, where a recording keeps those of an earlier run.
    pub(crate) first_frame: u64,
    /// The names of the columns that the source adds to the log.
    pub(crate) columns: Vec<String>,
    /// A camera's controls.
    pub(crate) remote_controls: Option<Arc<RemoteControls>>,
}

impl SourceInfo {
    /// A source of which only the name is known.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

/// Lends a [`Source`] its buffers, and tells it when the run is ending.
pub struct Feed {
    pub(crate) pool: Pool,
    pub(crate) stop: Latch,
    pub(crate) notices: Notices,
}

impl Feed {
    /// A buffer to write the next frame into. Waits while the pipeline is full.
    ///
    /// # Errors
    /// If the run is ending or memory has run out. Return the error from [`Source::next`].
    pub fn buffer(&self, layout: Layout) -> Result<Buffer> {
        self.pool.lend()?.buffer(layout)
    }

    /// Whether the run is ending.
    pub fn is_stopped(&self) -> bool {
        self.stop.is_raised()
    }

    /// Waits for `duration`.
    ///
    /// # Errors
    /// As soon as the run is ending. Return the error from [`Source::next`].
    pub fn sleep(&self, duration: Duration) -> Result<()> {
        const A_CENTURY: Duration = Duration::from_secs(100 * 365 * 86_400);
        self.sleep_until(Instant::now() + duration.min(A_CENTURY))
    }

    pub(crate) fn sleep_until(&self, deadline: Instant) -> Result<()> {
        if self.stop.wait_until(deadline) { Err(Error::stopped()) } else { Ok(()) }
    }

    /// A feed of ordinary memory, for reading frames outside a run.
    pub(crate) fn detached(notices: Notices) -> Self {
        Self {
            pool: Pool::unbounded(Arc::new(crate::frame::Heap)),
            stop: Latch::default(),
            notices,
        }
    }
}

/// Reads one frame into the loan. Runs on a worker, beside others of its kind.
pub(crate) type Ticket = Box<dyn FnOnce(Loan) -> Result<Frame> + Send>;

pub(crate) enum Content {
    Frame(Frame),
    Ticket(Ticket),
    /// `count` frames in a row that have no pixels.
    Gap {
        status: Status,
        count: u64,
        problem: Option<Arc<str>>,
    },
}

/// Where and when a frame was taken.
#[derive(Debug, Clone, Default)]
pub(crate) struct Origin {
    /// The `source` column; the source's name if `None`.
    pub label: Option<Arc<str>>,
    /// The `time_s` column. It applies to the first frame of a gap only.
    pub time_s: Option<f64>,
    /// The file's name without its extension, where the frame is a file of its own.
    pub stem: Option<Arc<str>>,
    /// The values of [`SourceInfo::columns`].
    pub fields: Vec<Field>,
    /// When the driver stamped the frame, on the host's clock.
    pub stamp: Option<Instant>,
    /// On a `lost` row that stands for a time without the camera.
    pub outage: Option<Box<Outage>>,
}

/// What a [`Source`] yields: a frame, a promise of one, or word that frames are missing.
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
        Content::Ticket(Box::new(read)).into()
    }

    /// `count` frames that the camera or its driver did not deliver.
    pub fn lost(count: u64) -> Self {
        Content::Gap { status: Status::Lost, count, problem: None }.into()
    }

    /// One frame that cannot be read, and why.
    pub fn bad(problem: impl std::fmt::Display) -> Self {
        let problem = Some(problem.to_string().into());
        Content::Gap { status: Status::Bad, count: 1, problem }.into()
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
        match self.content {
            Content::Gap { count, .. } => count,
            Content::Frame(_) | Content::Ticket(_) => 1,
        }
    }
}

impl From<Content> for Capture {
    fn from(content: Content) -> Self {
        Self { content, origin: Origin::default() }
    }
}
