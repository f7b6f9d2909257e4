//! `--count-line`: gives each row, in order, the objects that have crossed.

use super::entry::Entry;
use crate::result::{Crossed, Field, Status};
use crate::settings::SceneSettings;
use crate::track::DEFAULT_MAX_STEP;
use crate::track::crossings::{CountingLine, Crossings};

pub(crate) struct CrossingCounter {
    line: CountingLine,
    max_step: f64,
    crossings: Crossings,
    /// The total of an earlier run whose objects cannot be followed on.
    carried: Option<u64>,
    series_column: Option<usize>,
    series: Option<Field>,
}

impl CrossingCounter {
    pub fn new(settings: &SceneSettings, columns: &[String], carried: Option<u64>) -> Option<Self> {
        let line = settings
            .count_line
            .map(|line| CountingLine { axis: line.axis, position: line.position })?;
        let max_step = settings.max_step.map_or(DEFAULT_MAX_STEP, |step| step.0);
        let series_column = columns.iter().position(|name| name == "series");
        let crossings = Crossings::new(line, max_step);
        Some(Self { line, max_step, crossings, carried, series_column, series: None })
    }

    pub fn count(&mut self, entry: &mut Entry) {
        if entry.follows_jump {
            self.crossings = Crossings::new(self.line, self.max_step);
        }
        // A row without a series, as for an unreadable file, does not end one.
        if let Some(series) = self.series_column.and_then(|column| entry.row.fields.get(column))
            && *series != Field::Empty
            && self.series.replace(series.clone()).is_some_and(|before| before != *series)
        {
            self.crossings.end_series();
        }
        if entry.row.status == Status::Ok {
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
