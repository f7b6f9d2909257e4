//! The columns that say where a frame lies. All three logs have them.

use super::cell::Kind::{Text, Whole};
use super::cell::{Cell, Kind};
use super::schema::{Column, Content, RunColumn, RunShape};
use crate::location::is_time_field;

pub(crate) const PLATE: Column =
    Column::new("plate", Text, |it| it.location.plate.as_deref().map(Cell::Text))
        .only_if(|run| run.source.has_plates);
pub(crate) const WELL: Column =
    Column::new("well", Text, |it| it.location.label.well.as_deref().map(Cell::Text))
        .only_if(|run| run.source.has_wells);
pub(crate) const SERIES: Column =
    Column::new("series", Whole, |it| Some(Cell::Whole(it.location.axes?.series)))
        .only_if(|run| run.source.has_axes);
pub(crate) const SERIES_NAME: Column =
    Column::new("series_name", Text, |it| it.location.label.name.as_deref().map(Cell::Text))
        .only_if(|run| run.source.has_series_names);
pub(crate) const T: Column = Column::new("t", Whole, |it| Some(Cell::Whole(it.location.axes?.t)))
    .only_if(|run| run.source.has_axes);
pub(crate) const Z: Column = Column::new("z", Whole, |it| Some(Cell::Whole(it.location.axes?.z)))
    .only_if(|run| run.source.has_planes);

/// A field of `--name-pattern` may supply any of these.
pub(crate) const ALL: [&Column; 6] = [&PLATE, &WELL, &SERIES, &SERIES_NAME, &T, &Z];

/// Those of [`ALL`], and then the fields of `--name-pattern`.
pub(crate) fn columns(shape: &RunShape<'_>) -> Vec<RunColumn> {
    let source = shape.source;
    let is_supplied = |own: &RunColumn| {
        // A file's own series and planes would be lost, unless it is only a watched folder's guess.
        let is_kept = [SERIES.name, Z.name].contains(&&*own.name) && source.watched_names.is_none();
        source.fields.contains(&own.name) && !(is_kept && own.applies)
    };
    let own = ALL.into_iter().map(|it| RunColumn::of(it, shape)).filter(|it| !is_supplied(it));
    let fields = source.fields.iter().enumerate().map(|(at, name)| RunColumn {
        name: name.clone(),
        kind: Kind::Text,
        content: Content::Field(at),
        applies: true,
    });
    own.chain(fields).collect()
}

/// Whether a column changes from frame to frame within one position.
pub(crate) fn is_time_or_plane(column: &RunColumn) -> bool {
    is_time_field(&column.name) || column.definition() == Some(&Z)
}
