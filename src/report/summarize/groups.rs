//! Sorts a log's rows into groups, and adds them up well by well.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use super::plate_map::PlateMap;
use super::statistics::Moments;
use super::values::Value;
use super::{Request, WellName, folded, some_of};
use crate::error::{Error, Result};
use crate::report::columns::{Column, is_density, optional_column};
use crate::report::counts::status;
use crate::report::table::LogTable;
use crate::result::Status;
use crate::settings::nearest;
use crate::sink::unguarded;

/// Where a column of `--by` is found.
#[derive(Clone, Copy)]
enum KeyColumn {
    Log(usize),
    Well(usize),
    Map(usize),
}

/// The plate, if the log has such a column, and the well. A log without wells has one with no name.
pub(super) type WellKey = (Option<String>, WellName);

#[derive(Default)]
pub(super) struct Group {
    /// Its cell in each column of `--by`, as first spelt.
    pub cells: Vec<String>,
    pub rows: u64,
    pub counted: u64,
    pub doubted: u64,
    pub not_ok: u64,
    /// For each count column.
    pub counts: Vec<Moments>,
    /// For each value, the sums of the numbers that it is made of.
    pub wells: BTreeMap<WellKey, Vec<Vec<f64>>>,
}

pub(super) struct Groups {
    pub by: Vec<String>,
    pub count_names: Vec<String>,
    pub values: Vec<Value>,
    /// In the order of their first rows.
    pub groups: Vec<Group>,
    pub is_of_objects: bool,
    pub has_wells: bool,
}

impl Groups {
    pub fn read(request: &Request, remarks: &mut Vec<String>) -> Result<Self> {
        let map = request.plate_map.as_deref().map(PlateMap::read).transpose()?;
        let mut table = LogTable::open(&request.log)?;
        let status_at = table.column("status")?;
        let is_of_objects = status_at.is_none() && table.column("object")?.is_some();
        let status_at =
            if is_of_objects { None } else { Some(table.needed_column("status", "a count log")?) };
        let (well_at, plate_at) = (table.column("well")?, table.column("plate")?);
        let doubt_at = optional_column(&table, "doubt")?.filter(|_| !is_of_objects);
        if request.skips_doubted && doubt_at.is_none() {
            return Err(Error::settings(
                "--skip-doubted needs a count log with the column `doubt`",
            ));
        }
        if map.is_some() && well_at.is_none() {
            return Err(Error::settings(
                "--plate-map needs a column `well` in the log: count with --name-pattern, such as '{well}_s{site}'",
            ));
        }
        if map
            .as_ref()
            .is_some_and(|map| map.has_plates && plate_at.is_none() && map.has_a_well_twice())
        {
            return Err(Error::settings(
                "the map has several plates, and the log has no column `plate`",
            ));
        }
        let mut by = request.by.clone();
        // An object has a row for each class that it is in.
        let adds_class = is_of_objects
            && table.column("class")?.is_some()
            && by.iter().all(|it| folded(it) != "class");
        by.extend(adds_class.then(|| "class".into()));
        let keys = key_columns(&by, &table, map.as_ref(), remarks)?;
        let counts = if is_of_objects { Vec::new() } else { count_columns(&table, remarks)? };
        let values = Value::all(request, table.names(), is_of_objects)?;
        let (frame_at, last_rows) =
            (table.needed_column("frame", "a log")?, last_rows(&request.log, &table)?);

        let (mut groups, mut places) = (Vec::<Group>::new(), HashMap::new());
        let (mut matcher, mut numbers) =
            (map.map(|map| Matcher::new(map, plate_at.is_some())), Vec::new());
        while table.advance(remarks)? {
            if last_rows.as_ref().is_some_and(|last| {
                table.whole(frame_at).is_ok_and(|it| it.is_some_and(|it| !last.contains(&it)))
            }) {
                continue;
            }
            let text = |at: usize| unguarded(&table.text(at)).to_owned();
            let well = (
                plate_at.map(|at| folded(&text(at))),
                WellName::of(&well_at.map(text).unwrap_or_default()),
            );
            let mapped = matcher.as_mut().map(|it| it.cells_of(&well)).unwrap_or_default();
            let cells = Vec::from_iter(keys.iter().map(|key| match *key {
                KeyColumn::Log(at) | KeyColumn::Well(at) => text(at),
                KeyColumn::Map(at) => mapped.get(at).cloned().unwrap_or_default(),
            }));
            let identity = Vec::from_iter(keys.iter().zip(&cells).map(|(key, cell)| match key {
                KeyColumn::Log(_) => cell.clone(),
                KeyColumn::Well(_) => well.1.to_string(),
                KeyColumn::Map(_) => folded(cell),
            }));
            let place = *places.entry(identity).or_insert(groups.len());
            if place == groups.len() {
                groups.push(Group {
                    cells,
                    counts: vec![Moments::default(); counts.len()],
                    ..Group::default()
                });
            }
            let group = &mut groups[place];
            let is_ok = status_at.map_or(Ok(Status::Ok), |at| status(&table, at))? == Status::Ok;
            let is_doubted = is_ok && doubt_at.is_some_and(|at| has_words(&table, at));
            group.rows += 1;
            group.not_ok += u64::from(!is_ok);
            group.doubted += u64::from(is_doubted);
            if !is_ok || (is_doubted && request.skips_doubted) {
                continue;
            }
            group.counted += 1;
            for (moments, &(at, is_whole, _)) in group.counts.iter_mut().zip(&counts) {
                let number = if is_whole {
                    table.whole(at)?.map(|it| it as f64)
                } else {
                    table.decimal(at)?
                };
                number.into_iter().for_each(|it| moments.add(it));
            }
            let sums = group
                .wells
                .entry(well)
                .or_insert_with(|| values.iter().map(Value::no_sums).collect());
            values
                .iter()
                .zip(sums)
                .try_for_each(|(value, sums)| value.add_row(&table, sums, &mut numbers))?;
        }
        remarks.extend(matcher.iter().flat_map(Matcher::remarks));
        if matcher.is_some_and(|it| it.matched.is_empty() && !groups.is_empty()) {
            return Err(Error::settings(format!(
                "no well of the log is in the map: {}",
                remarks.join("; ")
            )));
        }
        if adds_class && groups.iter().all(|group| group.cells.last().is_some_and(String::is_empty))
        {
            by.pop();
            groups.iter_mut().for_each(|group| group.cells.truncate(by.len()));
        }
        let count_names = counts.into_iter().map(|(.., name)| name).collect();
        Ok(Self { by, count_names, values, groups, is_of_objects, has_wells: well_at.is_some() })
    }
}

/// What R or pandas wrote for an empty cell is no word.
fn has_words(table: &LogTable, column: usize) -> bool {
    table.decimal(column).is_err()
}

/// In the log of a watched folder, the frames that no later row of the same source has replaced.
fn last_rows(log: &Path, table: &LogTable) -> Result<Option<BTreeSet<u64>>> {
    let columns =
        (optional_column(table, "checksum")?, table.column("source")?, table.column("frame")?);
    let (Some(_), Some(source_at), Some(frame_at)) = columns else { return Ok(None) };
    if !log.is_file() {
        return Err(Error::settings(
            "the log of a watched folder is read twice, so it cannot be a pipe",
        ));
    }
    let mut table = LogTable::open(log)?;
    let mut last = HashMap::new();
    while table.advance(&mut Vec::new())? {
        let (frame, known) =
            (table.needed_whole(frame_at)?, last.entry(table.text(source_at)).or_insert(0));
        *known = frame.max(*known);
    }
    Ok(Some(last.into_values().collect()))
}

/// Their places, whether they hold whole numbers, and their names.
fn count_columns(
    table: &LogTable,
    remarks: &mut Vec<String>,
) -> Result<Vec<(usize, bool, String)>> {
    let counted = Column::all(table, remarks)?.into_iter();
    let counted = counted.filter(|it| ["pixels", "objects", "crossed"].contains(&it.quantity));
    let mut columns = Vec::from_iter(counted.map(|it| (it.index, true, it.name)));
    for name in ["divisions", "appeared", "vanished"] {
        columns.extend(optional_column(table, name)?.map(|at| (at, true, name.into())));
    }
    columns.extend(
        (0..table.names().len())
            .filter(|&at| is_density(&table.names()[at]))
            .map(|at| (at, false, table.names()[at].clone())),
    );
    columns.sort_unstable();
    columns.dedup_by_key(|it| it.0);
    Ok(columns)
}

fn key_columns(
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
        let is_key = ["well", "plate"].contains(&&*folded(name));
        match (table.column(name)?, &in_map[..]) {
            (Some(at), _) if folded(name) == "well" => Ok(KeyColumn::Well(at)),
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
struct Matcher {
    wells: HashMap<WellKey, Vec<String>>,
    has_plates: bool,
    matched: BTreeSet<WellKey>,
    unmatched: BTreeSet<WellKey>,
}

impl Matcher {
    fn new(map: PlateMap, log_has_plates: bool) -> Self {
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
    fn cells_of(&mut self, (plate, well): &WellKey) -> &[String] {
        let key = (plate.clone().filter(|_| self.has_plates), well.clone());
        let cells = self.wells.get(&key).filter(|cells| cells.iter().any(|it| !it.is_empty()));
        if cells.is_some() { &mut self.matched } else { &mut self.unmatched }.insert(key);
        cells.map_or(&[], Vec::as_slice)
    }

    fn remarks(&self) -> Vec<String> {
        let filled = self.wells.iter().filter(|(_, cells)| cells.iter().any(|it| !it.is_empty()));
        let unseen =
            BTreeSet::from_iter(filled.map(|(key, _)| key).filter(|it| !self.matched.contains(it)));
        let lists = [
            ("not in the map, and so grouped under an empty name", some_of(&self.unmatched)),
            ("in the map, but not in the log", some_of(unseen)),
        ];
        lists
            .into_iter()
            .filter_map(|(what, wells)| Some(format!("wells {what}: {}", wells?)))
            .collect()
    }
}
