//! Where an earlier run got to in its source.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use crate::settings::SourceSettings;

/// How a source is taken up again where an earlier run left it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Continuation {
    /// It gives the same frames again, so those that are logged are passed over.
    ByPlace,
    /// It gives the same files again, in any order.
    ByName,
    /// As `ByName`, but some rows name no file, so the files must come in the order of the log.
    ByNameInOrder,
    /// It gives new frames, which are numbered on from the last row.
    Live,
}

#[derive(Debug, Default)]
pub(crate) struct Bookmark {
    pub next_frame: u64,
    /// The last `time_s` that was logged, and when that was.
    pub clock: Option<(f64, SystemTime)>,
    /// The file of the first frame that was counted. Only where logged files are recognised by name.
    first_name: Option<String>,
    last_source: String,
    /// Only where logged files are recognised by name.
    rows_of: HashMap<String, LoggedRows>,
    names: WatchedNames,
}

/// The rows that one `source` has had since its file last changed.
#[derive(Debug, Default)]
struct LoggedRows {
    count: u64,
    /// Logs of release 0.1 have none.
    checksum: Option<u32>,
}

/// What the log has of a frame.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Logged {
    No,
    Yes,
    /// A row from when its file had other bytes.
    Outdated,
}

/// The last `parts` of a row's `source`. The folders before them depend on where the run is started.
fn ending(source: &str, parts: usize) -> &str {
    let start = source
        .rmatch_indices(std::path::is_separator)
        .nth(parts.max(1) - 1)
        .map_or(0, |(at, _)| at + 1);
    source[start..].trim_start_matches('\'')
}

/// A path without the `/`, `.` and `..` that it starts with.
fn names_in(path: &Path) -> PathBuf {
    path.components().skip_while(|part| !matches!(part, Component::Normal(_))).collect()
}

/// Gives a watched folder's files the names by which a resumed run knows them.
#[derive(Debug, Clone, Default)]
pub(crate) struct WatchedNames {
    /// With `--recursive`, the ways to write the watched folder, the likeliest first.
    roots: Vec<PathBuf>,
}

impl WatchedNames {
    pub fn new(settings: &SourceSettings) -> Self {
        let folder = settings.paths().unwrap_or_default().pop().filter(|_| settings.is_recursive());
        folder.map(|folder| Self::below(&folder)).unwrap_or_default()
    }

    fn below(folder: &Path) -> Self {
        let mut roots = vec![folder.to_owned()];
        for full in [std::path::absolute(folder), folder.canonicalize()].into_iter().flatten() {
            let parts = Vec::from_iter(full.components());
            roots.extend((1..parts.len()).map(|first| PathBuf::from_iter(&parts[first..])));
        }
        // A row has its path as text.
        let roots = roots.iter().map(|root| PathBuf::from(&*root.to_string_lossy())).collect();
        Self { roots }
    }

    /// A row's `source` below the watched folder, which is the same wherever the run is started.
    pub fn of(&self, source: &str) -> String {
        let Some((given, others)) = self.roots.split_first() else {
            return ending(source, 1).into();
        };
        let path = Path::new(source.trim_start_matches('\''));
        let names = names_in(path);
        let below = path
            .strip_prefix(given)
            .ok()
            .or_else(|| others.iter().find_map(|it| names.strip_prefix(it).ok()));
        // Windows has two separators, and either may have been typed.
        PathBuf::from_iter(below.unwrap_or(&names)).to_string_lossy().into_owned()
    }
}

impl Bookmark {
    pub fn new(names: WatchedNames) -> Self {
        Self { names, ..Self::default() }
    }

    /// Notes the `source` of the next row.
    pub fn note_source(&mut self, source: &str) {
        source.clone_into(&mut self.last_source);
    }

    /// Notes a row of a file that is recognised by name. Says whether it takes the place of an earlier one.
    pub fn note_file(&mut self, source: &str, checksum: Option<u32>, is_counted: bool) -> bool {
        let name = self.names.of(source);
        if is_counted {
            self.first_name.get_or_insert_with(|| name.clone());
        }
        let rows = self.rows_of.entry(name).or_default();
        let is_recount = rows.is_outdated_by(checksum);
        let count = if is_recount { 1 } else { rows.count + 1 };
        *rows = LoggedRows { count, checksum: checksum.or(rows.checksum) };
        is_recount
    }

    /// The source of the first frame that was counted, if that is known and is not `source`.
    pub fn other_first_name(&self, source: &str) -> Option<&str> {
        self.first_name.as_deref().filter(|&first| first != self.names.of(source))
    }

    /// The last row's source, if that is not `source`. They are compared below `roots`, the files,
    /// folders and globs that the run names.
    pub fn other_last_name(&self, source: &str, roots: &[PathBuf]) -> Option<&str> {
        let parts = || Path::new(source).components();
        let shared = |root: &PathBuf| {
            // As text, which is all that a row has.
            let root = root.to_string_lossy();
            parts().zip(Path::new(&*root).components()).take_while(|(a, b)| a == b).count()
        };
        let below = roots.iter().map(|root| parts().count() - shared(root)).min().unwrap_or(1);
        Some(ending(&self.last_source, below)).filter(|&last| last != ending(source, below))
    }

    /// Says whether a row of this source is logged, and strikes it off.
    pub fn strike_off(&mut self, source: &str, checksum: Option<u32>) -> Logged {
        let name = self.names.of(source);
        let Some(rows) = self.rows_of.get_mut(&name).filter(|rows| rows.count > 0) else {
            return Logged::No;
        };
        rows.count -= 1;
        if rows.is_outdated_by(checksum) { Logged::Outdated } else { Logged::Yes }
    }
}

impl LoggedRows {
    fn is_outdated_by(&self, checksum: Option<u32>) -> bool {
        self.checksum.zip(checksum).is_some_and(|(logged, now)| logged != now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_in_a_subfolder_has_one_name_wherever_the_run_was_started() {
        let names = WatchedNames::below(Path::new("/data/screen/in"));
        for root in ["/data/screen/in", "in", "./in", "../screen/in", ".", ".."] {
            let name = names.of(&format!("{root}/day1/a.tif#2"));
            assert_eq!(Path::new(&name), Path::new("day1/a.tif#2"), "{root}");
        }
    }
}
