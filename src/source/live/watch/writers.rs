//! Finds the files that programs on this machine have open for writing.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

/// Those in `folder`, as far as Linux shows them to this user. Other systems show none.
pub(super) fn open_in(folder: &Path) -> HashSet<PathBuf> {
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
