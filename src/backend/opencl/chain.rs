//! Turns a chain of steps into kernel launches.

use opencl3::command_queue::CommandQueue;
use opencl3::event::Event;
use opencl3::types::CL_NON_BLOCKING;

use super::device::{Device, DeviceBuffer};
use super::handle::{Handle, failed};
use super::kernel::{Argument, KernelExtent, Kernels, Memory, View, choice};
use super::results::{Capacities, Results};
use super::workspace::Workspace;
use crate::backend::{ChainOutput, Snapshot};
use crate::error::Result;
use crate::frame::{Allocator, Extent};
use crate::plan::{Chain, Gather, Morph, Operand, Program, Select, Step, Tap, Test};

/// How many mask words each work-item of `count` sums.
const WORDS_PER_COUNTER: usize = 4;

/// A slot's means to run steps.
pub(super) struct Runner {
    pub queue: Handle<CommandQueue>,
    pub kernels: Kernels,
    pub space: Workspace,
}

/// What one chain works on, and where its results go.
pub(super) struct Assignment<'a> {
    pub frame: Memory,
    pub program: &'a Program,
    pub chain: &'a Chain,
    pub output: &'a mut ChainOutput,
    pub results: &'a mut Results,
}

impl Runner {
    /// Gives the event of the last read.
    ///
    /// # Safety
    /// The assignment's `frame` must hold a frame of its program's layout. Its `output` and
    /// `results` must be kept, untouched, until the queue has drained.
    pub unsafe fn enqueue(
        &mut self,
        device: &Device,
        host: &dyn Allocator,
        work: Assignment<'_>,
    ) -> Result<Handle<Event>> {
        let Assignment { frame, program, chain, output, results } = work;
        let extent = program.extent();
        results.prepare(extent);
        let header = self.space.header.memory(device, results.lengths(chain)[0])?;
        let Self { queue, kernels, space } = self;
        let (view, size, capacities) = (program.into(), extent.into(), results.capacities);
        let mut steps = Launcher {
            device,
            queue,
            kernels,
            space,
            frame,
            view,
            extent,
            size,
            header,
            capacities,
        };
        for step in &chain.steps {
            match step {
                Step::Extract(select) => steps.extract(*select),
                Step::Correct(step) => steps.correct(step),
                Step::Smooth(step) => steps.smooth(step),
                Step::TopHat(step) => steps.top_hat(*step),
                Step::Threshold(keys) => steps.threshold(*keys),
                Step::AutoThreshold(step) => steps.auto_threshold(*step),
                Step::Lookup(table) => steps.lookup(table),
                Step::Classify(test) => steps.classify(test),
                Step::Morph(step) => steps.morph(step),
                Step::FillHoles => steps.fill_holes(),
                Step::Tap(tap) => steps.tap(*tap, output),
            }?;
        }
        match chain.label {
            Some(step) => steps.label(step),
            None => steps.count(),
        }?;
        let [table, runs] = results.targets(chain, host)?;
        if !runs.is_empty() {
            read(queue, space.runs.reserve(device, runs.len())?, runs)?;
        }
        read(queue, space.header.reserve(device, table.len())?, table)
    }
}

/// Only for the memory that the caller of [`Runner::enqueue`] has promised to keep.
fn read(queue: &CommandQueue, buffer: &DeviceBuffer, target: &mut [u8]) -> Result<Handle<Event>> {
    // SAFETY: `target` is on the heap or pinned, and is kept until the queue has drained.
    let event = unsafe { queue.enqueue_read_buffer(buffer, CL_NON_BLOCKING, 0, target, &[]) };
    event.map(Handle::from).map_err(failed("read a result"))
}

/// Enqueues the steps of one chain. It exists only inside [`Runner::enqueue`], under its contract.
pub(super) struct Launcher<'a> {
    pub device: &'a Device,
    queue: &'a CommandQueue,
    kernels: &'a mut Kernels,
    pub space: &'a mut Workspace,
    frame: Memory,
    view: View,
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
        items: usize,
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        // SAFETY: every caller lists the kernel's arguments as `kernels/` declares them, with
        // buffers reserved for this extent, and a frame whose layout was checked against its
        // length. The tests run each kernel in a simulator that checks every access.
        unsafe { self.kernels.launch(self.device, self.queue, name, items, arguments) }
    }

    pub fn plane(&mut self) -> Result<Memory> {
        self.space.plane.memory(self.device, 2 * self.extent.pixels())
    }

    pub fn mask(&mut self) -> Result<Memory> {
        self.space.mask.memory(self.device, 8 * self.extent.words())
    }

    /// The present mask, and the one that takes its place.
    fn next_mask(&mut self) -> Result<[Memory; 2]> {
        let input = self.mask()?;
        std::mem::swap(&mut self.space.mask, &mut self.space.spare_mask);
        Ok([input, self.mask()?])
    }

    fn extract(&mut self, select: Select) -> Result<()> {
        let Self { frame, view, size, .. } = *self;
        let plane = self.plane()?;
        self.launch(
            "extract",
            self.extent.pixels(),
            &[&frame, &view, &size, &choice(select), &plane],
        )
    }

    fn classify(&mut self, test: &Test) -> Result<()> {
        let Self { frame, view, size, header, .. } = *self;
        let (mask, bytes) = (self.mask()?, 8 * self.extent.words());
        match test {
            Test::Range { select, keys } => self.launch(
                "classify_range",
                bytes,
                &[&frame, &view, &size, &choice(*select), &keys.low, &keys.high, &mask, &header],
            ),
            Test::Colors { table, shift } => {
                let table = self.device.constant(table, |table| bytes_of(table.words()))?;
                self.launch(
                    "classify_colors",
                    bytes,
                    &[&frame, &view, &size, &table, shift, &mask, &header],
                )
            }
        }
    }

    fn morph(&mut self, step: &Morph) -> Result<()> {
        let spans = self.device.constant(&step.spans, |spans| {
            spans.iter().flat_map(|span| bytes_of(&[span.dx, span.dy, span.dz, span.len])).collect()
        })?;
        let all_bits = |is_set| if is_set { u64::MAX } else { 0 };
        let (flip, outside) = (all_bits(step.gather == Gather::All), all_bits(step.outside));
        let ([input, output], size, count) =
            (self.next_mask()?, self.size, step.spans.len() as u32);
        self.launch(
            "morph",
            self.extent.words(),
            &[&input, &size, &spans, &count, &flip, &outside, &output],
        )
    }

    fn count(&mut self) -> Result<()> {
        let (mask, header, words) = (self.mask()?, self.header, self.extent.words());
        self.launch("count", words.div_ceil(WORDS_PER_COUNTER), &[&mask, &(words as u32), &header])
    }

    fn tap(&mut self, tap: Tap, output: &mut ChainOutput) -> Result<()> {
        output.taps.push((tap.purpose, Snapshot::blank(tap.operand, self.extent)));
        let (_, snapshot) = output.taps.last_mut().expect("just added");
        let bytes = snapshot.bytes_mut();
        let buffer = match tap.operand {
            Operand::Plane => &mut self.space.plane,
            Operand::Mask => &mut self.space.mask,
        };
        read(self.queue, buffer.reserve(self.device, bytes.len())?, bytes).map(drop)
    }
}

pub(super) fn bytes_of<T: bytemuck::Pod>(values: &[T]) -> Vec<u8> {
    bytemuck::cast_slice(values).to_vec()
}
