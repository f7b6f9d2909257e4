//! Measures the link alone, which is the most that the OpenCL back end can reach.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use opencl3::types::CL_NON_BLOCKING;

use super::device::Device;
use super::discover::DeviceInfo;
use super::handle::{Handle, failed};
use super::pinned::Pinner;
use crate::error::Result;
use crate::frame::{Allocator, Frame};

/// Enough that the link never waits for the host.
const QUEUED_UPLOADS: usize = 8;

/// How many of `frames` the device takes from pinned memory each second, doing nothing else.
pub(crate) fn uploads_per_second(
    info: &DeviceInfo,
    frames: &[Frame],
    time: Duration,
) -> Result<f64> {
    let device = Arc::new(Device::open(info)?);
    let pinner = Pinner::new(&device)?;
    let len = frames[0].bytes().len();
    let mut pinned = Vec::new();
    for frame in frames {
        let mut memory = pinner.allocate(len)?;
        memory.bytes_mut()[..len].copy_from_slice(frame.bytes());
        pinned.push(memory);
    }
    let (queue, mut target) = (device.queue(0)?, device.buffer(len)?);

    let mut upload_for = |time: Duration| {
        let (start, mut count, mut queued) = (Instant::now(), 0_u32, VecDeque::new());
        for memory in pinned.iter().cycle().take_while(|_| start.elapsed() < time) {
            let bytes = &memory.bytes()[..len];
            // SAFETY: `pinned` is kept until the queue has finished, below.
            let event =
                unsafe { queue.enqueue_write_buffer(&mut target, CL_NON_BLOCKING, 0, bytes, &[]) }?;
            queued.push_back(Handle::from(event));
            queue.flush()?;
            count += 1;
            if queued.len() == QUEUED_UPLOADS {
                queued.pop_front().map(|oldest| oldest.wait()).transpose()?;
            }
        }
        queue.finish()?;
        Ok(f64::from(count) / start.elapsed().as_secs_f64())
    };
    let rate = upload_for(time / 10).and_then(|_warm_up| upload_for(time));
    queue.finish().and(rate).map_err(failed("upload a frame"))
}
