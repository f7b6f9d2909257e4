//! Sets a taught model's limits by what it finds in its examples. Confidences are in hundredths.

use super::field::{Field, Tally, is_sure};
use crate::count::finish::has_unexplained_places;
use crate::count::plan::model::DoubtLimits;

/// The least confidence that a taught model can get, and the one that it tends to.
pub(super) const LOWEST_CONFIDENCE: u32 = 15;
const USUAL_CONFIDENCE: u32 = 45;

/// The limit at which the objects agree best with the marks, in their places and in their number.
/// Where a wide range of limits does about as well, it stays near the usual one.
pub(super) fn least_confidence(fields: &[Field<'_>], uses_held_out: bool) -> u32 {
    let cost = |&least: &u32| {
        let mut tally = Tally::default();
        for field in fields {
            let counts = |point| uses_held_out || !field.is_held_out(point);
            field.compare(&field.centres(least), counts, &mut tally);
        }
        let error = tally.marked.abs_diff(tally.found) as f64 / tally.marked.max(1) as f64;
        let distance = f64::from(least.abs_diff(USUAL_CONFIDENCE)) / 100.0;
        (1e6 * (10.0 * (1.0 - tally.f1()) + error + distance)) as u64
    };
    (LOWEST_CONFIDENCE..=90).min_by_key(cost).unwrap_or(USUAL_CONFIDENCE)
}

/// A frame is doubted if the model is far less at ease with it than with the examples.
pub(super) fn of_doubt(fields: &[Field<'_>], least: u32) -> DoubtLimits {
    let above = |least| fields.iter().map(|it| it.centres(least).len()).sum::<usize>();
    let count = above(least).max(1);
    // How far the mean confidence lies above the least.
    let lead = (least + 1..=100).map(above).sum::<usize>() / count;
    // Where the examples have bright things that are not counted, those say nothing.
    let has_others = fields.iter().any(|Field { example, program, diameter, found, .. }| {
        let mut counted = found.clone();
        counted.retain(|at, _| is_sure(found.peaks[at], least));
        has_unexplained_places(
            &example.frame,
            program,
            &program.chains[0],
            &counted,
            (*diameter, 10),
        )
    });
    DoubtLimits {
        confidence: least + lead as u32 / 3,
        unsure: (100 + 400 * above(least * 2 / 3).saturating_sub(count) / count).min(10_000) as u32,
        unexplained: if has_others { 0 } else { 100 },
    }
}
