//! Counts single arrays.

use std::ffi::OsString;
use std::path::PathBuf;

use fluocount::bindings::{self, ImageCounter, frame_of};
use numpy::prelude::*;
use numpy::{Element, PyArray3};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{Array, with_image};
use crate::errors::{spelt, without_gil};
use crate::request::Request;
use crate::table;

#[pyclass(frozen, module = "fluocount._native")]
pub struct Counter(ImageCounter);

#[pymethods]
impl Counter {
    #[new]
    fn new(
        py: Python<'_>,
        request: &Request,
        images: Vec<(OsString, Array<'_>)>,
    ) -> PyResult<Self> {
        let copy =
            |(name, array)| Ok((name, with_image(&array, |it| without_gil(py, |_| frame_of(it)))?));
        let images = images.into_iter().map(copy).collect::<PyResult<_>>()?;
        without_gil(py, |_| ImageCounter::new(&request.0, images)).map(Self)
    }

    fn count_file(&self, py: Python<'_>, path: PathBuf) -> PyResult<Found> {
        without_gil(py, |_| self.0.count_file(&path)).map(Found)
    }

    fn count(&self, py: Python<'_>, array: Array<'_>) -> PyResult<Found> {
        with_image(&array, |image| without_gil(py, |_| self.0.count(image))).map(Found)
    }

    fn device(&self) -> String {
        self.0.counter.device()
    }

    fn take_notices(&self) -> Vec<String> {
        spelt(self.0.counter.take_notices())
    }
}

#[pyclass(frozen, module = "fluocount._native")]
pub struct Found(bindings::Found);

#[pymethods]
impl Found {
    /// The objects and the pixels of each class, and its name.
    fn counts(&self) -> Vec<(Option<u64>, u64, &str)> {
        self.0.counted.classes().iter().map(|it| (it.objects(), it.pixels(), it.name())).collect()
    }

    fn row<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        table::cells(py, self.0.counts())
    }

    fn objects<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        table::objects(py, &self.0.table, &self.0.row())
    }

    fn picture(&self, py: Python<'_>, index: usize) -> PyResult<Vec<u8>> {
        without_gil(py, |_| self.0.picture(index))
    }

    fn mask<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Option<Stack<'py, bool>>> {
        self.stack(py, || self.0.counted.mask(index))
    }

    fn labels<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Option<Stack<'py, u32>>> {
        self.stack(py, || self.0.counted.labels(index))
    }
}

type Stack<'py, T> = Bound<'py, PyArray3<T>>;

impl Found {
    fn stack<'py, T: Element>(
        &self,
        py: Python<'py>,
        draw: impl FnOnce() -> Option<Vec<T>> + Send,
    ) -> PyResult<Option<Stack<'py, T>>> {
        let values = without_gil(py, |_| Ok(draw()))?;
        values.map(|values| values.into_pyarray(py).reshape(self.0.counted.shape())).transpose()
    }
}
