//! `--count-line`: gives each row, in order, the objects that have crossed.

use super::entry::Entry;
use crate::finish::crossings::{Crossings, DEFAULT_MAX_STEP, Line};
use crate::result::{Crossed, Status};
use crate::settings::SceneSettings;

pub(super) struct LineCounter {
    line: Line,
    max_step: f64,
    crossings: Crossings,
    /// The total of an earlier run whose objects cannot be followed on.
    carried: Option<u64>,
}

impl LineCounter {
    pub fn new(settings: &SceneSettings, carried: Option<u64>) -> Option<Self> {
        let line =
            settings.count_line.map(|line| Line { axis: line.axis, position: line.position })?;
        let max_step = settings.max_step.map_or(DEFAULT_MAX_STEP, |step| step.0);
        Some(Self { line, max_step, crossings: Crossings::new(line, max_step), carried })
    }

    pub fn count(&mut self, entry: &mut Entry) {
        if entry.follows_jump {
            self.crossings = Crossings::new(self.line, self.max_step);
        }
        if entry.row.status == Status::Ok {
            let now = self.crossings.advance(entry.row.frame, &entry.sightings);
            entry.row.crossed = Some(Crossed { now, total: self.total() });
        }
    }

    pub fn total(&self) -> u64 {
        self.carried.unwrap_or(0) + self.crossings.total()
    }

    /// Why the total may be wrong.
    pub fn doubts(&self) -> Vec<String> {
        let pause = self.carried.map(|_| {
            "the run was resumed, and what crossed during the pause is not in the total".to_owned()
        });
        pause.into_iter().chain(self.crossings.doubts()).collect()
    }
}
