//! Pinned host memory, which the device reads at the full speed of the link.

use std::ptr::NonNull;
use std::sync::Arc;

use opencl3::command_queue::CommandQueue;
use opencl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::CL_BLOCKING;

use super::device::{Device, DeviceBuffer};
use super::handle::{Handle, failed};
use crate::error::{Error, Result};
use crate::frame::{Allocator, Heap, HostMemory};

/// Pinning takes real memory at once, and a damaged header may claim any size.
const LARGEST_PINNED_BYTES: usize = 512 << 20;

pub(super) struct Pinner {
    queue: Arc<Handle<CommandQueue>>,
    device: Arc<Device>,
}

/// A buffer that stays mapped for its whole life, and that no kernel uses.
struct Pinned {
    start: NonNull<u8>,
    len: usize,
    buffer: DeviceBuffer,
    queue: Arc<Handle<CommandQueue>>,
}

// SAFETY: the mapping is plain memory that this value alone owns, like a `Box<[u8]>`.
unsafe impl Send for Pinned {}
// SAFETY: as above; a shared reference only reads.
unsafe impl Sync for Pinned {}

impl Pinner {
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        Ok(Self { queue: device.queue(0)?.into(), device: Arc::clone(device) })
    }

    fn pin(&self, len: usize) -> Result<Pinned> {
        let flags = CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR;
        // SAFETY: the driver allocates the host memory.
        let buffer = unsafe { self.device.buffer_with(flags, len, std::ptr::null()) }?;
        let (mut start, access) = (std::ptr::null_mut(), CL_MAP_READ | CL_MAP_WRITE);
        // SAFETY: the range is the whole buffer, and the call blocks until `start` is set.
        unsafe {
            self.queue.enqueue_map_buffer(&buffer, CL_BLOCKING, access, 0, len, &mut start, &[])
        }
        .map(Handle::from)
        .map_err(failed("pin memory"))?;
        let start = NonNull::new(start.cast::<u8>()).ok_or_else(|| Error::device("no mapping"))?;
        // SAFETY: the mapping is `len` writable bytes. They must be set before a slice is made.
        unsafe { start.write_bytes(0, len) };
        Ok(Pinned { start, len, buffer, queue: Arc::clone(&self.queue) })
    }
}

impl Allocator for Pinner {
    /// Falls back on ordinary memory, which is slower to upload but as good otherwise.
    fn allocate(&self, len: usize) -> Result<Box<dyn HostMemory>> {
        match (len <= LARGEST_PINNED_BYTES).then(|| self.pin(len)) {
            Some(Ok(pinned)) => Ok(Box::new(pinned)),
            _ => Heap.allocate(len),
        }
    }
}

impl HostMemory for Pinned {
    fn bytes(&self) -> &[u8] {
        // SAFETY: the mapping is initialised and lasts until `self` is dropped.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `bytes`, and `self` is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let start = self.start.as_ptr().cast();
        // SAFETY: `start` is this buffer's mapping, and no slice of it outlives `self`.
        let unmapped =
            unsafe { self.queue.enqueue_unmap_mem_object(self.buffer.get(), start, &[]) };
        let _ = unmapped.map(Handle::from).and_then(|event| event.wait());
    }
}
