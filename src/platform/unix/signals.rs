//! The signals that end a process.
//!
//! They are blocked in every thread and taken by one that waits for them. A handler would not do:
//! OpenCL drivers built on LLVM put their own in its place, which end the process.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::libc;
use nix::sys::signal::{SigSet, Signal};

use crate::platform::StopSignal;

/// `next` waits for a signal.
pub(crate) struct StopSignals(SigSet);

impl StopSignals {
    /// Keeps them from ending the process. Call this before any other thread is started.
    pub fn intercept() -> io::Result<Self> {
        let mut awaited = Signal::SIGINT | Signal::SIGTERM;
        // With these blocked too, a closed pipe and a limit on file size are errors of the write.
        (awaited | Signal::SIGHUP | Signal::SIGPIPE | Signal::SIGXFSZ).thread_block()?;
        // `nohup` has it ignored. It is then blocked for good, and never taken.
        if action_of(Signal::SIGHUP).sa_sigaction != libc::SIG_IGN {
            awaited.add(Signal::SIGHUP);
        }
        Ok(Self(awaited))
    }
}

impl Iterator for StopSignals {
    type Item = StopSignal;

    fn next(&mut self) -> Option<StopSignal> {
        let signal = self.0.wait().ok()?;
        Some(if signal == Signal::SIGHUP { StopSignal::HangUp } else { StopSignal::Request })
    }
}

#[allow(unsafe_code, reason = "no crate here reads a signal's action without setting it")]
fn action_of(signal: Signal) -> libc::sigaction {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal as libc::c_int, std::ptr::null(), &raw mut action);
        action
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

/// Runs `work`, and then puts back the signal handlers that it replaced.
#[allow(unsafe_code, reason = "setting a signal's action is unsafe in every crate")]
pub(crate) fn keeping_signal_handlers<T>(work: impl FnOnce() -> T) -> T {
    let before = Vec::from_iter(Signal::iterator().map(|signal| (signal, action_of(signal))));
    let outcome = work();
    for (signal, action) in before {
        if action_of(signal).sa_sigaction != action.sa_sigaction {
            // SAFETY: this is the action that the process had for the signal a moment ago.
            unsafe {
                libc::sigaction(signal as libc::c_int, &raw const action, std::ptr::null_mut())
            };
        }
    }
    outcome
}
