//! Decides which columns of a colour list hold the colours.

use super::cells;

const NAMES: [&str; 3] = ["red", "green", "blue"];
/// English, German, French, Spanish, Italian and Dutch.
const HEADINGS: [&[&str]; 3] = [
    &["r", "red", "rot", "rouge", "rojo", "rosso", "rood"],
    &["g", "green", "grün", "gruen", "vert", "verde", "groen"],
    &["b", "blue", "blau", "bleu", "azul", "blu", "blauw"],
];
const HEX_HEADINGS: [&str; 2] = ["hex", "html"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ColorColumns {
    /// The columns of red, green and blue.
    Levels([usize; 3]),
    Hex(usize),
}

impl ColorColumns {
    /// The columns that a header names, if these cells are one.
    pub fn named(cells: &[&str]) -> Result<Option<Self>, String> {
        if cells::look_like_data(cells) {
            return Ok(None);
        }
        let places = [0, 1, 2].map(|color| {
            let named =
                || (0..cells.len()).filter(move |&at| color_named(cells[at]) == Some(color));
            // `Red` is preferred to `Red SD`.
            let exact: Vec<_> = named().filter(|&at| words(cells[at]).len() == 1).collect();
            if exact.is_empty() { named().collect() } else { exact }
        });
        if let [&[red], &[green], &[blue]] = places.each_ref().map(Vec::as_slice) {
            return Ok(Some(Self::Levels([red, green, blue])));
        }
        if places.iter().all(|columns| !columns.is_empty()) {
            let twice = places.iter().position(|columns| columns.len() > 1).unwrap_or_default();
            return Err(format!("more than one column is headed {}; keep one", NAMES[twice]));
        }
        let is_hex = |word: &str| HEX_HEADINGS.iter().any(|name| word.eq_ignore_ascii_case(name));
        // On its own, `Hex colours` is as likely to be a title.
        let has_hex = |cell: &&str| matches!(&words(cell)[..], [one, other] if cells.len() > 1 && (is_hex(one) || is_hex(other)));
        let exact = cells.iter().position(|cell| is_hex(cell));
        Ok(exact.or_else(|| cells.iter().position(has_hex)).map(Self::Hex))
    }

    /// The columns of a list without a header, from its first row.
    pub fn unnamed(cells: &[&str]) -> Result<Self, String> {
        let is_hex = |at: &usize| cells[*at].starts_with('#');
        match (0..cells.len()).filter(is_hex).collect::<Vec<_>>()[..] {
            [] => {}
            [only] => return Ok(Self::Hex(only)),
            _ => return Err("this row holds several colours; put each on a row of its own".into()),
        }
        // pandas writes this for a table without column names, and an index below the gap.
        if cells.starts_with(&["", "0", "1", "2"]) {
            return Err("this looks like a header of column numbers; head the columns red, green \
                        and blue"
                .into());
        }
        // A table need not start in a sheet's first column.
        let empty = cells.iter().take_while(|cell| cell.is_empty()).count();
        let first = if cells::filled(cells) >= empty + 3 { empty } else { 0 };
        let is_decimals = |cell: &&str| cell.bytes().all(|byte| byte == b'0');
        if cells::filled(cells) == 6 && cells[1..].iter().step_by(2).all(is_decimals) {
            return Err(
                "these may be three numbers with decimal commas, or six columns; save the \
                        list with semicolons, or give every column a heading"
                    .into(),
            );
        }
        Ok(Self::Levels([first, first + 1, first + 2]))
    }

    pub fn shift_right(&mut self) {
        *self = match *self {
            Self::Levels(columns) => Self::Levels(columns.map(|column| column + 1)),
            Self::Hex(column) => Self::Hex(column + 1),
        };
    }

    pub fn color(self, cells: &[&str]) -> Result<[u8; 3], String> {
        let cell = |column: usize| cells.get(column).copied().unwrap_or_default();
        match self {
            _ if cells::filled(cells) == 1 && cell(0).starts_with('#') => cells::hex(cell(0)),
            Self::Hex(column) => cells::hex(cell(column)),
            Self::Levels(columns) => {
                let level = |color: usize| cells::level(cell(columns[color]), NAMES[color]);
                Ok([level(0)?, level(1)?, level(2)?])
            }
        }
    }
}

/// The words of a heading in lower case, so that `redValue` and `R (0-255)` can be recognised.
pub(super) fn words(heading: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in heading.chars() {
        if letter.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
        previous = letter;
    }
    spaced.split(|c: char| !c.is_alphabetic()).filter(|it| !it.is_empty()).map(Into::into).collect()
}

/// Which of red, green and blue a word is.
pub(super) fn color_of_word(word: &str) -> Option<usize> {
    HEADINGS.iter().position(|names| names.iter().any(|name| word.eq_ignore_ascii_case(name)))
}

/// Which of red, green and blue a heading names, if it names just one.
pub(super) fn color_named(heading: &str) -> Option<usize> {
    let words = words(heading);
    let is_named = |color: &usize| words.iter().any(|word| HEADINGS[*color].contains(&&**word));
    match (0..3).filter(is_named).collect::<Vec<_>>()[..] {
        // `blue = DAPI` is part of a legend.
        [only] if words.len() <= 3 && !heading.contains('=') => Some(only),
        _ => None,
    }
}
