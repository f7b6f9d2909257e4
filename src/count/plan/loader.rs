//! What a plan needs from outside: files, the first frame, and trial runs.

use std::path::Path;
use std::sync::Arc;

use super::Program;
use super::model::ModelFile;
use crate::error::Result;
use crate::frame::Frame;
use crate::notice::Notices;
use crate::settings::{Channel, ModelChoice};

/// A colour list, as red, green and blue.
pub(crate) type Colors = Arc<Vec<[u8; 3]>>;

/// Gets what a plan needs from the parts that depend on the plan.
pub(crate) trait Loader {
    /// The one image in a file, with this channel in it if it has several.
    fn image(&self, path: &Path, channel: Option<&Channel>) -> Result<Frame>;
    /// All the planes of a file.
    fn stack(&self, path: &Path) -> Result<Frame>;
    fn colors(&self, path: &Path, notices: &Notices) -> Result<Colors>;
    fn model(&self, choice: &ModelChoice) -> Result<ModelFile>;
    /// The source's first readable frame.
    fn first_frame(&self) -> Result<Frame>;
    /// Runs a program of one chain.
    fn try_out(&self, frame: &Frame, program: &Program) -> Result<Trial>;
}

/// What a chain comes to in one frame.
pub(crate) struct Trial {
    pub pixels: u64,
    /// The key of an automatic threshold.
    pub threshold: Option<i32>,
    pub diameter: Option<u32>,
}
