//! Standard input, output and error.

use std::fs::File;
use std::io::{self, Read};
use std::os::windows::io::AsHandle;
use std::time::Duration;

use winapi_util::HandleRef;

use crate::platform::FileIdentity;

/// Does nothing: whoever makes a pipe fixes its size.
pub(crate) fn enlarge_standard_input() {}

/// Reads bytes as they are, with no change to line endings. A pipe cannot be waited for with a
/// time limit here, so a run that is stopped leaves this call behind.
pub(crate) fn read_standard_input(bytes: &mut [u8], _: Duration) -> io::Result<usize> {
    io::stdin().read(bytes)
}

/// The file that standard input is redirected from.
pub(crate) fn standard_input_identity() -> Option<FileIdentity> {
    FileIdentity::of_open(HandleRef::stdin())
}

/// Standard output without Rust's line buffer, which would split our writes.
pub(crate) fn standard_output() -> io::Result<File> {
    io::stdout().as_handle().try_clone_to_owned().map(File::from)
}

/// Whether standard output goes to a pipe, or to a file that it does not share with standard error.
pub(crate) fn standard_output_is_kept() -> bool {
    let [output, error] = [HandleRef::stdout(), HandleRef::stderr()].map(FileIdentity::of_open);
    // The console and `NUL` are neither.
    winapi_util::file::typ(HandleRef::stdout())
        .is_ok_and(|kind| kind.is_pipe() || kind.is_disk() && (output.is_none() || output != error))
}
