//! What a report keeps of the object log: the sizes in each class.

use std::path::Path;

use super::distribution::Distribution;
use super::table::LogTable;
use super::timeline::Spread;
use crate::error::Result;
use crate::settings::MOST_CLASSES;
use crate::text::latin_text;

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
    pub fn read(path: &Path, remarks: &mut Vec<String>) -> Result<Self> {
        let mut table = LogTable::open(path)?;
        let area_at = table.needed_column("area", "an object log")?;
        let class_at = table.column("class")?;
        let scaled_at = table.column("area_um2")?.or(table.column("volume_um3")?);
        let mut classes = Vec::<ClassSizes>::new();
        while table.advance(remarks)? {
            let name = latin_text(class_at.map_or(&[], |at| table.bytes(at)));
            let place = classes.iter().position(|class| class.name == name);
            if place.is_none() {
                if classes.len() == MOST_CLASSES {
                    return Err(table.fault(format!("no run has more than {MOST_CLASSES} classes")));
                }
                let (pixels, scaled) = (Distribution::default(), Spread::NONE);
                classes.push(ClassSizes { name, pixels, scaled });
            }
            let place = place.unwrap_or(classes.len() - 1);
            classes[place].pixels.add(table.needed_whole(area_at)?);
            classes[place].scaled.add(scaled_at.map_or(Ok(None), |at| table.decimal(at))?);
        }
        Ok(Self { classes, is_volume: table.column("depth")?.is_some() })
    }

    pub fn objects(&self) -> u64 {
        self.classes.iter().map(|class| class.pixels.count()).sum()
    }
}
