//! Sets a taught model's limits by what it finds in its examples. Confidences are in hundredths.

use super::field::{Field, is_within};
use crate::count::finish::has_unexplained_places;
use crate::count::plan::model::DoubtLimits;

/// The least confidence that a taught model can get, and the one that it tends to.
pub(super) const LOWEST_CONFIDENCE: u32 = 15;
const USUAL_CONFIDENCE: u32 = 40;

/// The limit at which as many objects are found as are marked. Where a wide range of limits comes
/// close to that, it stays near the usual one.
pub(super) fn least_confidence(fields: &[Field<'_>], uses_held_out: bool) -> u32 {
    let cost = |&least: &u32| {
        let [mut marked, mut found] = [0, 0];
        for field in fields {
            let counts = |it: &&_| {
                is_within(field.area, **it) && (uses_held_out || !field.is_held_out(**it))
            };
            marked += field.marks.iter().filter(counts).count();
            found += field.centres(least).iter().filter(counts).count();
        }
        // An error of 1% in the count weighs as much as five hundredths of confidence.
        500 * marked.abs_diff(found) + marked * least.abs_diff(USUAL_CONFIDENCE) as usize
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
        counted.retain(|at, _| super::field::is_sure(found.peaks[at], least));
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
