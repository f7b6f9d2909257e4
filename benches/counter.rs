//! How many images a second a `Counter` takes, for `peers.py` to hold the Python module to.
//!
//!     cargo bench --bench counter -- SECONDS WIDTH HEIGHT FILE [KEY=VALUE...]
//!
//! The file holds 16-bit frames back to back, in the machine's byte order.

use std::error::Error;
use std::time::Instant;

use fluocount::{Counter, Image, Settings};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1).filter(|it| it != "--bench"));
    let [seconds, width, height, file, options @ ..] = &arguments[..] else {
        println!("skipped: `counter` needs frames, which benches/peers.py gives it");
        return Ok(());
    };
    let (seconds, width, height): (f64, usize, usize) =
        (seconds.parse()?, width.parse()?, height.parse()?);
    let mut settings = Settings::new();
    for option in options {
        let (key, value) = option.split_once('=').ok_or("expected KEY=VALUE")?;
        settings = settings.with(key, value)?;
    }
    let values: Vec<u16> = bytemuck::pod_collect_to_vec(&std::fs::read(file)?);
    let counter = Counter::new(&settings)?;
    let frames = values.chunks_exact(width * height).cycle();
    let mut counts = frames.map(|frame| counter.count(&Image::gray(frame, width, height)?));
    counts.next().ok_or("the file holds no frame")??;
    let (start, mut done) = (Instant::now(), 0);
    while start.elapsed().as_secs_f64() < seconds {
        counts.next().transpose()?;
        done += 1;
    }
    println!("{}", f64::from(done) / start.elapsed().as_secs_f64());
    Ok(())
}
