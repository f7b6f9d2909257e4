//! What a file's metadata tells of one series.

use crate::error::{Error, Result};
use crate::formats::dataset::SeriesSize;
use crate::frame::{Calibration, Layout, Sample};
use crate::location::SeriesLabel;

pub(in crate::formats) const MOST_SERIES: u64 = 100_000;
const MOST_CHANNELS: usize = 4096;

/// One stage position, scene, tile or field of a well.
pub(in crate::formats) struct Series {
    pub label: SeriesLabel,
    /// A series that cannot be read gets one `bad` row, with this error.
    pub form: Result<SeriesForm>,
}

#[derive(Clone)]
pub(in crate::formats) struct SeriesForm {
    pub width: usize,
    pub height: usize,
    pub size: SeriesSize,
    /// The frames from this one on are missing, and share one `bad` row.
    pub stored_frames: u64,
    pub channels: Vec<StoredChannel>,
    /// Whether the channels are the red, green and blue of one picture, in that order.
    pub is_color: bool,
    pub calibration: Calibration,
    pub interval_s: Option<f64>,
}

impl SeriesForm {
    pub fn frames(&self) -> u64 {
        self.size.slices.saturating_mul(self.size.times)
    }

    /// Refuses what is outside the limits, or is no picture.
    pub fn checked(self) -> Result<Self> {
        Layout::check_size(self.width, self.height, 1)?;
        let (SeriesSize { slices, times }, channels) = (self.size, self.channels.len());
        let planes = self.frames().saturating_mul(channels as u64);
        if !(1..1 << 32).contains(&planes) || channels > MOST_CHANNELS {
            return Err(Error::input(format!(
                "its metadata claims {slices} slices, {channels} channels and {times} times; \
                 the limits are {MOST_CHANNELS} channels and 2^32 planes"
            )));
        }
        match (self.width, self.height) {
            (1, 1) => Err(scan_refusal("a point scan")),
            (_, 1) if slices > 1 => Err(scan_refusal("an xz scan")),
            (1, _) if slices > 1 => Err(scan_refusal("a yz scan")),
            (_, 1) | (1, _) => Err(scan_refusal("a line scan")),
            _ => Ok(self),
        }
    }
}

/// `scan` is such as `a line scan`.
pub(in crate::formats) fn scan_refusal(scan: &str) -> Error {
    Error::input(format!("this is {scan}, and only pictures in x and y can be counted"))
}

#[derive(Clone)]
pub(in crate::formats) struct StoredChannel {
    pub name: Option<String>,
    pub sample: StoredSample,
    /// How many bits of each sample the camera uses, if the file tells.
    pub bits: Option<u32>,
}

impl StoredChannel {
    /// The red, green and blue of a colour channel, each as a channel of its own.
    pub fn colors(&self) -> [Self; 3] {
        ["red", "green", "blue"].map(|color| Self {
            name: self.name.as_ref().map(|name| format!("{name} {color}")),
            ..*self
        })
    }
}

/// The type of a sample in a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::formats) enum StoredSample {
    Plain(Sample),
    /// A 16-bit float, which is widened to 32 bits.
    Half,
    /// A 64-bit integer, which is narrowed to 32 bits.
    WideInteger,
    /// A 64-bit float, which is rounded to 32 bits.
    Double,
}

impl StoredSample {
    pub fn bytes(self) -> usize {
        match self {
            Self::Plain(sample) => sample.bytes(),
            Self::Half => 2,
            Self::WideInteger | Self::Double => 8,
        }
    }

    /// Its type in a frame.
    pub fn in_frame(self) -> Sample {
        match self {
            Self::Plain(sample) => sample,
            Self::Half | Self::Double => Sample::F32,
            Self::WideInteger => Sample::U32,
        }
    }

    pub fn refusal(name: impl std::fmt::Display) -> Error {
        Error::input(format!(
            "its samples are {name}, which cannot be read: save it with 8, 16 or 32 bits"
        ))
    }
}
