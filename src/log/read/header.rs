//! Finds a log's header, and its columns by their names.

use std::io::Read;

use serde_json::{Map, Value};

use crate::text::latin_text;

#[derive(Clone)]
pub(super) struct LogHeader {
    /// Where its line starts and ends.
    pub start: usize,
    pub end: usize,
    pub lines_above: u64,
    pub names: Vec<String>,
    /// `None` for JSON Lines, whose first row is the header too.
    pub separator: Option<u8>,
    frame_column: &'static str,
}

impl LogHeader {
    /// The first line that names the column of frame numbers. What stands above it is taken for titles.
    pub fn find(head: &[u8], frame_column: &'static str) -> Option<Self> {
        const MOST_TITLES: u64 = 50;
        let mut start = 0;
        for (line, lines_above) in head.split_inclusive(|&byte| byte == b'\n').zip(0..MOST_TITLES) {
            let keys = |row: Map<String, Value>| Vec::from_iter(row.into_iter().map(|it| it.0));
            let json = json_row(line).map(|row| (None, keys(row)));
            let csv = b",;\t|".iter().filter_map(|&separator| {
                let cells = csv_reader(line, separator).into_byte_records().next()?.ok()?;
                let names = cells.iter().map(|name| latin_text(name).trim().to_owned());
                Some((Some(separator), Vec::from_iter(names)))
            });
            let found = json.into_iter().chain(csv).find(|(_, names)| {
                names.len() > 1 && names.iter().any(|name| is_respelled(name, frame_column))
            });
            match found {
                // JSON Lines have no titles, so any line above is a damaged row.
                Some((None, names)) => {
                    return Some(Self {
                        start: 0,
                        end: 0,
                        lines_above: 0,
                        names,
                        separator: None,
                        frame_column,
                    });
                }
                Some((separator, names)) => {
                    let end = start + line.len();
                    return Some(Self { start, end, lines_above, names, separator, frame_column });
                }
                None => {}
            }
            start += line.len();
        }
        None
    }

    /// The number of a line among the titles that is a row, as when an earlier header is damaged.
    pub fn row_above(&self, head: &[u8]) -> Option<usize> {
        let separator = self.separator?;
        let is_row = |line: &[u8]| {
            let cells = Vec::from_iter(line.split(|&byte| byte == separator));
            cells.len() >= self.names.len()
                && self.has_frame_number(&cells)
                && cells.iter().filter(|it| !it.is_empty()).count() > 2
        };
        head[..self.start].split(|&byte| byte == b'\n').position(is_row).map(|index| index + 1)
    }

    /// Whether these cells have a number in the column of frame numbers.
    pub fn has_frame_number(&self, cells: &[&[u8]]) -> bool {
        let cell = self.column(self.frame_column).ok().flatten().and_then(|at| cells.get(at));
        cell.is_some_and(|cell| !cell.is_empty() && cell.iter().all(u8::is_ascii_digit))
    }

    /// The column of exactly this name, or else the one that differs only as `Time S` does from `time_s`.
    pub fn column(&self, name: &str) -> Result<Option<usize>, String> {
        let is_exact = self.names.iter().any(|own| own == name);
        let fits = |own: &String| if is_exact { own == name } else { is_respelled(own, name) };
        let mut places = (0..self.names.len()).filter(|&at| fits(&self.names[at]));
        match (places.next(), places.next()) {
            (place, None) => Ok(place),
            _ => Err(format!("two columns are called `{name}`")),
        }
    }
}

/// Whether two names differ in nothing but case, and spaces for underscores.
fn is_respelled(a: &str, b: &str) -> bool {
    let plain = |byte: u8| if byte == b' ' { b'_' } else { byte.to_ascii_lowercase() };
    a.bytes().map(plain).eq(b.bytes().map(plain))
}

/// With its default, the reader would end a row between the two bytes of a CRLF.
pub(crate) fn csv_reader<R: Read>(input: R, separator: u8) -> csv::Reader<R> {
    let mut builder = csv::ReaderBuilder::new();
    builder.terminator(csv::Terminator::Any(b'\n'));
    builder.has_headers(false).flexible(true).delimiter(separator).from_reader(input)
}

pub(super) fn json_row(line: &[u8]) -> Option<Map<String, Value>> {
    serde_json::from_slice(line).or_else(|_| serde_json::from_str(&latin_text(line))).ok()
}
