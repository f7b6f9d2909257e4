//! Cuts a run into parts that other processes count, with the rows that the whole would give.

use std::ops::Range;

use super::Interrupt;
use super::options::Request;
use crate::capture::Feed;
use crate::error::{Error, Result};
use crate::frame::{Frame, Image, Loan};
use crate::notice::Notices;
use crate::pipeline::{Pipeline, WholeRun};
use crate::settings::{FrameRange, Settings, Whole};
use crate::source::files::{FileOptions, FileSource, FileStart};
use crate::source::{self, NumberedSource};

/// Some of a run's frames, which are counted apart from the others.
#[derive(Clone)]
pub struct Part {
    pub(super) frames: Range<u64>,
    /// The whole run's, where the source cannot give it.
    first_frame: Option<Frame>,
    known_start: Option<FileStart>,
    is_later: bool,
}

impl Part {
    /// `whole_start` is the number of the whole run's first frame.
    pub fn new(frames: Range<u64>, whole_start: u64) -> Self {
        let is_later = frames.start > whole_start;
        Self { frames, first_frame: None, known_start: None, is_later }
    }

    pub fn with_first_frame(self, image: &Image<'_>) -> Result<Self> {
        Ok(Self { first_frame: Some(image.copy_into(Loan::unpooled())?), ..self })
    }

    pub fn with_start(self, known_start: Option<FileStart>) -> Self {
        Self { known_start, ..self }
    }

    pub(super) fn pipeline(self, whole: Settings) -> Pipeline {
        let mut own = whole.clone();
        let Range { start, end } = self.frames;
        (own.source.frames, own.source.limit) = (Some(FrameRange { start, end: Some(end) }), None);
        // The parts run side by side.
        own.engine.threads.get_or_insert(Whole(1));
        let mut pipeline = Pipeline::new(own);
        let caller = &mut pipeline.caller;
        caller.known_start = self.known_start;
        let first_frame = Box::new(move || match &self.first_frame {
            Some(frame) => Ok(frame.clone()),
            None => {
                let source = source::open(&mut whole.clone(), None, &Notices::default())?;
                NumberedSource::new(source, &whole.source)?
                    .peek(&Feed::detached(Notices::default()))
            }
        });
        caller.whole_run = self.is_later.then_some(WholeRun { first_frame });
        pipeline
    }
}

/// The frames of each part of a run on files, and the last file that starts before them.
pub fn cut_into_parts(
    request: &Request,
    frames_each: usize,
    interrupt: Interrupt<'_>,
) -> Result<Vec<(Range<u64>, Option<FileStart>)>> {
    let (settings, notices) = (&request.settings, Notices::default());
    if !source::reads_files(settings) {
        return Err(Error::settings("only files and arrays can be shared among tasks"));
    }
    let files = FileSource::open(&settings.source.paths()?, FileOptions::of(settings, &notices))?;
    let (starts, all) = files.measure(&Feed::detached(notices), interrupt)?;
    let frames = request.frames_among(all)?;
    let part = |start: u64| {
        let before = starts.partition_point(|file| file.frame <= start);
        let end = frames.end.min(start.saturating_add(frames_each as u64));
        (start..end, starts[..before].last().cloned())
    };
    Ok(frames.clone().step_by(frames_each.max(1)).map(part).collect())
}
