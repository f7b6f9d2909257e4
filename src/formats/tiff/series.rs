//! What every kind of hyperstack metadata comes down to: which page holds which plane.

use std::collections::HashMap;
use std::path::PathBuf;

use super::directory::Directory;
use super::json_notes::JsonNotes;
use super::page::Page;
use super::pixels::PixelDetails;
use crate::error::{Error, Result};
use crate::formats::dataset::SeriesSize;
use crate::formats::schedule::Schedule;

const MOST_CHANNELS: u64 = 4096;

/// A recording as its metadata describes it.
pub(super) struct Hyperstack {
    pub format: &'static str,
    /// The file that was opened, and then any others that hold planes.
    pub files: Vec<PathBuf>,
    pub series: Vec<Series>,
    /// Where the acquisition may have left planes out.
    pub schedule: Option<Schedule>,
    /// When a page was taken, in seconds, if the page itself tells.
    pub page_time_s: fn(&Directory) -> Option<f64>,
    /// Whether pages after the last plane are to be expected, such as a slide's label.
    pub has_other_pages: bool,
}

impl Hyperstack {
    pub fn new(format: &'static str, files: Vec<PathBuf>, series: Vec<Series>) -> Self {
        let page_time_s = |page: &Directory| JsonNotes::of_page(page)?.elapsed_s();
        Self { format, files, series, schedule: None, page_time_s, has_other_pages: false }
    }
}

/// The planes of one stage position or scene.
pub(super) struct Series {
    pub axes: Axes,
    /// The `series` and first `t` in the log.
    pub number: u64,
    pub first_time: u64,
    pub name: Option<String>,
    pub channel_names: Vec<Option<String>>,
    /// In the order of their first planes.
    pub runs: Vec<PageRun>,
    pub details: PixelDetails,
    pub interval_s: Option<f64>,
    /// When each plane was taken, where that is known.
    pub plane_times_s: HashMap<u64, f64>,
}

impl Series {
    pub fn new(axes: Axes, runs: Vec<PageRun>) -> Self {
        Self {
            axes,
            number: 0,
            first_time: 0,
            name: None,
            channel_names: Vec::new(),
            runs,
            details: PixelDetails::default(),
            interval_s: None,
            plane_times_s: HashMap::new(),
        }
    }

    /// The run that holds a plane.
    pub fn run_of(&self, plane: u64) -> Option<&PageRun> {
        self.run_near(plane)
            .filter(|run| (0..run.planes).contains(&plane.wrapping_sub(run.first_plane)))
    }

    /// The last run that starts at or before a plane, or else the first.
    pub fn run_near(&self, plane: u64) -> Option<&PageRun> {
        let after = self.runs.partition_point(|run| run.first_plane <= plane);
        self.runs.get(after.saturating_sub(1))
    }
}

/// Planes that follow each other in one file.
pub(super) struct PageRun {
    pub first_plane: u64,
    pub planes: u64,
    /// An index into [`Hyperstack::files`].
    pub file: usize,
    pub first_page: u64,
    pub storage: Storage,
}

impl PageRun {
    /// All planes, from the first page of the file that was opened.
    pub fn whole(planes: u64, storage: Storage) -> Self {
        Self { first_plane: 0, planes, file: 0, first_page: 0, storage }
    }

    /// The page that holds a plane.
    pub fn page_of(&self, plane: u64) -> u64 {
        let planes_in_page = if let Storage::Samples(samples) = self.storage { samples } else { 1 };
        self.first_page + (plane - self.first_plane) / planes_in_page
    }

    /// The page after its last.
    pub fn end_page(&self) -> u64 {
        self.page_of(self.first_plane + self.planes)
    }
}

pub(super) enum Storage {
    /// A directory for each page, in the file's list.
    Listed,
    /// The same, where each page keeps this many planes as its samples.
    Samples(u64),
    /// One directory, at this offset.
    Indexed(u64),
    /// The pixels of each page follow those of this one, with no directories.
    BackToBack(Box<Page>),
}

/// How planes are numbered.
#[derive(Debug, Clone, Copy)]
pub(super) struct Axes {
    pub size: SeriesSize,
    /// Planes, each of which may hold several samples.
    pub channels: u64,
    /// From one plane to the next in z, channel and time.
    steps: [u64; 3],
}

impl Axes {
    /// `order` has the letters Z, C and T, the fastest first.
    pub fn new(order: &str, sizes @ [slices, channels, times]: [u64; 3]) -> Result<Self> {
        let planes = sizes.into_iter().try_fold(1u64, u64::checked_mul);
        if !matches!(planes, Some(1..0x1_0000_0000)) || channels > MOST_CHANNELS {
            return Err(Error::input(format!(
                "its metadata claims {slices} slices, {channels} channels and {times} times; \
                 the limits are {MOST_CHANNELS} channels and 2^32 planes"
            )));
        }
        let (mut steps, mut step) = ([0; 3], 1);
        for axis in order.chars().filter_map(|letter| "ZCT".find(letter)) {
            if steps[axis] == 0 {
                steps[axis] = step;
                step *= sizes[axis];
            }
        }
        if steps.contains(&0) {
            return Err(Error::input(format!("its metadata has no known order of axes: {order}")));
        }
        Ok(Self { size: SeriesSize { slices, times }, channels, steps })
    }

    pub fn frames(&self) -> u64 {
        self.size.slices * self.size.times
    }

    pub fn planes(&self) -> u64 {
        self.frames() * self.channels
    }

    /// The number of the plane at z, channel and time, if the series reaches there.
    pub fn plane(&self, place @ [z, channel, time]: [u64; 3]) -> Option<u64> {
        let is_inside = z < self.size.slices && channel < self.channels && time < self.size.times;
        is_inside.then(|| place.iter().zip(self.steps).map(|(at, step)| at * step).sum())
    }

    /// The z and time of a frame.
    pub fn place(&self, frame: u64) -> (u64, u64) {
        (frame % self.size.slices, frame / self.size.slices)
    }

    pub fn frame_of(&self, plane: u64) -> u64 {
        let SeriesSize { slices, times } = self.size;
        plane / self.steps[0] % slices + plane / self.steps[2] % times * slices
    }
}
