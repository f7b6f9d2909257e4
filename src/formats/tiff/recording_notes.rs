//! The metadata of the recordings that `--record` writes. `docs/recordings.md` describes it.

use serde::{Deserialize, Serialize};

use super::writer::HEADER_LEN;
use crate::frame::YuvMatrix;
use crate::result::Status;

/// Rises when a reader of the version before would misread a file.
pub(crate) const VERSION: u32 = 1;
/// Follows the TIFF header, so that even a recording without frames is known for one.
pub(crate) const MARK: &[u8; 16] = b"fluocount frames";
/// Where the offset and length of the [`Ending`] are. Both are 0 until the recording is finished.
pub(crate) const ENDING_LINK_AT: u64 = HEADER_LEN + MARK.len() as u64;

/// Each page's description.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub fluocount_recording: u32,
    pub frame: u64,
    pub time_s: Option<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps_before: Vec<Gap>,
    pub pixels: Pixels,
    pub bits: u32,
    /// The pages that the frame takes, one for each plane.
    pub planes: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pixel_size_um: Option<[f64; 2]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plane_spacing_um: Option<f64>,
}

/// What follows the last frame.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Ending {
    pub gaps_after: Vec<Gap>,
}

/// A run of frames that are not in the recording.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Gap {
    Lost(u64),
    Dropped(u64),
    Bad(u64),
}

impl Gap {
    /// A frame that was counted but not recorded is one that the recorder dropped.
    pub fn new(status: Status, frames: u64) -> Self {
        match status {
            Status::Lost => Self::Lost(frames),
            Status::Bad => Self::Bad(frames),
            Status::Dropped | Status::Ok => Self::Dropped(frames),
        }
    }

    pub fn parts(self) -> (Status, u64) {
        match self {
            Self::Lost(frames) => (Status::Lost, frames),
            Self::Dropped(frames) => (Status::Dropped, frames),
            Self::Bad(frames) => (Status::Bad, frames),
        }
    }

    pub fn total(gaps: &[Self]) -> u64 {
        gaps.iter().fold(0, |total, gap| total.saturating_add(gap.parts().1))
    }
}

/// What a page's samples mean.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Pixels {
    Gray,
    Rgb,
    /// A plane for each, with its number and name in the source.
    Channels(Vec<(usize, Option<String>)>),
    Bayer {
        red_x: usize,
        red_y: usize,
    },
    /// Planes of Y, U and V, with each chroma sample repeated over the pixels that it serves.
    Yuv(#[serde(with = "Matrix")] YuvMatrix),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "YuvMatrix")]
struct Matrix {
    black: i32,
    luma_gain: i32,
    red_v: i32,
    green_u: i32,
    green_v: i32,
    blue_u: i32,
}
