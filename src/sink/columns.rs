//! The columns of the count log: one schema for every format that shows them.

use std::io::Write;
use std::time::SystemTime;

use crate::count::plan::{Catalog, ClassKind};
use crate::result::{Columns, Doubts, Field, Row};
use crate::settings::Settings;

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

impl Cell<'_> {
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

/// Appends one row of CSV, with its line ending.
pub(super) fn write_csv_row<'a>(cells: impl IntoIterator<Item = Cell<'a>>, line: &mut Vec<u8>) {
    for cell in cells {
        cell.write_csv(line);
        line.push(b',');
    }
    line.pop();
    line.push(b'\n');
}

type CellReader = Box<dyn for<'a> Fn(&'a Row) -> Option<Cell<'a>> + Send + Sync>;

/// The columns of a run, which never change during it.
pub(crate) struct Schema {
    columns: Vec<(String, CellReader)>,
    /// The places of the optional columns that the log of a resumed run lacks. They are not written.
    unlogged: Vec<usize>,
    /// How many columns come before the optional ones.
    required: usize,
    /// What each class adds to the names of its columns.
    class_suffixes: Vec<String>,
}

impl Schema {
    /// `source_columns` are those that the source adds.
    pub fn new(source_columns: &[String], catalog: &Catalog, settings: &Settings) -> Self {
        let suffix = |name: &str| if name.is_empty() { String::new() } else { format!("_{name}") };
        let class_suffixes = catalog.classes.iter().map(|class| suffix(&class.name)).collect();
        let mut schema =
            Self { columns: Vec::new(), unlogged: Vec::new(), required: 0, class_suffixes };
        schema.add("frame", |row| Some(Cell::Whole(row.frame)));
        schema.add("time_s", |row| Some(Cell::Rounded(row.time_s?, 6)));
        schema.add("utc", |row| Some(Cell::Time(row.utc)));
        schema.add("source", |row| Some(Cell::Text(&row.source)));
        for (index, name) in source_columns.iter().enumerate() {
            schema.add(name, move |row| match row.fields.get(index)? {
                Field::Empty => None,
                Field::Number(number) => Some(Cell::Whole(*number)),
                Field::Text(text) => Some(Cell::Text(text)),
            });
        }
        schema.add("status", |row| Some(Cell::Text(row.status.as_str())));
        schema.add("pixels", |row| row.pixels().map(Cell::Whole));
        schema.add("objects", |row| row.objects().map(Cell::Whole));
        schema.add("threshold", |row| row.threshold().map(Cell::Exact));
        schema.add_classes(catalog);
        if catalog.line.is_some() {
            schema.add("crossed", |row| Some(Cell::Whole(row.crossed?.now)));
            schema.add("crossed_total", |row| Some(Cell::Whole(row.crossed?.total)));
        }
        if settings.events.when.is_some() {
            schema.add("event", |row| Some(Cell::Whole(row.event?.into())));
        }
        if settings.events.signal.is_some() {
            schema.add("signaled", |row| Some(Cell::Whole(row.is_signaled.into())));
        }
        if settings.output.record.is_some() {
            schema.add("recorded", |row| Some(Cell::Whole(row.is_recorded.into())));
        }
        if settings.revisions.is_some() {
            schema.add("settings", |row| Some(Cell::Whole(row.revision as u64)));
        }
        schema.add("latency_us", |row| {
            Some(Cell::Whole(row.latency?.as_nanos().div_ceil(1000) as u64))
        });
        schema.required = schema.columns.len();
        schema.add_diameters(catalog);
        if catalog.has_quality {
            schema.add_optional("area_percent", |row| {
                Some(Cell::Rounded(row.quality()?.area_percent, 4))
            });
            schema.add_optional("focus", |row| Some(Cell::Rounded(row.quality()?.focus?, 3)));
            schema.add_optional("saturated_percent", |row| {
                Some(Cell::Rounded(row.quality()?.saturated_percent?, 4))
            });
            schema.add_optional("doubt", |row| row.doubts().map(Cell::Doubts));
        }
        schema.add_optional("problem", |row| row.problem().map(Cell::Text));
        schema
    }

    fn add_diameters(&mut self, catalog: &Catalog) {
        let with_model =
            || (0..catalog.classes.len()).filter(|&index| catalog.classes[index].has_model);
        let of_classes = with_model().filter(|_| catalog.has_classes());
        let of_classes = of_classes.map(|index| (index, self.class_suffixes[index].clone()));
        let plain = with_model().take(1).map(|index| (index, String::new()));
        for (index, suffix) in Vec::from_iter(plain.chain(of_classes)) {
            self.add_optional(&format!("diameter{suffix}"), move |row| {
                Some(Cell::Whole(row.classes.get(index)?.diameter?.into()))
            });
        }
    }

    fn add_classes(&mut self, catalog: &Catalog) {
        let suffixes = self.class_suffixes.clone();
        let classes = || catalog.classes.iter().zip(&suffixes).enumerate();
        for (index, (class, suffix)) in classes().filter(|_| catalog.has_classes()) {
            self.add(&format!("pixels{suffix}"), move |row| {
                Some(Cell::Whole(row.classes.get(index)?.pixels))
            });
            self.add(&format!("objects{suffix}"), move |row| {
                row.classes.get(index)?.objects.map(Cell::Whole)
            });
            if matches!(class.kind, ClassKind::Own { .. }) {
                self.add(&format!("threshold{suffix}"), move |row| {
                    row.classes.get(index)?.threshold.map(Cell::Exact)
                });
            }
        }
        for (place, region) in catalog.regions.iter().enumerate() {
            for (index, (_, suffix)) in classes() {
                self.add(&format!("pixels{suffix}_{region}"), move |row| {
                    Some(Cell::Whole(*row.classes.get(index)?.region_pixels.get(place)?))
                });
                self.add(&format!("objects{suffix}_{region}"), move |row| {
                    Some(Cell::Whole(*row.classes.get(index)?.region_objects.get(place)?))
                });
            }
        }
    }

    /// The name that a column such as `objects` has for each class.
    pub fn of_each_class(&self, column: &str) -> Vec<String> {
        self.class_suffixes.iter().map(|suffix| format!("{column}{suffix}")).collect()
    }

    /// A name that two columns have, if there is one.
    pub fn clash(&self) -> Option<&str> {
        let mut seen = std::collections::HashSet::new();
        self.names().find(|name| !seen.insert(*name))
    }

    fn add(&mut self, name: &str, read: impl Fn(&Row) -> Option<Cell<'_>> + Send + Sync + 'static) {
        self.columns.push((name.to_owned(), Box::new(read)));
    }

    /// Adds a column that release 0.1 did not have. It gives way to a user's column of that name.
    fn add_optional(
        &mut self,
        name: &str,
        read: impl Fn(&Row) -> Option<Cell<'_>> + Send + Sync + 'static,
    ) {
        if self.names().all(|taken| taken != name) {
            self.add(name, read);
        }
    }

    /// Writes only those optional columns that the header of an earlier log has.
    pub fn follow(&mut self, header: &[String]) {
        let optional = self.required..self.columns.len();
        self.unlogged = optional.filter(|&at| !header.contains(&self.columns[at].0)).collect();
    }

    /// All columns, also those that are not written.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|(name, _)| name.as_str())
    }

    /// The cell of the column at this place in [`names`](Self::names).
    pub fn cell<'a>(&self, index: usize, row: &'a Row) -> Cell<'a> {
        self.columns[index].1(row).unwrap_or(Cell::Empty)
    }

    fn logged(&self) -> impl Iterator<Item = usize> {
        (0..self.columns.len()).filter(|at| !self.unlogged.contains(at))
    }

    /// The names of the columns that are written.
    pub fn header(&self) -> impl Iterator<Item = &str> {
        self.logged().map(|at| self.columns[at].0.as_str())
    }

    /// One for each name in the [`header`](Self::header).
    pub fn cells<'a>(&'a self, row: &'a Row) -> impl Iterator<Item = Cell<'a>> {
        self.logged().map(|at| self.cell(at, row))
    }
}

impl Columns for Schema {
    fn number(&self, row: &Row, column: &str) -> Option<f64> {
        match self.columns.iter().find(|(name, _)| name == column)?.1(row)? {
            Cell::Whole(number) => Some(number as f64),
            Cell::Doubts(doubts) => Some(doubts.count().into()),
            Cell::Exact(number) | Cell::Rounded(number, _) => Some(number),
            Cell::Empty | Cell::Text(_) | Cell::Time(_) => None,
        }
    }
}

impl std::fmt::Debug for Schema {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.names()).finish()
    }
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
