//! What each operation costs: `cargo bench --bench operations`.
//!
//! Each is timed in a whole run of preloaded 1936x1456 frames, on one CPU thread or on the back end
//! that `FLUOCOUNT_BACKEND` names. Its cost is its difference from `threshold`, which does least.

use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput};
use fluocount::{Pipeline, Result, Settings};

const BARE: [(&str, &str); 6] = [
    ("source", "demo"),
    ("size", "1936x1456"),
    ("frames", "..16"),
    ("preload", "true"),
    ("loop", "true"),
    ("no-objects", "true"),
];

const GREEN: (&str, &str) = ("channel", "g");
const UNOPENED: (&str, &str) = ("open", "none");
const OBJECTS: (&str, &str) = ("no-objects", "false");

const OPERATIONS: [(&str, &[(&str, &str)]); 14] = [
    ("threshold", &[UNOPENED]),
    ("colour table", &[UNOPENED, ("rule", "g > 70 && g > 1.3*r")]),
    ("otsu", &[UNOPENED, GREEN, ("threshold", "otsu")]),
    ("reference", &[UNOPENED, ("reference", "first")]),
    ("smooth 1", &[UNOPENED, ("smooth", "1")]),
    ("top-hat 5", &[UNOPENED, ("top-hat", "5")]),
    ("top-hat 200", &[UNOPENED, ("top-hat", "200")]),
    ("open 2x2", &[("open", "2x2")]),
    ("open disk7", &[("open", "disk7")]),
    ("open 63x63", &[("open", "63")]),
    ("fill holes", &[UNOPENED, ("fill-holes", "true")]),
    ("objects", &[UNOPENED, OBJECTS]),
    ("split", &[UNOPENED, OBJECTS, ("split", "true")]),
    ("measure", &[UNOPENED, OBJECTS, ("objects-csv", "/dev/null")]),
];

/// From the first frame's arrival to the last result, so without the preparation of the run.
fn time(options: &[(&str, &str)], frames: u64) -> Result<Duration> {
    let backend = std::env::var("FLUOCOUNT_BACKEND");
    let mut settings = match &backend {
        Ok(backend) => Settings::new().with("backend", backend)?,
        Err(_) => Settings::new().with("backend", "cpu")?.with("threads", 1)?,
    };
    for (key, value) in BARE.iter().chain(options) {
        settings = settings.with(key, value)?;
    }
    let summary = Pipeline::new(settings.with("limit", frames)?).run()?;
    Ok(Duration::from_secs_f64(frames as f64 / summary.fps()))
}

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let mut group = criterion.benchmark_group("frame");
    group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(1));
    group.warm_up_time(Duration::from_secs(1)).measurement_time(Duration::from_secs(5));
    for (name, options) in OPERATIONS {
        group.bench_function(name, |bencher| {
            bencher
                .iter_custom(|frames| time(options, frames).expect("the benchmark's run succeeds"));
        });
    }
    group.finish();
    criterion.final_summary();
}
