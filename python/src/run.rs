//! Runs, on files or on arrays that are pushed.

use std::time::Duration;

use fluocount::Row;
use fluocount::bindings::{self, Event, FileStart, Pusher, Table};
use pyo3::exceptions::PyStopIteration;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{Array, with_image};
use crate::errors::{InternalError, exception, spelt, without_gil};
use crate::request::{Request, Start};
use crate::table::{self, Columns};

#[pyclass(frozen, module = "fluocount._native")]
pub struct Part(bindings::Part);

#[pymethods]
impl Part {
    #[new]
    fn new(
        frames: (u64, u64),
        whole_start: u64,
        start: Option<Start>,
        first_frame: Option<Array<'_>>,
    ) -> PyResult<Self> {
        let start = start.map(|(index, path, frame)| FileStart { index, path, frame });
        let part = bindings::Part::new(frames.0..frames.1, whole_start).with_start(start);
        match first_frame {
            Some(array) => with_image(&array, |it| part.with_first_frame(it).map_err(exception)),
            None => Ok(part),
        }
        .map(Self)
    }
}

type Dict<'py> = Bound<'py, PyDict>;

#[pyclass(frozen, module = "fluocount._native")]
pub struct Run {
    run: bindings::Run,
    pusher: Option<Pusher>,
    wants_objects: bool,
}

#[pymethods]
impl Run {
    #[staticmethod]
    fn of_source(
        py: Python<'_>,
        request: &Request,
        part: Option<&Part>,
        wants_objects: bool,
    ) -> PyResult<Self> {
        let part = part.map(|part| part.0.clone());
        let run = without_gil(py, |it| bindings::Run::start(&request.0, part, wants_objects, it))?;
        Ok(Self { run, pusher: None, wants_objects })
    }

    #[staticmethod]
    fn of_pushed(
        py: Python<'_>,
        request: &Request,
        part: Option<&Part>,
        is_live: bool,
        wants_objects: bool,
    ) -> PyResult<Self> {
        let part = part.map(|part| part.0.clone());
        let (run, pusher) = without_gil(py, |it| {
            bindings::Run::start_pushed(&request.0, is_live, part, wants_objects, it)
        })?;
        Ok(Self { run, pusher: Some(pusher), wants_objects })
    }

    /// The next row of the count log, with its rows of the object log if they are wanted. `None` if
    /// it is not there in time, and `StopIteration` at the end.
    fn next<'py>(
        &self,
        py: Python<'py>,
        timeout_s: Option<f64>,
    ) -> PyResult<Option<(Dict<'py>, Option<Dict<'py>>)>> {
        let timeout = timeout_s.and_then(|it| Duration::try_from_secs_f64(it.max(0.0)).ok());
        let row: Box<Row> = match without_gil(py, |it| self.run.next(timeout, it))? {
            Event::Row(row) => row,
            Event::TimedOut => return Ok(None),
            Event::Ended => return Err(PyStopIteration::new_err(())),
        };
        let objects = self.wants_objects.then(|| table::objects(py, self.table()?, &row));
        Ok(Some((table::cells(py, row.cells())?, objects.transpose()?)))
    }

    fn columns(&self, of_objects: bool) -> PyResult<Columns> {
        let table = self.table()?;
        Ok(match of_objects {
            true => table::columns(table.object_columns()),
            false => table::columns(table.count_columns()),
        })
    }

    fn push(&self, py: Python<'_>, array: Array<'_>, time_s: Option<f64>) -> PyResult<bool> {
        let Some(pusher) = &self.pusher else { return Ok(false) };
        with_image(&array, |image| without_gil(py, |it| pusher.push(image, time_s, it)))
    }

    fn lost(&self, py: Python<'_>, count: u64) -> PyResult<bool> {
        let Some(pusher) = &self.pusher else { return Ok(false) };
        without_gil(py, |it| pusher.lost(count, it))
    }

    /// Takes no more frames. All that were pushed are still counted.
    fn end(&self) {
        self.pusher.as_ref().map_or_else(|| self.run.stop(), Pusher::end);
    }

    /// Waits for the end, and raises the run's failure if it had one. Gives the summary as JSON, and
    /// its warnings.
    fn wait(&self, py: Python<'_>) -> PyResult<(String, Vec<String>)> {
        without_gil(py, |interrupt| {
            self.run.wait(interrupt).map(|it| (it.to_json(), spelt(it.notices())))
        })
    }

    /// Drops the rows that are waiting, and all later ones. The logs still get them.
    fn drop_rows(&self, py: Python<'_>) -> PyResult<()> {
        without_gil(py, |interrupt| {
            while !matches!(self.run.next(None, interrupt)?, Event::Ended) {
                interrupt()?;
            }
            Ok(())
        })
    }

    fn take_notices(&self) -> Vec<String> {
        spelt(self.run.take_notices())
    }
}

impl Run {
    fn table(&self) -> PyResult<&Table> {
        self.run.table().ok_or_else(|| InternalError::new_err("the run has no columns yet"))
    }
}
