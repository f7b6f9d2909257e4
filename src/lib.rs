//! Counts what glows under a microscope.

mod error;
mod frame;
mod notice;
mod plan;
mod result;
mod settings;
mod sink;
mod source;
mod stop;
mod text;

pub use error::{Error, ErrorKind, Result};
pub use frame::{Buffer, Frame, Layout, Loan, PixelFormat};
pub use result::{Row, Status};
pub use settings::Settings;
pub use source::{Capture, Feed, Source, SourceInfo};
pub use stop::StopHandle;
