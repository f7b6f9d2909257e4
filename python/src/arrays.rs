//! Borrows the pixels of NumPy arrays.

use fluocount::{Dimension, Image, PixelValue};
use numpy::prelude::*;
use numpy::{Element, PyArrayDyn, PyUntypedArray};
use pyo3::prelude::*;

use crate::errors::ArrayError;

/// A contiguous array in the machine's byte order, and a letter for each of its axes.
pub type Array<'py> = (Bound<'py, PyUntypedArray>, String);

/// Makes the imports that the first array and the first errors would otherwise make. A process that
/// is forked while another thread is in the middle of one would wait for that thread for ever.
#[pyfunction]
pub fn finish_imports(py: Python<'_>) -> PyResult<()> {
    PyArrayDyn::<u8>::zeros(py, vec![1], false).try_readonly()?;
    crate::errors::import_all(py);
    Ok(())
}

pub fn with_image<R>(
    (array, axes): &Array<'_>,
    work: impl FnOnce(&Image<'_>) -> PyResult<R>,
) -> PyResult<R> {
    macro_rules! try_types {
        ($($type:ty),+) => {$(
            if let Ok(array) = array.cast::<PyArrayDyn<$type>>() {
                return with_typed(array, axes, work);
            }
        )+};
    }
    try_types!(u16, u8, f32, i16, i8, u32, i32);
    Err(ArrayError::new_err(format!("values of type {} cannot be counted", array.dtype())))
}

fn with_typed<T: Element + PixelValue, R>(
    array: &Bound<'_, PyArrayDyn<T>>,
    axes: &str,
    work: impl FnOnce(&Image<'_>) -> PyResult<R>,
) -> PyResult<R> {
    let dimension = |letter| match letter {
        'X' => Dimension::X,
        'Y' => Dimension::Y,
        'Z' => Dimension::Z,
        'S' => Dimension::Color,
        _ => Dimension::Channel,
    };
    let sizes = array.shape().iter().zip(array.strides());
    let dimensions = Vec::from_iter(axes.chars().zip(sizes).map(|(letter, (&len, stride))| {
        (dimension(letter), len, stride / size_of::<T>() as isize)
    }));
    let borrowed = array.try_readonly()?;
    let image = Image::strided(borrowed.as_slice()?, 0, &dimensions);
    work(&image.map_err(|error| ArrayError::new_err(error.to_string()))?)
}
