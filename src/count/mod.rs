//! A frame in, objects out.

pub(crate) mod backend;
pub(crate) mod channel;
mod counted;
mod counter;
pub(crate) mod engine;
pub(crate) mod finish;
pub(crate) mod plan;

pub use counted::Counted;
pub use counter::Counter;
