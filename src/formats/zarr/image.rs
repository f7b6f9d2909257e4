//! What OME-Zarr says about an array: which axis is which, their scales, and the channels' names.

use serde_json::{Value, json};

use super::array::Array;
use super::node::{Node, items};
use crate::error::{Error, Result};
use crate::formats::dataset::SeriesSize;
use crate::formats::planes::{PlaneAt, SeriesForm, StoredChannel, scan_refusal};
use crate::formats::units::{micrometres, seconds};
use crate::frame::Calibration;

pub(super) struct ZarrImage {
    pub array: Array,
    pub form: SeriesForm,
    /// The places of these among the array's axes.
    pub x: usize,
    pub y: usize,
    z: Option<usize>,
    c: Option<usize>,
    t: Option<usize>,
}

impl ZarrImage {
    /// One level of the group's pyramid. Level 0 is the finest.
    pub fn of_group(group: &Node, level: usize) -> Result<Self> {
        let pyramid = &group.attributes["multiscales"][0];
        let level = &pyramid["datasets"][level];
        let array = Array::new(&group.child(&level["path"])?)?;
        // Before version 0.3 there were always these five.
        let usual = json!(["t", "c", "z", "y", "x"]);
        let axes = items(pyramid.get("axes").unwrap_or(&usual));
        let scale = |axis: usize| {
            let steps = |it: &Value| {
                let scale =
                    items(&it["coordinateTransformations"]).iter().find(|it| it["type"] == "scale");
                scale?["scale"][axis].as_f64()
            };
            Some(steps(level)? * steps(pyramid).unwrap_or(1.0))
        };
        Self::new(array, axes, scale, items(&group.attributes["omero"]["channels"]))
    }

    /// An array without OME-Zarr's metadata, which needs names for its axes if it has more than two.
    pub fn of_array(node: &Node) -> Result<Self> {
        let (array, usual) = (Array::new(node)?, json!(["y", "x"]));
        let names = node.array.as_ref().and_then(|array| array.get("dimension_names"));
        let names = names.or(node.attributes.get("_ARRAY_DIMENSIONS")).filter(|it| it.is_array());
        Self::new(array, items(names.unwrap_or(&usual)), |_| None, &[])
    }

    fn new(
        array: Array,
        axes: &[Value],
        scale: impl Fn(usize) -> Option<f64>,
        channels: &[Value],
    ) -> Result<Self> {
        let [x, y, z, c, t] = roles(axes, &array.shape)?;
        let (x, y) = match (x, y, z) {
            (Some(x), Some(y), _) => (x, y),
            (Some(_), None, Some(_)) => return Err(scan_refusal("an xz scan")),
            (None, Some(_), Some(_)) => return Err(scan_refusal("a yz scan")),
            _ => return Err(scan_refusal("a line scan")),
        };
        let size = |axis: Option<usize>| axis.map_or(1, |axis| array.shape[axis]);
        let step = |axis: Option<usize>| scale(axis?).zip(axes[axis?]["unit"].as_str());
        let length = |axis| step(axis).and_then(|(step, unit)| micrometres(step, unit));
        let channel = |index: usize| {
            let label = channels.get(index).and_then(|channel| channel["label"].as_str());
            let name = label.map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned);
            StoredChannel { name, sample: array.sample, bits: None }
        };
        let form = SeriesForm {
            width: array.shape[x] as usize,
            height: array.shape[y] as usize,
            size: SeriesSize { slices: size(z), times: size(t) },
            stored_frames: u64::MAX,
            // One more than the limit is enough to be refused.
            channels: (0..size(c).min(4097) as usize).map(channel).collect(),
            is_color: false,
            calibration: Calibration {
                pixel_size: length(Some(x)).zip(length(Some(y))).map(Into::into),
                plane_spacing: length(z),
            },
            interval_s: step(t).and_then(|(step, unit)| seconds(step, unit)).filter(|&it| it > 0.0),
        };
        Ok(Self { array, form, x, y, z, c, t })
    }

    /// The index of a plane's top left sample.
    pub fn corner(&self, at: PlaneAt, channel: usize) -> Vec<u64> {
        let mut index = vec![0; self.array.shape.len()];
        for (axis, place) in [(self.z, at.z), (self.c, channel as u64), (self.t, at.t)] {
            axis.into_iter().for_each(|axis| index[axis] = place);
        }
        index
    }

    /// A name for the frames that need the same chunks as this one and come one after the other.
    /// `None` if no chunk is needed twice.
    pub fn shared_chunks(&self, at: PlaneAt, channels_read: usize) -> Option<[u64; 2]> {
        let depth = |axis: Option<usize>| {
            axis.map_or(1, |it| self.array.chunk[it].min(self.array.shape[it]))
        };
        match [self.t, self.z, self.c].map(depth) {
            [1, 1, channels] if channels == 1 || channels_read == 1 => None,
            [1, slices, _] => Some([at.t, at.z / slices]),
            [times, ..] => Some([at.t / times, 0]),
        }
    }
}

/// The places of x, y, z, the channels and time among the axes.
fn roles(axes: &[Value], shape: &[u64]) -> Result<[Option<usize>; 5]> {
    if axes.len() != shape.len() {
        return Err(Error::input(format!(
            "its array has {} axes, and no OME-Zarr metadata says what they all are",
            shape.len()
        )));
    }
    let name =
        |axis: usize| axes[axis].as_str().or(axes[axis]["name"].as_str()).unwrap_or_default();
    let mut roles = ["x", "y", "z", "c", "t"]
        .map(|role| (0..axes.len()).find(|&axis| name(axis).eq_ignore_ascii_case(role)));
    // Others go by their type, and those in space from the last. What is left can be the channels,
    // as a spectrum is.
    let choices = [("space", 0..3), ("channel", 3..4), ("time", 4..5), ("", 3..4)];
    for (kind, candidates) in choices {
        for axis in (0..axes.len()).rev() {
            let is_meant =
                if kind.is_empty() { shape[axis] > 1 } else { axes[axis]["type"] == kind };
            if is_meant
                && !roles.contains(&Some(axis))
                && let Some(free) = roles[candidates.clone()].iter_mut().find(|it| it.is_none())
            {
                *free = Some(axis);
            }
        }
    }
    match (0..axes.len()).find(|&axis| shape[axis] != 1 && !roles.contains(&Some(axis))) {
        Some(axis) => Err(Error::input(format!(
            "its axis `{}` is none of x, y, z, time and the channels",
            name(axis)
        ))),
        None => Ok(roles),
    }
}
