//! Keeps track of which files are still being written, and which have been counted.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::scan::FileVersion;

/// How long a file must stay unchanged after it is closed. Some programs open it again at once, to add to it or to rename it.
const QUIET_AFTER_CLOSE: Duration = Duration::from_millis(250);
/// The same where no close was seen, as on a network share.
const QUIET: Duration = Duration::from_secs(2);
/// The same after writes with no close, by a program that is not visible as holding the file open.
const QUIET_WHILE_OPEN: Duration = Duration::from_secs(60);
/// Files that were this old at the start are taken to have been left alone for that long.
const OLD: Duration = Duration::from_secs(60);

/// How a file came to notice.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum FileSign {
    Listed,
    Appeared,
    Written,
    Closed,
    MovedIn,
}

/// What the events have told of the program that writes a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum WriterState {
    Unknown,
    Busy,
    Done,
}

/// What is to be done with a file that is complete.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    New,
    /// It was counted under this name, which it has lost.
    Renamed(PathBuf),
    /// It was counted, and has the same bytes as then.
    Unchanged,
    /// It was counted, and has other bytes now.
    Rewritten,
}

struct PendingFile {
    version: FileVersion,
    writer: WriterState,
    changed: Instant,
    /// For a file that was there at the start: how long it had been unchanged by then.
    age: Duration,
    /// When to look at it next. `None` for what is no image, until it changes.
    due: Option<Instant>,
}

/// A file as it was when it was last taken.
struct CountedFile {
    version: FileVersion,
    checksum: u32,
    /// Whether it has grown since. It is then left alone.
    has_grown: bool,
}

pub(super) struct Arrivals {
    pending: HashMap<PathBuf, PendingFile>,
    counted: HashMap<PathBuf, CountedFile>,
    /// The name under which each file was counted, to know it again when it is renamed.
    counted_as: HashMap<FileVersion, PathBuf>,
    /// When the files that were there at the start are due. No later file goes before them.
    opening: Instant,
}

impl Arrivals {
    pub fn starting_with(
        present: Vec<(PathBuf, FileVersion)>,
        now: Instant,
        clock: SystemTime,
    ) -> Self {
        let is_old = |it: &FileVersion| it.modified.is_some_and(|modified| modified + OLD <= clock);
        let opening =
            if present.iter().all(|(_, version)| is_old(version)) { now } else { now + QUIET };
        let pending = present.into_iter().map(|(path, version)| {
            let age = if is_old(&version) { OLD } else { Duration::ZERO };
            (
                path,
                PendingFile {
                    version,
                    writer: WriterState::Unknown,
                    changed: now,
                    age,
                    due: Some(opening),
                },
            )
        });
        Self {
            pending: pending.collect(),
            counted: HashMap::new(),
            counted_as: HashMap::new(),
            opening,
        }
    }

    /// Takes in that the file was seen as `version`. Says whether it has just been found to have
    /// grown after it was counted.
    pub fn note(
        &mut self,
        path: &Path,
        version: FileVersion,
        sign: FileSign,
        time: Instant,
    ) -> bool {
        if let Some(counted) = self.counted.get_mut(path) {
            let was = counted.version;
            // Only a close shows a write through mapped memory, or within one tick of the clock.
            if counted.has_grown || version == was && sign != FileSign::Closed {
                return false;
            }
            if version.inode == was.inode && version.len > was.len && !version.is_folder {
                counted.has_grown = true;
                self.pending.remove(path);
                return true;
            }
        }
        let known = self.pending.get(path);
        if sign == FileSign::Listed && known.is_some_and(|known| known.version == version) {
            return false;
        }
        let writer = match (sign, known.map(|known| known.writer)) {
            (FileSign::Closed, _) => WriterState::Done,
            (FileSign::Written, _) | (FileSign::Listed, Some(WriterState::Busy)) => {
                WriterState::Busy
            }
            // A folder's files are closed one by one, so nothing shows which is the last.
            (FileSign::Listed | FileSign::Appeared, _) if version.is_folder => WriterState::Busy,
            _ => WriterState::Unknown,
        };
        // A file that is moved in is nearly always complete, but its writer may still hold it.
        let is_prompt = matches!(sign, FileSign::Closed | FileSign::MovedIn);
        let quiet = if is_prompt { QUIET_AFTER_CLOSE } else { QUIET };
        let due = Some((time + quiet).max(self.opening));
        self.pending.insert(
            path.to_owned(),
            PendingFile { version, writer, changed: time, age: Duration::ZERO, due },
        );
        false
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.pending.values().filter_map(|file| file.due).min()
    }

    /// The files that are still to be taken.
    pub fn coming(&self) -> impl Iterator<Item = &Path> {
        self.pending.iter().filter(|(_, file)| file.due.is_some()).map(|(path, _)| path.as_path())
    }

    /// The files that have been quiet for long enough: the earliest first, and else by name.
    pub fn due(&self, now: Instant) -> Vec<(PathBuf, WriterState)> {
        let mut due: Vec<_> = self.pending.iter().filter(|(_, file)| file.is_due(now)).collect();
        due.sort_by(|(a_path, a), (b_path, b)| {
            let by_name = || {
                alphanumeric_sort::compare_str(a_path.to_string_lossy(), b_path.to_string_lossy())
            };
            (a.due, a.changed)
                .cmp(&(b.due, b.changed))
                .then_with(by_name)
                .then_with(|| a_path.cmp(b_path))
        });
        due.into_iter().map(|(path, file)| (path.clone(), file.writer)).collect()
    }

    /// Whether nobody is writing a due file any more. If somebody may be, it is due again later.
    pub fn is_finished(&mut self, path: &Path, is_held_open: bool, now: Instant) -> bool {
        let Some(file) = self.pending.get_mut(path).filter(|file| file.is_due(now)) else {
            return false;
        };
        let may_be_open = file.writer == WriterState::Busy && now < file.changed + QUIET_WHILE_OPEN;
        if is_held_open || may_be_open {
            file.due = Some(now + QUIET);
        }
        file.is_due(now)
    }

    pub fn unchanged_for(&self, path: &Path, now: Instant) -> Duration {
        self.pending
            .get(path)
            .map_or(Duration::ZERO, |file| file.age + now.saturating_duration_since(file.changed))
    }

    /// Leaves the file until it changes, or has been unchanged for `quiet`.
    pub fn retry(&mut self, path: &Path, quiet: Duration) {
        if let Some(file) = self.pending.get_mut(path) {
            file.due = Some(file.changed + quiet);
        }
    }

    /// Leaves the file until it changes.
    pub fn pass_over(&mut self, path: &Path) {
        if let Some(file) = self.pending.get_mut(path) {
            file.due = None;
        }
    }

    pub fn forget(&mut self, path: &Path) {
        self.pending.remove(path);
    }

    /// Marks the file as counted, with the checksum of its bytes. `None` if it is no longer pending.
    pub fn take(
        &mut self,
        path: &Path,
        checksum: u32,
        look_up: impl Fn(&Path) -> Option<FileVersion>,
    ) -> Option<Verdict> {
        let PendingFile { version, .. } = self.pending.remove(path)?;
        let before = self
            .counted
            .insert(path.to_owned(), CountedFile { version, checksum, has_grown: false });
        let earlier = self.counted_as.insert(version, path.to_owned());
        let old_name = earlier.filter(|name| version.inode != 0 && look_up(name) != Some(version));
        Some(match (old_name.filter(|name| name != path), before) {
            (Some(name), _) => {
                // The old name is free for a new file.
                self.counted.remove(&name);
                Verdict::Renamed(name)
            }
            (None, None) => Verdict::New,
            (None, Some(before)) if before.checksum == checksum => Verdict::Unchanged,
            (None, Some(_)) => Verdict::Rewritten,
        })
    }
}

impl PendingFile {
    fn is_due(&self, now: Instant) -> bool {
        self.due.is_some_and(|due| due <= now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EPOCH: SystemTime = SystemTime::UNIX_EPOCH;

    fn version(inode: u64, len: u64) -> FileVersion {
        FileVersion { len, modified: Some(EPOCH), inode, is_folder: false }
    }

    fn due_names(arrivals: &Arrivals, now: Instant) -> Vec<PathBuf> {
        arrivals.due(now).into_iter().map(|(path, _)| path).collect()
    }

    #[test]
    fn files_of_the_start_go_first_by_name_and_later_ones_as_they_are_closed() {
        let now = Instant::now();
        let present = vec![("10".into(), version(1, 9)), ("2".into(), version(2, 9))];
        let mut arrivals = Arrivals::starting_with(present, now, EPOCH);
        arrivals.note("z".as_ref(), version(3, 9), FileSign::Closed, now + QUIET / 4);
        arrivals.note("1".as_ref(), version(4, 9), FileSign::Closed, now + QUIET / 2);
        assert!(due_names(&arrivals, now + QUIET / 2 + QUIET_AFTER_CLOSE).is_empty());
        assert_eq!(due_names(&arrivals, now + 2 * QUIET), ["2", "10", "z", "1"].map(PathBuf::from));
    }

    #[test]
    fn without_events_a_file_is_due_once_it_has_stopped_changing() {
        let (start, file) = (Instant::now(), Path::new("a"));
        let mut arrivals = Arrivals::starting_with(Vec::new(), start, EPOCH);
        for second in 0..30 {
            let now = start + Duration::from_secs(second);
            arrivals.note(file, version(1, second.min(20)), FileSign::Listed, now);
            assert_eq!(arrivals.is_finished(file, false, now), second >= 22, "{second}");
        }
    }

    #[test]
    fn a_file_that_is_written_and_not_closed_waits() {
        let (now, file) = (Instant::now(), Path::new("a"));
        let mut arrivals = Arrivals::starting_with(Vec::new(), now, EPOCH);
        arrivals.note(file, version(1, 9), FileSign::Written, now);
        assert!(!arrivals.is_finished(file, false, now + QUIET));
        assert!(!arrivals.is_finished(file, true, now + 2 * QUIET_WHILE_OPEN));
        assert!(arrivals.is_finished(file, false, now + 3 * QUIET_WHILE_OPEN));
    }

    #[test]
    fn a_counted_file_is_counted_again_only_with_other_bytes() {
        let (now, [a, b, link]) = (Instant::now(), ["a", "b", "link"].map(Path::new));
        let mut arrivals = Arrivals::starting_with(vec![(a.into(), version(1, 9))], now, EPOCH);
        assert_eq!(arrivals.take(a, 7, |_| None), Some(Verdict::New));
        for (checksum, verdict) in [(7, Verdict::Unchanged), (8, Verdict::Rewritten)] {
            assert!(!arrivals.note(a, version(1, 9), FileSign::Closed, now));
            assert_eq!(arrivals.take(a, checksum, |_| None), Some(verdict));
        }
        arrivals.note(b, version(1, 9), FileSign::MovedIn, now);
        assert_eq!(arrivals.take(b, 8, |_| None), Some(Verdict::Renamed(a.into())));
        arrivals.note(link, version(1, 9), FileSign::Appeared, now);
        assert_eq!(arrivals.take(link, 8, |_| Some(version(1, 9))), Some(Verdict::New));
        assert!(arrivals.note(b, version(1, 10), FileSign::Written, now));
        assert!(!arrivals.note(b, version(1, 11), FileSign::Written, now));
        assert_eq!(arrivals.next_due(), None);
    }
}
