//! What a source of frames does.

use std::sync::Arc;

use crate::camera::RemoteControls;
use crate::capture::{Capture, Feed};
use crate::error::Result;
use crate::frame::{Calibration, Layout};
use crate::location::WatchedNames;

/// A camera, a recording, or anything else that yields frames.
///
/// The pipeline moves the source to its capture thread and calls it only from there.
pub trait Source: Send {
    /// What the source holds. Asked before the first frame is.
    fn info(&self) -> SourceInfo;

    /// The next frame, or `None` at the end.
    ///
    /// This may block. A source that waits for long should look at [`Feed::is_stopped`] now and
    /// then; if it does not, a stopped run ends without it and leaves its thread behind.
    ///
    /// # Errors
    /// An error ends the run after the frames before it have been written. For one unreadable
    /// frame return [`Capture::bad`] instead.
    fn next(&mut self, feed: &Feed) -> Result<Option<Capture>>;

    /// Makes `position` the number of the next frame, or says `false` if the source cannot.
    /// Without this `--frames` reads and discards what it skips, and `--loop` is refused.
    ///
    /// # Errors
    /// An error ends the run.
    fn seek(&mut self, position: u64) -> Result<bool> {
        let _ = position;
        Ok(false)
    }
}

/// What is known about a source before it is read.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct SourceInfo {
    /// For messages and the summary.
    pub name: String,
    /// How many frames there are, if that is known.
    pub frames: Option<u64>,
    /// The layout of the first frame, if known. Settings are then checked against it, and the
    /// back end is warmed up for it, before the run starts.
    pub layout: Option<Layout>,
    /// Whether frames come at their own pace and cannot wait, as a camera's do. By default they
    /// are then dropped when the pipeline is full, and `bad` ones are no fault of the run.
    pub is_live: bool,
    /// The number of the first frame, where a recording keeps those of an earlier run.
    pub(crate) first_frame: u64,
    /// Whether the frames may show several positions, as those of several files or series do.
    pub(crate) has_positions: bool,
    /// Whether frames may have a series and a `t`, and whether a `z` too.
    pub(crate) has_axes: bool,
    pub(crate) has_planes: bool,
    pub(crate) has_series_names: bool,
    pub(crate) has_wells: bool,
    pub(crate) has_plates: bool,
    /// Whether the files seem to be the channels of the same fields, and are not joined.
    pub(crate) has_channel_files: bool,
    /// The names of the fields of `--name-pattern`.
    pub(crate) fields: Vec<String>,
    /// Which calibration a frame after the first may have. Its values mean nothing.
    pub(crate) later_calibration: Calibration,
    /// Only a watched folder has them.
    pub(crate) watched_names: Option<WatchedNames>,
    /// Whether a program's own source gives whole stacks, or has projected them already.
    pub(crate) has_joined_planes: bool,
    /// A camera's controls.
    pub(crate) remote_controls: Option<Arc<RemoteControls>>,
}

impl SourceInfo {
    /// A source of which only the name is known.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}
