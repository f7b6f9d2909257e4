//! Model files.
#![no_main]

use fluocount_fuzz::{Folder, count, settings};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let folder = Folder::with_file("a.safetensors", input);
    count(settings().with("model", folder.path("a.safetensors").display()));
});
