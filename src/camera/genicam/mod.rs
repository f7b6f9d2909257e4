//! USB3 Vision and GigE Vision cameras, through the Aravis library.

mod aravis;
mod camera;
mod controls;
mod formats;
mod frame_ids;
mod library;
mod stream;

use self::aravis::Device;
use self::camera::GenICamCamera;
use super::contract::{AttachedCamera, Camera, Driver};
use super::identity::Identity;
use crate::error::Result;

/// The cameras on these of Aravis's interfaces. The others are not searched.
pub(super) struct GenICam(&'static [&'static str]);

impl GenICam {
    pub const REAL: Self = Self(&["USB3Vision", "GigEVision"]);
    /// Aravis's own simulation, which runs in this process.
    pub const FAKE: Self = Self(&["Fake"]);
    pub const FAKE_NAME: &str = "Fake_1";
}

impl Driver for GenICam {
    fn attached(&self) -> Result<Vec<Result<AttachedCamera>>> {
        let cameras = aravis::search(self.0)?.into_iter().map(|found| {
            let identity = Identity {
                model: found.id.clone(),
                port: found.address.clone(),
                serial: Some(found.serial.clone()).filter(|serial| !serial.is_empty()),
                index: None,
                links: Vec::new(),
            };
            let address = found.interface.clone();
            let open = move || -> Result<Box<dyn Camera>> {
                Ok(Box::new(GenICamCamera::new(Device::open(&found)?)))
            };
            Ok(AttachedCamera { address, identity, open: Box::new(open) })
        });
        Ok(cameras.collect())
    }
}
