//! The count log, as CSV or as JSON Lines.

use std::sync::Arc;

use super::cell::{Cell, write_csv_row};
use super::line_file::LineFile;
use super::{Schema, Sink};
use crate::error::Result;
use crate::result::Row;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Csv,
    JsonLines,
}

pub(crate) struct CountLog {
    file: LineFile,
    schema: Arc<Schema>,
    format: Format,
}

impl CountLog {
    pub fn new(mut file: LineFile, schema: Arc<Schema>, format: Format) -> Self {
        if format == Format::Csv && file.is_empty() {
            file.add(None, |line| write_csv_row(schema.header().map(Cell::Text), line));
        }
        Self { file, schema, format }
    }
}

impl Sink for CountLog {
    fn write(&mut self, row: &Row) -> Result<()> {
        let cells = self.schema.cells(row);
        self.file.add(Some(row.frame), |line| match self.format {
            Format::Csv => write_csv_row(cells, line),
            Format::JsonLines => {
                for (index, (name, cell)) in self.schema.header().zip(cells).enumerate() {
                    line.push(if index == 0 { b'{' } else { b',' });
                    Cell::Text(name).write_json(line);
                    line.push(b':');
                    cell.write_json(line);
                }
                line.extend(b"}\n");
            }
        });
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.file.flush()
    }

    fn close(&mut self) -> Result<()> {
        self.file.close()
    }
}
