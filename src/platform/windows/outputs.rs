//! Opens outputs, and keeps other runs from writing them.
//!
//! An output is shared with readers only, so nothing can change or remove it during the run. A lock
//! on its bytes would keep the readers out too.

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Component, Path, Prefix};

use windows_sys::Win32::Foundation::ERROR_SHARING_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{
    FILE_ADD_FILE, FILE_FLAG_BACKUP_SEMANTICS, FILE_SHARE_READ,
};

/// Opens a file to read and write, and leaves what it holds. The lock lasts as long as any handle.
pub(crate) fn open_locked(path: &Path, is_new: bool) -> io::Result<File> {
    open_alone(
        OpenOptions::new().read(true).write(true).create_new(is_new),
        path,
        "another run is writing it, or a program such as Excel has it open. Close it there",
    )
}

/// Keeps other runs out of a folder until the result is dropped.
pub(crate) fn lock_folder(path: &Path) -> io::Result<File> {
    open_alone(
        OpenOptions::new().access_mode(FILE_ADD_FILE).custom_flags(FILE_FLAG_BACKUP_SEMANTICS),
        path,
        "another run is writing there",
    )
}

fn open_alone(options: &mut OpenOptions, path: &Path, refusal: &str) -> io::Result<File> {
    match options.share_mode(FILE_SHARE_READ).open(path) {
        Err(why) if is_in_use(&why) => Err(io::Error::new(ErrorKind::ResourceBusy, refusal)),
        opened => opened,
    }
}

/// Whether opening failed because of the way in which another program has the file open.
pub(super) fn is_in_use(error: &io::Error) -> bool {
    error.raw_os_error() == Some(ERROR_SHARING_VIOLATION.cast_signed())
}

/// Whether the name stands for a device or a pipe, such as `NUL` or `\\.\pipe\counts`.
pub(crate) fn is_stream_name(path: &Path) -> bool {
    // Windows turns `NUL` into `\\.\NUL` as it makes the path absolute.
    std::path::absolute(path).is_ok_and(|path| match path.components().next() {
        Some(Component::Prefix(prefix)) => matches!(prefix.kind(), Prefix::DeviceNS(_)),
        _ => false,
    })
}

/// Opens a pipe or a device for writing.
pub(crate) fn open_stream(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).open(path)
}
