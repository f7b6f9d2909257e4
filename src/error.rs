//! The crate's one error type.

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crate::notice::{Notice, Spelling};

/// The result of everything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Which part of a run an [`Error`] is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The settings are wrong, or do not suit the frames.
    Settings,
    /// A source or one of its frames cannot be read.
    Input,
    /// The OpenCL device is missing or has failed, or memory ran out.
    Device,
    /// An output cannot be written.
    Output,
    /// The run is ending. From a source or a sink, this ends it without a failure.
    Stopped,
    /// A stage panicked, or verification found a wrong result.
    Internal,
}

/// What went wrong, in words meant for the user.
#[derive(Debug, Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    /// How many bytes at the start of the message say what it is about, such as a file's name.
    subject_len: usize,
    cause: Option<Cause>,
}

/// It is only ever read, so a panic cannot leave it half changed.
type Cause = Arc<AssertUnwindSafe<Box<dyn std::error::Error + Send + Sync>>>;

impl Error {
    /// An error for a custom source or sink to return.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string(), subject_len: 0, cause: None }
    }

    /// Keeps the error that led to this one, for [`source`](std::error::Error::source) to return.
    #[must_use]
    pub fn caused_by(self, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self { cause: Some(Arc::new(AssertUnwindSafe(cause.into()))), ..self }
    }

    /// Which part of the run failed.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn settings(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Settings, message)
    }

    pub(crate) fn input(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub(crate) fn device(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Device, message)
    }

    pub(crate) fn output(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Output, message)
    }

    pub(crate) fn internal(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Internal, message)
    }

    pub(crate) fn stopped() -> Self {
        Self::new(ErrorKind::Stopped, "the run was stopped")
    }

    /// Adds a remark after the message.
    pub(crate) fn and(self, remark: impl fmt::Display) -> Self {
        Self { message: format!("{}; {remark}", self.message), ..self }
    }

    /// Puts what the error is about, such as a file name, in front of its cause.
    pub(crate) fn about(self, subject: impl fmt::Display) -> Self {
        let message = format!("{subject}: {}", self.message);
        Self { subject_len: self.subject_len + message.len() - self.message.len(), message, ..self }
    }

    /// Its message, with the options that it names written for one kind of reader.
    pub fn spelt(&self, spelling: Spelling) -> String {
        let (subject, cause) = self.message.split_at(self.subject_len);
        // A subject is the user's own text, but for an option that it starts with.
        let subject = Notice::naming(subject.into(), |name| subject.starts_with(name));
        subject.spelt(spelling) + &Notice::advice(cause).spelt(spelling)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&*self.cause.as_ref()?.0)
    }
}

/// Runs `work` and turns a panic into an error that names `stage`.
pub(crate) fn contain_panic<T>(stage: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        Err(Error::internal(format!("{stage} panicked: {}", panic_text(&*panic))))
    })
}

fn panic_text(panic: &(dyn Any + Send)) -> &str {
    let literal = panic.downcast_ref::<&str>().copied();
    literal.or_else(|| panic.downcast_ref::<String>().map(String::as_str)).unwrap_or("no message")
}
