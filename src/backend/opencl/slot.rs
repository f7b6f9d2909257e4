//! A slot: the queue and device memory that one frame uses from upload to readback.
//!
//! Each slot has its own in-order queue, so one frame's upload overlaps another's kernels, and no
//! queue ever waits for another's event. Transfers do not block and do not borrow their host
//! memory, so the slot holds that memory until its queue has drained.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::event::Event;
use opencl3::memory::{CL_MEM_READ_ONLY, CL_MEM_USE_HOST_PTR, ClMem};
use opencl3::types::CL_NON_BLOCKING;

use super::chain::{HEADER_BYTES, Header};
use super::device::{Device, DeviceBuffer};
use super::handle::{Handle, failed};
use super::kernel::{Kernels, Memory};
use crate::backend::{ChainOutput, Output};
use crate::error::Result;
use crate::frame::{Allocator, Frame, HostMemory};
use crate::metrics::{Stage, Timings};
use crate::plan::Program;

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
}

/// What the steps work in.
#[derive(Default)]
pub(super) struct Workspace {
    pub plane: Growing,
    pub mask: Growing,
    pub spare_mask: Growing,
    pub header: Growing,
}

/// What a slot holds while its frame is on the device.
struct Visit {
    /// Declared before the frame, whose memory it may wrap, and so dropped before it.
    wrapped_frame: Option<DeviceBuffer>,
    frame: Frame,
    started: Instant,
    upload: Option<Handle<Event>>,
    readback: Option<Handle<Event>>,
    chains: Vec<ChainOutput>,
}

/// Used by one thread at a time, as it is passed from stage to stage.
pub(super) struct Slot {
    pub device: Arc<Device>,
    pub queue: Handle<CommandQueue>,
    pub kernels: Kernels,
    pub space: Workspace,
    /// Whether kernels read frames where they lie in host memory.
    in_place: bool,
    frame_copy: Growing,
    host: Arc<dyn Allocator>,
    headers: Box<dyn HostMemory>,
    visit: Option<Visit>,
}

impl Slot {
    pub fn new(device: &Arc<Device>, host: Arc<dyn Allocator>, in_place: bool) -> Result<Self> {
        Ok(Self {
            device: Arc::clone(device),
            queue: device.queue(CL_QUEUE_PROFILING_ENABLE)?,
            kernels: Kernels::default(),
            space: Workspace::default(),
            in_place,
            frame_copy: Growing::default(),
            headers: host.allocate(HEADER_BYTES)?,
            host,
            visit: None,
        })
    }

    /// Starts to copy these bytes of the frame to the device.
    pub fn upload(&mut self, frame: &Frame, span: Range<usize>) -> Result<()> {
        self.drain();
        let visit = self.visit.insert(Visit {
            wrapped_frame: None,
            frame: frame.clone(),
            started: Instant::now(),
            upload: None,
            readback: None,
            chains: Vec::new(),
        });
        let event = if self.in_place {
            let (bytes, flags) =
                (visit.frame.padded_bytes(), CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR);
            // SAFETY: the visit keeps the frame, unchanged, for longer than the buffer.
            let buffer = unsafe { self.device.buffer_with(flags, bytes.len(), bytes.as_ptr()) }?;
            visit.wrapped_frame = Some(buffer);
            // SAFETY: a marker touches no memory. It only tells when the kernels could start.
            unsafe {
                cl3::command_queue::enqueue_marker_with_wait_list(
                    self.queue.get(),
                    0,
                    std::ptr::null(),
                )
            }
            .map(Event::new)
            .map_err(Into::into)
        } else {
            let copy = self.frame_copy.reserve(&self.device, frame.bytes().len())?;
            let (offset, bytes) = (span.start, &visit.frame.bytes()[span]);
            // SAFETY: the visit keeps the frame until the queue has drained.
            unsafe { self.queue.enqueue_write_buffer(copy, CL_NON_BLOCKING, offset, bytes, &[]) }
        };
        visit.upload = Some(event.map_err(failed("upload a frame"))?.into());
        self.queue.flush().map_err(failed("upload a frame"))
    }

    /// Enqueues all the steps and the reading of their results, without waiting for anything.
    pub fn compute(&mut self, program: &Program) -> Result<()> {
        let mut visit = self.visit.take().expect("a frame is uploaded first");
        let enqueued = self.enqueue(program, &mut visit);
        self.visit = Some(visit);
        enqueued.and(self.queue.flush().map_err(failed("start the kernels")))
    }

    fn enqueue(&mut self, program: &Program, visit: &mut Visit) -> Result<()> {
        let frame = match &visit.wrapped_frame {
            Some(buffer) => Memory(buffer.get()),
            None => self.frame_copy.memory(&self.device, program.layout.byte_len)?,
        };
        if self.headers.bytes().len() < program.chains.len() * HEADER_BYTES {
            self.headers = self.host.allocate(program.chains.len() * HEADER_BYTES)?;
        }
        visit.chains.resize_with(program.chains.len(), ChainOutput::default);
        for (index, (chain, output)) in program.chains.iter().zip(&mut visit.chains).enumerate() {
            // SAFETY: `frame` holds a frame of the program's layout, and the visit keeps `output`.
            unsafe { self.enqueue_chain(frame, program, chain, output) }?;
            let header = self.space.header.reserve(&self.device, HEADER_BYTES)?;
            let host = &mut self.headers.bytes_mut()[index * HEADER_BYTES..][..HEADER_BYTES];
            // SAFETY: the headers are left alone until the queue has drained.
            let event =
                unsafe { self.queue.enqueue_read_buffer(header, CL_NON_BLOCKING, 0, host, &[]) };
            visit.readback = Some(event.map_err(failed("read a result"))?.into());
        }
        Ok(())
    }

    /// Waits for the results. The slot is then free for the next frame.
    pub fn read_back(&mut self) -> Result<Output> {
        let visit = self.visit.as_ref().expect("a frame is computed first");
        let (Some(upload), Some(readback)) = (&visit.upload, &visit.readback) else {
            unreachable!("a frame is computed first");
        };
        readback.wait().map_err(failed("count a frame"))?;
        let timings = device_timings(upload, readback).unwrap_or_default();
        let Visit { started, mut chains, .. } = self.visit.take().expect("seen above");
        for (chain, bytes) in chains.iter_mut().zip(self.headers.bytes().chunks_exact(HEADER_BYTES))
        {
            Header::from_bytes(bytes).fill(chain);
        }
        Ok(Output { chains, started, timings })
    }

    /// Lets go of a frame that failed on its way, once the device can no longer touch it.
    pub fn drain(&mut self) {
        if self.visit.is_some() {
            let _ = self.queue.finish();
            self.visit = None;
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.drain();
    }
}

/// The stages by the device's own clock, since the host does not wait between them.
fn device_timings(upload: &Event, readback: &Event) -> opencl3::Result<Timings> {
    let stamps = [
        upload.profiling_command_start()?,
        upload.profiling_command_end()?,
        readback.profiling_command_start()?,
        readback.profiling_command_end()?,
    ];
    let mut timings = Timings::default();
    for (stage, pair) in
        [Stage::Upload, Stage::Compute, Stage::Readback].into_iter().zip(stamps.windows(2))
    {
        timings.set(stage, Duration::from_nanos(pair[1].saturating_sub(pair[0])));
    }
    Ok(timings)
}
