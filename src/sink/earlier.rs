//! Reads back the logs of a run that was cut short.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, Take};
use std::path::Path;

use super::{Format, OutputFile};
use crate::error::{Error, Result};
use crate::platform::read_exact_at;

/// A log, read row by row up to its last line ending.
pub(crate) struct EarlierLog<'a> {
    file: &'a OutputFile,
    rows: EarlierRows<'a>,
    columns: HashMap<String, usize>,
    len: u64,
    /// The length up to and with the last line ending.
    whole_bytes: u64,
    /// The cells of the latest row, and where it ends.
    cells: csv::StringRecord,
    end: u64,
    rows_read: u64,
    is_behind: bool,
}

enum EarlierRows<'a> {
    Csv(Box<csv::Reader<Take<&'a File>>>),
    JsonLines(BufReader<Take<&'a File>>),
}

impl<'a> EarlierLog<'a> {
    /// Refuses a log whose columns are not `names`.
    pub fn open(file: &'a OutputFile, format: Format, names: &[&str]) -> Result<Self> {
        let mut log = Self::at_start(file, format)?;
        log.columns =
            names.iter().enumerate().map(|(index, name)| ((*name).to_owned(), index)).collect();
        if format == Format::Csv && log.read()? && !log.cells().eq(names.iter().copied()) {
            return Err(log.fault("its columns are not those of this run"));
        }
        Ok(log)
    }

    /// The names of a log's columns, unless it is empty or cannot be read.
    pub fn header(file: &'a OutputFile, format: Format) -> Option<Vec<String>> {
        let mut log = Self::at_start(file, format).ok()?;
        if let EarlierRows::JsonLines(reader) = log.rows {
            let first = reader.split(b'\n').next()?.ok()?;
            return Some(json_row(&first).ok()?.into_iter().map(|(name, _)| name).collect());
        }
        log.read().ok()?.then(|| log.cells().map(str::to_owned).collect())
    }

    /// Whether a log has a whole row after its first `len` bytes.
    pub fn goes_beyond(file: &'a OutputFile, format: Format, len: u64) -> Result<bool> {
        let mut log = Self::at_start(file, format)?;
        if format == Format::Csv {
            log.read()?;
        }
        Ok(log.has_rows_after(len.max(log.end)))
    }

    fn at_start(file: &'a OutputFile, format: Format) -> Result<Self> {
        let unreadable = |why| Error::input(why).about(file.path.display());
        let len = file.len()?;
        let whole_bytes = whole_bytes(&file.file, len).map_err(unreadable)?;
        (&file.file).rewind().map_err(unreadable)?;
        let lines = (&file.file).take(whole_bytes);
        let rows = match format {
            // With its default, the reader would end a row between the two bytes of a CRLF.
            Format::Csv => EarlierRows::Csv(Box::new(
                csv::ReaderBuilder::new()
                    .terminator(csv::Terminator::Any(b'\n'))
                    .has_headers(false)
                    .flexible(true)
                    .from_reader(lines),
            )),
            Format::JsonLines => EarlierRows::JsonLines(BufReader::new(lines)),
        };
        let (columns, cells) = (HashMap::new(), csv::StringRecord::new());
        let log = Self {
            file,
            rows,
            columns,
            len,
            whole_bytes,
            cells,
            end: 0,
            rows_read: 0,
            is_behind: false,
        };
        let mut bytes = BufReader::new(&file.file).bytes().map_while(Result::ok);
        if whole_bytes == 0 && bytes.any(|byte| byte == b'\r') {
            return Err(log.fault("its lines end in CR: save it with LF or CRLF"));
        }
        Ok(log)
    }

    /// Moves on to the next row, and says whether there is a whole one.
    pub fn advance(&mut self) -> Result<bool> {
        self.is_behind = !self.read_row()?;
        self.rows_read += u64::from(!self.is_behind);
        Ok(!self.is_behind)
    }

    fn read_row(&mut self) -> Result<bool> {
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

    pub fn path(&self) -> &Path {
        &self.file.path
    }

    pub fn has_rows_after(&self, end: u64) -> bool {
        end < self.whole_bytes
    }

    /// Whether it has no whole row.
    pub fn is_empty(&self) -> bool {
        self.rows_read == 0 && !self.has_rows_after(self.end)
    }

    /// Whether a row was asked for that it does not have.
    pub fn is_behind(&self) -> bool {
        self.is_behind
    }

    /// Whether it ends within a line, as a crash can leave it.
    pub fn is_torn(&self) -> bool {
        self.whole_bytes < self.len
    }

    /// The cells of the latest row, without the CR of a CRLF.
    fn cells(&self) -> impl Iterator<Item = &str> {
        let last = self.cells.len().saturating_sub(1);
        let cells = self.cells.iter().enumerate();
        cells.map(move |(at, cell)| cell.strip_suffix('\r').filter(|_| at == last).unwrap_or(cell))
    }

    /// Empty where the row or the log has no such cell.
    pub fn text(&self, column: &str) -> &str {
        self.columns.get(column).and_then(|&index| self.cells().nth(index)).unwrap_or("")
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

/// An editor may have put a byte order mark before the first.
fn json_row(line: &[u8]) -> Result<serde_json::Map<String, serde_json::Value>, String> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    serde_json::from_slice(line).map_err(|why| why.to_string())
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
    let row = json_row(&line)?;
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
