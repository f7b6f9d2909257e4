//! Measures how far a count can be trusted. `docs/outputs.md` has the rules in words.
//!
//! It looks at the objects' sizes and at a sample of the frame, so it takes little time and is the
//! same for every back end. The limits were chosen on the images that the model was trained on.

use std::cell::LazyCell;
use std::ops::Range;

use crate::count::backend::{ChainOutput, cpu};
use crate::count::plan::{Chain, Program};
use crate::frame::{Completeness, Extent, Frame, Sums};
use crate::result::{Doubt, Quality};

/// Focus compares the differences between pixels that are this near and this far apart.
const NEAR: usize = 3;
const FAR: usize = 12;
/// A glow around sharp objects lowers their focus too, but it hardly bends a row. So an object is
/// blurred only if its rows bend little more over `NEAR` pixels than over this many.
const FAR_BEND: usize = 9;
const MOST_BLURRED_BEND: f64 = 0.13;

/// `output` holds the objects that count.
pub(super) fn measure(
    frame: &Frame,
    program: &Program,
    chain: &Chain,
    output: &ChainOutput,
    is_uncertain: bool,
) -> Quality {
    let objects = &output.objects.sums[..];
    let area_percent = 100.0 * output.pixels as f64 / program.extent().pixels() as f64;
    let (focus, bend) = focus(frame, program, chain, objects).unzip();
    let is_soft = objects.is_empty() || bend.is_some_and(|bend| bend < MOST_BLURRED_BEND);
    let saturated_percent = saturated_percent(frame, program, chain);
    // A threshold's objects grow with their brightness, which changes little for a model.
    let most_saturated = match objects.is_empty() || chain.model().is_some() {
        true => 1.0,
        false => (area_percent / 20.0).min(1.0),
    };
    let has_labels = chain.objects.as_ref().is_some_and(|rules| rules.labels.is_some());
    // Whole cells have any shape and soft edges, and their count is judged with their nuclei.
    let are_cells = chain.objects.as_ref().is_some_and(|rules| rules.growth.is_some());
    let has_rule = chain.model().is_none() && !has_labels && !are_cells;
    let sizes = LazyCell::new(|| Sizes::of(objects));
    // Large nuclei have wide edges even when they are in focus.
    let is_small = || !are_cells && (program.layout.depth > 1 || sizes.usual < 3200);
    let signs = [
        (Doubt::Blurred, is_soft && focus.is_some_and(|focus| focus < 0.38) && is_small()),
        (Doubt::Saturated, saturated_percent.is_some_and(|it| it > most_saturated)),
        // A model separates what touches, so a shape or a full frame says nothing against it.
        (Doubt::Clumped, has_rule && is_clumped(objects, sizes.usual, program.layout.depth > 1)),
        // It finds nuclei of mixed sizes, and has a doubt of its own for objects that are none.
        (Doubt::Fragmented, (has_rule || has_labels) && is_many(sizes.fragments, objects)),
        (Doubt::Full, has_rule && (area_percent > 60.0 || has_sprawling_object(objects, program))),
        (Doubt::Uncertain, is_uncertain),
        (Doubt::Incomplete, frame.completeness() == Completeness::Incomplete),
    ];
    let doubts = signs.into_iter().filter_map(|(doubt, is_so)| is_so.then_some(doubt)).collect();
    Quality { area_percent, focus, saturated_percent, doubts }
}

struct Sizes {
    /// The median area, apart from specks.
    usual: u32,
    fragments: usize,
}

impl Sizes {
    fn of(objects: &[Sums]) -> Self {
        let mut areas = Vec::from_iter(objects.iter().map(|sums| sums.area));
        areas.sort_unstable();
        // Half of all pixels lie in objects that are at least this large.
        let mut left = areas.iter().sum::<u32>().div_ceil(2);
        let large = areas.iter().find(|&&area| {
            left = left.saturating_sub(area);
            left == 0
        });
        let under =
            |part: u32| areas.partition_point(|&area| area < large.unwrap_or(&0).div_ceil(part));
        let usual = areas.get(under(10).midpoint(areas.len())).copied().unwrap_or(0);
        Self { usual, fragments: under(20) }
    }
}

/// Whether this many more or fewer objects would make the count wrong.
fn is_many(count: usize, objects: &[Sums]) -> bool {
    count > 2 && 5 * count > objects.len()
}

/// A threshold that has split a border from the field leaves one object, which is either of the two.
fn has_sprawling_object(objects: &[Sums], program: &Program) -> bool {
    let Extent { width, height, .. } = program.extent();
    let most = (width * height / 5).max(256 * 256);
    objects.iter().map(Sums::size).any(|[across, down, _]| across as usize * down as usize > most)
}

/// A disc fills 79% of its box, and a ball two thirds of that. Objects that touch fill less.
fn is_clumped(objects: &[Sums], usual_area: u32, is_stack: bool) -> bool {
    let (mut all, mut ragged, mut hidden) = (0, 0, 0);
    for sums in objects {
        let sides = sums.size().map(f64::from);
        let fill =
            f64::from(sums.area) / sides.iter().product::<f64>() * if is_stack { 1.5 } else { 1.0 };
        all += u64::from(sums.area);
        ragged += if fill < 0.65 { u64::from(sums.area) } else { 0 };
        if fill < 0.62 {
            hidden += ((sums.area + usual_area / 2) / usual_area).saturating_sub(1) as usize;
        }
    }
    (objects.len() > 2 && 5 * ragged > 2 * all) || is_many(hidden, objects)
}

/// Along rows through some of the objects, how much of the change over `FAR` pixels happens within
/// `NEAR`. A frame may be too blurred to give objects, so one without any is sampled all over.
/// The second number is the same for how the rows bend.
fn focus(frame: &Frame, program: &Program, chain: &Chain, objects: &[Sums]) -> Option<(f64, f64)> {
    let extent = program.extent();
    if extent.height < 2 {
        return None;
    }
    let samples = (extent.pixels() >> 14).clamp(16, 32);
    let stretches = match objects {
        [] => stretches_all_over(extent, samples),
        _ => stretches_through(objects, extent, samples as u64),
    };
    // Each difference is multiplied by that of the next row, which the noise does not share.
    let (mut shared, mut with_noise, mut rows) = ([0.0; 2], 0.0, [Vec::new(), Vec::new()]);
    let mut bends = [0.0; 2];
    for (xs, y, z) in stretches {
        for (row, y) in rows.iter_mut().zip(y.min(extent.height - 2)..) {
            cpu::read_values((frame, program), &chain.intensity, (xs.clone(), y, z), row);
        }
        let product = |[upper, lower]: [&[f64]; 2], apart: usize| {
            let [upper, lower] =
                [upper, lower].map(|row| row.windows(apart + 1).map(move |it| it[apart] - it[0]));
            upper.zip(lower).map(|(a, b)| a * b).sum::<f64>() / apart as f64
        };
        for (sum, apart) in shared.iter_mut().zip([NEAR, FAR]) {
            *sum += product([&rows[0], &rows[1]], apart);
        }
        for (sum, apart) in bends.iter_mut().zip([NEAR, FAR_BEND]) {
            let [upper, lower] = rows.each_ref().map(|row| {
                row.windows(2 * apart + 1).map(move |it| it[0] + it[2 * apart] - 2.0 * it[apart])
            });
            *sum += upper.zip(lower).map(|(a, b)| a * b).sum::<f64>() / apart as f64;
        }
        if objects.is_empty() {
            with_noise += product([&rows[0], &rows[0]], FAR);
        }
    }
    // An empty field shows little but noise.
    let focus = shared[0] / shared[1];
    (2.0 * shared[1] > with_noise && focus.is_finite())
        .then_some((focus.max(0.0), bends[0] / bends[1]))
}

/// Some columns of a row, with its y and z.
type Stretch = (Range<usize>, usize, usize);

fn stretches_through(objects: &[Sums], extent: Extent, samples: u64) -> Vec<Stretch> {
    let total: u64 = objects.iter().map(|sums| u64::from(sums.area)).sum();
    let (mut passed, mut next_mark, mut stretches) = (0, total, Vec::new());
    for sums in objects {
        // Objects are chosen by their area, so that specks have no say.
        passed += 2 * samples * u64::from(sums.area);
        if passed < next_mark {
            continue;
        }
        next_mark += ((passed - next_mark) / (2 * total) + 1) * 2 * total;
        let [_, y, z] = sums.centroid().map(|at| at as usize);
        let (left, right) = (sums.low[0] as usize, sums.high[0] as usize + 1);
        let whole = left.saturating_sub(2 * FAR)..extent.width.min(right + 2 * FAR);
        // Of a wide object only the ends are read.
        if right - left > 8 * FAR {
            stretches.push((whole.start..left + 4 * FAR, y, z));
            stretches.push((right - 4 * FAR..whole.end, y, z));
        } else {
            stretches.push((whole, y, z));
        }
    }
    stretches
}

fn stretches_all_over(extent: Extent, samples: usize) -> Vec<Stretch> {
    let len = extent.width.min(10 * FAR);
    let stretch = |at: usize| {
        // Seven steps across for each step down scatter them.
        let left = (extent.width - len) * (7 * at % samples) / samples;
        (left..left + len, (2 * at + 1) * extent.height / (2 * samples), extent.depth / 2)
    };
    (0..samples).map(stretch).collect()
}

fn saturated_percent(frame: &Frame, program: &Program, chain: &Chain) -> Option<f64> {
    let (layout, extent) = (&program.layout, program.extent());
    if layout.sample.bits() > 16 {
        return None;
    }
    // A large frame is judged by some of its rows. Colours take longer to read.
    let most_pixels = if layout.is_color() { 1 << 16 } else { 1 << 19 };
    let step =
        if extent.pixels() <= most_pixels { 1 } else { (extent.pixels() >> 16).clamp(2, 32) };
    let step = step.min(extent.rows());
    let rows = (step / 2..extent.rows()).step_by(step);
    let seen = rows.len() * extent.width;
    let (key, count) = cpu::brightest(frame, program, chain.intensity.select, rows);
    Some(if layout.is_ceiling(key) { 100.0 * count as f64 / seen as f64 } else { 0.0 })
}
