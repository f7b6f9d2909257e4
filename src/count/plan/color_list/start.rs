//! Finds where the rows of a colour list start, and which line above them is the header.

use super::cells::{self, Separator};
use super::header::ListHeader;
use super::remark::Remark;
use super::table::RowFormat;
use super::{ListLine, at_line, headerless};

/// Bounds the time and memory that a long text without colours takes.
const MOST_LINES_ABOVE: usize = 100_000;
/// How many lines a title with numbers may stand above the header.
const LOOK_AHEAD: usize = 8;
const EXPECTED: &str = "expected rows such as 12,200,31 or #0CC81F";

/// How the rows are read, and the number of the line to read them from.
pub(super) fn find_table<'a>(
    lines: impl Iterator<Item = ListLine<'a>> + Clone,
    notice: &dyn Fn(&str),
) -> Result<(RowFormat, usize), String> {
    let (above, first_row) = up_to_first_row(lines);
    let mut headers: Vec<_> =
        (0..above.len()).filter_map(|at| Some((at, ListHeader::of(above[at].0)?))).collect();
    // The last is the likeliest, but a comment gives way to a line that is none.
    headers.sort_by_key(|(at, _)| (cells::is_comment(above[*at].0), usize::MAX - at));
    let row_below = |at: usize| {
        let title = above[at + 1..].iter().find(|line| !cells::is_blank(line.0));
        // A comment may well stand above the titles.
        let title = title.filter(|_| first_row.is_none() || !cells::is_comment(above[at].0));
        title.or(first_row.as_ref()).map(|row| row.0)
    };
    let heading = (headers.iter().take(LOOK_AHEAD))
        .find(|(at, header)| row_below(*at).is_none_or(|row| header.heads(row)));
    // Without any header, a row of more than a colour could be misread.
    let is_bare = first_row.is_some_and(|row| headerless::is_only_a_color(row.0));
    if let Some((at, header)) = heading.or(headers.first().filter(|_| !is_bare)) {
        let (line, number) = above[*at];
        let table = header.table_for(row_below(*at).unwrap_or(line));
        let table = table.map_err(|why| at_line(number, why))?;
        check_remarks(&above, &table, number)?;
        // What stands between a header and the first row is a faulty row.
        let between = above[at + 1..].iter().find(|line| !cells::is_blank(line.0));
        if !cells::is_comment(line) || !is_bare || between.is_none() {
            return Ok((table, between.or(first_row.as_ref()).map_or(usize::MAX, |row| row.1)));
        }
    }
    let Some(first_row) = first_row else {
        return Err(match above.iter().rfind(|line| !cells::is_blank(line.0)) {
            Some(last) => at_line(last.1, format_args!("the list holds no colours; {EXPECTED}")),
            None => format!("the list is empty; {EXPECTED}"),
        });
    };
    let found = headerless::find_table(&above, first_row, notice)?;
    if let Some((at, _)) = headers.iter().find(|(at, _)| !cells::is_comment(above[*at].0)) {
        notice(&format!("line {} does not fit the rows, and is taken as a title", above[*at].1));
    }
    Ok(found)
}

/// The titles, comments and headers, and the row that ends them.
fn up_to_first_row<'a>(
    mut lines: impl Iterator<Item = ListLine<'a>> + Clone,
) -> (Vec<ListLine<'a>>, Option<ListLine<'a>>) {
    let mut above = Vec::new();
    // The latest that is no comment, and the latest that is one.
    let mut headers: [Option<ListHeader>; 2] = [None, None];
    while let Some((line, number)) = lines.next().filter(|_| above.len() < MOST_LINES_ABOVE) {
        if cells::is_blank(line) && !line.contains(char::is_alphabetic)
            || cells::is_units_or_rule(line)
        {
            continue;
        }
        let is_row = || {
            headers.iter().flatten().any(|header| header.can_read(line))
                || looks_like_row(line)
                    && (headers[0].as_ref().is_some_and(|header| header.heads(line))
                        || !is_title_with_numbers(line, lines.clone()))
        };
        if !cells::is_blank(line) && is_row() {
            return (above, Some((line, number)));
        }
        if let Some(header) = ListHeader::of(line) {
            headers[usize::from(cells::is_comment(line))] = Some(header);
        }
        above.push((line, number));
    }
    (above, None)
}

fn looks_like_row(line: &str) -> bool {
    cells::look_like_data(&Separator::of(line).cells(line))
}

/// Tells `Exported 12 05 2024` from a faulty first row, by what follows it.
fn is_title_with_numbers<'a>(line: &str, below: impl Iterator<Item = ListLine<'a>>) -> bool {
    if headerless::starts_with_color(line) {
        return false;
    }
    let is_sentence = Separator::of(line) == Separator::Blanks
        && line.split_whitespace().any(|word| word.chars().all(char::is_alphabetic));
    for (next, _) in below.filter(|line| !line.0.trim().is_empty()).take(LOOK_AHEAD) {
        if ListHeader::of(next).is_some() && (is_sentence || !cells::is_comment(next)) {
            return true;
        }
        if !cells::is_blank(next) && headerless::starts_with_color(next) {
            return is_sentence && Separator::of(next) != Separator::Blanks;
        }
    }
    false
}

fn check_remarks(
    above: &[ListLine<'_>],
    table: &RowFormat,
    header_line: usize,
) -> Result<(), String> {
    let contradicts = |(line, number): &&ListLine<'_>| {
        *number != header_line && Remark::of(line).is_some_and(|it| it.contradicts(table.columns))
    };
    above.iter().find(contradicts).map_or(Ok(()), |(_, number)| {
        Err(at_line(
            *number,
            format_args!(
                "this puts the colours in another order than line {header_line}; keep one"
            ),
        ))
    })
}
