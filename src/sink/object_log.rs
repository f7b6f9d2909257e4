//! `--objects-csv`: a row for each object.

use std::f64::consts::PI;

use super::columns::{Cell, write_csv_row};
use super::line_file::LineFile;
use super::{OutputFile, Sink};
use crate::error::Result;
use crate::result::{Measured, Row};

/// Decimals that keep a centroid exact to well under the error of any one pixel.
const DECIMALS: usize = 6;

/// One object, with all that its row is made from.
struct Subject<'a> {
    row: &'a Row,
    /// From 1, as in the label image.
    number: u64,
    object: &'a Measured,
    pixel_size: Option<[f64; 2]>,
}

type Reader = Box<dyn for<'a> Fn(&Subject<'a>) -> Option<Cell<'a>> + Send>;

/// The columns of the object log.
pub(crate) struct ObjectSchema(Vec<(String, Reader)>);

fn decimal<'a>(value: f64) -> Option<Cell<'a>> {
    Some(Cell::Rounded(value, DECIMALS))
}

fn whole<'a>(value: u32) -> Option<Cell<'a>> {
    Some(Cell::Whole(value.into()))
}

impl ObjectSchema {
    pub fn new(is_calibrated: bool) -> Self {
        let mut schema = Self(Vec::new());
        schema.add("frame", |it| Some(Cell::Whole(it.row.frame)));
        schema.add("source", |it| Some(Cell::Text(&it.row.source)));
        schema.add("class", |_| None);
        schema.add("region", |_| None);
        schema.add("object", |it| Some(Cell::Whole(it.number)));
        schema.add("area", |it| whole(it.object.area));
        schema.add_axes(&["x", "y"], |it, axis| decimal(it.object.centroid[axis]));
        schema.add_axes(&["left", "top"], |it, axis| whole(it.object.corner[axis]));
        schema.add_axes(&["width", "height"], |it, axis| whole(it.object.size[axis]));
        schema.add("mean", |it| decimal(it.object.mean()));
        schema.add("max", |it| Some(Cell::Exact(it.object.brightness.max)));
        schema.add("sum", |it| Some(Cell::Exact(it.object.brightness.sum)));
        schema.add("perimeter", |it| decimal(it.object.perimeter));
        schema.add("circularity", |it| {
            decimal((4.0 * PI * f64::from(it.object.area) / it.object.perimeter.powi(2)).min(1.0))
        });
        if is_calibrated {
            schema.add("area_um2", |it| {
                decimal(f64::from(it.object.area) * it.pixel_size?.iter().product::<f64>())
            });
            schema.add_axes(&["x_um", "y_um"], |it, axis| {
                decimal(it.object.centroid[axis] * it.pixel_size?[axis])
            });
            schema.add("perimeter_um", |it| decimal(it.object.perimeter_um?));
        }
        schema
    }

    fn add(
        &mut self,
        name: &str,
        read: impl for<'a> Fn(&Subject<'a>) -> Option<Cell<'a>> + Send + 'static,
    ) {
        self.0.push((name.to_owned(), Box::new(read)));
    }

    fn add_axes(
        &mut self,
        names: &[&str],
        read: for<'a> fn(&Subject<'a>, usize) -> Option<Cell<'a>>,
    ) {
        for (axis, name) in names.iter().enumerate() {
            self.add(name, move |it| read(it, axis));
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }
}

pub(crate) struct ObjectLog {
    file: LineFile,
    schema: ObjectSchema,
}

impl ObjectLog {
    pub fn new(file: OutputFile, schema: ObjectSchema) -> Result<Self> {
        let mut file = LineFile::new(file)?;
        if file.is_empty() {
            file.add(None, |line| write_csv_row(schema.names().map(Cell::Text), line));
        }
        Ok(Self { file, schema })
    }
}

impl Sink for ObjectLog {
    fn write(&mut self, row: &Row) -> Result<()> {
        if let Some(counts) = &row.counts {
            for (number, object) in (1..).zip(&counts.measured) {
                let subject = Subject { row, number, object, pixel_size: counts.pixel_size };
                let cells =
                    self.schema.0.iter().map(|(_, read)| read(&subject).unwrap_or(Cell::Empty));
                self.file.add(None, |line| write_csv_row(cells, line));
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
