//! JPEG files, the frames of MJPEG streams, and the JPEG data inside TIFF files.

use std::borrow::Cow;

use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::jpeg_markers::{END_OF_IMAGE, FILL, starts_image};
use super::jpeg_outline::JpegOutline;
use super::{damaged, layout, open};
use crate::error::{Error, Result};
use crate::formats::dataset::FileFormat;
use crate::formats::input::{InputFile, check_ratio, decoding, with_scratch, zeroed};
use crate::frame::{Frame, Layout, Loan, Sample};

/// A block of 8x8 pixels takes at least one bit.
const BEST_RATIO: u64 = 512;
/// Any bits that are not all zero, and no marker.
const FILLER: [u8; 16] = [0xa5; 16];
const END: [u8; 2] = [FILL, END_OF_IMAGE];

pub(in crate::formats) const FORMAT: FileFormat = FileFormat {
    lossy_compression: |_| Ok(Some("JPEG".into())),
    ..FileFormat::new("jpe jpeg jpg", starts_image, |input, _| open("JPEG", input, read))
};

fn read(input: &InputFile, loan: Loan) -> Result<Frame> {
    with_scratch(input.len() as usize, |bytes| {
        input.fill(0, bytes)?;
        let jpeg = Jpeg::new(bytes)?;
        // A photo's own previews follow it too, but it announces them.
        if starts_image(&bytes[jpeg.outline.len..]) && !jpeg.outline.announces_previews {
            return Err(Error::input(
                "this is a stream of JPEG frames; give it as `-` on standard input",
            ));
        }
        jpeg.read(loan)
    })
}

/// Decodes a frame of an MJPEG camera or stream. One that is cut or damaged is an `Input` error,
/// even if it makes the decoder panic, so that it costs one row and not the run.
pub(crate) fn read_frame(bytes: &[u8], loan: Loan) -> Result<Frame> {
    decoding(|| Jpeg::new(bytes)?.read(loan))
}

/// What the three components of a colour JPEG are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum JpegColors {
    /// What its markers say, which is normally YCbCr.
    AsMarked,
    /// Samples to be kept as they are, whatever it looks like.
    Unconverted,
}

/// A JPEG image that has all its scans. Only decoding shows whether they have all their blocks.
pub(crate) struct Jpeg<'a> {
    /// With an end marker, and with nothing between the segments.
    bytes: Cow<'a, [u8]>,
    /// Where in `bytes` the coded data of the last scan ends.
    data_end: usize,
    outline: JpegOutline,
    stored_as: ColorSpace,
    /// The layout of the decoded pixels: grey or RGB.
    pub layout: Layout,
}

impl<'a> Jpeg<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        let outline = JpegOutline::of(bytes).ok_or_else(cut_short)?;
        let (data_end, bytes) = if outline.is_regular() {
            (outline.data_end, Cow::Borrowed(&bytes[..outline.len]))
        } else {
            let mut tidy = outline.without_gaps(bytes);
            tidy.extend(END);
            (tidy.len() - END.len(), Cow::Owned(tidy))
        };
        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(&*bytes), strict());
        decoder.decode_headers().map_err(|error| damaged("JPEG", error))?;
        let (width, height) = decoder.dimensions().unwrap_or_default();
        let stored_as = decoder.input_colorspace().unwrap_or(ColorSpace::Unknown);
        let samples = match stored_as.num_components() {
            samples @ (1 | 3) => samples,
            _ => return Err(Error::input("this JPEG is neither grey nor RGB; save it as RGB")),
        };
        let layout = layout(width, height, samples, Sample::U8)?;
        check_ratio((width * height) as u64, bytes.len() as u64, BEST_RATIO)?;
        if outline.lacks_scans(samples) {
            return Err(cut_short());
        }
        Ok(Self { bytes, data_end, outline, stored_as, layout })
    }

    fn read(&self, loan: Loan) -> Result<Frame> {
        let mut buffer = loan.buffer(self.layout.clone())?;
        self.decode(JpegColors::AsMarked, buffer.bytes_mut())?;
        Ok(buffer.into())
    }

    /// Fills `pixels`, which has the layout's length.
    pub fn decode(&self, colors: JpegColors, pixels: &mut [u8]) -> Result<()> {
        if self.outline.scans > 1 {
            // The decoder keeps all coefficients, and would abort the process if it got no room.
            zeroed(2 * pixels.len())?;
        }
        let wanted = match colors {
            JpegColors::AsMarked if self.layout.is_color() => ColorSpace::RGB,
            _ => self.stored_as,
        };
        let options = strict().jpeg_set_out_colorspace(wanted);
        let outcome = self.decode_with_zeros(0, options, pixels);
        let zeros = self.outline.last_zeros;
        if outcome.is_ok() || zeros == 0 {
            return outcome;
        }
        // Zeros decode as picture, so those that fill up a file would hide that it was cut. They
        // belong to the picture only if it needs exactly as many as there are.
        if self.decode_with_zeros(zeros - 1, options, pixels).is_ok() {
            return Err(cut_short());
        }
        self.decode_with_zeros(zeros, options, pixels)
    }

    /// Decodes the image with this many zero bytes added to its last scan.
    fn decode_with_zeros(
        &self,
        zeros: usize,
        options: DecoderOptions,
        pixels: &mut [u8],
    ) -> Result<()> {
        let decode = |added: &[u8], pixels: &mut [u8]| {
            let (data, end) = self.bytes.split_at(self.data_end);
            let bytes = match (zeros, added) {
                (0, []) => Cow::Borrowed(&*self.bytes),
                _ => Cow::Owned([data, &vec![0; zeros], added, end].concat()),
            };
            JpegDecoder::new_with_options(ZCursor::new(&*bytes), options).decode_into(pixels)
        };
        decode(&[], pixels).map_err(|error| damaged("JPEG", error))?;
        if self.outline.is_progressive {
            // The decoder pads a progressive scan that ends too soon with zeros, and does not say so.
            // So decode again with other bytes after the scan: a whole scan gives the same pixels.
            let mut again = zeroed(pixels.len())?;
            if decode(&FILLER, &mut again).is_err() || *again != *pixels {
                return Err(cut_short());
            }
        }
        Ok(())
    }
}

fn cut_short() -> Error {
    Error::input("the JPEG data is cut short")
}

fn strict() -> DecoderOptions {
    let most = usize::from(u16::MAX);
    DecoderOptions::default().set_strict_mode(true).set_max_width(most).set_max_height(most)
}
