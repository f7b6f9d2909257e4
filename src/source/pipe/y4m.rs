//! YUV4MPEG2: a line that describes the frames, and then each one's planes after a `FRAME` line.

use std::io::{BufRead, Read};

use super::framing::{Framing, read_fault};
use super::raw::read_frame;
use crate::capture::{Capture, Feed};
use crate::error::{Error, Result};
use crate::frame::{Chroma, Layout, Model, PixelFormat, YuvMatrix};

pub(super) const SIGNATURE: &[u8] = b"YUV4MPEG2 ";
const LONGEST_LINE: u64 = 4096;

pub(super) struct Y4mStream {
    /// What `--yuv-range` puts in place of the header's word.
    is_full_range: Option<bool>,
    header: Option<Y4mHeader>,
    /// The time at which the latest header took effect, and the frames since.
    start_s: f64,
    frames: u64,
}

struct Y4mHeader {
    layout: Layout,
    /// Frames in so many seconds.
    rate: Option<(f64, f64)>,
}

impl Y4mStream {
    pub fn new(is_full_range: Option<bool>) -> Self {
        Self { is_full_range, header: None, start_s: 0.0, frames: 0 }
    }

    fn time_s(&self) -> Option<f64> {
        let (frames, seconds) = self.header.as_ref()?.rate?;
        Some(self.start_s + self.frames as f64 * seconds / frames)
    }
}

impl Framing for Y4mStream {
    fn next(&mut self, input: &mut dyn BufRead, feed: &Feed) -> Result<Option<Capture>> {
        loop {
            let mut line = Vec::new();
            input.take(LONGEST_LINE).read_until(b'\n', &mut line).map_err(read_fault)?;
            let is_whole = line.ends_with(b"\n");
            let capture = match &self.header {
                _ if line.is_empty() => return Ok(None),
                // Streams that were joined end to end each bring their own header.
                _ if line.starts_with(SIGNATURE) && is_whole => {
                    (self.start_s, self.frames) = (self.time_s().unwrap_or(self.start_s), 0);
                    let line = String::from_utf8_lossy(&line);
                    self.header = Some(Y4mHeader::parse(&line, self.is_full_range)?);
                    continue;
                }
                None => return Err(Error::input("the YUV4MPEG2 header has no end")),
                Some(header) if line.starts_with(b"FRAME") && is_whole => {
                    read_frame(input, &header.layout, feed, "")?
                }
                Some(_) if !is_whole && b"FRAME".starts_with(&line[..line.len().min(5)]) => {
                    Capture::bad("the stream ended in a FRAME line")
                }
                Some(_) => {
                    return Err(Error::input(
                        "a FRAME line is missing, so the frame before it was not of the size \
                         that the YUV4MPEG2 header gives, and its count is wrong",
                    ));
                }
            };
            let time_s = self.time_s();
            self.frames += 1;
            return Ok(Some(if let Some(time_s) = time_s { capture.at(time_s) } else { capture }));
        }
    }
}

impl Y4mHeader {
    fn parse(line: &str, is_full_range: Option<bool>) -> Result<Self> {
        let tag = |name| line.split_whitespace().skip(1).find_map(|word| word.strip_prefix(name));
        let side = |name| {
            tag(name).and_then(|digits| digits.parse().ok()).ok_or_else(|| {
                Error::input(format!("the YUV4MPEG2 header has no valid {name} tag for the size"))
            })
        };
        let (width, height) = (side("W")?, side("H")?);
        let matrix = YuvMatrix::bt601(is_full_range.unwrap_or(tag("XCOLORRANGE=") == Some("FULL")));
        let gray = |format| Layout::new(width, height, format);
        let yuv =
            |shifts, alpha_planes| planar(gray(PixelFormat::Gray8)?, shifts, alpha_planes, matrix);
        let layout = match tag("C").unwrap_or("420") {
            "420" | "420jpeg" | "420mpeg2" | "420paldv" => yuv((1, 1), 0),
            "411" => yuv((2, 0), 0),
            "422" => yuv((1, 0), 0),
            "444" => yuv((0, 0), 0),
            "444alpha" => yuv((0, 0), 1),
            "mono" => gray(PixelFormat::Gray8),
            "mono9" => gray(PixelFormat::Gray16).map(|layout| Layout { bits: 9, ..layout }),
            "mono10" => gray(PixelFormat::Gray10),
            "mono12" => gray(PixelFormat::Gray12),
            "mono16" => gray(PixelFormat::Gray16),
            other => Err(Error::input(format!(
                "YUV4MPEG2 in C{} is not supported: send 8-bit YUV, grey, or raw rgb16",
                other.escape_debug()
            ))),
        }?;
        let above_zero =
            |digits: &str| digits.parse::<u32>().ok().filter(|&it| it > 0).map(f64::from);
        let rate = tag("F").and_then(|rate| rate.split_once(':'));
        let rate = rate.and_then(|(frames, seconds)| above_zero(frames).zip(above_zero(seconds)));
        Ok(Self { layout, rate })
    }
}

/// `luma`, followed by whole planes of U, V and perhaps alpha.
fn planar(
    luma: Layout,
    (shift_x, shift_y): (u32, u32),
    alpha_planes: usize,
    matrix: YuvMatrix,
) -> Result<Layout> {
    let row_bytes = luma.width.div_ceil(1 << shift_x);
    let plane_bytes = row_bytes * luma.height.div_ceil(1 << shift_y);
    let model = Model::Yuv(Chroma {
        u_origin: luma.byte_len,
        v_origin: luma.byte_len + plane_bytes,
        pixel_stride: 1,
        row_stride: row_bytes as isize,
        shift_x,
        shift_y,
        matrix,
    });
    let byte_len = (1 + alpha_planes) * luma.byte_len + 2 * plane_bytes;
    Layout { model, byte_len, plane_stride: byte_len as isize, ..luma }.checked()
}
