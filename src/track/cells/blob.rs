//! An object's place, size and brightness: as it is seen, or as it is expected.

use super::super::grid::{self, Placed};
use super::vector::Vector;

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Blob {
    pub centre: Vector,
    pub area: f64,
    /// That of a disc or a ball of the same size.
    pub radius: f64,
    pub brightness: f64,
    /// Whether it lies at the field's edge, so that its size and centre are those of a part.
    pub is_cut: bool,
    /// Its place among the frame's objects, or among the tracks.
    pub index: usize,
}

pub(super) type Grid = grid::Grid<Blob>;

impl Placed for Blob {
    fn place(&self) -> [f64; 2] {
        self.centre.into()
    }
}

impl Blob {
    /// The two as one object.
    pub fn join(self, other: Self) -> Self {
        let area = self.area + other.area;
        let share = other.area / area;
        Self {
            centre: self.centre + (other.centre - self.centre) * share,
            area,
            radius: self.radius.hypot(other.radius),
            brightness: self.brightness + (other.brightness - self.brightness) * share,
            is_cut: self.is_cut || other.is_cut,
            index: self.index,
        }
    }
}

/// For small changes this is the logarithm of their ratio, and it is never beyond 2 either way.
pub(super) fn change(before: f64, after: f64) -> f64 {
    2.0 * (after - before) / (before.abs() + after.abs()).max(f64::MIN_POSITIVE)
}

impl Grid {
    /// Lists the blobs within `reach`. In a dense crowd it looks less far, and says `false`.
    pub fn list_near(&self, centre: Vector, mut reach: f64, found: &mut Vec<usize>) -> bool {
        for attempt in 0..8 {
            found.clear();
            let is_complete = self.search(centre, reach, |index, blob| {
                if (blob.centre - centre).squared() <= reach * reach {
                    found.push(index);
                }
            });
            if is_complete {
                return attempt == 0;
            }
            reach = (reach / 2.0).min(6.0 * self.cell_side);
        }
        false
    }

    /// The nearest `count` of those.
    pub fn nearest(&self, centre: Vector, reach: f64, count: usize) -> Vec<usize> {
        let mut found = Vec::new();
        self.list_near(centre, reach, &mut found);
        if found.len() > count {
            let distance = |&index: &usize| (self.items[index].centre - centre).squared();
            found.select_nth_unstable_by(count, |a, b| distance(a).total_cmp(&distance(b)));
            found.truncate(count);
        }
        found
    }
}
