//! PNG files.

use png::{BitDepth, Decoder, DecodingError, Transformations};

use super::{damaged, layout, open};
use crate::error::{Error, Result};
use crate::formats::dataset::FileFormat;
use crate::formats::input::{InputFile, check_ratio, io_fault, swap_bytes};
use crate::frame::{Frame, Layout, Loan, Sample};

/// The most that Deflate can achieve.
pub(crate) const DEFLATE_RATIO: u64 = 1032;

pub(in crate::formats) const FORMAT: FileFormat = FileFormat::new(
    "png",
    |head| head.starts_with(b"\x89PNG"),
    |input, _| open("PNG", input, read),
);

fn read(input: &InputFile, loan: Loan) -> Result<Frame> {
    let fault = |error| match error {
        DecodingError::IoError(error) => io_fault(error),
        other => damaged("PNG", other),
    };
    let mut decoder = Decoder::new(input.buffered());
    decoder.set_transformations(Transformations::EXPAND);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let header = decoder.read_header_info().map_err(fault)?;
    let (width, height) = (header.width as usize, header.height as usize);
    Layout::check_size(width, height, 1)?;
    check_ratio((width * height * header.bits_per_pixel() / 8) as u64, input.len(), DEFLATE_RATIO)?;

    let mut reader = decoder.read_info().map_err(fault)?;
    if let Some(animation) = reader.info().animation_control.filter(|it| it.num_frames > 1) {
        return Err(Error::input(format!(
            "this is an animated PNG of {} frames; split it with \
             `ffmpeg -r 1 -i FILE frame%06d.png`",
            animation.num_frames
        )));
    }
    let (color, depth) = reader.output_color_type();
    let sample = if depth == BitDepth::Sixteen { Sample::U16 } else { Sample::U8 };
    let mut buffer = loan.buffer(layout(width, height, color.samples(), sample)?)?;
    let decoded = reader.next_frame(buffer.bytes_mut()).map_err(fault)?;
    if decoded.buffer_size() != buffer.layout().byte_len() {
        return Err(damaged("PNG", "its image is smaller than its header says"));
    }
    swap_bytes(buffer.bytes_mut(), sample.bytes());
    Ok(buffer.into())
}
