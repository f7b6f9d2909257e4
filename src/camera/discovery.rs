//! Finds a camera among those of all drivers: by path, by name, and again after re-plugging.

use super::acquisition::Acquisition;
use super::connection::Host;
use super::contract::{AttachedCamera, Camera, Driver};
use super::identity::{self, Identity};
use super::name::CameraName;
use crate::error::{Error, ErrorKind, Result};
use crate::notice::Notices;
use crate::settings::Settings;

const DRIVERS: &[&dyn Driver] = &[
    #[cfg(all(feature = "camera", target_os = "linux"))]
    &super::v4l2::V4l2,
];

/// Sets the camera up as `settings` ask, and puts what it granted in their place.
pub(crate) fn open(
    name: &CameraName,
    settings: &mut Settings,
    notices: &Notices,
) -> Result<Acquisition> {
    let acquisition = find(name).and_then(|AttachedCamera { identity, open, .. }| {
        let title = identity.to_string();
        let host = ThisMachine { identity, neighbours: Attached::now()?.identities() };
        Acquisition::new(title, Box::new(host), open()?, settings, notices)
    });
    acquisition.map_err(|error| error.about(name))
}

fn find(name: &CameraName) -> Result<AttachedCamera> {
    let part = match name {
        CameraName::Device(path) => {
            return DRIVERS.iter().find_map(|driver| driver.at(path)).ok_or_else(left_out)?;
        }
        CameraName::PartOfName(part) => part,
    };
    let mut attached = Attached::now()?;
    match (identity::pick(&attached.identities(), part), attached.closed.first()) {
        (Ok(index), _) => Ok(attached.cameras.swap_remove(index)),
        (Err(missing), Some(closed)) if missing.kind() == ErrorKind::Input => {
            Err(closed.clone().about("not among the cameras that can be opened"))
        }
        (Err(error), _) => Err(error),
    }
}

fn left_out() -> Error {
    Error::input(
        "cameras are left out of this build: they need Linux and the Cargo feature `camera`. \
         Frames can still be piped to `fluocount run -`",
    )
}

/// The cameras that are plugged in.
#[derive(Default)]
pub(super) struct Attached {
    pub cameras: Vec<AttachedCamera>,
    /// Devices that may be cameras, each with why it cannot be opened.
    pub closed: Vec<Error>,
}

impl Attached {
    /// Fails in a build without drivers.
    pub fn now() -> Result<Self> {
        let mut attached = DRIVERS.first().map(|_| Self::default()).ok_or_else(left_out)?;
        for found in DRIVERS.iter().flat_map(|driver| driver.attached()) {
            match found {
                Ok(camera) => attached.cameras.push(camera),
                Err(why) => attached.closed.push(why),
            }
        }
        Ok(attached)
    }

    pub fn identities(&self) -> Vec<Identity> {
        self.cameras.iter().map(|camera| camera.identity.clone()).collect()
    }
}

/// Where the run's camera is looked for after an outage.
pub(super) struct ThisMachine {
    pub identity: Identity,
    /// The cameras that were there at the start, itself included.
    pub neighbours: Vec<Identity>,
}

impl Host for ThisMachine {
    fn reopen(&mut self) -> Result<Option<Box<dyn Camera>>> {
        let mut cameras = Attached::now()?.cameras.into_iter();
        let same = cameras.find(|it| self.identity.is_same(&it.identity, &self.neighbours));
        same.map(|camera| (camera.open)()).transpose()
    }
}
