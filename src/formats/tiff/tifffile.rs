//! The description that Python's tifffile gives an array.

use serde::Deserialize;
use tiff::tags::Tag;

use super::directory::Directory;
use super::page::{Page, PageContent};
use super::series::{Axes, Storage};
use crate::error::Result;

#[derive(Deserialize)]
pub(super) struct TifffileArray {
    shape: Vec<u64>,
    axes: Option<String>,
    /// Whether only the first page has a directory.
    #[serde(default)]
    pub truncated: bool,
}

impl TifffileArray {
    pub fn parse(description: &str) -> Option<Self> {
        let text = description.starts_with('{').then_some(description)?;
        // Python writes these numbers, which JSON lacks.
        serde_json::from_str(&text.replace("NaN", "0").replace("Infinity", "0")).ok()
    }

    /// The description of the array that begins on this page.
    pub fn of(directory: &Directory) -> Option<Self> {
        Self::parse(directory.texts(Tag::ImageDescription).ok()?.first()?)
    }

    /// How many pages like this one the array fills.
    pub fn pages(&self, page: &Page) -> u64 {
        let values = self.shape.iter().fold(1u64, |values, &side| values.saturating_mul(side));
        values / (page.width * page.height * page.samples) as u64
    }

    /// A warning, if taking the array's pages for frames loses its channels.
    pub fn doubt_of_pages(&self, page: &Page) -> Option<String> {
        let letters = self.axes.as_deref()?;
        let channels = *self.shape.get(letters.find(['C', 'c'])?)?;
        (channels > 1 && page.samples == 1).then(|| {
            format!(
                "an array with the axes {letters} is read page by page, so each channel is a frame"
            )
        })
    }

    /// A warning, if an axis that is not colour would be counted as colour.
    pub fn doubt_of_colors(&self, page: &Page) -> Option<String> {
        let letter = self.axis_of_samples(page).filter(|_| page.content == PageContent::Rgb)?;
        let is_harmless = letter == 'C' && page.samples == 3;
        (!is_harmless && !self.has_planes_for_samples(page)).then(|| {
            format!(
                "tifffile stored the axis {letter} as colour and alpha, which is how it is counted: \
                 write it before Y and X, or give photometric='minisblack'"
            )
        })
    }

    /// tifffile stores an axis of three or four as colour, whatever it is called.
    fn axis_of_samples(&self, page: &Page) -> Option<char> {
        let mut axes = self.axes.as_deref()?.chars().zip(&self.shape).collect::<Vec<_>>();
        axes.retain(|&(letter, &size)| size > 1 || "YXyx".contains(letter));
        let &(letter, &size) = axes.iter().nth_back(if page.is_planar { 2 } else { 0 })?;
        let letter = letter.to_ascii_uppercase();
        (page.samples > 1 && size == page.samples as u64 && "ZCT".contains(letter))
            .then_some(letter)
    }

    fn has_planes_for_samples(&self, page: &Page) -> bool {
        page.is_planar && !self.truncated && self.axis_of_samples(page).is_some()
    }

    /// The axes and where their planes are, if all are named as z, channel or time.
    pub fn planes(&self, page: &Page) -> Result<Option<(Axes, Storage)>> {
        let (axes, storage) = match self.has_planes_for_samples(page) {
            true => (self.axes(&page.plane_alone(0))?, Storage::Samples(page.samples as u64)),
            false => (self.axes(page)?, Storage::Listed),
        };
        Ok(axes.map(|axes| (axes, storage)))
    }

    fn axes(&self, page: &Page) -> Result<Option<Axes>> {
        let letters = self.axes.as_deref().unwrap_or_default().to_uppercase();
        let (mut order, mut sizes) = (String::new(), [1; 3]);
        let mut pages = 1u64;
        for (letter, &size) in letters.chars().zip(&self.shape) {
            if pages >= self.pages(page) {
                break;
            }
            match "ZCT".find(letter) {
                Some(axis) if !order.contains(letter) => sizes[axis] = size,
                _ if size == 1 => continue,
                _ => return Ok(None),
            }
            order.insert(0, letter);
            pages = pages.saturating_mul(size);
        }
        if pages <= 1 || pages != self.pages(page) {
            return Ok(None);
        }
        Axes::new(&(order + "ZCT"), sizes).map(Some)
    }
}
