//! Decodes the frames of MJPEG cameras and streams.

use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::error::{Error, Result, contain_panic};
use crate::frame::{Frame, Layout, Loan, MAX_SIDE, PixelFormat};

/// Each block of 8x8 pixels takes at least one bit.
const MOST_PIXELS_A_BYTE: usize = 512;

/// Decodes straight into the lent buffer. A frame that is cut or damaged is an `Input` error, even
/// if it makes the decoder panic, so that it costs one row and not the run.
pub(super) fn decode(jpeg: &[u8], loan: Loan) -> Result<Frame> {
    contain_panic("the JPEG decoder", || Ok(decode_strictly(jpeg, loan))).map_err(Error::input)?
}

fn decode_strictly(jpeg: &[u8], loan: Loan) -> Result<Frame> {
    if !has_end(jpeg) {
        return Err(Error::input("the JPEG frame is cut short"));
    }
    let options = DecoderOptions::default()
        .set_strict_mode(true)
        .set_max_width(MAX_SIDE)
        .set_max_height(MAX_SIDE);
    let mut headers = JpegDecoder::new_with_options(ZCursor::new(jpeg), options);
    headers.decode_headers().map_err(damaged)?;
    let (width, height) = headers.dimensions().unwrap_or_default();
    if width * height / MOST_PIXELS_A_BYTE > jpeg.len() {
        return Err(Error::input(format!(
            "the JPEG frame is too short for its {width}x{height} pixels"
        )));
    }
    let (format, colors) = match headers.input_colorspace() {
        Some(ColorSpace::Luma) => (PixelFormat::Gray8, ColorSpace::Luma),
        _ => (PixelFormat::Rgb8, ColorSpace::RGB),
    };
    let mut buffer = loan.buffer(Layout::new(width, height, format)?)?;
    JpegDecoder::new_with_options(ZCursor::new(jpeg), options.jpeg_set_out_colorspace(colors))
        .decode_into(buffer.bytes_mut())
        .map_err(damaged)?;
    Ok(buffer.into())
}

/// Whether an end marker follows the last scan. Cameras leave padding after it.
fn has_end(jpeg: &[u8]) -> bool {
    let last = jpeg.windows(2).rfind(|pair| matches!(pair, [0xff, 0xd9 | 0xda]));
    last.is_some_and(|marker| marker[1] == 0xd9)
}

fn damaged(cause: DecodeErrors) -> Error {
    let cause = cause.to_string();
    Error::input(format!("the JPEG frame is damaged: {}", cause.trim().trim_matches('"')))
}
