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
fn it_runs() -> Result<()> {
    main()
}
