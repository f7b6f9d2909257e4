//! AVI files. Each input starts ffprobe and ffmpeg, so this target is slow.
#![no_main]

use fluocount_fuzz::{Folder, read_frames};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    read_frames(&Folder::with_file("a.avi", input).path("a.avi"));
});
