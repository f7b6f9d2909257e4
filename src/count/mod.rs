//! A frame in, objects out.

pub(crate) mod backend;
pub(crate) mod engine;
pub(crate) mod finish;
pub(crate) mod loader;
pub(crate) mod plan;
