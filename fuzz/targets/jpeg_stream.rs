//! MJPEG and YUV4MPEG2 streams on standard input.
#![no_main]

use std::fs::File;
use std::os::fd::AsRawFd;

use fluocount::Pipeline;
use fluocount_fuzz::{Folder, settings};

/// A run waits a moment after a last frame that is cut, so each stream ends with whole markers.
const LAST_FRAME: &[u8] = b"\xff\xd8\xff\xe0\0\x07JFIF\0\xff\xda\0\x02\0\xff\xd9";

#[allow(unsafe_code, reason = "the standard library cannot replace standard input")]
fn pipe_in(file: &File) {
    // SAFETY: the file is open, and descriptor 0 stays open, as its other users expect.
    assert_eq!(unsafe { libc::dup2(file.as_raw_fd(), 0) }, 0);
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let folder = Folder::with_file("stream", &[input, LAST_FRAME].concat());
    pipe_in(&File::open(folder.path("stream")).unwrap());
    let _ = Pipeline::new(settings().with("source", "-").unwrap()).run();
});
