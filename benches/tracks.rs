//! The time that `--track` takes to link a frame, in milliseconds, for `tracking.py`.
//!
//!     cargo bench --bench tracks -- - < objects.csv
//!
//! The rows have no header, and hold frame, x, y, area, mean, left, top, width and height.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

// Included by their paths, so that the library need not make them public. Their tests come along, unused.
#[allow(dead_code, unused_imports)]
#[path = "../src/track/cells/mod.rs"]
mod cells;
#[path = "../src/track/grid.rs"]
mod grid;

use cells::{Detection, Moment, TrackRules, Tracker};

const PASSES: usize = 9;

fn main() -> Result<(), Box<dyn Error>> {
    if !std::env::args().any(|argument| argument == "-") {
        println!("skipped: `tracks` needs objects, which benches/tracking.py gives it");
        return Ok(());
    }
    let mut frames: Vec<Vec<Detection>> = Vec::new();
    for row in
        csv::ReaderBuilder::new().has_headers(false).from_reader(std::io::stdin()).deserialize()
    {
        let (frame, x, y, area, brightness, left, top, width, height): (
            usize,
            _,
            _,
            _,
            _,
            u32,
            u32,
            u32,
            u32,
        ) = row?;
        frames.resize(frames.len().max(frame + 1), Vec::new());
        let bounds = [left, top, left + width, top + height];
        frames[frame].push(Detection { centre: [x, y, 0.0], bounds, area, brightness });
    }
    let mut times = [(); PASSES].map(|()| {
        let rules = TrackRules { max_step: 30.0, is_volume: false, keeps_tails: false };
        let (mut tracker, mut last_number, start) = (Tracker::new(rules), 0, Instant::now());
        for detections in &frames {
            black_box(tracker.advance(Moment::default(), detections, &mut last_number));
        }
        start.elapsed()
    });
    times.sort();
    println!("{:.2}", 1e3 * times[PASSES / 2].as_secs_f64() / frames.len() as f64);
    Ok(())
}
