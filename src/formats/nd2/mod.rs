//! Nikon ND2. `openreadout-nd2` finds the chunks and decodes the metadata; pixels are read here,
//! straight into a frame's buffer.
//!
//! A file is a list of frames, each with all channels. The experiment's nested loops say which
//! position, time and z a frame has.

mod chunked;
mod experiment;
mod legacy;
mod phases;

use super::dataset::{Dataset, FileFormat, ReadOptions};
use super::input::InputFile;
use crate::error::Result;

pub(super) const FORMAT: FileFormat = FileFormat {
    // The oldest files begin as any JPEG 2000 file does.
    is_known_by_extension: true,
    has_axes: true,
    ..FileFormat::new("nd2", |head| head.starts_with(&openreadout_nd2::CHUNK_MAGIC_BYTES), open)
};

fn open(input: InputFile, options: &ReadOptions) -> Result<Box<dyn Dataset>> {
    match input.signature()?.starts_with(&openreadout_nd2::LEGACY_SIGNATURE) {
        true => legacy::open(input, options),
        false => chunked::open(input, options),
    }
}
