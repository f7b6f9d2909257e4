//! Expressions, as conditions on pixels and on objects.
#![no_main]

use fluocount::Settings;
use fluocount_fuzz::{count, settings};

libfuzzer_sys::fuzz_target!(|input: &str| {
    count(settings().with("rule", input));
    count(Settings::from_toml(&format!("backend = 'cpu'\nthreads = 1\nclass.a.where = {input:?}")));
});
