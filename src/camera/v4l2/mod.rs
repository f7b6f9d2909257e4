//! Cameras as Linux's V4L2 drivers present them.

mod control;
mod device;
mod discovery;
mod fourcc;
mod ioctl;
mod ring;
mod words;

pub(super) use discovery::V4l2;
