//! Sets a camera up, finds out what its driver really granted, and does the same again later.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::choice::{self, RATE_TOLERANCE};
use super::contract::{Camera, CameraControl, Mode};
use super::controls;
use super::options::{CameraOptions, WantedMode};
use super::remote_controls::RemoteControls;
use crate::error::{Error, Result};
use crate::frame::{Layout, Model};
use crate::notice::{Notice, Notices, notice};
use crate::settings::{ControlValues, Positive, Settings, Size, StreamFormat};

/// How a camera is set, as read back from it.
#[derive(Debug)]
pub(super) struct Setup {
    mode: Mode,
    format: StreamFormat,
    /// What `--yuv-range` puts in place of the driver's word.
    is_full_range: Option<bool>,
    /// `None` for MJPEG, where each frame has its own.
    pub layout: Option<Layout>,
    pub rate: Option<f64>,
    /// The controls that the user named.
    named_controls: ControlValues,
    all_controls: Vec<CameraControl>,
    pub remote_controls: Arc<RemoteControls>,
}

impl Setup {
    /// Sets `camera` up as nearly as it can to what the options ask.
    pub fn negotiate(
        camera: &mut dyn Camera,
        options: &CameraOptions,
        notices: &Notices,
    ) -> Result<Self> {
        let (wanted, present) = (&options.mode, camera.mode()?);
        let (format, size) = choice::choose(camera, wanted, &present)?;
        // A stride belongs to its format: carried into another, it would pad or cut the rows.
        let is_kept = (&format, size) == (&present.format, present.size);
        let row_stride = if is_kept { present.row_stride } else { 0 };
        set_stream(camera, &Mode { format, size, row_stride, ..present }, wanted.rate)?;
        let setup =
            Self::finish(camera, wanted, &options.controls, options.is_full_range, notices)?;

        setup.say_differences(wanted, notices);
        if wanted.needs_color && setup.mode.format.is_gray() {
            notices.once("the camera gives grey frames, in which red, green and blue are the same");
        }
        if options.is_full_range.is_some() && !setup.format.is_yuv() {
            notices.once(notice!("--yuv-range does nothing: the camera gives {}", setup.format));
        }
        if controls::is_triggered(&setup.all_controls) {
            notices.once("the camera takes a frame only when it is triggered");
        }
        controls::warn_of_automatics(&setup.all_controls, notices);
        Ok(setup)
    }

    /// Puts what the camera granted in place of what was asked, for the run file.
    pub fn write_to(&self, settings: &mut Settings) {
        settings.live.pixel_format = Some(self.format);
        settings.live.size = Some(self.mode.size);
        settings.source.fps = self.rate.map(Positive);
        if let Some(named) = &mut settings.live.controls {
            named.clone_from(&self.named_controls);
        }
    }

    /// Sets a reopened camera up as it was. One that `was_unplugged` has forgotten its controls.
    pub fn repeat(
        &mut self,
        camera: &mut dyn Camera,
        was_unplugged: bool,
        notices: &Notices,
    ) -> Result<()> {
        set_stream(camera, &self.mode, self.rate)?;
        // The controls must be listed as they were, for their ids to be the same.
        self.all_controls.iter().for_each(|control| camera.include_control(&control.name));
        if was_unplugged || camera.can_restart_unnoticed() {
            controls::restore(camera, &self.all_controls, notices);
        }
        let wanted =
            WantedMode { size: Some(self.mode.size), rate: self.rate, ..WantedMode::default() };
        let again =
            Self::finish(camera, &wanted, &self.named_controls, self.is_full_range, notices)?;
        if (again.format, again.mode.size) != (self.format, self.mode.size) {
            return Err(Error::input(format!("it now gives {again}, and gave {self} before")));
        }
        again.say_differences(&wanted, notices);
        (self.mode, self.layout, self.rate) = (again.mode, again.layout, again.rate);
        Ok(())
    }

    /// Sets the controls, and only then reads the format back: flipping the picture can change the
    /// order of a Bayer mosaic.
    fn finish(
        camera: &mut dyn Camera,
        wanted: &WantedMode,
        wanted_controls: &ControlValues,
        is_full_range: Option<bool>,
        notices: &Notices,
    ) -> Result<Self> {
        let named_controls = controls::apply(camera, wanted_controls, notices)?;
        ask_again(camera, wanted)?;
        camera.reserve()?;
        let mut mode = camera.mode()?;
        mode.is_full_range = is_full_range.unwrap_or(mode.is_full_range);
        let format = mode.format.counted_as.ok_or_else(|| {
            Error::input(format!(
                "the driver insists on {}, which cannot be counted",
                mode.format.name
            ))
        })?;
        let (layout, rate) = (layout(&mode, format)?, camera.rate());
        let (all_controls, remote_controls) = (camera.controls(), Arc::<RemoteControls>::default());
        *remote_controls.states.lock() = controls::states(&all_controls);
        Ok(Self {
            mode,
            format,
            is_full_range,
            layout,
            rate,
            named_controls,
            all_controls,
            remote_controls,
        })
    }

    /// Sets the controls that other threads have asked for. They then outlast a reconnect too.
    pub fn serve_remote_controls(&mut self, camera: &mut dyn Camera, notices: &Notices) {
        let Self { remote_controls, named_controls, all_controls, .. } = self;
        let set = |wanted: &ControlValues| {
            let granted = controls::apply(camera, wanted, notices);
            *all_controls = camera.controls();
            *remote_controls.states.lock() = controls::states(all_controls);
            named_controls.overrule(granted?);
            // A control that an automatic mode now overrides could not be set again.
            let is_active =
                |name: &str| all_controls.iter().any(|it| it.name == name && !it.is_inactive);
            named_controls.0.retain(|(name, _)| is_active(name));
            Ok(named_controls.clone())
        };
        remote_controls.serve(set, |why| notices.say(why));
    }

    /// The time between frames, by the driver's word. Zero if it does not tell.
    pub fn interval(&self) -> Duration {
        self.rate.map_or(Duration::ZERO, |rate| Duration::from_secs_f64(1.0 / rate))
    }

    fn say_differences(&self, wanted: &WantedMode, notices: &Notices) {
        let say = |key: &str, asked: String, granted: String| {
            notices.once(Notice::advice(format!(
                "the camera did not grant --{key} {asked}: it gives {granted}"
            )));
        };
        if let Some(format) = wanted.format.filter(|&format| format != self.format) {
            say("pixel-format", format.to_string(), self.format.to_string());
        }
        if let Some(size) = wanted.size.filter(|&size| size != self.mode.size) {
            say("size", size_text(size), size_text(self.mode.size));
        }
        let is_granted = |wanted: &f64| {
            self.rate.is_some_and(|rate| (rate / wanted - 1.0).abs() <= RATE_TOLERANCE)
        };
        if let Some(rate) = wanted.rate.filter(|rate| !is_granted(rate)) {
            say("fps", rate_text(rate), self.rate.map_or("a rate of its own".into(), rate_text));
        }
    }
}

impl fmt::Display for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", size_text(self.mode.size), self.format)?;
        if self.format.is_yuv() {
            let range = if self.mode.is_full_range { "full" } else { "limited" };
            write!(f, " ({}, {range} range)", self.mode.encoding)?;
        }
        if let StreamFormat::Raw(format) = self.format
            && self.mode.row_stride > format.row_bytes(self.mode.size.width)
        {
            write!(f, " in rows of {} bytes", self.mode.row_stride)?;
        }
        if let Some(rate) = self.rate {
            write!(f, " at {} frames/s", rate_text(rate))?;
        }
        self.named_controls.0.iter().try_for_each(|(name, value)| write!(f, ", {name}={value}"))
    }
}

fn set_stream(camera: &mut dyn Camera, mode: &Mode, rate: Option<f64>) -> Result<()> {
    let before = camera.rate();
    camera.set_mode(&mode.format, mode.size, mode.row_stride)?;
    // USB cameras go back to their default rate when the format is set.
    let rate = rate.or_else(|| before.filter(|_| camera.rate() != before));
    rate.map_or(Ok(()), |rate| camera.set_rate(rate))
}

/// Binning and offsets limit the size, and the exposure the rate. So with its new controls the
/// camera may grant what it did not before.
fn ask_again(camera: &mut dyn Camera, wanted: &WantedMode) -> Result<()> {
    let (present, rate) = (camera.mode()?, camera.rate());
    // A camera that waits for triggers has no rate, and setting one would turn them off.
    let wanted_rate = rate.and(wanted.rate);
    let size = choice::nearest_size(camera, &present.format, wanted.size.unwrap_or(present.size));
    if size != present.size {
        return set_stream(camera, &Mode { size, row_stride: 0, ..present }, wanted_rate);
    }
    wanted_rate.filter(|_| rate != wanted_rate).map_or(Ok(()), |rate| camera.set_rate(rate))
}

fn layout(mode: &Mode, format: StreamFormat) -> Result<Option<Layout>> {
    let Size { width, height } = mode.size;
    Layout::check_size(width, height, 1)?;
    let StreamFormat::Raw(format) = format else { return Ok(None) };
    if mode.has_split_fields {
        return Err(Error::input("the driver delivers interlaced fields, not whole frames"));
    }
    let mut layout = match mode.row_stride {
        0 => Layout::new(width, height, format)?,
        row_stride => Layout::with_row_stride(width, height, format, row_stride)?,
    };
    if let Model::Yuv(chroma) = &mut layout.model {
        chroma.matrix = mode.encoding.matrix(mode.is_full_range).ok_or_else(|| {
            Error::input("the camera's YUV encoding is not supported: try another --pixel-format")
        })?;
    }
    Ok(Some(layout))
}

pub(super) fn size_text(size: Size) -> String {
    format!("{}x{}", size.width, size.height)
}

pub(super) fn rate_text(rate: f64) -> String {
    ((rate * 1e3).round() / 1e3).to_string()
}
