//! Finds the count log that goes with an object log. Only it shows the frames that had no objects.

use std::path::{Path, PathBuf};

use crate::platform::is_same_file;
use crate::settings::Settings;

/// The log beside the newest run file that names `object_log` among its outputs. Run files are looked
/// for in the object log's folder, in the one above it, and in the working folder.
pub(super) fn beside(object_log: &Path) -> Option<PathBuf> {
    let whole = std::path::absolute(object_log).ok()?;
    let folders = whole.ancestors().skip(1).take(2).chain([Path::new(".")]);
    let files = folders.filter_map(|it| it.read_dir().ok()).flatten().flatten().map(|it| it.path());
    let has_written_it =
        |run: Settings| run.written_paths().iter().any(|it| is_same_file(it, object_log));
    let run_file = files
        .filter(|path| path.to_string_lossy().ends_with(".run.toml"))
        .filter(|path| Settings::from_file(path).is_ok_and(has_written_it))
        .max_by_key(|path| path.metadata().and_then(|it| it.modified()).ok())?;
    let logs =
        ["csv", "jsonl", "txt", "tsv"].map(|kind| run_file.with_extension("").with_extension(kind));
    logs.into_iter().find(|log| log.is_file() && !is_same_file(log, object_log))
}
