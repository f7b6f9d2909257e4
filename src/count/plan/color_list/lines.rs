//! Cuts a colour list into lines, keeping together a quoted cell that has line breaks in it.

use super::{ListLine, cells};

/// A quote that is not closed within so many bytes is a stray one.
const LONGEST_CELL: usize = 1024;
const MARKS: [char; 4] = [',', ';', '\t', '|'];

pub(super) fn numbered(text: &str) -> impl Iterator<Item = ListLine<'_>> + Clone {
    let has_quotes = text.contains('"');
    let (mut lines, mut start) = (text.split('\n').zip(1..), 0);
    std::iter::from_fn(move || {
        let (mut line, number) = lines.next()?;
        while has_quotes && let Some(len) = rest_of_cell(line, &text[start + line.len()..]) {
            let breaks = text[start + line.len()..][..len].matches('\n').count();
            let more: usize = lines.by_ref().take(breaks).map(|next| 1 + next.0.len()).sum();
            line = &text[start..start + line.len() + more];
        }
        start += line.len() + 1;
        Some((line, number))
    })
}

/// How far the cell that `line` leaves open goes on in the text `after` it.
fn rest_of_cell(line: &str, after: &str) -> Option<usize> {
    let is_open = line.bytes().filter(|&byte| byte == b'"').count() % 2 == 1;
    let starts_cell = |(at, _): (usize, _)| at == 0 || line[..at].ends_with(MARKS);
    if !is_open || cells::is_comment(line) || !line.match_indices('"').any(starts_cell) {
        return None;
    }
    let len = after.bytes().take(LONGEST_CELL).position(|byte| byte == b'"')?;
    let ends_cell = after[len + 1..].chars().next().is_none_or(|c| c == '\n' || MARKS.contains(&c));
    // Two stray quotes must not swallow the colours between them.
    let is_row = |part: &str| cells::look_like_data(&cells::Separator::of(part).cells(part));
    (ends_cell && !after[..len].split('\n').any(is_row)).then_some(len)
}
