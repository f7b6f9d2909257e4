//! Zarr stores: their metadata, chunks and shards.
#![no_main]

use fluocount_fuzz::{Folder, read_frames};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    read_frames(&Folder::unpack(input).path(""));
});
