//! Reads objects back from the object log.

use super::table::LogTable;
use crate::error::Result;
use crate::frame::Calibration;
use crate::log::objects::CLASS;
use crate::track::cells::Detection;

/// The places of the measurements that the report and a resumed run need.
pub(crate) struct ObjectReader {
    class: Option<usize>,
    area: usize,
    sum: Option<usize>,
    scaled_size: Option<usize>,
    centre: [Option<usize>; 3],
    centre_um: [Option<usize>; 3],
    bounds: [Option<usize>; 4],
}

impl ObjectReader {
    pub fn new(table: &LogTable) -> Result<Self> {
        let find = |name| table.column_named(name);
        let z = find("z")?.filter(|_| table.is_of_stacks());
        Ok(Self {
            class: table.column(&CLASS)?,
            area: table.needed_column("area", "an object log")?,
            sum: find("sum")?,
            scaled_size: find("area_um2")?.or(find("volume_um3")?),
            centre: [find("x")?, find("y")?, z],
            centre_um: [find("x_um")?, find("y_um")?, find("z_um")?],
            bounds: [find("left")?, find("top")?, find("width")?, find("height")?],
        })
    }

    /// Empty in a run without classes.
    pub fn class(&self, table: &LogTable) -> String {
        self.class.map(|at| table.text(at)).unwrap_or_default()
    }

    /// In pixels, and in square or cubic micrometres.
    pub fn size(&self, table: &LogTable) -> Result<(u64, Option<f64>)> {
        Ok((table.needed_whole(self.area)?, table.decimal_in(self.scaled_size)?))
    }

    /// The object as the tracker saw it, unless a cell is damaged.
    pub fn detection(&self, table: &LogTable) -> Option<Detection> {
        let whole =
            |at: Option<usize>| table.whole(at?).ok()?.and_then(|it| u32::try_from(it).ok());
        let decimal = |at: Option<usize>| table.decimal_in(at).ok()?;
        let ([x, y, z], [left, top, width, height]) =
            (self.centre.map(decimal), self.bounds.map(whole));
        let area = whole(Some(self.area))?;
        Some(Detection {
            centre: [x?, y?, z.unwrap_or(0.0)],
            bounds: [left?, top?, left?.checked_add(width?)?, top?.checked_add(height?)?],
            area,
            brightness: decimal(self.sum).unwrap_or(0.0) / f64::from(area),
        })
    }

    /// Adds what this object's place in micrometres tells about its frame's calibration.
    pub fn learn_scale(&self, table: &LogTable, centre: [f64; 3], scale: &mut Calibration) {
        let unit = |axis: usize| {
            let unit = table.decimal_in(self.centre_um[axis]).ok()?? / centre[axis];
            Some(unit).filter(|it| *it > 0.0 && it.is_finite())
        };
        scale.pixel_size = scale.pixel_size.or(unit(0).zip(unit(1)).map(Into::into));
        scale.plane_spacing = scale.plane_spacing.or(unit(2));
    }
}
