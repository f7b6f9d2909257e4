//! The tracks stage, which exists only with `--track`. It comes first after the ledger, since events,
//! overlays and logs all show its results.

use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::entry::Entry;
use super::ledger::MOST_UNWRITTEN;
use crate::error::{Result, contain_panic};
use crate::result::Status;
use crate::sink::{ObjectSchema, TrackLog};
use crate::stop::Latch;
use crate::track::cells::Moment;
use crate::track::positions::{Positions, TrackTotals, TrackedFrame};
use crate::wait::Inbox;
use crate::workers::spawn;

pub(crate) struct TrackStage {
    pub positions: Positions,
    pub class: usize,
    pub log: Option<TrackLog>,
    pub stop: Latch,
}

pub(crate) type TrackOutcome = (TrackTotals, Result<()>);

impl TrackStage {
    /// Puts the stage between `entries` and whoever reads them.
    pub fn insert(self, entries: &mut Receiver<Entry>) -> Result<JoinHandle<TrackOutcome>> {
        let (onward, tracked) = bounded(MOST_UNWRITTEN);
        let ordered = std::mem::replace(entries, tracked);
        spawn("tracks", move || self.run(ordered, onward))
    }

    fn run(mut self, ordered: Receiver<Entry>, onward: Sender<Entry>) -> TrackOutcome {
        let followed = contain_panic("tracking", || {
            for mut entry in Inbox::new(ordered) {
                self.track(&mut entry);
                // The ledger leaves space for every entry, so this fails only if the sinks are gone.
                let _ = onward.send(entry);
                self.log_ended();
            }
            self.end_all();
            Ok(())
        });
        if followed.is_err() {
            self.stop.raise();
        }
        drop(onward);
        (self.positions.totals(), followed.and(self.log.map_or(Ok(()), TrackLog::close)))
    }

    fn track(&mut self, entry: &mut Entry) {
        if entry.follows_jump {
            self.end_all();
        }
        let row = &mut entry.row;
        let TrackedFrame { tracks, counts, tails } = match row.status {
            // Its time has passed.
            _ if entry.is_recount => TrackedFrame::default(),
            Status::Ok => {
                let moment = Moment { frame: row.frame, time_s: row.time_s };
                self.positions.advance(moment, &row.fields, std::mem::take(&mut entry.to_track))
            }
            _ => return self.positions.skip(&row.fields, entry.count),
        };
        if let Some(class) = row.classes.get_mut(self.class) {
            class.measured.iter_mut().zip(&tracks).for_each(|(it, track)| it.track = Some(*track));
            ObjectSchema::add_tracks(row, self.class, &tracks);
            row.tracked = Some(counts);
        }
        if let Some((latest_frame, mut shown)) = entry.to_show.take().map(|it| *it) {
            shown.tails = tails.as_slice().into();
            latest_frame.update(shown);
        }
        if let Some(save) = entry.save_with_tails.take() {
            save(tails);
        }
    }

    fn end_all(&mut self) {
        self.log_ended();
        while self.positions.end_oldest() {
            self.log_ended();
        }
    }

    fn log_ended(&mut self) {
        let ended = std::mem::take(&mut self.positions.ended);
        if self.log.as_ref().is_some_and(|log| !log.write(ended)) {
            self.stop.raise();
        }
    }
}
