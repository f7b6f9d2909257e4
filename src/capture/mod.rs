//! A frame on its way in. File formats, cameras and sources all yield a [`Capture`], and take their
//! buffers from a [`Feed`].

mod content;
mod feed;
mod origin;
mod part;
mod stack;

pub use content::Capture;
pub(crate) use content::{Content, Gap, StoredPixels, Ticket};
pub use feed::Feed;
pub(crate) use feed::scratch_pool;
pub(crate) use origin::{Origin, Place, Step, join_outages};
pub(crate) use part::FramePart;
pub(crate) use stack::{Assembly, Reduction, assemble};
