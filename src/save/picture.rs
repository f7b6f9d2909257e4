//! Planes and masks as pictures of the whole frame, and their encoding as PNG or TIFF.

use std::io::{Seek, Write};

use bytemuck::cast_slice;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ExtendedColorType, ImageEncoder};

use super::tails;
use crate::count::plan::{Chain, Program};
use crate::error::{Error, Result};
use crate::formats::write_imagej_stack;
use crate::frame::{
    Calibration, Extent, Frame, Mask, Objects, Plane, Sample, Voxel, collected, zeros,
};
use crate::result::Tail;

pub(super) struct Picture {
    extent: Extent,
    samples: Samples,
}

enum Samples {
    Gray8(Vec<u8>),
    Rgb8(Vec<u8>),
    Gray16(Vec<u16>),
    Rgb16(Vec<u16>),
    Signed16(Vec<i16>),
    Unsigned32(Vec<u32>),
    Signed32(Vec<i32>),
    Float(Vec<f32>),
}

/// Each point of the frame, with its place in the window if it has one.
fn points(program: &Program) -> impl Iterator<Item = (Voxel, Option<Voxel>)> {
    let (extent, back) =
        (program.extent(), [-(program.window.left as i32), -(program.window.top as i32), 0]);
    program.layout.extent().points().map(move |point| (point, extent.step(point, back)))
}

impl Picture {
    pub fn of_mask(program: &Program, mask: &Mask) -> Result<Self> {
        let level = |(_, inside): (Voxel, Option<Voxel>)| {
            255 * u8::from(inside.is_some_and(|at| mask.get(at)))
        };
        let extent = program.layout.extent();
        let levels = collected(extent.pixels(), points(program).map(level))?;
        Ok(Self { extent, samples: Samples::Gray8(levels) })
    }

    pub fn of_plane(program: &Program, plane: &Plane, sample: Sample) -> Result<Self> {
        Self::of_keys(
            program,
            sample,
            points(program).map(|(_, inside)| Some(plane.get(inside?).into())),
        )
    }

    /// Each object's number, in 16 bits where they are enough.
    pub fn of_labels(program: &Program, objects: &Objects) -> Result<Self> {
        let labels = objects.labels(program.extent())?;
        let label = |point| labels[program.extent().index(point)];
        let sample =
            if labels.iter().all(|label| *label < 1 << 16) { Sample::U16 } else { Sample::U32 };
        Self::of_keys(program, sample, points(program).map(|(_, inside)| inside.map(label)))
    }

    /// What the rule looks at, where that is no plane: colours, or 32-bit values.
    pub fn of_frame(frame: &Frame, program: &Program, chain: &Chain) -> Result<Self> {
        let pixels = frame.pixels();
        if program.layout.sample.bits() > 16 {
            let select = chain.intensity.select;
            let keys = points(program).map(|(at, inside)| inside.map(|_| select.key(&pixels, at)));
            return Self::of_keys(program, program.layout.sample, keys);
        }
        let keys = points(program)
            .flat_map(|((x, y, z), inside)| inside.map_or([0; 3], |_| pixels.color(x, y, z)));
        let extent = program.layout.extent();
        let samples = match program.layout.sample {
            Sample::U8 => Samples::Rgb8(collected(3 * extent.pixels(), keys.map(|key| key as u8))?),
            _ => Samples::Rgb16(collected(3 * extent.pixels(), keys.map(|key| key as u16))?),
        };
        Ok(Self { extent, samples })
    }

    /// Pixels without a key are 0.
    fn of_keys(
        program: &Program,
        sample: Sample,
        keys: impl Iterator<Item = Option<u32>>,
    ) -> Result<Self> {
        let values = keys.map(|key| key.map_or(0.0, |key| sample.value(key)));
        let extent = program.layout.extent();
        let samples = match sample {
            Sample::U8 => {
                Samples::Gray8(collected(extent.pixels(), values.map(|value| value as u8))?)
            }
            Sample::U16 => {
                Samples::Gray16(collected(extent.pixels(), values.map(|value| value as u16))?)
            }
            Sample::I8 | Sample::I16 => {
                Samples::Signed16(collected(extent.pixels(), values.map(|value| value as i16))?)
            }
            Sample::U32 => {
                Samples::Unsigned32(collected(extent.pixels(), values.map(|value| value as u32))?)
            }
            Sample::I32 => {
                Samples::Signed32(collected(extent.pixels(), values.map(|value| value as i32))?)
            }
            Sample::F32 => {
                Samples::Float(collected(extent.pixels(), values.map(|value| value as f32))?)
            }
        };
        Ok(Self { extent, samples })
    }

    /// The frame, stretched to full contrast. Of several channels, each pixel shows the brightest.
    pub fn stretched(frame: &Frame, program: &Program, chains: &[Chain]) -> Result<Self> {
        let (pixels, layout, extent) = (frame.pixels(), &program.layout, program.layout.extent());
        let mut levels = zeros::<u8>(3 * extent.pixels())?;
        for chain in chains.iter().take(if layout.is_color() { 1 } else { usize::MAX }) {
            let gray = Some(chain.intensity.select).filter(|_| !layout.is_color());
            let values = |at: Voxel| {
                let keys = gray.map_or_else(
                    || pixels.color(at.0, at.1, at.2),
                    |select| [select.key(&pixels, at); 3],
                );
                keys.map(|key| layout.sample.value(key))
            };
            let finite = extent.points().flat_map(values).filter(|value| value.is_finite());
            let (low, high) =
                finite.fold((f64::MAX, f64::MIN), |(low, high), v| (low.min(v), high.max(v)));
            extent.points().flat_map(values).enumerate().for_each(|(at, value)| {
                levels[at] = levels[at].max((255.0 * (value - low) / (high - low)) as u8);
            });
        }
        Ok(Self { extent, samples: Samples::Rgb8(levels) })
    }

    /// Draws an outline round each label but 0. `label` is asked about the points of the window.
    pub fn outline(&mut self, program: &Program, color: [u8; 3], label: impl Fn(Voxel) -> u32) {
        let Samples::Rgb8(levels) = &mut self.samples else { return };
        let (extent, sides) = (program.extent(), [[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]]);
        let is_edge = |at| {
            label(at) != 0
                && sides.iter().any(|&by| extent.step(at, by).map(&label) != Some(label(at)))
        };
        let all = points(program).zip(levels.as_chunks_mut().0);
        all.filter(|((_, inside), _)| inside.is_some_and(is_edge)).for_each(|(_, it)| *it = color);
    }

    /// Of an overlay.
    pub fn middle_plane(mut self) -> Self {
        if let Samples::Rgb8(levels) = &mut self.samples {
            let len = levels.len() / self.extent.depth;
            *levels = levels[self.extent.depth / 2 * len..][..len].to_vec();
            self.extent.depth = 1;
        }
        self
    }

    /// A small PNG file of an overlay. Its `outline` stays solid, where averaging would fade it.
    pub fn thumbnail(&self, side: usize, outline: [u8; 3]) -> Result<Vec<u8>> {
        let (Extent { width, height, .. }, levels) = (self.extent, self.stored().2.as_chunks().0);
        let step = width.max(height).div_ceil(side);
        let [columns, rows] = [width, height].map(|side| side.div_ceil(step) as u32);
        let small = image::RgbImage::from_fn(columns, rows, |x, y| {
            let [xs, ys] = [(x as usize, width), (y as usize, height)]
                .map(|(at, end)| at * step..end.min((at + 1) * step));
            let block = ys.flat_map(|y| &levels[y * width..][xs.clone()]);
            let (outlined, others): (Vec<&[u8; 3]>, _) = block.partition(|&&it| it == outline);
            if 2 * outlined.len() >= step || others.is_empty() {
                return outline.into();
            }
            let mean = |at: usize| {
                others.iter().map(|it| f64::from(it[at])).sum::<f64>() / others.len() as f64
            };
            // A gamma brings out dim cells, and fewer levels make the file smaller.
            [0, 1, 2].map(|at| (255.0 * (mean(at) / 255.0).powf(0.7)) as u8 & !3).into()
        });
        let mut file = Vec::new();
        let encoder =
            PngEncoder::new_with_quality(&mut file, CompressionType::Default, FilterType::NoFilter);
        small.write_with_encoder(encoder).map_err(Error::internal)?;
        Ok(file)
    }

    pub fn draw_tails(&mut self, tails: &[Tail]) {
        if let Samples::Rgb8(levels) = &mut self.samples {
            tails::draw(tails, self.extent, bytemuck::cast_slice_mut(levels));
        }
    }

    fn as_png(&self) -> Option<(&[u8], ExtendedColorType)> {
        match &self.samples {
            Samples::Gray8(levels) => Some((levels, ExtendedColorType::L8)),
            Samples::Rgb8(levels) => Some((levels, ExtendedColorType::Rgb8)),
            _ => None,
        }
    }

    pub fn extension(&self, is_stack: bool) -> &'static str {
        if self.as_png().is_some() && !is_stack { "png" } else { "tif" }
    }

    /// The kind of samples, how many a pixel has, and their bytes.
    fn stored(&self) -> (Sample, usize, &[u8]) {
        match &self.samples {
            Samples::Gray8(values) => (Sample::U8, 1, &values[..]),
            Samples::Rgb8(values) => (Sample::U8, 3, &values[..]),
            Samples::Gray16(values) => (Sample::U16, 1, cast_slice(values)),
            Samples::Rgb16(values) => (Sample::U16, 3, cast_slice(values)),
            Samples::Signed16(values) => (Sample::I16, 1, cast_slice(values)),
            Samples::Unsigned32(values) => (Sample::U32, 1, cast_slice(values)),
            Samples::Signed32(values) => (Sample::I32, 1, cast_slice(values)),
            Samples::Float(values) => (Sample::F32, 1, cast_slice(values)),
        }
    }

    /// Enough for its file, unless compression makes it larger.
    pub fn most_file_bytes(&self) -> usize {
        self.stored().2.len() + 1024 * (self.extent.depth + 1)
    }

    /// In the format that [`extension`](Self::extension) names.
    pub fn encode(
        &self,
        file: impl Write + Seek,
        is_stack: bool,
        scale: Calibration,
    ) -> Result<()> {
        if let Some((levels, color)) = self.as_png().filter(|_| !is_stack) {
            let (width, height) = (self.extent.width as u32, self.extent.height as u32);
            return PngEncoder::new_with_quality(file, CompressionType::Fast, FilterType::Sub)
                .write_image(levels, width, height, color)
                .map_err(Error::output);
        }
        let (sample, samples_per_pixel, bytes) = self.stored();
        write_imagej_stack(file, self.extent, sample, samples_per_pixel, bytes, scale)
    }
}
