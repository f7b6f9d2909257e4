//! `--when`: an expression over the columns of the count log.

use std::sync::Arc;

use crate::count::plan::Catalog;
use crate::error::{Error, Result};
use crate::expression::Expression;
use crate::result::{Row, Status};
use crate::sink::{Cell, Schema};

pub(super) struct Condition {
    expression: Expression,
    schema: Arc<Schema>,
    /// The columns that it reads, of what may be thousands.
    used: Vec<UsedColumn>,
    /// A place for every column.
    values: Vec<f64>,
}

struct UsedColumn {
    index: usize,
    name: String,
    has_been_empty: bool,
}

impl Condition {
    pub fn new(text: &str, schema: &Arc<Schema>, catalog: &Catalog) -> Result<Self> {
        let names = Vec::from_iter(schema.names());
        let expression = Expression::compile(text, &names)
            .map_err(|why| Error::settings(why).about("--when"))?;
        let uncounted = uncounted_columns(schema, catalog);
        let mut used = Vec::new();
        for (index, &name) in names.iter().enumerate().filter(|(index, _)| expression.uses(*index))
        {
            let why = match name {
                "utc" | "source" | "status" => "is not a number",
                "event" | "signaled" | "recorded" => "is known only afterwards",
                _ if uncounted.iter().any(|column| column == name) => "is empty with --no-objects",
                _ => {
                    used.push(UsedColumn { index, name: name.to_owned(), has_been_empty: false });
                    continue;
                }
            };
            return Err(Error::settings(format!("--when cannot test `{name}`, which {why}")));
        }
        Ok(Self {
            expression,
            schema: Arc::clone(schema),
            used,
            values: vec![f64::NAN; names.len()],
        })
    }

    /// `None` for a frame that was not counted. Sets `notice` the first time that a cell is empty.
    pub fn test(&mut self, row: &Row, notice: &mut Option<String>) -> Option<bool> {
        if row.status != Status::Ok {
            return None;
        }
        for column in &mut self.used {
            let number = as_logged(self.schema.cell(column.index, row));
            if number.is_none() && !std::mem::replace(&mut column.has_been_empty, true) {
                *notice = Some(format!(
                    "`{}` has no number in frame {}: where it has none, no comparison with it in --when holds",
                    column.name, row.frame
                ));
            }
            self.values[column.index] = number.unwrap_or(f64::NAN);
        }
        Some(self.expression.holds(&self.values))
    }
}

/// The number that a reader of the log sees, so that the same test on the log gives the same events.
fn as_logged(cell: Cell<'_>) -> Option<f64> {
    match cell {
        Cell::Doubts(doubts) => Some(doubts.count().into()),
        Cell::Whole(number) => Some(number as f64),
        Cell::Exact(number) => Some(number),
        Cell::Rounded(number, decimals) => format!("{number:.decimals$}").parse().ok(),
        Cell::Text(text) => text.parse().ok(),
        Cell::Empty | Cell::Time(_) => None,
    }
}

/// The columns of objects that belong to classes without any.
fn uncounted_columns(schema: &Schema, catalog: &Catalog) -> Vec<String> {
    let mut columns =
        Vec::from_iter((!catalog.classes[0].has_objects).then(|| "objects".to_owned()));
    for (class, column) in catalog.classes.iter().zip(schema.of_each_class("objects")) {
        if !class.has_objects {
            columns.extend(catalog.regions.iter().map(|region| format!("{column}_{region}")));
            columns.push(column);
        }
    }
    columns
}
