//! What all classes share: the part of the frame, and what the run needs beyond the counts.

use crate::error::{Error, Result};
use crate::frame::{Layout, Window};
use crate::notice::Notices;
use crate::settings::SaveStep;

#[derive(Clone, Default)]
pub(super) struct Scope {
    pub roi: Option<Window>,
    pub is_volume: bool,
    pub saved: Vec<SaveStep>,
    pub verify: bool,
    pub measures_objects: bool,
    /// Whether the built-in model finds its channel, where none is given.
    pub finds_channel: bool,
    /// The view measures the objects that it is asked about.
    pub has_view: bool,
    /// Whether the host needs the pixels of the masks for anything but objects.
    pub needs_runs: bool,
    pub notices: Notices,
}

impl Scope {
    pub fn window(&self, layout: &Layout) -> Result<Window> {
        let window = self.roi.unwrap_or(layout.whole());
        if window.left + window.width > layout.width || window.top + window.height > layout.height {
            let (width, height) = (layout.width, layout.height);
            return Err(Error::settings(format!(
                "--roi {window} reaches outside the frame of {width}x{height}"
            )));
        }
        Ok(window)
    }
}
