//! Upload, compute and readback, a thread each.
//!
//! Frames take a free slot at upload and carry it through the stages. Upload and compute only
//! enqueue work; readback alone waits for the device, and then frees the slot. For a frame with
//! dozens of launches that finds the device idle, upload does the work of compute too.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};
use parking_lot::Mutex;

use super::discover::DeviceInfo;
use super::slot::Slot;
use super::workspace::{batch_limit, is_long};
use crate::count::backend::Job;
use crate::error::{Result, contain_panic};
use crate::wait::Inbox;
use crate::workers::{MOST_IN_FLIGHT, spawn};

/// The device's own clock is read no more often than this, since that slows each of a batch's launches.
const TIMING_INTERVAL: Duration = Duration::from_millis(4);
const LONG_TIMING_INTERVAL: Duration = Duration::from_millis(200);

/// Jobs of one program, within its batch limit, and at least one.
pub(super) type Jobs = Vec<Job>;

pub(super) struct Stages {
    /// `None` only while the stages are being ended.
    jobs: Option<Sender<Jobs>>,
    threads: Vec<JoinHandle<()>>,
    /// When the next batch is to be timed.
    next_timing: Arc<Mutex<Instant>>,
}

/// Jobs in their slot. After a failure they only pass through the remaining stages.
struct StagedBatch {
    jobs: Jobs,
    slot: Slot,
    so_far: Result<()>,
}

// A send fails only if the next stage is gone. The jobs are then dropped, which fails the run.
impl Stages {
    pub fn start(device: DeviceInfo, slots: Vec<Slot>) -> Result<Self> {
        let (jobs, to_upload) = bounded(MOST_IN_FLIGHT);
        let (uploaded, to_compute) = bounded(slots.len());
        let (computed, to_read) = bounded(slots.len());
        let (free, free_slots) = bounded(slots.len());
        slots.into_iter().for_each(|slot| drop(free.send(slot)));
        let next_timing = Arc::new(Mutex::new(Instant::now()));
        let timing = Arc::clone(&next_timing);
        let threads = vec![
            spawn("upload", move || upload(&device, &timing, to_upload, free_slots, &uploaded))?,
            spawn("compute", move || compute(to_compute, &computed))?,
            spawn("readback", move || read_back(to_read, &free))?,
        ];
        Ok(Self { jobs: Some(jobs), threads, next_timing })
    }

    /// So that even the shortest run has a time for each stage.
    pub fn time_next(&self) {
        *self.next_timing.lock() = Instant::now();
    }

    pub fn submit(&self, jobs: Jobs) {
        if let Some(sender) = &self.jobs {
            let _ = sender.send(jobs);
        }
    }
}

/// Takes along the frames that are waiting when a slot is free, and waits for none.
fn upload(
    device: &DeviceInfo,
    next_timing: &Mutex<Instant>,
    jobs: Receiver<Jobs>,
    slots: Receiver<Slot>,
    next: &Sender<StagedBatch>,
) {
    let (mut inbox, mut freed) = (Inbox::new(jobs.clone()), Inbox::new(slots.clone()));
    let (waiting, mut left_over, mut idle) = (jobs, None, VecDeque::new());
    while let Some(mut jobs) = left_over.take().or_else(|| inbox.next()) {
        let program = Arc::clone(&jobs[0].program);
        let (limit, is_long) = (batch_limit(device, &program), is_long(&program));
        idle.extend(slots.try_iter());
        let is_device_idle = slots.capacity() == Some(idle.len());
        // The slot that was freed last knows best what a model or a split needs. Full batches take
        // the slots in turn, so that warming up reaches them all.
        let slot = if is_long && jobs.len() < limit { idle.pop_back() } else { idle.pop_front() };
        let Some(mut slot) = slot.or_else(|| freed.next()) else { return };
        while left_over.is_none()
            && jobs.len() < limit
            && let Ok(more) = waiting.try_recv()
        {
            match Arc::ptr_eq(&more[0].program, &program) && jobs.len() + more.len() <= limit {
                true => jobs.extend(more),
                false => left_over = Some(more),
            }
        }
        let now = Instant::now();
        let is_timed = now >= *next_timing.lock();
        if is_timed {
            *next_timing.lock() =
                now + if is_long { LONG_TIMING_INTERVAL } else { TIMING_INTERVAL };
        }
        let frames = jobs.iter().map(|job| job.frame.clone()).collect();
        let so_far = contain_panic("upload", || {
            slot.upload(frames, &program, is_timed)?;
            // A thread's first call of the driver after a pause takes as long as seven others.
            if is_long && is_device_idle && waiting.is_empty() { slot.compute() } else { Ok(()) }
        });
        let _ = next.send(StagedBatch { jobs, slot, so_far });
    }
}

fn compute(batches: Receiver<StagedBatch>, next: &Sender<StagedBatch>) {
    for StagedBatch { jobs, mut slot, so_far } in Inbox::new(batches) {
        let compute = |()| if slot.is_computing() { Ok(()) } else { slot.compute() };
        let so_far = contain_panic("compute", || so_far.and_then(compute));
        let _ = next.send(StagedBatch { jobs, slot, so_far });
    }
}

fn read_back(batches: Receiver<StagedBatch>, free: &Sender<Slot>) {
    for StagedBatch { jobs, mut slot, so_far } in Inbox::new(batches) {
        let outputs = contain_panic("readback", || so_far.and_then(|()| slot.read_back()));
        slot.drain();
        let _ = free.send(slot);
        let mut outputs = outputs.map(Vec::into_iter);
        for Job { frame, complete, .. } in jobs {
            drop(frame);
            complete(match &mut outputs {
                Ok(outputs) => Ok(outputs.next().expect("an output for each frame")),
                Err(error) => Err(error.clone()),
            });
        }
    }
}

impl Drop for Stages {
    /// Drivers crash if the process exits while a thread still releases their objects, so this
    /// waits for the stages, though not for ever: the device may be stuck.
    fn drop(&mut self) {
        self.jobs = None;
        let give_up = Instant::now() + Duration::from_secs(2);
        let others =
            self.threads.iter().filter(|stage| stage.thread().id() != std::thread::current().id());
        for stage in others {
            while !stage.is_finished() && Instant::now() < give_up {
                std::thread::sleep(Duration::from_micros(200));
            }
        }
    }
}
