//! Cuts a line of a colour list into cells, and reads their values.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Separator {
    Mark(u8),
    /// Any run of spaces or tabs.
    Blanks,
}

impl Separator {
    /// Commas come late, because beside another mark they are decimal commas.
    pub const ALL: [Self; 5] =
        [Self::Mark(b';'), Self::Mark(b'\t'), Self::Mark(b'|'), Self::Mark(b','), Self::Blanks];

    /// The separator of a row of colours.
    pub fn of(line: &str) -> Self {
        let mut cells = Vec::new();
        let mut numbers = |separator: Self| {
            separator.split(line, &mut cells);
            (cells.iter().filter(|cell| number(cell).is_some()).count(), cells.len())
        };
        let counts = Self::ALL.map(|separator| (separator, numbers(separator)));
        // `12,0 200,0 31,0` also gives numbers between its commas, but not in every cell.
        let only_numbers =
            counts.iter().find(|(_, (numbers, all))| *numbers >= 3 && numbers == all);
        let three_numbers = || counts.iter().find(|(_, (numbers, _))| *numbers >= 3);
        let any_cells = || counts.iter().find(|(_, (_, all))| *all > 1);
        only_numbers.or_else(three_numbers).or_else(any_cells).map_or(Self::Mark(b','), |it| it.0)
    }

    pub fn byte(self) -> u8 {
        match self {
            Self::Mark(mark) => mark,
            Self::Blanks => b' ',
        }
    }

    pub fn cells(self, line: &str) -> Vec<&str> {
        let mut cells = Vec::new();
        self.split(line, &mut cells);
        cells
    }

    /// Replaces `cells` with those of `line`, without their quotes and padding.
    pub fn split<'a>(self, line: &'a str, cells: &mut Vec<&'a str>) {
        cells.clear();
        let line = unwrapped(without_trailing_comment(line));
        let (mut start, mut is_quoted) = (0, false);
        for (at, byte) in line.bytes().enumerate() {
            is_quoted ^= byte == b'"';
            if !is_quoted && (byte == self.byte() || self == Self::Blanks && byte == b'\t') {
                cells.push(bare(&line[start..at]));
                start = at + 1;
            }
        }
        cells.push(bare(&line[start..]));
        if self == Self::Blanks {
            cells.retain(|cell| !cell.is_empty());
        }
    }
}

/// Only after bare numbers, since a name may have a `#` in it.
fn without_trailing_comment(line: &str) -> &str {
    let end = line
        .bytes()
        .position(|byte| !matches!(byte, b'0'..=b'9' | b'.' | b',' | b';' | b' ' | b'\t'));
    let (numbers, rest) = line.split_at(end.unwrap_or(line.len()));
    let ends_in_number = numbers.trim_end().ends_with(|c: char| c.is_ascii_digit());
    if ends_in_number && !numbers.ends_with('\t') && is_comment(rest) { numbers } else { line }
}

/// A row that a spreadsheet kept in one cell, or that a program printed as a tuple or for CSS.
fn unwrapped(line: &str) -> &str {
    let line = if line.starts_with("rgb(") { &line[3..] } else { line };
    if !line.starts_with(['"', '(', '[']) {
        return line;
    }
    let inside = |[open, close]: [char; 2]| {
        let inner =
            line.trim_end_matches([',', ';', ' ']).strip_prefix(open)?.strip_suffix(close)?;
        (!inner.contains([open, close])).then_some(inner)
    };
    [['"', '"'], ['(', ')'], ['[', ']']].into_iter().find_map(inside).unwrap_or(line)
}

fn bare(cell: &str) -> &str {
    if let [b'0'..=b'9'] | [b'0'..=b'9', .., b'0'..=b'9'] = cell.as_bytes() {
        return cell;
    }
    // Spreadsheets keep a number as text with `'12` or `="12"`.
    let cell = cell.trim().strip_prefix("=\"").unwrap_or(cell);
    cell.trim_matches(|c: char| c.is_whitespace() || "\"'“”‘’\u{feff}\u{200b}".contains(c))
}

/// How many cells there are up to the last that is not empty.
pub(crate) fn filled(cells: &[&str]) -> usize {
    cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
}

/// Whether a quoted cell comes before a bare number, as R writes the name of a row.
pub(crate) fn has_row_name(line: &str) -> bool {
    let after_name = line.strip_prefix('"').and_then(|rest| rest.split_once('"'));
    after_name.is_some_and(|(_, rest)| {
        rest.trim_start_matches([',', ';', '\t', '|', ' '])
            .starts_with(|c: char| c.is_ascii_digit())
    })
}

/// Whether a line is like `-,-,-`, `|---|---|` or `(0-255);(0-255)`, as found just below a header.
pub(super) fn is_units_or_rule(line: &str) -> bool {
    let is_unit = |cell: &str| {
        let unit = cell.trim_matches(['(', ')', '[', ']', '-', ':', '=']);
        ["", "0-255", "0–255", "0..255", "a.u.", "ADU", "DN"].contains(&unit)
    };
    line.split([',', ';', '\t', '|', ' ', '"']).all(is_unit)
}

pub(super) fn is_comment(line: &str) -> bool {
    without_comment_mark(line).len() < line.len()
}

/// Whether a line is empty, a comment, or nothing but separators.
pub(crate) fn is_blank(line: &str) -> bool {
    is_comment(line) || line.chars().all(|c| c.is_whitespace() || ",;|\"\u{feff}".contains(c))
}

/// The text of a comment, or else the whole line. `#12AB3` is a mistyped colour, not a comment.
pub(crate) fn without_comment_mark(line: &str) -> &str {
    let start = line.trim_start();
    match start.strip_prefix('#') {
        Some(rest) if !is_meant_as_hex(rest) && !is_spreadsheet_error(rest) => rest,
        _ => start.strip_prefix("//").or(start.strip_prefix("```")).unwrap_or(line),
    }
}

/// Whether the text after a `#` makes it a cell such as `#DIV/0!`, `#N/A` or `###`, in any language.
fn is_spreadsheet_error(text: &str) -> bool {
    let (cell, others) = text.split_at(text.find([',', ';', '\t', ' ', '|']).unwrap_or(text.len()));
    let is_code = cell.starts_with(char::is_uppercase) && !cell.contains(char::is_lowercase);
    let has_neighbours = others.starts_with([',', ';', '\t', '|']);
    is_code && (has_neighbours || cell.contains(['!', '?', '/']))
        || has_neighbours && cell.bytes().all(|byte| byte == b'#')
}

fn is_meant_as_hex(text: &str) -> bool {
    let word = text.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
    let digits = word.bytes().filter(u8::is_ascii_hexdigit).count();
    let has_figure = word.bytes().any(|byte| byte.is_ascii_digit());
    word.len() >= 3 && digits == word.len() || word.len() == 6 && digits >= 4 && has_figure
}

/// Whether these cells are meant as a colour, be it a wrong one, and not as a title.
pub(super) fn look_like_data(cells: &[&str]) -> bool {
    let numbers = cells.iter().filter(|cell| number(cell).is_some()).count();
    let words = cells.iter().filter(|cell| !cell.is_empty()).count() - numbers;
    let leading = cells.iter().filter(|it| !it.is_empty()).map_while(|cell| number(cell)).count();
    leading >= 3
        || numbers >= 3 && words <= numbers
        || numbers > words
        || cells.iter().any(|cell| cell.strip_prefix('#').is_some_and(is_meant_as_hex))
}

pub(crate) fn number(cell: &str) -> Option<f64> {
    let whole = cell.strip_suffix(".0").unwrap_or(cell);
    if let Ok(level) = whole.parse::<u8>() {
        return Some(level.into());
    }
    let number = cell.parse().or_else(|_| cell.replacen(',', ".", 1).replace('−', "-").parse());
    number.ok().filter(|number: &f64| number.is_finite())
}

/// One of red, green and blue.
pub(super) fn level(cell: &str, name: &str) -> Result<u8, String> {
    let shown = || cell.chars().take(40).collect::<String>();
    match number(cell) {
        _ if cell.is_empty() => Err(format!("{name} is missing")),
        None => Err(format!("{name} is `{}`, which is not a number", shown())),
        Some(value) if !(0.0..=255.0).contains(&value) => {
            Err(format!("{name} is {}, outside 0 to 255", shown()))
        }
        Some(value) if value.fract() != 0.0 => Err(format!(
            "{name} is {}, not a whole number; colours go from 0 to 255, not from 0 to 1",
            shown()
        )),
        Some(value) => Ok(value as u8),
    }
}

/// `#RRGGBB`, whose `#` may be left out below a header.
pub(super) fn hex(cell: &str) -> Result<[u8; 3], String> {
    let digits = cell.strip_prefix('#').unwrap_or(cell);
    let is_hex = digits.len() == 6 && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    match u32::from_str_radix(digits, 16).map(u32::to_be_bytes) {
        Ok([_, red, green, blue]) if is_hex => Ok([red, green, blue]),
        _ => Err(format!(
            "`{}` is not a colour as #RRGGBB",
            cell.chars().take(40).collect::<String>()
        )),
    }
}
