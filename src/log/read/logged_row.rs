//! A row of the count log, with all that a resumed run takes from it.

use std::time::SystemTime;

use super::location::LocationReader;
use super::table::LogTable;
use crate::error::Result;
use crate::location::Location;
use crate::log::counts::*;
use crate::log::{Column, Schema};
use crate::result::{Doubts, Status};

pub(crate) struct LoggedRow {
    pub frame: u64,
    pub time_s: Option<f64>,
    pub utc: SystemTime,
    pub source: String,
    pub location: Location,
    pub status: Status,
    /// For each class.
    pub objects: Vec<Option<u64>>,
    /// Of all classes together, which is how many rows the object log has for the frame.
    pub all_objects: u64,
    /// For each class.
    pub thresholds: Vec<Option<f64>>,
    pub crossed_total: Option<u64>,
    /// The sum of `divisions` and `appeared`.
    pub new_tracks: u64,
    pub doubts: Doubts,
    pub event: Option<bool>,
    pub is_signaled: bool,
    pub is_recorded: bool,
    pub revision: usize,
    pub checksum: Option<u32>,
    pub latency_us: Option<u64>,
}

/// Reads the rows of a log that has the columns of a run's schema.
pub(crate) struct LoggedRowReader<'a> {
    schema: &'a Schema,
    location: LocationReader,
    /// For each class.
    objects: Vec<Option<usize>>,
    thresholds: Vec<Option<usize>>,
}

impl<'a> LoggedRowReader<'a> {
    pub fn new(table: &LogTable, schema: &'a Schema, classes: usize) -> Result<Self> {
        let places = |column: &Column| {
            let place = |class| {
                schema
                    .logged()
                    .position(|it| it.definition() == Some(column) && it.class() == Some(class))
            };
            (0..classes).map(place).collect()
        };
        let (objects, thresholds) = (places(&OBJECTS), places(&THRESHOLD));
        Ok(Self { schema, location: LocationReader::new(table)?, objects, thresholds })
    }

    /// `None` if the row has no valid frame, status or utc.
    pub fn read(&self, table: &LogTable) -> Option<LoggedRow> {
        let place =
            |column: &Column| self.schema.logged().position(|it| it.definition() == Some(column));
        let whole_at = |at| table.whole_in(at).ok().flatten();
        let decimal_at = |at| table.decimal_in(at).ok().flatten();
        let whole = |column| whole_at(place(column));
        let text = |column| place(column).map(|at| table.text(at)).unwrap_or_default();
        Some(LoggedRow {
            frame: whole(&FRAME)?,
            time_s: decimal_at(place(&TIME_S)),
            utc: text(&UTC).parse::<jiff::Timestamp>().ok()?.try_into().ok()?,
            source: table.untrimmed_text(place(&SOURCE)?),
            location: self.location.read(table).1,
            status: table.status(place(&STATUS)?).ok()?,
            objects: self.objects.iter().map(|&at| whole_at(at)).collect(),
            all_objects: self
                .objects
                .iter()
                .filter_map(|&at| whole_at(at))
                .fold(0, u64::saturating_add),
            thresholds: self.thresholds.iter().map(|&at| decimal_at(at)).collect(),
            crossed_total: whole(&CROSSED_TOTAL),
            new_tracks: whole(&DIVISIONS).unwrap_or(0) + whole(&APPEARED).unwrap_or(0),
            doubts: Doubts::parse(&text(&DOUBT)),
            event: whole(&EVENT).map(|event| event == 1),
            is_signaled: whole(&SIGNALED) == Some(1),
            is_recorded: whole(&RECORDED) == Some(1),
            revision: whole(&SETTINGS).unwrap_or(0) as usize,
            checksum: whole(&CHECKSUM).map(|sum| sum as u32),
            latency_us: whole(&LATENCY_US),
        })
    }
}
