//! The stage that follows objects from frame to frame, for `--track` and `--count-line`. It comes
//! first after the ledger, since events, overlays and logs all show its results.

use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::crossings::CrossingCounter;
use super::entry::Entry;
use super::ledger::MOST_UNWRITTEN;
use super::tracks::TrackFollower;
use crate::error::{Result, contain_panic};
use crate::location::HOW_TO_JOIN;
use crate::stop::Latch;
use crate::track::positions::TrackTotals;
use crate::wait::Inbox;
use crate::workers::spawn;

pub(crate) struct FollowingStage {
    pub tracks: Option<TrackFollower>,
    pub crossings: Option<CrossingCounter>,
    pub stop: Latch,
}

/// What the stage hands back after the last entry.
pub(crate) struct FollowingOutcome {
    pub tracks: Option<TrackTotals>,
    /// How many objects crossed the line, and why that may be wrong.
    pub crossings: Option<(u64, Vec<String>)>,
    pub outcome: Result<()>,
}

impl FollowingStage {
    /// Puts the stage between `entries` and whoever reads them.
    pub fn insert(self, entries: &mut Receiver<Entry>) -> Result<JoinHandle<FollowingOutcome>> {
        let (onward, followed) = bounded(MOST_UNWRITTEN);
        let ordered = std::mem::replace(entries, followed);
        spawn("following", move || self.run(ordered, onward))
    }

    fn run(self, ordered: Receiver<Entry>, onward: Sender<Entry>) -> FollowingOutcome {
        let Self { mut tracks, mut crossings, stop } = self;
        let followed = contain_panic("following objects", || {
            for mut entry in Inbox::new(ordered) {
                tracks.iter_mut().for_each(|it| it.follow(&mut entry));
                crossings.iter_mut().for_each(|it| it.count(&mut entry));
                let finder = tracks.as_mut().map(|it| &mut it.positions.finder);
                let finder = finder.or(crossings.as_mut().map(|it| &mut it.finder));
                if finder.is_some_and(|it| std::mem::take(&mut it.has_kept_apart)) {
                    entry.notices.push(HOW_TO_JOIN.into());
                }
                // The ledger leaves space for every entry, so this fails only if the sinks are gone.
                let _ = onward.send(entry);
                tracks.iter_mut().for_each(TrackFollower::log_ended);
            }
            tracks.iter_mut().for_each(TrackFollower::end_all);
            Ok(())
        });
        if followed.is_err() {
            stop.raise();
        }
        drop(onward);
        let (tracks, logged) = tracks.map(TrackFollower::close).unzip();
        let crossings = crossings.map(|it| (it.total(), it.doubts()));
        FollowingOutcome { tracks, crossings, outcome: followed.and(logged.unwrap_or(Ok(()))) }
    }
}
