//! The four-letter codes by which V4L2 names pixel formats.

use crate::camera::contract::CameraFormat;
use crate::frame::PixelFormat;
use crate::settings::StreamFormat;

pub(super) fn describe(id: u32) -> CameraFormat {
    // The top bit marks the big-endian twin of a format.
    let (code, letters) = (id.to_le_bytes(), (id & 0x7f7f_7f7f).to_le_bytes());
    let order = if letters == code { "" } else { "-BE" };
    let name = format!("{}{order}", letters.trim_ascii_end().escape_ascii());
    CameraFormat { id, name, counted_as: counted_as(code) }
}

fn counted_as(code: [u8; 4]) -> Option<StreamFormat> {
    use PixelFormat::*;
    Some(StreamFormat::Raw(match &code {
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
        b"YU12" => Yuv420p,
        b"YV12" => Yv12,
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
