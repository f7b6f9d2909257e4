//! The options that act on the counts.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Value, Whole, option_group, whole_numbers};

option_group! {
    /// When an event fires, and what it does.
    struct EventSettings {
        "Events" {
            /// An event fires when this condition on the log's columns starts to hold, such as
            /// 'objects > 0 && pixels > 500'
            "when" "EXPR" => when: String,
            /// Ignore a start that comes sooner than this after the last event
            "holdoff" "TIME" => holdoff: Duration [Needs(&["when"])],
            /// Write each event's frame number, as a line, to this serial port or FIFO
            "signal" "PATH" => signal: PathBuf [Needs(&["when"])],
            /// The serial port's speed [default: 115200]
            "baud" "N" => baud: Whole<50, 20_000_000> [Needs(&["signal"])],
            /// Record the frames around each event in this folder
            "clips" "DIR" => clips: PathBuf [Needs(&["when"])],
            /// How many frames a clip has before and after its event [default: 10,10]
            "clip-frames" "BEFORE,AFTER" => clip_frames: ClipFrames [Needs(&["clips"])],
        }
    }
}

impl EventSettings {
    /// Only what decides the events, without where they go.
    pub fn without_outputs(self) -> Self {
        Self { when: self.when, holdoff: self.holdoff, ..Self::default() }
    }
}

/// How far a clip reaches on either side of its event's frame.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct ClipFrames {
    pub before: usize,
    pub after: usize,
}

impl ClipFrames {
    const MOST: usize = 10_000;

    pub fn total(self) -> usize {
        self.before + 1 + self.after
    }
}

impl Default for ClipFrames {
    fn default() -> Self {
        Self { before: 10, after: 10 }
    }
}

impl Value for ClipFrames {
    fn parse(text: &str, _: &Path) -> Result<Self, String> {
        match whole_numbers(text, &[',']) {
            Some([before, after]) if before.max(after) <= Self::MOST => Ok(Self { before, after }),
            _ => Err(format!("expected BEFORE,AFTER, each from 0 to {}, such as 5,20", Self::MOST)),
        }
    }

    fn store(&self) -> toml::Value {
        format!("{},{}", self.before, self.after).into()
    }
}
