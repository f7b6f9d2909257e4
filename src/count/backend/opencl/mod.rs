//! The OpenCL back end.
#![allow(unsafe_code, reason = "OpenCL is a C API that works on raw memory")]

mod cache;
mod chain;
mod device;
mod discover;
mod handle;
mod kernel;
mod launcher;
mod model_steps;
mod object_steps;
mod pinned;
mod plane_steps;
mod queue;
mod results;
mod slot;
mod split_steps;
mod stages;
mod upload_limit;
mod workspace;

use std::sync::Arc;

use crossbeam_channel::bounded;
use parking_lot::Mutex;

use self::device::Device;
pub(crate) use self::discover::{DeviceInfo, Survey};
use self::pinned::Pinner;
use self::slot::Slot;
use self::stages::Stages;
pub(crate) use self::upload_limit::uploads_per_second;
use self::workspace::batch_limit;
use super::cases::Case;
use super::{Backend, BackendInfo, Job, Output};
use crate::count::plan::Program;
use crate::error::{Error, Result, contain_panic};
use crate::frame::{Allocator, Frame, Heap, Pool};

/// The cases that a driver is tested on.
pub(super) const SELF_TEST_SEEDS: std::ops::Range<u64> = 0..120;

pub(crate) struct OpenCl {
    stages: Stages,
    /// For frames whose caller waits for them. It is made when the first one comes.
    side_slot: Mutex<Option<Slot>>,
    device: Arc<Device>,
    allocator: Arc<dyn Allocator>,
    slots: usize,
}

impl OpenCl {
    /// Refuses a driver that gets the kernels wrong, as Mesa's rusticl 22.3 does. Only kernels that
    /// have passed are cached, so each driver is tested once.
    pub fn open(info: &DeviceInfo, slots: usize) -> Result<Self> {
        let refusal = |fault: &str| {
            Error::device(format!(
                "the driver of {} ({} {}) gives wrong results in a test: {fault}",
                info.name, info.platform, info.driver
            ))
        };
        if let Some(fault) = Device::known_fault(info) {
            return Err(refusal(&fault));
        }
        let backend = Self::open_untested(info, slots)?;
        if !backend.device.was_cached {
            let fault = backend.find_fault()?;
            backend.device.remember(fault.as_deref());
            fault.map_or(Ok(()), |fault| Err(refusal(&fault)))?;
        }
        Ok(backend)
    }

    fn find_fault(&self) -> Result<Option<String>> {
        for case in SELF_TEST_SEEDS.map(|seed| Case::new(seed, true)) {
            let outputs = self.run_in_batches(&case.frames, &case.program)?;
            let mut faults =
                outputs.iter().enumerate().map(|(frame, it)| case.difference(frame, &it.chains));
            if let Some(fault) = faults.find(Option::is_some) {
                return Ok(fault);
            }
        }
        Ok(None)
    }

    pub(super) fn open_untested(info: &DeviceInfo, slots: usize) -> Result<Self> {
        let device = Arc::new(Device::open(info)?);
        let allocator: Arc<dyn Allocator> =
            if info.shares_host_memory { Arc::new(Heap) } else { Arc::new(Pinner::new(&device)?) };
        let free = (0..slots).map(|_| Slot::new(&device, &allocator)).collect::<Result<_>>()?;
        let stages = Stages::start(info.clone(), free)?;
        Ok(Self { stages, side_slot: Mutex::default(), device, allocator, slots })
    }

    /// Sends frames through the stages as one batch, and waits for them.
    fn run_batch(&self, frames: &[Frame], program: &Arc<Program>) -> Result<Vec<Output>> {
        let (sender, outputs) = bounded(frames.len());
        let job = move |frame: &Frame| {
            let sender = sender.clone();
            let complete = Box::new(move |output| drop(sender.send(output)));
            Job { frame: frame.clone(), program: Arc::clone(program), complete }
        };
        self.stages.submit(frames.iter().map(job).collect());
        let lost = |_| Error::internal("the back end dropped a frame");
        frames.iter().map(|_| outputs.recv().map_err(lost)?).collect()
    }

    /// One full batch after another, since the simulator cannot run two at once.
    pub(super) fn run_in_batches(
        &self,
        frames: &[Frame],
        program: &Arc<Program>,
    ) -> Result<Vec<Output>> {
        let batches = frames.chunks(batch_limit(&self.device.info, program));
        let outputs =
            batches.map(|batch| self.run_batch(batch, program)).collect::<Result<Vec<_>>>()?;
        Ok(outputs.into_iter().flatten().collect())
    }
}

impl Backend for OpenCl {
    fn info(&self) -> BackendInfo {
        let kernel_cache = if self.device.was_cached { "hit" } else { "miss" };
        BackendInfo { backend: "opencl", device: self.device.info.name.clone(), kernel_cache }
    }

    fn allocator(&self) -> Arc<dyn Allocator> {
        Arc::clone(&self.allocator)
    }

    fn depth(&self, program: Option<&Program>) -> usize {
        (self.slots + 1) * program.map_or(1, |program| batch_limit(&self.device.info, program))
    }

    fn check(&self, program: &Program) -> Result<()> {
        workspace::check_fit(&self.device.info, program, self.slots)
    }

    /// Slots are used in turn, so this gives each its memory and its kernels.
    fn warm_up(&self, program: &Arc<Program>) -> Result<()> {
        let blank: Frame =
            Pool::unbounded(self.allocator()).lend()?.buffer(program.layout.clone())?.into();
        let batch = vec![blank; batch_limit(&self.device.info, program)];
        (0..self.slots).try_for_each(|_| self.run_batch(&batch, program).map(drop))?;
        self.stages.time_next();
        Ok(())
    }

    fn submit(&self, job: Job) {
        self.stages.submit(vec![job]);
    }

    fn run(&self, frame: &Frame, program: &Arc<Program>) -> Result<Output> {
        let mut place = self.side_slot.lock();
        let slot = place.take().map_or_else(|| Slot::new(&self.device, &self.allocator), Ok)?;
        let slot = place.insert(slot);
        let outputs = contain_panic("counting a frame", || {
            slot.upload(vec![frame.clone()], program, false)?;
            slot.compute()?;
            slot.read_back()
        });
        slot.drain();
        Ok(outputs?.remove(0))
    }
}

/// The device to test on. Without one, a test fails in CI, and says that it is skipped elsewhere.
#[cfg(test)]
pub(crate) fn test_device() -> Option<DeviceInfo> {
    use std::io::Write;
    let found = Survey::take().best().cloned();
    if let Err(why) = &found {
        assert!(std::env::var_os("CI").is_none(), "CI needs an OpenCL device, but {why}");
        let _ = writeln!(std::io::stderr(), "SKIPPED the OpenCL part of a test: {why}");
    }
    found.ok()
}
