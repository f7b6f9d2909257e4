//! The description that Python's tifffile gives an array.

use serde::Deserialize;

use super::page::Page;
use super::series::Axes;
use crate::error::Result;

#[derive(Deserialize)]
pub(super) struct Shaped {
    shape: Vec<u64>,
    axes: Option<String>,
    /// Whether only the first page has a directory.
    #[serde(default)]
    pub truncated: bool,
}

impl Shaped {
    pub fn parse(description: &str) -> Option<Self> {
        serde_json::from_str(description).ok()
    }

    /// How many pages like this one the array fills.
    pub fn pages(&self, page: &Page) -> u64 {
        let values = self.shape.iter().fold(1u64, |values, &side| values.saturating_mul(side));
        values / (page.width * page.height * page.samples) as u64
    }

    /// The names of the axes, if there are channels and they lie on pages of their own.
    pub fn axes_with_channel_pages(&self, page: &Page) -> Option<&str> {
        let letters = self.axes.as_deref()?;
        let channels = *self.shape.get(letters.find(['C', 'c'])?)?;
        (channels > 1 && page.samples == 1).then_some(letters)
    }

    /// The axes, where all that lie across pages are named as z, channel or time.
    pub fn axes(&self, page: &Page) -> Result<Option<Axes>> {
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
