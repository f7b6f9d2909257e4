//! Everything that differs between operating systems. No other module names `rustix`, `nix`,
//! `windows_sys` or `std::os`, except for a camera's driver.
//!
//! `unix` and `windows` have the same files, with the same items in them.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::path::Path;

#[cfg(unix)]
use self::unix as own;
#[cfg(windows)]
use self::windows as own;

pub(crate) use own::files::{
    FileIdentity, NAMES_HAVE_CASE, OpenFiles, copy_owner, inode, name_from_bytes, read_at,
    read_exact_at,
};
pub(crate) use own::outputs::{is_stream_name, lock_folder, open_locked, open_stream};
pub(crate) use own::ports::{Port, port_kind};
pub(crate) use own::signals::{
    StopSignals, keeping_signal_handlers, shield_from_ctrl_c, survive_file_size_limit,
};
pub(crate) use own::standard_streams::{
    enlarge_standard_input, read_standard_input, standard_input_identity, standard_output,
    standard_output_is_kept,
};
pub(crate) use own::system::{available_memory, host_name, process_cpu_time, request_fine_timers};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PortKind {
    Fifo,
    /// A serial port, or any other character device.
    Device,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StopSignal {
    /// Ctrl-C, Ctrl-Break or SIGTERM.
    Request,
    /// The terminal has closed. That is often signalled twice, by the shell and by the system.
    HangUp,
}

/// Whether both paths lead to one existing file or folder, by whatever links.
pub(crate) fn is_same_file(a: &Path, b: &Path) -> bool {
    FileIdentity::of(a).is_some_and(|a| Some(a) == FileIdentity::of(b))
}
