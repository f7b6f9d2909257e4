//! Every rule on 8-bit colour, as one bit for each colour.

use std::collections::HashMap;

const WORDS: usize = (1 << 24) / 64;

/// A set of colours. Colour `(r, g, b)` is bit number `r << 16 | g << 8 | b`.
pub(crate) struct ColorTable {
    words: Box<[u64; WORDS]>,
    /// The least and the greatest red, green and blue in the set. Most pixels of a dark field lie
    /// outside this box and need no look-up.
    bounds: [[u8; 2]; 3],
    /// The same set, with each distinct line of 256 blues stored once, and the place of each red
    /// and green's line. A frame streaming by pushes 2 MiB out of the cache, but seldom this.
    lines: Vec<[u64; 4]>,
    line_of: Box<[u16; 1 << 16]>,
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
        let (mut lines, mut places) = (Vec::new(), HashMap::new());
        let place = |line: &[u64; 4]| {
            *places.entry(*line).or_insert_with(|| {
                lines.push(*line);
                (lines.len() - 1) as u16
            })
        };
        let line_of: Vec<_> = words.as_chunks().0.iter().map(place).collect();
        let whole = "a word for every 64 colours";
        Self {
            words: words.try_into().expect(whole),
            bounds,
            lines,
            line_of: line_of.try_into().expect(whole),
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

    /// As [`bit`](Self::bit), from the compact form.
    #[inline(always)]
    pub fn cached_bit(&self, [red, green, blue]: [u8; 3]) -> u64 {
        let line = self.line_of[usize::from(red) << 8 | usize::from(green)];
        self.lines[usize::from(line)][usize::from(blue / 64)] >> (blue % 64) & 1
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
