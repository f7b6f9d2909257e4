//! The columns of the count log: one schema for every format that shows them.

use super::cell::Cell;
use super::cell::Kind::{self, Real, Text, Time, Whole};
use crate::count::plan::{Catalog, ClassKind};
use crate::result::{Columns, Row};
use crate::settings::Settings;
use crate::source::SourceInfo;

type CellReader = Box<dyn for<'a> Fn(&'a Row) -> Option<Cell<'a>> + Send + Sync>;

/// The columns of a run, which never change during it.
pub(crate) struct Schema {
    columns: Vec<(String, CellReader, Kind)>,
    /// The places of the optional columns that the log of a resumed run lacks. They are not written.
    unlogged: Vec<usize>,
    /// How many columns come before the optional ones.
    required: usize,
    /// Whether it may also lack `series`, `t` and `z`, as release 0.1's log of a watched folder does.
    has_optional_axes: bool,
    /// What each class adds to the names of its columns.
    class_suffixes: Vec<String>,
}

impl Schema {
    pub fn new(source: &SourceInfo, catalog: &Catalog, settings: &Settings) -> Self {
        Self::with_quality(catalog.has_quality, source, catalog, settings)
    }

    /// Writes just those optional columns that the header of an earlier log has.
    pub fn resumed(
        header: &[String],
        source: &SourceInfo,
        catalog: &Catalog,
        settings: &Settings,
    ) -> Self {
        let has_quality =
            catalog.has_quality || header.iter().any(|name| name == "saturated_percent");
        let mut schema = Self::with_quality(has_quality, source, catalog, settings);
        let is_axis = |at: usize| ["series", "t", "z"].contains(&&*schema.columns[at].0);
        let is_optional =
            |&at: &usize| at >= schema.required || schema.has_optional_axes && is_axis(at);
        let optional = (0..schema.columns.len()).filter(is_optional);
        schema.unlogged = optional.filter(|&at| !header.contains(&schema.columns[at].0)).collect();
        schema
    }

    fn with_quality(
        has_quality: bool,
        source: &SourceInfo,
        catalog: &Catalog,
        settings: &Settings,
    ) -> Self {
        let suffix = |name: &str| if name.is_empty() { String::new() } else { format!("_{name}") };
        let class_suffixes = catalog.classes.iter().map(|class| suffix(&class.name)).collect();
        let mut schema = Self {
            has_optional_axes: false,
            columns: Vec::new(),
            unlogged: Vec::new(),
            required: 0,
            class_suffixes,
        };
        schema.add("frame", Whole, |row| Some(Cell::Whole(row.frame)));
        schema.add("time_s", Real, |row| Some(Cell::Rounded(row.time_s?, 6)));
        schema.add("utc", Time, |row| Some(Cell::Time(row.utc)));
        schema.add("source", Text, |row| Some(Cell::Text(&row.source)));
        for (index, name) in source.columns.iter().enumerate() {
            let kind = if settings.source.has_field(name) { Text } else { Whole };
            schema.add(name, kind, move |row| row.fields.get(index).map(Cell::from));
        }
        schema.add("status", Text, |row| Some(Cell::Text(row.status.as_str())));
        schema.add("pixels", Whole, |row| row.pixels().map(Cell::Whole));
        schema.add("objects", Whole, |row| row.objects().map(Cell::Whole));
        schema.add("threshold", Real, |row| row.threshold().map(Cell::Exact));
        schema.add_classes(catalog);
        if catalog.line.is_some() {
            schema.add("crossed", Whole, |row| Some(Cell::Whole(row.crossed?.now)));
            schema.add("crossed_total", Whole, |row| Some(Cell::Whole(row.crossed?.total)));
        }
        if settings.events.when.is_some() {
            schema.add("event", Whole, |row| Some(Cell::Whole(row.event?.into())));
        }
        if settings.events.signal.is_some() {
            schema.add("signaled", Whole, |row| Some(Cell::Whole(row.is_signaled.into())));
        }
        if settings.output.record.is_some() {
            schema.add("recorded", Whole, |row| Some(Cell::Whole(row.is_recorded.into())));
        }
        if settings.revisions.is_some() {
            schema.add("settings", Whole, |row| Some(Cell::Whole(row.revision as u64)));
        }
        schema.add("latency_us", Whole, |row| {
            Some(Cell::Whole(row.latency?.as_nanos().div_ceil(1000) as u64))
        });
        schema.required = schema.columns.len();
        schema.add_diameters(catalog);
        if has_quality {
            schema.add_optional("area_percent", Real, |row| {
                Some(Cell::Rounded(row.quality()?.area_percent, 4))
            });
            schema.add_optional("focus", Real, |row| Some(Cell::Rounded(row.quality()?.focus?, 3)));
            schema.add_optional("saturated_percent", Real, |row| {
                Some(Cell::Rounded(row.quality()?.saturated_percent?, 4))
            });
            schema.add_optional("doubt", Text, |row| row.doubts().map(Cell::Doubts));
        }
        schema.add_optional("problem", Text, |row| row.problem().map(Cell::Text));
        if source.has_series_names {
            schema.add_optional("series_name", Text, |row| {
                row.series_label.name.as_deref().map(Cell::Text)
            });
        }
        if source.has_wells {
            schema
                .add_optional("well", Text, |row| row.series_label.well.as_deref().map(Cell::Text));
        }
        if settings.live.is_watched() {
            schema.has_optional_axes = true;
            schema.add_optional("checksum", Whole, |row| Some(Cell::Whole(row.checksum?.into())));
        }
        if catalog.tracked.is_some() {
            schema
                .add_optional("divisions", Whole, |row| Some(Cell::Whole(row.tracked?.divisions)));
            schema.add_optional("appeared", Whole, |row| Some(Cell::Whole(row.tracked?.appeared)));
            schema.add_optional("vanished", Whole, |row| Some(Cell::Whole(row.tracked?.vanished)));
        }
        let has_scale =
            source.layout.as_ref().is_some_and(|it| it.calibration.pixel_size.is_some());
        // Any file that comes to a watched folder may have a calibration.
        if has_scale || settings.scene.pixel_size.is_some() || settings.live.is_watched() {
            schema.add_densities(catalog, "mm2", 1.0);
        }
        catalog.per_ml.into_iter().for_each(|factor| schema.add_densities(catalog, "ml", factor));
        schema
    }

    /// `factor` turns objects on a square millimetre into those in the `unit`.
    fn add_densities(&mut self, catalog: &Catalog, unit: &str, factor: f64) {
        let of_classes =
            self.class_suffixes.clone().into_iter().enumerate().filter(|_| catalog.has_classes());
        for (index, suffix) in [(0, String::new())].into_iter().chain(of_classes) {
            if catalog.classes[index].has_objects {
                self.add_optional(&format!("objects_per_{unit}{suffix}"), Real, move |row| {
                    let objects = row.classes.get(index)?.objects? as f64;
                    Some(Cell::measured(Some(objects / row.area_mm2? * factor)))
                });
            }
        }
    }

    fn add_diameters(&mut self, catalog: &Catalog) {
        let with_model =
            || (0..catalog.classes.len()).filter(|&index| catalog.classes[index].has_model);
        let of_classes = with_model().filter(|_| catalog.has_classes());
        let of_classes = of_classes.map(|index| (index, self.class_suffixes[index].clone()));
        let plain = with_model().take(1).map(|index| (index, String::new()));
        for (index, suffix) in Vec::from_iter(plain.chain(of_classes)) {
            self.add_optional(&format!("diameter{suffix}"), Whole, move |row| {
                Some(Cell::Whole(row.classes.get(index)?.diameter?.into()))
            });
        }
    }

    fn add_classes(&mut self, catalog: &Catalog) {
        let suffixes = self.class_suffixes.clone();
        let classes = || catalog.classes.iter().zip(&suffixes).enumerate();
        for (index, (class, suffix)) in classes().filter(|_| catalog.has_classes()) {
            self.add(&format!("pixels{suffix}"), Whole, move |row| {
                Some(Cell::Whole(row.classes.get(index)?.pixels))
            });
            self.add(&format!("objects{suffix}"), Whole, move |row| {
                row.classes.get(index)?.objects.map(Cell::Whole)
            });
            if matches!(class.kind, ClassKind::Own { .. }) {
                self.add(&format!("threshold{suffix}"), Real, move |row| {
                    row.classes.get(index)?.threshold.map(Cell::Exact)
                });
            }
        }
        for (place, region) in catalog.regions.iter().enumerate() {
            for (index, (_, suffix)) in classes() {
                self.add(&format!("pixels{suffix}_{region}"), Whole, move |row| {
                    Some(Cell::Whole(*row.classes.get(index)?.region_pixels.get(place)?))
                });
                self.add(&format!("objects{suffix}_{region}"), Whole, move |row| {
                    Some(Cell::Whole(*row.classes.get(index)?.region_objects.get(place)?))
                });
            }
        }
    }

    /// The name that a column such as `objects` has for each class.
    pub fn of_each_class(&self, column: &str) -> Vec<String> {
        self.class_suffixes.iter().map(|suffix| format!("{column}{suffix}")).collect()
    }

    /// Whether the log that is resumed ends where release 0.1 ended its rows.
    pub fn is_of_first_release(&self) -> bool {
        !self.unlogged.is_empty() && self.header().last() == Some("latency_us")
    }

    /// A name that two columns have, if there is one.
    pub fn clash(&self) -> Option<&str> {
        let mut seen = std::collections::HashSet::new();
        self.names().find(|name| !seen.insert(*name))
    }

    fn add(
        &mut self,
        name: &str,
        kind: Kind,
        read: impl Fn(&Row) -> Option<Cell<'_>> + Send + Sync + 'static,
    ) {
        self.columns.push((name.to_owned(), Box::new(read), kind));
    }

    /// Adds a column that release 0.1 did not have. It gives way to a user's column of that name.
    fn add_optional(
        &mut self,
        name: &str,
        kind: Kind,
        read: impl Fn(&Row) -> Option<Cell<'_>> + Send + Sync + 'static,
    ) {
        if self.names().all(|taken| taken != name) {
            self.add(name, kind, read);
        }
    }

    /// All columns, also those that are not written.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|(name, ..)| name.as_str())
    }

    /// The cell of the column at this place in [`names`](Self::names).
    pub fn cell<'a>(&self, index: usize, row: &'a Row) -> Cell<'a> {
        self.columns[index].1(row).unwrap_or(Cell::Empty)
    }

    fn logged(&self) -> impl Iterator<Item = usize> {
        (0..self.columns.len()).filter(|at| !self.unlogged.contains(at))
    }

    /// The names of the columns that are written.
    pub fn header(&self) -> impl Iterator<Item = &str> {
        self.logged().map(|at| self.columns[at].0.as_str())
    }

    /// One for each name in the [`header`](Self::header).
    pub fn kinds(&self) -> impl Iterator<Item = Kind> {
        self.logged().map(|at| self.columns[at].2)
    }

    /// One for each name in the [`header`](Self::header).
    pub fn cells<'a>(&'a self, row: &'a Row) -> impl Iterator<Item = Cell<'a>> {
        self.logged().map(|at| self.cell(at, row))
    }
}

impl Columns for Schema {
    fn number(&self, row: &Row, column: &str) -> Option<f64> {
        match self.columns.iter().find(|(name, ..)| name == column)?.1(row)? {
            Cell::Whole(number) => Some(number as f64),
            Cell::Doubts(doubts) => Some(doubts.count().into()),
            Cell::Exact(number) | Cell::Rounded(number, _) => Some(number),
            Cell::Empty | Cell::Text(_) | Cell::Time(_) => None,
        }
    }
}

impl std::fmt::Debug for Schema {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.names()).finish()
    }
}
