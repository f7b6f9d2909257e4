//! The names by which a resumed run knows the files of a watched folder.

use std::path::{Component, Path, PathBuf};

use crate::settings::Settings;

/// The last `parts` of a row's `source`. The folders before them depend on where the run is started.
pub(crate) fn ending(source: &str, parts: usize) -> &str {
    let start = source
        .rmatch_indices(std::path::is_separator)
        .nth(parts.max(1) - 1)
        .map_or(0, |(at, _)| at + 1);
    source[start..].trim_start_matches('\'')
}

/// A path without the `/`, `.` and `..` that it starts with.
pub(crate) fn names_in(path: &Path) -> PathBuf {
    path.components().skip_while(|part| !matches!(part, Component::Normal(_))).collect()
}

/// Gives a watched folder's files the names by which a resumed run knows them.
#[derive(Debug, Clone, Default)]
pub(crate) struct WatchedNames {
    /// With `--recursive`, the ways to write the watched folder, the likeliest first.
    roots: Vec<PathBuf>,
}

impl WatchedNames {
    /// `None` unless the run watches a folder.
    pub fn new(Settings { source, live, .. }: &Settings) -> Option<Self> {
        let folder = source.paths().unwrap_or_default().pop().filter(|_| source.is_recursive());
        live.is_watched().then(|| folder.map(|it| Self::below(&it)).unwrap_or_default())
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
