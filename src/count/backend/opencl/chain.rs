//! Turns a chain of steps into kernel launches.

use super::device::Device;
use super::kernel::{Argument, KernelExtent, Kernels, Memory, View, choice};
use super::queue::{EventPlace, Queue};
use super::results::{Capacities, RUN_BYTES, Results, Staging};
use super::workspace::{Growing, Workspace};
use crate::count::plan::{Chain, Gather, Morph, Operand, Paint, Program, Select, Step, Test};
use crate::error::Result;
use crate::frame::{Allocator, Extent};

/// How many mask words each work-item of `count` sums.
const WORDS_PER_COUNTER: usize = 4;

/// A slot's means to run steps.
#[derive(Default)]
pub(super) struct Runner {
    kernels: Kernels,
    space: Workspace,
}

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

impl Runner {
    /// `done` gets the event of the last read.
    ///
    /// # Safety
    /// The batch's `pixels` must hold its frames, in its program's layout. `results` must be kept,
    /// untouched, until the queue has drained.
    pub unsafe fn enqueue(
        &mut self,
        batch: Batch<'_>,
        chain: &Chain,
        results: &mut Results,
        done: EventPlace<'_>,
    ) -> Result<()> {
        let extent = batch.program.extent();
        results.prepare(chain, extent);
        let table_bytes = results.table_bytes(chain);
        let header = self.space.header.memory(batch.device, batch.frames * table_bytes)?;
        let mut steps = Launcher {
            batch,
            kernels: &mut self.kernels,
            space: &mut self.space,
            view: batch.program.into(),
            extent,
            size: extent.into(),
            header,
            capacities: results.capacities,
        };
        for (step, image) in chain.steps.iter().zip(&mut results.images) {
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
                Step::Tap(tap) => steps.tap(tap.operand, image),
                Step::Paint(step) => steps.paint(*step, image),
            }?;
        }
        match chain.label {
            Some(step) => steps.label(step),
            None => steps.count(),
        }?;
        if chain.label.is_some_and(|label| label.keep_runs) {
            let len = RUN_BYTES * results.capacities.runs;
            let runs = steps.memory(|space| &mut space.runs, len)?;
            steps.read(runs, len, &mut results.runs, None)?;
        }
        steps.read(header, table_bytes, &mut results.tables, done)
    }
}

/// Enqueues the steps of one chain. It exists only inside [`Runner::enqueue`], under its contract.
/// Its lengths and numbers of work-items are those of one frame.
pub(super) struct Launcher<'a> {
    pub batch: Batch<'a>,
    kernels: &'a mut Kernels,
    pub space: &'a mut Workspace,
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
        let Batch { device, queue, frames, .. } = self.batch;
        // SAFETY: every caller lists the kernel's arguments as `kernels/` declares them, with
        // buffers reserved for this extent, and frames whose layout was checked against their
        // length. The tests run each kernel in a simulator that checks every access.
        unsafe { self.kernels.launch(device, queue, name, [items, frames], arguments) }
    }

    /// `staging` must be a part of the results that the caller of [`Runner::enqueue`] keeps.
    fn read(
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
        which: fn(&mut Workspace) -> &mut Growing,
        len: usize,
    ) -> Result<Memory> {
        which(self.space).memory(self.batch.device, self.batch.frames * len)
    }

    pub fn plane(&mut self) -> Result<Memory> {
        self.memory(|space| &mut space.plane, 2 * self.extent.pixels())
    }

    pub fn mask(&mut self) -> Result<Memory> {
        self.memory(|space| &mut space.mask, 8 * self.extent.words())
    }

    /// The present mask, and the one that takes its place.
    fn next_mask(&mut self) -> Result<[Memory; 2]> {
        let input = self.mask()?;
        std::mem::swap(&mut self.space.mask, &mut self.space.spare_mask);
        Ok([input, self.mask()?])
    }

    fn extract(&mut self, select: Select) -> Result<()> {
        let (frame, view, size) = (self.batch.pixels, self.view, self.size);
        let plane = self.plane()?;
        self.launch(
            "extract",
            self.extent.pixels(),
            &[&frame, &view, &size, &choice(select), &plane],
        )
    }

    fn classify(&mut self, test: &Test) -> Result<()> {
        let (frame, view, size, header) = (self.batch.pixels, self.view, self.size, self.header);
        let (mask, bytes) = (self.mask()?, 8 * self.extent.words());
        match test {
            Test::Range { select, keys } => self.launch(
                "classify_range",
                bytes,
                &[&frame, &view, &size, &choice(*select), &keys.low, &keys.high, &mask, &header],
            ),
            Test::Colors { table, shift } => {
                let table = self.batch.device.constant(table, |table| bytes_of(table.words()))?;
                self.launch(
                    "classify_colors",
                    bytes,
                    &[&frame, &view, &size, &table, shift, &mask, &header],
                )
            }
        }
    }

    fn morph(&mut self, step: &Morph) -> Result<()> {
        let spans = self.batch.device.constant(&step.spans, |spans| {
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

    fn tap(&mut self, operand: Operand, image: &mut Staging) -> Result<()> {
        let (memory, len) = match operand {
            Operand::Plane => (self.plane()?, 2 * self.extent.pixels()),
            Operand::Mask => (self.mask()?, 8 * self.extent.words()),
        };
        self.read(memory, len, image, None)
    }

    fn paint(&mut self, step: Paint, image: &mut Staging) -> Result<()> {
        let (mask, size, pixels) =
            (self.mask()?, self.size, self.extent.width * self.extent.height);
        let overlay = self.memory(|space| &mut space.overlay, 4 * pixels)?;
        let [fill, edge] = [step.fill, step.edge].map(u32::from_le_bytes);
        self.launch("paint", pixels, &[&mask, &size, &fill, &edge, &overlay])?;
        self.read(overlay, 4 * pixels, image, None)
    }
}

pub(super) fn bytes_of<T: bytemuck::Pod>(values: &[T]) -> Vec<u8> {
    bytemuck::cast_slice(values).to_vec()
}
