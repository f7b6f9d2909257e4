//! Automatic thresholds, from a histogram and in integers. `kernels/threshold.cl` does the same.

use std::cmp::Ordering;

use crate::settings::Method;

/// The keys from `low` to `high`; none if `low` is the greater.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct KeyRange {
    pub low: u32,
    pub high: u32,
}

impl KeyRange {
    pub const EMPTY: Self = Self { low: 1, high: 0 };

    #[inline(always)]
    pub fn contains(self, key: u32) -> bool {
        self.low <= key && key <= self.high
    }
}

/// How a threshold is found for each frame.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct AutoThreshold {
    pub method: Method,
    /// 256 or 65,536.
    pub bins: usize,
    /// Whether the objects are dark.
    pub invert: bool,
    /// What the threshold's distance from the background is multiplied by, in `UNIT_SCALE`ths.
    pub scale: u32,
    /// The key that stands for NaN, at one end. It is neither counted in the histogram nor set.
    pub blank: Option<u16>,
}

/// How many of its widths noise is taken to reach above the background.
const NOISE_WIDTHS: i64 = 5;
/// Allows for the width being known only to the nearest level.
const ROUNDING_LEVELS: i64 = 3;
/// Otsu's split of an empty field sees half of the noise. Each round sees more of it.
const NOISE_ROUNDS: usize = 4;
/// Hot pixels of many levels are split off a part at a time.
const OUTLIER_ROUNDS: usize = 4;

impl AutoThreshold {
    pub const UNIT_SCALE: u32 = 1024;

    /// The threshold as a key, from -1 to `bins`. At least one pixel must have been counted, and
    /// `counts` may lack the empty bins at its end.
    pub fn choose(&self, counts: &[u32]) -> i32 {
        let first = counts.iter().position(|&count| count > 0).unwrap_or(0);
        let last = counts.iter().rposition(|&count| count > 0).unwrap_or(0);
        let plain = match self.method {
            Method::Otsu | Method::Auto => otsu(counts, first, last),
            Method::Triangle => triangle(counts, first, last, self.bins as i64 - 1),
        };
        if self.method != Method::Auto && self.scale == Self::UNIT_SCALE {
            return plain as i32;
        }
        let (mut levels, mut start) = self.mirrored(counts, first, last, plain);
        let mut threshold = self.adjusted(&levels, start);
        let mut outliers = Outliers::default();
        for round in (0..OUTLIER_ROUNDS).filter(|_| self.method == Method::Auto) {
            let is_border = round == 0 && levels.has_border(start);
            let is_thin_border = is_border && levels.has_thin_border(start);
            if !is_border && !outliers.take(&levels, start) {
                break;
            }
            let split = levels.pixels_up_to(start);
            let ranks = if is_border { [split, levels.pixels() - 1] } else { [0, split - 1] };
            let mut kept = ranks.map(|rank| levels.level_at(rank) as usize);
            if self.invert {
                kept = [kept[1], kept[0]].map(|level| self.bins - 1 - level);
            }
            (levels, start) =
                self.mirrored(counts, kept[0], kept[1], otsu(counts, kept[0], kept[1]));
            let has_objects = if is_border {
                levels.stands_clear(start)
            } else {
                outliers.hid_objects(&levels, start)
            };
            if is_thin_border || has_objects {
                threshold = self.adjusted(&levels, start);
            } else if is_border {
                break;
            }
        }
        self.mirror(threshold) as i32
    }

    /// The same for a histogram that may hold NaN. A frame of nothing else counts as a flat one.
    pub fn choose_without_blank(&self, mut counts: Vec<u32>) -> i32 {
        let pixels: u32 = counts.iter().sum();
        let blank = self.blank.and_then(|key| counts.get_mut(usize::from(key)));
        blank.into_iter().filter(|count| **count != pixels).for_each(|count| *count = 0);
        self.choose(&counts)
    }

    /// The methods below take the background to be at the low end, so dark objects are mirrored.
    fn mirror(&self, threshold: i64) -> i64 {
        if self.invert { self.bins as i64 - 2 - threshold } else { threshold }
    }

    /// The levels from `first` to `last`, and a threshold among them.
    fn mirrored(&self, counts: &[u32], first: usize, last: usize, threshold: i64) -> (Levels, i64) {
        let levels = match self.invert {
            true => Levels::new(counts[first..=last].iter().rev(), (self.bins - 1 - last) as i64),
            false => Levels::new(counts[first..=last].iter(), first as i64),
        };
        let threshold = self.mirror(threshold).max(levels.lowest);
        (levels, threshold)
    }

    /// Scaled, and for `auto` held clear of the noise.
    fn adjusted(&self, levels: &Levels, start: i64) -> i64 {
        let (top, background) = (self.bins as i64 - 1, levels.percentile(50, start));
        let distance = (start - background) * i64::from(self.scale) / i64::from(Self::UNIT_SCALE);
        let mut threshold = top.min(background + distance);
        if self.method == Method::Auto && !levels.stands_clear(threshold) {
            for _ in 0..NOISE_ROUNDS {
                threshold = threshold.max(levels.noise_floor(threshold)).min(top);
            }
        }
        threshold
    }

    /// The keys that stand for numbers.
    pub fn numbers(&self) -> KeyRange {
        let spare = u32::from(self.blank.is_some());
        KeyRange { low: spare, high: self.bins as u32 - 1 - spare }
    }

    /// The keys that a threshold sets.
    pub fn keys(&self, threshold: i32) -> KeyRange {
        let [low, high] = [self.numbers().low, self.numbers().high].map(|key| key as i32);
        let (low, high) =
            if self.invert { (low, threshold.min(high)) } else { (low.max(threshold + 1), high) };
        if low <= high { KeyRange { low: low as u32, high: high as u32 } } else { KeyRange::EMPTY }
    }
}

/// How many pixels lie at or below each level, from the lowest that any has.
struct Levels {
    lowest: i64,
    below: Vec<u64>,
}

impl Levels {
    fn new<'a>(counts: impl Iterator<Item = &'a u32>, lowest: i64) -> Self {
        let running = |sum: &mut u64, &count: &u32| {
            *sum += u64::from(count);
            Some(*sum)
        };
        Self { lowest, below: counts.scan(0, running).collect() }
    }

    fn pixels_up_to(&self, level: i64) -> u64 {
        self.below[((level - self.lowest) as usize).min(self.below.len() - 1)]
    }

    /// The level of the pixel that has `rank` before it; the highest if there are not so many.
    fn level_at(&self, rank: u64) -> i64 {
        self.lowest
            + self.below[..self.below.len() - 1].partition_point(|&below| below <= rank) as i64
    }

    /// Among the pixels up to the level `limit`.
    fn percentile(&self, percent: u64, limit: i64) -> i64 {
        self.level_at(self.pixels_up_to(limit) * percent / 100)
    }

    fn pixels(&self) -> u64 {
        self.below[self.below.len() - 1]
    }

    fn pixels_above(&self, limit: i64) -> u64 {
        self.pixels() - self.pixels_up_to(limit)
    }

    fn percentile_above(&self, percent: u64, limit: i64) -> i64 {
        self.level_at(self.pixels_up_to(limit) + self.pixels_above(limit) * percent / 100)
    }

    /// From the median of the pixels up to `limit` to that of the others.
    fn contrast(&self, limit: i64) -> i64 {
        self.percentile_above(50, limit) - self.percentile(50, limit)
    }

    fn stands_clear(&self, limit: i64) -> bool {
        self.percentile_above(50, limit) >= self.noise_floor(limit)
    }

    /// Whether the pixels up to `limit` may be a border, as aligning and stitching leave: they are
    /// mostly of one level, far below others that have noise.
    fn has_border(&self, limit: i64) -> bool {
        let (dark, bright) = (self.pixels_up_to(limit), self.pixels_above(limit));
        let [edge, low, third, median] = [5, 16, 33, 50].map(|it| self.percentile_above(it, limit));
        let is_far = |level: i64| self.contrast(limit) >= 4 * (median - level);
        if 3 * dark < 2 * bright {
            self.percentile(50, limit) == self.lowest
                && low < median
                && is_far(self.level_at(dark + dark / 4))
        } else {
            // So wide a border could be a black background, so more is asked of it.
            dark < 2 * bright
                && self.percentile(98, limit) == self.lowest
                && (low < third && third < median)
                && is_far(edge)
        }
    }

    /// Whether that is so even if the rest shows no objects. Otherwise the rest may itself be
    /// objects, which crowd a black background and have soft edges.
    fn has_thin_border(&self, limit: i64) -> bool {
        4 * self.pixels_up_to(limit) < self.pixels_above(limit)
            && self.percentile(98, limit) == self.lowest
    }

    /// The level that noise does not reach, if the pixels up to `limit` are the background.
    fn noise_floor(&self, limit: i64) -> i64 {
        let [low, median, high] = [16, 50, 84].map(|percent| self.percentile(percent, limit));
        // Cells widen the upper side, and a black level that clips the noise narrows the lower.
        let width =
            if low == self.lowest { high - median } else { (high - median).min(median - low) };
        median + NOISE_WIDTHS * width + ROUNDING_LEVELS
    }
}

/// Bright pixels that are set aside on trial. They were outliers if what is left then shows objects
/// that have far more pixels and are far dimmer. Less is asked if they are all alike, as a scale bar is.
#[derive(Default)]
struct Outliers {
    least_pixels: u64,
    most_contrast: i64,
}

impl Outliers {
    /// Sets aside the pixels above `limit`. False if too few are left to show that they were outliers.
    fn take(&mut self, levels: &Levels, limit: i64) -> bool {
        let (bright, contrast) = (levels.pixels_above(limit), levels.contrast(limit));
        // Cells that are alike still have soft edges if they are saturated, and noise if not.
        let [edge, middle, top] =
            [2, 50, 90].map(|percent| levels.percentile_above(percent, limit));
        // One side of the background's median may hold a glow as well as noise.
        let [low, median, high] = [16, 50, 84].map(|percent| levels.percentile(percent, limit));
        let noise = (median - low).min(high - median);
        let are_alike = 8 * (top - edge) <= contrast && 2 * (top - middle) <= noise;
        if self.least_pixels == 0 {
            self.most_contrast = contrast / if are_alike { 3 } else { 32 };
        }
        self.least_pixels += bright * if are_alike { 2 } else { 32 };
        bright > 0 && 2 * self.least_pixels <= levels.pixels_up_to(limit)
    }

    fn hid_objects(&self, rest: &Levels, limit: i64) -> bool {
        rest.stands_clear(limit)
            && rest.pixels_above(limit) >= self.least_pixels
            && rest.contrast(limit) <= self.most_contrast
    }
}

/// The variance between the two classes of a split, as the exact fraction `gap² / weight`.
#[derive(Clone, Copy)]
struct Separation {
    gap: u128,
    weight: u64,
}

impl Separation {
    fn compare(self, other: Self) -> Ordering {
        let [own, others] = [self, other].map(|s| (s.gap as f64).powi(2) / s.weight as f64);
        if (own - others).abs() > 1e-9 * own {
            return own.total_cmp(&others);
        }
        square_times(self.gap, other.weight).cmp(&square_times(other.gap, self.weight))
    }
}

/// `a * a * b` as its high and low 128 bits, for `a` below 2^96.
fn square_times(a: u128, b: u64) -> (u128, u128) {
    let (low, high) = a.carrying_mul(a, 0);
    let (low, carry) = low.carrying_mul(b.into(), 0);
    (high * u128::from(b) + carry, low)
}

fn otsu(counts: &[u32], first: usize, last: usize) -> i64 {
    let weighted = |level: usize| level as u64 * u64::from(counts[level]);
    let pixels: u64 = counts[first..=last].iter().copied().map(u64::from).sum();
    let total: u64 = (first..=last).map(weighted).sum();
    let (mut below, mut sum_below) = (0, 0);
    let mut best = (first, Separation { gap: 0, weight: 1 });
    for level in (first..last).filter(|&level| counts[level] > 0) {
        below += u64::from(counts[level]);
        sum_below += weighted(level);
        let gap =
            u128::from(total) * u128::from(below) - u128::from(sum_below) * u128::from(pixels);
        let separation = Separation { gap, weight: below * (pixels - below) };
        if separation.compare(best.1).is_gt() {
            best = (level, separation);
        }
    }
    best.0 as i64
}

/// The level beside the one that lies furthest below the line from the peak to the end of the
/// longer tail, with OpenCV's choices at the ends and on ties.
fn triangle(counts: &[u32], first: usize, last: usize, top: i64) -> i64 {
    let (left, right) = ((first as i64 - 1).max(0), (last as i64 + 1).min(top));
    let peak = (first..=last).rev().max_by_key(|&level| counts[level]).unwrap_or(first) as i64;
    let is_flipped = peak - left < right - peak;
    let flip = |level: i64| if is_flipped { top - level } else { level };
    let (tail, peak) = (flip(if is_flipped { right } else { left }), flip(peak));
    let count = |level| counts.get(flip(level) as usize).map_or(0, |&it| i64::from(it));
    let mut best = (tail, 0);
    for level in tail + 1..=peak {
        let distance = count(peak) * level + (tail - peak) * count(level);
        if distance > best.1 {
            best = (level, distance);
        }
    }
    flip(best.0 - 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(method: Method, invert: bool, levels: &[(usize, u32)]) -> i32 {
        let mut counts = vec![0; 1 << 16];
        levels.iter().for_each(|&(level, count)| counts[level] = count);
        AutoThreshold {
            method,
            bins: counts.len(),
            invert,
            scale: AutoThreshold::UNIT_SCALE,
            blank: None,
        }
        .choose(&counts)
    }

    #[test]
    fn otsu_takes_the_lowest_of_a_tie_and_a_flat_frames_value() {
        assert_eq!(choose(Method::Otsu, false, &[(700, 9)]), 700);
        assert_eq!(choose(Method::Otsu, false, &[(10, 5), (20, 5), (30, 5)]), 10);
    }

    #[test]
    fn otsu_tells_apart_splits_that_floating_point_cannot() {
        // One pixel among 2^30 tips a tie, by a part in a thousand million.
        let levels = |low: u32, high: u32| {
            [(0, (1 << 28) + low), (32_767, 1 << 28), (65_534, (1 << 28) + high)]
        };
        assert_eq!(choose(Method::Otsu, false, &levels(0, 0)), 0);
        assert_eq!(choose(Method::Otsu, false, &levels(1, 0)), 0);
        assert_eq!(choose(Method::Otsu, false, &levels(0, 1)), 32_767);
    }

    #[test]
    fn auto_clears_the_noise_on_either_side_and_leaves_a_clear_split_alone() {
        let noise = [(98, 60), (99, 240), (100, 400), (101, 240), (102, 60)];
        assert_eq!(choose(Method::Auto, false, &noise), 108);
        assert_eq!(choose(Method::Auto, true, &noise), 91);
        let cells = [&noise[..], &[(200, 20), (900, 300)]].concat();
        assert_eq!(choose(Method::Auto, false, &cells), 200);
    }
}
