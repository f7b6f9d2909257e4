//! Formats that hold one frame. Each has a `read` that decodes it into the lent buffer.

pub(super) mod bmp;
pub(crate) mod jpeg;
pub(crate) mod jpeg_markers;
mod jpeg_outline;
pub(super) mod png;
pub(super) mod pnm;

use super::dataset::{Dataset, Metadata, SingleFrame};
use super::frame_label::FrameLabel;
use super::input::InputFile;
use crate::error::{Error, Result};
use crate::frame::{Frame, Layout, Loan, Model, Sample};

fn open(
    format: &str,
    input: InputFile,
    read: fn(&InputFile, Loan) -> Result<Frame>,
) -> Result<Box<dyn Dataset>> {
    let capture = move || {
        let input = input.clone();
        FrameLabel::file(input.path()).ticket(move |loan| read(&input, loan))
    };
    Ok(Box::new(SingleFrame { metadata: Metadata::of(format), capture }))
}

/// Grey or RGB pixels, either of which may be followed by alpha.
fn layout(width: usize, height: usize, samples: usize, sample: Sample) -> Result<Layout> {
    let model = if samples < 3 { Model::Gray } else { Model::Rgb };
    Layout::interleaved(width, height, model, sample, samples)
}

pub(super) fn damaged(format: &str, cause: impl std::fmt::Display) -> Error {
    let cause = cause.to_string();
    Error::input(format!("this {format} file is damaged: {}", cause.trim().trim_matches('"')))
}
