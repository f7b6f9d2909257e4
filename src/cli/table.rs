//! The short table of names, counts and doubts that a terminal gets in place of the CSV.

use console::{Alignment, pad_str};

use super::console::print;
use crate::error::Result;
use crate::log::counts::{OBJECTS, PIXELS};
use crate::pipeline::PreparedRun;
use crate::result::{Doubt, Row};
use crate::sink::Sink;

const NAME_WIDTH: usize = 40;
const COUNT_WIDTH: usize = 8;

pub(super) struct TerminalTable {
    /// The count log's columns that are shown.
    columns: Vec<String>,
    /// The name that all rows share, as a camera's do. They are told apart by their numbers.
    shared_name: Option<String>,
    unwritten: String,
}

impl Sink for TerminalTable {
    fn write(&mut self, row: &Row) -> Result<()> {
        let count = |name: &String| row.number(name).map(|it| it.to_string()).unwrap_or_default();
        let doubt = match row.problem() {
            Some(problem) => format!("{}: {problem}", row.status().as_str()),
            None if row.classes().is_empty() => row.status().as_str().to_owned(),
            None => Vec::from_iter(row.doubts().map(Doubt::as_str)).join(" "),
        };
        let name = match self.shared_name.as_deref() == Some(row.source()) {
            true => format!("{}#{}", row.source(), row.frame()),
            false => row.source().to_owned(),
        };
        self.add_line(&name, &Vec::from_iter(self.columns.iter().map(count)), &doubt);
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if self.unwritten.is_empty() { Ok(()) } else { print(&std::mem::take(&mut self.unwritten)) }
    }
}

impl TerminalTable {
    pub fn new(run: &PreparedRun) -> Self {
        let of = |kind| run.schemas.counts.logged().filter(move |it| it.definition() == Some(kind));
        let kind = if of(&OBJECTS).next().is_some() { &OBJECTS } else { &PIXELS };
        let columns = Vec::from_iter(of(kind).map(|column| column.name.clone()));
        let shared_name = (run.frames != Some(1)).then(|| run.source_name().to_owned());
        let mut table = Self { columns: columns.clone(), shared_name, unwritten: String::new() };
        table.add_line("name", &columns, "doubt");
        table
    }

    /// A long name loses its start, since its end tells the frames apart.
    fn add_line(&mut self, name: &str, counts: &[String], doubt: &str) {
        let name = printable(name);
        let mut ends = name.char_indices().map(|(start, _)| &name[start..]);
        let end =
            ends.find(|end| console::measure_text_width(end) < NAME_WIDTH).unwrap_or_default();
        let name = if end.len() < name.len() { format!("…{end}") } else { name.clone() };
        let mut line = pad_str(&name, NAME_WIDTH, Alignment::Left, None).into_owned();
        for (count, column) in counts.iter().zip(&self.columns) {
            line += &format!("  {count:>width$}", width = column.len().max(COUNT_WIDTH));
        }
        self.unwritten += format!("{line}  {}", printable(doubt)).trim_end();
        self.unwritten.push('\n');
    }
}

/// A user's text without the characters that a terminal would obey.
pub(super) fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}
