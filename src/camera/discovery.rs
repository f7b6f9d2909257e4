//! Finds a camera among those of its family: by path, by name, and again after re-plugging.

use super::acquisition::Acquisition;
use super::connection::Host;
use super::contract::{AttachedCamera, Camera, Driver};
use super::genicam::GenICam;
use super::identity::{self, Identity};
use super::name::CameraName;
use crate::error::{Error, ErrorKind, Result};
use crate::notice::Notices;
use crate::settings::Settings;

/// The cameras that one search finds.
#[derive(Clone, Copy)]
pub(crate) enum Family {
    V4l2,
    /// The search for these asks on every network, so it is only made where the user names them.
    GenICam,
    FakeGenICam,
}

impl Family {
    fn of(name: &CameraName) -> Self {
        match name {
            CameraName::Device(_) | CameraName::PartOfName(_) => Self::V4l2,
            CameraName::GenICam(part) if part.trim().eq_ignore_ascii_case(GenICam::FAKE_NAME) => {
                Self::FakeGenICam
            }
            CameraName::GenICam(_) => Self::GenICam,
        }
    }

    fn driver(self) -> Result<&'static dyn Driver> {
        match self {
            #[cfg(all(feature = "camera", target_os = "linux"))]
            Self::V4l2 => Ok(&super::v4l2::V4l2),
            #[cfg(not(all(feature = "camera", target_os = "linux")))]
            Self::V4l2 => Err(Error::input(
                "V4L2 cameras are left out of this build: they need Linux and the Cargo feature \
                 `camera`. Frames can still be piped to `fluocount run -`",
            )),
            Self::GenICam => Ok(&GenICam::REAL),
            Self::FakeGenICam => Ok(&GenICam::FAKE),
        }
    }
}

/// Sets the camera up as `settings` ask, and puts what it granted in their place.
pub(crate) fn open(
    name: &CameraName,
    settings: &mut Settings,
    notices: &Notices,
) -> Result<Acquisition> {
    let acquisition = find(name).and_then(|(AttachedCamera { identity, open, .. }, neighbours)| {
        let title = identity.to_string();
        let host = ThisMachine { family: Family::of(name), identity, neighbours };
        Acquisition::new(title, Box::new(host), open()?, settings, notices)
    });
    acquisition.map_err(|error| error.about(name))
}

/// The camera, and all of its family that are plugged in.
fn find(name: &CameraName) -> Result<(AttachedCamera, Vec<Identity>)> {
    let family = Family::of(name);
    let mut attached = Attached::now(family)?;
    let all = attached.identities();
    let part = match name {
        CameraName::Device(path) => return Ok((family.driver()?.at(path)?, all)),
        CameraName::PartOfName(part) | CameraName::GenICam(part) => part,
    };
    match (identity::pick(&all, part), attached.closed.first()) {
        (Ok(index), _) => Ok((attached.cameras.swap_remove(index), all)),
        (Err(missing), Some(closed)) if missing.kind() == ErrorKind::Input => {
            Err(closed.clone().about("not among the cameras that can be opened"))
        }
        (Err(error), _) => Err(error),
    }
}

/// The cameras that are plugged in.
#[derive(Default)]
pub(super) struct Attached {
    pub cameras: Vec<AttachedCamera>,
    /// Devices that may be cameras, each with why it cannot be opened.
    pub closed: Vec<Error>,
}

impl Attached {
    /// Fails where the family's driver is missing.
    pub fn now(family: Family) -> Result<Self> {
        let mut attached = Self::default();
        for found in family.driver()?.attached()? {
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
    pub family: Family,
    pub identity: Identity,
    /// The cameras that were there at the start, itself included.
    pub neighbours: Vec<Identity>,
}

impl Host for ThisMachine {
    fn reopen(&mut self) -> Result<Option<Box<dyn Camera>>> {
        let mut cameras = Attached::now(self.family)?.cameras.into_iter();
        let same = cameras.find(|it| self.identity.is_same(&it.identity, &self.neighbours));
        same.map(|camera| (camera.open)()).transpose()
    }
}
