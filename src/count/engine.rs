//! Chooses the back end.

use std::sync::Arc;

use crate::count::backend::Backend;
use crate::count::backend::cpu::Cpu;
use crate::count::backend::opencl::{DeviceInfo, OpenCl, Survey};
use crate::count::plan::Program;
use crate::error::{Error, Result};
use crate::notice::{Notices, notice};
use crate::settings::{BackendChoice, EngineSettings};
use crate::workers::Workers;

/// With two, the link idles whenever counting a frame takes longer than uploading one.
const DEFAULT_SLOTS: usize = 3;
/// A camera's frame does not fill a GPU, which then gains by counting several at once.
const SLOTS_FOR_SMALL_FRAMES: usize = 5;
const MOST_PIXELS_OF_SMALL_FRAMES: usize = 1 << 23;
/// A core counts about this many plain pixels in the time that a driver takes to start.
const WORK_OF_STARTING_A_DRIVER: u64 = 400_000_000;

pub(crate) struct Engine {
    pub backend: Arc<dyn Backend>,
    /// Takes the frames that the GPU cannot hold, where the user left the choice to us.
    fallback: Option<Cpu>,
    notices: Notices,
}

impl Engine {
    /// `first` is the program of the first frame, and `frames` how many there are, if that is known.
    pub fn choose(
        settings: &EngineSettings,
        workers: &Workers,
        first: Option<&Program>,
        frames: Option<u64>,
        notices: &Notices,
    ) -> Result<Self> {
        let is_small =
            first.is_some_and(|it| it.layout.extent().pixels() <= MOST_PIXELS_OF_SMALL_FRAMES);
        let cpu = || Cpu::new(workers.clone());
        let open = |device: &DeviceInfo| {
            let gains = is_small && !device.shares_host_memory;
            let usual = if gains { SLOTS_FOR_SMALL_FRAMES } else { DEFAULT_SLOTS };
            let slots = settings.slots.map_or(usual, |slots| slots.0 as usize);
            let backend = OpenCl::open(device, slots)?;
            first.map_or(Ok(()), |program| backend.check(program))?;
            Ok::<Arc<dyn Backend>, Error>(Arc::new(backend))
        };
        let is_short = first.zip(frames).is_some_and(|(program, frames)| {
            let work = frames.saturating_mul((program.extent().pixels() * program.cost()) as u64);
            work / workers.count() as u64 <= WORK_OF_STARTING_A_DRIVER
        });
        let choice = match settings.backend.unwrap_or_default() {
            BackendChoice::Auto if is_short && settings.slots.is_none() => BackendChoice::Cpu,
            choice => choice,
        };
        let survey = if choice == BackendChoice::Cpu { Survey::default() } else { Survey::take() };
        let chosen = match choice {
            BackendChoice::Cpu if settings.slots.is_some() => {
                return Err(Error::settings(
                    "--slots is for OpenCL devices: the CPU has --threads",
                ));
            }
            BackendChoice::Cpu => return Ok(Self::of(Arc::new(cpu()))),
            BackendChoice::Gpu | BackendChoice::OpenCl(_) => survey.chosen(choice),
            BackendChoice::Auto => {
                return Ok(match survey.best_gpu().map(open) {
                    Ok(Ok(backend)) => {
                        Self { backend, fallback: Some(cpu()), notices: notices.clone() }
                    }
                    Ok(Err(why)) => {
                        notices.say(format!("counting on the CPU, because {why}"));
                        Self::of(Arc::new(cpu()))
                    }
                    Err(why) => {
                        if settings.slots.is_some() {
                            notices.say(notice!("--slots is not used, because {why}"));
                        }
                        Self::of(Arc::new(cpu()))
                    }
                });
            }
        };
        let advice = |why: Error| {
            let message =
                format!("--backend {choice}: {why}. See `fluocount devices`, or use --backend cpu");
            Error::new(why.kind(), message)
        };
        chosen.and_then(open).map(Self::of).map_err(advice)
    }

    pub fn of(backend: Arc<dyn Backend>) -> Self {
        Self { backend, fallback: None, notices: Notices::default() }
    }

    pub fn backend_for(&self, program: &Program) -> Result<&dyn Backend> {
        match (self.backend.check(program), &self.fallback) {
            (Ok(()), _) => Ok(&*self.backend),
            (Err(why), Some(cpu)) => {
                self.notices.once(format!("counting some frames on the CPU, because {why}"));
                Ok(cpu)
            }
            (Err(why), None) => Err(why),
        }
    }
}
