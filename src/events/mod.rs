//! Acts on the counts: tests each row, and signals and records when the test starts to hold.

mod clips;
mod condition;
mod signal;
mod totals;
mod trigger;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Instant;

use clips::{ClipFolder, Clips};
use condition::Condition;
use signal::Signal;
pub(crate) use totals::EventTotals;
pub(crate) use trigger::History;
use trigger::Moment;

pub(crate) use self::clips::FolderRules;
use crate::count::plan::Catalog;
use crate::error::Result;
use crate::log::Schema;
use crate::notice::Notices;
use crate::result::Row;
use crate::settings::{ClipFrames, EventSettings};
use crate::sink::HeldFrame;
use crate::source::SourceInfo;
use crate::stop::Latch;

/// Events whose options are checked and whose outputs are open, with no file changed as yet.
pub(crate) struct ClaimedEvents {
    condition: Condition,
    signal: Option<Signal>,
    clips: Option<(ClipFolder, ClipFrames)>,
    /// How many frames the clips may hold on to, apart from those that are being counted.
    pub held_frames: usize,
}

impl ClaimedEvents {
    /// `None` for a run without `--when`.
    pub fn new(
        wanted: &EventSettings,
        source: &SourceInfo,
        catalog: &Catalog,
        schema: &Schema,
        rules: &FolderRules<'_>,
        notices: &Notices,
    ) -> Result<Option<Self>> {
        let Some(text) = &wanted.when else { return Ok(None) };
        let condition = Condition::new(text, schema, catalog)?;
        let (mut clips, mut held_frames) = (None, 0);
        if let Some(folder) = &wanted.clips {
            let reach = wanted.clip_frames.unwrap_or_default();
            held_frames = clips::frames_to_hold(reach, source.layout.as_ref())?;
            clips = Some((ClipFolder::claim(folder, rules)?, reach));
        }
        let baud = wanted.baud.map(|baud| baud.0 as u32);
        let signal =
            wanted.signal.as_deref().map(|path| Signal::open(path, baud, notices)).transpose()?;
        Ok(Some(Self { condition, signal, clips, held_frames }))
    }

    /// Goes on from `history`, which ends before `first_new_frame`. `sign_of_life` rises while
    /// clips are written, and `stop` is raised if one cannot be.
    pub fn start(
        self,
        history: History,
        first_new_frame: u64,
        sign_of_life: Arc<AtomicU64>,
        stop: Latch,
    ) -> Result<Events> {
        let Self { condition, signal, clips, .. } = self;
        let clips = clips.map(|(mut folder, reach)| {
            folder.make_ready(first_new_frame)?;
            Clips::start(folder, reach, sign_of_life, stop)
        });
        Ok(Events { condition, history, signal, clips: clips.transpose()?, first_new_frame })
    }
}

/// Takes every row in order, on one thread. Only [`finish`](Self::finish) ever waits.
pub(crate) struct Events {
    condition: Condition,
    history: History,
    signal: Option<Signal>,
    clips: Option<Clips>,
    /// The rows of earlier frames are in the history already.
    first_new_frame: u64,
}

/// What came of one row.
#[derive(Default)]
pub(crate) struct Action {
    pub signaled_at: Option<Instant>,
    /// For another thread to say, since standard error can block.
    pub notice: Option<String>,
}

impl Events {
    /// Fills in the row's columns. It stands for `count` frames, if it is a gap.
    pub fn take(&mut self, row: &mut Row, count: u64, frame: Option<HeldFrame>) -> Action {
        let (mut action, mut fires) = (Action::default(), false);
        if row.frame >= self.first_new_frame {
            row.event = self.condition.test(row, &mut action.notice);
            fires = row
                .event
                .is_some_and(|holds| self.history.add(holds, Moment::new(row.time_s, row.utc)));
        }
        match &mut self.signal {
            Some(signal) if fires => match signal.send(row.frame) {
                Ok(()) => {
                    (action.signaled_at, row.is_signaled) = (Some(Instant::now()), true);
                    self.history.signaled += 1;
                }
                Err(why) => action.notice = Some(why),
            },
            Some(signal) => signal.catch_up(),
            None => {}
        }
        if let Some(clips) = &mut self.clips {
            clips.take(row, count, frame, fires);
        }
        action
    }

    /// Waits until the clips are on the disk.
    pub fn finish(self) -> (EventTotals, Result<()>) {
        let has_signal = self.signal.map(Signal::close).is_some();
        let (clips, outcome) = self.clips.map(Clips::finish).unzip();
        (EventTotals::new(&self.history, has_signal, clips), outcome.unwrap_or(Ok(())))
    }
}
