//! What the launches of every step share: the frames, the kernels and the device memory.

use super::device::Device;
use super::handle::Memory;
use super::kernel::{Argument, FrameView, KernelExtent, Kernels, Work};
use super::queue::{EventPlace, Queue};
use super::results::{Capacities, Staging};
use super::workspace::{GrowingBuffer, Workspace};
use crate::count::plan::Program;
use crate::error::Result;
use crate::frame::{Allocator, Extent};

/// Frames on the device, and what is to be done with them.
#[derive(Clone, Copy)]
pub(super) struct Batch<'a> {
    pub device: &'a Device,
    pub host: &'a dyn Allocator,
    pub queue: &'a Queue,
    pub pixels: Memory,
    pub frames: usize,
    pub program: &'a Program,
}

/// Enqueues the steps of one chain. It exists only inside `Runner::enqueue`, under its contract.
/// Its lengths and numbers of work-items are those of one frame.
pub(super) struct Launcher<'a> {
    pub batch: Batch<'a>,
    pub kernels: &'a mut Kernels,
    pub space: &'a mut Workspace,
    pub view: FrameView,
    pub extent: Extent,
    /// `extent`, as kernels take it.
    pub size: KernelExtent,
    pub header: Memory,
    pub capacities: Capacities,
}

impl Launcher<'_> {
    pub fn launch(
        &mut self,
        name: &'static str,
        work: impl Into<Work>,
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        let Batch { device, queue, frames, .. } = self.batch;
        // SAFETY: every caller lists the kernel's arguments as `kernels/` declares them, with
        // buffers reserved for this extent, and frames whose layout was checked against their
        // length. The tests run each kernel in a simulator that checks every access.
        unsafe { self.kernels.launch(device, queue, name, (work.into(), frames), arguments) }
    }

    /// `staging` must be a part of the results that the caller of `Runner::enqueue` keeps.
    pub fn read(
        &self,
        from: Memory,
        len: usize,
        staging: &mut Staging,
        done: EventPlace<'_>,
    ) -> Result<()> {
        let target = staging.target(self.batch.host, self.batch.frames * len)?;
        // SAFETY: `target` is on the heap or pinned, and is kept until the queue has drained.
        unsafe { self.batch.queue.read(from, target, done) }
    }

    pub fn memory(
        &mut self,
        which: fn(&mut Workspace) -> &mut GrowingBuffer,
        len: usize,
    ) -> Result<Memory> {
        which(self.space).memory(self.batch.device, self.batch.frames * len)
    }

    /// The same for memory that starts as zeros, and that kernels leave so.
    pub fn zeroed(
        &mut self,
        which: fn(&mut Workspace) -> &mut GrowingBuffer,
        len: usize,
    ) -> Result<Memory> {
        which(self.space).zeroed(self.batch.device, self.batch.frames * len)
    }

    pub fn plane(&mut self) -> Result<Memory> {
        self.memory(|space| &mut space.plane, 2 * self.extent.pixels())
    }

    pub fn spare_plane(&mut self, which: usize) -> Result<Memory> {
        let len = self.batch.frames * 2 * self.extent.pixels();
        self.space.spare_planes[which].memory(self.batch.device, len)
    }

    pub fn mask(&mut self) -> Result<Memory> {
        self.memory(|space| &mut space.mask, 8 * self.extent.words())
    }

    /// The present mask, and the one that takes its place.
    pub fn next_mask(&mut self) -> Result<[Memory; 2]> {
        let input = self.mask()?;
        std::mem::swap(&mut self.space.mask, &mut self.space.spare_mask);
        Ok([input, self.mask()?])
    }
}

pub(super) fn bytes_of<T: bytemuck::Pod>(values: &[T]) -> Vec<u8> {
    bytemuck::cast_slice(values).to_vec()
}
