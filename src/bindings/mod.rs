//! What the Python module needs beyond the public API. It may change with any release.

#![allow(missing_docs, reason = "it is hidden from the library's users")]

mod counter;
mod options;
mod part;
mod pushed;
mod run;
mod table;
#[cfg(feature = "cli")]
mod teach;

use std::time::Duration;

pub use counter::{Found, ImageCounter, frame_of};
pub use options::{Given, OptionInfo, Request, nearest_name, options};
pub use part::{Part, cut_into_parts};
pub use pushed::Pusher;
pub use run::{Event, Run};
pub use table::{Column, Table};
#[cfg(feature = "cli")]
pub use teach::{GivenMarks, frame_to_teach, teach};

use crate::error::Result;
pub use crate::log::Kind;
pub use crate::source::files::FileStart;

/// Is asked during every long wait, and ends it with an error. That is how Ctrl-C gets through.
pub type Interrupt<'a> = &'a dyn Fn() -> Result<()>;

const INTERRUPT_INTERVAL: Duration = Duration::from_millis(50);

/// Turns a panic into an error.
pub fn contain_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    crate::error::contain_panic("fluocount", work)
}
