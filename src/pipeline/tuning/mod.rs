//! What the live view can see and change while a run goes on.

pub(super) mod compiler;
pub(super) mod latest_frame;
mod pass;
pub(super) mod player;
pub(super) mod reader;
pub(super) mod schedule;
pub(super) mod viewport;
