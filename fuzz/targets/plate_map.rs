//! Plate maps.
#![no_main]

use fluocount_fuzz::Folder;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let folder = Folder::with_file("map.csv", input);
    folder.write("log.csv", b"frame,status,well,objects\n0,ok,A01,3\n1,ok,A02,4\n2,ok,B01,5\n");
    folder.command("summarize log.csv --plate-map map.csv --by condition");
});
