//! Where and when a frame was taken.

use std::sync::Arc;
use std::time::Instant;

use crate::location::Location;
use crate::result::Outage;

#[derive(Debug, Clone, Default)]
pub(crate) struct Origin {
    /// The `source` column; the source's name if `None`.
    pub label: Option<Arc<str>>,
    /// The `time_s` column. It applies to the first frame of a gap only.
    pub time_s: Option<f64>,
    /// The file's name without its extension, where the frame is a file of its own.
    pub stem: Option<Arc<str>>,
    /// How many frames its file has given before it.
    pub index_in_file: Option<u64>,
    /// Only for a frame of a hyperstack.
    pub place: Option<Place>,
    /// With `--frame-interval`, where positions have clocks of their own.
    pub step: Option<Step>,
    pub location: Location,
    /// Of the file's bytes, under `--watch`.
    pub checksum: Option<u32>,
    /// Whether the frame has been given before, and its file has changed since.
    pub is_recount: bool,
    /// When the driver stamped the frame, on the host's clock.
    pub stamp: Option<Instant>,
    /// On a `lost` row that stands for a time without the camera.
    pub outage: Option<Box<Outage>>,
}

/// Where a plane lies in a hyperstack. All three count from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Place {
    pub series: u64,
    pub t: u64,
    pub z: u64,
    /// How many planes its z-stack has.
    pub slices: u64,
    /// How many times its series has, up to the end of this file.
    pub times: u64,
}

/// A frame's position, and how many intervals that position has had before it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Step {
    pub position: usize,
    pub number: u64,
}

/// One outage that stands for two, where only one row is there to carry them.
pub(crate) fn join_outages(earlier: Option<Box<Outage>>, mut later: Box<Outage>) -> Box<Outage> {
    if let Some(earlier) = earlier {
        (later.began, later.duration) = (earlier.began, earlier.duration + later.duration);
    }
    later
}
