//! Lays out a colour list in which no header names the colours.

use super::cells::{self, Separator};
use super::columns::{self, ColorColumns};
use super::remark::{self, Remark, USUAL_ORDER};
use super::table::RowFormat;
use super::{ListLine, at_line};

pub(super) fn starts_with_color(row: &str) -> bool {
    table_of(row).is_ok_and(|table| table.can_read(row))
}

/// Whether a row can be read in only one way.
pub(super) fn is_only_a_color(row: &str) -> bool {
    table_of(row).is_ok_and(|table| table.can_read(row) && !has_more_columns(&table))
}

/// How the rows are read, and the number of the line to read them from.
pub(super) fn find_table(
    above: &[ListLine<'_>],
    (row, number): ListLine<'_>,
    notice: &dyn Fn(&str),
) -> Result<(RowFormat, usize), String> {
    let mut table = table_of(row).map_err(|why| at_line(number, why))?;
    let mut titles = above.iter().filter(|line| !cells::is_blank(line.0));
    if let Some(earlier) = titles.clone().find(|title| is_row(title.0, &table)) {
        return Ok((table, earlier.1));
    }
    let comment = above.last().filter(|line| cells::is_comment(line.0));
    let comment = comment.map(|&(line, number)| (cells::without_comment_mark(line), number));
    let title = titles.next_back().copied();
    let heading = comment.filter(|it| looks_like_headings(it.0, table.separator)).or(title);
    if let Some(heading) = heading {
        pass_index(heading.0, &mut table);
    }
    let is_order_stated = follow_remarks(above, &mut table)?;
    if let Some((line, number)) = heading.filter(|_| !is_order_stated) {
        check_headings(line, row, &table, notice).map_err(|why| at_line(number, why))?;
    }
    if table.separator.cells(row) == ["0", "1", "2"] {
        notice(&format!(
            "line {number} is taken as the colour 0,1,2; if it is a header, make it r,g,b"
        ));
    }
    if let ColorColumns::Levels([first, ..]) = table.columns
        && has_more_columns(&table)
    {
        notice(&format!(
            "there are {} columns and no header, so the first three are red, green and blue",
            table.filled - first
        ));
    }
    Ok((table, number))
}

fn table_of(row: &str) -> Result<RowFormat, String> {
    let separator = Separator::of(row);
    let cells = separator.cells(row);
    let mut table = RowFormat::new(separator, ColorColumns::unnamed(&cells)?, &cells);
    let has_fourth_number = cells.get(3).is_some_and(|cell| cells::number(cell).is_some());
    if table.columns == ColorColumns::Levels(USUAL_ORDER)
        && has_fourth_number
        && cells::has_row_name(row)
    {
        table.columns.shift_right();
    }
    Ok(table)
}

fn has_more_columns(table: &RowFormat) -> bool {
    matches!(table.columns, ColorColumns::Levels(at) if at.iter().all(|at| at + 1 < table.filled))
}

/// Whether what seemed a title is a row like those below it, such as `12,NA,NA`.
fn is_row(title: &str, table: &RowFormat) -> bool {
    let cells = table.separator.cells(title);
    let cell = |column: usize| cells.get(column).copied().unwrap_or_default();
    let is_value = |column: usize| cell(column) == "NA" || cell(column).parse::<f64>().is_ok();
    match table.columns {
        ColorColumns::Hex(column) => cells::hex(cell(column)).is_ok(),
        ColorColumns::Levels([red, green, blue]) => {
            let is_sentence = table.separator == Separator::Blanks || title.contains(", ");
            let has_others = is_value(green) || is_value(blue);
            is_value(red) && !cell(blue).is_empty() && (has_others || !is_sentence)
        }
    }
}

/// Whether a comment is like `id,x,y,z`, and not a few words.
fn looks_like_headings(comment: &str, separator: Separator) -> bool {
    let cells = separator.cells(comment);
    cells.iter().filter(|cell| (1..=2).contains(&cell.len())).count() >= 3
        || cells.len() >= 3 && !comment.trim().contains(' ')
}

/// R and pandas leave the heading of their index empty.
fn pass_index(heading: &str, table: &mut RowFormat) {
    let headings = table.separator.cells(heading);
    if matches!(headings[..], ["", a, b, c] if ![a, b, c].contains(&""))
        && table.filled == 4
        && table.columns == ColorColumns::Levels(USUAL_ORDER)
    {
        table.columns.shift_right();
    }
}

/// Takes up an order such as `# BGR`, and says whether there was one.
fn follow_remarks(above: &[ListLine<'_>], table: &mut RowFormat) -> Result<bool, String> {
    let ColorColumns::Levels(columns) = table.columns else { return Ok(false) };
    if let Some((line, number)) = above.iter().find(|line| remark::names_other_model(line.0)) {
        return Err(at_line(*number, refusal(line)));
    }
    let remarks = || above.iter().filter_map(|line| Some((Remark::of(line.0)?, line)));
    let Some((other, (line, number))) = remarks()
        .filter(|(remark, _)| remark.order != USUAL_ORDER)
        .max_by_key(|(remark, _)| remark.is_plain())
    else {
        return Ok(false);
    };
    table.columns = ColorColumns::Levels(other.order.map(|place| columns[place]));
    let is_disputed = remarks().any(|(it, _)| it.is_plain() && it.order != other.order);
    if !other.is_plain() || is_disputed || has_more_columns(table) {
        let why =
            "leaves the order of the colours in doubt; head the columns, as in blue,green,red";
        return Err(at_line(*number, format_args!("`{}` {why}", shown(line))));
    }
    Ok(true)
}

/// Looks at the line above the first row. A title is passed over, but headings that speak against
/// the usual order are not.
fn check_headings(
    line: &str,
    row: &str,
    table: &RowFormat,
    notice: &dyn Fn(&str),
) -> Result<(), String> {
    let ColorColumns::Levels(columns) = table.columns else { return Ok(()) };
    if columns::words(line).iter().any(|word| ["bgr", "hsv", "hue"].contains(&&**word)) {
        return Err(refusal(line));
    }
    let mut headings = table.separator.cells(line);
    if cells::filled(&headings) + 1 == table.filled && table.filled > 3 {
        let last = table.separator.cells(row)[table.filled - 1];
        if columns[0] == 1 {
            headings.insert(0, "");
        } else if cells::number(last).is_some() {
            return Err("the rows have one column more than this header, perhaps an index; give \
                        every column a heading, and name red, green and blue"
                .into());
        }
    }
    if cells::filled(&headings) != table.filled {
        return Ok(());
    }
    let is_misplaced = |color: usize| {
        let heading = headings.get(columns[color]);
        heading.and_then(|it| columns::color_named(it)).is_some_and(|named| named != color)
    };
    if has_more_columns(table) || (0..3).any(is_misplaced) {
        return Err(refusal(line));
    }
    notice(&format!("the columns headed `{}` are taken as red, green and blue", shown(line)));
    Ok(())
}

fn refusal(line: &str) -> String {
    format!("the header `{}` does not name red, green and blue; head the columns so", shown(line))
}

fn shown(line: &str) -> String {
    line.trim().chars().take(60).collect()
}
