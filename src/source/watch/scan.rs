//! Lists the files of a folder, each with what shows whether it has changed.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// One state of one file. It stays the same when the file is renamed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct FileVersion {
    pub len: u64,
    pub modified: Option<SystemTime>,
    /// 0 where the file system has none.
    pub inode: u64,
}

impl FileVersion {
    /// `None` for what is gone, or is no regular file.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        Some(Self {
            len: metadata.len(),
            modified: metadata.modified().ok(),
            inode: crate::platform::inode(&metadata),
        })
    }
}

pub(super) fn list(folder: &Path) -> io::Result<Vec<(PathBuf, FileVersion)>> {
    let paths = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
    Ok(paths.filter_map(|path| FileVersion::of(&path).map(|version| (path, version))).collect())
}

/// Tells a file that was rewritten from one that was only touched. It covers as much as can be read.
pub(super) fn checksum(path: &Path) -> u32 {
    let mut sum = flate2::CrcWriter::new(io::sink());
    let _ = fs::File::open(path).and_then(|mut file| io::copy(&mut file, &mut sum));
    sum.crc().sum()
}
