//! Tells a file's format from its first bytes, whatever its name says, and opens it. A folder
//! that is one recording is told from the names in it.

use std::path::{Path, PathBuf};

use super::dataset::{Dataset, FileFormat, FolderFormat, ReadOptions};
use super::input::{InputFile, decoding, has_extension};
use super::{czi, gif, lif, nd2, still, tiff, video, zarr};
use crate::error::{Error, Result};

/// The first that recognises a file reads it.
const FORMATS: &[FileFormat] = &[
    still::bmp::FORMAT,
    still::png::FORMAT,
    still::jpeg::FORMAT,
    still::pnm::FORMAT,
    gif::FORMAT,
    tiff::ndtiff::FILE_FORMAT,
    tiff::FORMAT,
    video::FORMAT,
    nd2::FORMAT,
    czi::FORMAT,
    lif::FORMAT,
];

const FOLDER_FORMATS: &[FolderFormat] = &[zarr::FORMAT, tiff::ndtiff::FOLDER_FORMAT];

fn folder_format(path: &Path) -> Option<&'static FolderFormat> {
    path.is_dir().then(|| FOLDER_FORMATS.iter().find(|format| (format.recognises)(path)))?
}

/// Whether this is a folder that [`open`] reads as one recording.
pub(crate) fn is_dataset_folder(path: &Path) -> bool {
    folder_format(path).is_some()
}

fn identify(input: &InputFile) -> Result<&'static FileFormat> {
    let head = input.signature()?;
    if head.is_empty() {
        return Err(Error::input("the file is empty"));
    }
    let by_name =
        |it: &&FileFormat| it.is_known_by_extension && has_extension(input.path(), it.extensions);
    let format = FORMATS.iter().find(|format| (format.recognises)(&head));
    format.or_else(|| FORMATS.iter().find(by_name)).ok_or_else(|| {
        Error::input(
            "this is not an image or a video that can be read: expected TIFF, ND2, CZI, LIF, PNG, \
             BMP, JPEG, PNM, GIF, AVI, MP4, MOV or MKV",
        )
    })
}

/// Calls `work` on the open file and its format. Errors name the file.
fn with_format<T>(
    path: &Path,
    work: impl FnOnce(&FileFormat, InputFile) -> Result<T>,
) -> Result<T> {
    let input = InputFile::open(path);
    decoding(|| input.and_then(|input| work(identify(&input)?, input)))
        .map_err(|error| error.about(path.display()))
}

pub(crate) fn open(path: &Path, options: &ReadOptions) -> Result<Box<dyn Dataset>> {
    match folder_format(path) {
        Some(format) => {
            decoding(|| (format.open)(path, options)).map_err(|error| error.about(path.display()))
        }
        None => with_format(path, |format, input| (format.open)(input, options)),
    }
}

/// `None` for a file that cannot be opened, or is of no known format.
pub(crate) fn format_of(path: &Path) -> Option<&'static FileFormat> {
    identify(&InputFile::open(path).ok()?).ok()
}

/// Whether the format of this file or folder can have series, t and z.
pub(crate) fn may_have_axes(path: &Path) -> bool {
    is_dataset_folder(path) || format_of(path).is_some_and(|format| format.has_axes)
}

pub(crate) fn has_image_extension(path: &Path) -> bool {
    FORMATS.iter().any(|format| has_extension(path, format.extensions))
}

/// The name of a file's compression, if that may have changed its pixels.
pub(crate) fn lossy_compression(path: &Path) -> Result<Option<String>> {
    if is_dataset_folder(path) {
        return Ok(None);
    }
    with_format(path, |format, input| (format.lossy_compression)(input))
}

/// The other files of the recording that this file is a part of.
pub(crate) fn partners(path: &Path) -> Vec<PathBuf> {
    let dataset = format_of(path)
        .filter(|it| it.has_axes)
        .and_then(|_| open(path, &ReadOptions::default()).ok());
    dataset.map(|dataset| dataset.metadata().partners.clone()).unwrap_or_default()
}

/// Whether `--record` or `--clips` wrote this file.
pub(crate) fn is_recording(path: &Path) -> bool {
    InputFile::open(path).is_ok_and(|input| tiff::has_recording_mark(&input))
}
