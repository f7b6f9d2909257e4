//! The native back end: vector code, chosen for the processor at run time.
//!
//! Each worker takes a whole frame. A large frame that is alone is cut into bands of rows instead.
//! Functions that hold vector loops are `#[inline(always)]`, so that each is compiled into every
//! `dispatch!` arm with that arm's instructions.

mod activations;
mod bands;
mod canvas;
mod classify;
mod colors;
mod convolve;
mod distance;
mod gather;
mod histogram;
mod interpolate;
mod levels;
mod load;
mod measure;
mod model;
mod morph;
mod objects;
mod paint;
mod plane;
mod prefetch;
mod resample;
mod split;
mod top_hat;

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Instant;

use fearless_simd::{Level, dispatch};
use parking_lot::Mutex;

use self::bands::{BandPool, Bands};
pub(crate) use self::histogram::brightest;
pub(crate) use self::measure::read_values;
use super::{Backend, BackendInfo, ChainOutput, Job, Output, Snapshot};
use crate::count::plan::{Chain, Operand, Program, Purpose, Step, Tap, Test};
use crate::error::{Result, contain_panic};
use crate::frame::{Allocator, Frame, Heap, Mask, Plane};
use crate::metrics::{Stage, Timings};
use crate::workers::Workers;

pub(crate) struct Cpu(Arc<SharedCpu>);

struct SharedCpu {
    level: Level,
    workers: Workers,
    band_pool: BandPool,
    /// For frames that come alone. Each may come to another worker, whose own buffers would be cold.
    lone_buffers: Mutex<Buffers>,
}

/// A worker's images, kept from frame to frame.
#[derive(Default)]
struct Buffers {
    plane: Plane,
    spare_plane: Plane,

    mask: Mask,
    spare_mask: Mask,
    activations: Vec<activations::Activations>,
}

thread_local! {
    static WORKSPACE: RefCell<Buffers> = RefCell::default();
}

impl Cpu {
    pub fn new(workers: Workers) -> Self {
        let band_pool = BandPool(workers.clone());
        Self(Arc::new(SharedCpu {
            level: Level::new(),
            workers,
            band_pool,
            lone_buffers: Mutex::default(),
        }))
    }

    pub fn describe(threads: usize) -> String {
        let level = levels().last().map_or("", |(name, _)| name);
        format!("CPU ({level}, {threads} thread{})", if threads == 1 { "" } else { "s" })
    }
}

/// The instruction sets that this processor has, from the oldest to the one in use.
fn levels() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let levels = [
        ("SSE2", best.as_sse2().map(Level::Sse2)),
        ("SSE4.2", best.as_sse4_2().map(Level::Sse4_2)),
        ("AVX2", best.as_avx2().map(Level::Avx2)),
        ("AVX-512", best.as_avx512().map(Level::Avx512)),
    ];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let levels = [(if cfg!(target_arch = "aarch64") { "NEON" } else { "portable" }, Some(best))];
    levels.into_iter().filter_map(|(name, level)| Some((name, level?))).collect()
}

impl Backend for Cpu {
    fn info(&self) -> BackendInfo {
        let device = Self::describe(self.0.workers.count());
        BackendInfo { backend: "cpu", device, kernel_cache: "none" }
    }

    fn allocator(&self) -> Arc<dyn Allocator> {
        Arc::new(Heap)
    }

    fn depth(&self, _: Option<&Program>) -> usize {
        // The waiting frames bridge the time that capture needs to wake and send more.
        let threads = self.0.workers.count();
        threads + threads.div_ceil(2)
    }

    fn check(&self, _: &Program) -> Result<()> {
        Ok(())
    }

    fn warm_up(&self, _: &Arc<Program>) -> Result<()> {
        Ok(())
    }

    fn submit(&self, job: Job) {
        let cpu = Arc::clone(&self.0);
        self.0.workers.run(move || {
            let Job { frame, program, complete } = job;
            // Were a few frames to take a core each, the next would never find the others idle.
            let is_alone = cpu.workers.unfinished() <= (cpu.workers.count() / 4).max(1);
            let output =
                contain_panic("the CPU back end", || cpu.count(&frame, &program, is_alone));
            drop(frame);
            complete(output);
        });
    }

    fn run(&self, frame: &Frame, program: &Arc<Program>) -> Result<Output> {
        let is_alone = self.0.workers.unfinished() == 0;
        contain_panic("the CPU back end", || self.0.count(frame, program, is_alone))
    }
}

impl SharedCpu {
    fn count(&self, frame: &Frame, program: &Program, is_alone: bool) -> Result<Output> {
        let started = Instant::now();
        let bands = self.band_pool.bands(self.level, program, is_alone);
        let chains = match (bands.count > 1).then(|| self.lone_buffers.try_lock()).flatten() {
            Some(mut buffers) => run_with(&bands, frame, program, &mut buffers),
            None => run(&bands, frame, program),
        }?;
        let mut timings = Timings::default();
        timings.set(Stage::Compute, started.elapsed());
        Ok(Output { chains, started, timings })
    }
}

/// Runs a program on the calling thread.
pub(crate) fn run_here(frame: &Frame, program: &Program) -> Result<Vec<ChainOutput>> {
    run(&Bands::whole(Level::new()), frame, program)
}

fn run(bands: &Bands<'_>, frame: &Frame, program: &Program) -> Result<Vec<ChainOutput>> {
    WORKSPACE.with_borrow_mut(|space| run_with(bands, frame, program, space))
}

fn run_with(
    bands: &Bands<'_>,
    frame: &Frame,
    program: &Program,
    space: &mut Buffers,
) -> Result<Vec<ChainOutput>> {
    let outputs = program.chains.iter().map(|chain| run_chain(bands, frame, program, chain, space));
    bands.enter(|| outputs.collect())
}

fn run_chain(
    bands: &Bands<'_>,
    frame: &Frame,
    program: &Program,
    chain: &Chain,
    space: &mut Buffers,
) -> Result<ChainOutput> {
    let Buffers { plane, spare_plane, mask, spare_mask, activations } = space;
    let mut output = ChainOutput::default();
    let mut steps = &chain.steps[..];
    // A plane that only a threshold would read is not made, which saves its time and its memory.
    if let [Step::Extract(select), Step::AutoThreshold(step), rest @ ..] = steps
        && !rest.iter().any(|step| matches!(step, Step::Tap(Tap { operand: Operand::Plane, .. })))
    {
        let found = step.choose_without_blank(histogram::of_frame(bands, frame, program, *select));
        let test = Test::Range { select: *select, keys: step.keys(found) };
        classify::classify(bands, frame, program, &test, mask)?;
        (output.threshold, steps) = (Some(found), rest);
    }
    // These two steps can read their keys in the frame itself.
    let mut source = None;
    if let [Step::Extract(select), Step::TopHat(_) | Step::Normalize(_), ..] = steps
        && let Some(keys) = load::plane_in_place(frame, program, *select)
    {
        plane.reshape(program.extent())?;
        (source, steps) = (Some(keys), &steps[1..]);
    }
    for step in steps {
        match step {
            Step::Extract(select) => load::extract(bands, frame, program, *select, plane)?,
            Step::Narrow(step) => load::narrow(bands, frame, program, step, plane)?,
            Step::Correct(step) => plane::correct(bands, step, plane),
            Step::Smooth(step) => {
                plane::smooth(bands, plane, step, spare_plane)?;
                std::mem::swap(plane, spare_plane);
            }
            Step::TopHat(step) => {
                spare_plane.reshape(program.extent())?;
                top_hat::top_hat(bands, *step, source.take().unwrap_or(&plane.keys), spare_plane);
                std::mem::swap(plane, spare_plane);
            }
            Step::Normalize(step) => {
                levels::normalize(bands, *step, program.spacing(), source.take(), plane)
            }
            Step::FindDepth(step) => {
                output.diameter = Some(model::find_depth(
                    bands,
                    plane,
                    (step, program.spacing()),
                    activations,
                    spare_plane,
                )?);
                std::mem::swap(plane, spare_plane);
            }
            Step::Threshold(keys) => classify::threshold(bands, plane, *keys, mask)?,
            Step::AutoThreshold(step) => {
                let found = step.choose_without_blank(histogram::of_plane(bands, plane));
                classify::threshold(bands, plane, step.keys(found), mask)?;
                output.threshold = Some(found);
            }
            Step::Lookup(table) => classify::lookup(bands, plane, table, mask)?,
            Step::FillHoles => objects::fill_holes(bands, mask, spare_mask)?,
            Step::Classify(test) => classify::classify(bands, frame, program, test, mask)?,
            Step::Morph(step) => {
                morph::morph(bands, mask, step, spare_mask)?;
                std::mem::swap(mask, spare_mask);
            }
            Step::Paint(step) => output.overlay = paint::paint(mask, *step),
            // A stack's planes are large, so they are given up before the host splits its objects.
            Step::Tap(Tap { purpose: Purpose::Split, .. }) => {
                *spare_plane = Plane::default();
                output.taps.push((Purpose::Split, Snapshot::Plane(std::mem::take(plane))));
            }
            Step::Tap(tap) => {
                output.taps.push((tap.purpose, Snapshot::of(tap.operand, plane, mask)))
            }
        }
    }
    output.pixels = dispatch!(bands.level, _ => count(mask));
    if let Some(label) = &chain.label {
        let mut objects = objects::label(bands, mask, label.rank)?;
        if let Some(split) = &label.split {
            objects = split::split(bands, objects, mask.extent, plane, (split, label))?;
        }
        measure::measure(bands, frame, program, (chain, label), &mut objects)?;
        if !label.keep_runs {
            objects.runs = Vec::new();
        }
        output.objects = objects;
    }
    Ok(output)
}

#[inline(always)]
fn count(mask: &Mask) -> u64 {
    let mut count = 0;
    for word in &mask.words {
        count += u64::from(word.count_ones());
    }
    count
}

/// The outputs of every instruction set that this processor has, whole and in bands, by name.
#[cfg(test)]
pub(super) fn run_every_way(frame: &Frame, program: &Program) -> Vec<(String, Vec<ChainOutput>)> {
    static POOL: std::sync::LazyLock<BandPool> =
        std::sync::LazyLock::new(|| BandPool(Workers::start(3).unwrap()));
    let ways = levels().into_iter().flat_map(|(name, level)| {
        [(name.to_owned(), Bands::whole(level)), (format!("{name} in bands"), POOL.split(level))]
    });
    ways.map(|(name, bands)| (name, run(&bands, frame, program).unwrap())).collect()
}
