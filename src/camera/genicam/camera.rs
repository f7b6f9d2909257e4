//! An open GenICam camera.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use super::aravis::Device;
use super::frame_ids::FrameIds;
use super::stream::Stream;
use super::{controls, formats};
use crate::camera::contract::{
    Camera, CameraControl, CameraFault, CameraFormat, Delivery, Encoding, Mode,
};
use crate::error::{Error, Result};
use crate::frame::{Buffer, Pool};
use crate::settings::{Size, StreamFormat};

const INCOMPLETE: &str = "packets of the frame are missing; if that is common, lower --fps, \
                          or on GigE space them with --control GevSCPD=...";

/// The standard's name for the switch that makes `AcquisitionFrameRate` count, and Point Grey's.
const RATE_LIMITERS: [&str; 2] = ["AcquisitionFrameRateEnable", "AcquisitionFrameRateEnabled"];

pub(super) struct GenICamCamera {
    /// The stream, and the mode that its buffers were made for. It is declared first, so that it is
    /// dropped before the device.
    stream: Option<(Stream, Mode)>,
    device: Device,
    is_started: bool,
    /// The features that are shown as controls. A control's id is its place here.
    features: Vec<String>,
    ids: FrameIds,
    latest_stamp: Instant,
}

impl GenICamCamera {
    pub fn new(device: Device) -> Self {
        Self {
            stream: None,
            device,
            is_started: false,
            features: controls::LISTED.map(String::from).into(),
            ids: FrameIds::default(),
            latest_stamp: Instant::now(),
        }
    }

    fn set_size(&self, size: Size) -> Result<()> {
        for (name, side) in [("Width", size.width), ("Height", size.height)] {
            // Some cameras have one size, and refuse to have even that written.
            if self.device.feature(name).is_some_and(|it| !it.is_read_only) {
                self.device.set_integer(name, side as i64)?;
            }
        }
        Ok(())
    }
}

fn format(id: i64, name: String) -> CameraFormat {
    CameraFormat {
        id: id as u32,
        name,
        counted_as: formats::counted_as(id as u32).map(StreamFormat::Raw),
    }
}

fn size(width: i64, height: i64) -> Size {
    Size { width: width.max(0) as usize, height: height.max(0) as usize }
}

/// Whether `AcquisitionFrameRate` sets the pace, by the camera's switches and menus. Otherwise it
/// is only a stored number, and the camera waits for triggers or runs as fast as it can.
fn is_rate_in_force(
    switch: impl Fn(&str) -> Result<bool>,
    menu: impl Fn(&str) -> Result<String>,
) -> bool {
    let is_off = |name| menu(name).ok().map(|entry| entry == "Off");
    RATE_LIMITERS.iter().all(|name| switch(name).unwrap_or(true))
        && ["TriggerMode", "AcquisitionFrameRateAuto"]
            .map(is_off)
            .iter()
            .all(|&it| it != Some(false))
        && is_off("AcquisitionFrameRateMode") != Some(true)
}

impl Camera for GenICamCamera {
    fn formats(&self) -> Vec<CameraFormat> {
        let entries = self.device.entries("PixelFormat").unwrap_or_default();
        entries.into_iter().map(|(id, name)| format(id, name)).collect()
    }

    fn sizes(&self, _: &CameraFormat) -> Vec<RangeInclusive<Size>> {
        let [Ok(widths), Ok(heights)] = ["Width", "Height"].map(|it| self.device.integer_range(it))
        else {
            return Vec::new();
        };
        vec![size(*widths.start(), *heights.start())..=size(*widths.end(), *heights.end())]
    }

    /// A camera tells its rates only for the mode that it is in.
    fn rates(&self, _: &CameraFormat, _: Size) -> Vec<RangeInclusive<f64>> {
        Vec::new()
    }

    fn mode(&self) -> Result<Mode> {
        let device = &self.device;
        Ok(Mode {
            format: format(device.integer("PixelFormat")?, device.entry("PixelFormat")?),
            size: size(device.integer("Width")?, device.integer("Height")?),
            row_stride: 0,
            encoding: Encoding::Bt601,
            is_full_range: true,
            has_split_fields: false,
        })
    }

    fn set_mode(&mut self, format: &CameraFormat, size: Size, _: usize) -> Result<()> {
        let outcome =
            self.device.set_entry("PixelFormat", &format.name).and_then(|()| self.set_size(size));
        outcome.map_err(|why| {
            Error::input(format!(
                "cannot set the format, perhaps since another program is using the camera: {why}"
            ))
        })
    }

    fn rate(&self) -> Option<f64> {
        let device = &self.device;
        device.rate().filter(|_| is_rate_in_force(|it| device.boolean(it), |it| device.entry(it)))
    }

    fn set_rate(&mut self, rate: f64) -> Result<()> {
        // Some cameras show their rate only once its limiter is on, which setting the rate does.
        let has_limiter = RATE_LIMITERS.iter().any(|name| self.device.feature(name).is_some());
        if self.device.rate().is_none() && !has_limiter {
            return Ok(());
        }
        self.device.set_rate(rate).map_err(|why| why.about("cannot set the frame rate"))
    }

    fn controls(&self) -> Vec<CameraControl> {
        // A camera that is gone would let every question wait for its time-out.
        if self.device.integer("Width").is_err() {
            return Vec::new();
        }
        let features = self.features.iter().zip(0..);
        features.filter_map(|(name, id)| controls::describe(&self.device, id, name)).collect()
    }

    fn include_control(&mut self, name: &str) {
        if !self.features.iter().any(|known| known == name) && self.device.feature(name).is_some() {
            self.features.push(name.to_owned());
        }
    }

    fn set_control(&mut self, control: &CameraControl, value: i64) -> Result<()> {
        controls::set(&self.device, control, value)
    }

    fn can_restart_unnoticed(&self) -> bool {
        true
    }

    fn reserve(&mut self) -> Result<()> {
        let stream = self.device.stream().map_err(|why| why.about("cannot open the stream"))?;
        self.stream = Some((stream, self.mode()?));
        Ok(())
    }

    fn start(&mut self, pool: &Pool) -> Result<()> {
        self.stream.as_mut().map_or(Ok(()), |(stream, _)| stream.add_buffers(pool))?;
        // A camera that lacks the choice is always continuous.
        let _ = self.device.set_entry("AcquisitionMode", "Continuous");
        self.device.start().map_err(|why| why.about("cannot start the stream"))?;
        self.is_started = true;
        Ok(())
    }

    fn next_frame(&mut self, timeout: Duration) -> Result<Option<Delivery>, CameraFault> {
        let Some((stream, mode)) = &mut self.stream else { return Err(CameraFault::Unplugged) };
        let Some(frame) = stream.next(timeout) else {
            return match self.device.has_dropped_host() {
                true => Err(CameraFault::Failed("it has dropped the connection".into())),
                false => Ok(None),
            };
        };
        let (now, image) = (Instant::now(), frame.image.as_ref());
        if let Some(image) = image {
            let size = Size { width: image.width, height: image.height };
            if (size, image.format) != (mode.size, mode.format.id) {
                return Err(CameraFault::Failed("its size or format has changed".into()));
            }
            if image.is_padded {
                return Err(CameraFault::Failed(
                    "it pads its rows: try a width that divides by 4".into(),
                ));
            }
        }
        // Aravis notes the arrival by the calendar's clock, which can be set forward or back.
        let age = image.and_then(|it| it.arrived.elapsed().ok()).unwrap_or_default();
        self.latest_stamp = now.checked_sub(age).unwrap_or(now).max(self.latest_stamp);
        Ok(Some(Delivery {
            sequence: self.ids.sequence(Some(frame.id).filter(|&id| id != 0 || image.is_some())),
            stamp: Some(self.latest_stamp),
            camera_clock: image.map(|it| it.camera_clock).filter(|clock| !clock.is_zero()),
            flaw: image.is_none().then_some(INCOMPLETE),
        }))
    }

    fn bytes(&self) -> &[u8] {
        self.stream.as_ref().map_or(&[], |(stream, _)| stream.bytes())
    }

    fn exchange(&mut self, buffer: &mut Buffer) -> bool {
        self.stream.as_mut().is_some_and(|(stream, _)| stream.exchange(buffer))
    }
}

impl Drop for GenICamCamera {
    fn drop(&mut self) {
        if self.is_started {
            // This fails where the camera is gone, which has stopped it too.
            let _ = self.device.stop();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_whose_limiter_is_off_is_no_rate() {
        let is_in_force = |feature: &str, value: &str| {
            let read = |name: &str| match name == feature {
                true => Ok(value.to_owned()),
                false => Err(Error::input("no such feature")),
            };
            is_rate_in_force(|name| read(name).map(|it| it == "1"), read)
        };
        for (feature, in_force, idle) in [
            ("AcquisitionFrameRateEnable", "1", "0"),
            ("AcquisitionFrameRateEnabled", "1", "0"),
            ("AcquisitionFrameRateMode", "On", "Off"),
            ("AcquisitionFrameRateAuto", "Off", "Continuous"),
            ("TriggerMode", "Off", "On"),
        ] {
            assert!(is_in_force(feature, in_force) && !is_in_force(feature, idle), "{feature}");
        }
    }
}
