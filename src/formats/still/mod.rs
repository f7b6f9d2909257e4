//! Formats that hold one frame. Each `read` decodes it into the lent buffer.

pub(super) mod bmp;
pub(crate) mod jpeg;
mod jpeg_outline;
pub(super) mod png;
pub(super) mod pnm;

use crate::error::{Error, Result};
use crate::frame::{Layout, Model, Sample};

/// Grey or RGB pixels, either of which may be followed by alpha.
fn layout(width: usize, height: usize, samples: usize, sample: Sample) -> Result<Layout> {
    let model = if samples < 3 { Model::Gray } else { Model::Rgb };
    Layout::interleaved(width, height, model, sample, samples)
}

pub(super) fn damaged(format: &str, cause: impl std::fmt::Display) -> Error {
    let cause = cause.to_string();
    Error::input(format!("this {format} file is damaged: {}", cause.trim().trim_matches('"')))
}
