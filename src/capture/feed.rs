//! What a source is given to do its work with.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::frame::{Buffer, Heap, Layout, Pool};
use crate::notice::Notices;
use crate::stop::Latch;

/// Lends a [`Source`](crate::Source) its buffers, and tells it when the run is ending.
pub struct Feed {
    pub(crate) pool: Pool,
    pub(crate) stop: Latch,
    pub(crate) notices: Notices,
}

impl Feed {
    /// A buffer to write the next frame into. Waits while the pipeline is full.
    ///
    /// # Errors
    /// If the run is ending or memory has run out. Return the error from [`Source::next`](crate::Source::next).
    pub fn buffer(&self, layout: Layout) -> Result<Buffer> {
        self.pool.lend()?.buffer(layout)
    }

    /// Whether the run is ending.
    pub fn is_stopped(&self) -> bool {
        self.stop.is_raised()
    }

    /// Waits for `duration`.
    ///
    /// # Errors
    /// As soon as the run is ending. Return the error from [`Source::next`](crate::Source::next).
    pub fn sleep(&self, duration: Duration) -> Result<()> {
        const A_CENTURY: Duration = Duration::from_secs(100 * 365 * 86_400);
        self.sleep_until(Instant::now() + duration.min(A_CENTURY))
    }

    pub(crate) fn sleep_until(&self, deadline: Instant) -> Result<()> {
        if self.stop.wait_until(deadline) { Err(Error::stopped()) } else { Ok(()) }
    }

    /// A feed of ordinary memory, for reading frames outside a run.
    pub(crate) fn detached(notices: Notices) -> Self {
        Self { pool: scratch_pool(), stop: Latch::default(), notices }
    }

    /// The same feed with other memory, so that the parts of a frame do not use up the run's buffers.
    pub(crate) fn with_pool(&self, pool: &Pool) -> Self {
        Self { pool: pool.clone(), stop: self.stop.clone(), notices: self.notices.clone() }
    }
}

/// Ordinary memory that is reused, and never makes anybody wait.
pub(crate) fn scratch_pool() -> Pool {
    Pool::unbounded(Arc::new(Heap))
}
