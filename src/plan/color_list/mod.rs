//! Writes colour lists, and reads them as people and spreadsheets save them.

mod cells;
mod columns;
#[cfg(test)]
mod tests;

use std::fmt::Write;
use std::path::Path;

use cells::Separator;
use columns::Columns;

use crate::error::{Error, Result};
use crate::notice::Notices;
use crate::text::read_text;

/// Room for all 2^24 colours, with decimals and an index.
const MOST_BYTES: u64 = 640 << 20;

/// The colours of a list, as red, green and blue. There is at least one.
pub(crate) fn read(path: &Path, notices: &Notices) -> Result<Vec<[u8; 3]>> {
    let text = read_text(path, MOST_BYTES).map_err(|error| error.about("the colour list"))?;
    let notice = |what: &str| notices.once(format!("{}: {what}", path.display()));
    parse(&text, &notice).map_err(|why| Error::settings(why).about(path.display()))
}

/// The text of a list of these colours, in the order given.
pub(crate) fn to_csv(colors: impl IntoIterator<Item = [u8; 3]>) -> String {
    let mut text = String::from("red,green,blue\n");
    for [red, green, blue] in colors {
        let _ = writeln!(text, "{red},{green},{blue}");
    }
    text
}

fn parse(text: &str, notice: &dyn Fn(&str)) -> Result<Vec<[u8; 3]>, String> {
    let at_line = |number: usize, why: String| format!("line {number}: {why}");
    let mut lines = text.split('\n').zip(1..);
    let (table, first_row) = find_table(&mut lines, notice)?;
    let mut colors = Vec::new();
    let mut cells = Vec::new();
    for (line, number) in first_row.into_iter().chain(lines) {
        if let Some(color) = table.plain_row(line) {
            colors.push(color);
        } else if !cells::is_blank(line) {
            table.separator.split(line, &mut cells);
            colors.extend(table.row(&cells).map_err(|why| at_line(number, why))?);
        }
    }
    if colors.is_empty() {
        return Err("the list holds no colours, only a header".into());
    }
    if colors.iter().flatten().all(|&level| level <= 1) && text.contains("1.0") {
        notice("every value is 0 or 1, and is taken on the scale of 0 to 255");
    }
    Ok(colors)
}

type Line<'a> = (&'a str, usize);

/// Passes the titles and the header. Where there is no header, also gives the first row.
fn find_table<'a>(
    lines: &mut (impl Iterator<Item = Line<'a>> + Clone),
    notice: &dyn Fn(&str),
) -> Result<(Table, Option<Line<'a>>), String> {
    let mut cells = Vec::new();
    let mut title = None;
    while let Some((line, number)) = lines.next() {
        let at_line = |why: String| format!("line {number}: {why}");
        // NumPy writes its header as a comment.
        let uncommented = cells::without_comment_mark(line);
        for separator in Separator::ALL {
            separator.split(uncommented, &mut cells);
            if let Some(columns) = Columns::named(&cells).map_err(at_line)? {
                let mut table = Table::new(separator, columns, &cells);
                table.header = cells.iter().map(|cell| cell.to_lowercase()).collect();
                table.fit_to(lines.clone().find(|row| !cells::is_blank(row.0)));
                return Ok((table, None));
            }
        }
        if cells::is_blank(line) {
            continue;
        }
        let separator = Separator::of(line);
        separator.split(line, &mut cells);
        let has_header_below = || {
            let mut cells = Vec::new();
            lines.clone().take(8).any(|(line, _)| {
                Separator::of(line).split(line, &mut cells);
                matches!(Columns::named(&cells), Ok(Some(_)))
            })
        };
        if !cells::look_like_data(&cells) || cells.len() < 3 && has_header_below() {
            title = Some((line, number));
            continue;
        }
        let columns = Columns::unnamed(&cells).map_err(at_line)?;
        let table = Table::new(separator, columns, &cells);
        if let Some(title) = title {
            columns::check_unknown_header(title.0, separator, &table, notice)
                .map_err(|why| format!("line {}: {why}", title.1))?;
        }
        if cells == ["0", "1", "2"] {
            notice(&format!(
                "line {number} is taken as the colour 0,1,2; if it is a header, make it r,g,b"
            ));
        }
        if let Columns::Levels([first, ..]) = columns
            && table.filled > first + 3
        {
            notice(&format!(
                "there are {} columns and no header, so the first three are red, green and blue",
                table.filled - first
            ));
        }
        return Ok((table, Some((line, number))));
    }
    Err(match title {
        Some((_, number)) => format!(
            "line {number}: the list holds no colours; expected rows such as 12,200,31 or #0CC81F"
        ),
        None => "the list is empty; expected rows such as 12,200,31 or #0CC81F".into(),
    })
}

/// How the rows are read.
struct Table {
    separator: Separator,
    columns: Columns,
    /// In lower case; empty if there is none.
    header: Vec<String>,
    /// The cells of the header or first row, and those up to its last that is not empty.
    width: usize,
    filled: usize,
}

impl Table {
    fn new(separator: Separator, columns: Columns, cells: &[&str]) -> Self {
        let (width, filled) = (cells.len(), cells::filled(cells));
        Self { separator, columns, header: Vec::new(), width, filled }
    }

    /// Allows for a header that is not laid out quite as the rows below it.
    fn fit_to(&mut self, first_row: Option<Line<'_>>) {
        let Some((line, _)) = first_row else { return };
        let mut cells = Vec::new();
        self.separator.split(line, &mut cells);
        let own = Separator::of(line);
        if cells.len() == 1 && self.filled > 1 || self.separator == Separator::Blanks {
            self.separator = own;
            own.split(line, &mut cells);
        }
        // R gives the rows' names no heading. A bare number there
        // could as well be the colour's, so only a quoted name is trusted.
        if cells.len() == self.width + 1 && line.starts_with('"') && !line.ends_with('"') {
            self.columns.shift_right();
            self.header.insert(0, String::new());
            (self.width, self.filled) = (self.width + 1, self.filled + 1);
        }
    }

    /// The quick way for nearly every row of a long list: a few bare numbers, as `12` or `12.0`.
    fn plain_row(&self, line: &str) -> Option<[u8; 3]> {
        let Columns::Levels([red, green, blue]) = self.columns else { return None };
        let (separator, bytes) = (self.separator.byte(), line.as_bytes());
        let mut levels = [None; 8];
        let (mut at, mut column) = (0, 0);
        loop {
            let (start, mut value) = (at, 0u32);
            while let Some(digit @ b'0'..=b'9') = bytes.get(at) {
                value = (value * 10 + u32::from(digit - b'0')).min(256);
                at += 1;
            }
            if at == start {
                return None;
            }
            if bytes.get(at) == Some(&b'.') {
                at += 1 + bytes[at + 1..].iter().take_while(|&&byte| byte == b'0').count();
            }
            *levels.get_mut(column)? = u8::try_from(value).ok();
            (at, column) = (at + 1, column + 1);
            match bytes.get(at - 1) {
                Some(&byte) if byte == separator => {}
                None if column == self.filled => break,
                _ => return None,
            }
        }
        Some([(*levels.get(red)?)?, (*levels.get(green)?)?, (*levels.get(blue)?)?])
    }

    /// `None` for the header again, as in lists that were joined.
    fn row(&self, cells: &[&str]) -> Result<Option<[u8; 3]>, String> {
        let filled = cells::filled(cells);
        let is_header = |(cell, name): (&&str, &String)| cell.to_lowercase() == *name;
        let color = self.columns.color(cells);
        let may_be_header = color.is_err() && filled == self.filled && !self.header.is_empty();
        if may_be_header && cells.iter().zip(&self.header).all(is_header) {
            return Ok(None);
        }
        // Such a row may have decimal commas, or be two rows in one: its columns mean nothing.
        let is_note = |cell: &&str| !cells::look_like_data(&[cell]);
        if filled > self.filled && !cells[self.filled..filled].iter().all(is_note) {
            let model = if self.header.is_empty() { "first row" } else { "header" };
            return Err(format!(
                "this row has {filled} columns and the {model} has {}; give every column a heading",
                self.filled
            ));
        }
        color.map(Some)
    }
}
