//! The description that ImageJ gives its stacks and hyperstacks.

use std::collections::HashMap;

use tiff::tags::Tag;

use super::directory::{Directory, damaged};
use super::series::{Axes, micrometres, seconds};
use crate::error::Result;
use crate::frame::Calibration;

pub(super) struct ImageJ<'a>(HashMap<&'a str, &'a str>);

impl<'a> ImageJ<'a> {
    pub fn parse(description: &'a str) -> Option<Self> {
        let is_imagej = ["ImageJ=", "SCIFIO="].iter().any(|mark| description.starts_with(mark));
        let pairs = description.lines().filter_map(|line| line.split_once('='));
        is_imagej.then(|| Self(pairs.map(|(key, value)| (key.trim(), value.trim())).collect()))
    }

    fn count(&self, key: &str) -> Result<Option<u64>> {
        let count = |text: &&str| {
            let fault = |_| damaged(format_args!("its ImageJ description has no number for {key}"));
            text.parse::<u64>().map(|count| count.max(1)).map_err(fault)
        };
        self.0.get(key).map(count).transpose()
    }

    fn decimal(&self, key: &str) -> Option<f64> {
        self.0.get(key)?.parse().ok()
    }

    /// `None` for a lone image, which says nothing about any pages that were appended to it.
    pub fn axes(&self, samples_in_page: usize) -> Result<Option<Axes>> {
        let images = self.count("images")?;
        let (mut slices, mut times) = (self.count("slices")?, self.count("frames")?);
        let mut channels = self.count("channels")?.unwrap_or(1);
        let frames = slices.unwrap_or(1).saturating_mul(times.unwrap_or(1));
        // Bio-Formats counts the samples of a colour page as channels.
        if channels == samples_in_page as u64 && images.is_none_or(|images| images == frames) {
            channels = 1;
        }
        if let (Some(images), None, None) = (images, slices, times) {
            let unnamed = if self.interval_s().is_some() { &mut times } else { &mut slices };
            *unnamed = Some(images.div_ceil(channels));
        }
        let order = self.0.get("order").map_or("CZT".into(), |order| order.to_uppercase());
        let axes = Axes::new(&order, [slices.unwrap_or(1), channels, times.unwrap_or(1)])?;
        match images {
            Some(images) if images > axes.planes() => Err(damaged(format_args!(
                "its ImageJ description has {images} images, but channels, slices and frames for {}",
                axes.planes()
            ))),
            _ => Ok(Some(axes).filter(|axes| axes.planes() > 1)),
        }
    }

    /// The resolution tags count here, because ImageJ names their unit.
    pub fn calibration(&self, directory: &Directory) -> Calibration {
        let length = |length: f64, own_unit: &str| {
            micrometres(length, self.0.get(own_unit).or(self.0.get("unit"))?)
        };
        let side = |tag, own_unit| length(1.0 / directory.fraction(tag)?, own_unit);
        let width = side(Tag::XResolution, "unit");
        let height = side(Tag::YResolution, "yunit").or(width);
        Calibration {
            pixel_size: width.zip(height).map(Into::into),
            plane_spacing: self.decimal("spacing").and_then(|it| length(it.abs(), "zunit")),
        }
    }

    pub fn interval_s(&self) -> Option<f64> {
        let unit = self.0.get("tunit").unwrap_or(&"s");
        seconds(self.decimal("finterval")?, unit).filter(|&interval| interval > 0.0)
    }

    /// Whether ImageJ shows other values than those stored, as it does for signed 16-bit data.
    pub fn has_value_function(&self) -> bool {
        self.0.contains_key("cf")
    }
}
