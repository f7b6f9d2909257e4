//! Counts the frames of a camera that fluocount does not know, such as one behind a vendor's SDK.
//!
//!     cargo run --example custom_source

use fluocount::{
    Capture, Feed, Layout, Pipeline, PixelFormat, Result, Settings, Source, SourceInfo,
};

/// Stands in for the SDK: a bright square that grows, and a cable that loses frame 5.
struct Camera {
    layout: Layout,
    frame: usize,
}

impl Source for Camera {
    fn info(&self) -> SourceInfo {
        let mut info = SourceInfo::new("my camera");
        info.layout = Some(self.layout.clone());
        info
    }

    fn next(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        let frame = self.frame;
        self.frame += 1;
        match frame {
            10 => return Ok(None),
            5 => return Ok(Some(Capture::lost(1))),
            _ => {}
        }
        // Write straight into the lent buffer: it is the memory that the device reads fastest.
        let mut buffer = feed.buffer(self.layout.clone())?;
        let side = frame + 2;
        for (y, row) in buffer.bytes_mut().chunks_exact_mut(self.layout.width()).enumerate() {
            row.fill(10);
            if y < side {
                row[..side].fill(200);
            }
        }
        Ok(Some(Capture::frame(buffer).at(frame as f64 / 25.0)))
    }
}

fn main() -> Result<()> {
    let camera = Camera { layout: Layout::new(64, 48, PixelFormat::Gray8)?, frame: 0 };
    let settings = Settings::new().with("threshold", 100)?.with("csv", "-")?;
    let frames = Pipeline::new(settings).source(camera).run()?.frames();
    eprintln!("{} frames counted, {} lost", frames.ok, frames.lost);
    Ok(())
}

#[test]
fn the_square_grows_and_the_lost_frame_has_a_row() -> Result<()> {
    let camera = Camera { layout: Layout::new(64, 48, PixelFormat::Gray8)?, frame: 0 };
    let rows = Pipeline::new(Settings::new().with("threshold", 100)?).source(camera).rows()?;
    let pixels: Vec<_> = rows.map(|row| Ok(row?.pixels())).collect::<Result<_>>()?;
    let expected = (0..10).map(|frame: u64| (frame != 5).then_some((frame + 2).pow(2)));
    assert_eq!(pixels, Vec::from_iter(expected));
    main()
}
