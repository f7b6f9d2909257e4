//! Standard input, output and error.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::platform::{FileIdentity, is_same_file};

/// A pipe holds 64 KiB at first, which makes both ends sleep many times for each frame.
pub(crate) fn enlarge_standard_input() {
    // This is the most that any user may ask for, and it fails harmlessly on files.
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(io::stdin(), 1 << 20);
}

/// Reads without a buffer. Fails with `WouldBlock` if nothing comes within `timeout`.
pub(crate) fn read_standard_input(bytes: &mut [u8], timeout: Duration) -> io::Result<usize> {
    let (stdin, timeout) = (io::stdin(), Timespec::try_from(timeout).ok());
    match poll(&mut [PollFd::new(&stdin, PollFlags::IN)], timeout.as_ref()) {
        Ok(0) | Err(rustix::io::Errno::INTR) => Err(io::ErrorKind::WouldBlock.into()),
        _ => Ok(rustix::io::read(&stdin, bytes)?),
    }
}

/// The file that standard input is redirected from.
pub(crate) fn standard_input_identity() -> Option<FileIdentity> {
    FileIdentity::of("/dev/stdin".as_ref())
}

/// Standard output without Rust's line buffer, which would split our writes.
pub(crate) fn standard_output() -> io::Result<File> {
    io::stdout().as_fd().try_clone_to_owned().map(File::from)
}

/// Whether standard output goes to a file or a pipe that it does not share with standard error.
pub(crate) fn standard_output_is_kept() -> bool {
    let is_same = |other: &str| is_same_file("/dev/stdout".as_ref(), other.as_ref());
    !(io::stdout().is_terminal() || is_same("/dev/null") || is_same("/dev/stderr"))
}
