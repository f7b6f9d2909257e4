//! Where an earlier run got to in its source.

use std::collections::HashMap;
use std::time::SystemTime;

/// How a source is taken up again where an earlier run left it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Continuation {
    /// It gives the same frames again, so those that are logged are passed over.
    ByPlace,
    /// It gives the same files again, in any order.
    ByName,
    /// The same, but the log does not name them all, so they must come in the order that it has.
    ByNameInOrder,
    /// It has moved on.
    Live,
}

#[derive(Debug, Default)]
pub(crate) struct Bookmark {
    pub next_frame: u64,
    /// The last `time_s` that was logged, and when that was.
    pub clock: Option<(f64, SystemTime)>,
    /// Of the first frame that was counted, where files are told by their names.
    first_name: Option<String>,
    last_name: String,
    /// How many rows each file has, where files are told by their names.
    rows_of: HashMap<String, u64>,
}

/// A row's `source` without its folders, which depend on where the run is started.
fn name(source: &str) -> &str {
    source.rsplit('/').next().unwrap_or(source).trim_start_matches('\'')
}

impl Bookmark {
    /// Notes the `source` of the next row.
    pub fn note_source(&mut self, source: &str, is_counted: bool, by_name: bool) {
        name(source).clone_into(&mut self.last_name);
        if by_name {
            *self.rows_of.entry(self.last_name.clone()).or_default() += 1;
            if is_counted {
                self.first_name.get_or_insert_with(|| self.last_name.clone());
            }
        }
    }

    /// The source of the first frame that was counted, if that is known and is not `source`.
    pub fn other_first_name(&self, source: &str) -> Option<&str> {
        self.first_name.as_deref().filter(|&first| first != name(source))
    }

    /// The last row's source, if that is not `source`.
    pub fn other_last_name(&self, source: &str) -> Option<&str> {
        Some(self.last_name.as_str()).filter(|&last| last != name(source))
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
