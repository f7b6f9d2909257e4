//! Strings the frames of many files together into one source.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::options::{FileOptions, FileStart};
use super::survey::survey;
use super::walk::{Walk, source_name};
use crate::capture::{Capture, Feed, Origin, Place};
use crate::error::{Error, Result};
use crate::formats::{Dataset, Lookup};
use crate::location::{Axes, FileKind, Location, file_of};

use crate::source::contract::{Source, SourceInfo};

pub(crate) struct FileSource {
    info: SourceInfo,
    walk: Walk,
    /// `None` between two files.
    dataset: Option<Box<dyn Dataset>>,
    /// The number of the first frame of `dataset`, or else of the next file.
    file_start: u64,
    /// The number of the frame to give next. Getting there is left to `next`, which sees a stop.
    position: u64,
    /// The latest file and what its name says, since many frames can share a file.
    named: Option<(String, Location)>,
}

impl FileSource {
    pub fn open(paths: &[PathBuf], options: FileOptions) -> Result<Self> {
        let mut walk = Walk::new(paths, options)?;
        let info = survey(source_name(paths), &mut walk)?;
        let start = info.first_frame;
        Ok(Self { info, walk, dataset: None, file_start: start, position: start, named: None })
    }

    /// Fails if `--series` names one that none of the files has.
    pub fn with_series_checked(self) -> Result<Self> {
        self.walk.check_series().map(|()| self)
    }

    /// Opens every file, and gives where each starts and the numbers of all frames.
    pub fn measure(
        mut self,
        feed: &Feed,
        interrupt: &dyn Fn() -> Result<()>,
    ) -> Result<(Vec<FileStart>, Range<u64>)> {
        let (mut starts, mut frames) = (Vec::new(), self.file_start..self.file_start);
        loop {
            starts.extend(self.walk.next_start(frames.end));
            let Some(mut dataset) = self.walk.open_next()? else { return Ok((starts, frames)) };
            for capture in dataset.frames(feed) {
                frames.end = frames.end.saturating_add(capture?.count());
                interrupt()?;
            }
        }
    }

    fn open_next_file(&mut self) -> Result<()> {
        self.dataset = self.walk.open_next()?;
        let has_axes = self.dataset.as_ref().is_some_and(|it| it.metadata().is_hyperstack());
        if has_axes && !self.info.has_axes {
            self.walk.options.read.notices.once(
                "a hyperstack comes after many plain files, so the log has no series, t and z \
                 columns; the source column gives each frame's page",
            );
        }
        Ok(())
    }

    /// Adds what the file's name and metadata say about a frame of the open dataset.
    fn locate(&mut self, origin: &mut Origin, feed: &Feed) {
        let (Some(dataset), Some(source)) = (&self.dataset, origin.label.as_deref()) else {
            return;
        };
        let (metadata, options) = (dataset.metadata(), &self.walk.options);
        let file = if origin.stem.is_some() { source } else { file_of(source) };
        self.named.take_if(|(latest, _)| latest != file);
        let (_, named) = self.named.get_or_insert_with(|| {
            (file.to_owned(), options.location(Path::new(file), &feed.notices))
        });
        // Without a time axis, planes that are not joined into stacks are taken for time points.
        let has_times = |it: Place| it.times > 1 || it.slices > 1 && options.stacks.is_none();
        let is_next_part =
            self.file_start > self.info.first_frame && metadata.first_frame == self.file_start;
        origin.location = Location {
            axes: origin.place.map(|Place { series, t, z, .. }| Axes { series, t, z }),
            label: metadata.label_of(origin).cloned().unwrap_or_default(),
            file: match origin.place.map_or(file != source, has_times) {
                _ if is_next_part => FileKind::NextPart,
                true => FileKind::Movie,
                false => FileKind::Still,
            },
            ..named.clone()
        };
        if let Some(time) = named.name_time().filter(|it| it.is_seconds) {
            let within_file = origin.time_s.or((file == source).then_some(0.0));
            origin.time_s = within_file.map(|seconds| time.value + seconds);
        }
    }
}

impl Source for FileSource {
    fn info(&self) -> SourceInfo {
        self.info.clone()
    }

    fn next(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        loop {
            if self.dataset.is_none() {
                self.open_next_file()?;
            }
            let Some(dataset) = &mut self.dataset else { return Ok(None) };
            match dataset.frame(self.position - self.file_start, feed)? {
                Lookup::Found(mut capture) => {
                    capture.origin.index_in_file = Some(self.position - self.file_start);
                    self.position = self.position.saturating_add(capture.count());
                    self.locate(&mut capture.origin, feed);
                    return Ok(Some(capture));
                }
                Lookup::End(frames) => {
                    (self.dataset, self.file_start) = (None, self.file_start + frames)
                }
            }
            if self.position > self.file_start && feed.is_stopped() {
                return Err(Error::stopped());
            }
        }
    }

    fn seek(&mut self, position: u64) -> Result<bool> {
        self.position = position.max(self.info.first_frame);
        if self.position < self.file_start {
            (self.walk, self.dataset) = (self.walk.restarted(), None);
            self.file_start = self.info.first_frame;
        }
        if let Some(start) = self.walk.options.known_start.clone()
            && self.file_start < start.frame
            && start.frame <= self.position
        {
            self.walk.jump(&start)?;
            (self.dataset, self.file_start) = (None, start.frame);
        }
        Ok(true)
    }
}
