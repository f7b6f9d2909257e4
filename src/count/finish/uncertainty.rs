//! Judges whether a model's count can be trusted. `docs/outputs.md` has the rules in words.
//!
//! It looks at the objects' confidence and at a sample of the frame, so it takes little time and is
//! the same for every back end. `docs/accuracy.md` says which images the limits were chosen on.

use fearless_simd::{Level, dispatch};

use crate::count::backend::cpu;
use crate::count::plan::model::confidence;
use crate::count::plan::{Chain, Program, Step};
use crate::frame::{Extent, Frame, Objects, Sums, Voxel};

/// How many stretches of two rows are sampled, and how long they are.
const STRETCHES: usize = 64;
const STRETCH_PIXELS: usize = 256;
/// A place is bright if it rises above its sides by this many times the noise, and by this share of
/// what the nuclei's brighter places rise.
const NOISE_WIDTHS: f64 = 4.0;
const NUCLEI_SHARE: f64 = 0.4;
/// Fewer bright places than this are dirt, or chance.
const LEAST_BRIGHT_PLACES: usize = 10;
/// A part of the sample may clear a frame of so many objects, if so many bright places lie in them.
const MANY_OBJECTS: usize = 200;
const MANY_BRIGHT_PLACES: usize = 200;

/// `nuclei` are the objects that the model is sure enough of, and `unsure` counts the others.
pub(super) fn judge(
    frame: &Frame,
    program: &Program,
    chain: &Chain,
    nuclei: &Objects,
    (unsure, diameter): (usize, u32),
) -> bool {
    let count = nuclei.peaks.len();
    let total: f64 = nuclei.peaks.iter().map(|&peak| confidence(peak)).sum();
    let limits = chain.objects.as_ref().map(|rules| rules.doubts).unwrap_or_default();
    total < f64::from(limits.confidence) / 100.0 * count as f64
        || (unsure > 2 && 100 * unsure > limits.unsure as usize * count)
        || limits.unexplained > 0
            && has_unexplained_places(frame, program, chain, nuclei, (diameter, limits.unexplained))
}

/// Whether more than `limit` bright places lie away from the objects, for every 100 within them.
pub(crate) fn has_unexplained_places(
    frame: &Frame,
    program: &Program,
    chain: &Chain,
    objects: &Objects,
    (diameter, limit): (u32, u32),
) -> bool {
    let (sums, limit) = (&objects.sums, limit as usize);
    let places = |stretches| {
        Rises::sample(frame, program, chain, sums, diameter as usize, stretches).bright_places()
    };
    // A quarter of the sample is enough to clear a full frame that is far below the limit.
    if sums.len() >= MANY_OBJECTS {
        let [within, away] = places(STRETCHES / 4);
        if within >= MANY_BRIGHT_PLACES && 5 * 100 * away <= limit * within {
            return false;
        }
    }
    let [within, away] = places(STRETCHES);
    away >= LEAST_BRIGHT_PLACES && 100 * away > limit * within
}

/// How far sampled places rise above both of their sides, which a slope or a step does not.
#[derive(Default)]
struct Rises {
    /// Within the boxes of the nuclei, and away from them.
    inside: Vec<f64>,
    outside: Vec<f64>,
    /// How much pixels differ from their neighbours, and from the mean of their two sides.
    steps: Vec<f64>,
    bends: Vec<f64>,
}

impl Rises {
    fn sample(
        frame: &Frame,
        program: &Program,
        chain: &Chain,
        nuclei: &[Sums],
        diameter: usize,
        stretches: usize,
    ) -> Self {
        let Extent { width, height, depth } = program.extent();
        let is_dark = |step: &Step| matches!(step, Step::Normalize(step) if step.invert);
        let (len, count) = (width.min(STRETCH_PIXELS), stretches.min(height / 2 * depth));
        // Steps of other lengths along each axis scatter the stretches.
        let starts = Vec::from_iter((0..count).map(|at| {
            let left = (width - len) * (7 * at % count) / count;
            (left, (2 * at + 1) * (height - 1) / (2 * count), depth * (11 * at % count) / count)
        }));
        let is_explained = explained(nuclei, &starts, len, diameter / 8 + 1);
        let (mut rises, mut rows) = (Self::default(), [Vec::new(), Vec::new()]);
        for (&(left, y, z), is_explained) in starts.iter().zip(is_explained.chunks(len)) {
            for (row, y) in rows.iter_mut().zip(y..) {
                cpu::read_values((frame, program), &chain.intensity, (left..left + len, y, z), row);
                if chain.steps.iter().any(is_dark) {
                    row.iter_mut().for_each(|value| *value = -*value);
                }
            }
            let reach = diameter.clamp(12, 60) * 2 / 3;
            dispatch!(Level::new(), _ => rises.add(&rows, is_explained, reach));
        }
        rises
    }

    /// A place's sides lie `reach` pixels to its left and right. The loops have no branches, since
    /// noise would make those unpredictable.
    #[inline(always)]
    fn add(&mut self, [upper, lower]: &[Vec<f64>; 2], is_explained: &[bool], reach: usize) {
        // A hot pixel does not raise the lowest of four, nor a dead one lower the higher of two.
        let [mut lowest, mut sides, mut rises] = [[0.0; STRETCH_PIXELS]; 3];
        let squares = upper.iter().zip(lower).zip(upper[1..].iter().zip(&lower[1..]));
        for ((lowest, side), ((a, b), (c, d))) in lowest.iter_mut().zip(&mut sides).zip(squares) {
            (*lowest, *side) = (a.min(*b).min(c.min(*d)), a.max(*b).min(c.max(*d)));
        }
        let around = lowest[reach..].iter().zip(sides.iter().zip(&sides[2 * reach..]));
        for (rise, (lowest, (left, right))) in rises[reach..].iter_mut().zip(around) {
            *rise = lowest - left.max(*right);
        }
        let xs = reach..upper.len().saturating_sub(reach + 1);
        add_positive(&mut self.inside, xs.clone().map(|x| rises[x] * f64::from(is_explained[x])));
        add_positive(&mut self.outside, xs.clone().map(|x| rises[x] * f64::from(!is_explained[x])));
        let fourths = (xs.start.next_multiple_of(4)..xs.end).step_by(4);
        add_positive(&mut self.steps, fourths.clone().map(|x| (upper[x] - lower[x]).abs()));
        let bends = fourths.map(|x| upper[x] - upper[x - reach].midpoint(upper[x + reach]));
        self.bends.extend(bends.map(f64::abs).filter(|bend| !bend.is_nan()));
    }

    /// How many places are bright: within the nuclei, and away from them.
    fn bright_places(mut self) -> [usize; 2] {
        // Noise that has been smoothed, as by JPEG, shows only between pixels that lie apart.
        let mut noise = quantile(&mut self.steps, 0.5).max(2.5 * quantile(&mut self.bends, 0.25));
        // Where hardly any neighbours differ, as in a drawing, the steps are edges and not noise.
        if 10 * self.steps.len() < self.bends.len() {
            noise = noise.min(1.0);
        }
        let least = (NOISE_WIDTHS * noise).max(NUCLEI_SHARE * quantile(&mut self.inside, 0.75));
        [self.inside, self.outside].map(|rises| rises.iter().filter(|&&rise| rise > least).count())
    }
}

/// Adds those of a stretch's values that are above 0.
#[inline(always)]
fn add_positive(list: &mut Vec<f64>, values: impl Iterator<Item = f64>) {
    let (mut kept, mut count) = ([0.0; STRETCH_PIXELS], 0);
    for value in values {
        kept[count] = value;
        count += usize::from(value > 0.0);
    }
    list.extend_from_slice(&kept[..count]);
}

/// For each of `starts`, which are in the order of their rows: which of the `len` pixels from it
/// rightwards lie within `margin` of a nucleus's box.
fn explained(nuclei: &[Sums], starts: &[Voxel], len: usize, margin: usize) -> Vec<bool> {
    let mut is_explained = vec![false; starts.len() * len];
    for sums in nuclei {
        let along = |axis: usize| {
            (sums.low[axis] as usize).saturating_sub(margin)..sums.high[axis] as usize + margin + 1
        };
        let (xs, ys, zs) = (along(0), along(1), along(2));
        let first = starts.partition_point(|&(_, y, _)| y < ys.start);
        let near = (first..).zip(&starts[first..]).take_while(|(_, (_, y, _))| *y < ys.end);
        for (at, &(left, ..)) in near.filter(|(_, (.., z))| zs.contains(z)) {
            let [start, end] =
                [xs.start, xs.end].map(|x| at * len + x.saturating_sub(left).min(len));
            is_explained[start..end].fill(true);
        }
    }
    is_explained
}

/// The value that this share of all lie below, or 0 of none.
pub(super) fn quantile(values: &mut [f64], share: f64) -> f64 {
    let rank = (values.len() as f64 * share) as usize;
    if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(rank, f64::total_cmp).1 }
}
