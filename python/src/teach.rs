//! Teaches a model from arrays.

use std::path::PathBuf;

use fluocount::bindings::{self, GivenMarks, frame_of, frame_to_teach};
use pyo3::prelude::*;

use crate::arrays::{Array, with_image};
use crate::errors::{spelt, without_gil};
use crate::request::Request;

#[derive(FromPyObject)]
pub enum Image<'py> {
    Array(Array<'py>),
    File(PathBuf),
}

#[derive(FromPyObject)]
pub enum Marks<'py> {
    Mask(Array<'py>),
    Points(Vec<[f64; 2]>),
}

/// The model's file, the number of marks, the held-out tallies before and after, and the notices.
type Taught = (Vec<u8>, usize, [[usize; 3]; 2], Vec<String>);

#[pyfunction]
pub fn teach(
    py: Python<'_>,
    request: &Request,
    examples: Vec<(Image<'_>, Marks<'_>)>,
    steps: Option<usize>,
) -> PyResult<Taught> {
    let copy = |array: &Array<'_>| with_image(array, |it| without_gil(py, |_| frame_of(it)));
    let examples = examples.into_iter().map(|(image, marks)| {
        let frame = match image {
            Image::Array(array) => copy(&array)?,
            Image::File(path) => without_gil(py, |_| frame_to_teach(&path, &request.0))?,
        };
        Ok(match marks {
            Marks::Mask(array) => (frame, GivenMarks::Mask(copy(&array)?)),
            Marks::Points(points) => (frame, GivenMarks::Points(points)),
        })
    });
    let examples = examples.collect::<PyResult<_>>()?;
    let (taught, notices) =
        without_gil(py, |interrupt| bindings::teach(&request.0, (examples, steps), interrupt))?;
    let tallies = [taught.before, taught.after].map(|it| [it.marked, it.found, it.matched]);
    Ok((taught.bytes, taught.marks, tallies, spelt(notices)))
}
