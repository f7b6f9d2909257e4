//! Which blocks of a network's input hold something. `models/integer.py` is the definition.
//!
//! A block is as wide as a place of the network's coarsest layer. It is quiet if it is dark, and no
//! less even than its own noise explains. Every layer gives zeros in a block that is quiet and has
//! only quiet neighbours, as it does beyond the frame's edge, so a back end need not compute there.

/// A block is judged by its squares of 4x4 pixels, of which only those wholly in the plane count.
pub(crate) const SQUARE: usize = 4;

/// What some squares show. Of each 2x2 pixels only the middle two count, which hides hot pixels.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Squares {
    /// The least and the greatest of the squares' sums, and their total.
    pub least: u32,
    pub most: u32,
    pub total: u32,
    /// The sum of the gaps between the middle two pixels.
    pub gaps: u32,
    pub count: u32,
}

impl Squares {
    pub const NONE: Self = Self { least: u32::MAX, most: 0, total: 0, gaps: 0, count: 0 };

    /// The sum of a quad's middle two bytes, with the gap between them in the high half.
    #[inline(always)]
    pub fn middle_of(quad: u32) -> u32 {
        let [a, b, c, d] = [quad & 255, quad >> 8 & 255, quad >> 16 & 255, quad >> 24];
        let (one, other) = (a.min(b).max(c.min(d)), a.max(b).min(c.max(d)));
        one.wrapping_add(other) | one.abs_diff(other) << 16
    }

    /// Adds a square, given the sum of [`middle_of`](Self::middle_of) its four quads.
    #[inline(always)]
    pub fn with(self, middles: u32) -> Self {
        let sum = middles & 0xffff;
        Self {
            least: self.least.min(sum),
            most: self.most.max(sum),
            total: self.total + sum,
            gaps: self.gaps + (middles >> 16),
            count: self.count + 1,
        }
    }

    /// The sums may differ by eight times what white noise makes them deviate, and by two steps of
    /// the input for each pixel. A `dark` of 0 turns the rule off.
    pub fn is_quiet(self, dark: u32) -> bool {
        let range = self.most.saturating_sub(self.least);
        dark > 0
            && self.total <= 8 * dark * self.count
            && 4 * self.count * range <= 29 * self.gaps + 64 * self.count
    }
}

/// Whether each block is computed, given whether each is quiet. Both are by row and column.
pub(crate) fn live(is_quiet: &[Vec<bool>]) -> Vec<Vec<bool>> {
    let near = |at: usize, len: usize| at.saturating_sub(1)..len.min(at + 2);
    let row = |y: usize| {
        let rows = &is_quiet[near(y, is_quiet.len())];
        let is_live = |x| rows.iter().any(|row| row[near(x, row.len())].contains(&false));
        (0..is_quiet[y].len()).map(is_live).collect()
    };
    (0..is_quiet.len()).map(row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A block of 32x32 pixels with noise of about two steps on what `light` gives at each.
    fn is_quiet(seed: u64, light: impl Fn(usize, usize) -> u8) -> bool {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let mut quad = |x: usize, y: usize| {
            let pixel =
                |at: usize| light(2 * x + at % 2, 2 * y + at / 2) + rng.u8(..5) + rng.u8(..5);
            Squares::middle_of(u32::from_le_bytes([0, 1, 2, 3].map(pixel)))
        };
        let squares = (0..64).map(|square| {
            (0..4).map(|at| quad(2 * (square % 8) + at % 2, 2 * (square / 8) + at / 2)).sum()
        });
        squares.fold(Squares::NONE, Squares::with).is_quiet(32)
    }

    #[test]
    fn noise_and_hot_pixels_are_quiet_but_faint_or_tiny_nuclei_and_bright_ground_are_not() {
        for seed in 0..50 {
            assert!(is_quiet(seed, |_, _| 3));
            assert!(is_quiet(seed, |x, y| if (x, y) == (9, 20) { 110 } else { 3 }));
            assert!(!is_quiet(seed, |x, y| if x.max(y) < 18 { 9 } else { 3 }));
            let is_tiny = |at| (10..14).contains(&at);
            assert!(!is_quiet(seed, |x, y| if is_tiny(x) && is_tiny(y) { 30 } else { 3 }));
            assert!(!is_quiet(seed, |_, _| 40));
        }
    }

    #[test]
    fn the_neighbours_of_a_block_that_holds_something_are_computed() {
        let mut is_quiet = vec![vec![true; 4]; 3];
        is_quiet[0][1] = false;
        let near = vec![true, true, true, false];
        assert_eq!(live(&is_quiet), [near.clone(), near, vec![false; 4]]);
    }
}
