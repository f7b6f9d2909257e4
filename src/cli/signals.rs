//! Ctrl-C and SIGTERM.

use std::sync::Arc;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

use crate::error::{Error, Result};
use crate::stop::{Latch, StopHandle};
use crate::workers::spawn;

/// How long the preparation of a run gets to end by itself. It may be stuck on opening a pipe.
const PREPARATION_GRACE: Duration = Duration::from_secs(1);

/// The first signal stops the run, and the second abandons a blocked output.
pub(super) fn stop_on_signals(stop: StopHandle, is_prepared: Latch) -> Result<()> {
    let failed = |why| Error::internal(format!("cannot listen for signals: {why}"));
    let mut signals = Signals::new([SIGINT, SIGTERM]).map_err(failed)?;
    // Past a limit on file size, the write then fails and is reported like a full disk.
    signal_hook::flag::register(SIGXFSZ, Arc::default()).map_err(failed)?;
    spawn("signals", move || {
        for (index, _) in signals.forever().enumerate() {
            if index == 0 {
                stop.stop()
            } else {
                stop.abandon()
            }
            if !is_prepared.wait_until(Instant::now() + PREPARATION_GRACE) {
                signal_hook::low_level::exit(0);
            }
        }
    })?;
    Ok(())
}
