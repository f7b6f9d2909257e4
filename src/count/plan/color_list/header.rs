//! A line that may be the header of a colour list. Only the row below it can tell it from a title.

use super::cells::{self, Separator};
use super::columns::ColorColumns;
use super::remark;
use super::table::RowFormat;

pub(super) struct ListHeader {
    /// How it has the rows read, or why it cannot say.
    table: Result<RowFormat, String>,
    /// Whether it is a comment or has spaces, unlike `r,g,b`.
    may_be_title: bool,
}

impl ListHeader {
    pub fn of(line: &str) -> Option<Self> {
        // NumPy writes its header as a comment.
        let text = cells::without_comment_mark(line);
        let may_be_title = cells::is_comment(line) || text.trim().contains(' ');
        let table = Separator::ALL.into_iter().find_map(|separator| {
            let cells = separator.cells(without_label(text));
            if separator == Separator::Blanks && cells.iter().any(|cell| remark::is_prose(cell)) {
                return None;
            }
            let columns = ColorColumns::named(&cells).transpose()?;
            Some(columns.map(|columns| RowFormat {
                header: cells.iter().map(|cell| cell.to_lowercase()).collect(),
                ..RowFormat::new(separator, columns, &cells)
            }))
        })?;
        Some(Self { table, may_be_title })
    }

    pub fn table_for(&self, row: &str) -> Result<RowFormat, String> {
        let mut table = self.table.clone()?;
        table.fit_to(row);
        Ok(table)
    }

    pub fn can_read(&self, row: &str) -> bool {
        self.table_for(row).is_ok_and(|table| table.can_read(row))
    }

    /// Whether `row` is meant to stand below this header, be it faulty.
    pub fn heads(&self, row: &str) -> bool {
        !self.may_be_title
            || self.table_for(row).is_ok_and(|it| it.can_read(row) || it.is_as_wide_as(row))
    }
}

/// The headings in `columns: r g b`.
fn without_label(text: &str) -> &str {
    let is_label = |label: &str| !label.contains([',', ';', '\t', '|', '"']);
    [": ", " = "]
        .iter()
        .filter_map(|mark| text.split_once(mark))
        .find(|(label, rest)| is_label(label) && !rest.contains([':', '=']))
        .filter(|(label, _)| super::columns::color_named(label).is_none())
        .map_or(text, |(_, headings)| headings)
}
