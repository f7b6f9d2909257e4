//! Reads the time in a file's name, such as `t003`, `0.5h` or `01d06h00m`.

use jiff::civil::{DateTime, date};

/// Each unit's spellings, and its seconds.
const UNITS: [(&[&str], f64); 6] = [
    (&["ms", "msec"], 1e-3),
    (&["s", "sec", "secs", "seconds"], 1.0),
    (&["m", "min", "mins", "minutes"], 60.0),
    (&["h", "hr", "hrs", "hour", "hours", "hpf", "hpi"], 3600.0),
    (&["d", "day", "days", "dpf", "dpi"], 86_400.0),
    (&["w", "wk", "week", "weeks"], 604_800.0),
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct NameTime {
    pub value: f64,
    /// Otherwise the value is in steps of unknown length, or is a date in days.
    pub is_seconds: bool,
}

impl NameTime {
    /// What a message says about a text that [`parse`](Self::parse) does not take.
    pub const EXPECTED: &str = "expected a number, a date, or a time such as 0.5h or 01d06h00m";

    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase().replace(',', ".");
        let rest = text.trim_start_matches(|it: char| it.is_alphabetic() || it == ' ');
        let is_numeral = |it: char| it.is_ascii_digit() || it == '.';
        // After a word, as in `day-3`, a dash is no minus sign.
        let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
        let mut rest = rest.strip_prefix('-').unwrap_or(rest);
        let number = |text: &str| text.parse::<f64>().ok().filter(|it| *it < 1e15);
        if let Some(days) = days_of_date(rest) {
            return Some(Self { value: days, is_seconds: false });
        }
        if rest.chars().all(is_numeral) {
            return Some(Self { value: sign * number(rest)?, is_seconds: false });
        }
        let mut seconds = 0.0;
        while !rest.is_empty() {
            let (amount, after) = rest.split_at(rest.find(|it| !is_numeral(it))?);
            let (unit, after) = after.split_at(after.find(is_numeral).unwrap_or(after.len()));
            let unit = unit.trim_matches([' ', '-']);
            seconds += number(amount)? * UNITS.iter().find(|it| it.0.contains(&unit))?.1;
            rest = after;
        }
        Some(Self { value: sign * seconds, is_seconds: true })
    }
}

/// The days since the year 2000 of a date that starts with its year, and may end with a time of day.
fn days_of_date(text: &str) -> Option<f64> {
    let digits = text.replace(|it: char| !it.is_ascii_digit(), "");
    if !text.starts_with("20") || ![8, 12, 14].contains(&digits.len()) {
        return None;
    }
    let time = DateTime::strptime("%Y%m%d%H%M%S", format!("{digits:0<14}")).ok()?;
    Some(time.duration_since(date(2000, 1, 1).into()).as_secs_f64() / 86_400.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_with_their_units() {
        let read = |text| NameTime::parse(text).map(|it| (it.value, it.is_seconds));
        for (text, seconds) in [
            ("0.5h", 1800.0),
            ("0,25 H", 900.0),
            ("01d06h00m", 108_000.0),
            ("t1h30min", 5400.0),
            ("-10min", -600.0),
            ("24hpf", 86_400.0),
            ("500ms", 0.5),
        ] {
            assert_eq!(read(text), Some((seconds, true)), "{text}");
        }
        for (text, steps) in
            [("007", 7.0), ("T12", 12.0), ("day-3", 3.0), ("1.5", 1.5), ("2000-02-01-1200", 31.5)]
        {
            assert_eq!(read(text), Some((steps, false)), "{text}");
        }
        for text in ["before", "1h30", "12-30", "3x", "1.2.3", "0p5h", "1e999", ""] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
