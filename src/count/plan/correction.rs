//! Dark frames, flat fields, references and smoothing, as integers that every back end shares.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::{Axis, Correct, Loader, Select, Smooth, Step, TopHat, rule};
use crate::error::{Error, Result};
use crate::frame::{Frame, Layout, Model, Sample, Window};
use crate::settings::{Channel, CountingSettings, ImageChoice};

/// What is done to the plane before it is thresholded.
pub(super) struct Correction {
    dark: Option<ControlImage>,
    flat: Option<ControlImage>,
    reference: Option<ControlImage>,
    sigma: Option<f64>,
    /// The smoothing that a rule brings with it. Unlike `--smooth`, it takes any type of sample.
    pub default_sigma: Option<f64>,
    top_hat: Option<usize>,
}

/// An image that an option names.
pub(super) struct ControlImage {
    option: &'static str,
    /// `None` for the source's first frame.
    path: Option<PathBuf>,
    pub frame: Frame,
}

impl Correction {
    pub fn new(settings: &CountingSettings, loader: &dyn Loader) -> Result<Self> {
        let image = |option, control: Option<ImageChoice>| {
            control.map(|it| ControlImage::load(option, &it, settings, loader)).transpose()
        };
        let file = |path: &Option<PathBuf>| path.is_some().then(|| ImageChoice(path.clone()));
        Ok(Self {
            dark: image("--dark-frame", file(&settings.dark_frame))?,
            flat: image("--flat-field", file(&settings.flat_field))?,
            reference: image("--reference", settings.reference.clone())?,
            sigma: settings.smooth.map(|sigma| sigma.0).filter(|&sigma| sigma > 0.0),
            default_sigma: None,
            top_hat: settings.top_hat.map(|radius| radius.0 as usize).filter(|&radius| radius > 0),
        })
    }

    fn images(&self) -> impl Iterator<Item = &ControlImage> {
        [&self.dark, &self.flat, &self.reference].into_iter().flatten()
    }

    /// The options that are in use, in the order in which they work.
    pub fn options(&self) -> Vec<String> {
        (self.images().map(ControlImage::to_string))
            .chain(self.sigma.map(|sigma| format!("--smooth {sigma}")))
            .chain(self.top_hat.map(|radius| format!("--top-hat {radius}")))
            .collect()
    }

    /// The corrections that work pixel by pixel. After them, keys are unsigned.
    pub fn pointwise(
        &self,
        layout: &Layout,
        window: &Window,
        channel: Option<&Channel>,
    ) -> Result<Option<Correct>> {
        if self.images().next().is_none() {
            return Ok(None);
        }
        let values = |image: &Option<ControlImage>| {
            image.as_ref().map(|image| image.values(layout, channel)).transpose()
        };
        let zero = f64::from(layout.sample.sign_bit());
        // A difference alone must not lose the negative values of signed data.
        let no_dark = if self.flat.is_some() { 0.0 } else { -zero };
        let dark =
            values(&self.dark)?.unwrap_or_else(|| vec![no_dark; layout.width * layout.height]);
        let gains = values(&self.flat)?.map(|flat| gains(&flat, &dark)).transpose()?;
        let reference = values(&self.reference)?;
        let ceiling = *layout.sample.keys().end();
        let (key, bare) = (
            |value: f64| (value + zero).round().min(ceiling.into()) as u16,
            Correct { pixels: Arc::default(), ceiling },
        );
        let inside = (0..window.height).flat_map(|y| {
            let start = (window.top + y) * layout.width + window.left;
            start..start + window.width
        });
        let pixels = inside.map(|index| {
            let (dark, gain) = (
                u32::from(key(dark[index])),
                gains.as_ref().map_or(Correct::UNIT_GAIN, |gains| gains[index]),
            );
            let reference =
                reference.as_ref().map_or(0, |values| bare.apply(key(values[index]), [dark, gain]));
            [u32::from(reference) << 16 | dark, gain]
        });
        Ok(Some(Correct { pixels: pixels.collect(), ceiling }))
    }

    /// The steps that look at a pixel's surroundings, and the type of the keys after them.
    pub fn spatial(&self, sample: Sample, invert: bool) -> (Vec<Step>, Sample) {
        let mut steps = Vec::new();
        if let Some(sigma) = self.sigma.or(self.default_sigma) {
            let weights = gaussian(sigma);
            // Between the passes, 8-bit values keep 8 bits of their fraction.
            let kept = 16_u32.saturating_sub(sample.bits());
            for (axis, shift) in [(Axis::X, WEIGHT_BITS - kept), (Axis::Y, WEIGHT_BITS + kept)] {
                steps.push(Step::Smooth(Smooth { axis, weights: Arc::clone(&weights), shift }));
            }
        }
        let Some(radius) = self.top_hat else { return (steps, sample) };
        let dark_detail = invert.then(|| *sample.keys().end() as u16);
        steps.push(Step::TopHat(TopHat { radius, dark_detail }));
        (steps, sample.unsigned())
    }
}

impl fmt::Display for ControlImage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.option, self.path.as_deref().unwrap_or("first".as_ref()).display())
    }
}

impl ControlImage {
    pub fn load(
        option: &'static str,
        control: &ImageChoice,
        settings: &CountingSettings,
        loader: &dyn Loader,
    ) -> Result<Self> {
        let frame = match &control.0 {
            Some(path) => loader.image(path, settings.channel.as_ref()).map_err(Error::settings),
            None => loader.first_frame(),
        };
        Ok(Self { option, path: control.0.clone(), frame: frame.map_err(|why| why.about(option))? })
    }

    /// The chosen channel, in raster order. An average of many frames may well be in floats.
    fn values(&self, frames: &Layout, channel: Option<&Channel>) -> Result<Vec<f64>> {
        let layout = self.frame.layout();
        let fault = |why| Error::settings(why).about(self);
        let is_comparable =
            layout.sample == Sample::F32 || layout.sample.bits() == frames.sample.bits();
        if (layout.width, layout.height, layout.depth) != (frames.width, frames.height, 1)
            || !is_comparable
        {
            return Err(fault(format!(
                "it is {layout}, but one plane like those of the frames, {frames}, is needed"
            )));
        }
        let select = match layout.model {
            Model::Gray => Select::Channel(0),
            _ => rule::select(channel, layout).map_err(|why| fault(why.to_string()))?,
        };
        let points = (0..layout.height).flat_map(|y| (0..layout.width).map(move |x| (x, y, 0)));
        let values: Vec<_> =
            points.map(|at| layout.sample.value(select.key(&self.frame.pixels(), at))).collect();
        if values.iter().all(|value| value.is_finite()) {
            Ok(values)
        } else {
            Err(fault("not all its pixels are numbers".into()))
        }
    }
}

/// The gains that bring every pixel of the flat field to its mean. Dead pixels get none.
fn gains(flat: &[f64], dark: &[f64]) -> Result<Vec<u32>> {
    let responses = || flat.iter().zip(dark).map(|(flat, dark)| flat - dark);
    let mean = responses().sum::<f64>() / flat.len() as f64;
    if mean <= 0.0 {
        return Err(Error::settings("--flat-field is no brighter than the dark frame"));
    }
    let gain = |response| {
        if response > 0.0 { mean / response * f64::from(Correct::UNIT_GAIN) } else { 0.0 }
    };
    Ok(responses().map(|response| gain(response).round() as u32).collect())
}

/// The most that lets a 16-bit sum fit in 32 bits.
const WEIGHT_BITS: u32 = 15;

/// Weights out to four sigmas that add up to exactly `1 << WEIGHT_BITS`, so a flat field stays.
fn gaussian(sigma: f64) -> Arc<[u32]> {
    let radius = (4.0 * sigma).round() as i32;
    let curve: Vec<_> =
        (-radius..=radius).map(|x| (-0.5 * (f64::from(x) / sigma).powi(2)).exp()).collect();
    let scale = f64::from(1 << WEIGHT_BITS) / curve.iter().sum::<f64>();
    // Rounding the running sum, from each end inwards, keeps the errors from adding up.
    let (mut exact, mut given) = (0.0, 0);
    let mut side = Vec::new();
    for value in &curve[..radius as usize] {
        exact += value * scale;
        side.push(exact.round() as u32 - given);
        given = exact.round() as u32;
    }
    let centre = (1 << WEIGHT_BITS) - 2 * given;
    side.iter().chain([&centre]).chain(side.iter().rev()).copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaussian_weights_add_up_and_have_the_asked_width() {
        assert_eq!(*gaussian(0.05), [1 << WEIGHT_BITS]);
        for sigma in [0.8, 1.0, 7.3, 50.0] {
            let weights = gaussian(sigma);
            assert_eq!(weights.iter().sum::<u32>(), 1 << WEIGHT_BITS);
            let offsets = (0..).map(|index| f64::from(index) - (weights.len() / 2) as f64);
            let variance: f64 =
                offsets.zip(&*weights).map(|(x, &weight)| x * x * f64::from(weight)).sum();
            assert!(((variance / 32_768.0).sqrt() / sigma - 1.0).abs() < 0.002, "{sigma}");
        }
    }
}
