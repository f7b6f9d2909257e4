//! A run's logs and summary, as `report` and `summarize` read them.
#![no_main]

use fluocount_fuzz::Folder;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let folder = Folder::unpack(input);
    for log in ["counts.csv", "counts.jsonl"] {
        folder.command(&format!("report {log} --out -"));
    }
    for log in ["counts.csv --by well", "counts.jsonl", "objects.csv --by class"] {
        folder.command(&format!("summarize {log}"));
    }
});
