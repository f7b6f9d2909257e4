//! Chooses the form in which ffmpeg hands over frames, so that their depth is kept.

use std::io::{self, Read};

use crate::error::{Error, Result};
use crate::frame::{Layout, Model, Sample};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct PipeFormat {
    is_color: bool,
    /// 32 stands for floats.
    bits: u32,
}

impl PipeFormat {
    /// For frames that are stored in ffmpeg's pixel format of this name.
    pub fn keeping(stored: &str) -> Result<Self> {
        let name = stored.strip_suffix("le").or(stored.strip_suffix("be")).unwrap_or(stored);
        let is_color = !["gray", "ya", "mono"].iter().any(|start| name.starts_with(start));
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let bits = match (stem, name[stem.len()..].parse::<u32>().unwrap_or(8)) {
            (_, 32) if stem.ends_with('f') => 32,
            (_, _) if stem.ends_with('f') => 0,
            ("rgb" | "bgr" | "rgba" | "bgra" | "ayuv", 48 | 64) => 16,
            ("nv", 20) | ("xv", 30) => 10,
            ("xv", 36) => 12,
            ("p" | "y", code) => code % 100,
            ("gray" | "ya" | "x2rgb" | "x2bgr" | "xyz", bits) => bits,
            (_, bits) if stem.ends_with('p') || stem.starts_with("bayer") => bits,
            _ => 8,
        };
        if !matches!(bits, 8 | 9 | 10 | 12 | 14 | 16 | 32) {
            return Err(Error::input(format!("video in the pixel format {stored} cannot be read")));
        }
        Ok(Self { is_color, bits })
    }

    /// ffmpeg's name for it.
    pub fn name(self) -> String {
        match (self.is_color, self.bits) {
            (false, 8) => "gray".into(),
            (false, 32) => "grayf32le".into(),
            (false, bits) => format!("gray{bits}le"),
            (true, 8) => "rgb24".into(),
            (true, 32) => "gbrpf32le".into(),
            (true, bits) => format!("gbrp{bits}le"),
        }
    }

    fn is_planar(self) -> bool {
        self.is_color && self.bits > 8
    }

    pub fn layout(self, width: usize, height: usize) -> Result<Layout> {
        let sample = match self.bits {
            8 => Sample::U8,
            32 => Sample::F32,
            _ => Sample::U16,
        };
        let (model, samples) = if self.is_color { (Model::Rgb, 3) } else { (Model::Gray, 1) };
        let layout = match self.is_planar() {
            true => Layout::planar(width, height, model, sample),
            false => Layout::interleaved(width, height, model, sample, samples),
        };
        Ok(Layout { bits: self.bits, ..layout? })
    }

    /// Reads one frame into a buffer of its layout.
    pub fn read(self, pipe: &mut impl Read, bytes: &mut [u8]) -> io::Result<()> {
        // ffmpeg's planes come as green, blue, red.
        let (red, rest) = bytes.split_at_mut(if self.is_planar() { bytes.len() / 3 } else { 0 });
        pipe.read_exact(rest)?;
        pipe.read_exact(red)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_depth_is_kept() {
        let names = "gray=gray gray12be=gray12le ya16le=gray16le monow=gray grayf32le=grayf32le \
            yuvj420p=rgb24 yuyv422=rgb24 nv12=rgb24 pal8=rgb24 rgb565le=rgb24 bgr0=rgb24 \
            yuv422p10le=gbrp10le p010le=gbrp10le y210le=gbrp10le rgb48be=gbrp16le \
            gbrap12le=gbrp12le bayer_rggb16le=gbrp16le";
        for (stored, wanted) in names.split_whitespace().filter_map(|pair| pair.split_once('=')) {
            assert_eq!(PipeFormat::keeping(stored).unwrap().name(), wanted, "{stored}");
        }
        assert!(PipeFormat::keeping("rgbaf16le").is_err());
    }
}
