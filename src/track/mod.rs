//! The work that needs frames in order: following objects from one frame to the next.

pub(crate) mod crossings;
