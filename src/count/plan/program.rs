//! A plan, fitted to one layout of frame.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::counterstain::has_blue_counterstain;
use super::label_image::check_labels;
use super::model::{FindDepth, PIXEL};
use super::{Correct, Label, RegionMap, Select, Step};
use crate::error::{Error, Result};
use crate::frame::{Calibration, Extent, Frame, Layout, Pixels, Sample, Voxel, Window};

/// All that is done with a frame of one layout.
#[derive(Debug, Clone)]
pub(crate) struct Program {
    pub layout: Layout,
    /// The part of the frame that planes and masks cover.
    pub window: Window,
    pub chains: Vec<Chain>,
    pub scale: Calibration,
    pub regions: Option<RegionMap>,
    /// The same with its models looking at blue, if it is for colour frames and that is left open.
    pub in_blue: Option<Arc<Program>>,
}

impl Program {
    /// The variant that suits what this frame shows.
    pub fn for_frame(self: Arc<Self>, frame: &Frame) -> Arc<Self> {
        let mut program = match &self.in_blue {
            Some(in_blue) if has_blue_counterstain(frame, &self.window) => Arc::clone(in_blue),
            _ => self,
        };
        if program.layout.sample.bits() > 16 {
            let Self { chains, window, .. } = Arc::make_mut(&mut program);
            for step in chains.iter_mut().flat_map(|chain| &mut chain.steps) {
                if let Step::Narrow(step) = step {
                    step.fit(frame, window);
                }
            }
        }
        program
    }

    /// The distance between the planes of a stack, in 64ths of a pixel's width. Where it is not
    /// known, voxels are taken for cubes.
    pub fn spacing(&self) -> u32 {
        let known = self.scale.plane_spacing.zip(self.scale.pixel_size);
        let pixels = known.map_or(1.0, |(spacing, [width, _])| spacing / width);
        ((pixels * f64::from(PIXEL)).round() as u32).clamp(1, 1 << 20)
    }

    /// The same for one frame, with the image that `read` gives for each path that `--labels` names.
    pub fn with_labels(
        self: Arc<Self>,
        read: impl Fn(&Path) -> Result<Frame>,
    ) -> Result<Arc<Self>> {
        if self.label_images().next().is_none() {
            return Ok(self);
        }
        let mut program = Self::clone(&self);
        for (path, image) in
            program.chains.iter_mut().filter_map(|it| it.objects.as_mut()?.labels.as_mut())
        {
            let labels = read(path)?;
            let [own, wanted] = [labels.layout(), &self.layout];
            if own.extent() != wanted.extent() {
                return Err(Error::input(format!(
                    "its labels ({own}) do not fit the frame ({wanted})"
                )));
            }
            check_labels(&labels).map_err(|why| Error::input(format!("its labels {why}")))?;
            *image = Some(labels);
        }
        Ok(program.into())
    }

    pub fn label_images(&self) -> impl Iterator<Item = &(PathBuf, Option<Frame>)> {
        self.chains.iter().filter_map(|chain| chain.objects.as_ref()?.labels.as_ref())
    }

    /// The area of the window, where it is calibrated.
    pub fn area_mm2(&self) -> Option<f64> {
        let [width, height] = self.scale.pixel_size?;
        Some((self.window.width * self.window.height) as f64 * width * height / 1e6)
    }

    /// Roughly how many times as long as a plain threshold it takes on a CPU.
    pub fn cost(&self) -> usize {
        let of_step = |step: &Step| match step {
            Step::FindDepth(_) => 40,
            Step::TopHat(_) => 2,
            Step::Extract(_) | Step::Narrow(_) | Step::Classify(_) | Step::Smooth(_) => 1,
            _ => 0,
        };
        let splits =
            self.chains.iter().flat_map(|chain| &chain.label).filter(|it| it.split.is_some());
        2 * splits.count()
            + self.chains.iter().flat_map(|chain| &chain.steps).map(of_step).sum::<usize>()
    }

    /// The steps of its chains that run a model.
    pub fn models(&self) -> impl Iterator<Item = &FindDepth> {
        self.chains.iter().filter_map(Chain::model)
    }

    pub fn extent(&self) -> Extent {
        Extent { width: self.window.width, height: self.window.height, depth: self.layout.depth }
    }
}

/// How one thing is counted.
#[derive(Debug, Clone)]
pub(crate) struct Chain {
    /// Each reads or replaces the chain's one plane or its one mask. The set pixels of the last
    /// mask are counted.
    pub steps: Vec<Step>,
    /// How the back end then finds that mask's objects, if they are wanted.
    pub label: Option<Label>,
    /// What the host then does with them.
    pub objects: Option<ObjectRules>,
    pub intensity: Intensity,
    /// Those of `--measure`.
    pub other_intensities: Vec<Intensity>,
    /// What the keys of the last plane, and so of an automatic threshold, stand for.
    pub sample: Sample,
    /// The threshold, where it is fixed.
    pub threshold: Option<f64>,
}

impl Chain {
    pub fn model(&self) -> Option<&FindDepth> {
        self.steps.iter().find_map(|step| match step {
            Step::FindDepth(step) => Some(step),
            _ => None,
        })
    }

    /// Its own intensity, and then those of `--measure`.
    pub fn intensities(&self) -> impl Iterator<Item = &Intensity> {
        std::iter::once(&self.intensity).chain(&self.other_intensities)
    }

    /// The value that an automatic threshold's key stands for.
    pub fn value_of(&self, key: i32) -> f64 {
        match self.steps.first() {
            Some(Step::Narrow(step)) => step.value(key),
            _ => f64::from(key) - f64::from(self.sample.sign_bit()),
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct ObjectRules {
    pub is_measured: bool,
    pub sizes: RangeInclusive<u64>,
    pub exclude_edges: bool,
    /// Along how many axes at once a pixel's neighbour may be offset.
    pub rank: u32,
    /// Whether the host splits the objects, as it does in stacks.
    pub is_split_by_host: bool,
    /// Those of the class's model, if it has one.
    pub doubts: super::model::DoubtLimits,
    /// How they grow from the objects of another class, if they do.
    pub growth: Option<Growth>,
    /// The width of `--ring`.
    pub ring: Option<usize>,
    /// What `--labels` names, and once a frame is known, its label image.
    pub labels: Option<(PathBuf, Option<Frame>)>,
}

/// How nuclei grow into cells. If a channel shows the cells, the chain hands its plane to the host.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Growth {
    /// How many pixels a cell reaches beyond its nucleus at most.
    pub limit: Option<u64>,
    pub has_channel: bool,
    /// Whether the chain's mask says what is cell. Otherwise the host finds a level.
    pub has_threshold: bool,
}

/// The value that is measured at a pixel: corrected, but not smoothed.
#[derive(Debug, Clone)]
pub(crate) struct Intensity {
    pub select: Select,
    pub correct: Option<Correct>,
    pub sample: Sample,
}

impl Intensity {
    /// At a point of the window.
    #[inline]
    pub fn key(&self, pixels: &Pixels<'_>, window: &Window, (x, y, z): Voxel) -> u32 {
        let key = self.select.key(pixels, (window.left + x, window.top + y, z));
        let corrected = |correct: &Correct| {
            correct.apply(key as u16, correct.pixels[y * window.width + x]).into()
        };
        self.correct.as_ref().map_or(key, corrected)
    }

    /// The value that [`key`](Self::key) stands for.
    #[inline]
    pub fn at(&self, pixels: &Pixels<'_>, window: &Window, point: Voxel) -> f64 {
        self.sample.value(self.key(pixels, window, point))
    }
}
