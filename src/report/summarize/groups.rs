//! Sorts a log's rows into groups, and adds them up well by well.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use super::keys::{KeyColumn, Matcher, key_columns};
use super::plate_map::{PlateMap, condition_key};
use super::positive::{Reader, Reading};
use super::statistics::Moments;
use super::values::Value;
use super::{Request, WellKey, WellName, are_alike, count_log, folded};
use crate::error::{Error, Result};
use crate::location::{Location, SeenPlanes};
use crate::log::Meaning;
use crate::log::counts::{DOUBT, FRAME, OBJECTS, STATUS};
use crate::log::location::{PLATE, WELL};
use crate::log::objects::{CLASS, OBJECT, REGION};
use crate::log::read::{CountedColumn, LocationReader, LogTable, Recounts};
use crate::result::Status;

#[derive(Default)]
pub(super) struct Group {
    /// Its cell in each column of `--by`, as first spelt.
    pub cells: Vec<String>,
    pub rows: u64,
    pub counted: u64,
    pub doubted: u64,
    pub not_ok: u64,
    pub planes: SeenPlanes,
    /// For each count column.
    pub counts: Vec<Moments>,
    pub wells: BTreeMap<WellKey, WellSums>,
}

pub(super) struct WellSums {
    pub rows: u64,
    /// For each value, the sums of the numbers that it is made of.
    pub sums: Vec<Vec<f64>>,
    /// Its objects' numbers for `--positive`.
    pub readings: Vec<Reading>,
}

pub(super) struct Groups {
    pub by: Vec<String>,
    pub counts: Vec<CountedColumn>,
    pub values: Vec<Value>,
    /// In the order of their first rows.
    pub groups: Vec<Group>,
    pub is_of_objects: bool,
    pub has_wells: bool,
    pub positive: Option<Reader>,
    keys: Vec<KeyColumn>,
    matcher: Option<Matcher>,
    /// The place of each group, by what its cells have in common however they are spelt.
    places: HashMap<Vec<String>, usize>,
}

impl Groups {
    pub fn read(request: &Request, remarks: &mut Vec<String>) -> Result<Self> {
        let mut table = LogTable::open(&request.log)?;
        let is_of_objects = table.column(&STATUS)?.is_none() && table.column(&OBJECT)?.is_some();
        if !is_of_objects && request.count_log.is_some() {
            return Err(Error::settings(
                "--counts-csv goes with an object log, and this is a count log",
            ));
        }
        if !is_of_objects && request.positive.is_some() {
            return Err(Error::settings(
                "--positive needs an object log, which --objects-csv writes, and this is a count log",
            ));
        }
        let count_log = (request.count_log.clone())
            .or_else(|| is_of_objects.then(|| count_log::beside(&request.log)).flatten());
        let count_log = count_log.as_deref().map(LogTable::open).transpose()?;
        if let Some(run) = count_log.as_ref().and_then(|it| it.run.clone()) {
            table = table.of_run(Some(run));
        }
        let mut all = Self::new(request, &table, is_of_objects, remarks)?;
        let recounts = Recounts::of(count_log.as_ref().unwrap_or(&table))?;
        let sources = count_log.map(|log| all.add_wells(log, &table, &recounts)).transpose()?;
        let frames = all.add_rows(request, table, &recounts, sources.as_ref(), remarks)?;

        remarks.extend(all.matcher.iter().flat_map(Matcher::remarks));
        if all.matcher.as_ref().is_some_and(|it| it.matched.is_empty() && !all.groups.is_empty()) {
            let remarks = remarks.join("; ");
            return Err(Error::settings(format!("no well of the log is in the map: {remarks}")));
        }
        if is_of_objects && sources.is_none() {
            all.check_without_count_log(&request.log, &frames, remarks)?;
        }
        let has_no_classes =
            all.groups.iter().all(|it| it.cells.last().is_some_and(String::is_empty));
        if all.by.len() > request.by.len()
            && all.by.last().is_some_and(|it| it == CLASS.name)
            && has_no_classes
        {
            all.by.pop();
            all.groups.iter_mut().for_each(|group| group.cells.truncate(all.by.len()));
        }
        Ok(all)
    }

    fn new(
        request: &Request,
        table: &LogTable,
        is_of_objects: bool,
        remarks: &mut Vec<String>,
    ) -> Result<Self> {
        let map = request.plate_map.as_deref().map(PlateMap::read).transpose()?;
        let (has_wells, has_plates) =
            (table.column(&WELL)?.is_some(), table.column(&PLATE)?.is_some());
        if map.is_some() && !has_wells {
            return Err(Error::settings(
                "--plate-map needs a column `well` in the log: count with --name-pattern, such as '{well}_s{site}'",
            ));
        }
        if map.as_ref().is_some_and(|map| map.has_plates && !has_plates && map.has_a_well_twice()) {
            return Err(Error::settings(
                "the map has several plates, and the log has no column `plate`",
            ));
        }
        let mut by = request.by.clone();
        let is_asked = |name: &str| request.by.iter().any(|it| folded(it) == name);
        // The wells A01 of two plates are two wells, and an object has a row for each class that it is in.
        let adds_plate = has_plates && is_asked(WELL.name) && !is_asked(PLATE.name);
        let adds_class = is_of_objects && table.column(&CLASS)?.is_some() && !is_asked(CLASS.name);
        by.extend(adds_plate.then(|| PLATE.name.into()));
        by.extend(adds_class.then(|| CLASS.name.into()));
        let mut counts =
            if is_of_objects { Vec::new() } else { CountedColumn::all(table, remarks)? };
        counts.retain(|it| {
            [Meaning::Objects, Meaning::Density, Meaning::Count].contains(&it.definition.meaning)
        });
        let positive = request.positive.as_ref().map(|it| Value::of_objects(it, table.names()));
        Ok(Self {
            positive: positive.map(|formula| Reader::new(formula?, table)).transpose()?,
            keys: key_columns(&by, table, map.as_ref(), remarks)?,
            values: Value::all(request, table.names(), &counts, is_of_objects)?,
            matcher: map.map(|map| Matcher::new(map, has_plates)),
            by,
            counts,
            groups: Vec::new(),
            is_of_objects,
            has_wells,
            places: HashMap::new(),
        })
    }

    /// Whether a well has this name: its own, one in the plate map, or one of its group's.
    pub fn is_called(&self, group: &Group, well: &WellKey, name: &str) -> bool {
        let mapped = self.matcher.iter().flat_map(|it| it.cells(well)).flatten();
        well.1 == WellName::of(name)
            || group.cells.iter().chain(mapped).any(|it| are_alike(it, name))
    }

    /// The group and the well of a row. `text` gives its cell in a column of the summarized log.
    fn place(&mut self, location: &Location, text: impl Fn(usize) -> String) -> (usize, WellKey) {
        let name = WellName::of(location.label.well.as_deref().unwrap_or_default());
        let well = (location.plate.as_deref().map(folded), name);
        let mapped = self.matcher.as_mut().map(|it| it.cells_of(&well)).unwrap_or_default();
        let cells = Vec::from_iter(self.keys.iter().map(|key| match *key {
            KeyColumn::Log(at) | KeyColumn::Well(at) => text(at),
            KeyColumn::Map(at) => mapped.get(at).cloned().unwrap_or_default(),
        }));
        let identity = Vec::from_iter(self.keys.iter().zip(&cells).map(|(key, cell)| match key {
            KeyColumn::Log(_) => cell.clone(),
            KeyColumn::Well(_) => well.1.to_string(),
            KeyColumn::Map(_) => condition_key(cell),
        }));
        let place = *self.places.entry(identity).or_insert(self.groups.len());
        if place == self.groups.len() {
            let counts = vec![Moments::default(); self.counts.len()];
            self.groups.push(Group { cells, counts, ..Group::default() });
        }
        (place, well)
    }

    /// Enters the well of every counted frame, so that one without objects is a 0 and not missing.
    /// Gives each frame's `source`.
    fn add_wells(
        &mut self,
        mut log: LogTable,
        objects: &LogTable,
        recounts: &Recounts,
    ) -> Result<BTreeMap<u64, String>> {
        let needed = |name| log.needed_column(name, "a count log");
        let (frame_at, status_at, locations) =
            (needed(FRAME.name)?, needed(STATUS.name)?, LocationReader::new(&log)?);
        let (class_at, region_at) = (objects.column(&CLASS)?, objects.column(&REGION)?);
        // For each column of `--by` that both logs have, its place in the count log.
        let (mut shared, mut is_by_region, mut is_by_measure) = (HashMap::new(), false, false);
        for key in &self.keys {
            let (KeyColumn::Log(at) | KeyColumn::Well(at)) = *key else { continue };
            is_by_region |= Some(at) == region_at;
            match log.column_named(&objects.names()[at])? {
                Some(own) => drop(shared.insert(at, own)),
                None => is_by_measure |= ![class_at, region_at].contains(&Some(at)),
            }
        }
        let mut counts = CountedColumn::all(&log, &mut Vec::new())?;
        counts.retain(|it| {
            *it.definition == OBJECTS && !it.is_repeat() && it.region.is_empty() != is_by_region
        });
        let mut sources = BTreeMap::new();
        while log.advance(&mut Vec::new())? {
            let (frame, (source, location)) = (log.needed_whole(frame_at)?, locations.read(&log));
            sources.insert(frame, source);
            if is_by_measure || recounts.has_replaced(frame) || log.status(status_at)? != Status::Ok
            {
                continue;
            }
            for column in
                counts.iter().filter(|it| it.read(&log).is_ok_and(|count| count.is_some()))
            {
                let (place, well) = self.place(&location, |at| match shared.get(&at) {
                    Some(&own) => log.text(own),
                    None if Some(at) == class_at => column.class.clone(),
                    None => column.region.clone(),
                });
                self.groups[place].well(well, &self.values);
            }
        }
        Ok(sources)
    }

    /// Gives the frames that have a row. `sources` are those of the count log, for an object log.
    fn add_rows(
        &mut self,
        request: &Request,
        mut table: LogTable,
        recounts: &Recounts,
        sources: Option<&BTreeMap<u64, String>>,
        remarks: &mut Vec<String>,
    ) -> Result<HashSet<u64>> {
        let (frame_at, locations) =
            (table.needed_column(FRAME.name, "a log")?, LocationReader::new(&table)?);
        let status_at =
            (!self.is_of_objects).then(|| table.needed_column(STATUS.name, "a count log"));
        let (status_at, doubt_at) =
            (status_at.transpose()?, table.own_column(&DOUBT)?.filter(|_| !self.is_of_objects));
        if request.skips_doubted && doubt_at.is_none() {
            return Err(Error::settings(
                "--skip-doubted needs a count log with the column `doubt`",
            ));
        }
        let (mut frames, mut numbers) = (HashSet::new(), Vec::new());
        while table.advance(remarks)? {
            let (frame, (source, location)) =
                (table.whole(frame_at).ok().flatten(), locations.read(&table));
            frames.extend(frame.filter(|_| self.is_of_objects));
            let logged = sources.zip(frame).and_then(|(sources, frame)| sources.get(&frame));
            if let Some(logged) = logged.filter(|it| **it != source && !source.is_empty()) {
                return Err(table.fault(format!(
                    "the count log has {logged} for this frame, so it is of another run: \
                     name the right one with --counts-csv"
                )));
            }
            if frame.is_some_and(|frame| recounts.has_replaced(frame)) {
                continue;
            }
            let (place, well) = self.place(&location, |at| table.text(at));
            let group = &mut self.groups[place];
            let is_ok = status_at.map_or(Ok(Status::Ok), |at| table.status(at))? == Status::Ok;
            // What R or pandas wrote for an empty cell is no word.
            let is_doubted = is_ok && table.decimal_in(doubt_at).is_err();
            group.rows += 1;
            group.not_ok += u64::from(!is_ok);
            group.doubted += u64::from(is_doubted);
            if !is_ok || (is_doubted && request.skips_doubted) {
                continue;
            }
            group.counted += 1;
            group.planes.add(&location);
            for (moments, column) in group.counts.iter_mut().zip(&self.counts) {
                column.read(&table)?.into_iter().for_each(|it| moments.add(it));
            }
            let well = group.well(well, &self.values);
            well.rows += 1;
            if let Some(reader) = &mut self.positive {
                well.readings.extend(reader.read(&table, frame)?);
            }
            for (value, sums) in self.values.iter().zip(&mut well.sums) {
                value.add_row(&table, sums, &mut numbers)?;
            }
        }
        Ok(frames)
    }

    /// An object log alone cannot tell a well without objects from one that was not counted.
    fn check_without_count_log(
        &self,
        log: &Path,
        frames: &HashSet<u64>,
        remarks: &mut Vec<String>,
    ) -> Result<()> {
        let has_empty_value = |it: &&Value| it.of(&it.no_sums(), true).is_some();
        let Some(value) = self.values.iter().find(has_empty_value).filter(|_| self.has_wells)
        else {
            return Ok(());
        };
        let (log, name) = (log.display(), &value.name);
        let why = format!(
            "`{name}` needs the wells without objects too, which have no rows in {log}: \
             name the run's count log with --counts-csv"
        );
        let lacks_frames = frames.iter().max().is_some_and(|&last| last >= frames.len() as u64);
        if lacks_frames || self.matcher.as_ref().is_some_and(|it| !it.unseen().is_empty()) {
            return Err(Error::settings(why));
        }
        remarks.push(why);
        Ok(())
    }
}

impl Group {
    fn well(&mut self, key: WellKey, values: &[Value]) -> &mut WellSums {
        let sums = || values.iter().map(Value::no_sums).collect();
        self.wells.entry(key).or_insert_with(|| WellSums {
            rows: 0,
            sums: sums(),
            readings: Vec::new(),
        })
    }
}
