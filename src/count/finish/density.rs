//! Objects for each square millimetre, without the bias that the field's edges would give.
//!
//! As in a haemocytometer, an object that touches the left or the top edge counts, and one that
//! touches the right or the bottom edge does not.

use std::f64::consts::PI;

use crate::count::plan::ObjectRules;
use crate::frame::{Extent, Sums};

/// How many of all objects count by that rule. It comes before the filters, since a cut object is
/// judged by the size that it would have whole, and is left out by `--exclude-edges` on no side.
pub(super) fn by_two_edges(all: &[Sums], extent: Extent, rules: &ObjectRules) -> f64 {
    let least_area = *rules.sizes.start() as f64;
    let counts = |sums: &&Sums| {
        !touches_far_edge(sums, extent)
            && u64::from(sums.area) <= *rules.sizes.end()
            && whole_area(sums) >= least_area
    };
    all.iter().filter(counts).count() as f64
}

/// The share of the objects that are chosen. It goes by those that no edge cuts, if there are any,
/// since only their measurements are right.
pub(super) fn share<'a>(
    chosen: impl Iterator<Item = &'a Sums>,
    all: impl Iterator<Item = &'a Sums> + Clone,
    extent: Extent,
) -> f64 {
    let is_whole =
        |sums: &&Sums| sums.low[0] > 0 && sums.low[1] > 0 && !touches_far_edge(sums, extent);
    match all.clone().filter(is_whole).count() {
        0 => chosen.count() as f64 / all.count().max(1) as f64,
        whole => chosen.filter(is_whole).count() as f64 / whole as f64,
    }
}

fn touches_far_edge(sums: &Sums, extent: Extent) -> bool {
    sums.high[0] as usize + 1 >= extent.width || sums.high[1] as usize + 1 >= extent.height
}

/// Its area. If the left or the top edge has cut off most of it, that of the disc whose rim it is.
fn whole_area(sums: &Sums) -> f64 {
    let [width, height, planes] = sums.size().map(f64::from);
    let disc = |is_cut: bool, chord: f64, depth: f64| match is_cut && depth < chord {
        // A rim of one pixel is too flat to tell the size, and is taken for a cell's.
        true if depth == 1.0 && chord >= 3.0 => f64::INFINITY,
        true => PI * (chord * chord / (8.0 * depth) + depth / 2.0).powi(2) * planes,
        false => 0.0,
    };
    let discs = [disc(sums.low[0] == 0, height, width), disc(sums.low[1] == 0, width, height)];
    discs.into_iter().fold(sums.area.into(), f64::max)
}
