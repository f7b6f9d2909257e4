//! Opens files one after the other, each with what the options make of it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::channel_files::ChannelSets;
use super::chosen_series::{ChosenSeries, Unmatched};
use super::contents::has_spaced_stacks;
use super::every_channel::EveryChannel;
use super::listing::list_files;
use super::options::{FileOptions, FileStart};
use crate::capture::{Content, Gap};
use crate::error::{Error, Result};
use crate::formats::{self, Dataset, FrameLabel, Metadata, ReadOptions, SingleFrame};
use crate::notice::{Notice, Notices};

use crate::source::stack::StacksOfFile;

/// The format of a file that cannot be opened.
pub(super) const UNREADABLE: &str = "unreadable";

/// Goes through the files in order, opening each when its turn comes.
pub(super) struct Walk {
    pub files: Arc<[PathBuf]>,
    /// With `--channel-files`, where each of `files` stands for its set.
    sets: Option<Arc<ChannelSets>>,
    pub options: FileOptions,
    next_file: usize,
    /// Files whose frames an earlier file of the same recording has given.
    covered: HashSet<PathBuf>,
}

impl Walk {
    /// A walk of the files that `paths` stand for.
    pub fn new(paths: &[PathBuf], mut options: FileOptions) -> Result<Self> {
        let files = list_files(paths, &options)?;
        check_any_supported(&files)?;
        let (sets, mut files) = match &options.channel_files {
            Some(channels) => {
                let (sets, leaders) = ChannelSets::sort(files, channels, &options.read)?;
                (Some(Arc::new(sets)), leaders)
            }
            None => (None, files),
        };
        if options.names.as_ref().map_or(Ok(false), |names| names.arrange(&mut files))? {
            options.plate_root = Some(common_folder(&files));
        }
        Ok(Self { files: files.into(), sets, options, next_file: 0, covered: HashSet::new() })
    }

    /// Fails if `--series` names one that no file has, since that is likely a slip.
    pub fn check_series(&self) -> Result<()> {
        let Some(choice) = &self.options.read.series else { return Ok(()) };
        let mut unmatched = Unmatched::new(choice);
        for path in self.files.iter() {
            // A file that cannot be opened gets its row later.
            let Ok((dataset, name)) = self.open_whole(path, &self.options.read) else { continue };
            if unmatched.is_settled_by(dataset.metadata(), &name) {
                break;
            }
        }
        unmatched.check()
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

    /// The next file's dataset. A file that cannot be opened counts as one `bad` frame.
    pub fn open_next(&mut self) -> Result<Option<Box<dyn Dataset>>> {
        let Some(path) = self.peek().cloned() else { return Ok(None) };
        self.pass();
        let dataset = match self.open(&path) {
            Ok(dataset) => dataset,
            Err(error) => {
                let gap = Gap::of_error(error)?;
                let capture = move || FrameLabel::file(&path).on(Content::Gap(gap.clone()).into());
                Box::new(SingleFrame { metadata: Metadata::of(UNREADABLE), capture })
            }
        };
        self.covered
            .extend(dataset.metadata().partners.iter().flat_map(|path| path.canonicalize()));
        Ok(Some(dataset))
    }

    fn open_whole(
        &self,
        path: &Path,
        read: &ReadOptions,
    ) -> Result<(Box<dyn Dataset>, FrameLabel)> {
        Ok(match &self.sets {
            Some(sets) => (sets.open(path, read)?, sets.name(path)),
            None => (formats::open(path, read)?, FrameLabel::file(path)),
        })
    }

    fn open(&self, path: &Path) -> Result<Box<dyn Dataset>> {
        let open = |read: &ReadOptions| self.open_with(path, read);
        let used = open(&self.options.read)?;
        // A set of `--channel-files` has all its channels anyway.
        Ok(match self.options.reads_every_channel && self.sets.is_none() {
            true => EveryChannel::open(used, &self.options.read, open),
            false => used,
        })
    }

    fn open_with(&self, path: &Path, read: &ReadOptions) -> Result<Box<dyn Dataset>> {
        let (mut planes, name) = self.open_whole(path, read)?;
        if let Some(choice) = &read.series {
            planes = ChosenSeries::open(planes, choice, &read.notices);
        }
        if let Some(option) = self.options.expects_times {
            check_planes_are_times(planes.metadata(), &name, option, &read.notices)?;
        }
        match self
            .options
            .stacks
            .filter(|_| !self.options.joins_only_spaced || has_spaced_stacks(&mut *planes))
        {
            Some(reduction) => StacksOfFile::open(planes, name, reduction, &read.notices),
            None => Ok(planes),
        }
    }

    /// The next file, which starts with this frame. `None` once a walk could no longer begin there.
    pub fn next_start(&self, frame: u64) -> Option<FileStart> {
        let path = self.files.get(self.next_file).filter(|_| self.covered.is_empty())?;
        Some(FileStart { index: self.next_file, path: path.clone(), frame })
    }

    /// Makes the file of [`next_start`](Self::next_start) the next.
    pub fn jump(&mut self, start: &FileStart) -> Result<()> {
        if self.files.get(start.index) != Some(&start.path) {
            let path = start.path.display();
            return Err(Error::input(format!("files have come or gone before {path}")));
        }
        self.next_file = start.index;
        Ok(())
    }

    /// A walk of the same files from the first.
    pub fn restarted(&self) -> Self {
        let (files, sets, options) = (self.files.clone(), self.sets.clone(), self.options.clone());
        Self { files, sets, options, next_file: 0, covered: HashSet::new() }
    }
}

/// ImageJ calls the planes of any plain stack slices, so only a time axis shows that they are not times.
fn check_planes_are_times(
    metadata: &Metadata,
    name: &FrameLabel,
    option: &str,
    notices: &Notices,
) -> Result<()> {
    let mut stacks = metadata.series.iter().filter(|series| series.slices > 1).peekable();
    if stacks.peek().is_none() {
        return Ok(());
    }
    if stacks.any(|series| series.times > 1) {
        let advice =
            if option == "--track" { "--volume or --project max" } else { "--project max" };
        return Err(Error::settings(format!(
            "{name}: {option} would take its z planes for steps in time: add {advice}"
        )));
    }
    notices.once(Notice::advice(format!(
        "{option} takes z planes for steps in time, since there is no time axis"
    )));
    Ok(())
}

/// The innermost folder that holds all of the files.
pub(super) fn common_folder(files: &[PathBuf]) -> PathBuf {
    let whole = files.iter().filter_map(|path| std::path::absolute(path).ok());
    let shared = |a: PathBuf, b: PathBuf| {
        a.ancestors().find(|it| b.starts_with(it)).map(Path::to_owned).unwrap_or_default()
    };
    whole.reduce(shared).unwrap_or_default()
}

pub(super) fn source_name(paths: &[PathBuf]) -> String {
    match paths {
        [] => String::new(),
        [only] => only.display().to_string(),
        [first, others @ ..] => format!("{} and {} more", first.display(), others.len()),
    }
}

/// Fails if all the files are of formats that cannot be read here: a log of `bad` rows would only
/// bury the advice.
fn check_any_supported(files: &[PathBuf]) -> Result<()> {
    let refusal = |path: &PathBuf| {
        let refusal = (formats::format_of(path)?.check_supported)().err()?;
        Some(refusal.about(path.display()))
    };
    match files.iter().map(refusal).collect::<Option<Vec<_>>>() {
        Some(refusals) => refusals.into_iter().next().map_or(Ok(()), Err),
        None => Ok(()),
    }
}
