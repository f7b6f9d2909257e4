//! Where each sample of a frame lies in its buffer.

use std::fmt;
use std::ops::Range;

use super::{BitPacking, Extent, Model, Sample};
use crate::error::{Error, Result};

/// The most pixels along one side of a frame.
pub(crate) const MAX_SIDE: usize = 65_535;
/// The most pixels in one frame.
const MAX_PIXELS: usize = 1 << 30;
/// The most bytes in one frame: the largest frame with four 32-bit channels.
const MAX_BYTES: i128 = 16 << 30;

/// The size and format of a frame, and where its rows lie.
///
/// ```
/// use fluocount::{Layout, PixelFormat};
///
/// let layout = Layout::with_row_stride(639, 480, PixelFormat::Bgr8, 1920)?.bottom_up();
/// assert_eq!(layout.byte_len(), 1920 * 480);
/// # Ok::<(), fluocount::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Layout {
    pub(crate) width: usize,
    pub(crate) height: usize,
    /// Planes; 1 for a 2D frame.
    pub(crate) depth: usize,
    pub(crate) model: Model,
    pub(crate) sample: Sample,
    /// How many of each sample's bits the camera uses.
    pub(crate) bits: u32,
    /// Where pixels share bytes. `sample` is then what they unpack to, and `pixel_stride` is 0.
    pub(crate) bit_packing: Option<BitPacking>,
    /// The byte at which the first channel of the top-left pixel starts. Strides are bytes too.
    pub(crate) origin: usize,
    pub(crate) pixel_stride: isize,
    pub(crate) row_stride: isize,
    pub(crate) plane_stride: isize,
    pub(crate) channel_stride: isize,
    pub(crate) byte_len: usize,
    pub(crate) calibration: Calibration,
}

/// The size of a pixel in micrometres, as far as the recording tells.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub(crate) struct Calibration {
    /// Width and height.
    pub pixel_size: Option<[f64; 2]>,
    pub plane_spacing: Option<f64>,
}

impl Calibration {
    /// Stands for a calibration whose values are not known yet.
    pub const ANY: Self = Self { pixel_size: Some([1.0; 2]), plane_spacing: Some(1.0) };
}

/// A rectangle of a frame, through all of its planes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Window {
    pub left: usize,
    pub top: usize,
    pub width: usize,
    pub height: usize,
}

impl Layout {
    /// The same rows, with the bottom row first in memory, as in most BMP files.
    #[must_use]
    pub fn bottom_up(mut self) -> Self {
        let last_row = self.height as isize - 1;
        self.origin = self.origin.wrapping_add_signed(last_row * self.row_stride);
        self.row_stride = -self.row_stride;
        if let Model::Yuv(chroma) = &mut self.model {
            let to_last_row = (last_row >> chroma.shift_y) * chroma.row_stride;
            chroma.u_origin = chroma.u_origin.wrapping_add_signed(to_last_row);
            chroma.v_origin = chroma.v_origin.wrapping_add_signed(to_last_row);
            chroma.row_stride = -chroma.row_stride;
        }
        self
    }

    /// Pixels in a row.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Rows in the frame.
    pub fn height(&self) -> usize {
        self.height
    }

    /// The size of the buffer that holds such a frame.
    pub fn byte_len(&self) -> usize {
        self.byte_len
    }

    /// Unpadded pixels of `samples_per_pixel` samples each; those beyond `model`'s are ignored.
    pub(crate) fn interleaved(
        width: usize,
        height: usize,
        model: Model,
        sample: Sample,
        samples_per_pixel: usize,
    ) -> Result<Self> {
        Self::check_size(width, height, 1)?;
        let pixel_bytes = samples_per_pixel.min(MAX_SIDE + 1) * sample.bytes();
        Self::unchecked(width, height, model, sample, pixel_bytes, width * pixel_bytes).checked()
    }

    /// One unpadded plane after the other, one for each of `model`'s channels.
    pub(crate) fn planar(
        width: usize,
        height: usize,
        model: Model,
        sample: Sample,
    ) -> Result<Self> {
        Self::check_size(width, height, 1)?;
        let bytes = sample.bytes();
        let mut layout = Self::unchecked(width, height, model, sample, bytes, width * bytes);
        layout.channel_stride = layout.byte_len as isize;
        layout.byte_len = layout.byte_len.saturating_mul(layout.channels());
        layout.checked()
    }

    pub(super) fn unchecked(
        width: usize,
        height: usize,
        model: Model,
        sample: Sample,
        pixel_stride: usize,
        row_stride: usize,
    ) -> Self {
        Self {
            width,
            height,
            depth: 1,
            model,
            sample,
            bits: sample.bits(),
            bit_packing: None,
            origin: 0,
            pixel_stride: pixel_stride as isize,
            row_stride: row_stride as isize,
            plane_stride: (row_stride * height) as isize,
            channel_stride: sample.bytes() as isize,
            byte_len: row_stride * height,
            calibration: Calibration::default(),
        }
    }

    /// Refuses sizes beyond the limits, before anything is allocated for them.
    pub(crate) fn check_size(width: usize, height: usize, depth: usize) -> Result<()> {
        let sides_fit = [width, height, depth].iter().all(|side| (1..=MAX_SIDE).contains(side));
        if sides_fit && width * height * depth <= MAX_PIXELS {
            return Ok(());
        }
        let planes = if depth == 1 { String::new() } else { format!("x{depth}") };
        Err(Error::input(format!(
            "a frame of {width}x{height}{planes} pixels is outside the limits: \
             1 to {MAX_SIDE} pixels a side, and 2^30 in all"
        )))
    }

    /// Makes sure that every sample is aligned and inside the buffer. Kernels rely on this, so
    /// a pool checks it again before it lends a buffer.
    pub(crate) fn checked(self) -> Result<Self> {
        Self::check_size(self.width, self.height, self.depth)?;
        if self.byte_len as i128 > MAX_BYTES {
            let gibibytes = self.byte_len >> 30;
            return Err(Error::input(format!(
                "a frame of {gibibytes} GiB is over the limit of 16"
            )));
        }
        let steps = [self.pixel_stride, self.row_stride, self.plane_stride, self.channel_stride];
        let size = if self.bit_packing.is_some() { 1 } else { self.sample.bytes() };
        if steps.iter().chain([&(self.origin as isize)]).any(|step| step % size as isize != 0) {
            return Err(Error::input(format!("the stride is no multiple of {size}-byte samples")));
        }
        if !self.lies_in_its_bytes() {
            return Err(Error::input(format!("{self} does not fit in {} bytes", self.byte_len)));
        }
        Ok(self)
    }

    pub(super) fn lies_in_its_bytes(&self) -> bool {
        let reach = self.reach(0..self.height, 0..self.channels());
        reach.start >= 0 && reach.end <= self.byte_len as i128
    }

    /// The bytes from the first to the last that these rows of these channels use.
    fn reach(&self, rows: Range<usize>, channels: Range<usize>) -> Range<i128> {
        let len = self.bit_packing.map_or(self.sample.bytes(), |it| self.width * it.bits() / 8);
        let extent = |origin: usize, axes: &[(Range<usize>, isize)]| {
            let first = origin as i128..origin as i128 + len as i128;
            axes.iter().fold(first, |so_far, (indices, stride)| {
                let ends = [indices.start, indices.end - 1].map(|at| at as i128 * *stride as i128);
                so_far.start + ends[0].min(ends[1])..so_far.end + ends[0].max(ends[1])
            })
        };
        let axes = [
            (0..self.width, self.pixel_stride),
            (rows.clone(), self.row_stride),
            (0..self.depth, self.plane_stride),
            (channels, self.channel_stride),
        ];
        let mut reach = extent(self.origin, &axes);
        if let Model::Yuv(chroma) = &self.model {
            let block_rows = rows.start >> chroma.shift_y..((rows.end - 1) >> chroma.shift_y) + 1;
            let axes = [
                (0..((self.width - 1) >> chroma.shift_x) + 1, chroma.pixel_stride as isize),
                (block_rows, chroma.row_stride),
                (0..self.depth, self.plane_stride),
            ];
            for origin in [chroma.u_origin, chroma.v_origin] {
                let plane = extent(origin, &axes);
                reach = reach.start.min(plane.start)..reach.end.max(plane.end);
            }
        }
        reach
    }

    /// The part of the buffer that is needed to convert the pixels of `window`.
    pub(crate) fn span(&self, window: &Window) -> Range<usize> {
        let margin = usize::from(matches!(self.model, Model::Bayer { .. }));
        let end = (window.top + window.height + margin).min(self.height);
        let reach = self.reach(window.top.saturating_sub(margin)..end, 0..self.channels());
        reach.start as usize..reach.end as usize
    }

    /// How many channels lie a channel stride apart.
    pub(crate) fn channels(&self) -> usize {
        match &self.model {
            Model::Rgb => 3,
            Model::Channels(channels) => channels.len().max(1),
            Model::Gray | Model::Bayer { .. } | Model::Yuv(_) => 1,
        }
    }

    pub(crate) fn is_color(&self) -> bool {
        self.model == Model::Rgb || self.is_converted()
    }

    /// Whether red, green and blue have to be computed from what is stored.
    pub(crate) fn is_converted(&self) -> bool {
        matches!(self.model, Model::Bayer { .. } | Model::Yuv(_))
    }

    /// Whether a frame's greatest key is the greatest that a camera can give, which is all ones.
    /// Only the first eight are asked for: a sensor may fill the low bits of its words or the high
    /// ones, and may clip a few levels early.
    pub(crate) fn is_ceiling(&self, key: u32) -> bool {
        let value = key.saturating_sub(self.sample.sign_bit());
        let least_bits = if self.bits < self.sample.bits() {
            self.bits
        } else {
            7 + u32::from(self.sample.is_unsigned())
        };
        let bits = u32::BITS - value.leading_zeros();
        bits >= least_bits.max(1) && (value << value.leading_zeros()).leading_ones() >= bits.min(8)
    }

    pub(crate) fn extent(&self) -> Extent {
        Extent { width: self.width, height: self.height, depth: self.depth }
    }

    pub(crate) fn whole(&self) -> Window {
        Window { left: 0, top: 0, width: self.width, height: self.height }
    }

    /// The byte at which a sample starts, or its row does if the bits are packed.
    #[inline(always)]
    pub(crate) fn offset(&self, x: usize, y: usize, z: usize, channel: usize) -> usize {
        self.origin.wrapping_add_signed(
            x as isize * self.pixel_stride
                + y as isize * self.row_stride
                + z as isize * self.plane_stride
                + channel as isize * self.channel_stride,
        )
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.extent())?;
        if self.bits == self.sample.bits() {
            write!(f, " {} ", self.sample)?;
        } else {
            write!(f, " {}-bit ", self.bits)?;
        }
        match &self.model {
            Model::Channels(channels) if channels.len() > 1 => {
                write!(f, "in {} channels", channels.len())
            }
            Model::Gray | Model::Channels(_) => f.write_str("grey"),
            Model::Rgb => f.write_str("colour"),
            Model::Bayer { .. } => f.write_str("Bayer"),
            Model::Yuv(_) => f.write_str("YUV"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::PixelFormat;

    #[test]
    fn sizes_beyond_the_limits_are_refused() {
        for (width, height) in [(0, 5), (5, 0), (65_536, 1), (40_000, 40_000), (usize::MAX, 2)] {
            let error = Layout::new(width, height, PixelFormat::Rgb8).unwrap_err();
            assert!(error.to_string().contains("outside the limits"), "{error}");
        }
        assert!(Layout::new(65_535, 16_384, PixelFormat::Gray8).is_ok());
    }

    #[test]
    fn strides_must_hold_a_row_of_whole_samples() {
        assert!(Layout::with_row_stride(10, 2, PixelFormat::Rgb8, 29).is_err());
        assert!(Layout::with_row_stride(10, 2, PixelFormat::Gray16, 21).is_err());
        assert!(Layout::with_row_stride(10, 2, PixelFormat::Gray16, 22).is_ok());
    }

    #[test]
    fn a_window_needs_only_its_own_rows() {
        let layout = Layout::with_row_stride(3, 10, PixelFormat::Bgr8, 12).unwrap();
        let window = Window { left: 1, top: 2, width: 1, height: 3 };
        assert_eq!(layout.span(&window), 24..57);
        assert_eq!(layout.bottom_up().span(&window), 60..93);
    }
}
