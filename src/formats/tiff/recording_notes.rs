//! The metadata of the recordings that `--record` writes. `docs/formats.md` describes it.

use serde::{Deserialize, Serialize};

use super::writer::HEADER_LEN;
use crate::frame::YuvMatrix;
use crate::result::Status;

/// Rises when a reader of the version before would misread a file.
pub(crate) const VERSION: u32 = 1;
/// Follows the TIFF header, so that even a recording without frames is known for one.
pub(crate) const MARK: &[u8; 16] = b"fluocount frames";
/// Where the offset and length of the [`EndNote`] are. Both are 0 until the recording is finished.
pub(crate) const ENDING_LINK_AT: u64 = HEADER_LEN + MARK.len() as u64;

/// Each page's description.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct FrameNote {
    pub fluocount_recording: u32,
    pub frame: u64,
    pub time_s: Option<f64>,
    #[serde(default, skip_serializing_if = "RecordedGaps::is_empty")]
    pub gaps_before: RecordedGaps,
    pub pixels: PageModel,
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
pub(crate) struct EndNote {
    pub gaps_after: RecordedGaps,
}

/// Consecutive frames that are not in the recording, in runs of one status each.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct RecordedGaps(Vec<GapRun>);

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum GapRun {
    Lost(u64),
    Dropped(u64),
    Bad(u64),
}

impl RecordedGaps {
    /// A frame that was counted but not recorded replays as `dropped`.
    pub fn add(&mut self, status: Status, count: u64) {
        match (self.0.last_mut(), status) {
            _ if count == 0 => {}
            (Some(GapRun::Lost(so_far)), Status::Lost)
            | (Some(GapRun::Bad(so_far)), Status::Bad)
            | (Some(GapRun::Dropped(so_far)), Status::Dropped | Status::Ok) => *so_far += count,
            (_, Status::Lost) => self.0.push(GapRun::Lost(count)),
            (_, Status::Bad) => self.0.push(GapRun::Bad(count)),
            (_, Status::Dropped | Status::Ok) => self.0.push(GapRun::Dropped(count)),
        }
    }

    /// Puts `count` lost frames before the others.
    pub fn prepend_lost(&mut self, count: u64) {
        self.0.splice(..0, (count > 0).then_some(GapRun::Lost(count)));
    }

    pub fn take(&mut self) -> Self {
        std::mem::take(self)
    }

    pub fn runs(&self) -> impl Iterator<Item = (Status, u64)> {
        self.0.iter().map(|run| match *run {
            GapRun::Lost(count) => (Status::Lost, count),
            GapRun::Dropped(count) => (Status::Dropped, count),
            GapRun::Bad(count) => (Status::Bad, count),
        })
    }

    pub fn total(&self) -> u64 {
        self.runs().fold(0, |total, (_, count)| total.saturating_add(count))
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// What a page's samples mean.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum PageModel {
    Gray,
    Rgb,
    /// A plane for each, with its number and name in the source.
    Channels(Vec<(usize, Option<String>)>),
    Bayer {
        red_x: usize,
        red_y: usize,
    },
    /// Planes of Y, U and V, with each chroma sample repeated over the pixels that it serves.
    Yuv(#[serde(with = "StoredMatrix")] YuvMatrix),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "YuvMatrix")]
struct StoredMatrix {
    black: i32,
    luma_gain: i32,
    red_v: i32,
    green_u: i32,
    green_v: i32,
    blue_u: i32,
}
