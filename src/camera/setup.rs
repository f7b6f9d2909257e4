//! Sets a camera up, finds out what its driver really granted, and does the same again later.

use std::fmt;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::choice::{self, RATE_TOLERANCE, Wish};
use super::controls;
use super::device::{Control, Device, Mode};
use crate::count::plan::has_color_rule;
use crate::error::{Error, Result};
use crate::frame::{Layout, Model};
use crate::notice::Notices;
use crate::settings::{Channel, ControlValues, Positive, Settings, Size, StreamFormat, Value};
use crate::source::RemoteControls;

/// How a camera is set, as read back from it.
#[derive(Debug)]
pub(super) struct Setup {
    mode: Mode,
    format: StreamFormat,
    /// `None` for MJPEG, where each frame has its own.
    pub layout: Option<Layout>,
    pub rate: Option<f64>,
    /// The controls that the user named.
    named_controls: ControlValues,
    all_controls: Vec<Control>,
    pub remote_controls: Arc<RemoteControls>,
}

impl Setup {
    /// Sets `device` up as `settings` ask, and puts what it granted in their place.
    pub fn negotiate(
        device: &mut dyn Device,
        settings: &mut Settings,
        notices: &Notices,
    ) -> Result<Self> {
        let wish = Wish {
            format: settings.live.pixel_format,
            size: settings.live.size,
            rate: settings.source.fps.map(|rate| rate.0),
            needs_color: tells_colors_apart(settings),
        };
        let present = device.mode().map_err(failed("read the format"))?;
        let (fourcc, size) = choice::choose(device, &wish, &present)?;
        // A stride belongs to its format: carried into another, it would pad or cut the rows.
        let is_kept = (fourcc, size) == (present.fourcc, present.size);
        let row_stride = if is_kept { present.row_stride } else { 0 };
        set_stream(device, &Mode { fourcc, size, row_stride, ..present }, wish.rate)?;
        let wanted_controls = settings.live.controls.clone().unwrap_or_default();
        let setup = Self::finish(device, &wanted_controls, notices)?;

        setup.say_differences(&wish, notices);
        if wish.needs_color && setup.mode.fourcc.is_gray() {
            notices.once("the camera gives grey frames, in which red, green and blue are the same");
        }
        controls::warn_of_automatics(&setup.all_controls, notices);
        settings.live.pixel_format = Some(setup.format);
        settings.live.size = Some(setup.mode.size);
        settings.source.fps = setup.rate.map(Positive);
        if let Some(named) = &mut settings.live.controls {
            named.clone_from(&setup.named_controls);
        }
        Ok(setup)
    }

    /// Sets a reopened camera up as it was. One that `was_unplugged` has forgotten its controls.
    pub fn repeat(
        &mut self,
        device: &mut dyn Device,
        was_unplugged: bool,
        notices: &Notices,
    ) -> Result<()> {
        set_stream(device, &self.mode, self.rate)?;
        if was_unplugged {
            controls::restore(device, &self.all_controls, notices);
        }
        let again = Self::finish(device, &self.named_controls, notices)?;
        if (again.format, again.mode.size) != (self.format, self.mode.size) {
            return Err(Error::input(format!("it now gives {again}, and gave {self} before")));
        }
        again.say_differences(&Wish { rate: self.rate, ..Wish::default() }, notices);
        (self.mode, self.layout, self.rate) = (again.mode, again.layout, again.rate);
        Ok(())
    }

    /// The controls come before the format is read, since a flip can change a mosaic's order.
    fn finish(device: &mut dyn Device, wanted: &ControlValues, notices: &Notices) -> Result<Self> {
        let named_controls = controls::apply(device, wanted, notices)?;
        device.reserve().map_err(failed("get frame buffers"))?;
        let mode = device.mode().map_err(failed("read the format"))?;
        let format = mode.fourcc.format().ok_or_else(|| {
            Error::input(format!("the driver insists on {}, which cannot be counted", mode.fourcc))
        })?;
        let (layout, rate) = (layout(&mode, format)?, device.rate());
        let (all_controls, remote_controls) = (device.controls(), Arc::<RemoteControls>::default());
        *remote_controls.states.lock() = controls::states(&all_controls);
        Ok(Self { mode, format, layout, rate, named_controls, all_controls, remote_controls })
    }

    /// Sets the controls that other threads have asked for. They then outlast a reconnect too.
    pub fn serve_panel(&mut self, device: &mut dyn Device, notices: &Notices) {
        let Self { remote_controls, named_controls, all_controls, .. } = self;
        let set = |wanted: &ControlValues| {
            let granted = controls::apply(device, wanted, notices);
            *all_controls = device.controls();
            *remote_controls.states.lock() = controls::states(all_controls);
            named_controls.extend(granted?);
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

    fn say_differences(&self, wish: &Wish, notices: &Notices) {
        let say = |key: &str, wanted: String, granted: String| {
            notices.once(format!("the camera did not grant --{key} {wanted}: it gives {granted}"));
        };
        if let Some(format) = wish.format.filter(|&format| format != self.format) {
            say("pixel-format", format.to_string(), self.format.to_string());
        }
        if let Some(size) = wish.size.filter(|&size| size != self.mode.size) {
            say("size", size_text(size), size_text(self.mode.size));
        }
        let is_granted = |wanted: &f64| {
            self.rate.is_some_and(|rate| (rate / wanted - 1.0).abs() <= RATE_TOLERANCE)
        };
        if let Some(rate) = wish.rate.filter(|rate| !is_granted(rate)) {
            say("fps", rate_text(rate), self.rate.map_or("a rate of its own".into(), rate_text));
        }
    }
}

impl fmt::Display for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", size_text(self.mode.size), self.format)?;
        if self.layout.as_ref().is_some_and(|layout| matches!(layout.model, Model::Yuv(_))) {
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

/// In any class of any revision.
fn tells_colors_apart(settings: &Settings) -> bool {
    let revised = settings.revisions.iter().flatten().map(|revision| &revision.settings);
    revised.chain([settings]).flat_map(Settings::each_class).any(|(_, class)| {
        let own = &class.counting;
        let mut channels = own.channel.iter().chain(own.measure.iter().flat_map(|list| &list.0));
        has_color_rule(own)
            || channels.any(|it| matches!(it, Channel::Red | Channel::Green | Channel::Blue))
    })
}

fn set_stream(device: &mut dyn Device, mode: &Mode, rate: Option<f64>) -> Result<()> {
    device.set_mode(mode.fourcc, mode.size, mode.row_stride).map_err(failed("set the format"))?;
    rate.map_or(Ok(()), |rate| device.set_rate(rate).map_err(failed("set the frame rate")))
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

/// Puts a driver's refusal into words.
pub(super) fn failed(action: &'static str) -> impl Fn(io::Error) -> Error {
    move |error| {
        Error::input(match error.kind() {
            io::ErrorKind::ResourceBusy => {
                "the camera is busy: close the other program that is using it".to_owned()
            }
            io::ErrorKind::StorageFull => {
                "there is not enough USB bandwidth: lower --size or --fps, or use another port"
                    .to_owned()
            }
            _ => format!("cannot {action}: {error}"),
        })
    }
}

pub(super) fn size_text(size: Size) -> String {
    format!("{}x{}", size.width, size.height)
}

pub(super) fn rate_text(rate: f64) -> String {
    ((rate * 1e3).round() / 1e3).to_string()
}
