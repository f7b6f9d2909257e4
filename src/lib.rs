//! Counts what glows under a microscope.
//!
//! A [`Pipeline`] takes frames from a [`Source`], classifies their pixels, cleans the mask and
//! counts it, on an OpenCL device or on the CPU, and gives one [`Row`] for every frame to each
//! [`Sink`]. [`Settings`] are the options of the `fluocount` command, under the same names.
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

mod bookmark;
mod cli;
mod count;
mod error;
mod events;
mod expression;
mod frame;
mod metrics;
mod notice;
mod pipeline;
mod report;
mod result;
mod settings;
mod sink;
mod source;
mod stop;
mod teach;
mod text;
mod track;
mod view;
mod wait;
mod workers;

#[doc(hidden)]
pub use cli::command_line;
pub use error::{Error, ErrorKind, Result};
pub use frame::{Buffer, Frame, Layout, Loan, PixelFormat};
pub use pipeline::{FrameTotals, Pipeline, Summary};
pub use result::{Row, Status};
pub use settings::Settings;
pub use sink::Sink;
pub use source::{Capture, Feed, Source, SourceInfo};
pub use stop::StopHandle;
