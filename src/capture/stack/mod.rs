//! Makes one frame of the planes of a z-stack: the whole stack, or its projection.

mod assembly;
mod projection;
mod reduction;

pub(crate) use assembly::{Assembly, assemble};
pub(crate) use reduction::Reduction;
