//! What is kept to repeat or resume a run, and how a resumed run finds its place.

pub(super) mod earlier;
pub(super) mod older;
pub(super) mod provenance;
pub(super) mod run_file;
pub(super) mod start;
pub(super) mod tracks;
