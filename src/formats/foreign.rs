//! Microscope makers' own formats, which are recognised only to say how to convert them.

use super::dataset::{FileFormat, FolderFormat};
use super::input::has_extension;
use crate::error::Error;

macro_rules! foreign {
    ($name:literal, $extension:literal, $signature:pat) => {
        FileFormat {
            is_known_by_extension: true,
            check_supported: || Err(needs_conversion($name)),
            ..FileFormat::new(
                $extension,
                |head| matches!(head, $signature),
                |_, _| Err(needs_conversion($name)),
            )
        }
    };
}

pub(super) const ND2: FileFormat = foreign!("Nikon ND2", "nd2", [0xda, 0xce, 0xbe, 0x0a, ..]);
pub(super) const CZI: FileFormat =
    foreign!("Zeiss CZI", "czi", [b'Z', b'I', b'S', b'R', b'A', b'W', b'F', b'I', b'L', b'E', ..]);
pub(super) const LIF: FileFormat =
    foreign!("Leica LIF", "lif", [0x70, 0, 0, 0, _, _, _, _, 0x2a, ..]);

pub(super) fn needs_conversion(format: &str) -> Error {
    Error::input(format!(
        "{format} files cannot be read directly. Convert it to OME-TIFF with Bio-Formats: \
         `bfconvert FILE out.ome.tif`, or in Fiji with Plugins > Bio-Formats > Bio-Formats Exporter"
    ))
}

pub(super) const ZARR: FolderFormat = FolderFormat {
    recognises: |folder| {
        let marks = [".zattrs", ".zgroup", ".zarray", "zarr.json"];
        has_extension(folder, "zarr") || marks.iter().any(|mark| folder.join(mark).exists())
    },
    open: |_, _| {
        Err(Error::input(
            "OME-Zarr cannot be read directly. Convert it to OME-TIFF: open it in Fiji or napari \
             and save it as TIFF, or use `raw2ometiff FOLDER out.ome.tif` if bioformats2raw wrote it",
        ))
    },
};
