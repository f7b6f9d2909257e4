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
use crate::location::is_time_field;
use crate::log::cell::unguarded;
use crate::log::counts::{FRAME, STATUS, WHICH_FRAME};
use crate::log::objects::CLASS;
use crate::log::{Column, Format, location};
use crate::result::Status;
use crate::settings::Settings;
use crate::text::{NOT_TEXT, latin_text, text_stream};

/// Room for the widest header.
const HEAD_BYTES: u64 = 1 << 20;

pub(crate) struct LogTable {
    path: PathBuf,
    header: LogHeader,
    rows: RowReader,
    cells: ByteRecord,
    line: u64,
    /// The settings in the run file beside the log, if there is one.
    pub run: Option<Settings>,
    /// The places of the fields of `--name-pattern`.
    fields: Vec<usize>,
}

impl LogTable {
    /// Opens a count log or an object log.
    pub fn open(path: &Path) -> Result<Self> {
        let run = Settings::from_file(path.with_extension("run.toml")).ok();
        Ok(Self::open_by(path, &FRAME)?.of_run(run))
    }

    /// For a log that has another column of frame numbers.
    pub fn open_by(path: &Path, frame_column: &Column) -> Result<Self> {
        let file = File::open(path).map_err(|why| Error::input(why).about(path.display()))?;
        Self::over(path, text_stream(file), frame_column.name)
    }

    /// Takes the fields from the run's settings. Without those, they are the columns that stand where
    /// a run writes them, and are none of a file's own.
    pub fn of_run(mut self, run: Option<Settings>) -> Self {
        let names = self.names();
        let place = |name: &str| names.iter().position(|own| own == name);
        self.fields = match &run {
            Some(run) => {
                let pattern = run.source.name_pattern.iter().flat_map(|it| it.columns());
                pattern.filter_map(|name| place(name)).collect()
            }
            None => {
                let is_own = |at: &usize| location::ALL.iter().any(|it| it.name == names[*at]);
                let start = names.windows(4).position(|it| it == WHICH_FRAME.map(|own| own.name));
                let end = place(STATUS.name).or(place(CLASS.name));
                let between =
                    start.map(|at| at + 4).zip(end).map_or(0..0, |(start, end)| start..end);
                let mut fields = Vec::from_iter(between.filter(|at| !is_own(at)));
                let other_time =
                    (0..names.len()).find(|&at| is_time_field(&names[at]) && !is_own(&at));
                fields.extend(other_time.filter(|at| !fields.contains(at)));
                fields
            }
        };
        Self { run, ..self }
    }

    /// `text` has the lines of the file at `path`.
    pub(super) fn over(
        path: &Path,
        mut text: impl Read + 'static,
        frame_column: &'static str,
    ) -> Result<Self> {
        let fault = |why: &dyn Display| Error::input(why).about(path.display());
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
        let (cells, line, run, fields) = Default::default();
        Ok(Self { path: path.to_owned(), header, rows, cells, line, run, fields })
    }

    /// The bytes before the first row, if the log starts as a run in this format writes it.
    pub(super) fn header_len(&self, format: Format) -> Option<u64> {
        let separator = (format == Format::Csv).then_some(b',');
        (self.header.start == 0 && self.header.separator == separator)
            .then_some(self.header.end as u64)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn names(&self) -> &[String] {
        &self.header.names
    }

    pub fn fields(&self) -> &[usize] {
        &self.fields
    }

    /// Whether this is an object log of a run with `--volume`.
    pub fn is_of_stacks(&self) -> bool {
        let has = |name| self.column_named(name).is_ok_and(|at| at.is_some());
        has("front") && has("depth")
    }

    pub fn column(&self, column: &Column) -> Result<Option<usize>> {
        self.column_named(column.name)
    }

    /// Passes over a field of `--name-pattern` that has the column's name.
    pub fn own_column(&self, column: &Column) -> Result<Option<usize>> {
        Ok(self.column(column)?.filter(|at| !self.fields.contains(at)))
    }

    pub fn column_named(&self, name: &str) -> Result<Option<usize>> {
        self.header.column(name).map_err(|why| self.file_fault(why))
    }

    /// `kind` is the kind of log that has such a column.
    pub fn needed_column(&self, name: &str, kind: &str) -> Result<usize> {
        self.column_named(name)?.ok_or_else(|| {
            self.file_fault(format!("this is not {kind}: it has no column `{name}`"))
        })
    }

    /// Moves on to the next row, and says whether there is one. A last row that was cut short, as
    /// by a power cut, is left out with a remark.
    pub fn advance(&mut self, remarks: &mut Vec<String>) -> Result<bool> {
        let Some(RowReading { line, state, .. }) = self.read()? else { return Ok(false) };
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

    pub(super) fn read(&mut self) -> Result<Option<RowReading>> {
        self.rows.read(&self.header.names, &mut self.cells).map_err(|why| self.file_fault(why))
    }

    pub fn bytes(&self, column: usize) -> &[u8] {
        self.cells.get(column).unwrap_or_default().trim_ascii()
    }

    /// Without the apostrophe that keeps a spreadsheet from running it.
    pub fn text(&self, column: usize) -> String {
        unguarded(&latin_text(self.bytes(column))).to_owned()
    }

    /// The same with the spaces around it, which may be part of a file's name.
    pub fn untrimmed_text(&self, column: usize) -> String {
        unguarded(&latin_text(self.cells.get(column).unwrap_or_default())).to_owned()
    }

    pub fn status(&self, column: usize) -> Result<Status> {
        let is_it = |it: &Status| self.bytes(column).eq_ignore_ascii_case(it.as_str().as_bytes());
        let known = Status::ALL.into_iter().find(is_it);
        known.ok_or_else(|| self.cell_fault(column, "and not ok, lost, dropped or bad"))
    }

    /// `None` also where the log has no such column.
    pub fn decimal_in(&self, column: Option<usize>) -> Result<Option<f64>> {
        column.map_or(Ok(None), |at| self.decimal(at))
    }

    /// `None` also where the log has no such column.
    pub fn whole_in(&self, column: Option<usize>) -> Result<Option<u64>> {
        column.map_or(Ok(None), |at| self.whole(at))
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
