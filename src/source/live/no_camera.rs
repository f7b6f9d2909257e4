//! Stands in for the camera module in builds that leave it out.

use super::kind::CameraName;
use crate::error::{Error, Result};
use crate::notice::Notices;
use crate::settings::Settings;
use crate::source::Source;

pub(super) fn open(name: &CameraName, _: &mut Settings, _: &Notices) -> Result<Box<dyn Source>> {
    Err(left_out().about(name))
}

pub(super) fn list() -> Result<String> {
    Err(left_out())
}

fn left_out() -> Error {
    Error::input(
        "cameras are left out of this build: they need Linux and the Cargo feature `camera`. \
         Frames can still be piped to `fluocount run -`",
    )
}
