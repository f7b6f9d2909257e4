//! The capture stage: takes frames from the source, at its pace, and sends them on their way.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::count::CountStage;
use super::entry::Entry;
use super::ledger::Ledger;
use crate::capture::{Capture, Content, Feed, Gap};
use crate::error::{Error, ErrorKind, Result, contain_panic};
use crate::pipeline::tuning::player::Player;
use crate::pipeline::tuning::reader::FrameReader;
use crate::pipeline::tuning::schedule::RevisionSchedule;
use crate::result::Status;
use crate::settings::{Overload, StartFolder};
use crate::source::NumberedSource;
use crate::wait;

/// How many frames may be between capture and result.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Depths {
    /// The limit for frames that are in memory already. A higher one would only add latency.
    pub ready: usize,
    /// The limit for frames that workers have yet to read, or that would otherwise be dropped.
    pub most: usize,
}

pub(crate) struct CaptureStage {
    pub source: NumberedSource,
    pub feed: Feed,
    pub ledger: Arc<Ledger>,
    pub count_stage: Arc<CountStage>,
    pub revisions: RevisionSchedule,
    /// In a run that is only watched: what chooses the frames to show, and what reads them.
    pub playback: Option<(Arc<Player>, FrameReader)>,
    pub depths: Depths,
    pub overload: Overload,
    /// Frames a second, for a source that has no pace of its own.
    pub pace: Option<f64>,
    pub duration: Option<Duration>,
    pub start_folder: StartFolder,
}

impl CaptureStage {
    /// Returns at the end of the source, or once the run is stopped, having closed the ledger.
    pub fn run(&mut self) {
        let ended = contain_panic("the source", || match self.playback.take() {
            Some((player, reader)) => self.play(&player, reader),
            None => self.capture_all(),
        });
        self.ledger.close(ended.err().filter(|error| error.kind() != ErrorKind::Stopped));
    }

    fn capture_all(&mut self) -> Result<()> {
        let name: Arc<str> = self.source.info.name.as_str().into();
        let (start, mut frames) = (Instant::now(), 0);
        while !self.feed.is_stopped() && self.duration != Some(Duration::ZERO) {
            let offset = self.pace.map(|fps| Duration::from_secs_f64(frames as f64 / fps));
            if offset.zip(self.duration).is_some_and(|(offset, duration)| offset >= duration) {
                break;
            }
            let asked = Instant::now();
            let Some((number, capture)) = self.source.next(&self.feed)? else { break };
            let read_time = asked.elapsed();
            let due = offset.map(|offset| start + offset);
            if due.is_some_and(|due| wait::until_exactly(due, &self.feed.stop)) {
                break;
            }
            frames += capture.count();
            let Capture { content, origin } = capture;
            self.dispatch(content, Entry::new(number, origin, &name, due), read_time)?;
        }
        Ok(())
    }

    /// Shows the frames that the user asks for, while all of them are counted in order.
    fn play(&mut self, player: &Player, reader: FrameReader) -> Result<()> {
        std::thread::scope(|scope| {
            scope.spawn(|| reader.play(player));
            let counted = contain_panic("the source", || self.count_passes(player));
            self.feed.stop.raise();
            counted
        })
    }

    /// Counts the whole recording, and does so again whenever the settings change.
    fn count_passes(&mut self, player: &Player) -> Result<()> {
        let name: Arc<str> = self.source.info.name.as_str().into();
        let (start, mut latest) = (self.source.start(), None);
        while let Some(pass) = player.next_pass(latest, &self.feed.stop) {
            self.source.seek(start)?;
            let mut end = start;
            while player.wants(pass, end) && !self.feed.is_stopped() {
                let asked = Instant::now();
                let Some((number, capture)) = self.source.next(&self.feed)? else {
                    if end == start {
                        return Ok(());
                    }
                    player.ended_at(end);
                    break;
                };
                let count = capture.count();
                let mut entry = Entry::new(number, capture.origin, &name, None);
                (entry.pass, entry.starts_pass) = (pass, end == start);
                end = number.saturating_add(count);
                self.dispatch(capture.content, entry, asked.elapsed())?;
            }
            latest = Some(pass);
        }
        Ok(())
    }

    fn dispatch(&mut self, content: Content, mut entry: Entry, read_time: Duration) -> Result<()> {
        entry.leave_out(&self.start_folder);
        self.revisions.revise(&mut entry)?;
        let compiled = &self.revisions.current;
        let waits = self.overload == Overload::Wait;
        // One buffer is kept spare, so that a camera never waits for one.
        let has_space =
            || self.ledger.has_space(self.depths.most) && !self.feed.pool.is_exhausted();
        match content {
            Content::Gap(gap) => self.account_for(entry.uncounted(gap)),
            _ if !waits && !has_space() => self.account_for(entry.uncounted(Gap {
                status: Status::Dropped,
                count: 1,
                problem: None,
            })),
            Content::Frame(frame) => {
                let depth = if waits { self.depths.ready } else { self.depths.most };
                let receipt = self.ledger.admit(depth)?;
                entry.timings.set(crate::metrics::Stage::Capture, read_time);
                self.count_stage.count(frame, compiled, entry, receipt);
                Ok(())
            }
            Content::Ticket(ticket) => {
                // Loans are granted here, in frame order, so no frame waits for a later one's.
                let loan = self.feed.pool.lend()?;
                let receipt = self.ledger.admit(self.depths.most)?;
                self.count_stage.read_and_count(ticket, loan, Arc::clone(compiled), entry, receipt);
                Ok(())
            }
        }
    }

    fn account_for(&self, gap: Entry) -> Result<()> {
        let (frame, status) = (gap.row.frame, gap.row.status);
        self.ledger.admit(usize::MAX)?.settle(Ok(gap));
        if self.overload == Overload::Fail
            && (self.source.info.is_live || status == Status::Dropped)
        {
            return Err(Error::input(format!(
                "frame {frame} was {status}, and --on-overload is `fail`"
            )));
        }
        Ok(())
    }
}
