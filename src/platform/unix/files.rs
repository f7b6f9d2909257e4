//! Files: their identity, their owners, who is writing them, and reading at an offset.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileExt, MetadataExt, fchown};
use std::path::{Path, PathBuf};

/// Whether `a.tif` and `A.TIF` are different names to a pattern.
pub(crate) const NAMES_HAVE_CASE: bool = true;

/// What all the names of one file or folder have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct FileIdentity {
    device: u64,
    inode: u64,
}

impl FileIdentity {
    /// `None` if there is no such file.
    pub fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().map(|it| Self { device: it.dev(), inode: it.ino() })
    }
}

/// A number that stays with a file when it is renamed; 0 where the file system has none.
pub(crate) fn inode(_: &Path, metadata: &Metadata) -> u64 {
    metadata.ino()
}

/// Reads at `offset`. Several threads may do so in one file at once.
pub(crate) fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(bytes, offset)
}

/// As [`read_at`], but fails unless it fills `bytes`, and never moves the file's position.
pub(crate) fn read_exact_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(bytes, offset)
}

/// Gives `file` the owner and group of another, or else just the group: only root may give a file
/// away.
pub(crate) fn copy_owner(from: &Metadata, file: &File) -> io::Result<()> {
    fchown(file, Some(from.uid()), Some(from.gid()))
        .or_else(|_| fchown(file, None, Some(from.gid())))
}

/// The file name that has these bytes, which need not be UTF-8.
pub(crate) fn name_from_bytes(bytes: Vec<u8>) -> OsString {
    OsString::from_vec(bytes)
}

/// Tells which files in a folder programs on this machine have open for writing, as far as Linux
/// shows them to this user. macOS shows none.
pub(crate) struct OpenFiles(HashSet<PathBuf>);

impl OpenFiles {
    pub fn in_folder(folder: &Path) -> Self {
        Self(files_being_written(folder))
    }

    /// Whether this file is one of them, or this folder holds one.
    pub fn include(&self, path: &Path) -> bool {
        self.0.iter().any(|open| open.starts_with(path))
    }
}

fn files_being_written(folder: &Path) -> HashSet<PathBuf> {
    let entries = |path: PathBuf| fs::read_dir(path).into_iter().flatten().flatten();
    let real_folder = folder.canonicalize().unwrap_or_default();
    let descriptors =
        entries("/proc".into()).flat_map(|process| entries(process.path().join("fd")));
    descriptors
        .filter_map(|descriptor| {
            let file = fs::read_link(descriptor.path()).ok()?;
            let name = file.strip_prefix(&real_folder).ok()?;
            // The link's own permissions tell how the file was opened.
            let is_writable = !descriptor.metadata().ok()?.permissions().readonly();
            is_writable.then(|| folder.join(name))
        })
        .collect()
}
