//! A well of a plate, however it is spelt.

use std::fmt;

/// Rows and columns of the usual plates, from 6 wells to 1,536.
pub(super) const PLATE_SHAPES: [(u32, u32); 7] =
    [(2, 3), (3, 4), (4, 6), (6, 8), (8, 12), (16, 24), (32, 48)];

/// Both count from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Well {
    pub row: u32,
    pub column: u32,
}

impl Well {
    /// Such as `A01`, `a1`, `A-1`, `AF48`, or `r01c01` as some imagers write it.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let number =
            |text: &str| text.parse().ok().filter(|_| text.bytes().all(|it| it.is_ascii_digit()));
        let by_numbers = || {
            let (row, column) = text.strip_prefix(['r', 'R'])?.split_once(['c', 'C'])?;
            number(row).zip(number(column))
        };
        let by_letters = || {
            let (letters, rest) = text.split_at(text.find(|it: char| !it.is_ascii_alphabetic())?);
            row_of(letters).zip(number(rest.trim_start_matches([' ', '-', '_', '/', ':', '.'])))
        };
        let (row, column) = by_numbers().or_else(by_letters)?;
        ((1..=32).contains(&row) && (1..=48).contains(&column)).then_some(Self { row, column })
    }
}

/// The row with these letters: A to Z, and then AA to AF. Some plates of 1,536 wells have four
/// rows to a capital instead, from Aa to Hd.
pub(super) fn row_of(letters: &str) -> Option<u32> {
    if let [capital @ b'A'..=b'H', small @ b'a'..=b'd'] = *letters.as_bytes() {
        return Some(4 * u32::from(capital - b'A') + u32::from(small - b'a') + 1);
    }
    match *letters.to_ascii_uppercase().as_bytes() {
        [letter @ b'A'..=b'Z'] => Some(u32::from(letter - b'A') + 1),
        [b'A', letter @ b'A'..=b'F'] => Some(u32::from(letter - b'A') + 27),
        _ => None,
    }
}

pub(super) fn letters_of(row: u32) -> String {
    let letter = char::from(b'A' + ((row - 1) % 26) as u8);
    if row > 26 { format!("A{letter}") } else { letter.into() }
}

impl fmt::Display for Well {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:02}", letters_of(self.row), self.column)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings() {
        let shown = |text| Well::parse(text).map(|it| it.to_string()).unwrap_or_default();
        assert_eq!(["B03", "b3", " B 3", "B-003", "r02c03", "B/3"].map(shown), ["B03"; 6]);
        assert_eq!(["af48", "R2", "p24"].map(shown), ["AF48", "R02", "P24"]);
        assert_eq!(["Aa1", "Ba2", "Hd48", "AA1"].map(shown), ["A01", "E02", "AF48", "AA01"]);
        assert_eq!(["", "B", "3", "B0", "B49", "B3x", "well3", "B+3", "µ3"].map(shown), [""; 9]);
    }
}
