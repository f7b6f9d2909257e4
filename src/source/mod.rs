//! Where frames come from.

mod contract;
pub(crate) mod files;
pub(crate) mod live;

pub use contract::{Capture, Feed, Source, SourceInfo};
pub(crate) use contract::{Content, Origin, Ticket};
