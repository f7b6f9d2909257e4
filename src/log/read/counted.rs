//! Tells the columns that a run counted from those that a name pattern or a user added.

use std::collections::{BTreeMap, BTreeSet};

use super::table::LogTable;
use crate::error::Result;
use crate::log::counts::{COUNTS, OBJECTS, OF_FRAME, PIXELS, THRESHOLD};
use crate::log::{Column, Kind, Meaning};

/// A column of the count log that the run has filled with numbers.
pub(crate) struct CountedColumn {
    pub definition: &'static Column,
    /// Both are empty where the name has no such part.
    pub class: String,
    pub region: String,
    /// Whether the log has classes. Its plain columns then repeat the first class's.
    pub has_classes: bool,
    pub index: usize,
}

impl CountedColumn {
    /// In the log's order.
    pub fn all(table: &LogTable, remarks: &mut Vec<String>) -> Result<Vec<Self>> {
        let suffixes = Suffixes::of(table);
        let has_classes = !suffixes.classes.is_empty();
        let mut all = Vec::new();
        let mut add = |definition: &'static Column, class: &str, region: &str| -> Result<()> {
            let index = table.column_named(&definition.name_for(class, region))?;
            let index = index.filter(|at| !table.fields().contains(at));
            let (class, region) = (class.to_owned(), region.to_owned());
            all.extend(index.map(|index| Self { definition, class, region, has_classes, index }));
            Ok(())
        };
        for &column in COUNTS.iter().chain(OF_FRAME) {
            if ![Meaning::Plain, Meaning::Text].contains(&column.meaning) {
                add(column, "", "")?;
                let classes = suffixes.classes.iter().filter(|_| column.of_class.is_some());
                classes.clone().try_for_each(|class| add(column, class, ""))?;
            }
        }
        let mut unread = Vec::new();
        for (suffix, quantities) in &suffixes.quantities {
            let columns = SUFFIXED.into_iter().filter(|it| quantities.contains(it.name));
            for column in columns.filter(|_| !suffixes.classes.contains(suffix)) {
                match suffixes.class_and_region(suffix) {
                    Some((class, region)) => add(column, class, region)?,
                    None => unread.push(format!("`{}`", column.name_for(suffix, ""))),
                }
            }
        }
        if !unread.is_empty() {
            remarks.push(format!(
                "left out, as the other columns show no such class or region: {}",
                unread.join(", ")
            ));
        }
        all.sort_by_key(|column| column.index);
        all.dedup_by_key(|column| column.index);
        Ok(all)
    }

    pub fn name(&self) -> String {
        self.definition.name_for(&self.class, &self.region)
    }

    /// Whether it only repeats the column of the first class.
    pub fn is_repeat(&self) -> bool {
        self.has_classes && self.class.is_empty() && self.definition.of_class.is_some()
    }

    /// Its number in the table's row, which was counted.
    pub fn read(&self, table: &LogTable) -> Result<Option<f64>> {
        Ok(match self.definition.kind {
            _ if *self.definition == PIXELS => Some(table.needed_whole(self.index)? as f64),
            Kind::Whole => table.whole(self.index)?.map(|count| count as f64),
            _ => table.decimal(self.index)?,
        })
    }
}

/// The columns by which classes and regions are recognised.
const SUFFIXED: [&Column; 3] = [&PIXELS, &OBJECTS, &THRESHOLD];

/// What follows those in the names of a log's columns.
struct Suffixes {
    quantities: BTreeMap<String, BTreeSet<&'static str>>,
    classes: Vec<String>,
}

impl Suffixes {
    fn of(table: &LogTable) -> Self {
        let is_density = |name: &str| {
            let mut densities = COUNTS.iter().filter(|it| it.meaning == Meaning::Density);
            densities.any(|it| name.to_ascii_lowercase().starts_with(it.name))
        };
        let mut quantities = BTreeMap::<_, BTreeSet<_>>::new();
        let names = table.names().iter().filter(|name| !is_density(name));
        for (start, suffix) in names.filter_map(|name| name.split_once(['_', ' '])) {
            if let Some(column) = SUFFIXED.iter().find(|it| it.name.eq_ignore_ascii_case(start)) {
                quantities.entry(suffix.replace(' ', "_")).or_default().insert(column.name);
            }
        }
        let mut suffixes = Self { quantities, classes: Vec::new() };
        let all = || suffixes.quantities.keys().cloned();
        let of_run = table.run.iter().flat_map(|run| &run.classes).map(|(name, _)| name);
        let mut classes = Vec::from_iter(all().filter(|it| of_run.clone().any(|name| name == it)));
        // Without the run's word: no region has a threshold, and the first class always has one.
        let names = Vec::from_iter(all().filter(|suffix| suffixes.is_name(suffix)));
        if classes.is_empty()
            && names.iter().any(|it| suffixes.quantities[it].contains(THRESHOLD.name))
        {
            classes = names;
        }
        suffixes.classes = classes;
        suffixes
    }

    /// A run writes two columns at least for each class and each region.
    fn has_pair(&self, suffix: &str) -> bool {
        self.quantities.get(suffix).is_some_and(|quantities| quantities.len() >= 2)
    }

    fn is_name(&self, suffix: &str) -> bool {
        is_word(suffix) && self.has_pair(suffix)
    }

    /// For the suffix of a region's column.
    fn class_and_region<'a>(&self, suffix: &'a str) -> Option<(&'a str, &'a str)> {
        let Some((class, region)) = suffix.split_once('_') else {
            return (self.is_name(suffix) && self.classes.is_empty()).then_some(("", suffix));
        };
        let is_region = is_word(region)
            && self.classes.iter().any(|known| known == class)
            && self.classes.iter().all(|class| self.has_pair(&format!("{class}_{region}")));
        is_region.then_some((class, region))
    }
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}
