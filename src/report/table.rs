//! Reads a log row by row: as CSV or JSON Lines, and as a spreadsheet saves it again.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use csv::ByteRecord;
use serde_json::{Map, Value};

use super::number;
use crate::error::{Error, Result};
use crate::text::{latin_text, read_text};

/// Room for the widest header.
const HEAD_BYTES: u64 = 1 << 20;
/// What has to be converted is read whole. No spreadsheet holds this much.
const MOST_CONVERTED_BYTES: u64 = 1 << 30;

pub(super) struct Table {
    path: PathBuf,
    rows: Rows,
    names: Vec<String>,
    cells: ByteRecord,
    line: u64,
}

enum Rows {
    Csv { reader: Box<csv::Reader<Box<dyn Read>>>, header: ByteRecord, lines_above: u64 },
    JsonLines(BufReader<Box<dyn Read>>),
}

impl Table {
    pub fn open(path: &Path) -> Result<Self> {
        let fault = |why: &dyn Display| Error::input(why).about(path.display());
        let mut head = Vec::new();
        let file = File::open(path).map_err(|why| fault(&why))?;
        (&file).take(HEAD_BYTES).read_to_end(&mut head).map_err(|why| fault(&why))?;
        let mut rest: Box<dyn Read> = Box::new(file);
        if !is_plain(&head) {
            head = read_text(path, MOST_CONVERTED_BYTES).map_err(Error::input)?.into_bytes();
            rest = Box::new(std::io::empty());
        }
        let Some(Header { start, lines_above, names, separator }) = Header::find(&head) else {
            return Err(fault(match head.trim_ascii() {
                [] => &"the file is empty",
                _ => &"this is not a log of `fluocount run`: it has no column `frame`",
            }));
        };
        if let Some((_, name)) = names
            .iter()
            .enumerate()
            .find(|(at, name)| !name.is_empty() && names[..*at].contains(name))
        {
            return Err(fault(&format_args!("two columns are called `{name}`")));
        }
        let mut head = Cursor::new(head);
        head.set_position(start as u64);
        let input: Box<dyn Read> = Box::new(head.chain(rest));
        let rows = match separator {
            Some(separator) => {
                let (mut reader, mut header) = (csv_reader(input, separator), ByteRecord::new());
                reader.read_byte_record(&mut header).map_err(|why| fault(&why))?;
                Rows::Csv { reader: reader.into(), header, lines_above }
            }
            None => Rows::JsonLines(BufReader::new(input)),
        };
        Ok(Self { path: path.to_owned(), rows, names, cells: ByteRecord::new(), line: lines_above })
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|own| own.eq_ignore_ascii_case(name))
    }

    /// `kind` is the kind of log that has such a column.
    pub fn needed_column(&self, name: &str, kind: &str) -> Result<usize> {
        self.column(name).ok_or_else(|| {
            Error::input(format!("this is not {kind}: it has no column `{name}`"))
                .about(self.path.display())
        })
    }

    /// Moves on to the next row, and says whether there is one. A last row that was cut short, as
    /// by a power cut, is left out with a remark.
    pub fn advance(&mut self, remarks: &mut Vec<String>) -> Result<bool> {
        let why = match self.read()? {
            None => return Ok(false),
            Some(Ok(())) => return Ok(true),
            Some(Err(why)) => why,
        };
        let (fault, line) = (self.fault(why), self.line);
        if self.cells.len() > self.names.len() || self.read()?.is_some() {
            return Err(fault);
        }
        remarks.push(format!("{}: line {line} is cut short, and is left out", self.path.display()));
        Ok(false)
    }

    /// `None` at the end, and otherwise what is wrong with the row. Passes over blank rows, and
    /// the header again, as in logs that were joined.
    fn read(&mut self) -> Result<Option<Result<(), String>>> {
        let unreadable = |why: &dyn Display| Error::input(why).about(self.path.display());
        let (cells, width) = (&mut self.cells, self.names.len());
        loop {
            match &mut self.rows {
                Rows::Csv { reader, header, lines_above } => {
                    if !reader.read_byte_record(cells).map_err(|why| unreadable(&why))? {
                        return Ok(None);
                    }
                    let first = cells.position().map_or(0, csv::Position::line);
                    self.line = *lines_above + first.max(reader.position().line() - 1);
                    if cells.as_slice().trim_ascii().is_empty() || cells == header {
                        continue;
                    }
                    let has_more = cells.iter().skip(width).any(|it| !it.trim_ascii().is_empty());
                    return Ok(Some(match cells.len() < width || has_more {
                        true => {
                            Err(format!("it has {} cells, and the header {width}", cells.len()))
                        }
                        false => Ok(()),
                    }));
                }
                Rows::JsonLines(reader) => {
                    let mut line = Vec::new();
                    if reader.read_until(b'\n', &mut line).map_err(|why| unreadable(&why))? == 0 {
                        return Ok(None);
                    }
                    self.line += 1;
                    if !line.trim_ascii().is_empty() {
                        return Ok(Some(read_json(&line, &self.names, cells)));
                    }
                }
            }
        }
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

    pub fn cell_fault(&self, column: usize, why: &str) -> Error {
        let shown = String::from_iter(self.text(column).chars().take(40));
        let shown =
            if shown.is_empty() { "empty".into() } else { format!("`{}`", shown.escape_debug()) };
        self.fault(format!("`{}` is {shown}, {why}", self.names[column]))
    }

    pub fn fault(&self, why: impl Display) -> Error {
        Error::input(format!("{}: line {}: {why}", self.path.display(), self.line))
    }
}

/// Whether a file starts as our own logs do, and so can be read as it is at any length.
fn is_plain(head: &[u8]) -> bool {
    let first_line = head.iter().take_while(|&&byte| byte != b'\n');
    first_line.into_iter().all(|byte| matches!(byte, b'\t' | b' '..=b'~'))
}

struct Header {
    start: usize,
    lines_above: u64,
    names: Vec<String>,
    /// `None` for JSON Lines, whose first row is the header too.
    separator: Option<u8>,
}

impl Header {
    /// The first line that names a column `frame`. What stands above it is taken for titles.
    fn find(head: &[u8]) -> Option<Self> {
        const MOST_TITLES: u64 = 50;
        let mut start = 0;
        for (line, lines_above) in head.split_inclusive(|&byte| byte == b'\n').zip(0..MOST_TITLES) {
            let keys = serde_json::from_slice::<Map<String, Value>>(line).ok();
            let json = keys.map(|row| (None, Vec::from_iter(row.into_iter().map(|(key, _)| key))));
            let csv = b",;\t|".iter().filter_map(|&separator| {
                let cells = csv_reader(line, separator).into_byte_records().next()?.ok()?;
                let names = cells.iter().map(|name| latin_text(name).trim().replace(' ', "_"));
                Some((Some(separator), Vec::from_iter(names)))
            });
            let found = json.into_iter().chain(csv).find(|(_, names)| {
                names.len() > 1 && names.iter().any(|name| name.eq_ignore_ascii_case("frame"))
            });
            if let Some((separator, names)) = found {
                return Some(Self { start, lines_above, names, separator });
            }
            start += line.len();
        }
        None
    }
}

fn csv_reader<R: Read>(input: R, separator: u8) -> csv::Reader<R> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(separator).from_reader(input)
}

fn read_json(line: &[u8], names: &[String], cells: &mut ByteRecord) -> Result<(), String> {
    cells.clear();
    let row: Map<String, Value> =
        serde_json::from_slice(line).map_err(|_| "it is not a whole row of JSON")?;
    for name in names {
        match row.get(name).unwrap_or(&Value::Null) {
            Value::Null => cells.push_field(b""),
            Value::String(text) => cells.push_field(text.as_bytes()),
            other => cells.push_field(other.to_string().as_bytes()),
        }
    }
    Ok(())
}
