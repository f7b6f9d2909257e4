//! The columns of the object log.

use super::cell::{Cell, Kind, write_csv_row};
use crate::count::plan::{AddedProperty, Catalog};
use crate::frame::Calibration;
use crate::result::{Object, ObjectLines, PropertyPlace, Row};
use crate::settings::SourceSettings;

#[derive(Clone, Copy, PartialEq)]
enum Column {
    Frame,
    Source,
    Class,
    Region,
    Number,
    /// With whether it is written with all of its digits.
    Property(PropertyPlace, bool),
    Time,
    /// At this place among the source's columns.
    Field(usize),
    /// It is the last, since it is added to lines that are written already.
    Track,
}

pub(crate) struct ObjectSchema {
    columns: Vec<(String, Column, Kind)>,
    /// How many of them release 0.1 had.
    required: usize,
}

impl ObjectSchema {
    /// What `scale` knows decides which columns there are in micrometres. `fields` are the columns
    /// that the source adds to the count log.
    pub fn new(
        catalog: &Catalog,
        scale: Calibration,
        fields: &[String],
        source: &SourceSettings,
    ) -> Self {
        let mut schema = Self { columns: Vec::new(), required: 0 };
        schema.add("frame", Column::Frame, Kind::Whole);
        schema.add("source", Column::Source, Kind::Text);
        schema.add("class", Column::Class, Kind::Text);
        schema.add("region", Column::Region, Kind::Text);
        schema.add("object", Column::Number, Kind::Whole);
        for (name, place) in
            catalog.properties().filter(|(_, place)| !matches!(place, PropertyPlace::Added(_)))
        {
            if place.fixed().is_none_or(|it| it.is_known_with(scale)) {
                let is_exact = place.fixed().is_some_and(|it| it.is_exact);
                // Those two are of the frame's own type, which may be a float.
                let is_whole = is_exact && name != "max" && name != "sum";
                schema.add(
                    &name,
                    Column::Property(place, is_exact),
                    if is_whole { Kind::Whole } else { Kind::Real },
                );
            }
        }
        schema.required = schema.columns.len();
        schema.add("time_s", Column::Time, Kind::Real);
        for (index, name) in fields.iter().enumerate() {
            let kind = if source.has_field(name) { Kind::Text } else { Kind::Whole };
            schema.add(name, Column::Field(index), kind);
        }
        for (index, AddedProperty { name, kind }) in catalog.added.iter().enumerate() {
            let column = Column::Property(PropertyPlace::Added(index), kind.is_exact());
            schema.add(name, column, if kind.is_whole() { Kind::Whole } else { Kind::Real });
        }
        if catalog.tracked.is_some() {
            schema.add(&beside_fields("track", fields), Column::Track, Kind::Whole);
        }
        schema
    }

    /// Keeps just those optional columns that the header of an earlier log has.
    pub fn resumed(mut self, header: &[String]) -> Self {
        let optional = self.columns.split_off(self.required);
        let is_kept =
            |(name, column, _): &(_, Column, _)| header.contains(name) || *column == Column::Track;
        self.columns.extend(optional.into_iter().filter(is_kept));
        self
    }

    /// A name keeps the meaning that it had first.
    fn add(&mut self, name: &str, column: Column, kind: Kind) {
        if self.names().all(|taken| taken != name) {
            self.columns.push((name.to_owned(), column, kind));
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|(name, ..)| name.as_str())
    }

    /// For each of the [`names`](Self::names).
    pub fn kinds(&self) -> impl Iterator<Item = Kind> {
        self.columns.iter().map(|&(.., kind)| kind)
    }

    /// The log's lines for a row's objects, with no tracks yet. That is most of the log's work, so
    /// workers do it.
    pub fn lines(&self, row: &Row) -> ObjectLines {
        let mut lines = ObjectLines::default();
        for counts in &row.classes {
            for object in &counts.measured {
                write_csv_row(self.cells(row, &counts.name, object), &mut lines.text);
                lines.ends.push(lines.text.len());
            }
        }
        lines
    }

    /// Fills the last, empty cell of each line of a class.
    pub fn add_tracks(row: &mut Row, class: usize, tracks: &[u64]) {
        let before: u64 = row.classes[..class].iter().filter_map(|counts| counts.objects).sum();
        let mut tracks = std::iter::repeat_n(None, before as usize).chain(tracks.iter().map(Some));
        let ObjectLines { text: without, mut ends } = std::mem::take(&mut row.object_lines);
        let (mut text, mut start) = (Vec::with_capacity(without.len() + 8 * ends.len()), 0);
        for end in &mut ends {
            text.extend_from_slice(&without[start..*end - 1]);
            write_csv_row(
                [tracks.next().flatten().map_or(Cell::Empty, |it| Cell::Whole(*it))],
                &mut text,
            );
            start = std::mem::replace(end, text.len());
        }
        row.object_lines = ObjectLines { text, ends };
    }

    pub fn cells<'a>(
        &'a self,
        row: &'a Row,
        class: &'a str,
        object: &'a Object,
    ) -> impl Iterator<Item = Cell<'a>> {
        self.columns.iter().map(move |&(_, column, _)| match column {
            Column::Frame => Cell::Whole(row.frame),
            Column::Source => Cell::Text(&row.source),
            Column::Class => Cell::Text(class),
            Column::Region => Cell::Text(object.regions.as_deref().unwrap_or("")),
            Column::Number => Cell::Whole(object.number),
            Column::Property(place, is_exact) => match object.property(place) {
                Some(value) if is_exact => Cell::Exact(value),
                value => Cell::measured(value),
            },
            Column::Time => row.time_s.map_or(Cell::Empty, |time| Cell::Rounded(time, 6)),
            Column::Field(index) => row.fields.get(index).map_or(Cell::Empty, Cell::from),
            Column::Track => object.track.map_or(Cell::Empty, Cell::Whole),
        })
    }
}

/// The name for a column that no log can do without. If a user's field has it, it gains a `_`.
pub(super) fn beside_fields(name: &str, fields: &[String]) -> String {
    let mut name = name.to_owned();
    while fields.contains(&name) {
        name.push('_');
    }
    name
}
