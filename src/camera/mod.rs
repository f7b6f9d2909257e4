//! Cameras. A driver implements `contract` and has a `Family` in `discovery`. All the rest works on
//! any camera: `setup` chooses its mode, `connection` brings it back after an outage, and
//! `acquisition` gives every frame a row.

mod acquisition;
mod choice;
#[cfg(test)]
mod compliance;
mod connection;
#[cfg_attr(
    not(all(feature = "camera", target_os = "linux")),
    allow(dead_code, reason = "only the V4L2 driver makes some of these values")
)]
mod contract;
mod controls;
mod discovery;
mod frame_clock;
mod genicam;
mod identity;
mod listing;
mod name;
mod options;
mod remote_controls;
mod saturation;
mod sequence;
mod setup;
#[cfg(test)]
mod simulated;
mod stall;
#[cfg(test)]
mod tests;
mod time_lapse;
#[cfg(all(feature = "camera", target_os = "linux"))]
mod v4l2;

pub(crate) use acquisition::Acquisition;
pub(crate) use discovery::{Family, open};
pub(crate) use listing::list;
pub(crate) use name::{CameraName, is_video_device};
pub(crate) use remote_controls::RemoteControls;
