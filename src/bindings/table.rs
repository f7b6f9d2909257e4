//! The values of the logs, as numbers and text.

use crate::log::{Cell, Kind, Schema, Schemas, Subject};
use crate::result::Row;

#[derive(Clone)]
pub struct Table(pub(super) Schemas);

pub enum Column {
    /// -1 where the cell is empty, since 0 is a series or a time point like any other.
    Whole(Vec<i64>),
    /// NaN where the cell is empty.
    Real(Vec<f64>),
    Text(Vec<String>),
}

impl Table {
    pub fn count_columns(&self) -> impl Iterator<Item = (&str, Kind)> {
        names_and_kinds(&self.0.counts)
    }

    pub fn object_columns(&self) -> impl Iterator<Item = (&str, Kind)> {
        names_and_kinds(&self.0.objects)
    }

    /// The row's part of the object log, with all its digits.
    pub fn objects(&self, row: &Row) -> Vec<Column> {
        let mut columns = Vec::from_iter(self.object_columns().map(|(_, kind)| match kind {
            Kind::Whole => Column::Whole(Vec::new()),
            Kind::Real => Column::Real(Vec::new()),
            Kind::Text | Kind::Time => Column::Text(Vec::new()),
        }));
        for counts in &row.classes {
            for object in &counts.measured {
                let cells = self.0.objects.cells(Subject::object(row, counts, object));
                columns.iter_mut().zip(cells).for_each(|(column, cell)| column.push(cell));
            }
        }
        columns
    }
}

fn names_and_kinds(schema: &Schema) -> impl Iterator<Item = (&str, Kind)> {
    schema.logged().map(|column| (column.name.as_str(), column.kind))
}

impl Column {
    fn push(&mut self, cell: Cell<'_>) {
        let number = cell.number().unwrap_or(f64::NAN);
        match (self, cell) {
            (Self::Whole(values), Cell::Empty) => values.push(-1),
            (Self::Whole(values), _) => values.push(number as i64),
            (Self::Real(values), _) => values.push(number),
            (Self::Text(values), Cell::Text(text)) => values.push(text.to_owned()),
            (Self::Text(values), _) => values.push(String::new()),
        }
    }
}
