//! Judges whether a model's count can be trusted. `docs/outputs.md` has the rules in words.
//!
//! It looks at the objects' confidence and at a sample of the frame, so it takes little time and is
//! the same for every back end. `docs/accuracy.md` says which images the limits were chosen on.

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
    Rises::sample(frame, program, chain, &objects.sums, diameter as usize)
        .are_unexplained(limit as usize)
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
    ) -> Self {
        let (Extent { width, height, depth }, pixels) = (program.extent(), frame.pixels());
        let is_dark = |step: &Step| matches!(step, Step::Normalize(step) if step.invert);
        let sign = if chain.steps.iter().any(is_dark) { -1.0 } else { 1.0 };
        let (len, count) = (width.min(STRETCH_PIXELS), STRETCHES.min(height / 2 * depth));
        let mut rises = Self::default();
        for at in 0..count {
            // Steps of other lengths along each axis scatter the stretches.
            let left = (width - len) * (7 * at % count) / count;
            let y = (2 * at + 1) * (height - 1) / (2 * count);
            let z = depth * (11 * at % count) / count;
            let rows = [y, y + 1].map(|y| {
                let value = |x| sign * chain.intensity.at(&pixels, &program.window, (x, y, z));
                Vec::from_iter((left..left + len).map(value))
            });
            let is_explained = explained(nuclei, (left, y, z), len, diameter / 8 + 1);
            rises.add(&rows, &is_explained, diameter.clamp(12, 60) * 2 / 3);
        }
        rises
    }

    /// A place's sides lie `reach` pixels to its left and right.
    fn add(&mut self, [upper, lower]: &[Vec<f64>; 2], is_explained: &[bool], reach: usize) {
        for x in reach..upper.len().saturating_sub(reach + 1) {
            // A hot pixel does not raise the lowest of four, nor a dead one lower the higher of two.
            let lowest = upper[x].min(lower[x]).min(upper[x + 1].min(lower[x + 1]));
            let side = |x: usize| upper[x].max(lower[x]).min(upper[x + 1].max(lower[x + 1]));
            let rise = lowest - side(x - reach).max(side(x + reach));
            let list = if is_explained[x] { &mut self.inside } else { &mut self.outside };
            list.extend(Some(rise).filter(|&rise| rise > 0.0));
            if x % 4 == 0 {
                let bend = upper[x] - upper[x - reach].midpoint(upper[x + reach]);
                self.steps.extend(Some((upper[x] - lower[x]).abs()).filter(|&step| step > 0.0));
                self.bends.extend(Some(bend.abs()).filter(|bend| !bend.is_nan()));
            }
        }
    }

    fn are_unexplained(mut self, hundredths: usize) -> bool {
        // Noise that has been smoothed, as by JPEG, shows only between pixels that lie apart.
        let mut noise = quantile(&mut self.steps, 0.5).max(2.5 * quantile(&mut self.bends, 0.25));
        // Where hardly any neighbours differ, as in a drawing, the steps are edges and not noise.
        if 10 * self.steps.len() < self.bends.len() {
            noise = noise.min(1.0);
        }
        let least = (NOISE_WIDTHS * noise).max(NUCLEI_SHARE * quantile(&mut self.inside, 0.75));
        let bright = |rises: &[f64]| rises.iter().filter(|&&rise| rise > least).count();
        let unexplained = bright(&self.outside);
        unexplained >= LEAST_BRIGHT_PLACES && 100 * unexplained > hundredths * bright(&self.inside)
    }
}

/// Which of `len` pixels from `start` rightwards lie within `margin` of a nucleus's box.
fn explained(nuclei: &[Sums], (left, y, z): Voxel, len: usize, margin: usize) -> Vec<bool> {
    let mut is_explained = vec![false; len];
    let span = |sums: &Sums, axis: usize| {
        (sums.low[axis] as usize).saturating_sub(margin)..sums.high[axis] as usize + margin + 1
    };
    for sums in nuclei.iter().filter(|it| span(it, 1).contains(&y) && span(it, 2).contains(&z)) {
        let [start, end] = [span(sums, 0).start, span(sums, 0).end];
        is_explained[start.saturating_sub(left).min(len)..end.saturating_sub(left).min(len)]
            .fill(true);
    }
    is_explained
}

/// The value that this share of all lie below, or 0 of none.
pub(super) fn quantile(values: &mut [f64], share: f64) -> f64 {
    let rank = (values.len() as f64 * share) as usize;
    if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(rank, f64::total_cmp).1 }
}
