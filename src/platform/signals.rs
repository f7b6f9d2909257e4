//! The signals that end a process.
//!
//! They are blocked in every thread and taken by one that waits for them. A handler would not do:
//! OpenCL drivers built on LLVM put their own in its place, which end the process.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::sys::signal::{SigSet, Signal};

/// Requests to stop, such as Ctrl-C. `next` waits for one.
pub(crate) struct StopSignals(SigSet);

impl StopSignals {
    /// Keeps them from ending the process. Call this before any other thread is started.
    pub fn intercept() -> io::Result<Self> {
        let awaited = Signal::SIGINT | Signal::SIGTERM;
        // With these blocked too, a closed pipe and a limit on file size are errors of the write.
        (awaited | Signal::SIGPIPE | Signal::SIGXFSZ).thread_block()?;
        Ok(Self(awaited))
    }
}

impl Iterator for StopSignals {
    type Item = ();

    fn next(&mut self) -> Option<()> {
        self.0.wait().ok().map(drop)
    }
}

/// Makes this thread's writes fail at a limit on file size, which would otherwise end the process.
pub(crate) fn survive_file_size_limit() {
    let _ = SigSet::from(Signal::SIGXFSZ).thread_block();
}

/// Keeps the terminal's Ctrl-C from reaching a child process.
pub(crate) fn shield_from_ctrl_c(command: &mut Command) {
    command.process_group(0);
}
