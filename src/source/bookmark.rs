//! Where an earlier run got to in its source.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::clock::Clocks;
use crate::location::{WatchedNames, ending};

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
    /// With `--frame-interval`: where the positions' clocks stood.
    pub clocks: Option<Clocks>,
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

    /// Says whether the log has a row of this source that no earlier call has claimed.
    pub fn mark_logged(&mut self, source: &str, checksum: Option<u32>) -> Logged {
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
