//! Where the bytes of a frame come from: the heap, or a device's pinned memory.

use memmap2::MmapMut;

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

/// Makes space for `len` items in all. Lists that grow with a frame get it here, since `Vec` ends
/// the process when memory runs out.
#[inline]
pub(crate) fn reserve<T>(list: &mut Vec<T>, len: usize) -> Result<()> {
    list.try_reserve(len.saturating_sub(list.len())).map_err(|_| out_of_memory::<T>(len))
}

/// Collects about `len` items, or says that there is no memory for them.
pub(crate) fn collected<T>(len: usize, items: impl Iterator<Item = T>) -> Result<Vec<T>> {
    let mut list = Vec::new();
    reserve(&mut list, len)?;
    list.extend(items);
    Ok(list)
}

/// Zeros, which take no real memory until they are written.
pub(crate) fn zeros<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::allocation::try_zeroed_vec(len).map_err(|()| out_of_memory::<T>(len))
}

#[cold]
fn out_of_memory<T>(len: usize) -> Error {
    Error::device(format!(
        "out of memory: counting this frame needs {} MiB more. Use fewer --threads, or a smaller --roi",
        (len * size_of::<T>()).div_ceil(1 << 20)
    ))
}

/// Ordinary memory.
pub(crate) struct Heap;

/// Whole pages, as devices that share the host's memory need if they are to use it in place.
struct Pages(MmapMut);

impl Allocator for Heap {
    fn allocate(&self, len: usize) -> Result<Box<dyn HostMemory>> {
        // Pages cost nothing until they are written, so a header that claims a huge frame takes no
        // real memory before its data turns out to be missing.
        let pages = MmapMut::map_anon(len.max(1).next_multiple_of(64))
            .map_err(|_| Error::input(format!("no memory for a frame of {} MiB", len >> 20)))?;
        // A frame in huge pages is read in two thirds of the time. Small ones serve as well.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        Ok(Box::new(Pages(pages)))
    }
}

impl HostMemory for Pages {
    fn bytes(&self) -> &[u8] {
        &self.0
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}
