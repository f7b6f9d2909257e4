//! Where the bytes of a frame come from: the heap, or a device's pinned memory.

use crate::error::{Error, Result};

/// A block of host memory whose address never changes.
pub(crate) trait HostMemory: Send + Sync {
    fn bytes(&self) -> &[u8];
    fn bytes_mut(&mut self) -> &mut [u8];
}

/// Makes the memory that a back end reads fastest. Any thread may call it.
pub(crate) trait Allocator: Send + Sync {
    /// At least `len` bytes.
    fn allocate(&self, len: usize) -> Result<Box<dyn HostMemory>>;
}

/// Ordinary memory.
pub(crate) struct Heap;

/// Devices that share the host's memory use it in place only if it is aligned like this.
const PAGE: usize = 4096;

struct HeapBlock {
    block: Vec<u8>,
    start: usize,
}

impl Allocator for Heap {
    fn allocate(&self, len: usize) -> Result<Box<dyn HostMemory>> {
        // Zeroed pages cost nothing until they are written, so a header that claims a huge frame
        // takes no real memory before its data turns out to be missing.
        let block = bytemuck::allocation::try_zeroed_vec::<u8>(len.next_multiple_of(64) + PAGE)
            .map_err(|()| Error::input(format!("no memory for a frame of {} MiB", len >> 20)))?;
        let start = block.as_ptr().addr().wrapping_neg() % PAGE;
        Ok(Box::new(HeapBlock { block, start }))
    }
}

impl HostMemory for HeapBlock {
    fn bytes(&self) -> &[u8] {
        &self.block[self.start..]
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.block[self.start..]
    }
}
