//! Binary images, at one bit a pixel.

use super::memory::reserve;
use crate::error::Result;

/// A pixel's x, y and z.
pub(crate) type Voxel = (usize, usize, usize);

/// The size of a mask or a plane. Rows are numbered on through the planes of a stack.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) struct Extent {
    pub width: usize,
    pub height: usize,
    pub depth: usize,
}

impl Extent {
    pub fn rows(&self) -> usize {
        self.height * self.depth
    }

    pub fn pixels(&self) -> usize {
        self.width * self.rows()
    }

    /// The words from one row of a mask to the next. The last of them is always clear, so that
    /// a whole mask can be shifted sideways without one row running into the next.
    pub fn stride(&self) -> usize {
        self.width.div_ceil(64) + 1
    }

    pub fn words(&self) -> usize {
        self.stride() * self.rows()
    }

    /// The bits of a row's word number `word` that are pixels.
    #[inline(always)]
    pub fn pixel_bits(&self, word: usize) -> u64 {
        match self.width.saturating_sub(64 * word) {
            64.. => u64::MAX,
            some => (1 << some) - 1,
        }
    }

    /// Clears the bits of a mask's row that are no pixels.
    #[inline(always)]
    pub fn clear_padding(&self, row: &mut [u64]) {
        let spare = self.stride() - 1;
        row[spare - 1] &= self.pixel_bits(spare - 1);
        row[spare] = 0;
    }

    /// Every `(x, y, z)`, in raster order.
    pub fn points(self) -> impl Iterator<Item = (usize, usize, usize)> {
        (0..self.rows()).flat_map(move |row| {
            (0..self.width).map(move |x| (x, row % self.height, row / self.height))
        })
    }

    /// The point at an offset from another, if it is inside.
    pub fn step(&self, from: (usize, usize, usize), by: [i32; 3]) -> Option<(usize, usize, usize)> {
        let moved =
            |at: usize, by: i32, len| at.checked_add_signed(by as isize).filter(|&at| at < len);
        Some((
            moved(from.0, by[0], self.width)?,
            moved(from.1, by[1], self.height)?,
            moved(from.2, by[2], self.depth)?,
        ))
    }

    /// Whether the box from `low` to `high` reaches an edge. A lone plane has no front or back.
    pub fn touches_edge(&self, low: [usize; 3], high: [usize; 3]) -> bool {
        let sides = [self.width, self.height, self.depth];
        let axes = if self.depth > 1 { 3 } else { 2 };
        (0..axes).any(|axis| low[axis] == 0 || high[axis] + 1 == sides[axis])
    }

    /// A point's place in raster order.
    pub fn index(&self, (x, y, z): (usize, usize, usize)) -> usize {
        (z * self.height + y) * self.width + x
    }
}

impl std::fmt::Display for Extent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}x{}", self.width, self.height)?;
        if self.depth > 1 { write!(f, "x{}", self.depth) } else { Ok(()) }
    }
}

/// Pixel `x` of a row is bit `x % 64` of its word `x / 64`. Bits that are no pixel are clear.
/// Devices keep masks in the same form.
#[derive(Clone, PartialEq, Eq, Default)]
pub(crate) struct Mask {
    pub extent: Extent,
    pub words: Vec<u64>,
}

impl Mask {
    pub fn clear(extent: Extent) -> Self {
        Self { extent, words: vec![0; extent.words()] }
    }

    pub fn from_fn(extent: Extent, is_set: impl Fn((usize, usize, usize)) -> bool) -> Self {
        let mut mask = Self::clear(extent);
        for point in extent.points().filter(|&point| is_set(point)) {
            let word = mask.word_of(point);
            mask.words[word] |= 1 << (point.0 % 64);
        }
        mask
    }

    /// Keeps the memory for a new use, which must write every word.
    pub fn reshape(&mut self, extent: Extent) -> Result<()> {
        reserve(&mut self.words, extent.words())?;
        self.extent = extent;
        self.words.resize(extent.words(), 0);
        Ok(())
    }

    pub fn get(&self, point: (usize, usize, usize)) -> bool {
        self.words[self.word_of(point)] >> (point.0 % 64) & 1 == 1
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[u64] {
        &self.words[row * self.extent.stride()..][..self.extent.stride()]
    }

    fn word_of(&self, (x, y, z): (usize, usize, usize)) -> usize {
        (z * self.extent.height + y) * self.extent.stride() + x / 64
    }
}

impl std::fmt::Debug for Mask {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Mask({:?})", self.extent)
    }
}
