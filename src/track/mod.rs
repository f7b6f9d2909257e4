//! The work that needs frames in order: following objects from one frame to the next.
//!
//! `cells`, `crossings` and `grid` import nothing else of the crate, so that the benchmarks can
//! include them without their being public.

pub(crate) mod cells;
pub(crate) mod crossings;
mod grid;
pub(crate) mod positions;

/// In pixels a frame.
pub(crate) const DEFAULT_MAX_STEP: f64 = 30.0;
