//! Counts single images, with results in the columns of the logs.

use std::path::Path;

use super::options::Request;
use super::table::Table;
use crate::count::{Counted, Counter};
use crate::error::{Error, Result};
use crate::frame::{Frame, Image, Loan};
use crate::loader::GivenImages;
use crate::log::{RunShape, Schemas, Subject, counts};
use crate::result::{Row, Value};
use crate::save::overlay_png;
use crate::settings::Settings;
use crate::source::{ImageFile, SourceInfo};

pub struct ImageCounter {
    pub counter: Counter,
    settings: Settings,
    table: Table,
}

pub struct Found {
    pub counted: Counted,
    pub table: Table,
    frame: Frame,
}

impl ImageCounter {
    /// `images` stand in for the files of these names.
    pub fn new(request: &Request, images: GivenImages) -> Result<Self> {
        let counter = Counter::with_images(&request.settings, images)?;
        let catalog = counter.plan.catalog();
        let of_one_image = Settings { scene: request.settings.scene.clone(), ..Settings::new() };
        let (source, scale) = (&SourceInfo::default(), counter.plan.scale(None));
        let table =
            Table(Schemas::new(&RunShape { settings: &of_one_image, source, catalog, scale }));
        Ok(Self { counter, settings: request.settings.clone(), table })
    }

    pub fn count(&self, image: &Image<'_>) -> Result<Found> {
        self.count_frame(self.counter.copy(image)?)
    }

    /// Refuses a file that has several frames.
    pub fn count_file(&self, path: &Path) -> Result<Found> {
        let mut file = ImageFile::open(path, &self.settings)?;
        let frames = (file.next(), file.next());
        self.counter.notices.lock().extend(file.take_notices());
        match frames {
            (Some(frame), None) => {
                self.count_frame(frame.map_err(|why| why.about(path.display()))?)
            }
            _ => {
                Err(Error::settings("it does not hold just one image: count its frames with `run`")
                    .about(path.display()))
            }
        }
    }

    fn count_frame(&self, frame: Frame) -> Result<Found> {
        Ok(Found {
            counted: self.counter.count_frame_with_masks(&frame)?,
            table: self.table.clone(),
            frame,
        })
    }
}

/// A copy of an image, for [`ImageCounter::new`].
pub fn frame_of(image: &Image<'_>) -> Result<Frame> {
    image.copy_into(Loan::unpooled())
}

impl Found {
    /// The image with a class's outlines, as a PNG file. A stack shows its middle plane.
    pub fn picture(&self, class: usize) -> Result<Vec<u8>> {
        overlay_png(&self.frame, &self.counted, class)
    }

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
