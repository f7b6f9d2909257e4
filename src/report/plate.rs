//! What a report keeps of each well, for its heat maps.

use std::collections::BTreeMap;

use super::timeline::Spread;
use super::well::{PLATE_SHAPES, Well};

/// The wells of further plates are not shown.
const MOST_PLATES: usize = 24;

/// For each well, the spread of each plotted column over its frames.
pub(super) type Plate = BTreeMap<Well, Vec<Spread>>;

#[derive(Default)]
pub(super) struct Plates {
    /// By the column `plate`, which is empty if the log has none.
    pub by_name: BTreeMap<String, Plate>,
    pub has_more: bool,
}

impl Plates {
    pub fn add(&mut self, plate: String, well: Well, values: &[Option<f64>]) {
        if self.by_name.len() == MOST_PLATES && !self.by_name.contains_key(&plate) {
            self.has_more = true;
            return;
        }
        let spreads = self.by_name.entry(plate).or_default().entry(well);
        let spreads = spreads.or_insert_with(|| vec![Spread::NONE; values.len()]);
        spreads.iter_mut().zip(values).for_each(|(spread, value)| spread.add(*value));
    }
}

/// The rows and columns of the smallest usual plate that has all of these wells.
pub(super) fn shape(plate: &Plate) -> (u32, u32) {
    let fits = |&(rows, columns): &(u32, u32)| {
        plate.keys().all(|it| it.row <= rows && it.column <= columns)
    };
    PLATE_SHAPES.into_iter().find(fits).unwrap_or_default()
}
