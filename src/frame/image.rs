//! Pixels that the caller owns.

use bytemuck::Pod;

use super::{ChannelId, Frame, Layout, Loan, Model, Sample};
use crate::error::{Error, Result};

/// Borrowed pixels, for a [`Counter`](crate::Counter).
#[derive(Clone)]
pub struct Image<'a> {
    bytes: &'a [u8],
    layout: Layout,
    /// Whether the back ends can read `layout`. Other images are put in order as they are copied.
    is_readable: bool,
}

/// What one dimension of an array stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dimension {
    /// Along a row.
    X,
    /// From row to row.
    Y,
    /// From plane to plane of a stack.
    Z,
    /// Red, green and blue, and perhaps alpha, which is ignored.
    Color,
    /// Separate channels, which `channel` and `measure` number from 1.
    Channel,
}

/// The types that an image's values can have: `u8`, `i8`, `u16`, `i16`, `u32`, `i32` and `f32`.
#[allow(private_bounds, reason = "no other type may implement it")]
pub trait PixelValue: Stored {}

trait Stored: Pod {
    const SAMPLE: Sample;
}

macro_rules! pixel_values {
    ($($type:ty => $sample:ident),+) => {$(
        impl PixelValue for $type {}

        impl Stored for $type {
            const SAMPLE: Sample = Sample::$sample;
        }
    )+};
}

pixel_values!(u8 => U8, i8 => I8, u16 => U16, i16 => I16, u32 => U32, i32 => I32, f32 => F32);

impl<'a> Image<'a> {
    /// Bytes in one of the formats that cameras deliver.
    ///
    /// # Errors
    /// If there are fewer than the layout needs.
    pub fn new(bytes: &'a [u8], layout: Layout) -> Result<Self> {
        let (given, needed) = (bytes.len(), layout.byte_len);
        let short = || Error::input(format!("{layout} takes {needed} bytes, but has {given}"));
        Ok(Self { bytes: bytes.get(..needed).ok_or_else(short)?, layout, is_readable: true })
    }

    /// One value for each pixel, row after row.
    ///
    /// # Errors
    /// If there are not `width * height` values, or the size is outside the limits.
    pub fn gray<T: PixelValue>(values: &'a [T], width: usize, height: usize) -> Result<Self> {
        let layout = Layout::interleaved(width, height, Model::Gray, T::SAMPLE, 1)?;
        if values.len() != width * height {
            let given = values.len();
            return Err(Error::input(format!("{given} values are no image of {width}x{height}")));
        }
        Self::new(bytemuck::cast_slice(values), layout)
    }

    /// An array with any strides, such as a slice of a NumPy array. `first` is the place in `values`
    /// at which every index is 0. Each dimension comes with its length and its stride, which counts
    /// values and may be negative.
    ///
    /// ```
    /// use fluocount::{Dimension, Image};
    ///
    /// // Every second column of a 6x2 image, from right to left.
    /// let values = [0_u16; 12];
    /// Image::strided(&values, 5, &[(Dimension::Y, 2, 6), (Dimension::X, 3, -2)])?;
    /// # Ok::<(), fluocount::Error>(())
    /// ```
    ///
    /// # Errors
    /// If X or Y is missing, a dimension comes twice, or a pixel lies outside `values`.
    pub fn strided<T: PixelValue>(
        values: &'a [T],
        first: usize,
        dimensions: &[(Dimension, usize, isize)],
    ) -> Result<Self> {
        use Dimension::{Channel, Color, X, Y, Z};
        let find = |wanted| dimensions.iter().find(|(own, ..)| *own == wanted);
        let found = [find(X), find(Y), find(Z), find(Color).or(find(Channel))];
        if found[..2].contains(&None) || found.iter().flatten().count() != dimensions.len() {
            return Err(Error::input(
                "an image has X and Y once each, and may have Z, and Color or Channel",
            ));
        }
        let [x, y, z, channels] = found.map(|found| {
            let (_, len, stride) = found.copied().unwrap_or((X, 1, 0));
            (len, stride.saturating_mul(size_of::<T>() as isize))
        });
        let model = match (found[3].map(|found| found.0), channels.0) {
            (None, _) => Model::Gray,
            (Some(Color), 3 | 4) => Model::Rgb,
            (Some(Channel), count @ 1..=super::MAX_SIDE) => Model::Channels(
                (1..=count).map(|number| ChannelId { number, name: None }).collect(),
            ),
            (Some(dimension), count) => {
                return Err(Error::input(format!("{dimension:?} cannot have a length of {count}")));
            }
        };
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let layout = Layout {
            depth: z.0,
            origin: first.saturating_mul(size_of::<T>()),
            pixel_stride: x.1,
            row_stride: y.1,
            plane_stride: z.1,
            channel_stride: channels.1,
            byte_len: bytes.len(),
            ..Layout::planar(x.0, y.0, model, T::SAMPLE)?
        };
        Layout::check_size(x.0, y.0, z.0)?;
        if !layout.lies_in_its_bytes() {
            let given = values.len();
            return Err(Error::input(format!("the strides lead outside the {given} values")));
        }
        let packed = Layout::interleaved(x.0, y.0, layout.model.clone(), T::SAMPLE, channels.0)?;
        let strides = |it: &Layout| (it.pixel_stride, it.row_stride, it.channel_stride);
        if z.0 == 1 && layout.model == Model::Rgb && strides(&layout) == strides(&packed) {
            let rest = &bytes[layout.origin..];
            return Self::new(rest, packed);
        }
        Ok(Self { bytes, layout, is_readable: false })
    }

    pub(crate) fn copy_into(&self, loan: Loan) -> Result<Frame> {
        let from = &self.layout;
        if self.is_readable {
            let mut buffer = loan.buffer(from.clone())?;
            buffer.bytes_mut().copy_from_slice(self.bytes);
            return Ok(buffer.into());
        }
        let mut planar = Layout::planar(from.width, from.height, from.model.clone(), from.sample)?;
        (planar.depth, planar.plane_stride) = (from.depth, planar.byte_len as isize);
        planar.byte_len = planar.byte_len.saturating_mul(from.depth);
        let (mut buffer, size) = (loan.buffer(planar)?, from.sample.bytes());
        for (index, row) in buffer.bytes_mut().chunks_exact_mut(from.width * size).enumerate() {
            let (y, plane) = (index % from.height, index / from.height);
            let at = |x| from.offset(x, y, plane / from.channels(), plane % from.channels());
            if from.pixel_stride == size as isize {
                row.copy_from_slice(&self.bytes[at(0)..][..row.len()]);
            } else {
                for (x, value) in row.chunks_exact_mut(size).enumerate() {
                    value.copy_from_slice(&self.bytes[at(x)..][..size]);
                }
            }
        }
        Ok(buffer.into())
    }
}

impl std::fmt::Debug for Image<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Image({})", self.layout)
    }
}
