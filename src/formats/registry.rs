//! Tells a file's format from its first bytes, whatever its name says, and opens its reader.

use std::path::Path;

use super::gif::Gif;
use super::input::Input;
use super::reader::{Context, Facts, Name, Reader, Single, decoding};
use super::video::{self, Video};
use super::{still, tiff};
use crate::error::{Error, Result};
use crate::frame::{Frame, Loan};

const IMAGE_EXTENSIONS: &str = "avi bmp btf dib gif jpe jpeg jpg m4v mkv mov mp4 pbm pgm png pnm \
    ppm stk tf2 tf8 tif tiff webm czi lif lsm nd2";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Bmp,
    Png,
    Jpeg,
    Pnm,
    Gif,
    Tiff,
    /// With the name of ffmpeg's reader for it.
    Video(&'static str),
    /// A microscope maker's own format, by name.
    Foreign(&'static str),
}

impl Format {
    pub fn of(input: &Input) -> Result<Self> {
        let head = input.head(32)?;
        let has = |at: usize, magic: &[u8]| head.get(at..).is_some_and(|it| it.starts_with(magic));
        let has_any = |at: usize, magics: &[&[u8]]| magics.iter().any(|magic| has(at, magic));
        Ok(match head[..] {
            [] => return Err(Error::input("the file is empty")),
            [b'B', b'M', ..] if has(15, &[0; 3]) => Self::Bmp,
            [0x89, b'P', b'N', b'G', ..] => Self::Png,
            [0xff, 0xd8, 0xff, ..] => Self::Jpeg,
            [b'P', b'1'..=b'6', b' ' | b'\t' | b'\r' | b'\n' | b'#', ..] => Self::Pnm,
            _ if has_any(0, &[b"GIF87a", b"GIF89a"]) => Self::Gif,
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Self::Tiff,
            _ if has(0, b"RIFF") && has(8, b"AVI ") => Self::Video("avi"),
            [0x1a, 0x45, 0xdf, 0xa3, ..] => Self::Video("matroska"),
            _ if has(4, b"ftyp") => Self::Video("mov"),
            // Older QuickTime files have no signature, and text can spell these names too.
            _ if has_any(4, &[b"moov", b"mdat", b"wide", b"free", b"skip"])
                && head.iter().any(|&byte| byte < b'\t') =>
            {
                Self::Video("mov")
            }
            [0xda, 0xce, 0xbe, 0x0a, ..] => Self::Foreign("Nikon ND2"),
            _ if has(0, b"ZISRAWFILE") => Self::Foreign("Zeiss CZI"),
            [0x70, 0, 0, 0, _, _, _, _, 0x2a, ..] => Self::Foreign("Leica LIF"),
            _ if has_extension(input.path(), "nd2") => Self::Foreign("Nikon ND2"),
            _ if has_extension(input.path(), "czi") => Self::Foreign("Zeiss CZI"),
            _ if has_extension(input.path(), "lif") => Self::Foreign("Leica LIF"),
            _ => {
                return Err(Error::input(
                    "this is not an image or a video that can be read: expected TIFF, PNG, BMP, \
                     JPEG, PNM, GIF, AVI, MP4, MOV or MKV",
                ));
            }
        })
    }

    /// Fails if no file of this format can be read on this machine, and says what to do.
    pub fn check_supported(self) -> Result<()> {
        match self {
            Self::Foreign(name) => Err(needs_conversion(name)),
            Self::Video(_) => video::check_installed(),
            _ => Ok(()),
        }
    }
}

/// A reader for the file at `path`. Errors name the file.
pub(super) fn open(path: &Path, context: &Context) -> Result<Box<dyn Reader>> {
    decoding(|| open_input(Input::open(path)?, context)).map_err(|it| it.about(path.display()))
}

fn open_input(input: Input, context: &Context) -> Result<Box<dyn Reader>> {
    match Format::of(&input)? {
        Format::Bmp => Ok(still("BMP", input, still::bmp::read)),
        Format::Png => Ok(still("PNG", input, still::png::read)),
        Format::Jpeg => Ok(still("JPEG", input, still::jpeg::read)),
        Format::Pnm => Ok(still("PNM", input, still::pnm::read)),
        Format::Gif => Ok(Box::new(Gif::new(input)?)),
        Format::Tiff => tiff::open(input, context),
        Format::Video(demuxer) => Ok(Box::new(Video::new(input.path(), demuxer, context)?)),
        Format::Foreign(name) => Err(needs_conversion(name)),
    }
}

fn still(format: &str, input: Input, read: fn(&Input, Loan) -> Result<Frame>) -> Box<dyn Reader> {
    let capture = Name::file(input.path()).ticket(move |loan| read(&input, loan));
    Box::new(Single { facts: Facts::of(format), capture: Some(capture) })
}

pub(super) fn needs_conversion(format: &str) -> Error {
    Error::input(format!(
        "{format} files cannot be read directly. Convert it to OME-TIFF with Bio-Formats: \
         `bfconvert FILE out.ome.tif`, or in Fiji with Plugins > Bio-Formats > Bio-Formats Exporter"
    ))
}

/// An OME-Zarr recording is a folder, whose chunks must not be taken for frames.
pub(super) fn refuse_zarr(folder: &Path) -> Result<()> {
    let marks = [".zattrs", ".zgroup", ".zarray", "zarr.json"];
    if !has_extension(folder, "zarr") && !marks.iter().any(|mark| folder.join(mark).exists()) {
        return Ok(());
    }
    Err(Error::input(
        "OME-Zarr cannot be read directly. Convert it to OME-TIFF: open it in Fiji or napari and \
         save it as TIFF, or use `raw2ometiff FOLDER out.ome.tif` if bioformats2raw wrote it",
    ))
}

pub(super) fn has_image_extension(path: &Path) -> bool {
    has_extension(path, IMAGE_EXTENSIONS)
}

/// Whether the name ends in one of `extensions`, which are separated by spaces, in any case.
pub(super) fn has_extension(path: &Path, extensions: &str) -> bool {
    let is_listed =
        |own: &std::ffi::OsStr| extensions.split(' ').any(|it| own.eq_ignore_ascii_case(it));
    path.extension().is_some_and(is_listed)
}
