//! What the summary says about events.

use std::fmt;

use serde::Serialize;

use super::History;

#[derive(Debug, Clone, Serialize)]
pub(crate) struct EventTotals {
    /// In which the condition held.
    frames: u64,
    fired: u64,
    held_off: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    signals: Option<SignalTotals>,
    #[serde(skip_serializing_if = "Option::is_none")]
    clips: Option<ClipTotals>,
}

#[derive(Debug, Clone, Copy, Serialize)]
struct SignalTotals {
    sent: u64,
    unsent: u64,
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub(super) struct ClipTotals {
    pub written: u64,
    /// Those that lack frames which were counted, for want of memory.
    pub incomplete: u64,
}

impl EventTotals {
    pub(super) fn new(history: &History, has_signal: bool, clips: Option<ClipTotals>) -> Self {
        let &History { frames, fired, held_off, signaled: sent, .. } = history;
        let signals =
            has_signal.then_some(SignalTotals { sent, unsent: fired.saturating_sub(sent) });
        Self { frames, fired, held_off, signals, clips }
    }

    /// What was asked for and did not happen.
    pub fn warnings(&self) -> Vec<String> {
        let clips =
            self.clips.map(|clips| (self.fired.saturating_sub(clips.written), clips.incomplete));
        let (missing, incomplete) = clips.unwrap_or_default();
        let shortfalls = [
            (
                self.signals.map_or(0, |signals| signals.unsent),
                "were not signaled: the `signaled` column says which were",
            ),
            (missing, "have no clip"),
            (
                incomplete,
                "have a clip that lacks frames, for which there was no room while they waited for the disk",
            ),
        ];
        let occurred = shortfalls.iter().filter(|(count, _)| *count > 0);
        occurred.map(|(count, what)| format!("{count} of {} events {what}", self.fired)).collect()
    }
}

impl fmt::Display for EventTotals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "events: {} fired", self.fired)?;
        if self.held_off > 0 {
            write!(f, ", {} held off", self.held_off)?;
        }
        if let Some(SignalTotals { sent, unsent }) = self.signals {
            write!(f, "; signals: {sent} sent, {unsent} not sent")?;
        }
        self.clips.map_or(Ok(()), |clips| write!(f, "; clips: {} written", clips.written))
    }
}
