//! Cuts CSV or JSON Lines into rows of cells, and tells which rows are whole.

use std::io::{self, BufRead, BufReader, Read};

use csv::ByteRecord;
use serde_json::Value;

use super::header::{LogHeader, csv_reader, json_row};

/// What is known of a row besides its cells.
pub(super) struct RowReading {
    /// The line on which it starts.
    pub line: u64,
    /// The bytes from the header's start to its end.
    pub end: u64,
    pub state: RowState,
}

pub(super) enum RowState {
    Whole,
    /// It has all its cells, but no line ending to show that the last is whole.
    Unended,
    /// It lacks its end, as the last row may after a power cut.
    Short(String),
    Damaged(String),
}

pub(super) enum RowReader {
    Csv(Box<CsvRows>),
    JsonLines { reader: BufReader<Box<dyn Read>>, line: u64, end: u64 },
}

impl RowReader {
    /// `input` starts at the header.
    pub fn new(input: Box<dyn Read>, header: &LogHeader) -> Self {
        let Some(separator) = header.separator else {
            return Self::JsonLines { reader: BufReader::new(input), line: 0, end: 0 };
        };
        let reader = csv_reader(EndWatch { input, has_ended: false }, separator);
        Self::Csv(Box::new(CsvRows { reader, separator, columns: header.clone(), header: None }))
    }

    /// `None` at the end. Passes over blank rows, and the header again, as in logs that were joined.
    pub fn read(
        &mut self,
        names: &[String],
        cells: &mut ByteRecord,
    ) -> io::Result<Option<RowReading>> {
        match self {
            Self::Csv(rows) => rows.read(names.len(), cells),
            Self::JsonLines { reader, line, end } => loop {
                let mut text = Vec::new();
                if reader.read_until(b'\n', &mut text)? == 0 {
                    return Ok(None);
                }
                (*line, *end) = (*line + 1, *end + text.len() as u64);
                if !text.trim_ascii().is_empty() {
                    return Ok(Some(RowReading {
                        line: *line,
                        end: *end,
                        state: read_json(&text, names, cells),
                    }));
                }
            },
        }
    }
}

pub(super) struct CsvRows {
    reader: csv::Reader<EndWatch>,
    separator: u8,
    columns: LogHeader,
    header: Option<ByteRecord>,
}

impl CsvRows {
    fn read(&mut self, width: usize, cells: &mut ByteRecord) -> io::Result<Option<RowReading>> {
        while self.reader.read_byte_record(cells)? {
            let is_ended = !self.reader.get_ref().has_ended;
            let last_line = self.reader.position().line() - u64::from(is_ended);
            let is_one_line = cells.position().is_some_and(|start| start.line() == last_line);
            let breaks = if is_one_line { 0 } else { count(cells.as_slice(), b'\n') };
            let state = if breaks > 0 && self.has_stray_quote(width, cells) {
                RowState::Damaged("a quote (\") is not closed before the end of the line".into())
            } else if cells == self.header.get_or_insert_with(|| cells.clone())
                || cells.as_slice().trim_ascii().is_empty()
            {
                continue;
            } else {
                state(width, cells, is_ended)
            };
            return Ok(Some(RowReading {
                line: self.columns.lines_above + last_line - breaks as u64,
                end: self.reader.position().byte(),
                state,
            }));
        }
        Ok(None)
    }

    /// For a row of several lines. A name or a note may have line breaks and separators. But if the
    /// text reads as one whole row and the start of another, a quote has swallowed those.
    fn has_stray_quote(&self, width: usize, cells: &ByteRecord) -> bool {
        let text = Vec::from_iter(cells).join(&self.separator);
        let lines = text.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
        let mut rows = lines.map(|line| Vec::from_iter(line.split(|&byte| byte == self.separator)));
        let has_a_rows_worth =
            |cell: &[u8]| cell.contains(&b'\n') && count(cell, self.separator) >= width - 1;
        let holds_rows = cells.iter().any(has_a_rows_worth)
            && rows.next().is_some_and(|first| first.len() == width)
            && rows.next().is_some_and(|second| self.columns.has_frame_number(&second));
        let runs_to_the_end = self.reader.get_ref().has_ended && cells.as_slice().ends_with(b"\n");
        cells.len() < width || runs_to_the_end || holds_rows
    }
}

fn state(width: usize, cells: &ByteRecord, is_ended: bool) -> RowState {
    let wrong_width = || format!("it has {} cells, and the header {width}", cells.len());
    if cells.iter().skip(width).any(|cell| !cell.trim_ascii().is_empty()) {
        RowState::Damaged(wrong_width())
    } else if cells.len() < width {
        RowState::Short(wrong_width())
    } else if cells.as_slice().contains(&0) {
        RowState::Short("it holds zero bytes, such as a power cut leaves".into())
    } else if is_ended || cells.len() > width {
        RowState::Whole
    } else {
        RowState::Unended
    }
}

fn count(bytes: &[u8], wanted: u8) -> usize {
    bytes.iter().filter(|&&byte| byte == wanted).count()
}

/// The `csv` crate does not say whether a row ended with its line or with the file. It asks for
/// more only in the second case.
struct EndWatch {
    input: Box<dyn Read>,
    has_ended: bool,
}

impl Read for EndWatch {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer).inspect(|&len| self.has_ended = len == 0)
    }
}

fn read_json(line: &[u8], names: &[String], cells: &mut ByteRecord) -> RowState {
    cells.clear();
    let Some(row) = json_row(line) else {
        return RowState::Short("it is not a whole row of JSON".into());
    };
    for name in names {
        match row.get(name).unwrap_or(&Value::Null) {
            Value::Null => cells.push_field(b""),
            Value::String(text) => cells.push_field(text.as_bytes()),
            other => cells.push_field(other.to_string().as_bytes()),
        }
    }
    RowState::Whole
}
