//! An open V4L2 capture device.

use std::io;
use std::ops::RangeInclusive;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::time::{ClockId, Timespec, clock_gettime};
use v4l::frameinterval::FrameIntervalEnum;
use v4l::framesize::FrameSizeEnum;
use v4l::v4l_sys::*;

use super::ioctl::{self, Api, Format};
use super::ring::Ring;
use super::words::{failed, failed_to_start};
use super::{control, fourcc};
use crate::camera::contract::{
    Camera, CameraControl, CameraFault, CameraFormat, Delivery, Encoding, Mode,
};
use crate::error::{Error, Result};
use crate::frame::Pool;
use crate::settings::Size;

/// Enough to ride out a busy moment of the host, and few enough that no frame in them is old.
const BUFFERS: u32 = 8;
/// Bounds the lists of a driver that never says that one has ended.
const MOST_LISTED: u32 = 1024;
/// A stamp further than this outside the life of its stream is on some other clock.
const STAMP_TOLERANCE: Duration = Duration::from_secs(1);

pub(super) struct V4l2Camera {
    /// Declared before the file, to be dropped first: the device stays in use until its buffers are unmapped.
    ring: Option<Ring>,
    file: OwnedFd,
    api: Api,
    /// When the stream started, on the host's clock and as the driver would stamp it.
    started: (Instant, Duration),
}

impl V4l2Camera {
    pub fn new(file: OwnedFd, api: Api) -> Self {
        Self { ring: None, file, api, started: both_clocks() }
    }

    fn wait_for_frame(&mut self, timeout: Duration) -> io::Result<Option<Delivery>> {
        let ring = self.ring.as_mut().ok_or(io::ErrorKind::NotConnected)?;
        ring.give_back(&self.file)?;
        let mut waits = [PollFd::new(&self.file, PollFlags::IN)];
        match poll(&mut waits, Timespec::try_from(timeout).ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        // Tried after a time-out too, since not every driver wakes its readers when it is removed.
        match ring.take(&self.file) {
            Ok(buffer) => Ok(Some(Delivery {
                sequence: buffer.sequence,
                stamp: self.stamp(&buffer),
                camera_clock: None,
                flaw: (buffer.flags & V4L2_BUF_FLAG_ERROR != 0)
                    .then_some("the driver flagged the frame as corrupt"),
            })),
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => Err(error),
            Err(_) if waits[0].revents().intersects(PollFlags::ERR | PollFlags::HUP) => {
                Err(io::Error::other("the driver reports an error in the stream"))
            }
            Err(_) => Ok(None),
        }
    }

    fn stamp(&self, buffer: &v4l2_buffer) -> Option<Instant> {
        if buffer.flags & V4L2_BUF_FLAG_TIMESTAMP_MASK != V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC {
            return None;
        }
        let seconds = Duration::from_secs(buffer.timestamp.tv_sec.try_into().ok()?);
        let micros = Duration::from_micros(buffer.timestamp.tv_usec.try_into().ok()?);
        let (start, start_stamp) = self.started;
        let stamp = start.checked_add(seconds.checked_add(micros)?)?.checked_sub(start_stamp)?;
        (stamp + STAMP_TOLERANCE >= start && stamp <= Instant::now() + STAMP_TOLERANCE)
            .then_some(stamp)
    }
}

fn both_clocks() -> (Instant, Duration) {
    (Instant::now(), clock_gettime(ClockId::Monotonic).try_into().unwrap_or_default())
}

fn listed<T>(item: impl FnMut(u32) -> Option<T>) -> Vec<T> {
    (0..MOST_LISTED).map_while(item).collect()
}

fn size(width: u32, height: u32) -> Size {
    Size { width: width as usize, height: height as usize }
}

/// The rate of frames that are `numerator / denominator` seconds apart.
fn rate(numerator: u32, denominator: u32) -> Option<f64> {
    Some(f64::from(denominator) / f64::from(numerator)).filter(|rate| (1e-6..=1e9).contains(rate))
}

impl Camera for V4l2Camera {
    fn formats(&self) -> Vec<CameraFormat> {
        listed(|index| {
            let capture = self.api.buffer_type();
            let item = ioctl::list_format(&self.file, |it| (it.index, it.type_) = (index, capture));
            Some(fourcc::describe(item.ok()?.pixelformat))
        })
    }

    fn sizes(&self, format: &CameraFormat) -> Vec<RangeInclusive<Size>> {
        listed(|index| {
            let item =
                ioctl::list_size(&self.file, |it| (it.index, it.pixel_format) = (index, format.id));
            Some(match item.ok()?.try_into().ok()? {
                FrameSizeEnum::Discrete(it) => {
                    size(it.width, it.height)..=size(it.width, it.height)
                }
                FrameSizeEnum::Stepwise(it) => {
                    size(it.min_width, it.min_height)..=size(it.max_width, it.max_height)
                }
            })
        })
    }

    fn rates(&self, format: &CameraFormat, size: Size) -> Vec<RangeInclusive<f64>> {
        listed(|index| {
            let item = ioctl::list_interval(&self.file, |it| {
                (it.index, it.pixel_format) = (index, format.id);
                (it.width, it.height) = (size.width as u32, size.height as u32);
            });
            let (longest, shortest) = match item.ok()?.try_into().ok()? {
                FrameIntervalEnum::Discrete(interval) => (interval, interval),
                FrameIntervalEnum::Stepwise(intervals) => (intervals.max, intervals.min),
            };
            let [slowest, fastest] =
                [longest, shortest].map(|it| rate(it.numerator, it.denominator));
            Some(slowest?..=fastest?)
        })
    }

    fn mode(&self) -> Result<Mode> {
        let format = ioctl::format(&self.file, self.api).map_err(failed("read the format"))?;
        let (encoding, is_full_range) =
            colorimetry(format.colorspace, format.encoding, format.quantization);
        let split_fields = [
            v4l2_field_V4L2_FIELD_SEQ_TB,
            v4l2_field_V4L2_FIELD_SEQ_BT,
            v4l2_field_V4L2_FIELD_ALTERNATE,
        ];
        Ok(Mode {
            format: fourcc::describe(format.code),
            size: size(format.width, format.height),
            row_stride: format.row_stride as usize,
            encoding,
            is_full_range,
            has_split_fields: split_fields.contains(&format.field),
        })
    }

    fn set_mode(&mut self, format: &CameraFormat, size: Size, row_stride: usize) -> Result<()> {
        let format = Format {
            width: size.width as u32,
            height: size.height as u32,
            code: format.id,
            row_stride: row_stride as u32,
            field: v4l2_field_V4L2_FIELD_NONE,
            ..Format::default()
        };
        ioctl::set_format(&self.file, self.api, &format).map_err(failed("set the format"))
    }

    fn rate(&self) -> Option<f64> {
        let interval = ioctl::stream_parameters(&self.file, self.api).ok()?.timeperframe;
        rate(interval.numerator, interval.denominator)
    }

    fn set_rate(&mut self, rate: f64) -> Result<()> {
        let parameters = ioctl::stream_parameters(&self.file, self.api).ok();
        let Some(parameters) = parameters.filter(|it| it.capability & V4L2_CAP_TIMEPERFRAME != 0)
        else {
            return Ok(());
        };
        let scale = if rate.fract() == 0.0 { 1.0 } else { (1e4 / rate.min(1.0)).round().min(4e9) };
        let timeperframe =
            v4l2_fract { numerator: scale as u32, denominator: (rate * scale).round() as u32 };
        match ioctl::set_stream_parameters(
            &self.file,
            self.api,
            v4l2_captureparm { timeperframe, ..parameters },
        ) {
            // Grabbers claim the capability, and then follow their input's rate.
            Err(error) if Errno::from_io_error(&error) == Some(Errno::NOTTY) => Ok(()),
            outcome => outcome.map_err(failed("set the frame rate")),
        }
    }

    fn controls(&self) -> Vec<CameraControl> {
        control::list(&self.file)
    }

    fn set_control(&mut self, control: &CameraControl, value: i64) -> Result<()> {
        control::set(&self.file, control.id, value).map_err(Error::input)
    }

    fn reserve(&mut self) -> Result<()> {
        self.ring =
            Some(Ring::new(&self.file, self.api, BUFFERS).map_err(failed("get frame buffers"))?);
        Ok(())
    }

    fn start(&mut self, _: &Pool) -> Result<()> {
        self.started = both_clocks();
        let ring =
            self.ring.as_ref().ok_or_else(|| Error::internal("the camera has no buffers"))?;
        ring.start(&self.file).map_err(failed_to_start)
    }

    fn next_frame(&mut self, timeout: Duration) -> Result<Option<Delivery>, CameraFault> {
        self.wait_for_frame(timeout).map_err(|error| match Errno::from_io_error(&error) {
            Some(Errno::NODEV) => CameraFault::Unplugged,
            _ => CameraFault::Failed(error.to_string()),
        })
    }

    fn bytes(&self) -> &[u8] {
        self.ring.as_ref().map_or(&[], Ring::bytes)
    }
}

/// The encoding of YUV and whether its range is full. Where the driver leaves either at its
/// default, the colour space decides, by the rules of `videodev2.h`.
#[allow(non_upper_case_globals, reason = "the names are generated from the kernel's header")]
fn colorimetry(colorspace: u32, encoding: u32, quantization: u32) -> (Encoding, bool) {
    let encoding = match encoding {
        v4l2_ycbcr_encoding_V4L2_YCBCR_ENC_DEFAULT => match colorspace {
            v4l2_colorspace_V4L2_COLORSPACE_REC709 | v4l2_colorspace_V4L2_COLORSPACE_DCI_P3 => {
                Encoding::Bt709
            }
            v4l2_colorspace_V4L2_COLORSPACE_BT2020 => Encoding::Bt2020,
            v4l2_colorspace_V4L2_COLORSPACE_SMPTE240M => Encoding::Smpte240m,
            _ => Encoding::Bt601,
        },
        v4l2_ycbcr_encoding_V4L2_YCBCR_ENC_601
        | v4l2_ycbcr_encoding_V4L2_YCBCR_ENC_XV601
        | v4l2_ycbcr_encoding_V4L2_YCBCR_ENC_SYCC => Encoding::Bt601,
        v4l2_ycbcr_encoding_V4L2_YCBCR_ENC_709 | v4l2_ycbcr_encoding_V4L2_YCBCR_ENC_XV709 => {
            Encoding::Bt709
        }
        v4l2_ycbcr_encoding_V4L2_YCBCR_ENC_BT2020 => Encoding::Bt2020,
        v4l2_ycbcr_encoding_V4L2_YCBCR_ENC_SMPTE240M => Encoding::Smpte240m,
        _ => Encoding::Other,
    };
    let is_full_range = match quantization {
        v4l2_quantization_V4L2_QUANTIZATION_DEFAULT => {
            colorspace == v4l2_colorspace_V4L2_COLORSPACE_JPEG
        }
        _ => quantization == v4l2_quantization_V4L2_QUANTIZATION_FULL_RANGE,
    };
    (encoding, is_full_range)
}
