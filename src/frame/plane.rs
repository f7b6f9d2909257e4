//! One channel of a frame, ready to be worked on.

use super::{Extent, zeros};
use crate::error::Result;

/// The keys (see [`Sample`](super::Sample)) of one value for each pixel, in raster order.
#[derive(Clone, PartialEq, Eq, Default)]
pub(crate) struct Plane {
    pub extent: Extent,
    pub keys: Vec<u16>,
}

impl Plane {
    pub fn zeros(extent: Extent) -> Self {
        Self { extent, keys: vec![0; extent.pixels()] }
    }

    pub fn from_fn(extent: Extent, key: impl Fn((usize, usize, usize)) -> u16) -> Self {
        Self { extent, keys: extent.points().map(key).collect() }
    }

    /// Keeps the memory for a new use, which must write every key.
    pub fn reshape(&mut self, extent: Extent) -> Result<()> {
        if self.keys.capacity() < extent.pixels() {
            self.keys = Vec::new();
            self.keys = zeros(extent.pixels())?;
        }
        self.extent = extent;
        self.keys.resize(extent.pixels(), 0);
        Ok(())
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[u16] {
        &self.keys[row * self.extent.width..][..self.extent.width]
    }

    pub fn get(&self, point: (usize, usize, usize)) -> u16 {
        self.keys[self.extent.index(point)]
    }
}

impl std::fmt::Debug for Plane {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Plane({:?})", self.extent)
    }
}
