//! BMP files. What cameras write is read as it lies; the `image` crate decodes the rest.

use image::codecs::bmp::BmpDecoder;
use image::{ImageDecoder, ImageError};

use super::{damaged, layout, open};
use crate::error::{Error, Result};
use crate::formats::dataset::FileFormat;
use crate::formats::input::{CUT_SHORT, InputFile, check_ratio, io_fault};
use crate::frame::{Frame, Layout, Loan, PixelFormat, Sample};

const FILE_HEADER: usize = 14;
/// The sizes of the Windows headers, which all begin alike.
const INFO_HEADERS: [u32; 5] = [40, 52, 56, 108, 124];
const UNCOMPRESSED: u32 = 0;
const BIT_FIELDS: u32 = 3;
/// Runs give 128 pixels to the byte, and a writer may skip the empty ends of rows.
const BEST_RATIO: u64 = 4096;
const END_OF_RUNS: [u8; 2] = [0, 1];

pub(in crate::formats) const FORMAT: FileFormat = FileFormat::new(
    "bmp dib",
    |head| head.starts_with(b"BM") && head.get(15..18) == Some(&[0; 3]),
    |input, _| open("BMP", input, read),
);

fn read(input: &InputFile, loan: Loan) -> Result<Frame> {
    let head = input.head(FILE_HEADER as u64 + 124 + 1024)?;
    if let Some(header) = BmpHeader::parse(&head) {
        Layout::check_size(header.width, header.height, 1)?;
        if matches!(header.compression, UNCOMPRESSED | BIT_FIELDS) {
            // Some writers leave out the last row's padding.
            let padding = header.row_stride() - header.row_bytes();
            let len = header.row_stride() * header.height - padding;
            input.require(header.pixels_at, len as u64)?;
            if let Some(format) = header.plain_format(&head) {
                return read_plain(input, &header, format, len, loan);
            }
        } else {
            check_runs_end(input, &header)?;
        }
    }
    decode(input, loan)
}

struct BmpHeader {
    pixels_at: u64,
    palette_at: usize,
    width: usize,
    height: usize,
    is_bottom_up: bool,
    bits: usize,
    compression: u32,
    data_len: u64,
    colors: u32,
    masks: [Option<u32>; 3],
}

impl BmpHeader {
    fn parse(head: &[u8]) -> Option<Self> {
        let word = |at: usize| Some(u32::from_le_bytes(*head.get(at..)?.first_chunk()?));
        let size = word(FILE_HEADER).filter(|size| INFO_HEADERS.contains(size))?;
        let height = word(22)? as i32;
        Some(Self {
            pixels_at: word(10)?.into(),
            palette_at: FILE_HEADER + size as usize,
            width: word(18)? as usize,
            height: height.unsigned_abs() as usize,
            is_bottom_up: height > 0,
            bits: (word(26)? >> 16) as usize,
            compression: word(30)?,
            data_len: word(34)?.into(),
            colors: word(46)?,
            masks: [54, 58, 62].map(word),
        })
    }

    fn row_bytes(&self) -> usize {
        (self.width * self.bits).div_ceil(8)
    }

    fn row_stride(&self) -> usize {
        self.row_bytes().next_multiple_of(4)
    }

    /// The format of the rows, if they need no decoding.
    fn plain_format(&self, head: &[u8]) -> Option<PixelFormat> {
        let is_grey_ramp = || {
            let palette = head.get(self.palette_at..self.palette_at + 1024).unwrap_or_default();
            let is_own_level = |(color, level): (&[u8], u8)| color[..3] == [level; 3];
            matches!(self.colors, 0 | 256)
                && !palette.is_empty()
                && palette.chunks(4).zip(0..=255).all(is_own_level)
        };
        match (self.compression, self.bits) {
            _ if self.pixels_at < self.palette_at as u64 => None,
            (UNCOMPRESSED, 8) if is_grey_ramp() => Some(PixelFormat::Gray8),
            (UNCOMPRESSED, 24) => Some(PixelFormat::Bgr8),
            (UNCOMPRESSED, 32) => Some(PixelFormat::Bgra8),
            (BIT_FIELDS, 32) if self.masks == [0xff_0000, 0xff00, 0xff].map(Some) => {
                Some(PixelFormat::Bgra8)
            }
            _ => None,
        }
    }
}

fn read_plain(
    input: &InputFile,
    header: &BmpHeader,
    format: PixelFormat,
    len: usize,
    loan: Loan,
) -> Result<Frame> {
    let layout = Layout::with_row_stride(header.width, header.height, format, header.row_stride())?;
    let mut buffer = loan.buffer(if header.is_bottom_up { layout.bottom_up() } else { layout })?;
    input.fill(header.pixels_at, &mut buffer.bytes_mut()[..len])?;
    Ok(buffer.into())
}

/// Run-length data that stops early would otherwise leave the rest of the frame black.
fn check_runs_end(input: &InputFile, header: &BmpHeader) -> Result<()> {
    input.require(header.pixels_at, header.data_len)?;
    let has_end = || input.bytes(input.len() - 2, 2).is_ok_and(|last| last == END_OF_RUNS);
    if header.data_len > 0 || has_end() { Ok(()) } else { Err(Error::input(CUT_SHORT)) }
}

fn decode(input: &InputFile, loan: Loan) -> Result<Frame> {
    let fault = |error| match error {
        ImageError::IoError(error) => io_fault(error),
        ImageError::Unsupported(what) => Error::input(what),
        other => damaged("BMP", other),
    };
    let decoder = BmpDecoder::new(input.buffered()).map_err(fault)?;
    let (width, height) = decoder.dimensions();
    let samples = decoder.color_type().channel_count().into();
    let layout = layout(width as usize, height as usize, samples, Sample::U8)?;
    check_ratio(u64::from(width) * u64::from(height), input.len(), BEST_RATIO)?;
    let mut buffer = loan.buffer(layout)?;
    // Run-length files may skip pixels, which must not show an earlier frame.
    buffer.bytes_mut().fill(0);
    decoder.read_image(buffer.bytes_mut()).map_err(fault)?;
    Ok(buffer.into())
}
