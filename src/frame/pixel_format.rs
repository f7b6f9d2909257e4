//! The pixel formats that cameras deliver, by name.

use std::fmt;
use std::str::FromStr;

use super::{BitPacking, Chroma, Layout, Model, Sample, YuvMatrix};
use crate::error::{Error, Result};

/// How the bytes of a row of pixels are arranged.
///
/// Unless they are packed, formats of more than 8 bits hold each sample in the low bits of a
/// little-endian 16-bit word. Alpha is ignored. YUV is BT.601 with limited range. Bayer formats
/// are named after the colours of their top-left 2x2 pixels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are the documentation")]
pub enum PixelFormat {
    Gray8,
    Gray10,
    Gray12,
    Gray16,
    Rgb8,
    Bgr8,
    Rgba8,
    Bgra8,
    Rgb16,
    Yuyv,
    Uyvy,
    Nv12,
    BayerRggb8,
    BayerRggb10,
    BayerRggb12,
    BayerRggb16,
    BayerGrbg8,
    BayerGrbg10,
    BayerGrbg12,
    BayerGrbg16,
    BayerGbrg8,
    BayerGbrg10,
    BayerGbrg12,
    BayerGbrg16,
    BayerBggr8,
    BayerBggr10,
    BayerBggr12,
    BayerBggr16,
    /// Planes of Y, U and V, the last two half as wide and high. V4L2 calls it YU12.
    Yuv420p,
    /// The same with V before U.
    Yv12,
    /// GenICam's Mono10p: four pixels packed in five bytes.
    Gray10p,
    /// GenICam's Mono12p: two pixels packed in three bytes, the lowest bits first.
    Gray12p,
    /// GenICam's Mono12Packed: two pixels packed in three bytes, with their low bits in the middle.
    Gray12Packed,
}

#[derive(Clone, Copy)]
enum Arrangement {
    Gray,
    PackedGray(BitPacking),
    /// Samples per pixel.
    Rgb(usize),
    Bgr(usize),
    /// The byte of the first luma sample.
    Yuv422(usize),
    Nv12,
    /// Which of the two chroma planes is U.
    Yuv420(usize),
    /// The place of red in the 2x2 cell.
    Bayer(usize, usize),
}

const FORMATS: [(PixelFormat, &str, Arrangement, u32); 33] = {
    use PixelFormat::*;
    [
        (Gray8, "gray8", Arrangement::Gray, 8),
        (Gray10, "gray10", Arrangement::Gray, 10),
        (Gray12, "gray12", Arrangement::Gray, 12),
        (Gray16, "gray16", Arrangement::Gray, 16),
        (Rgb8, "rgb8", Arrangement::Rgb(3), 8),
        (Bgr8, "bgr8", Arrangement::Bgr(3), 8),
        (Rgba8, "rgba8", Arrangement::Rgb(4), 8),
        (Bgra8, "bgra8", Arrangement::Bgr(4), 8),
        (Rgb16, "rgb16", Arrangement::Rgb(3), 16),
        (Yuyv, "yuyv", Arrangement::Yuv422(0), 8),
        (Uyvy, "uyvy", Arrangement::Yuv422(1), 8),
        (Nv12, "nv12", Arrangement::Nv12, 8),
        (BayerRggb8, "bayer-rggb8", Arrangement::Bayer(0, 0), 8),
        (BayerRggb10, "bayer-rggb10", Arrangement::Bayer(0, 0), 10),
        (BayerRggb12, "bayer-rggb12", Arrangement::Bayer(0, 0), 12),
        (BayerRggb16, "bayer-rggb16", Arrangement::Bayer(0, 0), 16),
        (BayerGrbg8, "bayer-grbg8", Arrangement::Bayer(1, 0), 8),
        (BayerGrbg10, "bayer-grbg10", Arrangement::Bayer(1, 0), 10),
        (BayerGrbg12, "bayer-grbg12", Arrangement::Bayer(1, 0), 12),
        (BayerGrbg16, "bayer-grbg16", Arrangement::Bayer(1, 0), 16),
        (BayerGbrg8, "bayer-gbrg8", Arrangement::Bayer(0, 1), 8),
        (BayerGbrg10, "bayer-gbrg10", Arrangement::Bayer(0, 1), 10),
        (BayerGbrg12, "bayer-gbrg12", Arrangement::Bayer(0, 1), 12),
        (BayerGbrg16, "bayer-gbrg16", Arrangement::Bayer(0, 1), 16),
        (BayerBggr8, "bayer-bggr8", Arrangement::Bayer(1, 1), 8),
        (BayerBggr10, "bayer-bggr10", Arrangement::Bayer(1, 1), 10),
        (BayerBggr12, "bayer-bggr12", Arrangement::Bayer(1, 1), 12),
        (BayerBggr16, "bayer-bggr16", Arrangement::Bayer(1, 1), 16),
        (Yuv420p, "yuv420p", Arrangement::Yuv420(0), 8),
        (Yv12, "yv12", Arrangement::Yuv420(1), 8),
        (Gray10p, "gray10p", Arrangement::PackedGray(BitPacking::Mono10p), 10),
        (Gray12p, "gray12p", Arrangement::PackedGray(BitPacking::Mono12p), 12),
        (Gray12Packed, "gray12packed", Arrangement::PackedGray(BitPacking::Mono12Packed), 12),
    ]
};

impl PixelFormat {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        FORMATS.iter().map(|format| format.0)
    }

    fn name(self) -> &'static str {
        FORMATS[self as usize].1
    }

    fn arrangement(self) -> Arrangement {
        FORMATS[self as usize].2
    }

    fn bits(self) -> u32 {
        FORMATS[self as usize].3
    }

    fn sample(self) -> Sample {
        if self.bits() > 8 { Sample::U16 } else { Sample::U8 }
    }

    fn pixel_bytes(self) -> usize {
        let samples = match self.arrangement() {
            Arrangement::PackedGray(_) => 0,
            Arrangement::Gray | Arrangement::Bayer(..) => 1,
            Arrangement::Nv12 | Arrangement::Yuv420(_) => 1,
            Arrangement::Yuv422(_) => 2,
            Arrangement::Rgb(samples) | Arrangement::Bgr(samples) => samples,
        };
        samples * self.sample().bytes()
    }

    pub(crate) fn is_yuv(self) -> bool {
        use Arrangement::{Nv12, Yuv420, Yuv422};
        matches!(self.arrangement(), Yuv422(_) | Nv12 | Yuv420(_))
    }

    pub(crate) fn is_gray(self) -> bool {
        matches!(self.arrangement(), Arrangement::Gray | Arrangement::PackedGray(_))
    }

    /// What a width must be a multiple of, for each row to start on a whole byte.
    pub(crate) fn width_step(self) -> usize {
        if let Arrangement::PackedGray(packing) = self.arrangement() { packing.group() } else { 1 }
    }

    /// The bytes in a row without padding. Where U and V alternate, pixels come in whole pairs.
    pub(crate) fn row_bytes(self, width: usize) -> usize {
        match self.arrangement() {
            Arrangement::PackedGray(packing) => width * packing.bits() / 8,
            Arrangement::Yuv422(_) | Arrangement::Nv12 => {
                self.pixel_bytes() * width.next_multiple_of(2)
            }
            _ => self.pixel_bytes() * width,
        }
    }

    fn layout(self, width: usize, height: usize, row_stride: usize) -> Layout {
        let (sample, pixel_bytes) = (self.sample(), self.pixel_bytes());
        let mut layout =
            Layout::unchecked(width, height, Model::Gray, sample, pixel_bytes, row_stride);
        layout.bits = self.bits();
        let yuv = |u_origin, v_origin, pixel_stride, chroma_stride: usize, shift_y| {
            let (row_stride, matrix) = (chroma_stride as isize, YuvMatrix::bt601(false));
            let shift_x = 1;
            Model::Yuv(Chroma {
                u_origin,
                v_origin,
                pixel_stride,
                row_stride,
                shift_x,
                shift_y,
                matrix,
            })
        };
        match self.arrangement() {
            Arrangement::Gray => {}
            Arrangement::PackedGray(packing) => layout.bit_packing = Some(packing),
            Arrangement::Rgb(_) => layout.model = Model::Rgb,
            Arrangement::Bgr(_) => {
                layout.model = Model::Rgb;
                layout.origin = 2;
                layout.channel_stride = -1;
            }
            Arrangement::Yuv422(luma) => {
                layout.model = yuv(1 - luma, 3 - luma, 4, row_stride, 0);
                layout.origin = luma;
            }
            Arrangement::Nv12 => {
                let chroma_stride = row_stride.max(self.row_bytes(width));
                layout.model = yuv(layout.byte_len, layout.byte_len + 1, 2, chroma_stride, 1);
                layout.byte_len += chroma_stride * height.div_ceil(2);
                layout.plane_stride = layout.byte_len as isize;
            }
            Arrangement::Yuv420(u_plane) => {
                let chroma_stride = row_stride.div_ceil(2);
                let plane = |at| row_stride * height + at * chroma_stride * height.div_ceil(2);
                layout.model = yuv(plane(u_plane), plane(1 - u_plane), 1, chroma_stride, 1);
                layout.byte_len = plane(2);
                layout.plane_stride = layout.byte_len as isize;
            }
            Arrangement::Bayer(red_x, red_y) => layout.model = Model::Bayer { red_x, red_y },
        }
        layout
    }
}

impl Layout {
    /// Rows from top to bottom, with no padding between them.
    ///
    /// # Errors
    /// If a side is 0 or over 65,535, there are more than 2³⁰ pixels, or a row of packed pixels ends
    /// within a byte.
    pub fn new(width: usize, height: usize, format: PixelFormat) -> Result<Self> {
        Self::check_size(width, height, 1)?;
        Self::with_row_stride(width, height, format, format.row_bytes(width))
    }

    /// A frame as ffmpeg writes it. That differs from [`new`](Self::new) in NV12 of an odd width,
    /// whose rows of Y are then a byte shorter than those of U and V.
    pub(crate) fn of_raw_video(width: usize, height: usize, format: PixelFormat) -> Result<Self> {
        let usual = Self::new(width, height, format)?;
        if format == PixelFormat::Nv12 {
            format.layout(width, height, width).checked()
        } else {
            Ok(usual)
        }
    }

    /// Rows that start `row_stride` bytes apart.
    ///
    /// # Errors
    /// As [`new`](Self::new), and if a row does not fit in the stride.
    pub fn with_row_stride(
        width: usize,
        height: usize,
        format: PixelFormat,
        row_stride: usize,
    ) -> Result<Self> {
        Self::check_size(width, height, 1)?;
        let (row_bytes, step) = (format.row_bytes(width), format.width_step());
        if !width.is_multiple_of(step) {
            return Err(Error::input(format!(
                "a row of {width} {format} pixels ends within a byte: the width must divide by {step}"
            )));
        }
        if !(row_bytes..=u32::MAX as usize).contains(&row_stride) {
            return Err(Error::input(format!(
                "rows of {width} {format} pixels take {row_bytes} bytes, \
                 which does not suit a stride of {row_stride}"
            )));
        }
        format.layout(width, height, row_stride).checked()
    }
}

impl fmt::Display for PixelFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for PixelFormat {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        if name.eq_ignore_ascii_case("yu12") {
            return Ok(Self::Yuv420p);
        }
        Self::all().find(|format| format.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let names: Vec<_> = Self::all().map(Self::name).collect();
            Error::settings(format!("expected one of {}", names.join(", ")))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_in_the_order_of_the_variants() {
        for (index, format) in PixelFormat::all().enumerate() {
            assert_eq!(format as usize, index);
            assert_eq!(format.to_string().parse::<PixelFormat>().unwrap(), format);
        }
    }

    #[test]
    fn every_format_fits_its_buffer_at_odd_sizes() {
        for format in PixelFormat::all() {
            let layout = Layout::new(5 * format.width_step(), 3, format).unwrap();
            layout.bottom_up().checked().unwrap();
        }
        assert_eq!(Layout::new(5, 3, PixelFormat::Nv12).unwrap().byte_len(), 30);
        assert_eq!(Layout::new(5, 3, PixelFormat::Yuv420p).unwrap().byte_len(), 27);
    }
}
