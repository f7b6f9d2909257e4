//! Strings the frames of many files together into one source.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::channel_files::Sets;
use super::reader::{Context, Facts, Name, Reader, Single};
use super::stacks::Stacks;
use super::{format, listing, survey};
use crate::error::{Error, ErrorKind, Result};
use crate::source::{Capture, Content, Feed, Source, SourceInfo};

/// Goes through the files in order, opening each when its turn comes.
pub(super) struct Walk {
    files: Arc<[PathBuf]>,
    /// With `--channel-files`, where each of `files` stands for its set.
    sets: Option<Arc<Sets>>,
    pub context: Context,
    next_file: usize,
    /// Files whose frames an earlier file of the same recording has given.
    covered: HashSet<PathBuf>,
}

impl Walk {
    /// A walk of the files that `paths` stand for.
    pub fn new(paths: &[PathBuf], context: Context) -> Result<Self> {
        let files = listing::list(paths, &context)?;
        survey::check_any_supported(&files)?;
        let (sets, files) = match &context.grouping.channel_files {
            Some(channels) => {
                let (sets, leaders) = Sets::sort(files, channels, &context)?;
                (Some(Arc::new(sets)), leaders)
            }
            None => (None, files),
        };
        Ok(Self { files: files.into(), sets, context, next_file: 0, covered: HashSet::new() })
    }

    /// The file that would be opened next.
    pub fn peek(&mut self) -> Option<&PathBuf> {
        let is_covered = |path: &PathBuf| {
            !self.covered.is_empty()
                && path.canonicalize().is_ok_and(|it| self.covered.contains(&it))
        };
        self.next_file +=
            self.files[self.next_file..].iter().take_while(|it| is_covered(it)).count();
        self.files.get(self.next_file)
    }

    /// Moves on without opening the file that [`peek`](Self::peek) gave.
    pub fn pass(&mut self) {
        self.next_file += 1;
    }

    /// The next file's reader. A file that cannot be opened counts as one `bad` frame.
    pub fn open_next(&mut self) -> Result<Option<Box<dyn Reader>>> {
        let Some(path) = self.peek().cloned() else { return Ok(None) };
        self.pass();
        let reader = match self.open(&path) {
            Ok(reader) => reader,
            Err(error) if error.kind() == ErrorKind::Input => {
                let capture = Some(Name::file(&path).on(Capture::bad(error)));
                Box::new(Single { facts: Facts::of("unreadable"), capture })
            }
            Err(error) => return Err(error),
        };
        self.covered.extend(reader.facts().partners.iter().flat_map(|path| path.canonicalize()));
        Ok(Some(reader))
    }

    fn open(&self, path: &Path) -> Result<Box<dyn Reader>> {
        let (planes, name) = match &self.sets {
            Some(sets) => (sets.open(path, &self.context)?, sets.name(path)),
            None => (format::open(path, &self.context)?, Name::file(path)),
        };
        if self.context.grouping.expects_times {
            check_planes_are_times(planes.facts(), &name, &self.context)?;
        }
        match self.context.grouping.stacks {
            Some(reduction) => Ok(Box::new(Stacks::new(planes, name, reduction, &self.context)?)),
            None => Ok(planes),
        }
    }

    /// A walk of the same files from the first.
    pub fn restarted(&self) -> Self {
        let (files, sets, context) = (self.files.clone(), self.sets.clone(), self.context.clone());
        Self { files, sets, context, next_file: 0, covered: HashSet::new() }
    }
}

/// ImageJ calls the planes of any plain stack slices, so only a time axis shows that they are not times.
fn check_planes_are_times(facts: &Facts, name: &Name, context: &Context) -> Result<()> {
    let mut stacks = facts.series.iter().filter(|series| series.slices > 1).peekable();
    if stacks.peek().is_none() {
        return Ok(());
    }
    if stacks.any(|series| series.times > 1) {
        return Err(Error::settings(format!(
            "{name}: --count-line would take its z planes for steps in time: add --project max"
        )));
    }
    context
        .notices
        .once("--count-line takes z planes for steps in time, since there is no time axis");
    Ok(())
}

pub(super) struct FileSet {
    info: SourceInfo,
    walk: Walk,
    reader: Option<Box<dyn Reader>>,
    /// The number of the next frame that the readers will give.
    position: u64,
    /// Frames before this are passed over. Seeking is left to `next`, which sees a stop.
    wanted: u64,
}

impl FileSet {
    pub fn open(paths: &[PathBuf], context: Context) -> Result<Self> {
        let walk = Walk::new(paths, context)?;
        let info = survey::survey(source_name(paths), &walk)?;
        let position = info.first_frame;
        Ok(Self { info, walk, reader: None, position, wanted: position })
    }

    fn step(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        loop {
            if let Some(reader) = &mut self.reader
                && let Some(capture) = reader.next(feed)?
            {
                return Ok(Some(capture));
            }
            self.reader = self.walk.open_next()?;
            let Some(reader) = &self.reader else { return Ok(None) };
            if reader.facts().is_hyperstack() && self.info.columns.is_empty() {
                self.walk.context.notices.once(
                    "a hyperstack comes after many plain files, so the log has no series, t and z \
                     columns; the source column gives each frame's page",
                );
            }
        }
    }
}

impl Source for FileSet {
    fn info(&self) -> SourceInfo {
        self.info.clone()
    }

    fn next(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        while let Some(mut capture) = self.step(feed)? {
            self.position = self.position.saturating_add(capture.count());
            if self.position > self.wanted {
                if let Content::Gap { count, .. } = &mut capture.content {
                    *count = (*count).min(self.position - self.wanted);
                }
                capture.origin.fields.truncate(self.info.columns.len());
                return Ok(Some(capture));
            }
            if feed.is_stopped() {
                return Err(Error::stopped());
            }
        }
        Ok(None)
    }

    fn seek(&mut self, position: u64) -> Result<bool> {
        if position < self.position {
            self.walk = self.walk.restarted();
            self.reader = None;
            self.position = self.info.first_frame;
        }
        self.wanted = position;
        Ok(true)
    }
}

pub(super) fn source_name(paths: &[PathBuf]) -> String {
    match paths {
        [] => String::new(),
        [only] => only.display().to_string(),
        [first, others @ ..] => format!("{} and {} more", first.display(), others.len()),
    }
}
