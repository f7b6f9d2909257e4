//! The description that ImageJ gives its stacks and hyperstacks.

use std::collections::HashMap;

use tiff::tags::Tag;

use super::directory::{Directory, damaged};
use super::series::Axes;
use crate::error::Result;
use crate::formats::dataset::SeriesSize;
use crate::formats::units::{micrometres, seconds};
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

    /// Bio-Formats leaves the version of ImageJ empty.
    fn is_by_bio_formats(&self) -> bool {
        self.0.get("ImageJ") == Some(&"")
    }

    /// `None` for a lone image, which says nothing about any pages that were appended to it.
    pub fn axes(&self, samples_in_page: usize) -> Result<Option<Axes>> {
        let mut images = self.count("images")?;
        let (mut slices, mut times) = (self.count("slices")?, self.count("frames")?);
        let mut channels = self.count("channels")?.unwrap_or(1);
        let frames = slices.unwrap_or(1).saturating_mul(times.unwrap_or(1));
        // Bio-Formats counts the samples of a colour page as channels, and some versions as images.
        let samples = samples_in_page as u64;
        if self.is_by_bio_formats() && channels.is_multiple_of(samples) {
            images = images
                .map(|it| if it == frames.saturating_mul(channels) { it / samples } else { it });
            channels /= samples;
        } else if channels == samples && images.is_none_or(|images| images == frames) {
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

    fn length(&self, length: f64, own_unit: &str) -> Option<f64> {
        micrometres(length, self.0.get(own_unit).or(self.0.get("unit"))?)
    }

    /// The resolution tags count here, because ImageJ names their unit.
    pub fn calibration(&self, directory: &Directory) -> Calibration {
        let side = |tag, own_unit| self.length(1.0 / directory.fraction(tag)?, own_unit);
        let width = side(Tag::XResolution, "unit");
        let height = side(Tag::YResolution, "yunit").or(width);
        Calibration {
            pixel_size: self.metric_pixel_size(directory).or(width.zip(height).map(Into::into)),
            plane_spacing: self.decimal("spacing").and_then(|it| self.length(it.abs(), "zunit")),
        }
    }

    /// Other writers give the resolution per centimetre, and name only the unit to show. ImageJ
    /// knows this for `um`. For other units the tag is believed if it gives a microscope's pixel.
    fn metric_pixel_size(&self, directory: &Directory) -> Option<[f64; 2]> {
        const LARGEST_PIXEL_UM: f64 = 100.0;
        let size = directory.metric_pixel_size()?;
        let is_believed = match self.0.get("unit") {
            Some(&"um") => true,
            Some(unit) if micrometres(1.0, unit).is_none() => false,
            _ => size[0] < LARGEST_PIXEL_UM,
        };
        is_believed.then_some(size)
    }

    /// ImageJ leaves out a spacing of one unit, which is also what a stack has until it is given one.
    pub fn implied_spacing(&self) -> Option<f64> {
        let has_slices = self.decimal("slices").is_some_and(|slices| slices > 1.0);
        self.length(1.0, "zunit").filter(|_| has_slices && !self.0.contains_key("spacing"))
    }

    /// Warnings about what the description leaves open. `joins_planes` says whether the run makes stacks of them.
    pub fn doubts(&self, axes: &Axes, joins_planes: bool) -> impl Iterator<Item = &'static str> {
        let SeriesSize { slices, times } = axes.size;
        let long_axes = [slices, axes.channels, times].into_iter().filter(|&size| size > 1).count();
        let doubts = [
            (
                self.is_by_bio_formats() && long_axes > 1,
                "Bio-Formats does not record the order of the pages in a plain TIFF, so channels, z \
                 and time may be mixed up: convert to a name that ends in .ome.tif",
            ),
            (
                joins_planes && self.implied_spacing().is_some(),
                "the file gives no z spacing, so its planes are taken to be one unit apart, as in ImageJ",
            ),
            (
                !joins_planes && slices > 1 && times == 1 && self.interval_s().is_some(),
                "the file has a frame interval, but calls its planes z slices: if they are times, \
                 --frame-interval fills time_s",
            ),
        ];
        doubts.into_iter().filter_map(|(applies, doubt)| applies.then_some(doubt))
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
