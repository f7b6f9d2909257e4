//! Reads the rows of a colour list, once its layout is known.

use super::cells::{self, Separator};
use super::columns::ColorColumns;

/// How the rows are read.
#[derive(Clone)]
pub(super) struct RowFormat {
    pub separator: Separator,
    pub columns: ColorColumns,
    /// In lower case; empty if there is none.
    pub header: Vec<String>,
    /// The cells of the header or first row, and those up to its last that is not empty.
    pub width: usize,
    pub filled: usize,
}

impl RowFormat {
    pub fn new(separator: Separator, columns: ColorColumns, cells: &[&str]) -> Self {
        let (width, filled) = (cells.len(), cells::filled(cells));
        Self { separator, columns, header: Vec::new(), width, filled }
    }

    /// Allows for a header that is not laid out quite as the rows below it.
    pub fn fit_to(&mut self, line: &str) {
        let mut cells = Vec::new();
        self.separator.split(line, &mut cells);
        let own = Separator::of(line);
        if cells.len() == 1 && self.filled > 1 || self.separator == Separator::Blanks {
            self.separator = own;
            own.split(line, &mut cells);
        }
        // R gives the rows' names no heading. A bare number there
        // could as well be the colour's, so only a quoted name is trusted.
        let has_name = line.starts_with('"') && !line.ends_with('"') || cells::has_row_name(line);
        if cells.len() == self.width + 1 && has_name {
            self.columns.shift_right();
            self.header.insert(0, String::new());
            (self.width, self.filled) = (self.width + 1, self.filled + 1);
        }
    }

    pub fn can_read(&self, line: &str) -> bool {
        matches!(self.row(&self.separator.cells(line)), Ok(Some(_)))
    }

    pub fn is_as_wide_as(&self, line: &str) -> bool {
        let cells = self.separator.cells(line);
        cells.len() == self.width || cells::filled(&cells) == self.filled
    }

    /// The quick way for nearly every row of a long list: a few bare numbers, as `12` or `12.0`.
    pub fn plain_row(&self, line: &str) -> Option<[u8; 3]> {
        let ColorColumns::Levels([red, green, blue]) = self.columns else { return None };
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
    pub fn row(&self, cells: &[&str]) -> Result<Option<[u8; 3]>, String> {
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
