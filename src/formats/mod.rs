//! File formats. Each opens a file as a [`Dataset`], and has one line in `registry`.

mod channels;
mod compression;
mod czi;
mod dataset;
mod frame_label;
mod gif;
mod input;
mod lif;
mod nd2;
mod planes;
mod registry;
mod samples;
mod schedule;
mod sequential;
mod still;
#[cfg(test)]
mod tests;
mod tiff;
mod units;
mod video;
mod whole_file;
mod zarr;

pub(crate) use dataset::{Dataset, Lookup, Metadata, ReadOptions, SeriesSize, SingleFrame};
pub(crate) use frame_label::FrameLabel;
pub(crate) use input::{has_extension, io_fault};
pub(crate) use registry::{
    format_of, has_image_extension, is_dataset_folder, is_recording, lossy_compression,
    may_have_axes, open, partners,
};
pub(crate) use sequential::{FrameSequence, Sequential};
pub(crate) use still::jpeg::read_frame as read_jpeg_frame;
pub(crate) use still::jpeg_markers;
pub(crate) use whole_file::{read_image, read_stack, read_stack_up_to};

pub(crate) use self::tiff::imagej_writer::write_imagej_stack;
pub(crate) use self::tiff::{recording_notes, writer as tiff_writer};
