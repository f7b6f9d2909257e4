//! The three logs: their columns, and how they are written and read back.
//!
//! `counts`, `objects` and `tracks` each list one log's columns, and `location` those that all three
//! share. A [`Schema`] holds the columns that one run has. `write` gives them their text, and `read`
//! finds them again, also in a log that a spreadsheet has saved.

mod cell;
pub(crate) mod counts;
pub(crate) mod location;
pub(crate) mod objects;
pub(crate) mod read;
mod schema;
pub(crate) mod tracks;
mod write;

pub use cell::Kind;
pub(crate) use cell::{Cell, write_csv_row};
pub(crate) use schema::{Column, Meaning, RunColumn, RunShape, Schema, Schemas, Subject};
pub(crate) use write::{CountLog, Format, ObjectLog, TrackLog};
