//! Which colours go in the list.

use std::array;

use super::sightings::{Seen, Sightings};

/// In order. A colour that was seen is decided by its own pixels. Any other is listed if more of
/// the pixels within `tolerance` of it are marked than not.
pub(super) fn choose(sightings: &Sightings, tolerance: u8) -> Vec<[u8; 3]> {
    let kept = sightings.iter().filter(Seen::belongs).map(|seen| seen.color);
    if tolerance == 0 || kept.clone().next().is_none() {
        return kept.collect();
    }
    let reach = usize::from(tolerance);
    // A listed colour is within reach of a kept one, and its voters are within reach of it.
    let mut votes = Votes::around(kept, 2 * reach);
    for seen in sightings.iter() {
        votes.set(seen.color, seen.marked as i64 - seen.background as i64);
    }
    votes.sum_within(reach);
    for seen in sightings.iter() {
        votes.set(seen.color, seen.belongs().into());
    }
    votes.winners()
}

/// A number for each colour in a box of the colour cube, with blue running fastest.
struct Votes {
    corner: [usize; 3],
    sides: [usize; 3],
    cells: Vec<i64>,
}

impl Votes {
    fn around(colors: impl Iterator<Item = [u8; 3]> + Clone, margin: usize) -> Self {
        let levels = |axis: usize| colors.clone().map(move |color| usize::from(color[axis]));
        let corner: [_; 3] =
            array::from_fn(|axis| levels(axis).min().unwrap_or(0).saturating_sub(margin));
        let sides: [_; 3] = array::from_fn(|axis| {
            (levels(axis).max().unwrap_or(0) + margin).min(255) + 1 - corner[axis]
        });
        Self { corner, sides, cells: vec![0; sides.iter().product()] }
    }

    /// Passes over a colour outside the box.
    fn set(&mut self, color: [u8; 3], value: i64) {
        let place = (0..3).try_fold(0, |place, axis| {
            let step = usize::from(color[axis]).checked_sub(self.corner[axis])?;
            (step < self.sides[axis]).then_some(place * self.sides[axis] + step)
        });
        if let Some(place) = place {
            self.cells[place] = value;
        }
    }

    /// Replaces each number with the sum of those within `reach` on every channel.
    fn sum_within(&mut self, reach: usize) {
        for axis in 0..3 {
            let (side, stride) = (self.sides[axis], self.sides[axis + 1..].iter().product());
            let mut before = vec![0; side + 1];
            for block in self.cells.chunks_exact_mut(side * stride) {
                for start in 0..stride {
                    for at in 0..side {
                        before[at + 1] = before[at] + block[start + at * stride];
                    }
                    for at in 0..side {
                        block[start + at * stride] =
                            before[side.min(at + reach + 1)] - before[at.saturating_sub(reach)];
                    }
                }
            }
        }
    }

    fn winners(&self) -> Vec<[u8; 3]> {
        let [_, greens, blues] = self.sides;
        let color = |place: usize| {
            let steps = [place / blues / greens, place / blues % greens, place % blues];
            array::from_fn(|axis| (self.corner[axis] + steps[axis]) as u8)
        };
        (0..self.cells.len()).filter(|&place| self.cells[place] > 0).map(color).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_is_that_of_a_plain_vote_for_every_colour() {
        let mut rng = fastrand::Rng::with_seed(1);
        for tolerance in [0, 1, 3] {
            // In a corner of the cube, with background around the marked colours.
            let seen = (0..60).map(|index| {
                let spread = if index < 20 { 6 } else { 14 };
                let color = [rng.u8(..spread), 255 - rng.u8(..spread), 100 + rng.u8(..spread)];
                let marked = if index < 20 { rng.u64(1..9) } else { 0 };
                Seen { color, marked, background: rng.u64(1..5) }
            });
            let sightings = Sightings::from(Vec::from_iter(seen));
            let is_listed = |color: &[u8; 3]| {
                let near = sightings.iter().filter(|seen| {
                    (0..3).all(|axis| seen.color[axis].abs_diff(color[axis]) <= tolerance)
                });
                match near.clone().find(|seen| seen.color == *color) {
                    Some(own) => own.marked >= own.background,
                    None => near.map(|it| it.marked as i64 - it.background as i64).sum::<i64>() > 0,
                }
            };
            let candidates = (0..20).flat_map(|red| {
                (236..=255).flat_map(move |green| (94..120).map(move |blue| [red, green, blue]))
            });
            let expected = Vec::from_iter(candidates.filter(is_listed));
            assert!(expected.len() > 5);
            assert_eq!(choose(&sightings, tolerance), expected, "within {tolerance}");
        }
    }
}
