//! Where rows go: the [`Sink`] trait, and the files that a run claims, writes and rescues.

mod budget;
mod claim;
mod hlog;
mod line_file;
pub(crate) mod recording;
mod rescue;
mod syncer;

pub(crate) use budget::{FrameBudget, HeldFrame};
pub(crate) use claim::{Claims, OutputFile, cannot_write};
pub(crate) use hlog::IntervalLog;
pub(crate) use line_file::{LineFile, SavedFrame};
pub(crate) use rescue::{DISTURBED, put_back, rescue};

use crate::error::Result;
use crate::result::Row;

/// Receives the rows of a run, in order, one for every frame.
///
/// The pipeline calls it from its sink thread only. A slow sink delays other sinks, and once some
/// thousands of rows are waiting it holds up the source.
///
/// A closure `FnMut(&Row) -> Result<()>` is a sink.
pub trait Sink: Send {
    /// Takes the next row.
    ///
    /// # Errors
    /// An error ends the run. One of kind [`Stopped`](crate::ErrorKind::Stopped) is no failure.
    fn write(&mut self, row: &Row) -> Result<()>;

    /// Whether rows should come with their [objects](Row::measured), which takes time to measure.
    /// Asked once, when the sink is added.
    fn wants_objects(&self) -> bool {
        false
    }

    /// Passes on what was buffered. Called within 20 ms of a row, and after the last one.
    ///
    /// # Errors
    /// As for [`write`](Self::write).
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    /// Called once at the end, however the run ended, unless this sink has failed.
    ///
    /// # Errors
    /// An error fails the run.
    fn close(&mut self) -> Result<()> {
        Ok(())
    }
}

impl<F: FnMut(&Row) -> Result<()> + Send> Sink for F {
    fn write(&mut self, row: &Row) -> Result<()> {
        self(row)
    }
}
