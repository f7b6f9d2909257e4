//! What a report keeps of the object log: the sizes in each class.

use std::path::Path;

use super::distribution::Distribution;
use super::timeline::Spread;
use crate::error::Result;
use crate::log::counts::FRAME;
use crate::log::read::{LogTable, ObjectReader, Recounts};
use crate::settings::MOST_CLASSES;

pub(super) struct Sizes {
    pub classes: Vec<ClassSizes>,
    pub is_volume: bool,
}

pub(super) struct ClassSizes {
    /// Empty in a run without classes.
    pub name: String,
    pub pixels: Distribution,
    /// In square or cubic micrometres, where the size of a pixel is known.
    pub scaled: Spread,
}

impl Sizes {
    /// `recounts` are those of the count log.
    pub fn read(path: &Path, recounts: &Recounts, remarks: &mut Vec<String>) -> Result<Self> {
        let mut table = LogTable::open(path)?;
        let (objects, frame_at) = (ObjectReader::new(&table)?, table.column(&FRAME)?);
        let mut classes = Vec::<ClassSizes>::new();
        while table.advance(remarks)? {
            if table.whole_in(frame_at)?.is_some_and(|frame| recounts.has_replaced(frame)) {
                continue;
            }
            let (name, (pixels, scaled)) = (objects.class(&table), objects.size(&table)?);
            let place = classes.iter().position(|class| class.name == name);
            if place.is_none() {
                if classes.len() == MOST_CLASSES {
                    return Err(table.fault(format!("no run has more than {MOST_CLASSES} classes")));
                }
                let (pixels, scaled) = (Distribution::default(), Spread::NONE);
                classes.push(ClassSizes { name, pixels, scaled });
            }
            let place = place.unwrap_or(classes.len() - 1);
            classes[place].pixels.add(pixels);
            classes[place].scaled.add(scaled);
        }
        Ok(Self { classes, is_volume: table.is_of_stacks() })
    }

    pub fn objects(&self) -> u64 {
        self.classes.iter().map(|class| class.pixels.count()).sum()
    }
}
