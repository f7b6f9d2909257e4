//! The JSON that Micro-Manager writes for a recording and for each of its pages.

use serde::Deserialize;
use serde_json::{Map, Value};
use tiff::tags::Tag;

use super::directory::Directory;
use super::pixels::PixelDetails;
use crate::formats::units::{micrometres, seconds};
use crate::frame::Calibration;
use crate::text::latin_text;

pub(super) const PAGE_JSON: Tag = Tag::Unknown(51_123);

/// The few of its hundreds of keys that matter. Versions differ in whether numbers are quoted.
#[derive(Deserialize, Default)]
#[serde(default)]
pub(super) struct JsonNotes {
    #[serde(rename = "ElapsedTime-ms")]
    elapsed_ms: Value,
    #[serde(rename = "Interval_ms")]
    interval_ms: Value,
    #[serde(rename = "BitDepth")]
    bits: Value,
    #[serde(rename = "PixelSizeUm")]
    page_pixel_size: Value,
    #[serde(rename = "PixelSize_um")]
    pixel_size: Value,
    #[serde(rename = "z-step_um")]
    plane_spacing: Value,
    #[serde(rename = "ZPosition_um_Intended")]
    focus: Value,
    #[serde(rename = "ChNames")]
    channel_names: Value,
    #[serde(rename = "Channel")]
    channel: Value,
    #[serde(rename = "PositionName")]
    position_name: Value,
    #[serde(rename = "Position")]
    position: Value,
    #[serde(rename = "GridPixelOverlapX")]
    overlap_x: Value,
    #[serde(rename = "GridPixelOverlapY")]
    overlap_y: Value,
    #[serde(rename = "Axes")]
    axes: Value,
}

fn decimal(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

/// A name that somebody chose.
fn name(value: &Value) -> Option<&str> {
    value.as_str().filter(|name| !["", "Default"].contains(name))
}

impl JsonNotes {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        serde_json::from_str(&latin_text(bytes.split(|&byte| byte == 0).next()?)).ok()
    }

    pub fn of_page(directory: &Directory) -> Option<Self> {
        Self::parse(&directory.bytes(PAGE_JSON).ok()??)
    }

    /// When the page was taken, from the start of the acquisition.
    pub fn elapsed_s(&self) -> Option<f64> {
        seconds(decimal(&self.elapsed_ms)?, "ms")
    }

    pub fn interval_s(&self) -> Option<f64> {
        seconds(decimal(&self.interval_ms)?, "ms").filter(|&interval| interval > 0.0)
    }

    pub fn details(&self) -> PixelDetails {
        let length = |value: &Value| micrometres(decimal(value)?.abs(), "um");
        let side = length(&self.page_pixel_size).or_else(|| length(&self.pixel_size));
        let calibration = Calibration {
            pixel_size: side.map(|side| [side; 2]),
            plane_spacing: length(&self.plane_spacing),
        };
        PixelDetails { bits: decimal(&self.bits).map(|bits| bits as u32), calibration }
    }

    /// Where the focus was sent for this page, in micrometres.
    pub fn focus(&self) -> Option<f64> {
        decimal(&self.focus)
    }

    pub fn channel_names(&self) -> Vec<Option<String>> {
        let names = self.channel_names.as_array().into_iter().flatten();
        names.map(|name| name.as_str().map(Into::into)).collect()
    }

    pub fn channel_name(&self) -> Option<&str> {
        name(&self.channel)
    }

    pub fn position_name(&self) -> Option<&str> {
        name(&self.position_name).or_else(|| name(&self.position))
    }

    pub fn has_overlapping_tiles(&self) -> bool {
        [&self.overlap_x, &self.overlap_y].into_iter().any(|it| decimal(it) > Some(0.0))
    }

    /// The page's place in an NDTiff recording.
    pub fn axes(&self) -> Option<&Map<String, Value>> {
        self.axes.as_object()
    }
}
