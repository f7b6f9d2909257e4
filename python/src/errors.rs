//! The library's errors as exceptions, and waits that Ctrl-C ends.

use std::cell::Cell;

use fluocount::bindings::{Interrupt, contain_panic};
use fluocount::{Error, ErrorKind, Notice, Spelling};
use pyo3::import_exception;
use pyo3::prelude::*;

import_exception!(fluocount._errors, SettingsError);
import_exception!(fluocount._errors, ArrayError);
import_exception!(fluocount._errors, InputError);
import_exception!(fluocount._errors, OutputError);
import_exception!(fluocount._errors, DeviceError);
import_exception!(fluocount._errors, InternalError);

pub fn import_all(py: Python<'_>) {
    py.get_type::<SettingsError>();
    py.get_type::<ArrayError>();
    py.get_type::<InputError>();
    py.get_type::<OutputError>();
    py.get_type::<DeviceError>();
    py.get_type::<InternalError>();
}

pub fn exception(error: Error) -> PyErr {
    let message = error.spelt(Spelling::Python);
    match error.kind() {
        ErrorKind::Settings => SettingsError::new_err(message),
        ErrorKind::Input => InputError::new_err(message),
        ErrorKind::Output => OutputError::new_err(message),
        ErrorKind::Device => DeviceError::new_err(message),
        _ => InternalError::new_err(message),
    }
}

/// The texts of notices, with keywords in the place of the command's options.
pub fn spelt(notices: Vec<Notice>) -> Vec<String> {
    notices.iter().map(|notice| notice.spelt(Spelling::Python)).collect()
}

/// Does `work` without the GIL. A panic becomes an exception, and so does Ctrl-C while it waits.
pub fn without_gil<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(Interrupt<'_>) -> fluocount::Result<T> + Send,
) -> PyResult<T> {
    py.detach(|| {
        let raised = Cell::new(None);
        let interrupt = || {
            Python::attach(|py| py.check_signals()).map_err(|error| {
                raised.set(Some(error));
                Error::new(ErrorKind::Stopped, "interrupted")
            })
        };
        contain_panic(|| work(&interrupt))
            .map_err(|error| raised.take().unwrap_or_else(|| exception(error)))
    })
}
