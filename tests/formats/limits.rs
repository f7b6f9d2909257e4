//! Headers that claim too much, and bombs.
#![cfg(target_os = "linux")]

use std::process::Command;

use tempfile::TempDir;

use crate::common::Finished;
use crate::hyperstacks::{image, ome};
use crate::tiff_file::*;
use crate::{folder, outcome, stills, write};

/// Counts the folder with 1 GB of address space, and so little processor time that a file which
/// keeps a decoder busy ends the run by a signal.
pub fn count_capped(folder: &TempDir, seconds: u32) -> Finished {
    let script = format!("ulimit -v 1000000; ulimit -t {seconds}; exec \"$0\" \"$@\"");
    let mut command = Command::new("sh");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_fluocount"), "run", "."]);
    command.args(["--threshold=100", "--open=none", "--backend=cpu", "--threads=2"]);
    command.env("MALLOC_ARENA_MAX", "2").current_dir(folder.path()).output().unwrap().into()
}

fn png_header(width: u32, height: u32, data: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut writer = png::Encoder::new(&mut file, width, height).write_header().unwrap();
    writer.write_chunk(png::chunk::IDAT, data).unwrap();
    drop(writer);
    file
}

#[test]
fn oversized_claims_are_refused_before_memory_is_taken() {
    let zeros = deflate(&vec![0; 8 << 20]);
    let mut jpeg = stills::jpeg();
    jpeg[76..80].copy_from_slice(&[0x75, 0x30, 0x75, 0x30]);
    let mut gif = stills::gif();
    gif[6..10].copy_from_slice(&[0x30, 0x75, 0x30, 0x75]);
    let huge = |chunk: &[u8]| Page::of([chunk.to_vec()]).sized(30_000, 30_000);
    let xml = |pixels: &str, inner: &str| tiff(&stack(&ome("a", &[image(pixels, inner)]), [1]));
    let files = [
        (b"P5 65536 1 255\n".to_vec(), "outside the limits"),
        (b"P6 30000 30000 65535\n".to_vec(), "cut short"),
        (stills::bmp(40_000, 40_000, 24, &[], &[]), "outside the limits"),
        (stills::bmp(30_000, i32::MIN, 24, &[], &[]), "outside the limits"),
        (stills::bmp(30_000, 30_000, 4, &[0; 64], &[]), "cut short"),
        (png_header(100_000, 100_000, &zeros), "outside the limits"),
        (png_header(30_000, 30_000, &zeros), "the header claims"),
        (jpeg, "the header claims"),
        (gif, "the header claims"),
        (tiff(&[Page::lit(1).sized(u32::MAX, u32::MAX)]), "outside the limits"),
        (tiff(&[huge(&[0]).with(279, 900_000_000)]), "cut short"),
        (tiff(&[huge(&zeros).with(COMPRESSION, 8)]), "the header claims"),
        (tiff(&[huge(&vec![0; 4 << 20]).with(COMPRESSION, 8).with(BITS, 32)]), "no memory"),
        (tiff(&[Page::of([zeros.clone()]).with(COMPRESSION, 8)]), "more pixels than the page"),
        (tiff(&[Page::lit(1).with(TILE_WIDTH, 60_000).with(TILE_HEIGHT, 60_000)]), "parts of"),
        (tiff(&[Page::lit(1).with(SAMPLES, 60_000)]), "60000 samples"),
        (tiff(&stack("ImageJ=1\nchannels=99999999999", [1])), "the limits are"),
        (xml("DimensionOrder='XYZCT' SizeZ='4000000000' SizeT='9'", ""), "the limits are"),
        (xml("", &"<a>".repeat(200_000)), "OME-XML"),
    ];
    for (file, cause) in files {
        let folder = folder();
        write(&folder, "a.tif", file);
        assert_eq!(outcome(&count_capped(&folder, 2).exits(3).says(cause)), "bad");
    }
}
