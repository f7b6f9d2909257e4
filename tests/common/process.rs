//! Finds the command under test, starts it, and presses Ctrl-C on it.

use std::ffi::OsString;
use std::ops::{Deref, DerefMut};
use std::process::{Child, Command, Output};
use std::time::{Duration, Instant};

/// The command under test. `FLUOCOUNT_UNDER_TEST` names another build, such as one in an emulator.
pub fn program() -> OsString {
    std::env::var_os("FLUOCOUNT_UNDER_TEST").unwrap_or(env!("CARGO_BIN_EXE_fluocount").into())
}

/// A child process that is killed when this is dropped, so that a failed test leaves nothing running.
pub struct Process(Option<Child>);

impl Process {
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        #[cfg(unix)]
        restore_hang_up(command);
        Self(Some(command.spawn().unwrap()))
    }

    /// Reads the piped outputs until the process ends.
    pub fn output(mut self) -> Output {
        self.0.take().unwrap().wait_with_output().unwrap()
    }
}

impl Deref for Process {
    type Target = Child;

    fn deref(&self) -> &Child {
        self.0.as_ref().unwrap()
    }
}

impl DerefMut for Process {
    fn deref_mut(&mut self) -> &mut Child {
        self.0.as_mut().unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

/// Under `nohup` the tests ignore SIGHUP, and a child would inherit that.
#[cfg(unix)]
#[allow(unsafe_code, reason = "the standard library cannot set a child's signal actions")]
fn restore_hang_up(command: &mut Command) {
    use std::os::unix::process::CommandExt;

    use nix::sys::signal::{SigHandler, Signal, signal};

    // SAFETY: `signal` may be called between fork and exec, and the default action runs no code.
    unsafe { command.pre_exec(|| Ok(signal(Signal::SIGHUP, SigHandler::SigDfl).map(drop)?)) };
}

/// Only a hang outlasts the time limit, even under emulation on a busy machine.
#[track_caller]
pub fn wait_until(mut is_so: impl FnMut() -> bool) {
    let give_up = Instant::now() + Duration::from_secs(120);
    while !is_so() {
        assert!(Instant::now() < give_up, "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[cfg(unix)]
pub fn signal(child: &Child, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_child(child), signal).unwrap();
}

#[cfg(unix)]
pub fn interrupt(child: &Child) {
    signal(child, rustix::process::Signal::INT);
}

/// Does what a console does: starts the system's routine for the event in the process. A console
/// itself would send it to every process that it has.
#[cfg(windows)]
#[allow(unsafe_code, reason = "the standard library sends no console events")]
pub fn interrupt(child: &Child) {
    use std::os::windows::io::{AsRawHandle, RawHandle};

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn CreateRemoteThread(
            process: RawHandle,
            attributes: usize,
            stack_size: usize,
            routine: usize,
            event: usize,
            flags: u32,
            id: usize,
        ) -> RawHandle;
    }
    const CTRL_C_EVENT: usize = 0;
    // SAFETY: the routine takes the event's number, and lies at one address in all processes.
    let thread = unsafe {
        let system = libloading::Library::new("kernelbase.dll").unwrap();
        let routine = *system.get::<usize>(b"CtrlRoutine").unwrap();
        CreateRemoteThread(child.as_raw_handle(), 0, 0, routine, CTRL_C_EVENT, 0, 0)
    };
    assert!(!thread.is_null(), "{}", std::io::Error::last_os_error());
}
