//! What a report keeps of each well, for its heat maps.

use std::collections::BTreeMap;

use super::timeline::Spread;
use super::well::{PLATE_SHAPES, Well};

/// The wells of further plates are not shown.
const MOST_PLATES: usize = 24;

pub(super) type Plate = BTreeMap<Well, WellFrames>;

#[derive(Default)]
pub(super) struct WellFrames {
    /// The spread of each plotted column. There are none if no frame was counted.
    pub spreads: Vec<Spread>,
    pub all: u64,
    pub doubted: u64,
    pub uncounted: u64,
}

#[derive(Default)]
pub(super) struct Plates {
    /// By the column `plate`, which is empty if the log has none.
    pub by_name: BTreeMap<String, Plate>,
    pub has_more: bool,
}

impl Plates {
    /// Takes one frame of a well. It has `values` if it was counted.
    pub fn add(
        &mut self,
        (plate, well): (&str, Well),
        values: Option<&[Option<f64>]>,
        is_doubted: bool,
    ) {
        if self.by_name.len() == MOST_PLATES && !self.by_name.contains_key(plate) {
            self.has_more = true;
            return;
        }
        let frames = self.by_name.entry(plate.into()).or_default().entry(well).or_default();
        frames.all += 1;
        frames.doubted += u64::from(is_doubted);
        let Some(values) = values else { return frames.uncounted += 1 };
        frames.spreads.resize(values.len(), Spread::NONE);
        frames.spreads.iter_mut().zip(values).for_each(|(spread, value)| spread.add(*value));
    }
}

/// The rows and columns of the smallest usual plate that has all of these wells.
pub(super) fn shape(plate: &Plate) -> (u32, u32) {
    let fits = |&(rows, columns): &(u32, u32)| {
        plate.keys().all(|it| it.row <= rows && it.column <= columns)
    };
    PLATE_SHAPES.into_iter().find(fits).unwrap_or_default()
}
