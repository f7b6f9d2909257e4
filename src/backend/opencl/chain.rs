//! Turns a chain of steps into kernel launches.

use opencl3::types::CL_NON_BLOCKING;

use super::device::Device;
use super::handle::{Handle, failed};
use super::kernel::{Argument, KernelExtent, Memory, View, choice};
use super::slot::Slot;
use crate::backend::{ChainOutput, Snapshot};
use crate::error::{Error, Result};
use crate::frame::Extent;
use crate::plan::{Chain, Gather, Morph, Operand, Program, Select, Step, Tap, Test};

/// The `HEADER_` words of `common.cl`.
#[derive(Clone, Copy)]
pub(super) struct Header([u32; 1]);

pub(super) const HEADER_BYTES: usize = size_of::<Header>();

/// How many mask words each work-item of `count` sums.
const WORDS_PER_COUNTER: usize = 4;

impl Header {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(bytemuck::pod_read_unaligned(bytes))
    }

    pub fn fill(self, output: &mut ChainOutput) {
        let [pixels] = self.0;
        output.pixels = pixels.into();
    }
}

/// Says why, if `slots` frames of this program do not fit on the device.
pub(super) fn check_fit(device: &Device, program: &Program, slots: usize) -> Result<()> {
    let extent = program.extent();
    let mask_bytes = 8 * extent.words();
    let steps = || program.chains.iter().flat_map(|chain| &chain.steps);
    let has_plane = steps().any(|step| step.writes() == Some(Operand::Plane));
    let buffers = [
        program.layout.byte_len,
        mask_bytes,
        mask_bytes,
        usize::from(has_plane) * 2 * extent.pixels(),
    ];
    let info = &device.info;
    // Kernels number a mask's bytes in 32 bits.
    if mask_bytes < 1 << 31
        && buffers.iter().all(|&len| len as u64 <= info.largest_buffer_bytes)
        && (slots * buffers.iter().sum::<usize>()) as u64 <= info.memory_bytes
    {
        return Ok(());
    }
    Err(Error::device(format!(
        "{} cannot hold {slots} frames of {}: it has {} MiB, in buffers of up to {} MiB",
        info.name,
        program.layout,
        info.memory_bytes >> 20,
        info.largest_buffer_bytes >> 20
    )))
}

impl Slot {
    /// # Safety
    /// `frame` must hold a frame of the program's layout. The snapshots that this adds to `output`
    /// must be kept, untouched, until the queue has drained.
    pub(super) unsafe fn enqueue_chain(
        &mut self,
        frame: Memory,
        program: &Program,
        chain: &Chain,
        output: &mut ChainOutput,
    ) -> Result<()> {
        let header = self.space.header.memory(&self.device, HEADER_BYTES)?;
        let extent = program.extent();
        let mut steps = Launcher {
            slot: self,
            frame,
            view: program.into(),
            extent,
            size: extent.into(),
            header,
        };
        for step in &chain.steps {
            match step {
                Step::Extract(select) => steps.extract(*select),
                Step::Classify(test) => steps.classify(test),
                Step::Morph(step) => steps.morph(step),
                Step::Tap(tap) => steps.tap(*tap, output),
            }?;
        }
        steps.count()
    }
}

/// Enqueues the steps of one chain. It exists only inside `enqueue_chain`, under its contract.
struct Launcher<'a> {
    slot: &'a mut Slot,
    frame: Memory,
    view: View,
    extent: Extent,
    /// `extent`, as kernels take it.
    size: KernelExtent,
    header: Memory,
}

impl Launcher<'_> {
    fn launch(
        &mut self,
        name: &'static str,
        items: usize,
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        let Slot { device, queue, kernels, .. } = self.slot;
        // SAFETY: every caller lists the kernel's arguments as `kernels/` declares them, with
        // buffers reserved for this extent, and a frame whose layout was checked against its
        // length. The tests run each kernel in a simulator that checks every access.
        unsafe { kernels.launch(device, queue, name, items, arguments) }
    }

    fn plane(&mut self) -> Result<Memory> {
        self.slot.space.plane.memory(&self.slot.device, 2 * self.extent.pixels())
    }

    fn mask(&mut self) -> Result<Memory> {
        self.slot.space.mask.memory(&self.slot.device, 8 * self.extent.words())
    }

    /// The present mask, and the one that takes its place.
    fn next_mask(&mut self) -> Result<[Memory; 2]> {
        let input = self.mask()?;
        std::mem::swap(&mut self.slot.space.mask, &mut self.slot.space.spare_mask);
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
                let table = self.slot.device.constant(table, |table| bytes_of(table.words()))?;
                self.launch(
                    "classify_colors",
                    bytes,
                    &[&frame, &view, &size, &table, shift, &mask, &header],
                )
            }
        }
    }

    fn morph(&mut self, step: &Morph) -> Result<()> {
        let spans = self.slot.device.constant(&step.spans, |spans| {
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
        let Slot { device, queue, space, .. } = self.slot;
        let bytes = snapshot.bytes_mut();
        let buffer = match tap.operand {
            Operand::Plane => space.plane.reserve(device, bytes.len())?,
            Operand::Mask => space.mask.reserve(device, bytes.len())?,
        };
        // SAFETY: the bytes are on the heap, and the caller of `enqueue_chain` keeps them.
        unsafe { queue.enqueue_read_buffer(buffer, CL_NON_BLOCKING, 0, bytes, &[]) }
            .map(|event| drop(Handle::from(event)))
            .map_err(failed("read an image"))
    }
}

fn bytes_of<T: bytemuck::Pod>(values: &[T]) -> Vec<u8> {
    bytemuck::cast_slice(values).to_vec()
}
