//! The device memory that one frame's steps work in.

use opencl3::memory::{CL_MEM_COPY_HOST_PTR, CL_MEM_READ_WRITE, ClMem};

use super::DeviceInfo;
use super::device::{Device, DeviceBuffer};
use super::kernel::Memory;
use crate::error::{Error, Result};
use crate::plan::{Operand, Program, Step};

/// Device memory that grows to what the frames need.
#[derive(Default)]
pub(super) struct Growing(Option<(DeviceBuffer, usize)>);

impl Growing {
    /// Growing loses the contents. The driver keeps the old memory until queued work is done.
    pub fn reserve(&mut self, device: &Device, len: usize) -> Result<&mut DeviceBuffer> {
        let kept = self.0.take().filter(|(_, capacity)| *capacity >= len);
        let buffer = match kept {
            Some(kept) => kept,
            None => (device.buffer(len.max(1))?, len),
        };
        Ok(&mut self.0.insert(buffer).0)
    }

    pub fn memory(&mut self, device: &Device, len: usize) -> Result<Memory> {
        Ok(Memory(self.reserve(device, len)?.get()))
    }

    /// Memory of one fixed length that starts as zeros, and that kernels leave so.
    pub fn zeroed_once(&mut self, device: &Device, len: usize) -> Result<Memory> {
        if self.0.is_none() {
            let (zeros, flags) = (vec![0; len], CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR);
            // SAFETY: the bytes are copied before the call returns.
            self.0 = Some((unsafe { device.buffer_with(flags, len, zeros.as_ptr()) }?, len));
        }
        self.memory(device, len)
    }
}

#[derive(Default)]
pub(super) struct Workspace {
    pub plane: Growing,
    pub spare_planes: [Growing; 2],
    pub histogram: Growing,
    pub running_sums: Growing,
    pub mask: Growing,
    pub spare_mask: Growing,
    pub rows: Growing,
    pub runs: Growing,
    pub parents: Growing,
    pub notes: Growing,
    /// The header, and the table of objects after it.
    pub header: Growing,
}

/// Says why, if `slots` frames of this program do not fit on the device.
pub(super) fn check_fit(device: &DeviceInfo, program: &Program, slots: usize) -> Result<()> {
    let extent = program.extent();
    let planes = program.chains.iter().flat_map(|chain| &chain.steps).map(|step| match step {
        Step::TopHat(_) => 3,
        Step::Smooth(_) => 2,
        other => usize::from(other.writes() == Some(Operand::Plane)),
    });
    let (mask_bytes, plane_bytes) = (8 * extent.words(), 2 * extent.pixels());
    let buffers =
        [(1, program.layout.byte_len), (2, mask_bytes), (planes.max().unwrap_or(0), plane_bytes)];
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
