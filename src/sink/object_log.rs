//! `--objects-csv`: a row for each object.

use std::sync::Arc;

use super::Sink;
use super::columns::{Cell, write_csv_row};
use super::line_file::LineFile;
use crate::count::plan::Catalog;
use crate::error::Result;
use crate::frame::Calibration;
use crate::result::{Object, Row};

/// The columns of the object log.
pub(crate) struct ObjectSchema {
    catalog: Arc<Catalog>,
    /// Each measurement's name and place.
    properties: Vec<(String, usize)>,
}

impl ObjectSchema {
    /// What `scale` knows decides which columns there are in micrometres.
    pub fn new(catalog: &Arc<Catalog>, scale: Calibration) -> Self {
        let is_known = |place: usize| {
            Object::PROPERTIES.get(place).is_none_or(|property| property.is_known_with(scale))
        };
        let properties = catalog.properties().filter(|(_, place)| is_known(*place)).collect();
        Self { catalog: Arc::clone(catalog), properties }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        let identity = ["frame", "source", "class", "region", "object"];
        identity.into_iter().chain(self.properties.iter().map(|(name, _)| name.as_str()))
    }

    fn cells<'a>(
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
    if value == 0.0 { 6 } else { (5.0 - value.abs().log10().floor()).clamp(6.0, 60.0) as usize }
}

pub(crate) struct ObjectLog {
    file: LineFile,
    schema: ObjectSchema,
}

impl ObjectLog {
    pub fn new(mut file: LineFile, schema: ObjectSchema) -> Self {
        if file.is_empty() {
            file.add(None, |line| write_csv_row(schema.names().map(Cell::Text), line));
        }
        Self { file, schema }
    }
}

impl Sink for ObjectLog {
    fn write(&mut self, row: &Row) -> Result<()> {
        for (subject, counts) in self.schema.catalog.classes.iter().zip(&row.classes) {
            for object in &counts.measured {
                self.file.add(None, |line| {
                    write_csv_row(self.schema.cells(row, &subject.name, object), line)
                });
            }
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
