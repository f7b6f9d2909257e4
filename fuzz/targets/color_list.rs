//! Colour lists.
#![no_main]

use fluocount_fuzz::{Folder, count, settings};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let folder = Folder::with_file("colors.csv", input);
    count(settings().with("colors", folder.path("colors.csv").display()));
});
