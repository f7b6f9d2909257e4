//! The one pool of threads that decodes frames, counts them on the CPU and finishes them.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::JoinHandle;

use crossbeam_channel::{Sender, bounded};

use crate::error::{Error, Result};

type Task = Box<dyn FnOnce() + Send>;

thread_local! {
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

/// The most frames that can be between capture and result. Every channel on that way holds as
/// many, so no stage ever blocks on handing a frame on, and stages cannot wait on each other.
pub(crate) const MOST_IN_FLIGHT: usize = 4096;

/// Any thread may use a clone. The workers end when the last clone is dropped.
#[derive(Clone)]
pub(crate) struct Workers {
    tasks: Sender<Task>,
    count: usize,
    unfinished: Arc<AtomicUsize>,
}

impl Workers {
    pub fn start(count: usize) -> Result<Self> {
        let (tasks, queue) = bounded::<Task>(MOST_IN_FLIGHT);
        let unfinished = Arc::new(AtomicUsize::new(0));
        for _ in 0..count {
            let (queue, unfinished) = (queue.clone(), Arc::clone(&unfinished));
            spawn("worker", move || {
                IS_WORKER.set(true);
                for task in queue {
                    // A task that unwinds drops its frame's receipt, which fails the run.
                    let _ = catch_unwind(AssertUnwindSafe(task));
                    unfinished.fetch_sub(1, Ordering::Relaxed);
                }
            })?;
        }
        Ok(Self { tasks, count, unfinished })
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Runs `task` on a worker: at once if this is one, since the frame is then in its cache.
    pub fn run(&self, task: impl FnOnce() + Send + 'static) {
        if IS_WORKER.get() {
            task();
        } else {
            self.unfinished.fetch_add(1, Ordering::Relaxed);
            // The workers outlive every sender.
            let _ = self.tasks.send(Box::new(task));
        }
    }

    /// How many tasks are running or waiting.
    pub fn unfinished(&self) -> usize {
        self.unfinished.load(Ordering::Relaxed)
    }
}

/// The cores that this process may use.
pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Starts a named thread.
pub(crate) fn spawn<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<JoinHandle<T>> {
    let builder = std::thread::Builder::new().name(name.to_owned());
    builder
        .spawn(work)
        .map_err(|why| Error::device(format!("cannot start the {name} thread: {why}")))
}
