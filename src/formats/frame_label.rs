//! What the `source` column and errors call a frame of a file.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::input::decoding;
use crate::capture::{Capture, Content, Origin, StoredPixels, Ticket};
use crate::error::Result;
use crate::frame::{Completeness, Frame, Layout, Loan};

/// The frame's file, and its page if the file has several.
#[derive(Clone)]
pub(crate) struct FrameLabel {
    label: Arc<str>,
    stem: Option<Arc<str>>,
}

impl FrameLabel {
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

    /// As [`ticket`](Self::ticket), for pixels whose layout is known already.
    pub fn stored(self, pixels: impl StoredPixels + 'static) -> Capture {
        let named = NamedPixels { label: Arc::clone(&self.label), pixels };
        self.on(Content::Ticket(Ticket::Stored(Box::new(named))).into())
    }

    pub fn bad(self, cause: impl fmt::Display) -> Capture {
        self.on(Capture::bad(format_args!("{self}: {cause}")))
    }

    /// The capture with this name.
    pub fn on(&self, mut capture: Capture) -> Capture {
        self.give_to(&mut capture.origin);
        capture
    }

    pub fn give_to(&self, origin: &mut Origin) {
        (origin.label, origin.stem) = (Some(Arc::clone(&self.label)), self.stem.clone());
    }
}

impl fmt::Display for FrameLabel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}

struct NamedPixels<P> {
    label: Arc<str>,
    pixels: P,
}

impl<P: StoredPixels> StoredPixels for NamedPixels<P> {
    fn layout(&self) -> Result<Layout> {
        self.pixels.layout().map_err(|it| it.about(&self.label))
    }

    fn fill(&self, bytes: &mut [u8]) -> Result<Completeness> {
        decoding(|| self.pixels.fill(bytes)).map_err(|it| it.about(&self.label))
    }
}
