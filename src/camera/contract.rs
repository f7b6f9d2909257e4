//! What a camera's driver provides. `compliance` tests every camera against it.

use std::fmt;
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::{Duration, Instant};

use super::identity::Identity;
use crate::error::{Error, Result};
use crate::frame::{Buffer, PixelFormat, Pool, YuvMatrix};
use crate::settings::{Size, StreamFormat};

/// One kind of camera.
pub(super) trait Driver {
    /// The cameras that are plugged in. An error among them stands for one that cannot be looked at.
    fn attached(&self) -> Result<Vec<Result<AttachedCamera>>>;

    /// The camera at a device's path.
    fn at(&self, _: &Path) -> Result<AttachedCamera> {
        Err(Error::internal("these cameras have no paths"))
    }
}

pub(super) struct AttachedCamera {
    /// Where it is at present, such as a device's path.
    pub address: String,
    pub identity: Identity,
    pub open: Box<dyn FnOnce() -> Result<Box<dyn Camera>>>,
}

/// An open camera. One thread at a time uses it. Dropping it stops its stream and closes it.
///
/// It is set up, then `reserve` and `start` are called once each, and then `next_frame`. Controls
/// can be set at any time. A camera may replace a value that it cannot do with another, so callers
/// read back whatever they set. Errors are shown to the user as they are.
pub(super) trait Camera: Send {
    /// In the camera's order of preference.
    fn formats(&self) -> Vec<CameraFormat>;
    /// Empty if the camera does not tell.
    fn sizes(&self, format: &CameraFormat) -> Vec<RangeInclusive<Size>>;
    /// Frames a second. Empty if the camera does not tell.
    fn rates(&self, format: &CameraFormat, size: Size) -> Vec<RangeInclusive<f64>>;
    fn mode(&self) -> Result<Mode>;
    /// A `row_stride` of 0 leaves it to the camera.
    fn set_mode(&mut self, format: &CameraFormat, size: Size, row_stride: usize) -> Result<()>;
    fn rate(&self) -> Option<f64>;
    /// Does nothing on a camera whose rate is fixed.
    fn set_rate(&mut self, rate: f64) -> Result<()>;
    /// The controls that hold one number, with their present values.
    fn controls(&self) -> Vec<CameraControl>;
    /// Has `controls` list one more, on a camera that has too many to list them all.
    fn include_control(&mut self, _name: &str) {}
    fn set_control(&mut self, control: &CameraControl, value: i64) -> Result<()>;
    /// Whether a short loss of power, which resets the controls, can look like a stall.
    fn can_restart_unnoticed(&self) -> bool {
        false
    }
    /// Gets the buffers for the stream, which also keeps other programs from it.
    fn reserve(&mut self) -> Result<()>;
    /// A driver that can fill memory of ours takes it from `pool`.
    fn start(&mut self, pool: &Pool) -> Result<()>;
    /// Gives up the previous frame's buffer, and waits for the next frame. `None` after `timeout`.
    fn next_frame(&mut self, timeout: Duration) -> Result<Option<Delivery>, CameraFault>;
    /// The filled part of the latest frame's buffer, which belongs to the camera.
    fn bytes(&self) -> &[u8];
    /// Puts the latest frame into `buffer` by exchanging their memory, and says whether it could.
    /// `bytes` is then empty.
    fn exchange(&mut self, _buffer: &mut Buffer) -> bool {
        false
    }
}

/// Why a stream has ended.
#[derive(Debug)]
pub(super) enum CameraFault {
    Unplugged,
    Failed(String),
    /// No frame came for this long. Drivers leave finding this to their caller.
    Stalled(Duration),
}

impl fmt::Display for CameraFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unplugged => f.write_str("unplugged"),
            Self::Failed(why) => write!(f, "failed: {why}"),
            Self::Stalled(time) => write!(f, "stalled: no frame for {:.0} s", time.as_secs_f64()),
        }
    }
}

/// One of a camera's pixel formats.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct CameraFormat {
    /// The driver's own number and name for it.
    pub id: u32,
    pub name: String,
    /// `None` for a format that cannot be counted.
    pub counted_as: Option<StreamFormat>,
}

impl CameraFormat {
    pub fn is_gray(&self) -> bool {
        self.counted_as.and_then(StreamFormat::raw).is_some_and(PixelFormat::is_gray)
    }
}

/// The frames that a camera is set to deliver.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Mode {
    pub format: CameraFormat,
    pub size: Size,
    pub row_stride: usize,
    pub encoding: Encoding,
    pub is_full_range: bool,
    /// Whether a buffer holds the fields of interlaced video apart, or only one of them.
    pub has_split_fields: bool,
}

/// How a camera makes YUV from red, green and blue.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    Bt601,
    Bt709,
    Bt2020,
    Smpte240m,
    /// One that is no matrix, such as BT.2020 with constant luminance.
    Other,
}

impl Encoding {
    pub fn matrix(self, is_full_range: bool) -> Option<YuvMatrix> {
        let (red_weight, blue_weight) = match self {
            Self::Bt601 => return Some(YuvMatrix::bt601(is_full_range)),
            Self::Bt709 => (0.2126, 0.0722),
            Self::Bt2020 => (0.2627, 0.0593),
            Self::Smpte240m => (0.2122, 0.0865),
            Self::Other => return None,
        };
        Some(YuvMatrix::new(red_weight, blue_weight, is_full_range))
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bt601 => "BT.601",
            Self::Bt709 => "BT.709",
            Self::Bt2020 => "BT.2020",
            Self::Smpte240m => "SMPTE 240M",
            Self::Other => "unknown encoding",
        })
    }
}

/// What the driver says about a frame.
#[derive(Debug, Clone, Copy)]
pub(super) struct Delivery {
    /// Rises by one with each frame that the camera takes, delivered or not, and wraps at 2³².
    pub sequence: u32,
    /// `None` where the driver's stamp is not on the host's monotonic clock.
    pub stamp: Option<Instant>,
    /// When the frame was taken, on the camera's own clock.
    pub camera_clock: Option<Duration>,
    /// Why its pixels cannot be trusted.
    pub flaw: Option<&'static str>,
}

#[derive(Debug, Clone)]
pub(super) struct CameraControl {
    /// The driver's own number for it.
    pub id: u32,
    /// As the tools of its kind of camera spell it.
    pub name: String,
    pub kind: ControlKind,
    pub range: RangeInclusive<i64>,
    pub default: Option<i64>,
    /// `None` where it cannot be read.
    pub value: Option<i64>,
    pub is_read_only: bool,
    /// Whether another control, such as an automatic mode, overrides it at present.
    pub is_inactive: bool,
    /// Whether the camera changes it by itself, or takes a write as an order to act.
    pub is_transient: bool,
    pub effect: Option<ControlEffect>,
}

/// What a control does with its present value, where that matters for counting.
#[derive(Debug, Clone, Copy)]
pub(super) enum ControlEffect {
    /// The camera `adjusts` something by itself, until the control is set to `off`.
    Automatic {
        adjusts: &'static str,
        off: i64,
    },
    Exposure(Duration),
    /// Frames come only when a trigger does, so that silence is no fault.
    Triggered,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum ControlKind {
    Integer,
    /// Its values count thousandths.
    Decimal,
    Switch,
    Button,
    Menu(Vec<(i64, String)>),
}

pub(super) fn to_thousandths(number: f64) -> i64 {
    (number * 1e3).round() as i64
}

pub(super) fn from_thousandths(value: i64) -> f64 {
    value as f64 / 1e3
}

impl CameraControl {
    /// One of its values as the user writes it.
    pub fn text(&self, value: i64) -> String {
        match self.kind {
            ControlKind::Decimal => from_thousandths(value).to_string(),
            _ => value.to_string(),
        }
    }
}
