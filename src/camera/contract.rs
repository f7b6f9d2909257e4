//! What the camera logic needs from a driver, so that tests can put a simulated one in its place.

use std::fmt;
use std::io;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use super::fourcc::Fourcc;
use crate::error::Result;
use crate::frame::YuvMatrix;
use crate::settings::Size;
use crate::source::Feed;

/// An open camera. Dropping it stops its stream and closes it.
///
/// Drivers replace what they cannot do without saying so: read back whatever was set.
pub(super) trait Device: Send {
    /// In the driver's order of preference.
    fn formats(&self) -> Vec<Fourcc>;
    /// Empty if the driver does not tell.
    fn sizes(&self, fourcc: Fourcc) -> Vec<RangeInclusive<Size>>;
    /// Frames a second. Empty if the driver does not tell.
    fn rates(&self, fourcc: Fourcc, size: Size) -> Vec<RangeInclusive<f64>>;
    fn mode(&self) -> io::Result<Mode>;
    /// A `row_stride` of 0 leaves it to the driver.
    fn set_mode(&mut self, fourcc: Fourcc, size: Size, row_stride: usize) -> io::Result<()>;
    fn rate(&self) -> Option<f64>;
    /// Does nothing on a camera whose rate is fixed.
    fn set_rate(&mut self, rate: f64) -> io::Result<()>;
    /// The controls that hold one number, with their present values.
    fn controls(&self) -> Vec<Control>;
    fn set_control(&mut self, control: &Control, value: i64) -> io::Result<()>;
    /// Gets the driver's buffers, which also keeps other programs from the stream.
    fn reserve(&mut self) -> io::Result<()>;
    fn start(&mut self) -> io::Result<()>;
    /// Hands the previous frame back to the driver, and waits at most `timeout` for the next.
    fn next_frame(&mut self, timeout: Duration) -> io::Result<Option<Delivery>>;
    /// What the driver filled of the latest frame's buffer.
    fn bytes(&self) -> &[u8];
}

/// The machine that a camera is plugged into.
pub(super) trait Host: Send {
    /// Opens the run's camera again, wherever it is now. `None` while it is unplugged.
    fn reopen(&mut self) -> Result<Option<Box<dyn Device>>>;

    fn now(&self) -> Instant {
        Instant::now()
    }

    /// Returns early when the run is ending.
    fn pause(&self, duration: Duration, feed: &Feed) {
        let _ = feed.sleep(duration);
    }
}

/// The frames that a camera is set to deliver.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Mode {
    pub fourcc: Fourcc,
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
    pub sequence: u32,
    /// `None` where the driver's stamp is not on the host's monotonic clock.
    pub stamp: Option<Instant>,
    pub is_corrupt: bool,
}

#[derive(Debug, Clone)]
pub(super) struct Control {
    pub id: u32,
    /// As `v4l2-ctl` spells it.
    pub name: String,
    pub kind: ControlKind,
    pub range: RangeInclusive<i64>,
    pub default: i64,
    /// `None` where it cannot be read.
    pub value: Option<i64>,
    pub is_read_only: bool,
    /// Whether another control, such as an automatic mode, overrides it at present.
    pub is_inactive: bool,
    /// Whether the camera changes it by itself, or takes a write as an order to act.
    pub is_transient: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum ControlKind {
    Integer,
    WideInteger,
    Switch,
    Button,
    Menu(Vec<(i64, String)>),
}
