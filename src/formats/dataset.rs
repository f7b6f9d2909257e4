//! What the readers of all formats have in common.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Grouping, Options};
use crate::error::{Error, Result, contain_panic};
use crate::frame::{ChannelId, Frame, Layout, Loan};
use crate::notice::Notices;
use crate::source::piece::{Body, Direct, Gap, Piece};
use crate::source::{Capture, Content, Feed, Origin};

/// What a reader is asked for.
#[derive(Clone)]
pub(super) struct Context {
    pub options: Options,
    pub grouping: Grouping,
    pub notices: Notices,
    /// Whether a recording that is split over files is read whole, from any one of them.
    pub reads_partners: bool,
}

impl Context {
    pub fn new(options: &Options, notices: &Notices) -> Self {
        Self {
            options: options.clone(),
            grouping: Grouping::default(),
            notices: notices.clone(),
            reads_partners: true,
        }
    }
}

/// The frames of one file, from first to last.
pub(super) trait Reader: Send {
    fn facts(&self) -> &Facts;

    /// Damage gives `bad` captures. An error ends the run.
    fn next(&mut self, feed: &Feed) -> Result<Option<Capture>>;

    /// As [`next`](Self::next), for a frame that is to become part of a larger one.
    fn next_piece(&mut self, feed: &Feed) -> Result<Option<Piece>> {
        Ok(self.next(feed)?.map(Piece::from))
    }
}

/// What a file's header tells.
#[derive(Debug, Clone, Default)]
pub(super) struct Facts {
    pub format: String,
    /// Whether stepping to the next frame decodes it, which makes counting the frames slow.
    pub decodes_in_order: bool,
    /// Whether there are several pages, and nothing says how they belong together.
    pub has_loose_pages: bool,
    /// The extent of each series, where the metadata gives the frames a place in z and time.
    pub series: Vec<Extent>,
    /// All of the first series' channels, where they are several or named.
    pub channels: Vec<ChannelId>,
    pub interval_s: Option<f64>,
    /// The number of the first frame, in a recording of an earlier run.
    pub first_frame: u64,
    /// The other files whose frames this reader gives too.
    pub partners: Vec<PathBuf>,
}

/// How many planes a series has in depth and in time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Extent {
    pub slices: u64,
    pub times: u64,
}

impl Facts {
    pub fn of(format: impl Into<String>) -> Self {
        Self { format: format.into(), ..Self::default() }
    }

    /// Whether the frames come with their `series`, `t` and `z`.
    pub fn is_hyperstack(&self) -> bool {
        self.series.len() > 1 || self.series.iter().any(|it| it.slices > 1 || it.times > 1)
    }
}

/// What the `source` column calls a frame: its file, and its page if the file has several.
#[derive(Clone)]
pub(super) struct Name {
    label: Arc<str>,
    stem: Option<Arc<str>>,
}

impl Name {
    pub fn file(path: &Path) -> Self {
        let stem = path.file_stem().map(|stem| stem.to_string_lossy().into());
        Self { label: path.to_string_lossy().into(), stem }
    }

    pub fn page(path: &Path, page: u64) -> Self {
        Self { label: format!("{}#{page}", path.display()).into(), stem: None }
    }

    pub fn with_stem(self, stem: &str) -> Self {
        Self { stem: Some(stem.into()), ..self }
    }

    /// A frame that `read` decodes on a worker. Its errors and panics get this name.
    pub fn ticket(self, read: impl FnOnce(Loan) -> Result<Frame> + Send + 'static) -> Capture {
        let label = Arc::clone(&self.label);
        self.on(Capture::ticket(move |loan| decoding(|| read(loan)).map_err(|it| it.about(label))))
    }

    /// As [`ticket`](Self::ticket), for pixels that can be read into any place.
    pub fn direct(self, pixels: impl Direct + 'static) -> Piece {
        let named = Named { label: Arc::clone(&self.label), pixels };
        let origin = Origin { label: Some(self.label), stem: self.stem, ..Origin::default() };
        Piece { body: Ok(Body::Direct(Box::new(named))), origin, stack_depth: None }
    }

    pub fn bad(self, cause: impl std::fmt::Display) -> Capture {
        let capture = Capture::bad(format_args!("{}: {cause}", self.label));
        self.on(capture)
    }

    pub fn on(self, mut capture: Capture) -> Capture {
        self.give_to(&mut capture.origin);
        capture
    }

    pub fn give_to(&self, origin: &mut Origin) {
        (origin.label, origin.stem) = (Some(Arc::clone(&self.label)), self.stem.clone());
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.label)
    }
}

struct Named<D> {
    label: Arc<str>,
    pixels: D,
}

impl<D: Direct> Direct for Named<D> {
    fn layout(&self) -> Result<Layout> {
        self.pixels.layout().map_err(|it| it.about(&self.label))
    }

    fn fill(&self, bytes: &mut [u8]) -> Result<()> {
        decoding(|| self.pixels.fill(bytes)).map_err(|it| it.about(&self.label))
    }
}

/// Runs a decoder. If it panics, that is the fault of one file and not the end of the run.
pub(super) fn decoding<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    contain_panic("the decoder", || Ok(work())).map_err(Error::input)?
}

/// The pixels of a capture, read now.
pub(super) fn load(capture: Capture, feed: &Feed) -> Result<Frame> {
    match capture.content {
        Content::Frame(frame) => Ok(frame),
        Content::Ticket(read) => read(feed.pool.lend()?),
        Content::Gap { status, count, problem } => Err(Gap { status, count, problem }.into_error()),
    }
}

/// A file of one frame.
pub(super) struct Single {
    pub facts: Facts,
    pub capture: Option<Capture>,
}

impl Reader for Single {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    fn next(&mut self, _: &Feed) -> Result<Option<Capture>> {
        Ok(self.capture.take())
    }
}
