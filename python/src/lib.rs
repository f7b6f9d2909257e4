//! `fluocount._native`: turns Python's values into the library's and back, and lets go of the GIL.
//! What users call is the Python code beside it.

mod arrays;
mod counter;
mod errors;
mod request;
mod run;
mod table;
mod teach;

use std::ffi::OsString;

use pyo3::prelude::*;

#[pyfunction]
fn command_line(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| fluocount::command_line_of(arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::arrays::finish_imports;
    #[pymodule_export]
    use super::command_line;
    #[pymodule_export]
    use super::counter::{Counter, Found};
    #[pymodule_export]
    use super::request::{Request, nearest_name, options};
    #[pymodule_export]
    use super::run::{Part, Run};
    #[pymodule_export]
    use super::teach::teach;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
