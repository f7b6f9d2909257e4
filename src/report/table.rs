//! Reads a log row by row: as CSV or JSON Lines, and as a spreadsheet saves it again.

use std::fmt::Display;
use std::fs::File;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use csv::ByteRecord;

use super::header::LogHeader;
use super::number;
use super::rows::{RowReader, RowReading, RowState};
use crate::error::{Error, Result};
use crate::text::{NOT_TEXT, latin_text, text_stream};

/// Room for the widest header.
const HEAD_BYTES: u64 = 1 << 20;

pub(super) struct LogTable {
    path: PathBuf,
    header: LogHeader,
    rows: RowReader,
    cells: ByteRecord,
    line: u64,
}

impl LogTable {
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_by(path, "frame")
    }

    /// For a log that has another name for its column of frame numbers.
    pub fn open_by(path: &Path, frame_column: &'static str) -> Result<Self> {
        let fault = |why: &dyn Display| Error::input(why).about(path.display());
        let mut text = File::open(path).map(text_stream).map_err(|why| fault(&why))?;
        let mut head = Vec::new();
        text.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(|why| fault(&why))?;
        let Some(header) = LogHeader::find(&head, frame_column) else {
            let unknown =
                format!("this is not a log of `fluocount run`: it has no column `{frame_column}`");
            return Err(fault(&match head.trim_ascii() {
                [] => "the file is empty",
                bytes if bytes.iter().any(|&byte| byte < b'\t') => NOT_TEXT,
                _ => &unknown,
            }));
        };
        if let Some(line) = header.row_above(&head) {
            return Err(fault(&format_args!("line {line}: this row has no header above it")));
        }
        head.drain(..header.start);
        let rows = RowReader::new(Box::new(Cursor::new(head).chain(text)), &header);
        Ok(Self { path: path.to_owned(), header, rows, cells: ByteRecord::new(), line: 0 })
    }

    pub fn names(&self) -> &[String] {
        &self.header.names
    }

    pub fn column(&self, name: &str) -> Result<Option<usize>> {
        self.header.column(name).map_err(|why| self.file_fault(why))
    }

    /// `kind` is the kind of log that has such a column.
    pub fn needed_column(&self, name: &str, kind: &str) -> Result<usize> {
        self.column(name)?.ok_or_else(|| {
            self.file_fault(format!("this is not {kind}: it has no column `{name}`"))
        })
    }

    /// Moves on to the next row, and says whether there is one. A last row that was cut short, as
    /// by a power cut, is left out with a remark.
    pub fn advance(&mut self, remarks: &mut Vec<String>) -> Result<bool> {
        let Some(RowReading { line, state }) = self.read()? else { return Ok(false) };
        self.line = line;
        match state {
            RowState::Whole => Ok(true),
            // Some spreadsheets leave out the last line ending.
            RowState::Unended => {
                let last = self.names().len() - 1;
                remarks.push(format!(
                    "{}: line {line} has no line ending, so its last cell may be cut short: {}",
                    self.path.display(),
                    self.cell_in_words(last)
                ));
                Ok(true)
            }
            RowState::Short(_) if self.read()?.is_none() => {
                let path = self.path.display();
                remarks.push(format!("{path}: line {line} is cut short, and is left out"));
                Ok(false)
            }
            RowState::Short(why) | RowState::Damaged(why) => Err(self.fault(why)),
        }
    }

    fn read(&mut self) -> Result<Option<RowReading>> {
        self.rows.read(&self.header.names, &mut self.cells).map_err(|why| self.file_fault(why))
    }

    pub fn bytes(&self, column: usize) -> &[u8] {
        self.cells.get(column).unwrap_or_default().trim_ascii()
    }

    pub fn text(&self, column: usize) -> String {
        latin_text(self.bytes(column))
    }

    /// `None` for an empty cell.
    pub fn decimal(&self, column: usize) -> Result<Option<f64>> {
        number::decimal(self.bytes(column)).map_err(|why| self.cell_fault(column, why))
    }

    /// `None` for an empty cell.
    pub fn whole(&self, column: usize) -> Result<Option<u64>> {
        number::whole(self.bytes(column)).map_err(|why| self.cell_fault(column, why))
    }

    pub fn needed_whole(&self, column: usize) -> Result<u64> {
        self.whole(column)?.ok_or_else(|| self.cell_fault(column, "where a number is needed"))
    }

    fn cell_in_words(&self, column: usize) -> String {
        let shown = String::from_iter(self.text(column).chars().take(40));
        let shown =
            if shown.is_empty() { "empty".into() } else { format!("`{}`", shown.escape_debug()) };
        format!("`{}` is {shown}", self.names()[column])
    }

    pub fn cell_fault(&self, column: usize, why: &str) -> Error {
        self.fault(format!("{}, {why}", self.cell_in_words(column)))
    }

    pub fn fault(&self, why: impl Display) -> Error {
        self.file_fault(format_args!("line {}: {why}", self.line))
    }

    fn file_fault(&self, why: impl Display) -> Error {
        Error::input(why).about(self.path.display())
    }
}
