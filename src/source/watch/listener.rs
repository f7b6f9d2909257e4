//! Hears from the system when files are written, which is quicker and tells more than a listing.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use crossbeam_channel::{Receiver, bounded};
use notify::event::{AccessKind, AccessMode, ModifyKind, RenameMode};
use notify::{EventKind, RecursiveMode, Watcher};

use super::arrivals::FileSign;
use crate::notice::Notices;

/// Events beyond these are dropped, and what they told is found by the next listing.
pub(super) const MOST_EVENTS: usize = 1 << 16;

pub(super) type FolderEvent = (PathBuf, FileSign, Instant);

pub(super) struct Listener {
    pub events: Receiver<FolderEvent>,
    watcher: notify::Result<notify::RecommendedWatcher>,
    folders: HashSet<PathBuf>,
    has_failed: bool,
}

impl Listener {
    /// The events' paths begin with `root`, as those of a listing do.
    pub fn new(root: &Path) -> Self {
        let (sender, receiver) = bounded(MOST_EVENTS);
        let (root, absolute_root) = (root.to_owned(), absolute(root));
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            let Ok(event) = event else { return };
            let sign = match event.kind {
                EventKind::Create(_) => FileSign::Appeared,
                EventKind::Modify(ModifyKind::Data(_)) => FileSign::Written,
                EventKind::Access(AccessKind::Close(AccessMode::Write)) => FileSign::Closed,
                EventKind::Modify(ModifyKind::Name(RenameMode::To)) => FileSign::MovedIn,
                _ => return,
            };
            for name in event.paths.iter().flat_map(|path| path.strip_prefix(&absolute_root)) {
                let _ = sender.try_send((root.join(name), sign, Instant::now()));
            }
        });
        let events = if watcher.is_ok() { receiver } else { crossbeam_channel::never() };
        Self { events, watcher, folders: HashSet::new(), has_failed: false }
    }

    /// Listens to these folders from now on.
    pub fn follow(&mut self, folders: Vec<PathBuf>, notices: &Notices) {
        let folders = HashSet::from_iter(folders);
        let fault = match &mut self.watcher {
            Ok(watcher) => {
                for gone in self.folders.difference(&folders) {
                    let _ = watcher.unwatch(&absolute(gone));
                }
                let new = folders.difference(&self.folders);
                let outcomes =
                    new.map(|it| watcher.watch(&absolute(it), RecursiveMode::NonRecursive));
                outcomes
                    .fold(None, |fault, outcome| fault.or(outcome.err().map(|it| it.to_string())))
            }
            Err(why) => Some(why.to_string()),
        };
        if let Some(why) = fault.filter(|_| !self.has_failed) {
            notices.say(format!("new files are found only by listing the folder, since: {why}"));
            self.has_failed = true;
        }
        self.folders = folders;
    }
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}
