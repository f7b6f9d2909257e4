//! The request to end a run, which every wait can see.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender, bounded};
use parking_lot::Mutex;

/// A flag that is raised once, and that threads can wait for beside their channels.
#[derive(Debug, Clone)]
pub(crate) struct Latch {
    raised: Arc<AtomicBool>,
    /// Dropping the sender wakes every receiver at once.
    sender: Arc<Mutex<Option<Sender<()>>>>,
    receiver: Receiver<()>,
}

impl Default for Latch {
    fn default() -> Self {
        let (sender, receiver) = bounded(0);
        Self { raised: Arc::default(), sender: Arc::new(Mutex::new(Some(sender))), receiver }
    }
}

impl Latch {
    pub fn raise(&self) {
        self.raised.store(true, Ordering::SeqCst);
        self.sender.lock().take();
    }

    pub fn is_raised(&self) -> bool {
        self.raised.load(Ordering::SeqCst)
    }

    /// A channel for `select!` that becomes ready when the latch is raised.
    pub fn channel(&self) -> &Receiver<()> {
        &self.receiver
    }

    /// Waits until `deadline`, or until the latch is raised. Says whether it is raised.
    pub fn wait_until(&self, deadline: Instant) -> bool {
        let _ = self.receiver.recv_deadline(deadline);
        self.is_raised()
    }
}

/// Ends a running [`Pipeline`](crate::Pipeline) from another thread.
#[derive(Debug, Clone, Default)]
pub struct StopHandle {
    pub(crate) stop: Latch,
    pub(crate) abandon: Latch,
    /// Unlike `stop`, this is not raised by a run that ends by itself.
    pub(crate) asked: Latch,
}

impl StopHandle {
    /// Takes no more frames. Those already taken are counted and written.
    pub fn stop(&self) {
        self.asked.raise();
        self.stop.raise();
    }

    /// Stops without waiting for a sink that is blocked. The run fails if rows are left unwritten.
    pub fn abandon(&self) {
        self.stop();
        self.abandon.raise();
    }
}
