//! Settings, checked once and compiled into steps.

mod class;
mod color_list;
mod color_table;
mod correction;
mod formula;
mod morphology;
mod program;
mod rule;
mod step;
mod threshold;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use class::Class;
pub(crate) use color_table::ColorTable;
#[cfg(test)]
pub(crate) use morphology::spans;
pub(crate) use program::*;
pub(crate) use step::*;
pub(crate) use threshold::AutoThreshold;

use crate::error::{Error, Result};
use crate::frame::{Frame, Layout, Window};
use crate::notice::Notices;
use crate::settings::{Channel, SaveStep, Settings};

/// Reads an image that a setting names, with this channel in it if it has several.
pub(crate) type LoadImage<'a> = &'a dyn Fn(&Path, Option<&Channel>) -> Result<Frame>;

/// What is done with every frame of a run, whatever its layout. Any thread may use it.
pub(crate) struct Plan {
    classes: Vec<Class>,
    roi: Option<Window>,
    pixel_size: Option<f64>,
    wants: Wants,
    notices: Notices,
    /// Frames rarely change their layout, so one program is kept.
    latest: Mutex<Option<Arc<Program>>>,
}

/// What the run needs of each frame, beyond its counts.
struct Wants {
    saved: Vec<SaveStep>,
    verify: bool,
    /// Each object's intensities and outline.
    measurements: bool,
}

impl Wants {
    /// Whether the host needs to know which pixels are in which object.
    fn shapes(&self) -> bool {
        let draws_objects =
            self.saved.iter().any(|step| matches!(step, SaveStep::Labels | SaveStep::Overlay));
        self.verify || self.measurements || draws_objects
    }
}

impl Plan {
    pub fn new(settings: &Settings, load: LoadImage<'_>, notices: &Notices) -> Result<Self> {
        let wants = Wants {
            saved: settings.output.saved_steps()?,
            verify: settings.engine.verify == Some(true),
            measurements: settings.output.objects_csv.is_some(),
        };
        let classes = vec![Class::new(&settings.counting, &wants, load, notices)?];
        Ok(Self {
            classes,
            roi: settings.scene.roi,
            pixel_size: settings.scene.pixel_size.map(|size| size.0),
            wants,
            notices: notices.clone(),
            latest: Mutex::default(),
        })
    }

    /// A pixel's width and height in micrometres: as the user says, or else as the frame does.
    pub fn pixel_size(&self, layout: Option<&Layout>) -> Option<[f64; 2]> {
        self.pixel_size.map(|side| [side; 2]).or_else(|| layout?.calibration.pixel_size)
    }

    /// Whether finishing a frame is more than a few sums, and may need its pixels.
    pub fn needs_shapes(&self) -> bool {
        !self.wants.saved.is_empty()
            || self.wants.shapes()
            || self.classes.iter().any(Class::splits)
    }

    /// The steps for frames of this layout, or why the settings do not suit them.
    pub fn program(&self, layout: &Layout) -> Result<Arc<Program>> {
        let mut latest = self.latest.lock();
        if let Some(program) = latest.as_ref().filter(|program| program.layout == *layout) {
            return Ok(Arc::clone(program));
        }
        let window = self.roi.unwrap_or(layout.whole());
        if window.left + window.width > layout.width || window.top + window.height > layout.height {
            return Err(Error::settings(format!(
                "--roi {window} reaches outside the frame of {}x{}",
                layout.width, layout.height
            )));
        }
        let chains = self
            .classes
            .iter()
            .map(|class| class.chain(layout, &window, &self.wants, &self.notices));
        let program = Program {
            layout: layout.clone(),
            window,
            pixel_size: self.pixel_size(Some(layout)),
            chains: chains.collect::<Result<_>>()?,
        };
        Ok(Arc::clone(latest.insert(program.into())))
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.classes[0].fmt(f)?;
        self.roi.map_or(Ok(()), |roi| write!(f, ", inside {roi}"))
    }
}
