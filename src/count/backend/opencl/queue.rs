//! An in-order queue whose commands do not block.
//!
//! It calls the driver itself, because `opencl3` asks for an event with every command, and making
//! one can cost more than the command.

use std::ptr::{null, null_mut};

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::error_codes::{CL_SUCCESS, ClError, DLOPEN_FUNCTION_NOT_AVAILABLE};
use opencl3::event::Event;
use opencl3::kernel::Kernel;
use opencl3::types::{CL_NON_BLOCKING, cl_event};

use super::device::Device;
use super::handle::{Handle, Memory, failed};

use crate::error::Result;

pub(super) struct Queue(Handle<CommandQueue>);

/// Where a command leaves its event, if that is wanted.
pub(super) type EventPlace<'a> = Option<&'a mut Option<Handle<Event>>>;

/// Calls one of the driver's `clEnqueue` functions, with nothing to wait for.
macro_rules! enqueue {
    ($queue:expr, $place:expr, $function:ident($($argument:expr),*)) => {{
        let (place, mut event): (EventPlace<'_>, cl_event) = ($place, null_mut());
        let target = if place.is_some() { &raw mut event } else { null_mut() };
        let driver = cl3::load_library().as_ref().ok();
        let call = |driver: &cl3::OpenClRuntime| {
            driver.$function($queue.0.get(), $($argument,)* 0, null(), target)
        };
        match driver.and_then(call) {
            Some(CL_SUCCESS) => {
                place.into_iter().for_each(|place| *place = Some(Event::new(event).into()));
                Ok(())
            }
            code => Err(ClError(code.unwrap_or(DLOPEN_FUNCTION_NOT_AVAILABLE))),
        }
    }};
}

impl Queue {
    /// The events of a timed queue tell when the device began and ended their commands.
    pub fn new(device: &Device, is_timed: bool) -> Result<Self> {
        device.queue(if is_timed { CL_QUEUE_PROFILING_ENABLE } else { 0 }).map(Self)
    }

    /// # Safety
    /// `bytes` must be kept, unchanged, until the queue has drained.
    pub unsafe fn write(
        &self,
        to: Memory,
        offset: usize,
        bytes: &[u8],
        event: EventPlace<'_>,
    ) -> Result<()> {
        let (len, from) = (bytes.len(), bytes.as_ptr().cast());
        enqueue!(self, event, clEnqueueWriteBuffer(to.0, CL_NON_BLOCKING, offset, len, from))
            .map_err(failed("upload a frame"))
    }

    /// # Safety
    /// `target` must be kept, untouched, until the queue has drained.
    pub unsafe fn read(
        &self,
        from: Memory,
        target: &mut [u8],
        event: EventPlace<'_>,
    ) -> Result<()> {
        let (len, to) = (target.len(), target.as_mut_ptr().cast());
        enqueue!(self, event, clEnqueueReadBuffer(from.0, CL_NON_BLOCKING, 0, len, to))
            .map_err(failed("read a result"))
    }

    /// Starts `items` work-items for each of `frames`, in work-groups of `group`.
    ///
    /// # Safety
    /// The kernel's arguments must be set, with buffers as large as it takes them to be.
    pub unsafe fn launch(
        &self,
        kernel: &Kernel,
        [items, frames]: [usize; 2],
        group: usize,
    ) -> Result<(), ClError> {
        let (global, local) = ([items, frames], [group, 1]);
        let (global, local) = (global.as_ptr(), local.as_ptr());
        enqueue!(self, None, clEnqueueNDRangeKernel(kernel.get(), 2, null(), global, local))
    }

    /// A command that does nothing but give an event.
    pub fn mark(&self, event: &mut Option<Handle<Event>>) -> Result<()> {
        enqueue!(self, Some(event), clEnqueueMarkerWithWaitList()).map_err(failed("start a frame"))
    }

    pub fn flush(&self) -> Result<()> {
        self.0.flush().map_err(failed("start its work"))
    }

    /// Waits until the device is done with every command, or lost.
    pub fn drain(&self) {
        let _ = self.0.finish();
    }
}
