//! The numbers by which GenICam names pixel formats. Their names differ between cameras.

use crate::frame::PixelFormat;

pub(super) fn counted_as(code: u32) -> Option<PixelFormat> {
    use PixelFormat::*;
    Some(match code {
        0x0108_0001 => Gray8,
        0x0110_0003 => Gray10,
        0x0110_0005 => Gray12,
        0x0110_0007 => Gray16,
        0x010a_0046 => Gray10p,
        0x010c_0047 => Gray12p,
        0x010c_0006 => Gray12Packed,
        0x0218_0014 => Rgb8,
        0x0218_0015 => Bgr8,
        0x0220_0016 => Rgba8,
        0x0220_0017 => Bgra8,
        0x0210_0032 => Yuyv,
        0x0210_001f => Uyvy,
        0x0108_0008 => BayerGrbg8,
        0x0108_0009 => BayerRggb8,
        0x0108_000a => BayerGbrg8,
        0x0108_000b => BayerBggr8,
        0x0110_000c => BayerGrbg10,
        0x0110_000d => BayerRggb10,
        0x0110_000e => BayerGbrg10,
        0x0110_000f => BayerBggr10,
        0x0110_0010 => BayerGrbg12,
        0x0110_0011 => BayerRggb12,
        0x0110_0012 => BayerGbrg12,
        0x0110_0013 => BayerBggr12,
        0x0110_002e => BayerGrbg16,
        0x0110_002f => BayerRggb16,
        0x0110_0030 => BayerGbrg16,
        0x0110_0031 => BayerBggr16,
        _ => return None,
    })
}
