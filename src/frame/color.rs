//! What the samples of a pixel mean.

use std::sync::Arc;

/// The meaning of a frame's channels.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Model {
    Gray,
    /// Red, green and blue, a channel stride apart.
    Rgb,
    /// Channels of a multi-channel recording, a channel stride apart. A source may leave out
    /// those that the run does not use, so each says which of the recording's it is.
    Channels(Arc<[ChannelId]>),
    /// A colour mosaic, with the red sample of each 2x2 cell at this place.
    Bayer {
        red_x: usize,
        red_y: usize,
    },
    /// 8-bit luma where the layout says, and chroma where this says.
    Yuv(Chroma),
}

/// How a recording numbers and names one of its channels.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ChannelId {
    /// From 1.
    pub number: usize,
    pub name: Option<String>,
}

/// Where the U and V samples of a YUV frame lie. Each serves a block of pixels as it is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Chroma {
    pub u_origin: usize,
    pub v_origin: usize,
    pub pixel_stride: usize,
    pub row_stride: isize,
    /// A block is `1 << shift_x` pixels wide and `1 << shift_y` high.
    pub shift_x: u32,
    pub shift_y: u32,
    pub matrix: YuvMatrix,
}

impl Chroma {
    /// How far from their origins the chroma samples of a pixel lie, within its plane.
    #[inline(always)]
    pub fn offset(&self, x: usize, y: usize) -> isize {
        ((x >> self.shift_x) * self.pixel_stride) as isize
            + (y >> self.shift_y) as isize * self.row_stride
    }
}

/// YUV to RGB in fixed point, so that every back end rounds alike.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct YuvMatrix {
    pub black: i32,
    pub luma_gain: i32,
    pub red_v: i32,
    pub green_u: i32,
    pub green_v: i32,
    pub blue_u: i32,
}

impl YuvMatrix {
    pub const FRACTION_BITS: u32 = 20;

    /// The matrix of an encoding that weighs red and blue so in its luma.
    pub fn new(red_weight: f64, blue_weight: f64, full_range: bool) -> Self {
        let (black, luma_gain, chroma_gain) =
            if full_range { (0, 1.0, 1.0) } else { (16, 255.0 / 219.0, 255.0 / 224.0) };
        let fixed = |value: f64| (value * f64::from(1 << Self::FRACTION_BITS)).round() as i32;
        let green_weight = 1.0 - red_weight - blue_weight;
        let red_v = 2.0 * (1.0 - red_weight) * chroma_gain;
        let blue_u = 2.0 * (1.0 - blue_weight) * chroma_gain;
        Self {
            black,
            luma_gain: fixed(luma_gain),
            red_v: fixed(red_v),
            green_u: fixed(-blue_u * blue_weight / green_weight),
            green_v: fixed(-red_v * red_weight / green_weight),
            blue_u: fixed(blue_u),
        }
    }

    pub fn bt601(full_range: bool) -> Self {
        Self::new(0.299, 0.114, full_range)
    }

    #[inline(always)]
    pub fn rgb(&self, y: u8, u: u8, v: u8) -> [u8; 3] {
        let half = 1 << (Self::FRACTION_BITS - 1);
        let luma = (i32::from(y) - self.black).max(0) * self.luma_gain + half;
        let (u, v) = (i32::from(u) - 128, i32::from(v) - 128);
        let level = |chroma: i32| ((luma + chroma) >> Self::FRACTION_BITS).clamp(0, 255) as u8;
        [level(self.red_v * v), level(self.green_u * u + self.green_v * v), level(self.blue_u * u)]
    }
}
