//! Ctrl-C and SIGTERM.
//!
//! They are blocked in every thread and taken by one that waits for them. A handler would not do:
//! OpenCL drivers built on LLVM put their own in its place, which end the process.

use std::time::{Duration, Instant};

use nix::sys::signal::{SigSet, Signal};

use crate::error::{Error, Result};
use crate::stop::{Latch, StopHandle};
use crate::workers::spawn;

/// How long the preparation of a run gets to end by itself. It may be stuck on opening a pipe.
const PREPARATION_GRACE: Duration = Duration::from_secs(1);

/// The first signal stops the run, and the second abandons a blocked output. Must be called before
/// any other thread is started.
pub(super) fn stop_on_signals(stop: StopHandle, is_prepared: Latch) -> Result<()> {
    let awaited = Signal::SIGINT | Signal::SIGTERM;
    // With these blocked too, a closed pipe and a limit on file size are errors of the write.
    let blocked: SigSet = awaited | Signal::SIGPIPE | Signal::SIGXFSZ;
    blocked
        .thread_block()
        .map_err(|why| Error::internal(format!("cannot listen for signals: {why}")))?;
    spawn("signals", move || {
        for (earlier, _) in std::iter::from_fn(|| awaited.wait().ok()).enumerate() {
            if earlier == 0 {
                stop.stop()
            } else {
                stop.abandon()
            }
            if !is_prepared.wait_until(Instant::now() + PREPARATION_GRACE) {
                std::process::exit(0);
            }
        }
    })?;
    Ok(())
}
