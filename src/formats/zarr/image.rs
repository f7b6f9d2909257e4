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
    /// The name and the place of each further axis, such as that of stage positions. Each index
    /// along these is a series.
    others: Vec<(String, usize)>,
}

impl ZarrImage {
    /// One level of one of the group's pyramids.
    pub fn of_level(group: &Node, pyramid: &Value, level: &Value) -> Result<Self> {
        let array = Array::new(&group.child(&level["path"])?)?;
        let transformations = &level["coordinateTransformations"];
        // From version 0.6 on, the axes are those of the coordinate system that the level maps to.
        let systems = items(&pyramid["coordinateSystems"]);
        let output = &transformations[0]["output"];
        let system = systems.iter().find(|it| it["name"] == *output.get("name").unwrap_or(output));
        // Before version 0.3 there were always these five.
        let usual = json!(["t", "c", "z", "y", "x"]);
        let axes =
            items(system.or(systems.first()).unwrap_or(pyramid).get("axes").unwrap_or(&usual));
        // From 0.6 on, the pyramid's own transformations lead on to other systems, such as a stage's.
        let shared =
            if systems.is_empty() { &pyramid["coordinateTransformations"] } else { &Value::Null };
        let scale = |axis| Some(scale(transformations, axis)? * scale(shared, axis).unwrap_or(1.0));
        let image = Self::new(array, axes, scale, items(&group.attributes["omero"]["channels"]));
        image.map_err(|error| match group.attributes["version"].as_str() {
            Some(version) if !["0.4", "0.5", "0.6"].iter().any(|it| version.starts_with(it)) => {
                error.about(format_args!("it is OME-Zarr {version}, and only 0.1 to 0.6 are known"))
            }
            _ => error,
        })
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
        let roles @ [x, y, z, c, t] = roles(axes, &array.shape)?;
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
        let others =
            (0..axes.len()).filter(|&it| !roles.contains(&Some(it)) && array.shape[it] != 1);
        let others = others.map(|axis| (axis_name(&axes[axis]).to_owned(), axis)).collect();
        Ok(Self { array, form, x, y, z, c, t, others })
    }

    pub fn series_count(&self) -> u64 {
        self.others.iter().map(|&(_, axis)| self.array.shape[axis]).fold(1, u64::saturating_mul)
    }

    /// Where one of the image's series lies along the further axes, in words such as `p=1`.
    pub fn places_of(&self, series: u64) -> impl Iterator<Item = String> {
        let corner = self.corner(series, 0, 0, 0);
        self.others.iter().map(move |(name, axis)| format!("{name}={}", corner[*axis]))
    }

    /// The index of a plane's top left sample.
    pub fn corner(&self, mut series: u64, t: u64, z: u64, channel: usize) -> Vec<u64> {
        let mut index = vec![0; self.array.shape.len()];
        for (axis, place) in [(self.z, z), (self.c, channel as u64), (self.t, t)] {
            axis.into_iter().for_each(|axis| index[axis] = place);
        }
        for &(_, axis) in self.others.iter().rev() {
            index[axis] = series % self.array.shape[axis];
            series /= self.array.shape[axis];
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

/// The factor by which a list of transformations scales an axis, if one of them says.
fn scale(transformations: &Value, axis: usize) -> Option<f64> {
    let factor = |step: &Value| match step["type"].as_str()? {
        "scale" => step["scale"][axis].as_f64(),
        "identity" => Some(1.0),
        "sequence" => scale(&step["transformations"], axis),
        _ => None,
    };
    items(transformations).iter().filter_map(factor).reduce(|a, b| a * b)
}

fn axis_name(axis: &Value) -> &str {
    axis.as_str().or(axis["name"].as_str()).unwrap_or_default()
}

/// An axis's type. A bare array has only names, and some writers give positions the type `space`.
fn axis_type(axis: &Value) -> &str {
    match axis_name(axis).to_lowercase().trim_end_matches('s') {
        "p" | "po" | "position" | "g" | "grid" | "tile" | "fov" | "field" | "scene" => "position",
        "ch" | "channel" | "band" | "lambda" | "wavelength" | "spectrum" | "rgb" => "channel",
        "time" | "frame" => "time",
        "depth" | "plane" | "slice" => "space",
        _ => axis["type"].as_str().unwrap_or_default(),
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
    let mut roles = ["x", "y", "z", "c", "t"]
        .map(|role| axes.iter().position(|axis| axis_name(axis).eq_ignore_ascii_case(role)));
    // The other axes go by their type, and those in space from the last.
    for axis in (0..axes.len()).rev() {
        let candidates = match axis_type(&axes[axis]) {
            _ if roles.contains(&Some(axis)) => continue,
            "space" => 0..3,
            "channel" | "spectrum" | "spectral" => 3..4,
            "time" => 4..5,
            _ => continue,
        };
        if let Some(free) = roles[candidates].iter_mut().find(|it| it.is_none()) {
            *free = Some(axis);
        }
    }
    Ok(roles)
}
