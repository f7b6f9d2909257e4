//! Opens outputs, and keeps other runs from writing them.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::path::Path;

/// Opens a file to read and write, and leaves what it holds. The lock lasts until it is released,
/// or until all handles are closed.
pub(crate) fn open_locked(path: &Path, is_new: bool) -> io::Result<File> {
    let file = OpenOptions::new().read(true).write(true).create_new(is_new).open(path)?;
    locked(file, "another run is writing it")
}

/// Keeps other runs out of a folder until the result is dropped.
pub(crate) fn lock_folder(path: &Path) -> io::Result<File> {
    locked(File::open(path)?, "another run is writing there")
}

fn locked(file: File, refusal: &str) -> io::Result<File> {
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(io::Error::new(ErrorKind::ResourceBusy, refusal)),
        // A file system without locks is no reason to refuse the run.
        _ => Ok(file),
    }
}

/// Whether the name stands for a stream even where it leads to a file, as `/dev/stdout` may.
pub(crate) fn is_stream_name(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|known| path.starts_with(known))
}

/// Opens a pipe, a device or a stream of [`is_stream_name`] for writing.
pub(crate) fn open_stream(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).open(path)
}
