//! Files: their identity, their owners, who is writing them, and reading at an offset.

use std::ffi::OsString;
use std::fs::{self, File, Metadata, OpenOptions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use winapi_util::AsHandleRef;
use windows_sys::Win32::Storage::FileSystem::FILE_FLAG_BACKUP_SEMANTICS;

use super::outputs::{is_in_use, is_stream_name};

/// Whether `a.tif` and `A.TIF` are different names to a pattern.
pub(crate) const NAMES_HAVE_CASE: bool = false;

/// What all the names of one file or folder have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum FileIdentity {
    Numbered {
        volume: u64,
        index: u64,
    },
    /// Some network drives give all their files the index 0. This is a hash of the full path.
    Named(u64),
}

impl FileIdentity {
    /// `None` if there is no such file.
    pub fn of(path: &Path) -> Option<Self> {
        // Opening a pipe would connect to it.
        if is_stream_name(path) {
            return None;
        }
        // Without any access, this works whoever has the file open. The flag admits folders.
        let file =
            OpenOptions::new().access_mode(0).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path);
        Self::of_open(file.ok()?).or_else(|| {
            let mut hash = DefaultHasher::new();
            path.canonicalize().ok()?.hash(&mut hash);
            Some(Self::Named(hash.finish()))
        })
    }

    pub(super) fn of_open(file: impl AsHandleRef) -> Option<Self> {
        let information = winapi_util::file::information(file).ok()?;
        let (volume, index) = (information.volume_serial_number(), information.file_index());
        (index != 0).then_some(Self::Numbered { volume, index })
    }
}

/// A number that stays with a file when it is renamed; 0 where the file system has none.
pub(crate) fn inode(path: &Path, _: &Metadata) -> u64 {
    match FileIdentity::of(path) {
        Some(FileIdentity::Numbered { index, .. }) => index,
        _ => 0,
    }
}

/// Reads at `offset`. Several threads may do so in one file at once.
pub(crate) fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<usize> {
    file.seek_read(bytes, offset)
}

/// Fills `bytes` from `offset`, and puts the file's position back. For one thread at a time.
pub(crate) fn read_exact_at(mut file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    let position = file.stream_position()?;
    let read = file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(bytes));
    file.seek(SeekFrom::Start(position))?;
    read
}

/// Does nothing: a new file takes its rights from its folder.
pub(crate) fn copy_owner(_: &Metadata, _: &File) -> io::Result<()> {
    Ok(())
}

/// The file name that has these bytes. One that is not UTF-8 comes from another system.
pub(crate) fn name_from_bytes(bytes: Vec<u8>) -> OsString {
    String::from_utf8_lossy(&bytes).into_owned().into()
}

/// Tells which files in a folder their writers keep to themselves, on other machines too.
pub(crate) struct OpenFiles;

impl OpenFiles {
    pub fn in_folder(_: &Path) -> Self {
        Self
    }

    /// Whether this file is one of them, or this folder holds one.
    pub fn include(&self, path: &Path) -> bool {
        is_being_written(path)
    }
}

fn is_being_written(path: &Path) -> bool {
    let Ok(entries) = fs::read_dir(path) else {
        // A probe that did not share the file for writing would find more writers. But it would
        // make the microscope's own program fail, if that opened the file at the same moment.
        return File::open(path).is_err_and(|why| is_in_use(&why));
    };
    // Links are not followed, since they can lead in a circle.
    entries.flatten().map(|entry| entry.path()).any(|it| !it.is_symlink() && is_being_written(&it))
}
