//! Decides which of a source's frames make a z-stack.

mod by_metadata;
mod consecutive;
mod gathering;

pub(super) use by_metadata::StacksOfFile;
pub(super) use consecutive::ConsecutiveStacks;
