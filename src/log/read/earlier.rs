//! Reads a log of a run that was cut short, and knows where each of its whole rows ends.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;

use super::rows::RowState;
use super::table::LogTable;
use crate::error::{Error, Result};
use crate::log::{Column, Format, Schema};
use crate::platform::read_exact_at;
use crate::sink::OutputFile;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(crate) struct EarlierLog {
    pub path: PathBuf,
    /// `None` if the log has no whole line.
    pub table: Option<LogTable>,
    format: Format,
    len: u64,
    /// Where its text starts, and its length up to and with the last line ending.
    start: u64,
    whole_bytes: u64,
    /// Where the latest row, or the header, ends.
    end: u64,
    rows_read: u64,
    is_behind: bool,
}

impl EarlierLog {
    /// `frame_column` is the column of frame numbers, by which the header is recognised.
    pub fn open(file: &OutputFile, format: Format, frame_column: &Column) -> Result<Self> {
        let unreadable = |why| Error::input(why).about(file.path.display());
        let (path, len) = (file.path.to_path_buf(), file.len()?);
        let whole_bytes = whole_bytes(&file.file, len).map_err(unreadable)?;
        let mut first = [0; BYTE_ORDER_MARK.len()];
        let has_mark = read_exact_at(&file.file, &mut first, 0).is_ok() && first == BYTE_ORDER_MARK;
        let start = if has_mark && whole_bytes > 0 { first.len() as u64 } else { 0 };
        let mut input = file.file.try_clone().map_err(unreadable)?;
        input.seek(SeekFrom::Start(start)).map_err(unreadable)?;
        let (table, end, rows_read, is_behind) = Default::default();
        let mut log =
            Self { path, table, format, len, start, whole_bytes, end, rows_read, is_behind };
        if whole_bytes == 0 {
            return match BufReader::new(input).bytes().map_while(Result::ok).any(|it| it == b'\r') {
                true => Err(log.fault("its lines end in CR: save it with LF or CRLF")),
                false => Ok(log),
            };
        }
        let table =
            LogTable::over(&log.path, input.take(whole_bytes - start), frame_column.name).ok();
        let Some((end, table)) = table.and_then(|it| Some((it.header_len(format)?, it))) else {
            return Err(log.other_columns());
        };
        (log.table, log.end) = (Some(table), if end > 0 { start + end } else { 0 });
        Ok(log)
    }

    /// Refuses a log whose columns are not those that `schema` writes.
    pub fn with_columns_of(self, schema: &Schema) -> Result<Self> {
        match self.table.as_ref().is_none_or(|it| it.names().iter().eq(schema.header())) {
            true => Ok(self),
            false => Err(self.other_columns()),
        }
    }

    fn other_columns(&self) -> Error {
        self.fault("its columns are not those of this run")
    }

    /// Moves on to the next row, and gives the table if there is a whole one.
    pub fn advance(&mut self) -> Result<Option<&LogTable>> {
        let reading = self.table.as_mut().map(LogTable::read).transpose()?.flatten();
        self.is_behind = true;
        let Some(reading) = reading else { return Ok(None) };
        self.end = self.start + reading.end;
        match reading.state {
            RowState::Whole => (self.is_behind, self.rows_read) = (false, self.rows_read + 1),
            // A row that was cut within a quoted name ends in a line ending too.
            _ if self.end == self.whole_bytes && self.format == Format::Csv => return Ok(None),
            _ => return Err(self.fault("a row does not have this run's columns")),
        }
        Ok(self.table.as_ref())
    }

    /// Where the latest row, or the header, ends.
    pub fn end(&self) -> u64 {
        self.end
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

    pub fn fault(&self, why: &str) -> Error {
        let (path, end) = (self.path.display(), self.end);
        Error::settings(format!(
            "cannot resume {path}: {why} (before byte {end}). It is left as it is"
        ))
    }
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
