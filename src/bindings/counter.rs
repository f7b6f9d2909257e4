//! Counts single images, with results in the columns of the logs.

use std::sync::Arc;

use parking_lot::Mutex;

use super::options::Request;
use super::table::Table;
use crate::count::{Counted, Counter};
use crate::error::Result;
use crate::frame::Image;
use crate::log::{RunShape, Schemas};
use crate::result::Row;
use crate::settings::Settings;
use crate::source::SourceInfo;

pub struct ImageCounter {
    counter: Counter,
    table: Table,
    notices: Arc<Mutex<Vec<String>>>,
}

pub struct Found {
    pub counted: Counted,
    pub table: Table,
}

impl ImageCounter {
    pub fn new(request: &Request) -> Result<Self> {
        let notices = Arc::<Mutex<Vec<String>>>::default();
        let heard = Arc::clone(&notices);
        let counter =
            Counter::with_notices(&request.0, move |text| heard.lock().push(text.into()))?;
        let catalog = counter.plan.catalog();
        let of_one_image = Settings { scene: request.0.scene.clone(), ..Settings::new() };
        let (source, scale) = (&SourceInfo::default(), counter.plan.scale(None));
        let table =
            Table(Schemas::new(&RunShape { settings: &of_one_image, source, catalog, scale }));
        Ok(Self { counter, table, notices })
    }

    pub fn count(&self, image: &Image<'_>) -> Result<Found> {
        Ok(Found { counted: self.counter.count_with_masks(image)?, table: self.table.clone() })
    }

    pub fn device(&self) -> String {
        self.counter.device()
    }

    /// The notices raised since the last call.
    pub fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut self.notices.lock())
    }
}

impl Found {
    /// The row that the image would have as a run's first frame.
    pub fn row(&self) -> Row {
        Row { classes: self.counted.classes.clone(), ..Row::new(0, "".into()) }
    }

    /// The planes, rows and columns of the mask and the labels.
    pub fn shape(&self) -> [usize; 3] {
        let extent = self.counted.program.layout.extent();
        [extent.depth, extent.height, extent.width]
    }
}
