//! Writes colour lists, and reads them as people and spreadsheets save them.

pub(crate) mod cells;
mod columns;
mod header;
mod headerless;
mod lines;
mod remark;
mod start;
mod table;
#[cfg(test)]
mod tests;

use std::fmt::{Display, Write};
use std::path::Path;

use remark::Remark;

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

/// A line and its number, from 1.
type ListLine<'a> = (&'a str, usize);

fn at_line(number: usize, why: impl Display) -> String {
    format!("line {number}: {why}")
}

fn parse(text: &str, notice: &dyn Fn(&str)) -> Result<Vec<[u8; 3]>, String> {
    let lines = lines::numbered(text);
    let (table, first_line) = start::find_table(lines.clone(), notice)?;
    let mut colors = Vec::new();
    let mut cells = Vec::new();
    for (line, number) in lines.skip_while(|line| line.1 < first_line) {
        if let Some(color) = table.plain_row(line) {
            colors.push(color);
        } else if !cells::is_blank(line) {
            table.separator.split(line, &mut cells);
            colors.extend(table.row(&cells).map_err(|why| at_line(number, why))?);
        } else if let Some(remark) = Remark::of(line)
            && remark.changes(table.columns)
        {
            let why = "this comment puts the colours in another order than the rows above; \
                       give all rows one order";
            return Err(at_line(number, why));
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
