//! The events stage, which exists only with `--when`. It comes before the sinks and waits for
//! nothing but the next entry, so a slow disk delays no signal.

use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::crossings::CrossingCounter;
use super::entry::Entry;
use super::ledger::MOST_UNWRITTEN;
use crate::error::Result;
use crate::events::{EventTotals, Events};
use crate::metrics::Stage;
use crate::wait::Inbox;
use crate::workers::spawn;

pub(crate) struct EventStage {
    pub events: Events,
    /// Taken over from the sink stage, since a condition may test the crossings.
    pub crossings: Option<CrossingCounter>,
}

/// What the stage hands back after the last entry.
pub(crate) struct EventOutcome {
    pub totals: EventTotals,
    pub outcome: Result<()>,
    pub crossings: Option<CrossingCounter>,
}

impl EventStage {
    /// Puts the stage between `entries` and whoever reads them.
    pub fn insert(self, entries: &mut Receiver<Entry>) -> Result<JoinHandle<EventOutcome>> {
        let (onward, tested) = bounded(MOST_UNWRITTEN);
        let ordered = std::mem::replace(entries, tested);
        spawn("events", move || self.run(ordered, onward))
    }

    fn run(mut self, ordered: Receiver<Entry>, onward: Sender<Entry>) -> EventOutcome {
        for mut entry in Inbox::new(ordered) {
            self.crossings.iter_mut().for_each(|crossings| crossings.count(&mut entry));
            let action = self.events.take(&mut entry.row, entry.count, entry.to_clip.take());
            if let Some(sent) = action.signaled_at {
                entry.timings.set(Stage::ToSignal, sent - entry.arrived);
            }
            entry.notice = action.notice;
            // The ledger leaves space for every entry, so this fails only if the sinks are gone.
            let _ = onward.send(entry);
        }
        // The logs need not wait for the last clips.
        drop(onward);
        let (totals, outcome) = self.events.finish();
        EventOutcome { totals, outcome, crossings: self.crossings }
    }
}
