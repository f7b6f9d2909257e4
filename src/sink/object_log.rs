//! `--objects-csv`: a row for each object.

use super::Sink;
use super::cell::{Cell, Kind, write_csv_row};
use super::line_file::LineFile;
use crate::count::plan::Catalog;
use crate::error::Result;
use crate::frame::Calibration;
use crate::result::{Object, ObjectLines, Row};

/// The columns of the object log.
pub(crate) struct ObjectSchema {
    /// Each measurement's name and place.
    properties: Vec<(String, usize)>,
}

impl ObjectSchema {
    /// What `scale` knows decides which columns there are in micrometres.
    pub fn new(catalog: &Catalog, scale: Calibration) -> Self {
        let is_known = |place: usize| {
            Object::PROPERTIES.get(place).is_none_or(|property| property.is_known_with(scale))
        };
        let properties = catalog.properties().filter(|(_, place)| is_known(*place)).collect();
        Self { properties }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        let identity = ["frame", "source", "class", "region", "object"];
        identity.into_iter().chain(self.properties.iter().map(|(name, _)| name.as_str()))
    }

    /// For each of the [`names`](Self::names).
    pub fn kinds(&self) -> impl Iterator<Item = Kind> {
        let kind = |(name, place): &(String, usize)| {
            let is_exact = Object::PROPERTIES.get(*place).is_some_and(|it| it.is_exact);
            // Those two are of the frame's own type, which may be a float.
            if is_exact && name != "max" && name != "sum" { Kind::Whole } else { Kind::Real }
        };
        let identity = [Kind::Whole, Kind::Text, Kind::Text, Kind::Text, Kind::Whole];
        identity.into_iter().chain(self.properties.iter().map(kind))
    }

    /// The log's lines for a row's objects. That is most of the log's work, so workers do it.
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

    pub fn cells<'a>(
        &'a self,
        row: &'a Row,
        class: &'a str,
        object: &'a Object,
    ) -> impl Iterator<Item = Cell<'a>> {
        let [source, class, region] =
            [&row.source, class, object.regions.as_deref().unwrap_or("")].map(Cell::Text);
        let measurements = self.properties.iter().map(|&(_, place)| match object.property(place) {
            Some(value)
                if Object::PROPERTIES.get(place).is_some_and(|property| property.is_exact) =>
            {
                Cell::Exact(value)
            }
            Some(value) => Cell::Rounded(value, decimals(value)),
            None => Cell::Empty,
        });
        [Cell::Whole(row.frame), source, class, region, Cell::Whole(object.number)]
            .into_iter()
            .chain(measurements)
    }
}

/// Six, and more for a small number, so that it keeps six digits.
fn decimals(value: f64) -> usize {
    if value == 0.0 || value.abs() >= 1.0 {
        6
    } else {
        (5.0 - value.abs().log10().floor()).clamp(6.0, 60.0) as usize
    }
}

pub(crate) struct ObjectLog {
    file: LineFile,
}

impl ObjectLog {
    pub fn new(mut file: LineFile, schema: &ObjectSchema) -> Self {
        if file.is_empty() {
            file.add(None, |line| write_csv_row(schema.names().map(Cell::Text), line));
        }
        Self { file }
    }
}

impl Sink for ObjectLog {
    fn write(&mut self, row: &Row) -> Result<()> {
        let mut start = 0;
        for &end in &row.object_lines.ends {
            self.file.add(None, |line| line.extend_from_slice(&row.object_lines.text[start..end]));
            start = end;
        }
        self.file.complete(row.frame);
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.file.flush()
    }

    fn close(&mut self) -> Result<()> {
        self.file.close()
    }
}
