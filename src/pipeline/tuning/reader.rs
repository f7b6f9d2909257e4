//! Reads single frames of a recording only to show them, beside a run or after it.

use std::sync::Arc;

use super::latest_frame::{LatestFrame, ShownFrame};
use super::player::Player;
use super::schedule::RevisionSchedule;
use crate::capture::{Capture, Content, Feed};
use crate::count::Counter;
use crate::error::{Result, contain_panic};
use crate::notice::Notices;
use crate::pipeline::stages::entry::Entry;
use crate::result::Status;
use crate::settings::Settings;
use crate::source::files::LabelFiles;
use crate::source::{self, NumberedSource};

/// Opens a run's files, or its demo, a second time. The source then gives each frame once.
pub(crate) fn reopen(settings: &Settings) -> Result<NumberedSource> {
    let mut settings = settings.clone();
    let files = source::open(&mut settings, None, &Notices::default())?;
    let mut frames = NumberedSource::new(files, &settings.source)?;
    frames.cue()?;
    Ok(frames)
}

pub(crate) struct FrameReader {
    pub source: NumberedSource,
    pub feed: Feed,
    pub counter: Counter,
    pub(in crate::pipeline) revisions: RevisionSchedule,
    pub(in crate::pipeline) label_files: Arc<LabelFiles>,
    /// Where playback puts its frames.
    pub(in crate::pipeline) latest_frame: Arc<LatestFrame>,
}

impl FrameReader {
    /// Decodes a frame, and finds the steps that count it as the run's frame `number`.
    pub fn read(
        &mut self,
        number: u64,
        Capture { content, origin }: Capture,
    ) -> Result<ShownFrame> {
        self.revisions.follow_schedule(number)?;
        let compiled = self.revisions.compiler.latest();
        let entry = Entry::new(number, origin, &self.source.info.name.as_str().into(), None);
        let frame = content.into_frame(&self.feed.pool)?;
        self.counter = self.counter.with_plan(&compiled.plan);
        let labels = |path: &_| self.label_files.read(path, &entry.labelled());
        let program = self.counter.program(&frame).and_then(|it| it.with_labels(labels));
        let program = program.map_err(|why| why.about(&entry.row.source))?;
        Ok(ShownFrame::new(0, frame, &entry.row, compiled.id, program))
    }

    /// Shows each frame that the player asks for, until the run is stopped.
    pub(in crate::pipeline) fn play(mut self, player: &Player) {
        let (mut following, mut sequence) = (None, 0);
        while let Some(position) = player.next(&self.feed.stop) {
            let (mut status, mut last) = (Status::Bad, position);
            let shown = contain_panic("reading a frame", || {
                if following.take() != Some(position) {
                    self.source.seek(position)?;
                }
                let Some((number, capture)) = self.source.next(&self.feed)? else {
                    return Ok(None);
                };
                last = *following.insert(number.saturating_add(capture.count())) - 1;
                if let Content::Gap(gap) = &capture.content {
                    status = gap.status;
                }
                self.read(number, capture).map(Some)
            });
            match shown {
                Ok(Some(shown)) => {
                    sequence += 1;
                    self.latest_frame.update(ShownFrame { sequence, ..shown });
                    player.reached(last, None);
                }
                Ok(None) => player.ended_at(position),
                Err(why) => player.reached(last, Some((position, status, why))),
            }
        }
    }
}
