//! A slot: the queue and device memory that one frame uses from upload to readback.
//!
//! Each slot has its own in-order queue, so one frame's upload overlaps another's kernels, and no
//! queue ever waits for another's event. Transfers do not block and do not borrow their host
//! memory, so the slot holds that memory until its queue has drained.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use opencl3::command_queue::CL_QUEUE_PROFILING_ENABLE;
use opencl3::event::Event;
use opencl3::memory::{CL_MEM_READ_ONLY, CL_MEM_USE_HOST_PTR, ClMem};
use opencl3::types::CL_NON_BLOCKING;

use super::chain::{Assignment, Runner};
use super::device::{Device, DeviceBuffer};
use super::handle::{Handle, failed};
use super::kernel::{Kernels, Memory};
use super::results::Results;
use super::workspace::{Growing, Workspace};
use crate::backend::{ChainOutput, Output};
use crate::error::{Error, Result};
use crate::frame::{Allocator, Frame};
use crate::metrics::{Stage, Timings};
use crate::plan::Program;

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
    device: Arc<Device>,
    runner: Runner,
    /// Whether kernels read frames where they lie in host memory.
    in_place: bool,
    frame_copy: Growing,
    host: Arc<dyn Allocator>,
    /// One for each chain.
    results: Vec<Results>,
    visit: Option<Visit>,
}

impl Slot {
    pub fn new(device: &Arc<Device>, host: Arc<dyn Allocator>, in_place: bool) -> Result<Self> {
        Ok(Self {
            device: Arc::clone(device),
            runner: Runner {
                queue: device.queue(CL_QUEUE_PROFILING_ENABLE)?,
                kernels: Kernels::default(),
                space: Workspace::default(),
            },
            in_place,
            frame_copy: Growing::default(),
            results: Vec::new(),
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
                    self.runner.queue.get(),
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
            unsafe {
                self.runner.queue.enqueue_write_buffer(copy, CL_NON_BLOCKING, offset, bytes, &[])
            }
        };
        visit.upload = Some(event.map_err(failed("upload a frame"))?.into());
        self.runner.queue.flush().map_err(failed("upload a frame"))
    }

    /// Enqueues all the steps and the reading of their results, without waiting for anything.
    pub fn compute(&mut self, program: &Program) -> Result<()> {
        let mut visit = self.visit.take().expect("a frame is uploaded first");
        let enqueued = self.enqueue(program, &mut visit);
        self.visit = Some(visit);
        enqueued.and(self.runner.queue.flush().map_err(failed("start the kernels")))
    }

    fn enqueue(&mut self, program: &Program, visit: &mut Visit) -> Result<()> {
        let frame = match &visit.wrapped_frame {
            Some(buffer) => Memory(buffer.get()),
            None => self.frame_copy.memory(&self.device, program.layout.byte_len)?,
        };
        self.results.resize_with(program.chains.len(), Results::default);
        visit.chains = program.chains.iter().map(|_| ChainOutput::default()).collect();
        for ((chain, output), results) in
            program.chains.iter().zip(&mut visit.chains).zip(&mut self.results)
        {
            let work = Assignment { frame, program, chain, output, results };
            // SAFETY: `frame` is the uploaded frame, and the slot keeps the rest until it has drained.
            visit.readback = Some(unsafe { self.runner.enqueue(&self.device, &*self.host, work) }?);
        }
        Ok(())
    }

    /// Waits for the results. The slot is then free for the next frame.
    pub fn read_back(&mut self, program: &Program) -> Result<Output> {
        // A list that overflows hides how long the later ones would be, and a chain has three.
        for _ in 0..=3 {
            let Some(Visit {
                upload: Some(upload), readback: Some(readback), chains, started, ..
            }) = &mut self.visit
            else {
                unreachable!("a frame is computed first");
            };
            readback.wait().map_err(failed("count a frame"))?;
            let mut all_fit = true;
            for ((chain, output), results) in
                program.chains.iter().zip(&mut *chains).zip(&mut self.results)
            {
                all_fit &= results.unpack(chain, output);
            }
            if all_fit {
                let timings = device_timings(upload, readback).unwrap_or_default();
                let output = Output { chains: std::mem::take(chains), started: *started, timings };
                self.results.iter_mut().for_each(Results::fit_to_latest);
                self.visit = None;
                return Ok(output);
            }
            self.compute(program)?;
        }
        Err(Error::device("the OpenCL device gives other counts each time"))
    }

    /// Lets go of a frame that failed on its way, once the device can no longer touch it.
    pub fn drain(&mut self) {
        if self.visit.is_some() {
            let _ = self.runner.queue.finish();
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
