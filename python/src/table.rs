//! Rows of the logs as dicts.

use fluocount::bindings::{Column, Kind, Table};
use fluocount::{Row, Value};
use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyDict;

pub type Columns = Vec<(String, &'static str)>;

/// Each column's name and kind.
pub fn columns<'a>(columns: impl Iterator<Item = (&'a str, Kind)>) -> Columns {
    let word = |kind| match kind {
        Kind::Whole => "whole",
        Kind::Real => "real",
        Kind::Text => "text",
        Kind::Time => "time",
    };
    columns.map(|(name, kind)| (name.to_owned(), word(kind))).collect()
}

pub fn cells<'py, 'a>(
    py: Python<'py>,
    cells: impl IntoIterator<Item = (&'a str, Value)>,
) -> PyResult<Bound<'py, PyDict>> {
    let dict = PyDict::new(py);
    for (name, value) in cells {
        match value {
            Value::Empty => dict.set_item(name, py.None()),
            Value::Whole(number) => dict.set_item(name, number),
            Value::Real(number) => dict.set_item(name, number),
            Value::Text(text) => dict.set_item(name, text),
            Value::Time(time) => dict.set_item(name, time),
        }?;
    }
    Ok(dict)
}

pub fn objects<'py>(py: Python<'py>, table: &Table, row: &Row) -> PyResult<Bound<'py, PyDict>> {
    let (dict, numpy) = (PyDict::new(py), py.import("numpy")?);
    for ((name, _), column) in table.object_columns().zip(table.objects(row)) {
        match column {
            Column::Whole(values) => dict.set_item(name, values.into_pyarray(py)),
            Column::Real(values) => dict.set_item(name, values.into_pyarray(py)),
            Column::Text(values) => {
                dict.set_item(name, numpy.call_method1("array", (values, "U"))?)
            }
        }?;
    }
    Ok(dict)
}
