//! A USB camera and its host, on a clock that runs only as they are waited for.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use super::connection::Host;
use super::contract::{
    Camera, CameraControl, CameraFault, CameraFormat, ControlEffect, ControlKind, Delivery,
    Encoding, Mode,
};
use crate::capture::Feed;
use crate::error::{Error, Result};
use crate::frame::{Layout, PixelFormat, Pool};
use crate::settings::{Size, StreamFormat};
use crate::stop::Latch;

pub(super) const SMALL: Size = Size { width: 8, height: 4 };
pub(super) const LARGE: Size = Size { width: 16, height: 8 };
const DEFAULT_RATE: f64 = 10.0;

/// The state of the camera, and what will befall it. Times are seconds from the start.
pub(super) struct World {
    epoch: Instant,
    pub now: f64,
    pub mode: Mode,
    pub rate: f64,
    /// The real time between frames, where it is not the rate's.
    pub frame_time: Option<f64>,
    pub controls: Vec<CameraControl>,
    /// Whether the driver tells which controls an automatic mode holds.
    pub marks_inactive: bool,
    pub first_sequence: u32,
    pub has_stamps: bool,
    pub level: u8,
    /// By the frame's place in its stream.
    pub dropped: Vec<u32>,
    pub flagged: Vec<u32>,
    pub short: Vec<u32>,
    pub stalled: Range<f64>,
    pub unplugged: Range<f64>,
    pub stop: Option<(f64, Latch)>,
    pub streams: usize,
}

#[derive(Clone)]
pub(super) struct Rig(Arc<Mutex<World>>);

const FORMATS: [&str; 4] = ["h264", "mjpeg", "yuyv", "gray8"];

pub(super) fn format_named(name: &str) -> CameraFormat {
    let id = FORMATS.iter().position(|known| *known == name).unwrap() as u32;
    let raw = name.parse::<PixelFormat>().ok().map(StreamFormat::Raw);
    let counted_as = raw.or((name == "mjpeg").then_some(StreamFormat::Mjpeg));
    CameraFormat { id, name: name.to_owned(), counted_as }
}

fn default_controls() -> Vec<CameraControl> {
    let control = |id, name: &str, kind, range, default| CameraControl {
        id,
        name: name.to_owned(),
        kind,
        range,
        default: Some(default),
        value: Some(default),
        is_read_only: false,
        is_inactive: false,
        is_transient: false,
        effect: None,
    };
    let modes = ControlKind::Menu(vec![(1, "Manual Mode".into()), (3, "Aperture Priority".into())]);
    vec![
        control(0, "gain", ControlKind::Integer, 0..=100, 10),
        control(1, "exposure_time", ControlKind::Integer, 1..=600_000, 50),
        control(2, "auto_exposure", modes, 1..=3, 3),
    ]
}

impl Rig {
    pub fn new() -> Self {
        let mode = Mode {
            format: format_named("mjpeg"),
            size: SMALL,
            row_stride: 0,
            encoding: Encoding::Bt601,
            is_full_range: false,
            has_split_fields: false,
        };
        Self(Arc::new(Mutex::new(World {
            epoch: Instant::now(),
            now: 0.0,
            mode,
            rate: DEFAULT_RATE,
            frame_time: None,
            controls: default_controls(),
            marks_inactive: true,
            first_sequence: 0,
            has_stamps: true,
            level: 100,
            dropped: Vec::new(),
            flagged: Vec::new(),
            short: Vec::new(),
            stalled: 0.0..0.0,
            unplugged: 0.0..0.0,
            stop: None,
            streams: 0,
        })))
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.0.lock()
    }

    pub fn camera(&self) -> Box<dyn Camera> {
        Box::new(Simulated { rig: self.clone(), started: 0.0, frames: 0, bytes: Vec::new() })
    }
}

impl World {
    /// Adds two controls that limit the mode, as those of a GenICam camera do: the first leaves
    /// only the small size, and the second, in milliseconds, only five frames a second.
    pub fn limit_mode(&mut self) {
        for (id, name, value) in [(3, "binning", 2), (4, "shutter", 200)] {
            let (name, value, range) = (name.to_owned(), Some(value), 1..=1000);
            self.controls.push(CameraControl {
                id,
                name,
                value,
                range,
                ..self.controls[0].clone()
            });
        }
    }

    fn binning(&self) -> i64 {
        self.controls.get(3).and_then(|it| it.value).unwrap_or(1)
    }

    fn rate_limit(&self) -> f64 {
        1000.0 / self.controls.get(4).and_then(|it| it.value).unwrap_or(1) as f64
    }

    fn wait_until(&mut self, time: f64) {
        self.now = self.now.max(time);
        assert!(self.now < 1e6, "the source would wait for ever");
        if self.unplugged.contains(&self.now) {
            (self.controls, self.mode.format) = (default_controls(), format_named("mjpeg"));
        }
        self.stop.iter().filter(|(time, _)| self.now >= *time).for_each(|(_, stop)| stop.raise());
    }

    fn instant(&self, time: f64) -> Instant {
        self.epoch + Duration::from_secs_f64(time)
    }
}

impl Host for Rig {
    fn reopen(&mut self) -> Result<Option<Box<dyn Camera>>> {
        let world = self.world();
        Ok((!world.unplugged.contains(&world.now)).then(|| self.camera()))
    }

    fn now(&self) -> Instant {
        let world = self.world();
        world.instant(world.now)
    }

    fn pause(&self, duration: Duration, _: &Feed) {
        let end = self.world().now + duration.as_secs_f64();
        self.world().wait_until(end);
    }
}

struct Simulated {
    rig: Rig,
    started: f64,
    frames: u32,
    bytes: Vec<u8>,
}

/// As on most USB cameras, large frames come fast only when they are compressed.
fn best_rate(format: &CameraFormat, size: Size) -> f64 {
    match format.name.as_str() {
        "yuyv" if size == LARGE => 10.0,
        "gray8" if size == LARGE => 20.0,
        _ => 30.0,
    }
}

impl Camera for Simulated {
    fn formats(&self) -> Vec<CameraFormat> {
        FORMATS.map(format_named).into()
    }

    fn sizes(&self, _: &CameraFormat) -> Vec<RangeInclusive<Size>> {
        let is_binned = self.rig.world().binning() > 1;
        if is_binned { vec![SMALL..=SMALL] } else { vec![SMALL..=SMALL, LARGE..=LARGE] }
    }

    fn rates(&self, format: &CameraFormat, size: Size) -> Vec<RangeInclusive<f64>> {
        vec![0.01..=best_rate(format, size)]
    }

    fn mode(&self) -> Result<Mode> {
        Ok(self.rig.world().mode.clone())
    }

    fn set_mode(&mut self, format: &CameraFormat, size: Size, row_stride: usize) -> Result<()> {
        let mut world = self.rig.world();
        world.mode = Mode { format: format.clone(), size, row_stride, ..world.mode };
        world.rate = DEFAULT_RATE;
        Ok(())
    }

    fn rate(&self) -> Option<f64> {
        Some(self.rig.world().rate)
    }

    fn set_rate(&mut self, rate: f64) -> Result<()> {
        let mut world = self.rig.world();
        world.rate =
            rate.min(best_rate(&world.mode.format, world.mode.size)).min(world.rate_limit());
        Ok(())
    }

    fn controls(&self) -> Vec<CameraControl> {
        let mut controls = self.rig.world().controls.clone();
        let is_automatic = controls[2].value != Some(1);
        controls[1].is_inactive = is_automatic && self.rig.world().marks_inactive;
        let exposure = |value: i64| Duration::from_micros(100 * value as u64);
        controls[1].effect = controls[1].value.map(exposure).map(ControlEffect::Exposure);
        let automatic = ControlEffect::Automatic { adjusts: "exposure", off: 1 };
        controls[2].effect = is_automatic.then_some(automatic);
        controls
    }

    fn set_control(&mut self, control: &CameraControl, value: i64) -> Result<()> {
        let at = control.id as usize;
        if at == 1 && self.controls()[2].effect.is_some() {
            return Err(Error::input("input/output error"));
        }
        let value = value.clamp(*control.range.start(), *control.range.end());
        self.rig.world().controls[at].value = Some(value);
        Ok(())
    }

    fn reserve(&mut self) -> Result<()> {
        Ok(())
    }

    fn start(&mut self, _: &Pool) -> Result<()> {
        let mut world = self.rig.world();
        world.streams += 1;
        self.started = world.now;
        Ok(())
    }

    fn next_frame(&mut self, timeout: Duration) -> Result<Option<Delivery>, CameraFault> {
        let mut world = self.rig.world();
        let deadline = world.now + timeout.as_secs_f64();
        loop {
            let frame_time = world.frame_time.unwrap_or(1.0 / world.rate);
            let (index, time) =
                (self.frames, self.started + f64::from(self.frames + 1) * frame_time);
            world.wait_until(time.min(deadline));
            if world.unplugged.contains(&world.now) {
                return Err(CameraFault::Unplugged);
            }
            if time > deadline {
                return Ok(None);
            }
            self.frames += 1;
            if world.dropped.contains(&index) || world.stalled.contains(&time) {
                continue;
            }
            let Mode { size, row_stride, .. } = world.mode;
            let len = match world.mode.format.counted_as {
                Some(StreamFormat::Raw(format)) => Layout::new(size.width, size.height, format)
                    .unwrap()
                    .byte_len
                    .max(row_stride * size.height),
                _ => 100,
            };
            self.bytes = vec![world.level; len - usize::from(world.short.contains(&index))];
            return Ok(Some(Delivery {
                sequence: world.first_sequence.wrapping_add(index),
                stamp: world.has_stamps.then(|| world.instant(time)),
                camera_clock: None,
                flaw: world
                    .flagged
                    .contains(&index)
                    .then_some("the driver flagged the frame as corrupt"),
            }));
        }
    }

    fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}
