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
fn the_sink_stops_an_endless_run_at_its_level() -> Result<()> {
    let pipeline = Pipeline::new(Settings::new().with("source", "demo")?.with("loop", true)?);
    let peak = Peak { pixels: 0, stop: pipeline.stop_handle() };
    let rows: Vec<Row> = pipeline.sink(peak).rows()?.collect::<Result<_>>()?;
    assert!(rows[0].pixels() < Some(ENOUGH_PIXELS));
    assert!(rows.iter().any(|row| row.pixels() >= Some(ENOUGH_PIXELS)));
    main()
}
