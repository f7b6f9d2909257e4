//! Reads back the logs of a run that was cut short.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, Take};

use super::{Format, OutputFile};
use crate::error::{Error, Result};
use crate::platform::read_exact_at;

/// A log, read row by row up to its last line ending.
pub(crate) struct EarlierLog<'a> {
    file: &'a OutputFile,
    rows: EarlierRows<'a>,
    columns: HashMap<String, usize>,
    whole_bytes: u64,
    /// The cells of the latest row, and where it ends.
    cells: csv::StringRecord,
    end: u64,
}

enum EarlierRows<'a> {
    Csv(Box<csv::Reader<Take<&'a File>>>),
    JsonLines(BufReader<Take<&'a File>>),
}

impl<'a> EarlierLog<'a> {
    /// Refuses a log whose columns are not `names`.
    pub fn open(file: &'a OutputFile, format: Format, names: &[&str]) -> Result<Self> {
        let unreadable = |why| Error::input(why).about(file.path.display());
        let whole_bytes = whole_bytes(&file.file, file.len()?).map_err(unreadable)?;
        (&file.file).rewind().map_err(unreadable)?;
        let lines = (&file.file).take(whole_bytes);
        let rows = match format {
            Format::Csv => EarlierRows::Csv(
                csv::ReaderBuilder::new()
                    .has_headers(false)
                    .flexible(true)
                    .from_reader(lines)
                    .into(),
            ),
            Format::JsonLines => EarlierRows::JsonLines(BufReader::new(lines)),
        };
        let columns =
            names.iter().enumerate().map(|(index, name)| ((*name).to_owned(), index)).collect();
        let mut log =
            Self { file, rows, columns, whole_bytes, cells: csv::StringRecord::new(), end: 0 };
        if format == Format::Csv && log.read()? && log.cells != *names {
            return Err(log.fault("its columns are not those of this run"));
        }
        Ok(log)
    }

    /// Moves on to the next row, and says whether there is a whole one.
    pub fn advance(&mut self) -> Result<bool> {
        if !self.read()? {
            return Ok(false);
        }
        match self.cells.len() == self.columns.len() {
            // A row that was cut within a quoted name ends in a line ending too.
            false if self.end == self.whole_bytes && matches!(self.rows, EarlierRows::Csv(_)) => {
                Ok(false)
            }
            false => Err(self.fault("a row does not have this run's columns")),
            true => Ok(true),
        }
    }

    fn read(&mut self) -> Result<bool> {
        let read = match &mut self.rows {
            EarlierRows::Csv(reader) => {
                let read = reader.read_record(&mut self.cells).map_err(|why| why.to_string());
                self.end = reader.position().byte();
                read
            }
            EarlierRows::JsonLines(reader) => read_json(reader, &self.columns, &mut self.cells)
                .map(|len| {
                    self.end += len as u64;
                    len > 0
                }),
        };
        read.map_err(|why| self.fault(&why))
    }

    /// Where the latest row, or the header, ends.
    pub fn end(&self) -> u64 {
        self.end
    }

    pub fn has_more(&self) -> bool {
        self.end < self.whole_bytes
    }

    /// Empty where the row or the log has no such cell.
    pub fn text(&self, column: &str) -> &str {
        self.columns.get(column).and_then(|&index| self.cells.get(index)).unwrap_or("")
    }

    pub fn number<T: std::str::FromStr>(&self, column: &str) -> Option<T> {
        self.text(column).parse().ok()
    }

    pub fn fault(&self, why: &str) -> Error {
        let (path, end) = (self.file.path.display(), self.end);
        Error::settings(format!(
            "cannot resume {path}: {why} (before byte {end}). It is left as it is"
        ))
    }
}

/// Gives the line's length.
fn read_json(
    reader: &mut impl BufRead,
    columns: &HashMap<String, usize>,
    cells: &mut csv::StringRecord,
) -> Result<usize, String> {
    let mut line = Vec::new();
    if reader.read_until(b'\n', &mut line).map_err(|why| why.to_string())? == 0 {
        return Ok(0);
    }
    let row: serde_json::Map<_, _> =
        serde_json::from_slice(&line).map_err(|why| why.to_string())?;
    cells.clear();
    for (index, (name, value)) in row.into_iter().enumerate() {
        match value {
            _ if columns.get(&name) != Some(&index) => {
                return Err("its columns are not those of this run".into());
            }
            serde_json::Value::Null => cells.push_field(""),
            serde_json::Value::String(text) => cells.push_field(&text),
            other => cells.push_field(&other.to_string()),
        }
    }
    Ok(line.len())
}

/// The length up to and with the last line ending. A crash may leave part of a row, or zeros.
fn whole_bytes(file: &File, mut end: u64) -> std::io::Result<u64> {
    let mut block = [0; 4096];
    while end > 0 {
        let start = end.saturating_sub(block.len() as u64);
        let block = &mut block[..(end - start) as usize];
        read_exact_at(file, block, start)?;
        if let Some(at) = block.iter().rposition(|&byte| byte == b'\n') {
            return Ok(start + at as u64 + 1);
        }
        end = start;
    }
    Ok(0)
}
