//! TIFF files, with the metadata of ImageJ, OME, Micro-Manager and the other dialects.
//! The first bytes choose the format, so this also reaches JPEG, PNG, BMP, GIF and PNM.
#![no_main]

use fluocount_fuzz::{Folder, read_frames};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    read_frames(&Folder::with_file("a.tif", input).path("a.tif"));
});
