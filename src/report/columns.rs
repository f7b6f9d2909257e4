//! Tells the columns that a run counted from those that a name pattern or a user added.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::distribution::Numbers;
use super::table::LogTable;
use super::timeline::Spread;
use crate::error::Result;

/// The quantities that classes and regions have columns of.
const SUFFIXED: [&str; 3] = ["pixels", "objects", "threshold"];

/// A column of numbers that were counted.
pub(super) struct Column {
    pub name: String,
    /// `pixels` for `pixels_nuclei_A1`.
    pub quantity: &'static str,
    pub spread: Spread,
    /// Empty for a running total.
    pub numbers: Numbers,
    /// Its place among a timeline's columns, if it is about the whole frame and repeats no other.
    pub plotted: Option<usize>,
    pub index: usize,
}

impl Column {
    /// In the log's order.
    pub fn all(table: &LogTable, remarks: &mut Vec<String>) -> Result<Vec<Self>> {
        let suffixes = Suffixes::of(table.names());
        // Without classes, a suffix is a region. With them, the plain columns are the first class's.
        let has_classes = !suffixes.classes.is_empty();
        let mut columns = Vec::new();
        let mut add = |name: String, quantity, index: Option<usize>, is_plotted: bool| {
            let (spread, plotted) = (Spread::NONE, is_plotted.then_some(0));
            columns.extend(index.map(|index| Self {
                name,
                quantity,
                spread,
                numbers: Numbers::default(),
                plotted,
                index,
            }));
        };
        for quantity in SUFFIXED {
            add(quantity.into(), quantity, table.column(quantity)?, !has_classes);
        }
        for quantity in ["crossed", "crossed_total", "event", "divisions", "appeared", "vanished"] {
            add(
                quantity.into(),
                quantity,
                optional_column(table, quantity)?,
                ["crossed_total", "event", "divisions"].contains(&quantity),
            );
        }
        let mut unread = Vec::new();
        for (suffix, quantities) in &suffixes.quantities {
            for &quantity in quantities {
                let name = format!("{quantity}_{suffix}");
                if suffixes.is_class_or_region(suffix) {
                    let index = table.column(&name)?;
                    add(name, quantity, index, suffixes.classes.contains(suffix));
                } else {
                    unread.push(format!("`{name}`"));
                }
            }
        }
        if !unread.is_empty() {
            remarks.push(format!(
                "left out, as the other columns show no such class or region: {}",
                unread.join(", ")
            ));
        }
        columns.sort_by_key(|column| column.index);
        let plotted = columns.iter_mut().filter_map(|column| column.plotted.as_mut());
        plotted.enumerate().for_each(|(place, plotted)| *plotted = place);
        Ok(columns)
    }

    /// Its class, for a column that is plotted. Empty in a run without classes.
    pub fn class(&self) -> &str {
        self.name.get(self.quantity.len() + 1..).unwrap_or_default()
    }

    /// Takes in the value of the table's row, and gives it.
    pub fn read(&mut self, table: &LogTable) -> Result<Option<f64>> {
        let value = match self.quantity {
            "threshold" => table.decimal(self.index)?,
            "pixels" => Some(table.needed_whole(self.index)? as f64),
            _ => table.whole(self.index)?.map(|count| count as f64),
        };
        self.spread.add(value);
        value.filter(|_| self.quantity != "crossed_total").inspect(|it| self.numbers.add(*it));
        Ok(value)
    }
}

/// Finds a column that only some runs write. One of this name between `source` and `status` is a
/// field of `--name-pattern` instead, and is passed over.
pub(super) fn optional_column(table: &LogTable, name: &str) -> Result<Option<usize>> {
    let fields = field_columns(table);
    Ok(table.column(name)?.filter(|at| !fields.contains(at)))
}

/// The places of `series`, `t`, `z` and the fields of `--name-pattern`, unless columns were moved.
pub(super) fn field_columns(table: &LogTable) -> Range<usize> {
    let place_of = |run: [&str; 4]| table.names().windows(4).position(|names| names == run);
    let start = place_of(["frame", "time_s", "utc", "source"]).map(|at| at + 4);
    let ends = start.zip(place_of(["status", "pixels", "objects", "threshold"]));
    ends.map_or(0..0, |(start, end)| start..end)
}

/// What follows `pixels_`, `objects_` and `threshold_` in the names of a log's columns.
struct Suffixes {
    quantities: BTreeMap<String, BTreeSet<&'static str>>,
    classes: Vec<String>,
}

impl Suffixes {
    fn of(names: &[String]) -> Self {
        let mut quantities = BTreeMap::<_, BTreeSet<_>>::new();
        for (start, suffix) in names
            .iter()
            .filter(|name| !is_density(name))
            .filter_map(|name| name.split_once(['_', ' ']))
        {
            if let Some(quantity) = SUFFIXED.into_iter().find(|it| it.eq_ignore_ascii_case(start)) {
                quantities.entry(suffix.replace(' ', "_")).or_default().insert(quantity);
            }
        }
        let mut suffixes = Self { quantities, classes: Vec::new() };
        let all = suffixes.quantities.keys();
        let names = Vec::from_iter(all.filter(|suffix| suffixes.is_name(suffix)).cloned());
        // No region has a threshold, and the first class always has.
        if names.iter().any(|name| suffixes.quantities[name].contains("threshold")) {
            suffixes.classes = names;
        }
        suffixes
    }

    /// A run writes two columns at least for each class and each region.
    fn has_pair(&self, suffix: &str) -> bool {
        self.quantities.get(suffix).is_some_and(|quantities| quantities.len() >= 2)
    }

    fn is_name(&self, suffix: &str) -> bool {
        is_word(suffix) && self.has_pair(suffix)
    }

    fn is_class_or_region(&self, suffix: &str) -> bool {
        let Some((class, region)) = suffix.split_once('_') else { return self.is_name(suffix) };
        is_word(region)
            && self.classes.iter().any(|known| known == class)
            && self.classes.iter().all(|class| self.has_pair(&format!("{class}_{region}")))
    }
}

/// Such as `objects_per_ml` and `objects_per_mm2_live`.
pub(super) fn is_density(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["objects_per_mm2", "objects_per_ml"].iter().any(|it| name.starts_with(it))
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}
