//! `--count-line`: gives each row, in order, the objects that have crossed.

use super::entry::Entry;
use crate::location::PositionFinder;
use crate::result::{Crossed, Status};
use crate::settings::SceneSettings;
use crate::track::DEFAULT_MAX_STEP;
use crate::track::crossings::{CountingLine, Crossings};

pub(crate) struct CrossingCounter {
    line: CountingLine,
    max_step: f64,
    crossings: Crossings,
    /// The total of an earlier run whose objects cannot be followed on.
    carried: Option<u64>,
    pub finder: PositionFinder,
    /// That of the latest frame that was counted.
    position: Option<usize>,
}

impl CrossingCounter {
    pub fn new(settings: &SceneSettings, carried: Option<u64>) -> Option<Self> {
        let line = settings
            .count_line
            .map(|line| CountingLine { axis: line.axis, position: line.position })?;
        let max_step = settings.max_step.map_or(DEFAULT_MAX_STEP, |step| step.0);
        let crossings = Crossings::new(line, max_step);
        Some(Self {
            line,
            max_step,
            crossings,
            carried,
            finder: PositionFinder::default(),
            position: None,
        })
    }

    pub fn count(&mut self, entry: &mut Entry) {
        if entry.starts_pass {
            (self.finder, self.position) = Default::default();
            self.crossings = Crossings::new(self.line, self.max_step);
        }
        if entry.row.status == Status::Ok {
            let position = self.finder.find(&entry.row.source, &entry.row.location);
            if self.position.replace(position).is_some_and(|before| before != position) {
                self.crossings.end_series();
            }
            let now = self.crossings.advance(entry.row.frame, &entry.sightings);
            entry.row.crossed = Some(Crossed { now, total: self.total() });
        } else {
            self.crossings.include_frames(entry.row.frame, entry.count);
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
