//! Turns a chain of steps into kernel launches.

use super::kernel::{Kernels, choice};
use super::launcher::{Batch, Launcher, bytes_of};
use super::queue::EventPlace;
use super::results::{Results, Staging};
use super::workspace::Workspace;
use crate::count::plan::{Chain, Gather, Morph, Narrow, Operand, Paint, Select, Step, Test};
use crate::error::Result;

/// How many mask words each work-item of `count` sums.
const WORDS_PER_COUNTER: usize = 4;

/// The kernels and the device memory with which a slot runs steps.
#[derive(Default)]
pub(super) struct Runner {
    kernels: Kernels,
    space: Workspace,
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
                Step::Narrow(step) => steps.narrow(step),
                Step::Correct(step) => steps.correct(step),
                Step::Smooth(step) => steps.smooth(step),
                Step::TopHat(step) => steps.top_hat(*step),
                Step::Normalize(step) => steps.normalize(*step),
                Step::FindDepth(step) => steps.find_depth(step),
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
        match &chain.label {
            Some(step) => steps.label(chain, step, results),
            None => steps.count(),
        }?;
        steps.read(header, table_bytes, &mut results.tables, done)
    }
}

impl Launcher<'_> {
    fn extract(&mut self, select: Select) -> Result<()> {
        let (frame, view, size) = (self.batch.pixels, self.view, self.size);
        let plane = self.plane()?;
        self.launch(
            "extract",
            8 * self.extent.words(),
            &[&frame, &view, &size, &choice(select), &plane],
        )
    }

    fn narrow(&mut self, step: &Narrow) -> Result<()> {
        let (frame, view, size, plane) = (self.batch.pixels, self.view, self.size, self.plane()?);
        let by = [step.limits[0], step.limits[1], step.blank().into(), step.exponent as u32];
        self.launch(
            "narrow",
            self.extent.pixels(),
            &[&frame, &view, &size, &choice(step.select), &by, &(step.offset as u64), &plane],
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
