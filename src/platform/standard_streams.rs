//! Standard input, output and error.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::path::Path;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::files::is_same_file;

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

/// Standard output without Rust's line buffer, which would split our writes.
pub(crate) fn standard_output() -> io::Result<File> {
    io::stdout().as_fd().try_clone_to_owned().map(File::from)
}

/// Whether standard output goes to a file or a pipe that it does not share with standard error.
pub(crate) fn standard_output_is_kept() -> bool {
    let is_same = |other: &str| is_same_file("/dev/stdout".as_ref(), other.as_ref());
    !(io::stdout().is_terminal() || is_same("/dev/null") || is_same("/dev/stderr"))
}

/// Whether `path` is the terminal that this process runs in.
pub(crate) fn is_own_terminal(path: &Path) -> bool {
    let own = [
        ("/dev/tty", true),
        ("/dev/stdin", io::stdin().is_terminal()),
        ("/dev/stdout", io::stdout().is_terminal()),
        ("/dev/stderr", io::stderr().is_terminal()),
    ];
    own.iter().any(|(name, is_terminal)| *is_terminal && is_same_file(path, Path::new(name)))
}
