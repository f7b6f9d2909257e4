//! Recorded frames: files, folders and globs.
//!
//! `listing` turns the arguments into files, `walk` opens each as a dataset, and `source` strings
//! the datasets together. `survey` and `describe` look through them beforehand.

mod channel_files;
mod chosen_series;
mod contents;
mod describe;
mod every_channel;
mod labels;
mod listing;
mod name_fields;
mod options;
pub(crate) mod pairing;
mod source;
mod survey;
mod walk;

pub(super) use channel_files::{MarkedName, SetKey, refuse_repeats};
pub(crate) use contents::Contents;
pub(super) use describe::describe;
pub(crate) use labels::{LabelFiles, LabelledFrame};
pub(crate) use listing::{is_candidate, is_hidden, list_files, some_of};
pub(crate) use options::FileOptions;
pub use options::FileStart;
pub(crate) use source::FileSource;
