//! The OpenCL back end: upload, compute and readback, a thread each.
//!
//! A frame takes a free slot at upload and carries it through the stages. Upload and compute only
//! enqueue work; readback alone waits for the device, and then frees the slot.
#![allow(unsafe_code, reason = "OpenCL is a C API that works on raw memory")]

mod cache;
mod chain;
mod device;
mod discover;
mod handle;
mod kernel;
mod object_steps;
mod pinned;
mod plane_steps;
mod results;
mod slot;
mod upload_limit;
mod workspace;

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Sender, bounded};

use self::device::Device;
pub(crate) use self::discover::{DeviceInfo, Survey};
use self::pinned::Pinner;
use self::slot::Slot;
pub(crate) use self::upload_limit::uploads_per_second;
use super::{Backend, BackendInfo, Job, run_one};
use crate::error::{Result, contain_panic};
use crate::frame::{Allocator, Heap, Pool};
use crate::plan::Program;
use crate::wait::Inbox;
use crate::workers::{MOST_IN_FLIGHT, spawn};

pub(crate) struct OpenCl {
    /// `None` only while the stages are being ended.
    jobs: Option<Sender<Job>>,
    stages: Vec<JoinHandle<()>>,
    device: Arc<Device>,
    allocator: Arc<dyn Allocator>,
    slots: usize,
}

/// A job in its slot. After a failure it only passes through the remaining stages.
struct Passage {
    job: Job,
    slot: Slot,
    so_far: Result<()>,
}

impl OpenCl {
    pub fn open(info: &DeviceInfo, slots: usize) -> Result<Self> {
        let device = Arc::new(Device::open(info)?);
        let in_place = info.shares_host_memory;
        let allocator: Arc<dyn Allocator> =
            if in_place { Arc::new(Heap) } else { Arc::new(Pinner::new(&device)?) };

        let (free, free_slots) = bounded(slots);
        for _ in 0..slots {
            let _ = free.send(Slot::new(&device, Arc::clone(&allocator), in_place)?);
        }
        let (jobs, to_upload) = bounded::<Job>(MOST_IN_FLIGHT);
        let (uploaded, to_compute) = bounded::<Passage>(slots);
        let (computed, to_read) = bounded::<Passage>(slots);

        // A send fails only if the next stage is gone. The job is then dropped, which fails the run.
        let upload = spawn("upload", move || {
            for (job, mut slot) in Inbox::new(to_upload).zip(Inbox::new(free_slots)) {
                let span = job.program.layout.span(&job.program.window);
                let so_far = contain_panic("upload", || slot.upload(&job.frame, span));
                let _ = uploaded.send(Passage { job, slot, so_far });
            }
        })?;
        let compute = spawn("compute", move || {
            for Passage { job, mut slot, so_far } in Inbox::new(to_compute) {
                let so_far =
                    contain_panic("compute", || so_far.and_then(|()| slot.compute(&job.program)));
                let _ = computed.send(Passage { job, slot, so_far });
            }
        })?;
        let readback = spawn("readback", move || {
            for Passage { job, mut slot, so_far } in Inbox::new(to_read) {
                let output = contain_panic("readback", || {
                    so_far.and_then(|()| slot.read_back(&job.program))
                });
                slot.drain();
                let _ = free.send(slot);
                drop(job.frame);
                (job.complete)(output);
            }
        })?;
        Ok(Self {
            jobs: Some(jobs),
            stages: vec![upload, compute, readback],
            device,
            allocator,
            slots,
        })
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

    fn depth(&self) -> usize {
        self.slots + 1
    }

    fn check(&self, program: &Program) -> Result<()> {
        workspace::check_fit(&self.device.info, program, self.slots)
    }

    /// Slots are used in turn, so this gives each its memory and its kernels.
    fn warm_up(&self, program: &Arc<Program>) -> Result<()> {
        let blank =
            Pool::unbounded(self.allocator()).lend()?.buffer(program.layout.clone())?.into();
        (0..self.slots).try_for_each(|_| run_one(self, &blank, program).map(drop))
    }

    fn submit(&self, job: Job) {
        if let Some(jobs) = &self.jobs {
            let _ = jobs.send(job);
        }
    }
}

impl Drop for OpenCl {
    /// Drivers crash if the process exits while a thread still releases their objects, so this
    /// waits for the stages, though not for ever: the device may be stuck.
    fn drop(&mut self) {
        self.jobs = None;
        let give_up = Instant::now() + Duration::from_secs(2);
        let others =
            self.stages.iter().filter(|stage| stage.thread().id() != std::thread::current().id());
        for stage in others {
            while !stage.is_finished() && Instant::now() < give_up {
                std::thread::sleep(Duration::from_micros(200));
            }
        }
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
