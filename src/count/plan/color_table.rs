//! Every rule on 8-bit colour, as one bit for each colour.

use std::ops::{BitAnd, BitOr, Shl, Shr};

const WORDS: usize = (1 << 24) / 64;

/// A set of colours. Colour `(r, g, b)` is bit number `r << 16 | g << 8 | b`.
pub(crate) struct ColorTable {
    words: Box<[u64; WORDS]>,
    /// The least and the greatest red, green and blue in the set. Most pixels of a dark field lie
    /// outside this box and need no look-up.
    bounds: [[u8; 2]; 3],
    /// The same set in the order of [`place_in_cubes`](Self::place_in_cubes).
    cubes: Box<[u32; 2 * WORDS]>,
}

impl ColorTable {
    /// The `colors`, and all that lie within `tolerance` of one on each channel.
    pub fn from_list(colors: &[[u8; 3]], tolerance: u8) -> Self {
        let mut words = vec![0; WORDS];
        for &color in colors {
            let index = Self::index(color);
            words[index as usize / 64] |= 1 << (index % 64);
        }
        // Steps of 1, 2, 4 and what is left add up to every distance within the tolerance.
        let mut reached = 0;
        while reached < usize::from(tolerance) {
            let distance = (reached + 1).min(usize::from(tolerance) - reached);
            spread_blue(&mut words, distance);
            for line in [256 * 4, WORDS] {
                spread_words(&mut words, line, line / 256 * distance);
            }
            reached += distance;
        }
        Self::from_words(words)
    }

    /// `words` has a bit for every colour.
    pub fn from_words(words: Vec<u64>) -> Self {
        let mut bounds = [[u8::MAX, 0]; 3];
        for (index, &word) in words.iter().enumerate().filter(|(_, word)| **word != 0) {
            for bit in [word.trailing_zeros(), word.ilog2()] {
                let [_, color @ ..] = (64 * index as u32 + bit).to_be_bytes();
                for ([least, greatest], value) in bounds.iter_mut().zip(color) {
                    (*least, *greatest) = (value.min(*least), value.max(*greatest));
                }
            }
        }
        let mut cubes = vec![0; 2 * WORDS];
        let octets = words.iter().flat_map(|word| word.to_le_bytes());
        for (index, octet) in (0..).step_by(8).zip(octets).filter(|(_, octet)| *octet != 0) {
            let place = Self::place_in_cubes::<u32>(index);
            cubes[place as usize / 32] |= u32::from(octet) << (place % 32);
        }
        let whole = "a bit for every colour";
        Self {
            words: words.try_into().expect(whole),
            bounds,
            cubes: cubes.try_into().expect(whole),
        }
    }

    #[inline(always)]
    pub fn index([red, green, blue]: [u8; 3]) -> u32 {
        u32::from(red) << 16 | u32::from(green) << 8 | u32::from(blue)
    }

    /// 1 if the colour with this [`index`](Self::index) is in the set, else 0.
    #[inline(always)]
    pub fn bit(&self, index: u32) -> u64 {
        self.words[index as usize / 64 % WORDS] >> (index % 64) & 1
    }

    /// Reorders the bits of an [`index`](Self::index), or of a vector of them, so that each cube of
    /// 8x8x8 colours fills one cache line. The like colours of a frame then need few lines, and
    /// those do not compete for one place in the cache. Bits above the 24th are ignored.
    #[inline(always)]
    pub fn place_in_cubes<T>(index: T) -> T
    where
        T: Copy + BitAnd<u32, Output = T> + BitOr<Output = T>,
        T: Shl<u32, Output = T> + Shr<u32, Output = T>,
    {
        let (cube, within) = ((index & 0xf800) << 3 | (index & 0xf8) << 6, (index & 0x700) >> 5);
        index & 0xf8_0007 | cube | within | (index & 0x7_0000) >> 10
    }

    pub fn cubes(&self) -> &[u32; 2 * WORDS] {
        &self.cubes
    }

    pub fn bounds(&self) -> [[u8; 2]; 3] {
        self.bounds
    }

    pub fn words(&self) -> &[u64] {
        &self.words[..]
    }

    pub fn color_count(&self) -> u64 {
        self.words.iter().map(|word| u64::from(word.count_ones())).sum()
    }
}

/// Adds the colours `distance` (at most 128) either way along blue, whose lines are 256 bits.
fn spread_blue(words: &mut [u64], distance: usize) {
    let up = |bits: u128| bits.unbounded_shl(distance as u32);
    let down = |bits: u128| bits.unbounded_shr(distance as u32);
    for line in words.as_chunks_mut::<4>().0 {
        let [low, high] = [0, 2].map(|at| u128::from(line[at]) | u128::from(line[at + 1]) << 64);
        let new_low = low | up(low) | down(low) | high << (128 - distance);
        let new_high = high | up(high) | down(high) | low >> (128 - distance);
        *line = [new_low, new_low >> 64, new_high, new_high >> 64].map(|bits| bits as u64);
    }
}

/// Within each `line` words, ORs every word into those `distance` words either way.
fn spread_words(words: &mut [u64], line: usize, distance: usize) {
    let mut before = vec![0; line];
    for line in words.chunks_exact_mut(line) {
        before.copy_from_slice(line);
        line[distance..].iter_mut().zip(&before).for_each(|(word, from)| *word |= from);
        line.iter_mut().zip(&before[distance..]).for_each(|(word, from)| *word |= from);
    }
}

impl std::fmt::Debug for ColorTable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "ColorTable({} colours within {:?})", self.color_count(), self.bounds)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tolerance_is_a_box_that_ends_at_the_cube() {
        for color in [[0, 255, 127], [200, 3, 64], [255, 128, 250]] {
            for tolerance in [0, 1, 2, 6, 70, 200, 255] {
                let table = ColorTable::from_list(&[color], tolerance);
                let bounds =
                    color.map(|c| [c.saturating_sub(tolerance), c.saturating_add(tolerance)]);
                assert_eq!(table.bounds(), bounds);
                let volume: u64 =
                    bounds.map(|[low, high]| u64::from(high - low) + 1).iter().product();
                assert_eq!(table.color_count(), volume, "{color:?} within {tolerance}");
            }
        }
    }
}
