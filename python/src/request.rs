//! The options, and the settings that they make.

use std::path::PathBuf;

use fluocount::bindings::{self, Given};
use pyo3::prelude::*;

use crate::errors::{exception, spelt, without_gil};

/// A [`bindings::FileStart`] that can be pickled.
pub type Start = (usize, PathBuf, u64);

#[pyfunction]
pub fn options() -> Vec<bindings::OptionInfo> {
    bindings::options()
}

#[pyfunction]
pub fn nearest_name(name: &str, known: Vec<String>) -> Option<String> {
    bindings::nearest_name(name, &known).map(str::to_owned)
}

#[pyclass(frozen, module = "fluocount._native")]
pub struct Request(pub bindings::Request);

#[pymethods]
impl Request {
    #[new]
    fn new(
        py: Python<'_>,
        file: Option<PathBuf>,
        given: Given,
        classes: Vec<(String, Given)>,
    ) -> PyResult<Self> {
        without_gil(py, |_| bindings::Request::new(file.as_deref(), &given, &classes)).map(Self)
    }

    #[staticmethod]
    fn from_toml(text: &str) -> PyResult<Self> {
        bindings::Request::from_toml(text).map(Self).map_err(exception)
    }

    fn to_toml(&self) -> String {
        self.0.to_toml()
    }

    fn keys(&self) -> Vec<&'static str> {
        self.0.keys()
    }

    fn uses_first_frame(&self) -> bool {
        self.0.uses_first_frame()
    }

    fn is_volume(&self) -> bool {
        self.0.is_volume()
    }

    fn is_projected(&self) -> bool {
        self.0.is_projected()
    }

    fn joins_planes(&self) -> bool {
        self.0.joins_planes()
    }

    /// Also gives the notices about what was chosen.
    fn with_defaults(&self, py: Python<'_>) -> PyResult<(Self, Vec<String>)> {
        without_gil(py, |_| self.0.with_defaults()).map(|(it, notices)| (Self(it), spelt(notices)))
    }

    fn counts_stacks_of(&self, py: Python<'_>, file: PathBuf) -> PyResult<bool> {
        without_gil(py, |_| self.0.counts_stacks_of(&file))
    }

    fn for_mask(&self) -> Option<Self> {
        self.0.for_mask().map(Self)
    }

    fn for_stacks(&self) -> Self {
        Self(self.0.for_stacks())
    }

    fn for_one_image(&self) -> Self {
        Self(self.0.for_one_image())
    }

    fn frames_among(&self, len: u64) -> PyResult<(u64, u64)> {
        self.0.frames_among(0..len).map(|frames| (frames.start, frames.end)).map_err(exception)
    }

    fn parts(
        &self,
        py: Python<'_>,
        frames_each: usize,
    ) -> PyResult<Vec<(u64, u64, Option<Start>)>> {
        let parts = without_gil(py, |it| bindings::cut_into_parts(&self.0, frames_each, it))?;
        Ok(Vec::from_iter(parts.into_iter().map(|(frames, file)| {
            (frames.start, frames.end, file.map(|file| (file.index, file.path, file.frame)))
        })))
    }
}
