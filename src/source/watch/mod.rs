//! Follows a folder that acquisition software is writing.

mod arrivals;
mod scan;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use crossbeam_channel::{Receiver, bounded, select};
use notify::event::{AccessKind, AccessMode, ModifyKind, RenameMode};
use notify::{EventKind, RecursiveMode, Watcher};

use self::arrivals::{Arrivals, FileSign, Verdict, WriterState};
use self::scan::FileVersion;
use super::contract::{Source, SourceInfo};
use super::files::{self, FileOptions, FileSource};
use crate::capture::{Capture, Content, Feed, Gap};
use crate::error::{Error, ErrorKind, Result};
use crate::notice::Notices;
use crate::platform::{files_being_written, is_same_file};
use crate::result::Status;

/// Network shares send no events, so the folder is also listed this often.
const RESCAN: Duration = Duration::from_millis(500);
/// A huge folder is listed less often, so that listing takes at most this share of the time.
const RESCAN_SHARE: u32 = 20;
/// A file that does not decode gets this long to change, before it is taken for damaged.
const REPAIR_TIME: Duration = Duration::from_secs(10);
/// Events beyond these are dropped, and what they told is found by the next listing.
const MOST_EVENTS: usize = 1 << 16;

const NO_AXES: &str = "under --watch the log has no series, t and z, and `source` names a \
                       hyperstack's page: count the finished folder to get those columns";

type FolderEvent = (PathBuf, FileSign, Instant);

struct WatchedFolder {
    folder: PathBuf,
    options: FileOptions,
    arrivals: Arrivals,
    events: Receiver<FolderEvent>,
    _watcher: Option<notify::RecommendedWatcher>,
    next_scan: Instant,
    /// Files that nobody is writing any more, in the order in which they are to be counted.
    finished: VecDeque<(PathBuf, FileVersion)>,
    reading: Option<FileSource>,
    /// Whether `reading` has been counted before.
    is_recount: bool,
    may_recount: bool,
    grown: VecDeque<PathBuf>,
}

/// `may_recount` is whether a file that changes can get new rows. Where consecutive frames make a
/// stack, those would shift all later stacks.
pub(super) fn open(
    folder: &Path,
    mut options: FileOptions,
    may_recount: bool,
) -> Result<Box<dyn Source>> {
    if folder.is_file() {
        return Err(
            Error::settings("--watch needs a folder, and this is a file").about(folder.display())
        );
    }
    // The run would count its own output, and never catch up with it.
    if options.save_folder.as_ref().is_some_and(|saved| is_same_file(saved, folder)) {
        return Err(Error::settings("--save must not write into the folder that --watch follows"));
    }
    // Each file of a split recording gives only its own frames, so that none comes twice.
    options.read.ignores_partners = true;
    // Listening starts before the listing, so that nothing falls between the two.
    let (watcher, events) = listen(folder);
    let present =
        scan::list(folder).map_err(|error| Error::input(error).about(folder.display()))?;
    if let Err(why) = &watcher {
        options
            .read
            .notices
            .say(format!("new files are found only by listing the folder, since: {why}"));
    }
    let now = Instant::now();
    Ok(Box::new(WatchedFolder {
        folder: folder.to_owned(),
        options,
        arrivals: Arrivals::starting_with(present, now, SystemTime::now()),
        events,
        _watcher: watcher.ok(),
        next_scan: now + RESCAN,
        finished: VecDeque::new(),
        reading: None,
        is_recount: false,
        may_recount,
        grown: VecDeque::new(),
    }))
}

fn listen(folder: &Path) -> (notify::Result<notify::RecommendedWatcher>, Receiver<FolderEvent>) {
    let (sender, receiver) = bounded(MOST_EVENTS);
    let root = folder.to_owned();
    let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        let Ok(event) = event else { return };
        let sign = match event.kind {
            EventKind::Create(_) => FileSign::Appeared,
            EventKind::Modify(ModifyKind::Data(_)) => FileSign::Written,
            EventKind::Access(AccessKind::Close(AccessMode::Write)) => FileSign::Closed,
            EventKind::Modify(ModifyKind::Name(RenameMode::To)) => FileSign::MovedIn,
            _ => return,
        };
        for name in event.paths.iter().filter_map(|path| path.file_name()) {
            let _ = sender.try_send((root.join(name), sign, Instant::now()));
        }
    });
    let watching =
        watcher.and_then(|mut it| it.watch(folder, RecursiveMode::NonRecursive).map(|()| it));
    let events = if watching.is_ok() { receiver } else { crossbeam_channel::never() };
    (watching, events)
}

impl WatchedFolder {
    /// Takes in what has happened, and waits for more if no file is finished.
    fn look(&mut self, feed: &Feed) -> Result<()> {
        let waiting: Vec<_> = self.events.try_iter().take(MOST_EVENTS).collect();
        waiting.into_iter().for_each(|event| self.hear(event));
        if Instant::now() >= self.next_scan {
            self.rescan(feed);
        }
        self.collect_finished();
        if self.finished.is_empty() && self.grown.is_empty() {
            let wake =
                self.arrivals.next_due().map_or(self.next_scan, |due| due.min(self.next_scan));
            select! {
                recv(self.events) -> event => match event {
                    Ok(event) => self.hear(event),
                    Err(_) => self.events = crossbeam_channel::never(),
                },
                recv(feed.stop.channel()) -> _ => return Err(Error::stopped()),
                default(wake.saturating_duration_since(Instant::now())) => {}
            }
        }
        Ok(())
    }

    fn hear(&mut self, (path, sign, time): FolderEvent) {
        if let Some(version) = FileVersion::of(&path) {
            self.note(path, version, sign, time);
        }
    }

    fn rescan(&mut self, feed: &Feed) {
        let start = Instant::now();
        match scan::list(&self.folder) {
            Ok(present) => {
                for (path, version) in present {
                    self.note(path, version, FileSign::Listed, start);
                }
            }
            Err(why) => {
                feed.notices.once(format!("{}: {why}; still watching", self.folder.display()))
            }
        }
        self.next_scan = start + RESCAN.max(start.elapsed() * RESCAN_SHARE);
    }

    fn note(&mut self, path: PathBuf, version: FileVersion, sign: FileSign, time: Instant) {
        if self.arrivals.note(&path, version, sign, time) {
            self.grown.push_back(path);
        }
    }

    fn collect_finished(&mut self) {
        let now = Instant::now();
        let mut open_files = None;
        for (path, writer) in self.arrivals.due(now) {
            let Some(version) = FileVersion::of(&path) else {
                self.arrivals.forget(&path);
                continue;
            };
            self.note(path.clone(), version, FileSign::Listed, now);
            let is_held = writer != WriterState::Done
                && open_files
                    .get_or_insert_with(|| files_being_written(&self.folder))
                    .contains(&path);
            if self.arrivals.is_finished(&path, is_held, now) {
                self.finished.push_back((path, version));
            }
        }
    }

    /// Starts reading a finished file, unless it is no image or turns out not to be complete. Gives
    /// the `bad` row of a file that cannot be opened.
    fn take(&mut self, path: &Path, version: FileVersion, feed: &Feed) -> Result<Option<Capture>> {
        if !files::is_candidate(path) {
            self.arrivals.pass_over(path);
            return Ok(None);
        }
        let open = |notices: &Notices| {
            let mut options = self.options.clone();
            options.read.notices = notices.clone();
            FileSource::open(&[path.to_owned()], options)
        };
        let may_be_repaired = self.arrivals.unchanged_for(path, Instant::now()) < REPAIR_TIME;
        let is_unreadable = may_be_repaired && !is_readable(open(&Notices::default()), feed)?;
        let checksum = scan::checksum(path);
        if is_unreadable || FileVersion::of(path) != Some(version) {
            self.arrivals.retry(path, REPAIR_TIME);
            return Ok(None);
        }
        let verdict = self.arrivals.take(path, checksum, FileVersion::of);
        self.is_recount = verdict == Some(Verdict::Rewritten) && self.may_recount;
        let news = match verdict {
            None | Some(Verdict::Unchanged) => return Ok(None),
            Some(Verdict::New) => None,
            Some(Verdict::Renamed) => Some("was counted under its earlier name"),
            Some(Verdict::Rewritten) if self.may_recount => {
                Some("changed after it was counted, so it is counted again")
            }
            Some(Verdict::Rewritten) => {
                Some("changed after it was counted, and its stack is not counted again")
            }
        };
        if let Some(news) = news {
            feed.notices.say(format!("{} {news}", path.display()));
            if !self.is_recount {
                return Ok(None);
            }
        }
        match open(&feed.notices) {
            Ok(file) => self.reading = Some(file),
            Err(error) => {
                let gap = Capture::from(Content::Gap(Gap::of_error(error)?));
                return Ok(Some(gap.named(path.to_string_lossy())));
            }
        }
        Ok(None)
    }
}

/// Decodes every frame, since nothing else shows that a paused writer has more to add.
fn is_readable(file: Result<FileSource>, feed: &Feed) -> Result<bool> {
    let trial = Feed { stop: feed.stop.clone(), ..Feed::detached(Notices::default()) };
    let read_all = |mut file: FileSource| {
        while let Some(capture) = file.next(&trial)? {
            match capture.content {
                _ if feed.is_stopped() => return Err(Error::stopped()),
                Content::Gap(gap) if gap.status != Status::Bad => {}
                content => drop(content.into_frame(&trial.pool)?),
            }
        }
        Ok(true)
    };
    match file.and_then(read_all) {
        Err(error) if error.kind() == ErrorKind::Input => Ok(false),
        outcome => outcome,
    }
}

impl Source for WatchedFolder {
    fn info(&self) -> SourceInfo {
        SourceInfo::new(self.folder.to_string_lossy())
    }

    fn next(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        while !feed.is_stopped() {
            if let Some(file) = &mut self.reading {
                if let Some(mut capture) = file.next(feed)? {
                    // The log's columns were fixed before any file was seen.
                    if !std::mem::take(&mut capture.origin.fields).is_empty() {
                        feed.notices.once(NO_AXES);
                    }
                    capture.origin.is_recount = self.is_recount;
                    return Ok(Some(capture));
                }
                self.reading = None;
            } else if let Some((path, version)) = self.finished.pop_front() {
                if let Some(bad) = self.take(&path, version, feed)? {
                    return Ok(Some(bad));
                }
            } else if let Some(path) = self.grown.pop_front() {
                let name = path.to_string_lossy();
                let problem =
                    format!("{name}: it grew after it was counted, and the rest is left out");
                return Ok(Some(Capture::bad(problem).named(name)));
            } else {
                self.look(feed)?;
            }
        }
        Err(Error::stopped())
    }
}
