//! The three implementations of the steps: reference, CPU and OpenCL. They agree bit for bit.

#[cfg(test)]
mod agreement;
mod cases;
pub(crate) mod cpu;
pub(crate) mod opencl;
mod output;
pub(crate) mod reference;

use std::sync::Arc;

use serde::Serialize;

pub(crate) use output::{ChainOutput, Output, Snapshot};

use crate::count::plan::Program;
use crate::error::Result;
use crate::frame::{Allocator, Frame};

/// Runs programs on frames. Any thread may call it.
pub(crate) trait Backend: Send + Sync {
    fn info(&self) -> BackendInfo;

    /// The memory that frames should be in.
    fn allocator(&self) -> Arc<dyn Allocator>;

    /// How many frames keep it busy, given their program if that is known.
    fn depth(&self, program: Option<&Program>) -> usize;

    /// Says why, if this back end cannot hold what `program` needs.
    fn check(&self, program: &Program) -> Result<()>;

    /// Does all that would otherwise make the first frames slow.
    fn warm_up(&self, program: &Arc<Program>) -> Result<()>;

    /// Takes a job without waiting. Jobs complete on the back end's threads, in any order.
    fn submit(&self, job: Job);

    /// Runs one frame and waits for it, without holding up the jobs that were submitted.
    fn run(&self, frame: &Frame, program: &Arc<Program>) -> Result<Output>;
}

/// One frame on its way through a back end.
pub(crate) struct Job {
    pub frame: Frame,
    pub program: Arc<Program>,
    pub complete: Box<dyn FnOnce(Result<Output>) + Send>,
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct BackendInfo {
    /// `opencl` or `cpu`.
    pub backend: &'static str,
    pub device: String,
    /// `hit`, `miss` or `none`.
    pub kernel_cache: &'static str,
}
