//! Reads sources to their end without a pipeline, for tests that look at single pixels.

use std::path::Path;

use super::contract::Source;
use super::files::{FileOptions, FileSource};
use crate::capture::{Feed, Origin};
use crate::formats::ReadOptions;
use crate::frame::Frame;
use crate::notice::Notices;
use crate::result::Status;

/// One capture, read.
pub(crate) struct Taken {
    pub status: Status,
    pub count: u64,
    pub origin: Origin,
    pub pixels: Result<Frame, String>,
}

impl Taken {
    #[track_caller]
    pub fn frame(&self) -> &Frame {
        self.pixels.as_ref().unwrap()
    }
}

pub(crate) fn open_file(path: &Path, read: ReadOptions) -> Box<dyn Source> {
    let options = FileOptions { read, ..FileOptions::default() };
    Box::new(FileSource::open(&[path.to_owned()], options).unwrap())
}

pub(crate) fn take_all(source: &mut dyn Source) -> Vec<Taken> {
    let feed = Feed::detached(Notices::default());
    let captures = std::iter::from_fn(|| source.next(&feed).unwrap());
    let taken = captures.map(|capture| {
        let (count, origin) = (capture.count(), capture.origin.clone());
        let gap = capture.gap().map_or(Status::Bad, |gap| gap.status);
        let pixels = capture.content.into_frame(&feed.pool).map_err(|error| error.to_string());
        Taken { status: if pixels.is_ok() { Status::Ok } else { gap }, count, origin, pixels }
    });
    taken.collect()
}

pub(crate) fn take_file(path: &Path) -> Vec<Taken> {
    take_all(&mut *open_file(path, ReadOptions::default()))
}

/// Every pixel's keys in raster order, as the back ends see them: its colour, or its channels.
pub(crate) fn values(frame: &Frame) -> Vec<u32> {
    let (layout, pixels) = (frame.layout(), frame.pixels());
    let mut values = Vec::new();
    for index in 0..layout.width * layout.height * layout.depth {
        let (x, row) = (index % layout.width, index / layout.width);
        let (y, z) = (row % layout.height, row / layout.height);
        match layout.is_color() {
            true => values.extend(pixels.color(x, y, z)),
            false => values.extend((0..layout.channels()).map(|it| pixels.key(x, y, z, it))),
        }
    }
    values
}

pub(crate) fn noise(len: usize, seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}
