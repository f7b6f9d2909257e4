//! Reads what each well of a plate holds: from a table with a column `well`, or from grids shaped
//! like the plate.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::{WellName, folded};
use crate::error::{Error, Result};
use crate::log::read::csv_reader;
use crate::report::well::{PLATE_SHAPES, Well, row_of};
use crate::text::read_text;

const MOST_BYTES: u64 = 16 << 20;
const WELL_HEADINGS: [&str; 6] =
    ["well", "wells", "well_id", "wellid", "well_name", "well_position"];
/// What a grid is called where nothing else names it.
const GRID_NAME: &str = "condition";

/// A line's number, and its cells without the empty ones at the end.
type Line = (u64, Vec<String>);

#[derive(Default)]
pub(super) struct PlateMap {
    pub columns: Vec<String>,
    /// The cells of each well; and of each plate, if a table has such a column.
    pub wells: HashMap<(Option<String>, WellName), Vec<String>>,
    pub has_plates: bool,
    pub is_one_grid: bool,
}

impl PlateMap {
    pub fn read(path: &Path) -> Result<Self> {
        // With one more line ending, a quote that is never closed always takes one in.
        let text = read_text(path, MOST_BYTES)? + "\n";
        // Commas come late, since beside another mark they are decimal commas or part of a name.
        let readings = b"\t;|, ".iter().map(|&separator| (separator, lines(&text, separator)));
        let map = readings.filter_map(|(separator, lines)| {
            let map = Self::table(&lines)
                .or_else(|| Self::grids(&lines))
                .or_else(|| Self::bare_grid(&lines).filter(|_| separator != b' '))?;
            Some(check_quotes(&text, separator).and(map))
        });
        let neither = "expected a table with a column `well`, or a grid with the plate's column numbers \
                       above it and its row letters on the left";
        map.into_iter()
            .next()
            .unwrap_or_else(|| check_quotes(&text, b',').and(Err(neither.into())))
            .and_then(Self::with_clear_doses)
            .map_err(|why| Error::settings(why).about(path.display()))
    }

    /// Refuses a dose such as `1.000` beside `1` or `1000`, since it may be either.
    fn with_clear_doses(self) -> Result<Self, String> {
        let mut spellings = HashMap::<_, &str>::new();
        for (column, cell) in self.wells.values().flat_map(|cells| cells.iter().enumerate()) {
            let (number, unit) = split_dose(cell);
            let Some(value) = decimal_of(number).filter(|_| may_have_thousands(number)) else {
                continue;
            };
            for value in [value, value * 1000.0] {
                spellings.insert((column, format!("{value}{}", folded(unit))), cell);
            }
        }
        for (column, cell) in self.wells.values().flat_map(|cells| cells.iter().enumerate()) {
            let other = spellings.get(&(column, condition_key(cell)));
            if let Some(other) = other.filter(|_| !may_have_thousands(split_dose(cell).0)) {
                return Err(format!(
                    "`{other}` may or may not be the same as `{cell}`: write both in the same way"
                ));
            }
        }
        Ok(self)
    }

    /// As a map of several plates does.
    pub fn has_a_well_twice(&self) -> bool {
        HashSet::<_>::from_iter(self.wells.keys().map(|(_, well)| well)).len() < self.wells.len()
    }

    fn table(lines: &[Line]) -> Option<Result<Self, String>> {
        let is_well = |cell: &String| WELL_HEADINGS.contains(&&*folded(cell));
        let first_well = |(at, (_, header)): (usize, &Line)| {
            let well_at = header
                .iter()
                .position(is_well)
                .filter(|_| header.iter().filter(|it| !it.is_empty()).count() > 1)?;
            // A grid may have that word in its corner, and a title among its words.
            let is_named = |(_, cells): &Line| {
                cells.get(well_at).is_some_and(|it| it.contains(char::is_numeric))
            };
            // A row of units may come first.
            let first_row = at + 1 + lines[at + 1..].iter().take(2).position(is_named)?;
            let is_in_grid = row_letters(&lines[at + 1].1).is_some_and(|it| it.0 == well_at);
            (!is_in_grid).then_some((at, first_row, well_at))
        };
        let (at, first_row, well_at) = lines
            .iter()
            .enumerate()
            .filter_map(first_well)
            .min_by_key(|&(at, first, _)| (first, first - at))?;
        let (header, rows) = (&lines[at].1, &lines[first_row..]);
        let plate_at = header.iter().position(|it| folded(it) == "plate");
        let mut map =
            Self { columns: header.clone(), has_plates: plate_at.is_some(), ..Self::default() };
        let mut add = |(number, cells): &Line| {
            if cells.len() > header.len() {
                return Err(format!(
                    "line {number} has {} cells, and the header {}",
                    cells.len(),
                    header.len()
                ));
            }
            let mut cells = cells.clone();
            cells.resize(header.len(), String::new());
            let name = std::mem::take(&mut cells[well_at]);
            if name.is_empty() {
                return Err(format!("line {number} names no well"));
            }
            let key = (plate_at.map(|at| folded(&cells[at])), WellName::of(&name));
            match map.wells.insert(key, cells.clone()) {
                Some(other)
                    if !other
                        .iter()
                        .map(|it| condition_key(it))
                        .eq(cells.iter().map(|it| condition_key(it))) =>
                {
                    Err(format!("line {number}: {name} has another line too, with other contents"))
                }
                _ => Ok(()),
            }
        };
        let read = rows.iter().filter(|(_, cells)| cells != header).try_for_each(&mut add);
        Some(read.map(|()| map))
    }

    /// Each grid is a column of the map, which its corner names, or else a title above it.
    fn grids(lines: &[Line]) -> Option<Result<Self, String>> {
        let (mut map, mut at) = (Self::default(), 0);
        while at < lines.len() {
            let (header, below) = (&lines[at].1, &lines[at + 1..]);
            at += 1;
            let Some((letters_at, _)) = below.first().and_then(|(_, cells)| row_letters(cells))
            else {
                continue;
            };
            let rows = Vec::from_iter(below.iter().map_while(|(number, cells)| {
                row_letters(cells)
                    .filter(|it| it.0 == letters_at)
                    .map(|(_, row)| (number, row, &cells[letters_at + 1..]))
            }));
            let Some((corner, numbers)) = column_numbers(header, letters_at) else { continue };
            let title = at
                .checked_sub(2)
                .map(|above| &lines[above].1)
                .filter(|it| row_letters(it).is_none());
            let name = corner.filter(|it| !it.is_empty()).or(title.and_then(|it| it.last()));
            map.columns.push(name.map_or(GRID_NAME, String::as_str).to_owned());
            at += rows.len();
            if let Some((number, cells)) =
                lines.get(at).filter(|it| is_unclear_row(&it.1, letters_at))
            {
                return Some(Err(format!(
                    "line {number}: `{}` is no row: rows are A to Z and AA to AF, or Aa to Hd",
                    cells[letters_at]
                )));
            }
            for (number, row, cells) in rows {
                if cells.len() > numbers.len() {
                    return Some(Err(format!(
                        "line {number} has more cells than the grid has columns"
                    )));
                }
                for (&column, cell) in numbers.iter().zip(cells) {
                    if let Err(why) = map.set(Well { row, column }, cell) {
                        return Some(Err(format!("line {number}: {why}")));
                    }
                }
            }
        }
        map.is_one_grid = map.columns.len() == 1;
        (!map.columns.is_empty()).then_some(Ok(map))
    }

    /// A whole plate with no numbers above it, and perhaps no letters beside it.
    fn bare_grid(lines: &[Line]) -> Option<Result<Self, String>> {
        let rows = Vec::from_iter(
            lines.iter().map(|(_, cells)| &cells[..]).skip_while(|cells| cells.len() < 2),
        );
        let has_letters =
            rows.iter().zip(1..).all(|(cells, row)| row_letters(cells) == Some((0, row)));
        let rows = Vec::from_iter(rows.iter().map(|cells| &cells[usize::from(has_letters)..]));
        let shape = (rows.len() as u32, rows.iter().map(|cells| cells.len()).max()? as u32);
        // A small table could have the shape of a small plate by chance.
        PLATE_SHAPES.iter().find(|&&it| it == shape && (has_letters || it.0 >= 8))?;
        let mut map =
            Self { columns: vec![GRID_NAME.into()], is_one_grid: true, ..Self::default() };
        for (cells, row) in rows.into_iter().zip(1..) {
            cells
                .iter()
                .zip(1..)
                .try_for_each(|(cell, column)| map.set(Well { row, column }, cell))
                .ok()?;
        }
        Some(Ok(map))
    }

    /// In the latest column.
    fn set(&mut self, well: Well, cell: &str) -> Result<(), String> {
        if !cell.is_empty() {
            let cells = self.wells.entry((None, WellName::Place(well))).or_default();
            if cells.len() == self.columns.len() {
                return Err(format!("{well} comes twice in one grid"));
            }
            cells.resize(self.columns.len() - 1, String::new());
            cells.push(cell.to_owned());
        }
        Ok(())
    }
}

/// What two cells of a map share if they name the same condition. `10` and `10.0` are one dose, and so
/// are `0,5 µM` and `0.50 µM`.
pub(super) fn condition_key(cell: &str) -> String {
    let (number, unit) = split_dose(cell);
    decimal_of(number).map_or_else(|| folded(cell), |value| format!("{value}{}", folded(unit)))
}

/// The number that a cell starts with, and the rest.
fn split_dose(cell: &str) -> (&str, &str) {
    let end = cell.find(|it: char| !it.is_ascii_digit() && !".,".contains(it));
    if decimal_of(cell).is_some() { (cell, "") } else { cell.split_at(end.unwrap_or(cell.len())) }
}

/// Long numbers are identifiers, whose last digits a float would lose.
fn decimal_of(number: &str) -> Option<f64> {
    number.replace(',', ".").parse().ok().filter(|it: &f64| it.is_finite() && number.len() < 16)
}

fn may_have_thousands(number: &str) -> bool {
    let parts = number.split_once(['.', ',']);
    parts
        .is_some_and(|(whole, rest)| rest.len() == 3 && whole.len() <= 3 && !whole.starts_with('0'))
}

/// Refuses a quote that has taken in the end of the file, or further rows of the map.
fn check_quotes(text: &str, separator: u8) -> Result<(), String> {
    let is_row = |line: &str| {
        let cells =
            Vec::from_iter(line.split(char::from(separator)).map(|it| it.trim().to_owned()));
        cells.len() > 1
            && (row_letters(&cells).is_some() || cells.iter().any(|it| Well::parse(it).is_some()))
    };
    let mut records =
        csv_reader(text.as_bytes(), separator).into_records().map_while(Result::ok).peekable();
    while let Some(record) = records.next() {
        let runs_to_the_end = records.peek().is_none() && record.as_slice().ends_with('\n');
        if runs_to_the_end || record.iter().any(|cell| cell.lines().skip(1).any(is_row)) {
            let line = record.position().map_or(0, csv::Position::line);
            return Err(format!(
                "line {line}: a quote (\") is not closed before the end of the line"
            ));
        }
    }
    Ok(())
}

/// Whether a line below a grid goes on with letters such as `BA`, which leave unclear what `AA` was.
fn is_unclear_row(cells: &[String], letters_at: usize) -> bool {
    let letters = cells.get(letters_at).filter(|_| cells.len() > letters_at + 1);
    letters.is_some_and(|it| it.len() == 2 && it.bytes().all(|byte| byte.is_ascii_alphabetic()))
        && column_numbers(cells, letters_at).is_none()
}

/// Without those that are blank. A space as the separator stands for any number of them.
fn lines(text: &str, separator: u8) -> Vec<Line> {
    let records = csv_reader(text.as_bytes(), separator).into_records().map_while(Result::ok);
    let line = |record: csv::StringRecord| {
        let cells = record
            .iter()
            .map(|it| it.trim().to_owned())
            .filter(|it| separator != b' ' || !it.is_empty());
        let mut cells = Vec::from_iter(cells);
        cells.truncate(cells.iter().rposition(|it| !it.is_empty())? + 1);
        Some((record.position()?.line(), cells))
    };
    records.filter_map(line).collect()
}

/// Where a line has the letters of a row, if it starts with them, and that row.
fn row_letters(cells: &[String]) -> Option<(usize, u32)> {
    let at = cells.iter().position(|it| !it.is_empty())?;
    Some((at, row_of(&cells[at])?))
}

/// A grid's corner and its columns, if `header` is numbers that rise by one. R writes no corner.
fn column_numbers(header: &[String], letters_at: usize) -> Option<(Option<&String>, Vec<u32>)> {
    let number = |cell: &String| {
        cell.trim_start_matches(['X', 'V']).parse::<u32>().ok().filter(|it| (1..=48).contains(it))
    };
    let numbers_from = |start: usize| {
        let numbers = header.get(start..)?.iter().map(number).collect::<Option<Vec<_>>>()?;
        (!numbers.is_empty() && numbers.windows(2).all(|it| it[1] == it[0] + 1)).then_some(numbers)
    };
    match numbers_from(letters_at) {
        Some(numbers) => Some((None, numbers)),
        None => Some((header.get(letters_at), numbers_from(letters_at + 1)?)),
    }
}
