//! The device memory that one frame's steps work in.

use opencl3::memory::{CL_MEM_COPY_HOST_PTR, CL_MEM_READ_WRITE, ClMem};

use super::device::{Device, DeviceBuffer};
use super::discover::DeviceInfo;
use super::handle::Memory;
use crate::count::plan::{Operand, Program, Step};
use crate::error::{Error, Result};
use crate::frame::Layout;

/// Frames that wait together go through the kernels together, since a launch costs the driver
/// about as long as the link takes for 300 kB. Beyond these limits that gains nothing.
const MOST_BATCH_FRAMES: usize = 16;
const MOST_BATCH_BYTES: usize = 12 << 20;

/// Device memory that grows to what the frames need.
#[derive(Default)]
pub(super) struct GrowingBuffer(Option<(DeviceBuffer, usize)>);

impl GrowingBuffer {
    /// GrowingBuffer loses the contents. The driver keeps the old memory until queued work is done.
    pub fn memory(&mut self, device: &Device, len: usize) -> Result<Memory> {
        self.kept_or_made(len, || device.buffer(len.max(1)))
    }

    /// Memory that starts as zeros, and that kernels leave so.
    pub fn zeroed(&mut self, device: &Device, len: usize) -> Result<Memory> {
        self.kept_or_made(len, || {
            let (zeros, flags) = (vec![0; len], CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR);
            // SAFETY: the bytes are copied before the call returns.
            unsafe { device.buffer_with(flags, len, zeros.as_ptr()) }
        })
    }

    fn kept_or_made(
        &mut self,
        len: usize,
        make: impl FnOnce() -> Result<DeviceBuffer>,
    ) -> Result<Memory> {
        let kept = self.0.take().filter(|(_, capacity)| *capacity >= len);
        let (buffer, _) = self.0.insert(kept.map_or_else(|| make().map(|new| (new, len)), Ok)?);
        Ok(Memory(buffer.get()))
    }
}

#[derive(Default)]
pub(super) struct Workspace {
    pub plane: GrowingBuffer,
    pub spare_planes: [GrowingBuffer; 2],
    pub histogram: GrowingBuffer,
    pub running_sums: GrowingBuffer,
    pub cells: GrowingBuffer,
    pub cell_counts: GrowingBuffer,
    pub spans: GrowingBuffer,
    pub corners: GrowingBuffer,
    /// A stack's slices, and the depth that is found in them.
    pub sheets: [GrowingBuffer; 2],
    pub votes: GrowingBuffer,
    pub activations: Vec<GrowingBuffer>,
    pub mask: GrowingBuffer,
    pub spare_mask: GrowingBuffer,
    pub rows: GrowingBuffer,
    pub runs: GrowingBuffer,
    pub parents: GrowingBuffer,
    pub notes: GrowingBuffer,
    pub distances: GrowingBuffer,
    pub far_columns: GrowingBuffer,
    /// Each pixel's basin.
    pub basins: GrowingBuffer,
    pub basin_table: GrowingBuffer,
    pub basin_parents: GrowingBuffer,
    pub passes: GrowingBuffer,
    pub measures: GrowingBuffer,
    pub overlay: GrowingBuffer,
    /// The headers, and the tables of objects after them.
    pub header: GrowingBuffer,
}

/// The bytes from one frame of a batch to the next.
pub(super) fn frame_stride(layout: &Layout) -> usize {
    layout.byte_len.next_multiple_of(256)
}

/// How many frames of this program a slot takes at once. Frames that are read in place lie
/// apart, and a model may resample each frame to another size.
pub(super) fn batch_limit(device: &DeviceInfo, program: &Program) -> usize {
    let most = if device.shares_host_memory || program.models().next().is_some() {
        1
    } else {
        MOST_BATCH_FRAMES
    };
    (MOST_BATCH_BYTES / frame_stride(&program.layout)).clamp(1, most)
}

/// Says why, if `slots` frames of this program do not fit on the device.
pub(super) fn check_fit(device: &DeviceInfo, program: &Program, slots: usize) -> Result<()> {
    let extent = program.extent();
    let planes = program.chains.iter().flat_map(|chain| &chain.steps).map(|step| match step {
        Step::TopHat(_) => 3,
        Step::Smooth(_) | Step::FindDepth(_) => 2,
        other => usize::from(other.writes() == Some(Operand::Plane)),
    });
    let is_split =
        program.chains.iter().flat_map(|chain| &chain.label).any(|it| it.split.is_some());
    let frames = batch_limit(device, program);
    let (mask_bytes, plane_bytes) = (frames * 8 * extent.words(), frames * 2 * extent.pixels());
    let mut buffers = vec![
        (1, frames * frame_stride(&program.layout)),
        (2, mask_bytes),
        (planes.max().unwrap_or(0).max(2 * usize::from(is_split)), plane_bytes),
        (2 * usize::from(is_split), 2 * plane_bytes),
    ];
    for step in program.models() {
        for network in [&step.model.cells, &step.model.size] {
            let quad_bytes = network.longest_tile(step.tile_side).pow(2);
            buffers.extend(network.buffer_quads().into_iter().map(|quads| (1, quads * quad_bytes)));
        }
    }
    let slot_bytes: usize = buffers.iter().map(|(count, len)| count * len).sum();
    // Kernels number a mask's bytes in 32 bits.
    if mask_bytes < 1 << 31
        && buffers
            .iter()
            .all(|&(count, len)| count == 0 || len as u64 <= device.largest_buffer_bytes)
        && (slots * slot_bytes) as u64 <= device.memory_bytes
    {
        return Ok(());
    }
    Err(Error::device(format!(
        "{} cannot hold {slots} frames of {}: it has {} MiB, in buffers of up to {} MiB",
        device.name,
        program.layout,
        device.memory_bytes >> 20,
        device.largest_buffer_bytes >> 20
    )))
}
