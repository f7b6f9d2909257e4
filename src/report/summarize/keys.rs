//! Finds the group of each row: by the log's columns, and by what the plate map says of its well.

use std::collections::{BTreeSet, HashMap};

use super::plate_map::PlateMap;
use super::{WellKey, folded, some_of};
use crate::error::{Error, Result};
use crate::log::location::{PLATE, WELL};
use crate::log::read::LogTable;
use crate::settings::nearest;

/// Where a column of `--by` is found.
#[derive(Clone, Copy)]
pub(super) enum KeyColumn {
    Log(usize),
    Well(usize),
    Map(usize),
}

pub(super) fn key_columns(
    by: &[String],
    table: &LogTable,
    map: Option<&PlateMap>,
    remarks: &mut Vec<String>,
) -> Result<Vec<KeyColumn>> {
    let of_map = map.map_or(&[][..], |map| &map.columns);
    let mut spare_grid = map.is_some_and(|map| map.is_one_grid)
        && by.iter().all(|it| folded(it) != folded(&of_map[0]));
    let mut find = |name: &String| {
        let in_map =
            Vec::from_iter((0..of_map.len()).filter(|&at| folded(&of_map[at]) == folded(name)));
        let known = || table.names().iter().chain(of_map).map(String::as_str);
        let is_key = [WELL.name, PLATE.name].contains(&&*folded(name));
        match (table.column_named(name)?, &in_map[..]) {
            (Some(at), _) if folded(name) == WELL.name => Ok(KeyColumn::Well(at)),
            (Some(at), _) if is_key || in_map.is_empty() => Ok(KeyColumn::Log(at)),
            (None, &[at]) => Ok(KeyColumn::Map(at)),
            (None, []) if std::mem::take(&mut spare_grid) => {
                remarks.extend(
                    (folded(name) != "condition")
                        .then(|| format!("`{name}` is taken for the map's grid")),
                );
                Ok(KeyColumn::Map(0))
            }
            (None, []) => Err(Error::settings(match nearest(name, known()) {
                Some(near) => {
                    format!("--by {name}: there is no such column; did you mean `{near}`?")
                }
                None => {
                    format!("--by {name}: the columns are {}", Vec::from_iter(known()).join(", "))
                }
            })),
            _ => Err(Error::settings(format!(
                "--by {name}: the log and the map have two such columns: rename one"
            ))),
        }
    };
    by.iter().map(&mut find).collect()
}

/// Finds wells in the map, and remembers which were found.
pub(super) struct Matcher {
    wells: HashMap<WellKey, Vec<String>>,
    has_plates: bool,
    pub matched: BTreeSet<WellKey>,
    unmatched: BTreeSet<WellKey>,
}

impl Matcher {
    pub fn new(map: PlateMap, log_has_plates: bool) -> Self {
        let has_plates = map.has_plates && log_has_plates;
        let wells = map
            .wells
            .into_iter()
            .map(|((plate, well), cells)| ((plate.filter(|_| has_plates), well), cells));
        Self {
            wells: wells.collect(),
            has_plates,
            matched: BTreeSet::new(),
            unmatched: BTreeSet::new(),
        }
    }

    /// Empty if the map lacks the well.
    pub fn cells_of(&mut self, (plate, well): &WellKey) -> &[String] {
        let key = (plate.clone().filter(|_| self.has_plates), well.clone());
        let cells = self.wells.get(&key).filter(|cells| cells.iter().any(|it| !it.is_empty()));
        if cells.is_some() { &mut self.matched } else { &mut self.unmatched }.insert(key);
        cells.map_or(&[], Vec::as_slice)
    }

    /// What the map says of a well.
    pub fn cells(&self, (plate, well): &WellKey) -> Option<&Vec<String>> {
        self.wells.get(&(plate.clone().filter(|_| self.has_plates), well.clone()))
    }

    /// The wells that only the map has.
    pub fn unseen(&self) -> BTreeSet<&WellKey> {
        let filled = self.wells.iter().filter(|(_, cells)| cells.iter().any(|it| !it.is_empty()));
        filled.map(|(key, _)| key).filter(|it| !self.matched.contains(it)).collect()
    }

    pub fn remarks(&self) -> Vec<String> {
        let lists = [
            ("not in the map, and so grouped under an empty name", some_of(&self.unmatched)),
            ("in the map, but not in the log", some_of(self.unseen())),
        ];
        lists
            .into_iter()
            .filter_map(|(what, wells)| Some(format!("wells {what}: {}", wells?)))
            .collect()
    }
}
