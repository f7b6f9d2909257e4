//! Where an earlier run got to in its source.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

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
    /// How many rows each file has. Only where logged files are recognised by name.
    rows_of: HashMap<String, u64>,
}

/// The last `parts` of a row's `source`. The folders before them depend on where the run is started.
fn ending(source: &str, parts: usize) -> &str {
    let start = source.rmatch_indices('/').nth(parts.max(1) - 1).map_or(0, |(at, _)| at + 1);
    source[start..].trim_start_matches('\'')
}

fn name(source: &str) -> &str {
    ending(source, 1)
}

impl Bookmark {
    /// Notes the `source` of the next row.
    pub fn note_source(&mut self, source: &str, is_counted: bool, by_name: bool) {
        source.clone_into(&mut self.last_source);
        if by_name {
            *self.rows_of.entry(name(source).to_owned()).or_default() += 1;
            if is_counted {
                self.first_name.get_or_insert_with(|| name(source).to_owned());
            }
        }
    }

    /// The source of the first frame that was counted, if that is known and is not `source`.
    pub fn other_first_name(&self, source: &str) -> Option<&str> {
        self.first_name.as_deref().filter(|&first| first != name(source))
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
    pub fn strike_off(&mut self, source: &str) -> bool {
        self.rows_of
            .get_mut(name(source))
            .filter(|rows| **rows > 0)
            .map(|rows| *rows -= 1)
            .is_some()
    }
}
