//! What the system tells about the machine and this process. Each is `None` where it does not.
#![allow(unsafe_code, reason = "the system's functions are called directly")]

use std::time::Duration;

use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::Media::timeBeginPeriod;
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetProcessTimes};

/// The processor time that the whole process has used.
pub(crate) fn process_cpu_time() -> Option<Duration> {
    let mut times = [FILETIME::default(); 4];
    let [created, exited, kernel, user] = &mut times;
    // SAFETY: the call only fills in the four times.
    let is_known = unsafe { GetProcessTimes(GetCurrentProcess(), created, exited, kernel, user) };
    let ticks = |it: &FILETIME| u64::from(it.dwHighDateTime) << 32 | u64::from(it.dwLowDateTime);
    (is_known != 0).then(|| Duration::from_nanos(100 * (ticks(kernel) + ticks(user))))
}

/// The bytes that can be allocated without swapping.
pub(crate) fn available_memory() -> Option<u64> {
    let mut status =
        MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: the call only fills in `status`, whose length it is told.
    (unsafe { GlobalMemoryStatusEx(&raw mut status) } != 0).then_some(status.ullAvailPhys)
}

pub(crate) fn host_name() -> Option<String> {
    std::env::var("COMPUTERNAME").ok()
}

/// Asks that timed waits end within a millisecond of their time, and not only every 16 ms.
pub(crate) fn request_fine_timers() {
    // SAFETY: the call takes a number, and its effect ends with the process.
    unsafe { timeBeginPeriod(1) };
}
