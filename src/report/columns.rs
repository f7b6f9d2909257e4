//! What a report keeps of each column that the run has counted.

use super::distribution::Numbers;
use super::timeline::Spread;
use crate::error::Result;
use crate::log::counts::{CROSSED_TOTAL, DIVISIONS, EVENT};
use crate::log::read::{CountedColumn, LogTable};
use crate::log::{self, Meaning};

pub(super) struct Column {
    pub name: String,
    pub counted: CountedColumn,
    pub spread: Spread,
    /// Empty for a running total.
    pub numbers: Numbers,
    /// Its place among a timeline's columns, if it is about the whole frame and repeats no other.
    pub plotted: Option<usize>,
}

impl Column {
    /// In the log's order.
    pub fn all(table: &LogTable, remarks: &mut Vec<String>) -> Result<Vec<Self>> {
        let mut places = 0..;
        let column = |counted: CountedColumn| {
            let is_plotted = match counted.definition.of_class {
                Some(_) => counted.region.is_empty() && !counted.is_repeat(),
                None => [&CROSSED_TOTAL, &EVENT, &DIVISIONS].contains(&counted.definition),
            };
            let plotted = is_plotted.then(|| places.next()).flatten();
            Self {
                name: counted.name(),
                counted,
                spread: Spread::NONE,
                numbers: Numbers::default(),
                plotted,
            }
        };
        let is_shown = |it: &CountedColumn| match it.definition.meaning {
            Meaning::Outcome => *it.definition == EVENT,
            meaning => meaning != Meaning::Density,
        };
        Ok(CountedColumn::all(table, remarks)?.into_iter().filter(is_shown).map(column).collect())
    }

    pub fn is(&self, definition: &log::Column) -> bool {
        self.counted.definition == definition
    }

    /// Empty in a run without classes.
    pub fn class(&self) -> &str {
        &self.counted.class
    }

    /// Takes in the value of the table's row, and gives it.
    pub fn read(&mut self, table: &LogTable) -> Result<Option<f64>> {
        let value = self.counted.read(table)?;
        self.spread.add(value);
        value.filter(|_| !self.is(&CROSSED_TOTAL)).inspect(|it| self.numbers.add(*it));
        Ok(value)
    }
}
