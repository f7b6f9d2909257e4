//! The console's events that end a process.

use std::io;
use std::os::windows::process::CommandExt;
use std::process::Command;
use std::sync::LazyLock;

use crossbeam_channel::{Receiver, Sender, unbounded};
use windows_sys::Win32::Foundation::TRUE;
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;
use windows_sys::core::BOOL;

use crate::platform::StopSignal;

static EVENTS: LazyLock<(Sender<StopSignal>, Receiver<StopSignal>)> = LazyLock::new(unbounded);

/// `next` waits for a signal.
pub(crate) struct StopSignals(());

impl StopSignals {
    /// Keeps them from ending the process.
    #[allow(unsafe_code, reason = "no crate here lets a closing console wait for the logs")]
    pub fn intercept() -> io::Result<Self> {
        // SAFETY: the handler is a plain function, which may run on any thread at any time.
        match unsafe { SetConsoleCtrlHandler(Some(pass_on), TRUE) } {
            0 => Err(io::Error::last_os_error()),
            _ => Ok(Self(())),
        }
    }
}

/// Windows calls this on a new thread for each event.
extern "system" fn pass_on(event: u32) -> BOOL {
    if matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT) {
        let _ = EVENTS.0.send(StopSignal::Request);
        return TRUE;
    }
    let _ = EVENTS.0.send(StopSignal::HangUp);
    // The console is closing. Windows ends the process when this returns, or after five seconds.
    loop {
        std::thread::park();
    }
}

impl Iterator for StopSignals {
    type Item = StopSignal;

    fn next(&mut self) -> Option<StopSignal> {
        EVENTS.1.recv().ok()
    }
}

/// Does nothing: a limit on file size is an error of the write here.
pub(crate) fn survive_file_size_limit() {}

/// Keeps the console's Ctrl-C from reaching a child process, by giving it a hidden one of its own.
pub(crate) fn shield_from_ctrl_c(command: &mut Command) {
    command.creation_flags(CREATE_NO_WINDOW);
}

/// Runs `work`. Handlers are added to a list here, so none is replaced.
pub(crate) fn keeping_signal_handlers<T>(work: impl FnOnce() -> T) -> T {
    work()
}
