//! What the system tells about the machine and this process. Each is `None` where it does not.

use std::fs::read_to_string;
use std::time::Duration;

/// The processor time that the whole process has used.
pub(crate) fn process_cpu_time() -> Option<Duration> {
    rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime).try_into().ok()
}

/// The bytes that can be allocated without swapping.
pub(crate) fn available_memory() -> Option<u64> {
    let lines = read_to_string("/proc/meminfo").ok()?;
    let line = lines.lines().find_map(|line| line.strip_prefix("MemAvailable:"))?;
    Some(line.trim().strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
}

pub(crate) fn host_name() -> Option<String> {
    rustix::system::uname().nodename().to_str().ok().map(str::to_owned)
}

/// Asks that timed waits end within a millisecond of their time, as they do here anyway.
pub(crate) fn request_fine_timers() {}
