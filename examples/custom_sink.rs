//! Acts on counts as they come: follows the brightest frame, and stops the run at a chosen level.
//!
//!     cargo run --example custom_sink

use fluocount::{Pipeline, Result, Row, Settings, Sink, StopHandle};

const ENOUGH_PIXELS: u64 = 6000;

struct Peak {
    pixels: u64,
    stop: StopHandle,
}

impl Sink for Peak {
    fn write(&mut self, row: &Row) -> Result<()> {
        // Frames that were lost, dropped or bad have a row too, but no counts.
        if let Some(pixels) = row.pixels().filter(|&pixels| pixels > self.pixels) {
            println!("frame {}: a new peak of {pixels} pixels", row.frame());
            self.pixels = pixels;
        }
        if self.pixels >= ENOUGH_PIXELS {
            self.stop.stop();
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    let settings = Settings::new().with("source", "demo")?.with("fps", 200)?;
    let pipeline = Pipeline::new(settings).on_notice(|notice| eprintln!("{notice}"));
    let peak = Peak { pixels: 0, stop: pipeline.stop_handle() };
    let summary = pipeline.sink(peak).run()?;
    println!(
        "{} frames on {}, p99 {:?}",
        summary.frames().total,
        summary.device(),
        summary.latency(0.99)
    );
    Ok(())
}

#[test]
fn the_sink_stops_the_run_only_at_its_level() -> Result<()> {
    const FRAMES: usize = 50_000;
    let count = |size: &str, frames: usize| {
        let settings = Settings::new().with("source", "demo")?.with("size", size)?;
        let pipeline = Pipeline::new(settings.with("limit", frames)?);
        let peak = Peak { pixels: 0, stop: pipeline.stop_handle() };
        pipeline.sink(peak).rows()?.map(|row| Ok(row?.pixels())).collect::<Result<Vec<_>>>()
    };
    let (sparse, full) = (count("640x240", 100)?, count("640x720", FRAMES)?);
    assert!(sparse.len() == 100 && sparse.iter().all(|&pixels| pixels < Some(ENOUGH_PIXELS)));
    assert!(full.len() < FRAMES && full[0] >= Some(ENOUGH_PIXELS));
    main()
}
