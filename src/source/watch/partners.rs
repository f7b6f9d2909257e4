//! `--channel-files`: holds a finished file back until its partners have come, or will not come.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::settings::ChannelFiles;
use crate::source::files::{MarkedName, SetKey};

/// A partner is given up when no file at all has come for this long. Until then the imager may be
/// going through the whole plate one channel at a time.
const PATIENCE: Duration = Duration::from_secs(60);
/// The same from when a set that began later is whole, which shows that the imager has moved on.
const PATIENCE_WHEN_OVERTAKEN: Duration = Duration::from_secs(10);

/// Files that are to be counted as one.
#[derive(Debug, PartialEq)]
pub(super) struct Batch {
    pub files: Vec<PathBuf>,
    pub checksum: u32,
    /// Whether it has rows from before.
    pub is_repeat: bool,
}

#[derive(Default)]
struct Set {
    /// Each file's checksum, by its channel and path.
    files: BTreeMap<(usize, PathBuf), u32>,
    has_rows: bool,
    /// Whether it was whole when it got them.
    was_whole: bool,
}

struct Wait {
    number: u64,
    overtaken_until: Option<Instant>,
}

pub(super) struct Partners {
    channels: ChannelFiles,
    sets: HashMap<SetKey, Set>,
    waiting: HashMap<SetKey, Wait>,
    waits: u64,
    patient_until: Option<Instant>,
}

impl Partners {
    pub fn new(channels: ChannelFiles) -> Self {
        Self {
            channels,
            sets: HashMap::new(),
            waiting: HashMap::new(),
            waits: 0,
            patient_until: None,
        }
    }

    /// A file's set and channel. `None` if its name has no mark.
    pub fn place_of(&self, path: &Path) -> Option<(SetKey, usize)> {
        MarkedName::of(path, &self.channels).map(|name| (name.set_key(path), name.channel))
    }

    /// Takes in a file that is new or has changed, and has been left alone for `age`. Gives its set
    /// if that is whole now.
    pub fn add(
        &mut self,
        path: &Path,
        checksum: u32,
        age: Duration,
        now: Instant,
    ) -> Option<Batch> {
        let (key, channel) = self.place_of(path)?;
        self.patient_until = self.patient_until.max(Some(now + PATIENCE.saturating_sub(age)));
        let set = self.sets.entry(key.clone()).or_default();
        set.files.retain(|(_, path), _| path.exists());
        set.files.insert((channel, path.to_owned()), checksum);
        self.waits += 1;
        let number = self.waiting.remove(&key).map_or(self.waits, |wait| wait.number);
        if HashSet::<_>::from_iter(set.files.keys().map(|it| it.0)).len() < self.channels.0.len() {
            self.waiting.insert(key, Wait { number, overtaken_until: None });
            return None;
        }
        for earlier in self.waiting.values_mut().filter(|wait| wait.number < number) {
            earlier.overtaken_until.get_or_insert(now + PATIENCE_WHEN_OVERTAKEN);
        }
        set.was_whole = true;
        Some(set.batch())
    }

    /// Notes that a file has another name. Says whether it has been counted under the old one; if
    /// not, it is to be added as a new file.
    pub fn rename(&mut self, old: &Path, new: &Path) -> bool {
        let Some((key, channel)) = self.place_of(old) else { return false };
        let Some(set) = self.sets.get_mut(&key) else { return false };
        let checksum = set.files.remove(&(channel, old.to_owned())).filter(|_| set.was_whole);
        if set.files.is_empty() {
            self.sets.remove(&key);
            self.waiting.remove(&key);
        }
        let Some((checksum, (key, channel))) = checksum.zip(self.place_of(new)) else {
            return false;
        };
        let set = self.sets.entry(key).or_default();
        set.files.insert((channel, new.to_owned()), checksum);
        (set.has_rows, set.was_whole) = (true, true);
        true
    }

    /// The sets that have waited in vain, the earliest first. `coming` are files that are still
    /// being written.
    pub fn give_up<'a>(
        &mut self,
        coming: impl Iterator<Item = &'a Path>,
        now: Instant,
    ) -> Vec<Batch> {
        let is_over = |until: Option<Instant>| until.is_some_and(|until| until <= now);
        let overdue = self
            .waiting
            .iter()
            .filter(|(_, it)| is_over(self.patient_until) || is_over(it.overtaken_until));
        let mut overdue = BTreeMap::from_iter(overdue.map(|(key, it)| (it.number, key.clone())));
        if !overdue.is_empty() {
            let expected =
                HashSet::<_>::from_iter(coming.filter_map(|it| Some(self.place_of(it)?.0)));
            overdue.retain(|_, key| !expected.contains(key));
        }
        let batch = |key| {
            self.waiting.remove(&key);
            let set = self.sets.get_mut(&key)?;
            set.files.retain(|(_, path), _| path.exists());
            set.was_whole = false;
            (!set.files.is_empty()).then(|| set.batch())
        };
        overdue.into_values().filter_map(batch).collect()
    }

    /// A file of each set that is still waiting.
    pub fn unfinished(&self) -> Vec<PathBuf> {
        let firsts = self.waiting.keys().filter_map(|key| self.sets.get(key)?.files.keys().next());
        let mut firsts = Vec::from_iter(firsts.map(|(_, path)| path.clone()));
        firsts.sort_unstable();
        firsts
    }
}

impl Set {
    fn batch(&mut self) -> Batch {
        let mut sum = flate2::Crc::new();
        self.files.values().for_each(|checksum| sum.update(&checksum.to_le_bytes()));
        Batch {
            files: self.files.keys().map(|(_, path)| path.clone()).collect(),
            checksum: sum.sum(),
            is_repeat: std::mem::replace(&mut self.has_rows, true),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Value;

    #[test]
    fn a_set_waits_until_the_imager_has_moved_on_or_gone_quiet() {
        let (folder, start) = (tempfile::tempdir().unwrap(), Instant::now());
        let at = |second| start + Duration::from_secs(second);
        let path = |name: &str| folder.path().join(name);
        let mut partners =
            Partners::new(ChannelFiles::parse("x=_w1,y=_w2", Path::new("")).unwrap());
        let add = |partners: &mut Partners, name, second| {
            std::fs::write(path(name), "").unwrap();
            partners.add(&path(name), 0, Duration::ZERO, at(second)).map(|it| it.is_repeat)
        };
        let given_up = |partners: &mut Partners, coming: &[PathBuf], second| {
            let batches = partners.give_up(coming.iter().map(PathBuf::as_path), at(second));
            Vec::from_iter(batches.into_iter().flat_map(|batch| batch.files))
        };
        for (name, second) in [("A_w1", 0), ("B_w1", 50), ("C_w1", 100)] {
            assert_eq!(add(&mut partners, name, second), None);
        }
        assert!(given_up(&mut partners, &[], 109).is_empty());
        assert_eq!(add(&mut partners, "B_w2", 110), Some(false));
        assert!(given_up(&mut partners, &[], 119).is_empty());
        assert_eq!(given_up(&mut partners, &[], 120), [path("A_w1")]);
        assert!(given_up(&mut partners, &[path("C_w2")], 170).is_empty());
        assert_eq!(given_up(&mut partners, &[], 170), [path("C_w1")]);
        assert_eq!(add(&mut partners, "A_w2", 200), Some(true));
    }
}
