//! Follows a folder that acquisition software is writing.

mod arrivals;
mod listener;
mod partners;
mod scan;

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use crossbeam_channel::select;

use self::arrivals::{Arrivals, FileSign, Verdict, WriterState};
use self::listener::{FolderEvent, Listener, MOST_EVENTS};
use self::partners::{Batch, Partners};
use self::scan::{FileVersion, Tree};
use super::contract::{Source, SourceInfo};
use super::files::{self, FileOptions, FileSource};
use crate::capture::{Capture, Content, Feed, Gap};
use crate::error::{Error, ErrorKind, Result};
use crate::frame::Calibration;
use crate::location::WatchedNames;
use crate::notice::{Notices, notice};
use crate::platform::{OpenFiles, is_same_file};
use crate::result::Status;
use crate::settings::Settings;

/// Network shares send no events, so the folder is also listed this often.
const RESCAN: Duration = Duration::from_millis(500);
/// A huge folder is listed less often, so that listing takes at most this share of the time.
const RESCAN_SHARE: u32 = 20;
/// A file that does not decode gets this long to change, before it is taken for damaged.
const REPAIR_TIME: Duration = Duration::from_secs(10);

struct WatchedFolder {
    tree: Tree,
    /// For one file, or one set of `--channel-files`.
    options: FileOptions,
    info: SourceInfo,
    arrivals: Arrivals,
    listener: Listener,
    next_scan: Instant,
    /// Files that nobody is writing any more, in the order in which they are to be counted.
    finished: VecDeque<(PathBuf, FileVersion)>,
    partners: Option<Partners>,
    ready: VecDeque<Batch>,
    reading: Option<(FileSource, Batch)>,
    /// Whether a file that changes can get new rows. Where consecutive frames make a stack, those
    /// would shift all later stacks.
    may_recount: bool,
    grown: VecDeque<PathBuf>,
}

pub(super) fn open(
    folder: &Path,
    mut options: FileOptions,
    settings: &Settings,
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
    options.channel_files.iter().try_for_each(files::refuse_repeats)?;
    // Each file of a split recording gives only its own frames, so that none comes twice.
    options.read.ignores_partners = true;
    let tree = Tree {
        root: folder.to_owned(),
        is_recursive: std::mem::take(&mut options.is_recursive),
        outputs: options.save_folder.iter().chain(&settings.events.clips).cloned().collect(),
    };
    // Listening starts before the listing, so that nothing falls between the two.
    let mut listener = Listener::new(folder);
    if folder.is_dir() {
        listener.follow(vec![folder.to_owned()], &options.read.notices);
    }
    let present = tree.list().map_err(|error| Error::input(error).about(folder.display()))?;
    listener.follow(present.folders, &options.read.notices);

    // The log's columns are fixed before any file is seen, so it gets all that a file may need.
    if tree.is_recursive && options.names.as_ref().is_some_and(|names| names.has("well")) {
        options.plate_root = std::path::absolute(folder).ok();
    }
    let info = SourceInfo {
        has_positions: true,
        has_axes: true,
        has_planes: options.stacks.is_none(),
        has_series_names: true,
        has_wells: true,
        has_plates: options.plate_root.is_some(),
        fields: options.fields(),
        later_calibration: Calibration::ANY,
        watched_names: WatchedNames::new(settings),
        ..SourceInfo::new(folder.to_string_lossy())
    };
    let now = Instant::now();
    Ok(Box::new(WatchedFolder {
        tree,
        partners: options.channel_files.clone().map(Partners::new),
        options,
        info,
        arrivals: Arrivals::starting_with(present.files, now, SystemTime::now()),
        listener,
        next_scan: now + RESCAN,
        finished: VecDeque::new(),
        ready: VecDeque::new(),
        reading: None,
        may_recount: settings.source.planes().is_none(),
        grown: VecDeque::new(),
    }))
}

impl WatchedFolder {
    /// Takes in what has happened, and waits for more if no file is finished.
    fn look(&mut self, feed: &Feed) -> Result<()> {
        let waiting: Vec<_> = self.listener.events.try_iter().take(MOST_EVENTS).collect();
        waiting.into_iter().for_each(|event| self.hear(event));
        if Instant::now() >= self.next_scan {
            self.rescan(feed);
        }
        self.collect_finished();
        if let Some(partners) = self.partners.as_mut().filter(|_| self.finished.is_empty()) {
            self.ready.extend(partners.give_up(self.arrivals.coming(), Instant::now()));
        }
        if self.finished.is_empty() && self.ready.is_empty() && self.grown.is_empty() {
            let wake =
                self.arrivals.next_due().map_or(self.next_scan, |due| due.min(self.next_scan));
            select! {
                recv(self.listener.events) -> event => match event {
                    Ok(event) => self.hear(event),
                    Err(_) => self.listener.events = crossbeam_channel::never(),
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
        match self.tree.list() {
            Ok(present) => {
                self.listener.follow(present.folders, &feed.notices);
                if !present.left_out.is_empty() {
                    feed.notices.once(match self.tree.is_recursive {
                        true => notice!(
                            "left out, as folders that cannot be read: {}",
                            files::some_of(&present.left_out)
                        ),
                        false => {
                            "folders in the watched folder are left out: --recursive follows them"
                                .into()
                        }
                    });
                }
                for (path, version) in present.files {
                    self.note(path, version, FileSign::Listed, start);
                }
            }
            Err(why) => {
                feed.notices.once(format!("{}: {why}; still watching", self.tree.root.display()))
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
        let mut writers = HashMap::new();
        let mut due = Vec::from_iter(self.arrivals.due(now).into_iter().map(|(path, writer)| {
            writers.insert(path.clone(), writer);
            path
        }));
        // A file whose name has no time gets its `bad` row when it is opened.
        let _ = self.options.names.as_ref().map(|names| names.arrange(&mut due));
        for path in due {
            let Some(version) = FileVersion::of(&path) else {
                self.arrivals.forget(&path);
                continue;
            };
            self.note(path.clone(), version, FileSign::Listed, now);
            let is_held = writers[&path] != WriterState::Done
                && open_files
                    .get_or_insert_with(|| OpenFiles::in_folder(&self.tree.root))
                    .include(&path);
            if self.arrivals.is_finished(&path, is_held, now) {
                self.finished.push_back((path, version));
            }
        }
    }

    /// Whether this is an image, or one channel of an image, that the run counts.
    fn is_wanted(&self, path: &Path, version: FileVersion, feed: &Feed) -> bool {
        let is_image = if version.is_folder {
            path == self.tree.root || !files::is_hidden(path)
        } else {
            files::is_candidate(path)
        };
        if !is_image || self.tree.is_in_recording(path) {
            return false;
        }
        let has_mark = self.partners.as_ref().is_none_or(|it| it.place_of(path).is_some());
        if !has_mark {
            feed.notices.once("images of no channel in --channel-files are left out");
        }
        has_mark
    }

    /// Makes a finished file ready, unless it is no image, turns out not to be complete, or has to
    /// wait for its partners.
    fn take(&mut self, path: &Path, version: FileVersion, feed: &Feed) -> Result<()> {
        if !self.is_wanted(path, version, feed) {
            self.arrivals.pass_over(path);
            return Ok(());
        }
        let age = self.arrivals.unchanged_for(path, Instant::now());
        let is_unreadable = age < REPAIR_TIME && !is_readable(self.open_alone(path), feed)?;
        let checksum = scan::checksum(path);
        if is_unreadable || FileVersion::of(path) != Some(version) {
            self.arrivals.retry(path, REPAIR_TIME);
            return Ok(());
        }
        let is_repeat = match self.arrivals.take(path, checksum, FileVersion::of) {
            None | Some(Verdict::Unchanged) => return Ok(()),
            Some(Verdict::Renamed(old))
                if self.partners.as_mut().is_none_or(|it| it.rename(&old, path)) =>
            {
                feed.notices.say(format!("{} was counted under its earlier name", path.display()));
                return Ok(());
            }
            Some(verdict) => verdict == Verdict::Rewritten,
        };
        self.ready.extend(match &mut self.partners {
            Some(partners) => partners.add(path, checksum, age, Instant::now()),
            None => Some(Batch { files: vec![path.to_owned()], checksum, is_repeat }),
        });
        Ok(())
    }

    /// One file without its partners and without notices, to see whether it decodes.
    fn open_alone(&self, path: &Path) -> Result<FileSource> {
        let mut options = self.options.clone();
        (options.read.notices, options.names) = (Notices::default(), None);
        if options.channel_files.take().is_some() {
            options.read.channels.clear();
        }
        FileSource::open(&[path.to_owned()], options)
    }

    /// Starts reading. Gives the `bad` row of files that cannot be opened.
    fn begin(&mut self, batch: Batch, feed: &Feed) -> Result<Option<Capture>> {
        let name = batch.files[0].to_string_lossy();
        if batch.is_repeat {
            let partner = if self.partners.is_some() { " or a partner" } else { "" };
            let outcome = if self.may_recount {
                "so it is counted again"
            } else {
                "and its stack is not counted again"
            };
            feed.notices.say(format!("{name}{partner} changed after it was counted, {outcome}"));
            if !self.may_recount {
                return Ok(None);
            }
        }
        let mut options = self.options.clone();
        options.read.notices = feed.notices.clone();
        let untimed =
            options.names.as_ref().and_then(|it| it.arrange(&mut batch.files.clone()).err());
        let untimed = untimed.map(Error::input);
        match untimed.map_or_else(|| FileSource::open(&batch.files, options), Err) {
            Ok(file) => self.reading = Some((file, batch)),
            Err(error) => {
                let gap = self.bad_row(&batch.files[0], Gap::of_error(error)?, feed);
                return Ok(Some(complete(gap, &batch)));
            }
        }
        Ok(None)
    }

    fn bad_row(&self, path: &Path, gap: Gap, feed: &Feed) -> Capture {
        let mut capture = Capture::from(Content::Gap(gap)).named(path.to_string_lossy());
        capture.origin.location = self.options.location(path, &feed.notices);
        capture
    }
}

/// Adds what the log of a watched folder says about a frame.
fn complete(mut capture: Capture, batch: &Batch) -> Capture {
    let origin = &mut capture.origin;
    (origin.checksum, origin.is_recount) = (Some(batch.checksum), batch.is_repeat);
    capture
}

impl Drop for WatchedFolder {
    fn drop(&mut self) {
        let unfinished = self.partners.as_ref().map(Partners::unfinished).unwrap_or_default();
        if !unfinished.is_empty() {
            self.options.read.notices.say(notice!(
                "these were still waiting for a partner, and have no row until --resume: {}",
                files::some_of(&unfinished)
            ));
        }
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
        self.info.clone()
    }

    fn next(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        while !feed.is_stopped() {
            if let Some((file, batch)) = &mut self.reading {
                if let Some(capture) = file.next(feed)? {
                    return Ok(Some(complete(capture, batch)));
                }
                self.reading = None;
            } else if let Some(batch) = self.ready.pop_front() {
                if let Some(bad) = self.begin(batch, feed)? {
                    return Ok(Some(bad));
                }
            } else if let Some((path, version)) = self.finished.pop_front() {
                self.take(&path, version, feed)?;
            } else if let Some(path) = self.grown.pop_front() {
                let name = path.display();
                let problem =
                    format!("{name}: it grew after it was counted, and the rest is left out");
                return Ok(Some(self.bad_row(&path, Gap::bad(problem), feed)));
            } else {
                self.look(feed)?;
            }
        }
        Err(Error::stopped())
    }
}
