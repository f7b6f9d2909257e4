//! `--objects-csv`: a row for each object.

use super::Sink;
use super::cell::{Cell, write_csv_row};
use super::line_file::LineFile;
use super::object_columns::ObjectSchema;
use crate::error::Result;
use crate::result::Row;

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
