//! Counts single images, with results in the columns of the logs.

use super::options::Request;
use super::table::Table;
use crate::count::{Counted, Counter};
use crate::error::Result;
use crate::frame::Image;
use crate::log::{RunShape, Schemas, Subject, counts};
use crate::result::{Row, Value};
use crate::settings::Settings;
use crate::source::SourceInfo;

pub struct ImageCounter {
    pub counter: Counter,
    table: Table,
}

pub struct Found {
    pub counted: Counted,
    pub table: Table,
}

impl ImageCounter {
    pub fn new(request: &Request) -> Result<Self> {
        let counter = Counter::new(&request.0)?;
        let catalog = counter.plan.catalog();
        let of_one_image = Settings { scene: request.0.scene.clone(), ..Settings::new() };
        let (source, scale) = (&SourceInfo::default(), counter.plan.scale(None));
        let table =
            Table(Schemas::new(&RunShape { settings: &of_one_image, source, catalog, scale }));
        Ok(Self { counter, table })
    }

    pub fn count(&self, image: &Image<'_>) -> Result<Found> {
        Ok(Found { counted: self.counter.count_with_masks(image)?, table: self.table.clone() })
    }
}

impl Found {
    /// The row that the image would have as a run's first frame.
    pub fn row(&self) -> Row {
        Row { classes: self.counted.classes.clone(), ..Row::new(0, "".into()) }
    }

    /// The cells of the count log that are about the image itself, and not about a run.
    pub fn counts(&self) -> Vec<(&str, Value)> {
        let (row, columns) = (self.row(), self.table.0.counts.logged());
        let of_image = columns.filter(|it| it.definition().is_some_and(counts::is_about_the_image));
        of_image.map(|it| (it.name.as_str(), it.cell(Subject::frame(&row)).value())).collect()
    }
}
