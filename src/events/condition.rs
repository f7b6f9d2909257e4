//! `--when`: an expression over the columns of the count log.

use crate::count::plan::Catalog;
use crate::error::{Error, Result};
use crate::expression::Expression;
use crate::log::{Cell, Meaning, RunColumn, Schema, Subject};
use crate::result::{Row, Status};

pub(super) struct Condition {
    expression: Expression,
    /// The columns that it reads, of what may be thousands.
    used: Vec<UsedColumn>,
    /// A place for every column.
    values: Vec<f64>,
}

struct UsedColumn {
    index: usize,
    column: RunColumn,
    has_been_empty: bool,
}

impl Condition {
    pub fn new(text: &str, schema: &Schema, catalog: &Catalog) -> Result<Self> {
        let columns = Vec::from_iter(schema.available());
        let names = Vec::from_iter(columns.iter().map(|column| column.name.as_str()));
        let expression = Expression::compile(text, &names)
            .map_err(|why| Error::settings(why).about("--when"))?;
        let mut used = Vec::new();
        for (index, column) in
            columns.into_iter().enumerate().filter(|(at, _)| expression.uses(*at))
        {
            let has_objects = column.class().is_none_or(|class| catalog.classes[class].has_objects);
            let why = match column.definition().map(|it| it.meaning) {
                Some(Meaning::Text) => "is not a number",
                Some(Meaning::Outcome) => "is known only afterwards",
                Some(Meaning::Objects) if !has_objects => "is empty with --no-objects",
                _ => {
                    used.push(UsedColumn { index, column: column.clone(), has_been_empty: false });
                    continue;
                }
            };
            return Err(Error::settings(format!(
                "--when cannot test `{}`, which {why}",
                column.name
            )));
        }
        Ok(Self { expression, used, values: vec![f64::NAN; names.len()] })
    }

    /// `None` for a frame that was not counted. Sets `notice` the first time that a cell is empty.
    pub fn test(&mut self, row: &Row, notice: &mut Option<String>) -> Option<bool> {
        if row.status != Status::Ok {
            return None;
        }
        for used in &mut self.used {
            let number = as_logged(used.column.cell(Subject::frame(row)));
            if number.is_none() && !std::mem::replace(&mut used.has_been_empty, true) {
                *notice = Some(format!(
                    "`{}` has no number in frame {}: where it has none, no comparison with it in --when holds",
                    used.column.name, row.frame
                ));
            }
            self.values[used.index] = number.unwrap_or(f64::NAN);
        }
        Some(self.expression.holds(&self.values))
    }
}

/// The number that a reader of the log sees, so that the same test on the log gives the same events.
fn as_logged(cell: Cell<'_>) -> Option<f64> {
    match cell {
        Cell::Rounded(number, decimals) => format!("{number:.decimals$}").parse().ok(),
        Cell::Text(text) => text.parse().ok(),
        other => other.number(),
    }
}
