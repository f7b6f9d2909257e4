//! Lists the files of a folder, each with what shows whether it has changed. A folder that is one
//! recording is listed as a file is.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::formats::is_dataset_folder;
use crate::source::files::is_hidden;

/// One state of one file. It stays the same when the file is renamed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct FileVersion {
    pub len: u64,
    pub modified: Option<SystemTime>,
    /// 0 where the file system has none.
    pub inode: u64,
    /// Whether it is a folder that is one recording. The length and time then cover all its files.
    pub is_folder: bool,
}

impl FileVersion {
    /// `None` for what is gone, or is neither a regular file nor a recording.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        let (len, modified) = if metadata.is_file() {
            (metadata.len(), metadata.modified().ok())
        } else if is_dataset_folder(path) {
            let parts = parts_of(path).into_iter().flat_map(fs::metadata);
            parts.fold((0u64, None), |(len, modified), part| {
                (len.saturating_add(part.len()), modified.max(part.modified().ok()))
            })
        } else {
            return None;
        };
        let inode = crate::platform::inode(path, &metadata);
        Some(Self { len, modified, inode, is_folder: metadata.is_dir() })
    }
}

/// The file itself, or all regular files below a folder, sorted by name.
fn parts_of(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(path) else {
        return Vec::from_iter(path.is_file().then(|| path.to_owned()));
    };
    let paths = entries.flatten().map(|entry| entry.path());
    // Looking at a folder on a Mac writes that file, and links to folders can lead in a circle.
    let paths = paths.filter(|it| !it.ends_with(".DS_Store") && (!it.is_symlink() || it.is_file()));
    let mut paths = Vec::from_iter(paths);
    paths.sort_unstable();
    paths.iter().flat_map(|path| parts_of(path)).collect()
}

/// What is watched.
pub(super) struct Tree {
    pub root: PathBuf,
    pub is_recursive: bool,
    /// Where the run itself writes images.
    pub outputs: Vec<PathBuf>,
}

#[derive(Default)]
pub(super) struct Contents {
    pub files: Vec<(PathBuf, FileVersion)>,
    /// The folders that were listed.
    pub folders: Vec<PathBuf>,
    /// The folders in them that were not, because the run is not recursive or they cannot be read.
    pub left_out: Vec<PathBuf>,
}

impl Tree {
    pub fn list(&self) -> io::Result<Contents> {
        let mut contents = Contents::default();
        if let Some(version) = FileVersion::of(&self.root) {
            contents.files.push((self.root.clone(), version));
            return Ok(contents);
        }
        let root = self.root.canonicalize()?;
        let outputs = self.outputs.iter().flat_map(|folder| folder.canonicalize());
        let mut avoided = HashSet::from_iter(outputs.chain(root.ancestors().map(Path::to_owned)));
        self.add_folder(&self.root, &mut avoided, &mut contents)?;
        Ok(contents)
    }

    /// Follows links, but enters no folder twice, and none that holds the root.
    fn add_folder(
        &self,
        folder: &Path,
        avoided: &mut HashSet<PathBuf>,
        contents: &mut Contents,
    ) -> io::Result<()> {
        let mut inner = Vec::new();
        for path in fs::read_dir(folder)?.flatten().map(|entry| entry.path()) {
            match FileVersion::of(&path) {
                _ if is_hidden(&path) => {}
                Some(version) => contents.files.push((path, version)),
                None => inner.extend(path.is_dir().then_some(path)),
            }
        }
        contents.folders.push(folder.to_owned());
        // A folder that is reached in two ways must keep one name from listing to listing.
        inner.sort_by_cached_key(|path| (path.is_symlink(), path.clone()));
        for path in inner {
            if path.canonicalize().is_ok_and(|real| avoided.insert(real))
                && (!self.is_recursive || self.add_folder(&path, avoided, contents).is_err())
            {
                contents.left_out.push(path);
            }
        }
        Ok(())
    }

    /// Whether this is part of a recording's folder, which may have been taken for a plain one at first.
    pub fn is_in_recording(&self, path: &Path) -> bool {
        path.ancestors().skip(1).take_while(|it| it.starts_with(&self.root)).any(is_dataset_folder)
    }
}

/// Tells a file that was rewritten from one that was only touched. It covers as much as can be read.
pub(super) fn checksum(path: &Path) -> u32 {
    let mut sum = flate2::CrcWriter::new(io::sink());
    for part in parts_of(path) {
        let _ = fs::File::open(part).and_then(|mut file| io::copy(&mut file, &mut sum));
    }
    sum.crc().sum()
}
