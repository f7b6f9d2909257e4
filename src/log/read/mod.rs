//! Reads the logs back: for the report, for `summarize`, and to resume a run.
//!
//! A [`LogTable`] finds a log's `header`, cuts its `rows`, and reads each `number`. The others know
//! what the columns mean.

mod counted;
mod earlier;
mod header;
mod location;
mod logged_row;
mod number;
mod objects;
mod recounts;
mod rows;
mod table;

pub(crate) use counted::CountedColumn;
pub(crate) use earlier::EarlierLog;
pub(crate) use header::csv_reader;
pub(crate) use location::LocationReader;
pub(crate) use logged_row::{LoggedRow, LoggedRowReader};
pub(crate) use objects::ObjectReader;
pub(crate) use recounts::Recounts;
pub(crate) use table::LogTable;
