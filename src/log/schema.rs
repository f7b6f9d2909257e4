//! A column's definition, and the columns that one log of one run has.

use std::collections::HashSet;
use std::sync::Arc;

use super::cell::{Cell, Kind};
use super::{counts, location, objects, tracks};
use crate::count::plan::{Catalog, ClassInfo};
use crate::error::{Error, Result};
use crate::frame::Calibration;
use crate::location::Location;
use crate::result::{ClassCounts, Columns, Object, PropertyPlace, Row, Value};
use crate::settings::Settings;
use crate::source::SourceInfo;
use crate::track::positions::EndedTrack;

/// What decides which columns a run's logs have.
#[derive(Clone, Copy)]
pub(crate) struct RunShape<'a> {
    pub settings: &'a Settings,
    pub source: &'a SourceInfo,
    pub catalog: &'a Catalog,
    /// Which calibration some frame may have.
    pub scale: Calibration,
}

/// What one row of a log is about.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub location: &'a Location,
    pub row: Option<&'a Row>,
    pub class: Option<&'a ClassCounts>,
    pub region: Option<usize>,
    pub object: Option<&'a Object>,
    pub track: Option<&'a EndedTrack>,
}

impl<'a> Subject<'a> {
    pub fn at(location: &'a Location) -> Self {
        Self { location, row: None, class: None, region: None, object: None, track: None }
    }

    pub fn frame(row: &'a Row) -> Self {
        Self { row: Some(row), ..Self::at(&row.location) }
    }

    pub fn object(row: &'a Row, class: &'a ClassCounts, object: &'a Object) -> Self {
        Self { class: Some(class), object: Some(object), ..Self::frame(row) }
    }

    pub fn track(track: &'a EndedTrack) -> Self {
        Self { track: Some(track), ..Self::at(&track.position.location) }
    }
}

/// What the report, `summarize` and `--when` may do with a column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Meaning {
    /// It is only logged, though `--when` may test it.
    Plain,
    /// A name or a time of day, which no condition can test.
    Text,
    /// It says what became of the row, so it is known only after `--when` has been tested. A log
    /// that lacks it is not resumed by a run that needs it.
    Outcome,
    /// A number of objects, which adds up over frames unless those are planes of one stack.
    Objects,
    /// The same for an area or a volume.
    Density,
    /// A number of pixels or events, which always adds up.
    Count,
    /// A value that is plotted, and has no sum.
    Level,
}

/// The definition of a column. Its name is spelt nowhere else.
pub(crate) struct Column {
    pub name: &'static str,
    pub kind: Kind,
    pub meaning: Meaning,
    /// Whether a run has it.
    applies: fn(&RunShape<'_>) -> bool,
    /// For a column of the count log that each class has too: whether this class does.
    pub of_class: Option<fn(&ClassInfo) -> bool>,
    /// Whether each region has it too.
    pub(super) of_region: bool,
    read: for<'a> fn(Subject<'a>) -> Option<Cell<'a>>,
}

impl Column {
    /// A column that every run has. `read` gives `None` for an empty cell.
    pub(super) const fn new(
        name: &'static str,
        kind: Kind,
        read: for<'a> fn(Subject<'a>) -> Option<Cell<'a>>,
    ) -> Self {
        let meaning = Meaning::Plain;
        Self { name, kind, meaning, applies: |_| true, of_class: None, of_region: false, read }
    }

    pub(super) const fn only_if(self, applies: fn(&RunShape<'_>) -> bool) -> Self {
        Self { applies, ..self }
    }

    pub(super) const fn meaning(self, meaning: Meaning) -> Self {
        Self { meaning, ..self }
    }

    pub(super) const fn for_classes(self, of_class: fn(&ClassInfo) -> bool) -> Self {
        Self { of_class: Some(of_class), ..self }
    }

    pub(super) const fn for_regions(self) -> Self {
        Self { of_region: true, ..self.for_classes(|_| true) }
    }

    /// Its name for a class and a region, either of which may be empty.
    pub fn name_for(&self, class: &str, region: &str) -> String {
        let parts = [self.name, class, region].into_iter().filter(|part| !part.is_empty());
        Vec::from_iter(parts).join("_")
    }
}

impl PartialEq for Column {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// Where a column of a run gets its cells.
#[derive(Clone, Copy)]
pub(super) enum Content {
    Defined {
        column: &'static Column,
        class: Option<usize>,
        region: Option<usize>,
    },
    /// The field of `--name-pattern` at this place.
    Field(usize),
    /// An object's measurement, and whether it is written with all of its digits.
    Property(PropertyPlace, bool),
}

#[derive(Clone)]
pub(crate) struct RunColumn {
    pub name: String,
    pub kind: Kind,
    pub(super) content: Content,
    /// Whether a new log has it. A resumed log may have others.
    pub(super) applies: bool,
}

impl RunColumn {
    pub(super) fn of(column: &'static Column, shape: &RunShape<'_>) -> Self {
        let content = Content::Defined { column, class: None, region: None };
        let applies = (column.applies)(shape);
        Self { name: column.name.into(), kind: column.kind, content, applies }
    }

    /// Its definition, unless it is a field or a measurement.
    pub fn definition(&self) -> Option<&'static Column> {
        if let Content::Defined { column, .. } = self.content { Some(column) } else { None }
    }

    /// Whether it says where the frame lies.
    pub fn is_of_location(&self) -> bool {
        matches!(self.content, Content::Field(_))
            || self.definition().is_some_and(|own| location::ALL.contains(&own))
    }

    pub fn class(&self) -> Option<usize> {
        if let Content::Defined { class, .. } = self.content { class } else { None }
    }

    pub fn cell<'a>(&self, mut subject: Subject<'a>) -> Cell<'a> {
        match self.content {
            Content::Defined { column, class, region } => {
                if let Some((class, row)) = class.zip(subject.row) {
                    (subject.class, subject.region) = (row.classes.get(class), region);
                }
                (column.read)(subject).unwrap_or(Cell::Empty)
            }
            Content::Field(at) => {
                subject.location.fields.get(at).map_or(Cell::Empty, |it| Cell::Text(&it.1))
            }
            Content::Property(place, is_exact) => {
                match subject.object.and_then(|object| object.property(place)) {
                    Some(value) if is_exact => Cell::Exact(value),
                    value => Cell::measured(value),
                }
            }
        }
    }
}

/// The columns of one log, which never change during a run.
#[derive(Clone)]
pub(crate) struct Schema {
    /// All that the run could have, in the order of their meaning.
    columns: Vec<RunColumn>,
    /// The places of those that are written, in the log's order.
    logged: Vec<usize>,
}

impl Schema {
    fn new(columns: Vec<RunColumn>) -> Self {
        Self { logged: (0..columns.len()).filter(|&at| columns[at].applies).collect(), columns }
    }

    /// Writes the columns of an earlier log, in its order. If those are not this run's, it changes
    /// nothing, and the log is refused when it is read.
    pub fn keep(&mut self, header: &[String]) {
        let place = |name: &String| self.columns.iter().position(|it| it.name == *name);
        let is_needed = |it: &&RunColumn| {
            let meaning = it.definition().map(|column| column.meaning);
            it.applies
                && (matches!(meaning, Some(Meaning::Outcome | Meaning::Objects))
                    || it.definition() == Some(&counts::SETTINGS))
        };
        if self.columns.iter().filter(is_needed).all(|it| header.contains(&it.name))
            && let Some(logged) = header.iter().map(place).collect()
        {
            self.logged = logged;
        }
    }

    /// The columns that a new log has. `--when` can test them even if a resumed log lacks them.
    pub fn available(&self) -> impl Iterator<Item = &RunColumn> {
        self.columns.iter().filter(|column| column.applies)
    }

    /// The columns that are written.
    pub fn logged(&self) -> impl Iterator<Item = &RunColumn> + Clone {
        self.logged.iter().map(|&at| &self.columns[at])
    }

    pub fn header(&self) -> impl Iterator<Item = &str> {
        self.logged().map(|column| column.name.as_str())
    }

    pub fn has(&self, column: &Column) -> bool {
        self.logged().any(|it| it.definition() == Some(column))
    }

    /// One for each name in the [`header`](Self::header).
    pub fn cells<'a>(&'a self, subject: Subject<'a>) -> impl Iterator<Item = Cell<'a>> {
        self.logged().map(move |column| column.cell(subject))
    }

    /// A name that two columns have. A field may not even take that of a column which this run lacks.
    fn clash(&self) -> Option<&str> {
        let is_field = |it: &&RunColumn| matches!(it.content, Content::Field(_));
        let fields =
            HashSet::<_>::from_iter(self.columns.iter().filter(is_field).map(|it| &it.name));
        let mut seen = HashSet::new();
        let in_use = self.columns.iter().filter(|it| it.applies || fields.contains(&it.name));
        in_use.map(|it| it.name.as_str()).find(|name| !seen.insert(*name))
    }
}

impl Columns for Schema {
    fn number(&self, row: &Row, column: &str) -> Option<f64> {
        self.available().find(|it| it.name == column)?.cell(Subject::frame(row)).number()
    }

    fn values(&self, row: &Row) -> Vec<(&str, Value)> {
        self.header().zip(self.cells(Subject::frame(row)).map(Cell::value)).collect()
    }
}

impl std::fmt::Debug for Schema {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.header()).finish()
    }
}

/// The columns of all three logs.
#[derive(Clone)]
pub(crate) struct Schemas {
    pub counts: Arc<Schema>,
    pub objects: Arc<Schema>,
    pub tracks: Arc<Schema>,
}

impl Schemas {
    pub fn new(shape: &RunShape<'_>) -> Self {
        let [counts, objects, tracks] = [counts::columns, objects::columns, tracks::columns]
            .map(|columns| Arc::new(Schema::new(columns(shape))));
        Self { counts, objects, tracks }
    }

    /// A name that two columns would have in a log which the run gives.
    pub fn clash<'a>(&'a self, shape: &RunShape<'a>, has_objects: bool) -> Option<&'a str> {
        let others = [
            (&self.objects, has_objects),
            (&self.tracks, shape.settings.output.tracks_csv.is_some()),
        ];
        let given = others.into_iter().filter_map(|(schema, is_given)| is_given.then_some(schema));
        let like_a_class = shape.source.fields.iter().find(|it| counts::is_of_class_or_region(it));
        given.chain([&self.counts]).find_map(|it| it.clash()).or(like_a_class.map(String::as_str))
    }

    /// The error for a name that [`clash`](Self::clash) gives.
    pub fn refuse<T>(name: &str, source: &SourceInfo) -> Result<T> {
        Err(Error::settings(match source.fields.iter().any(|field| field == name) {
            true => {
                format!("--name-pattern: a log has a column `{name}` already; choose another name")
            }
            false => format!("two columns of the log would be called `{name}`"),
        }))
    }
}
