//! The one pool of threads that decodes frames, counts them on the CPU and finishes them.

use std::cell::OnceCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;

use crossbeam_channel::{Sender, bounded};
use parking_lot::RwLock;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Error, Result};

type Task = Box<dyn FnOnce() + Send>;

thread_local! {
    /// Set on workers.
    static OWN_TEAM: OnceCell<Arc<Team>> = const { OnceCell::new() };
}

/// The most frames that can be between capture and result. Every channel on that way holds as
/// many, so no stage ever blocks on handing a frame on, and stages cannot wait on each other.
pub(crate) const MOST_IN_FLIGHT: usize = 4096;

/// Any thread may use a clone. The workers end when the last clone is dropped.
#[derive(Clone)]
pub(crate) struct Workers {
    tasks: Sender<Task>,
    team: Arc<Team>,
}

/// What the workers know of each other.
#[derive(Default)]
struct Team {
    count: usize,
    unfinished: AtomicUsize,
    band_pool: OnceLock<Option<Arc<ThreadPool>>>,
}

impl Team {
    fn band_pool(&self) -> Option<&Arc<ThreadPool>> {
        let builder = || ThreadPoolBuilder::new().num_threads(self.count);
        let start = || builder().thread_name(|_| "band".into()).build().ok().map(Arc::new);
        self.band_pool.get_or_init(start).as_ref()
    }
}

impl Workers {
    pub fn start(count: usize) -> Result<Self> {
        // glibc gives freed memory back at once, unless it has seen a larger block freed. A frame's
        // many lists would then fault in new pages every time.
        drop(std::hint::black_box(Vec::<u8>::with_capacity(4 << 20)));
        let (tasks, queue) = bounded::<Task>(MOST_IN_FLIGHT);
        let team = Arc::new(Team { count, ..Team::default() });
        for _ in 0..count {
            let (queue, team) = (queue.clone(), Arc::clone(&team));
            spawn("worker", move || {
                let _ = OWN_TEAM.with(|own| own.set(Arc::clone(&team)));
                for task in queue {
                    // A task that unwinds drops its frame's receipt, which fails the run.
                    let _ = catch_unwind(AssertUnwindSafe(task));
                    team.unfinished.fetch_sub(1, Ordering::Relaxed);
                }
            })?;
        }
        Ok(Self { tasks, team })
    }

    pub fn count(&self) -> usize {
        self.team.count
    }

    /// Runs `task` on a worker: at once if this is one, since the frame is then in its cache.
    pub fn run(&self, task: impl FnOnce() + Send + 'static) {
        if OWN_TEAM.with(|own| own.get().is_some()) {
            task();
        } else {
            self.team.unfinished.fetch_add(1, Ordering::Relaxed);
            // The workers outlive every sender.
            let _ = self.tasks.send(Box::new(task));
        }
    }

    /// How many tasks are running or waiting.
    pub fn unfinished(&self) -> usize {
        self.team.unfinished.load(Ordering::Relaxed)
    }

    /// Threads that stand in for the idle workers, since they can borrow from a worker's stack.
    /// They are started on first use.
    pub fn band_pool(&self) -> Option<&ThreadPool> {
        self.team.band_pool().map(Arc::as_ref)
    }
}

/// The [`Workers::band_pool`], if this thread is a worker and all the others are idle.
pub(crate) fn band_pool_if_alone() -> Option<Arc<ThreadPool>> {
    let is_alone =
        |team: &&Arc<Team>| team.count > 1 && team.unfinished.load(Ordering::Relaxed) == 1;
    OWN_TEAM.with(|own| own.get().filter(is_alone)?.band_pool().cloned())
}

/// Runs work that uses `rayon` on a pool that this process has started. A forked process has none
/// of the threads of `rayon`'s global pool, and would wait for them for ever.
pub(crate) fn in_parallel<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static POOL: RwLock<Option<(u32, &ThreadPool)>> = RwLock::new(None);
    let (process, known) = (std::process::id(), *POOL.read());
    let start = || {
        let pool = &*Box::leak(Box::new(ThreadPoolBuilder::new().build().ok()?));
        Some(POOL.write().insert((process, pool)).1)
    };
    match known.filter(|&(owner, _)| owner == process).map(|(_, pool)| pool).or_else(start) {
        Some(pool) => pool.install(work),
        None => work(),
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
