//! The events stage, which exists only with `--when`. It comes before the sinks and waits for
//! nothing but the next entry, so a slow disk delays no signal.

use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::entry::Entry;
use super::ledger::MOST_UNWRITTEN;
use crate::error::Result;
use crate::events::{EventTotals, Events};
use crate::metrics::Stage;
use crate::notice::Notice;
use crate::wait::Inbox;
use crate::workers::spawn;

pub(crate) struct EventStage(pub Events);

/// What the stage hands back after the last entry.
pub(crate) type EventOutcome = (EventTotals, Result<()>);

impl EventStage {
    /// Puts the stage between `entries` and whoever reads them.
    pub fn insert(self, entries: &mut Receiver<Entry>) -> Result<JoinHandle<EventOutcome>> {
        let (onward, tested) = bounded(MOST_UNWRITTEN);
        let ordered = std::mem::replace(entries, tested);
        spawn("events", move || self.run(ordered, onward))
    }

    fn run(mut self, ordered: Receiver<Entry>, onward: Sender<Entry>) -> EventOutcome {
        for mut entry in Inbox::new(ordered) {
            let action = self.0.take(&mut entry.row, entry.count, entry.to_clip.take());
            if let Some(sent) = action.signaled_at {
                entry.timings.set(Stage::ToSignal, sent - entry.arrived);
            }
            entry.notices.extend(action.notice.map(Notice::advice));
            // The ledger leaves space for every entry, so this fails only if the sinks are gone.
            let _ = onward.send(entry);
        }
        // The logs need not wait for the last clips.
        drop(onward);
        self.0.finish()
    }
}
