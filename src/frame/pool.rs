//! The pool of host frames: reused memory, lent within a byte budget.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::{Allocator, Heap, HostMemory, Layout};
use crate::error::{Error, Result};

/// What a frame is taken to need until one has been seen.
const ASSUMED_FRAME_BYTES: usize = 32 << 20;

/// Lends frame buffers and takes them back. Any thread may use a clone.
#[derive(Clone)]
pub(crate) struct Pool(Arc<SharedPool>);

struct SharedPool {
    allocator: Arc<dyn Allocator>,
    most_frames: usize,
    budget_bytes: usize,
    state: Mutex<PoolState>,
    changed: Condvar,
}

struct PoolState {
    /// Used last in, first out, since the latest is the likeliest to be cached.
    idle: Vec<Box<dyn HostMemory>>,
    lent: usize,
    latest_frame_bytes: usize,
    extra_frames: usize,
    is_closed: bool,
}

impl Pool {
    /// Lends up to `most_frames` at a time, and fewer where they would exceed `budget_bytes`.
    pub fn new(allocator: Arc<dyn Allocator>, most_frames: usize, budget_bytes: usize) -> Self {
        let state = Mutex::new(PoolState {
            idle: Vec::new(),
            lent: 0,
            latest_frame_bytes: ASSUMED_FRAME_BYTES,
            extra_frames: 0,
            is_closed: false,
        });
        Self(Arc::new(SharedPool {
            allocator,
            most_frames,
            budget_bytes,
            state,
            changed: Condvar::new(),
        }))
    }

    /// A pool that never makes anybody wait.
    pub fn unbounded(allocator: Arc<dyn Allocator>) -> Self {
        Self::new(allocator, usize::MAX, usize::MAX)
    }

    /// Lends this many frames beyond its limits, whatever their size.
    pub fn widen(&self, extra_frames: usize) {
        self.0.state.lock().extra_frames = extra_frames;
    }

    /// Waits until a frame is free. Fails with `Stopped` once the pool is closed.
    pub fn lend(&self) -> Result<Loan> {
        let mut state = self.0.state.lock();
        while !state.is_closed && state.lent >= self.capacity(&state) {
            self.0.changed.wait(&mut state);
        }
        if state.is_closed {
            return Err(Error::stopped());
        }
        state.lent += 1;
        Ok(Loan { pool: self.clone() })
    }

    /// Waits until a frame is free or the pool is closed, and says whether that happened in time.
    pub fn wait_for_space(&self, timeout: Duration) -> bool {
        let is_full =
            |state: &mut PoolState| !state.is_closed && state.lent >= self.capacity(state);
        !self.0.changed.wait_while_for(&mut self.0.state.lock(), is_full, timeout).timed_out()
    }

    /// Allocates and touches `count` frames now, so that the first frames do not pay for it.
    pub fn stock(&self, layout: &Layout, count: usize) -> Result<()> {
        let count = count.min(self.0.budget_bytes / layout.byte_len);
        let buffers = (0..count.min(self.0.most_frames)).map(|_| {
            self.0.state.lock().latest_frame_bytes = layout.byte_len;
            let mut buffer = self.lend()?.buffer(layout.clone())?;
            buffer.bytes_mut().fill(0);
            Ok(buffer)
        });
        buffers.collect::<Result<Vec<_>>>().map(drop)
    }

    /// Memory like that of the frames, but outside the budget, for a driver to fill.
    pub fn allocate(&self, len: usize) -> Result<Box<dyn HostMemory>> {
        self.0.allocator.allocate(len)
    }

    /// Whether [`lend`](Self::lend) would have to wait.
    pub fn is_exhausted(&self) -> bool {
        let state = self.0.state.lock();
        state.lent >= self.capacity(&state)
    }

    /// Ends every wait for a loan, now and later.
    pub fn close(&self) {
        self.0.state.lock().is_closed = true;
        self.0.changed.notify_all();
    }

    /// Two frames are always allowed, so that reading one overlaps counting the other.
    fn capacity(&self, state: &PoolState) -> usize {
        (self.0.budget_bytes / state.latest_frame_bytes).max(2).min(self.0.most_frames)
            + state.extra_frames
    }

    fn memory(&self, len: usize) -> Result<Box<dyn HostMemory>> {
        let mut state = self.0.state.lock();
        if std::mem::replace(&mut state.latest_frame_bytes, len) > len {
            self.0.changed.notify_all();
        }
        let idle = state.idle.pop();
        drop(state);
        // A block that is far too large is replaced as well, or one huge frame among small ones
        // would keep its memory outside the budget for good.
        match idle.filter(|block| (len..=4 * len + (1 << 20)).contains(&block.bytes().len())) {
            Some(block) => Ok(block),
            None => self.0.allocator.allocate(len),
        }
    }
}

/// The right to one frame buffer, whose size is yet to be said.
pub struct Loan {
    pool: Pool,
}

impl Loan {
    /// A loan of ordinary memory that belongs to no run.
    pub(crate) fn unpooled() -> Self {
        let pool = Pool::unbounded(Arc::new(Heap));
        pool.0.state.lock().lent = 1;
        Self { pool }
    }

    /// A buffer for one frame of this layout. It holds whatever an earlier frame left there.
    ///
    /// # Errors
    /// If there is no memory for it.
    pub fn buffer(self, layout: Layout) -> Result<Buffer> {
        let layout = layout.checked()?;
        let memory = Some(self.pool.memory(layout.byte_len)?);
        Ok(Buffer { layout, memory, completeness: Completeness::Whole, loan: self })
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.pool.0.state.lock().lent -= 1;
        self.pool.0.changed.notify_one();
    }
}

/// Whether a file held all the pixels of a frame, or some were never written and are only filler.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub(crate) enum Completeness {
    Whole,
    Incomplete,
}

impl Completeness {
    pub fn incomplete_if(lacks_pixels: bool) -> Self {
        if lacks_pixels { Self::Incomplete } else { Self::Whole }
    }
}

/// A frame is whole only if all its parts are.
impl std::ops::BitAndAssign for Completeness {
    fn bitand_assign(&mut self, part: Self) {
        *self = if part == Self::Whole { *self } else { part };
    }
}

/// Lent memory for a source to write one frame into: pinned, where the device gains by it.
pub struct Buffer {
    layout: Layout,
    /// `None` only while the buffer is being dropped.
    memory: Option<Box<dyn HostMemory>>,
    pub(crate) completeness: Completeness,
    loan: Loan,
}

impl Buffer {
    /// The layout that the buffer was asked for with.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The [`Layout::byte_len`] bytes to fill.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        self.memory
            .as_mut()
            .map_or(&mut [], |memory| &mut memory.bytes_mut()[..self.layout.byte_len])
    }

    /// Swaps its memory with `other`, which came from [`Pool::allocate`], if both hold a frame and
    /// `least_len` bytes. Says whether it did.
    pub(crate) fn exchange(&mut self, other: &mut Box<dyn HostMemory>, least_len: usize) -> bool {
        let len = least_len.max(self.layout.byte_len);
        let own =
            self.memory.as_mut().filter(|own| own.bytes().len().min(other.bytes().len()) >= len);
        own.map(|own| std::mem::swap(own, other)).is_some()
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.padded_bytes()[..self.layout.byte_len]
    }

    pub(super) fn padded_bytes(&self) -> &[u8] {
        let block = self.memory.as_ref().map_or(&[][..], |memory| memory.bytes());
        &block[..self.layout.byte_len.next_multiple_of(64).min(block.len())]
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.loan.pool.0.state.lock().idle.extend(self.memory.take());
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::{ErrorKind, PixelFormat};

    #[derive(Default)]
    struct Counting(AtomicUsize);

    impl Allocator for Counting {
        fn allocate(&self, len: usize) -> Result<Box<dyn HostMemory>> {
            self.0.fetch_add(1, Ordering::Relaxed);
            Heap.allocate(len)
        }
    }

    fn gray(side: usize) -> Layout {
        Layout::new(side, side, PixelFormat::Gray8).unwrap()
    }

    #[test]
    fn memory_is_reused_until_a_frame_outgrows_it() {
        let allocator = Arc::new(Counting::default());
        let pool = Pool::new(allocator.clone(), 4, 1 << 30);
        for side in [100, 100, 90, 100] {
            assert_eq!(pool.lend().unwrap().buffer(gray(side)).unwrap().bytes().len(), side * side);
        }
        assert_eq!(allocator.0.load(Ordering::Relaxed), 1);
        pool.lend().unwrap().buffer(gray(200)).unwrap();
        assert_eq!(allocator.0.load(Ordering::Relaxed), 2);
    }

    #[test]
    fn the_budget_bounds_the_loans_and_closing_ends_the_wait() {
        let pool = Pool::new(Arc::new(Heap), 100, 30_000);
        let borrow = || {
            assert!(!pool.is_exhausted());
            pool.lend().unwrap().buffer(gray(100)).unwrap()
        };
        let mut held = vec![borrow(), borrow(), borrow()];
        assert!(pool.is_exhausted());
        held.pop();
        held.push(borrow());
        assert!(pool.is_exhausted());

        // The buffers are still held, so only closing can end this wait.
        let waiter = std::thread::spawn({
            let pool = pool.clone();
            move || pool.lend().err().map(|error| error.kind())
        });
        pool.close();
        assert_eq!(waiter.join().unwrap(), Some(ErrorKind::Stopped));
        held.clear();
        assert!(!pool.is_exhausted());
        assert!(pool.lend().is_err(), "a closed pool lends nothing");
    }
}
