//! Counts what glows under a microscope.
//!
//! A [`Counter`] counts an [`Image`] that is in memory, on an OpenCL device or on the CPU.
//! [`Settings`] are the options of the `fluocount` command, under the same names.
//!
//! ```
//! use fluocount::{Counter, Image, Settings};
//!
//! // Two bright squares on a dark field. With no settings, a counter looks for nuclei.
//! let mut pixels = vec![100_u16; 64 * 48];
//! for y in 10..20 {
//!     pixels[64 * y..][10..20].fill(900);
//!     pixels[64 * y..][40..50].fill(700);
//! }
//! let counter = Counter::new(&Settings::new().with("threshold", "auto")?)?;
//! let counted = counter.count(&Image::gray(&pixels, 64, 48)?)?;
//! assert_eq!(counted.objects(), Some(2));
//! assert_eq!(counted.measured()[1].get("mean"), Some(700.0));
//! # Ok::<(), fluocount::Error>(())
//! ```
//!
//! An [`ImageFile`] gives a counter the frames of a file.
//!
//! A [`Pipeline`] counts the frames of a [`Source`] as they come, several at a time, and gives one
//! [`Row`] for every frame to each [`Sink`], or [to an iterator](Pipeline::rows).
//!
//! ```
//! use fluocount::{Pipeline, Row, Settings};
//!
//! let settings = Settings::new().with("source", "demo")?.with("limit", 3)?;
//! let summary = Pipeline::new(settings)
//!     .sink(|row: &Row| {
//!         println!("frame {}: {:?} pixels", row.frame(), row.pixels());
//!         Ok(())
//!     })
//!     .run()?;
//! assert_eq!(summary.frames().ok, 3);
//! # Ok::<(), fluocount::Error>(())
//! ```

// Without the command, what only its view and its report use is left unused.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

#[doc(hidden)]
pub mod bindings;
mod camera;
mod capture;
#[cfg(feature = "cli")]
mod cli;
mod count;
mod error;
mod events;
mod expression;
mod formats;
mod frame;
mod loader;
mod location;
mod log;
mod metrics;
mod notice;
mod pipeline;
mod platform;
#[cfg(feature = "cli")]
mod report;
mod result;
mod save;
mod settings;
mod sink;
mod source;
mod stop;
#[cfg(feature = "cli")]
mod teach;
mod text;
mod track;
#[cfg(feature = "cli")]
mod view;
mod wait;
mod workers;

pub use capture::{Capture, Feed};
#[doc(hidden)]
#[cfg(feature = "cli")]
pub use cli::{command_line, command_line_of};
pub use count::{Counted, Counter};
pub use error::{Error, ErrorKind, Result};
pub use frame::{Buffer, Dimension, Frame, Image, Layout, Loan, PixelFormat, PixelValue};
pub use notice::{Notice, NoticeKind, Spelling};
pub use pipeline::{FrameTotals, Pipeline, Rows, Summary};
pub use result::{ClassCounts, Doubt, Object, Quality, Row, Status, Value};
pub use settings::Settings;
pub use sink::Sink;
pub use source::{ImageFile, Source, SourceInfo};
pub use stop::StopHandle;
