//! Stops a run on Ctrl-C and the like.

use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::platform::{StopSignal, StopSignals};
use crate::stop::{Latch, StopHandle};
use crate::workers::spawn;

/// How long the preparation of a run gets to end by itself. It may be stuck on opening a pipe.
const PREPARATION_GRACE: Duration = Duration::from_secs(1);

/// The first signal stops the run, and the second abandons a blocked output. Must be called before
/// any other thread is started.
pub(super) fn stop_on_signals(stop: StopHandle, is_prepared: Latch) -> Result<()> {
    let signals = StopSignals::intercept()
        .map_err(|why| Error::internal(format!("cannot listen for signals: {why}")))?;
    spawn("signals", move || {
        for (earlier, signal) in signals.enumerate() {
            if earlier == 0 || signal == StopSignal::HangUp {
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
