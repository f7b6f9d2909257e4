//! Slots, threads and the benchmark.

use std::path::Path;

use crate::common::{backends, fluocount};
use crate::demo::green_pixels;

#[test]
fn any_number_of_slots_or_threads_gives_the_same_counts() {
    let ways = [
        ("cpu", "--threads 1"),
        ("cpu", "--threads 7"),
        ("opencl", "--slots 1"),
        ("opencl", "--slots 5"),
    ];
    for (backend, option) in ways.into_iter().filter(|(backend, _)| backends().contains(backend)) {
        let log = crate::common::run(
            Path::new("."),
            &format!("demo --limit 40 --backend {backend} {option}"),
        );
        assert_eq!(log.exits(0).log().numbers("pixels"), green_pixels(0..40));
    }
}

#[test]
fn bench_shows_the_product_beside_its_limit() {
    for backend in backends() {
        let args =
            format!("bench --backend {backend} --size 64x48 --duration 20ms --slots 2 --threads 2");
        let table = fluocount(Path::new("."), args.split(' ')).exits(0).stdout;
        let limit = if backend == "cpu" { "reading once" } else { "upload alone" };
        assert!([limit, "fluocount, 2", "paced"].iter().all(|row| table.contains(row)), "{table}");
    }
}
