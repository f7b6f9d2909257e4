//! Strings the frames of many files together into one source.

use std::ops::Range;
use std::path::PathBuf;

use super::options::FileOptions;
use super::survey::survey;
use super::walk::{Walk, source_name};
use crate::capture::{Capture, Feed, Place};
use crate::error::{Error, Result};
use crate::formats::{Dataset, Lookup};
use crate::result::Field;
use crate::settings::FileStart;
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
}

impl FileSource {
    pub fn open(paths: &[PathBuf], options: FileOptions) -> Result<Self> {
        let walk = Walk::new(paths, options)?;
        let info = survey(source_name(paths), &walk)?;
        let start = info.first_frame;
        Ok(Self { info, walk, dataset: None, file_start: start, position: start })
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
        if has_axes && self.info.columns.is_empty() {
            self.walk.options.read.notices.once(
                "a hyperstack comes after many plain files, so the log has no series, t and z \
                 columns; the source column gives each frame's page",
            );
        }
        Ok(())
    }

    /// Fills as many of `series`, `t` and `z` as the log has.
    fn add_fields(&self, capture: &mut Capture) {
        let (origin, columns) = (&mut capture.origin, self.info.columns.len());
        origin.place = origin.place.filter(|_| columns > 0);
        if let Some(Place { series, t, z, .. }) = origin.place {
            origin.fields = [series, t, z].into_iter().take(columns).map(Field::Number).collect();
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
                    if let Some(label) = dataset.metadata().label_of(&capture.origin) {
                        capture.origin.series_label = label.clone();
                    }
                    self.add_fields(&mut capture);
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
