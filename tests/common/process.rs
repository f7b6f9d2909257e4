//! Finds the command under test, and presses Ctrl-C on it.

use std::ffi::OsString;
use std::process::Child;

/// The command under test. `FLUOCOUNT_UNDER_TEST` names another build, such as one in an emulator.
pub fn program() -> OsString {
    std::env::var_os("FLUOCOUNT_UNDER_TEST").unwrap_or(env!("CARGO_BIN_EXE_fluocount").into())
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
