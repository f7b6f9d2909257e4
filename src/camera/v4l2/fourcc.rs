//! The four-letter codes by which V4L2 names pixel formats.

use std::fmt;

use crate::frame::PixelFormat;
use crate::settings::StreamFormat;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Fourcc(pub [u8; 4]);

impl Fourcc {
    /// `None` for a format that cannot be counted.
    pub fn format(self) -> Option<StreamFormat> {
        use PixelFormat::*;
        Some(StreamFormat::Raw(match &self.0 {
            b"MJPG" | b"JPEG" => return Some(StreamFormat::Mjpeg),
            b"GREY" => Gray8,
            b"Y10 " => Gray10,
            b"Y12 " => Gray12,
            b"Y16 " => Gray16,
            b"RGB3" => Rgb8,
            b"BGR3" => Bgr8,
            b"AB24" | b"XB24" => Rgba8,
            b"AR24" | b"XR24" | b"BGR4" => Bgra8,
            b"RGB6" => Rgb16,
            b"YUYV" => Yuyv,
            b"UYVY" => Uyvy,
            b"NV12" => Nv12,
            b"RGGB" => BayerRggb8,
            b"RG10" => BayerRggb10,
            b"RG12" => BayerRggb12,
            b"RG16" => BayerRggb16,
            b"GRBG" => BayerGrbg8,
            b"BA10" => BayerGrbg10,
            b"BA12" => BayerGrbg12,
            b"GR16" => BayerGrbg16,
            b"GBRG" => BayerGbrg8,
            b"GB10" => BayerGbrg10,
            b"GB12" => BayerGbrg12,
            b"GB16" => BayerGbrg16,
            b"BA81" => BayerBggr8,
            b"BG10" => BayerBggr10,
            b"BG12" => BayerBggr12,
            b"BYR2" => BayerBggr16,
            _ => return None,
        }))
    }

    pub fn is_gray(self) -> bool {
        use PixelFormat::*;
        matches!(self.format(), Some(StreamFormat::Raw(Gray8 | Gray10 | Gray12 | Gray16)))
    }
}

impl fmt::Display for Fourcc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The top bit marks the big-endian twin of a format.
        let letters = self.0.map(|letter| letter & 0x7f);
        let order = if letters == self.0 { "" } else { "-BE" };
        write!(f, "{}{order}", letters.trim_ascii_end().escape_ascii())
    }
}
