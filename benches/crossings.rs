//! The time to match one frame's objects with those before: `cargo bench --bench crossings`.

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::Criterion;

// Included by their paths, so that the library need not make them public. Their tests come along, unused.
#[allow(dead_code, unused_imports)]
#[path = "../src/track/crossings/mod.rs"]
mod crossings;
#[path = "../src/track/grid.rs"]
mod grid;

use crossings::{CountingLine, Crossings, Sighting};

const DEFAULT_MAX_STEP: f64 = 30.0;
const OBJECTS: usize = 600;
const WIDTH: f64 = 1936.0;
const HEIGHT: f64 = 1456.0;
/// Every object goes round a whole number of times in this many frames, so they can be repeated.
const PERIOD: usize = 968;

/// Objects of radius 1 to 11 that leave on the right and come back on the left, at 6 to 14 pixels
/// a frame and fastest in the middle. Each frame is in raster order, as labelling gives it.
fn frames() -> Vec<Vec<Sighting>> {
    let mut random = fastrand::Rng::with_seed(0);
    let objects: Vec<_> = (0..OBJECTS)
        .map(|_| (WIDTH * random.f64(), HEIGHT * random.f64(), 3 * random.u32(1..=11).pow(2)))
        .collect();
    let frame = |frame: usize| {
        let place = |&(x, y, area): &(f64, f64, u32)| {
            let rounds = (7.0 - 4.0 * (2.0 * y / HEIGHT - 1.0).powi(2)).round();
            let x = (x + WIDTH * rounds * frame as f64 / PERIOD as f64) % WIDTH;
            Sighting { centre: [x, y].map(|at| at + random.f64() - 0.5), area }
        };
        let mut sightings: Vec<_> = objects.iter().map(place).collect();
        sightings.sort_by(|a, b| a.centre[1].total_cmp(&b.centre[1]));
        sightings
    };
    (0..PERIOD).map(frame).collect()
}

fn main() {
    let frames = frames();
    let mut crossings =
        Crossings::new(CountingLine { axis: 0, position: WIDTH / 2.0 }, DEFAULT_MAX_STEP);
    let (mut number, mut sightings) = (0, Vec::new());
    let mut criterion = Criterion::default().configure_from_args();
    criterion.bench_function("match 600 objects", |bencher| {
        bencher.iter_custom(|iterations| {
            let mut spent = Duration::ZERO;
            for _ in 0..iterations {
                // In a run, a frame's objects have just been written, and are in the cache.
                sightings.clone_from(&frames[number % PERIOD]);
                let start = Instant::now();
                black_box(crossings.advance(number as u64, &sightings));
                spent += start.elapsed();
                number += 1;
            }
            spent
        });
    });
    criterion.final_summary();
}
