//! The values of the logs, and their text in CSV and JSON.

use std::io::Write;
use std::time::SystemTime;

use crate::result::{Doubts, Value};

/// One value of a table.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Cell<'a> {
    Empty,
    Whole(u64),
    /// Written with as many digits as it takes to read it back exactly.
    Exact(f64),
    /// Written with this many decimals.
    Rounded(f64, usize),
    Text(&'a str),
    Time(SystemTime),
    /// Words, which count as their number.
    Doubts(Doubts),
}

/// What the cells of a column hold, unless they are empty.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "only the hidden bindings export it")]
pub enum Kind {
    Whole,
    Real,
    Text,
    Time,
}

impl Cell<'_> {
    /// A measurement, with six decimals, and more for a small one so that it keeps six digits.
    pub fn measured(value: Option<f64>) -> Self {
        value.map_or(Self::Empty, |value| match value == 0.0 || value.abs() >= 0.1 {
            true => Self::Rounded(value, 6),
            false => {
                Self::Rounded(value, (5.0 - value.abs().log10().floor()).clamp(6.0, 60.0) as usize)
            }
        })
    }

    /// As the log shows it, so a rounded number stays rounded.
    pub fn value(self) -> Value {
        match self {
            Self::Empty => Value::Empty,
            Self::Whole(number) => Value::Whole(number),
            Self::Exact(number) => Value::Real(number),
            Self::Rounded(number, decimals) => {
                Value::Real(format!("{number:.decimals$}").parse().unwrap_or(number))
            }
            Self::Text(text) => Value::Text(text.to_owned()),
            Self::Doubts(doubts) => Value::Text(doubts.to_string()),
            Self::Time(time) => Value::Time(time),
        }
    }

    /// With all of its digits. Doubts count as their number.
    pub fn number(self) -> Option<f64> {
        match self {
            Self::Whole(number) => Some(number as f64),
            Self::Doubts(doubts) => Some(doubts.count().into()),
            Self::Exact(number) | Self::Rounded(number, _) => Some(number),
            Self::Empty | Self::Text(_) | Self::Time(_) => None,
        }
    }

    pub fn write_csv(self, line: &mut Vec<u8>) {
        let Self::Text(text) = self else { return self.write_plain(line) };
        // Spreadsheets run text that starts like a formula, unless an apostrophe comes first.
        let is_formula =
            text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
        let guard = if is_formula { "'" } else { "" };
        // Semicolons and tabs are the separators in some countries' spreadsheets.
        if text.bytes().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r' | b';' | b'\t')) {
            let _ = write!(line, "\"{guard}{}\"", text.replace('"', "\"\""));
        } else {
            line.extend_from_slice(guard.as_bytes());
            line.extend_from_slice(text.as_bytes());
        }
    }

    pub fn write_json(self, line: &mut Vec<u8>) {
        match self {
            Self::Text(text) => drop(serde_json::to_writer(line, text)),
            Self::Doubts(doubts) if doubts.count() == 0 => line.extend(b"null"),
            Self::Time(_) | Self::Doubts(_) => {
                line.push(b'"');
                self.write_plain(line);
                line.push(b'"');
            }
            Self::Exact(number) | Self::Rounded(number, _) if !number.is_finite() => {
                line.extend(b"null")
            }
            Self::Empty => line.extend(b"null"),
            _ => self.write_plain(line),
        }
    }

    fn write_plain(self, line: &mut Vec<u8>) {
        let digits = match self {
            Self::Whole(number) => Some((number, 0)),
            Self::Exact(number) if number.fract() == 0.0 => scaled(number, 0).zip(Some(0)),
            Self::Rounded(number, decimals) => scaled(number, decimals).zip(Some(decimals)),
            _ => None,
        };
        if let Some((scaled, decimals)) = digits {
            return write_fixed(scaled, decimals, line);
        }
        // Writing to memory cannot fail.
        let _ = match self {
            Self::Empty => Ok(()),
            Self::Whole(number) => write!(line, "{number}"),
            Self::Exact(number) => write!(line, "{number}"),
            Self::Rounded(number, decimals) => write!(line, "{number:.decimals$}"),
            Self::Text(text) => write!(line, "{text}"),
            Self::Doubts(doubts) => write!(line, "{doubts}"),
            Self::Time(time) => {
                write!(line, "{:.6}", jiff::Timestamp::try_from(time).unwrap_or_default())
            }
        };
    }
}

/// The number times `10^decimals`, rounded as `format!` does, if it is positive and of a usual size.
/// An object log is mostly such numbers, and `format!` takes several times as long over them.
fn scaled(number: f64, decimals: usize) -> Option<u64> {
    let bits = number.to_bits();
    let shift = 1075_u64
        .checked_sub(bits >> 52)
        .filter(|shift| (1..128).contains(shift) && decimals <= 9)?;
    let exact =
        u128::from(bits & ((1 << 52) - 1) | 1 << 52) * u128::from(10_u32.pow(decimals as u32));
    let (whole, rest, half) = (exact >> shift, exact & ((1 << shift) - 1), 1 << (shift - 1));
    (whole + u128::from(rest > half || (rest == half && whole % 2 == 1))).try_into().ok()
}

fn write_fixed(scaled: u64, decimals: usize, line: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(scaled).as_bytes();
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(decimals));
    line.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if decimals > 0 {
        line.push(b'.');
        line.resize(line.len() + decimals - fraction.len(), b'0');
        line.extend_from_slice(fraction);
    }
}

/// Without the apostrophe that CSV puts before what looks like a formula.
pub(super) fn unguarded(text: &str) -> &str {
    text.strip_prefix('\'')
        .filter(|it| it.trim_start().starts_with(['=', '+', '-', '@']))
        .unwrap_or(text)
}

/// Appends one row of CSV, with its line ending.
pub(crate) fn write_csv_row<'a>(cells: impl IntoIterator<Item = Cell<'a>>, line: &mut Vec<u8>) {
    for cell in cells {
        cell.write_csv(line);
        line.push(b',');
    }
    line.pop();
    line.push(b'\n');
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn text_stays_text_in_a_spreadsheet() {
        let texts = ["plain.tif", "a,b", "say \"hi\"", "=SUM(A1)", " -1+2", "x;=y", "@a,b"];
        let mut line = Vec::new();
        write_csv_row(
            texts.map(Cell::Text).into_iter().chain([Cell::Exact(-2.5), Cell::Empty]),
            &mut line,
        );
        let expected = r#"plain.tif,"a,b","say ""hi""",'=SUM(A1),' -1+2,"x;=y","'@a,b",-2.5,"#;
        assert_eq!(String::from_utf8(line).unwrap(), format!("{expected}\n"));
    }

    #[test]
    fn numbers_are_written_as_format_writes_them() {
        let mut rng = fastrand::Rng::with_seed(1);
        let odd = [0.0, -0.0, f64::NAN, f64::INFINITY, 1e-300, 0.999_999_5, 2_f64.powi(53), 1e22];
        let random = (0..30_000).flat_map(|_| {
            let number = rng.f64() * 10_f64.powi(rng.i32(-8..18));
            [number, -number, number.round(), f64::from(rng.u16(..)) / 256.0]
        });
        for (number, decimals) in
            odd.into_iter().chain(random).zip([6, 0, 1, 7, 12].into_iter().cycle())
        {
            let mut line = Vec::new();
            write_csv_row([Cell::Exact(number), Cell::Rounded(number, decimals)], &mut line);
            assert_eq!(String::from_utf8(line).unwrap(), format!("{number},{number:.decimals$}\n"));
        }
    }

    #[test]
    fn times_have_microseconds_even_when_they_are_zero() {
        let mut line = Vec::new();
        Cell::Time(SystemTime::UNIX_EPOCH + Duration::from_secs(86_400)).write_json(&mut line);
        assert_eq!(line, b"\"1970-01-02T00:00:00.000000Z\"");
    }
}
