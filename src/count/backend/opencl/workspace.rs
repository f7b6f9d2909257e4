//! The device memory that one frame's steps work in.

use opencl3::memory::{CL_MEM_COPY_HOST_PTR, CL_MEM_READ_WRITE, ClMem};

use super::device::{Device, DeviceBuffer};
use super::discover::DeviceInfo;
use super::handle::Memory;
use crate::count::plan::model::Resampling;
use crate::count::plan::{Operand, Program, Step};
use crate::error::{Error, Result};
use crate::frame::Layout;
use crate::settings::Diameter;

/// Frames that wait together go through the kernels together, since a launch costs the driver
/// about as long as the link takes for 300 kB. Beyond these limits that gains nothing.
const MOST_BATCH_FRAMES: usize = 16;
const MOST_BATCH_BYTES: usize = 12 << 20;
/// A split or a model takes dozens of launches, many of which one frame cannot fill a device with.
const MOST_LONG_BATCH_BYTES: usize = 32 << 20;

/// Device memory that grows to what the frames need.
#[derive(Default)]
pub(super) struct GrowingBuffer(Option<(DeviceBuffer, usize)>);

impl GrowingBuffer {
    /// Growing loses the contents. The driver keeps the old memory until queued work is done.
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
    /// Which blocks of a network's input are computed.
    pub live_blocks: GrowingBuffer,
    pub activations: Vec<GrowingBuffer>,
    pub mask: GrowingBuffer,
    pub spare_mask: GrowingBuffer,
    pub rows: GrowingBuffer,
    pub runs: GrowingBuffer,
    pub parents: GrowingBuffer,
    pub notes: GrowingBuffer,
    pub distances: GrowingBuffer,
    pub far_columns: GrowingBuffer,
    /// Each pixel's steepest neighbour, and its basin.
    pub uphill: GrowingBuffer,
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
/// apart, and a model cuts each stack into slices of its own.
pub(super) fn batch_limit(device: &DeviceInfo, program: &Program) -> usize {
    let has_model = program.models().next().is_some();
    if device.shares_host_memory || has_model && program.extent().depth > 1 {
        return 1;
    }
    let bytes = if is_long(program) { MOST_LONG_BATCH_BYTES } else { MOST_BATCH_BYTES };
    // A batch takes no more than a sixteenth of the device's memory.
    let fitting = device.memory_bytes / 16 / total_bytes(&frame_buffers(program)) as u64;
    (bytes / frame_stride(&program.layout)).min(fitting as usize).clamp(1, MOST_BATCH_FRAMES)
}

/// Whether it takes dozens of launches.
pub(super) fn is_long(program: &Program) -> bool {
    program.models().next().is_some() || is_split(program)
}

fn is_split(program: &Program) -> bool {
    program.chains.iter().flat_map(|chain| &chain.label).any(|it| it.split.is_some())
}

fn total_bytes(buffers: &[(usize, usize)]) -> usize {
    buffers.iter().map(|(count, len)| count * len).sum()
}

/// The large buffers that one frame may need: how many there are of each length.
fn frame_buffers(program: &Program) -> Vec<(usize, usize)> {
    let extent = program.extent();
    let planes = program.chains.iter().flat_map(|chain| &chain.steps).map(|step| match step {
        Step::TopHat(_) => 3,
        Step::Smooth(_) | Step::FindDepth(_) => 2,
        other => usize::from(other.writes() == Some(Operand::Plane)),
    });
    let (splits, plane_bytes) = (usize::from(is_split(program)), 2 * extent.pixels());
    let mut buffers = vec![
        (1, frame_stride(&program.layout)),
        (2, 8 * extent.words()),
        (planes.max().unwrap_or(0).max(2 * splits), plane_bytes),
        (3 * splits, 2 * plane_bytes),
    ];
    for (step, model) in program.models().map(|step| (step, &step.model)) {
        let least = model.step_for(step.diameter.unwrap_or(*Diameter::PIXELS.start()));
        for (network, resampling) in [(&model.cells, least), (&model.size, model.size_step)] {
            let side = |len| match (network.longest_tile(step.tile_side), extent.depth) {
                (longest, 1) => longest.min(Resampling { len, step: resampling }.resampled_len()),
                (longest, _) => longest,
            };
            let quad_bytes = side(extent.width) * side(extent.height);
            buffers.extend(network.buffer_quads().into_iter().map(|quads| (1, quads * quad_bytes)));
        }
    }
    buffers
}

/// Says why, if `slots` frames of this program do not fit on the device.
pub(super) fn check_fit(device: &DeviceInfo, program: &Program, slots: usize) -> Result<()> {
    let (frames, buffers) = (batch_limit(device, program), frame_buffers(program));
    let is_allowed = |len: usize| (frames * len) as u64 <= device.largest_buffer_bytes;
    // Kernels number a mask's bytes in 32 bits.
    if frames * 8 * program.extent().words() < 1 << 31
        && buffers.iter().all(|&(count, len)| count == 0 || is_allowed(len))
        && (slots * frames * total_bytes(&buffers)) as u64 <= device.memory_bytes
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
