//! What is known about a frame once it has been through the pipeline.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

/// What became of a frame.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It was counted.
    Ok,
    /// The camera or its driver never delivered it.
    Lost,
    /// It came while the pipeline had no room for it.
    Dropped,
    /// It could not be read.
    Bad,
}

impl Status {
    /// The word in the log's `status` column.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Lost => "lost",
            Self::Dropped => "dropped",
            Self::Bad => "bad",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// The value of a column that a source adds to the log.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Field {
    Empty,
    Number(u64),
    Text(Arc<str>),
}

/// A time in which a camera gave no frames.
#[derive(Debug, Clone)]
pub(crate) struct Outage {
    pub began: SystemTime,
    pub duration: Duration,
    pub cause: String,
    /// Whether the camera came back.
    pub recovered: bool,
}

/// What was counted in one frame.
#[derive(Debug, Clone, PartialEq, Default)]
pub(crate) struct Counts {
    pub pixels: u64,
    pub objects: Option<u64>,
    pub threshold: Option<f64>,
    /// Empty unless the objects are logged.
    pub measured: Vec<Measured>,
    /// A pixel's width and height in micrometres.
    pub pixel_size: Option<[f64; 2]>,
}

/// One object, in the whole frame's coordinates: x, y and z.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Measured {
    pub area: u32,
    pub centroid: [f64; 3],
    pub corner: [u32; 3],
    pub size: [u32; 3],
    pub brightness: Brightness,
    pub perimeter: f64,
    pub perimeter_um: Option<f64>,
}

impl Measured {
    pub fn mean(&self) -> f64 {
        self.brightness.sum / f64::from(self.area)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Brightness {
    pub sum: f64,
    pub max: f64,
}

/// One row of the count log. There is one for every frame, counted or not.
#[derive(Debug, Clone)]
pub struct Row {
    pub(crate) frame: u64,
    pub(crate) time_s: Option<f64>,
    pub(crate) utc: SystemTime,
    pub(crate) source: Arc<str>,
    /// In the order of [`SourceInfo::columns`](crate::SourceInfo); missing ones are empty.
    pub(crate) fields: Vec<Field>,
    pub(crate) status: Status,
    pub(crate) problem: Option<Arc<str>>,
    pub(crate) counts: Option<Counts>,
    pub(crate) latency: Option<Duration>,
    pub(crate) is_recorded: bool,
}

impl Row {
    /// The frame's number in its source, from 0.
    pub fn frame(&self) -> u64 {
        self.frame
    }

    /// Seconds since the source's first frame, on the source's own clock if it has one.
    pub fn time_s(&self) -> Option<f64> {
        self.time_s
    }

    /// The host's clock when the frame arrived.
    pub fn utc(&self) -> SystemTime {
        self.utc
    }

    /// The file and page, or the camera.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Whether the frame was counted. Only [`Status::Ok`] rows have counts.
    pub fn status(&self) -> Status {
        self.status
    }

    /// Why the frame was not counted, where that is known.
    pub fn problem(&self) -> Option<&str> {
        self.problem.as_deref()
    }

    /// Set pixels in the final mask.
    pub fn pixels(&self) -> Option<u64> {
        self.counts.as_ref().map(|counts| counts.pixels)
    }

    /// Objects left after the filters, unless the run counts pixels only.
    pub fn objects(&self) -> Option<u64> {
        self.counts.as_ref()?.objects
    }

    /// The threshold used, if the pixel rule has one.
    pub fn threshold(&self) -> Option<f64> {
        self.counts.as_ref()?.threshold
    }

    /// From the frame being whole in host memory to its counts being known on the host.
    pub fn latency(&self) -> Option<Duration> {
        self.latency
    }
}
