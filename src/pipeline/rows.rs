//! A run as an iterator.

use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, bounded};

use super::Pipeline;
use super::summary::Summary;
use crate::error::{Error, Result};
use crate::result::Row;
use crate::stop::StopHandle;
use crate::workers::spawn;

/// The pipeline's own queue is in front of this one, so it need only bridge a wake-up.
const QUEUED_ROWS: usize = 64;

/// The rows of a run that goes on in the background. A failure is its last item.
///
/// Dropping it stops the run, and waits until the run's files are complete.
#[derive(Debug)]
pub struct Rows {
    rows: Receiver<Row>,
    run: Option<JoinHandle<Result<Summary>>>,
    summary: Option<Summary>,
    stop: StopHandle,
}

impl Pipeline {
    /// Starts the run on threads of its own, and gives its rows as they come.
    ///
    /// ```
    /// use fluocount::{Pipeline, Settings};
    ///
    /// let settings = Settings::from_toml("source = 'demo'\nlimit = 3")?;
    /// for row in Pipeline::new(settings).with_objects().rows()? {
    ///     let row = row?;
    ///     assert_eq!(Some(row.measured().len() as u64), row.objects());
    /// }
    /// # Ok::<(), fluocount::Error>(())
    /// ```
    ///
    /// # Errors
    /// If no thread can be started. Whatever [`run`](Self::run) fails with comes as an item.
    pub fn rows(self) -> Result<Rows> {
        let (sender, rows) = bounded(QUEUED_ROWS);
        let stop = self.stop_handle();
        let pipeline =
            self.sink(move |row: &Row| sender.send(row.clone()).map_err(|_| Error::stopped()));
        let run = Some(spawn("pipeline", move || pipeline.run())?);
        Ok(Rows { rows, run, summary: None, stop })
    }
}

impl Rows {
    /// The run's totals, once the last row has been taken from a run that did not fail.
    pub fn summary(&self) -> Option<&Summary> {
        self.summary.as_ref()
    }
}

impl Iterator for Rows {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        if let Ok(row) = self.rows.recv() {
            return Some(Ok(row));
        }
        let outcome = self.run.take()?.join();
        let outcome = outcome.unwrap_or_else(|_| Err(Error::internal("the run broke down")));
        outcome.map(|summary| self.summary = Some(summary)).err().map(Err)
    }
}

impl Drop for Rows {
    fn drop(&mut self) {
        self.stop.stop();
        // With the receiver gone, a sink stage that waits for space goes on.
        self.rows = crossbeam_channel::never();
        let _ = self.run.take().map(JoinHandle::join);
    }
}
