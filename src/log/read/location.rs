//! Reads back where each row's frame lies.

use std::sync::Arc;

use super::table::LogTable;
use crate::error::Result;
use crate::location::{Axes, FileKind, Location, SeriesLabel, file_of};
use crate::log::Column;
use crate::log::counts::SOURCE;
use crate::log::location::{PLATE, SERIES, SERIES_NAME, T, WELL, Z};

pub(crate) struct LocationReader {
    source: Option<usize>,
    /// These three may be fields too.
    pub plate: Option<usize>,
    pub well: Option<usize>,
    series_name: Option<usize>,
    /// `series`, `t` and `z`, where they are the file's own.
    axes: [Option<usize>; 3],
    fields: Vec<(Arc<str>, usize)>,
}

impl LocationReader {
    pub fn new(table: &LogTable) -> Result<Self> {
        let mut fields = table.fields().to_vec();
        let mut axis = |column: &Column| -> Result<_> {
            let at = table.own_column(column)?;
            // In the object log of stacks, `z` is the object's own.
            let at = at.filter(|_| *column != Z || !table.is_of_stacks());
            // Without a run file, a field may pass for an axis. Its text may then be no number.
            fields.extend(at.filter(|_| table.run.is_none() && *column != SERIES));
            Ok(at)
        };
        let axes = [axis(&SERIES)?, axis(&T)?, axis(&Z)?];
        Ok(Self {
            source: table.column(&SOURCE)?,
            plate: table.column(&PLATE)?,
            well: table.column(&WELL)?,
            series_name: table.column(&SERIES_NAME)?,
            axes,
            fields: fields.into_iter().map(|at| (table.names()[at].as_str().into(), at)).collect(),
        })
    }

    /// The `source` and the location of the table's row.
    pub fn read(&self, table: &LogTable) -> (String, Location) {
        let text = |at: Option<usize>| at.map(|at| table.text(at)).filter(|it| !it.is_empty());
        let source = text(self.source).unwrap_or_default();
        let [series, t, z] = self.axes.map(|at| table.whole(at?).ok()?);
        // A file's own axes come with its series.
        let is_own_axis = |at: usize| series.is_some() && self.axes.contains(&Some(at));
        let fields = self.fields.iter().filter(|(_, at)| !is_own_axis(*at));
        let fields = fields.filter_map(|(name, at)| Some((name.clone(), text(Some(*at))?.into())));
        let location = Location {
            axes: series.map(|series| Axes { series, t: t.unwrap_or(0), z: z.unwrap_or(0) }),
            label: SeriesLabel::new(text(self.series_name).as_deref(), text(self.well).as_deref()),
            plate: text(self.plate).map(Arc::from),
            fields: fields.collect(),
            file: if file_of(&source) == source { FileKind::Still } else { FileKind::Unknown },
        };
        (source, location)
    }
}
