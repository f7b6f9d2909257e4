//! A slot: the queue and device memory that a batch of frames uses from upload to readback.
//!
//! Each slot has its own in-order queue, so one batch's upload overlaps another's kernels, and no
//! queue ever waits for another's event. Transfers do not block and do not borrow their host
//! memory, so the slot holds that memory until its queue has drained.

use std::sync::Arc;
use std::time::{Duration, Instant};

use opencl3::event::Event;
use opencl3::memory::{CL_MEM_READ_ONLY, CL_MEM_USE_HOST_PTR, ClMem};

use super::chain::Runner;
use super::device::{Device, DeviceBuffer};
use super::handle::{Handle, Memory, failed};
use super::launcher::Batch;

use super::queue::Queue;
use super::results::Results;
use super::workspace::{GrowingBuffer, frame_stride};
use crate::count::backend::Output;
use crate::count::plan::Program;
use crate::error::{Error, Result};
use crate::frame::{Allocator, Frame};
use crate::metrics::{Stage, Timings};

/// What a slot holds while its frames are on the device.
struct ActiveBatch {
    /// Declared before the frames, whose memory it may wrap, and so dropped before them.
    wrapped_frame: Option<DeviceBuffer>,
    frames: Vec<Frame>,
    program: Arc<Program>,
    started: Instant,
    is_timed: bool,
    /// Of a timed batch: the first upload and, if there are several, the last.
    uploads: [Option<Handle<Event>>; 2],
    readback: Option<Handle<Event>>,
}

/// Used by one thread at a time, as it is passed from stage to stage.
pub(super) struct Slot {
    device: Arc<Device>,
    /// A plain one and a timed one, of which a batch uses one.
    queues: [Queue; 2],
    runner: Runner,
    frame_copies: GrowingBuffer,
    host: Arc<dyn Allocator>,
    /// One for each chain.
    results: Vec<Results>,
    active: Option<ActiveBatch>,
}

impl Slot {
    pub fn new(device: &Arc<Device>, host: &Arc<dyn Allocator>) -> Result<Self> {
        Ok(Self {
            device: Arc::clone(device),
            queues: [Queue::new(device, false)?, Queue::new(device, true)?],
            runner: Runner::default(),
            frame_copies: GrowingBuffer::default(),
            results: Vec::new(),
            host: Arc::clone(host),
            active: None,
        })
    }

    /// Starts to copy to the device what `program` reads of the frames, which are within its
    /// [`batch_limit`](super::workspace::batch_limit).
    pub fn upload(
        &mut self,
        frames: Vec<Frame>,
        program: &Arc<Program>,
        is_timed: bool,
    ) -> Result<()> {
        self.drain();
        let queue = &self.queues[usize::from(is_timed)];
        let ActiveBatch { wrapped_frame, frames, uploads: [first, last], .. } =
            self.active.insert(ActiveBatch {
                wrapped_frame: None,
                frames,
                program: Arc::clone(program),
                started: Instant::now(),
                is_timed,
                uploads: [None, None],
                readback: None,
            });
        if let ([frame], true) = (&frames[..], self.device.info.shares_host_memory) {
            let (bytes, flags) = (frame.padded_bytes(), CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR);
            // SAFETY: the active batch keeps the frame, unchanged, for longer than the buffer.
            let buffer = unsafe { self.device.buffer_with(flags, bytes.len(), bytes.as_ptr()) }?;
            *wrapped_frame = Some(buffer);
            return if is_timed { queue.mark(first) } else { Ok(()) };
        }
        let (stride, span) = (frame_stride(&program.layout), program.layout.span(&program.window));
        let copies = self.frame_copies.memory(&self.device, frames.len() * stride)?;
        for (index, frame) in frames.iter().enumerate() {
            let event = match index {
                0 if is_timed => Some(&mut *first),
                _ if is_timed && index + 1 == frames.len() => Some(&mut *last),
                _ => None,
            };
            let bytes = &frame.bytes()[span.clone()];
            // SAFETY: the active batch keeps the frame until the queue has drained.
            unsafe { queue.write(copies, index * stride + span.start, bytes, event) }?;
        }
        queue.flush()
    }

    /// Enqueues all the steps and the reading of their results, without waiting for anything.
    pub fn compute(&mut self) -> Result<()> {
        let active = self.active.as_mut().expect("frames are uploaded first");
        let (program, frames) = (&*active.program, active.frames.len());
        let pixels = match &active.wrapped_frame {
            Some(buffer) => Memory(buffer.get()),
            None => self.frame_copies.memory(&self.device, 0)?,
        };
        let queue = &self.queues[usize::from(active.is_timed)];
        let batch =
            Batch { device: &self.device, host: &*self.host, queue, pixels, frames, program };
        self.results.resize_with(program.chains.len(), Results::default);
        for (index, (chain, results)) in program.chains.iter().zip(&mut self.results).enumerate() {
            let done = (index + 1 == program.chains.len()).then_some(&mut active.readback);
            // SAFETY: `pixels` are the uploaded frames, and the slot keeps the results until it
            // has drained.
            unsafe { self.runner.enqueue(batch, chain, results, done) }?;
        }
        queue.flush()
    }

    pub fn is_computing(&self) -> bool {
        self.active.as_ref().is_some_and(|active| active.readback.is_some())
    }

    /// Waits for each frame's results. The slot is then free for the next batch.
    pub fn read_back(&mut self) -> Result<Vec<Output>> {
        // A list that overflows hides how long the later ones would be, and a chain has five.
        // Too few rounds of merging do the same, and so do a model's tiles if they are too small,
        // and a vote that is left undecided.
        for _ in 0..=8 {
            let Some(active @ ActiveBatch { readback: Some(readback), .. }) = &self.active else {
                unreachable!("frames are computed first");
            };
            readback.wait().map_err(failed("count a frame"))?;
            let frames = active.frames.len();
            let is_whole = self.results.iter().all(|results| results.is_whole(frames));
            let outputs = is_whole.then(|| active.outputs(&self.results));
            self.results.iter_mut().for_each(|results| results.adapt(frames, is_whole));
            if let Some(outputs) = outputs {
                self.active = None;
                return Ok(outputs);
            }
            self.compute()?;
        }
        Err(Error::device("the OpenCL device gives other counts each time"))
    }

    /// Lets go of frames that failed on their way, once the device can no longer touch them.
    pub fn drain(&mut self) {
        if let Some(active) = self.active.take() {
            self.queues[usize::from(active.is_timed)].drain();
            // Kernels that never ran may have left memory that should be zeros uncleared.
            self.runner = Runner::default();
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.drain();
    }
}

impl ActiveBatch {
    fn outputs(&self, results: &[Results]) -> Vec<Output> {
        let (frames, extent) = (self.frames.len(), self.program.extent());
        let timings = self.device_timings().unwrap_or_default();
        let output = |frame| {
            let chains = self.program.chains.iter().zip(results);
            let chains =
                chains.map(|(chain, results)| results.unpack(chain, extent, frame, frames));
            Output { chains: chains.collect(), started: self.started, timings }
        };
        (0..frames).map(output).collect()
    }

    /// The stages by the device's own clock, since the host does not wait between them.
    fn device_timings(&self) -> Option<Timings> {
        let (first, readback) = (self.uploads[0].as_ref()?, self.readback.as_ref()?);
        let stamps = [
            first.profiling_command_start().ok()?,
            self.uploads[1].as_ref().unwrap_or(first).profiling_command_end().ok()?,
            readback.profiling_command_start().ok()?,
            readback.profiling_command_end().ok()?,
        ];
        let mut timings = Timings::default();
        for (stage, pair) in
            [Stage::Upload, Stage::Compute, Stage::Readback].into_iter().zip(stamps.windows(2))
        {
            timings.set(stage, Duration::from_nanos(pair[1].saturating_sub(pair[0])));
        }
        Some(timings)
    }
}
