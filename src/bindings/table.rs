//! The values of the logs, as numbers and text.

use std::time::SystemTime;

use crate::result::Row;
use crate::sink::{Cell, Kind, Schemas};

#[derive(Clone)]
pub struct Table(pub(super) Schemas);

pub enum Value {
    Empty,
    Whole(u64),
    Real(f64),
    Text(String),
    Time(SystemTime),
}

pub enum Column {
    /// -1 where the cell is empty, since 0 is a series or a time point like any other.
    Whole(Vec<i64>),
    /// NaN where the cell is empty.
    Real(Vec<f64>),
    Text(Vec<String>),
}

impl Table {
    pub fn count_columns(&self) -> impl Iterator<Item = (&str, Kind)> {
        self.0.counts.header().zip(self.0.counts.kinds())
    }

    pub fn object_columns(&self) -> impl Iterator<Item = (&str, Kind)> {
        self.0.objects.names().zip(self.0.objects.kinds())
    }

    /// The row of the count log, rounded as it is there.
    pub fn counts<'a>(&'a self, row: &'a Row) -> impl Iterator<Item = Value> {
        self.0.counts.cells(row).map(|cell| match cell {
            Cell::Empty => Value::Empty,
            Cell::Whole(number) => Value::Whole(number),
            Cell::Exact(number) => Value::Real(number),
            Cell::Rounded(number, decimals) => {
                Value::Real(format!("{number:.decimals$}").parse().unwrap_or(number))
            }
            Cell::Text(text) => Value::Text(text.to_owned()),
            Cell::Doubts(doubts) => Value::Text(doubts.to_string()),
            Cell::Time(time) => Value::Time(time),
        })
    }

    /// The row's part of the object log, with all its digits.
    pub fn objects(&self, row: &Row) -> Vec<Column> {
        let mut columns = Vec::from_iter(self.0.objects.kinds().map(|kind| match kind {
            Kind::Whole => Column::Whole(Vec::new()),
            Kind::Real => Column::Real(Vec::new()),
            Kind::Text | Kind::Time => Column::Text(Vec::new()),
        }));
        for counts in &row.classes {
            for object in &counts.measured {
                let cells = self.0.objects.cells(row, &counts.name, object);
                columns.iter_mut().zip(cells).for_each(|(column, cell)| column.push(cell));
            }
        }
        columns
    }
}

impl Column {
    fn push(&mut self, cell: Cell<'_>) {
        let number = match cell {
            Cell::Whole(number) => number as f64,
            Cell::Exact(number) | Cell::Rounded(number, _) => number,
            _ => f64::NAN,
        };
        match (self, cell) {
            (Self::Whole(values), Cell::Empty) => values.push(-1),
            (Self::Whole(values), _) => values.push(number as i64),
            (Self::Real(values), _) => values.push(number),
            (Self::Text(values), Cell::Text(text)) => values.push(text.to_owned()),
            (Self::Text(values), _) => values.push(String::new()),
        }
    }
}
