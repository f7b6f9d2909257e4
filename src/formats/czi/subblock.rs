//! Reads and decodes one subblock of a CZI file.

use openreadout_codecs::Raster;
use openreadout_czi::{CompressionId, DirectoryEntry, PixelTypeId, ValidMask, parse_valid_mask};

use crate::error::{Error, Result};
use crate::formats::compression::{self, damaged};
use crate::formats::input::{InputFile, check_ratio, with_scratch, zeroed};
use crate::formats::planes::StoredSample;
use crate::frame::{Completeness, Sample};

const SEGMENT_HEADER_LEN: u64 = 32;
/// The most that is read of a subblock's XML or of its mask.
const MOST_EXTRA_BYTES: u64 = 16 << 20;
/// What Zstandard achieves on blank data.
const BEST_RATIO: u64 = 1 << 16;

/// The type of a pixel's samples, and how many it has. Colours are stored with blue first.
pub(super) fn pixel_form(pixel_type: PixelTypeId) -> Result<(StoredSample, usize)> {
    let sample = match pixel_type {
        PixelTypeId::Gray8 | PixelTypeId::Bgr24 | PixelTypeId::Bgra32 => Sample::U8,
        PixelTypeId::Gray16 | PixelTypeId::Bgr48 => Sample::U16,
        PixelTypeId::Gray32Float | PixelTypeId::Bgr96Float => Sample::F32,
        PixelTypeId::Gray32 => Sample::I32,
        other => return Err(StoredSample::refusal(other.name())),
    };
    Ok((StoredSample::Plain(sample), pixel_type.samples_per_pixel() as usize))
}

pub(super) fn stored_size(entry: &DirectoryEntry) -> [usize; 2] {
    ['X', 'Y'].map(|axis| entry.dim(axis).map_or(1, |it| it.stored_size as usize))
}

pub(super) fn planes(entry: &DirectoryEntry) -> usize {
    let axes = entry.dimensions.iter().filter(|it| "TZC".contains(it.dimension));
    axes.fold(1, |planes, axis| planes.saturating_mul(axis.size.max(1) as usize))
}

/// Whether the subblock that an entry points to gives itself the same place along all axes.
pub(super) fn has_place_of(input: &InputFile, entry: &DirectoryEntry) -> bool {
    let own =
        input.bytes(entry.file_position.saturating_add(80), 20 * entry.dimensions.len() as u64);
    own.is_ok_and(|own| {
        let mut pairs = own.chunks(20).zip(&entry.dimensions);
        pairs.all(|(own, axis)| own[4..8] == axis.start.to_le_bytes())
    })
}

pub(super) struct Subblock {
    input: InputFile,
    position: u64,
    compression: CompressionId,
    pub pixel_type: PixelTypeId,
    /// Width and height.
    pub size: [usize; 2],
    pub planes: usize,
}

/// The offset and the length of each of a subblock's three parts.
pub(super) struct Sections {
    xml: (u64, u64),
    data: (u64, u64),
    attachment: (u64, u64),
}

/// A subblock's pixels.
pub(super) struct Decoded {
    pub bytes: Vec<u8>,
    /// Width and height. A JPEG's may differ from the subblock's.
    pub size: [usize; 2],
    pub samples: usize,
    pub is_blue_first: bool,
    /// Which pixels were taken, if not all.
    pub mask: Option<ValidMask>,
}

impl Subblock {
    pub fn new(input: InputFile, entry: &DirectoryEntry) -> Self {
        let DirectoryEntry { file_position: position, compression, pixel_type, .. } = *entry;
        Self {
            input,
            position,
            compression,
            pixel_type,
            size: stored_size(entry),
            planes: planes(entry),
        }
    }

    pub fn sections(&self) -> Result<Sections> {
        let mut header = [0; 80];
        self.input.fill(self.position, &mut header)?;
        if !header.starts_with(b"ZISRAWSUBBLOCK") {
            return Err(Error::input("a subblock is not where the directory says"));
        }
        let word =
            |at: usize| u64::from(u32::from_le_bytes(std::array::from_fn(|it| header[at + it])));
        // The sizes and a copy of the directory's entry come first, padded to 256 bytes.
        let start = self.position + SEGMENT_HEADER_LEN + (48 + 20 * word(76)).max(256);
        let (xml, data_len) = ((start, word(32)), word(40) | word(44) << 32);
        let data = (xml.0 + xml.1, data_len);
        self.input.require(data.0, data.1)?;
        Ok(Sections { xml, data, attachment: (data.0 + data.1, word(36)) })
    }

    /// Whether its data was copied to its end.
    pub fn completeness(&self) -> Result<Completeness> {
        let (start, len) = self.sections()?.data;
        Ok(self.input.completeness_of(start..start + len, (self.size[1] * self.planes).max(1)))
    }

    /// When it was taken, in seconds from the year 2001, from which a float keeps microseconds.
    pub fn time_s(&self) -> Option<f64> {
        const START_OF_2001: jiff::Timestamp = jiff::Timestamp::constant(978_307_200, 0);
        let (start, len) = self.sections().ok()?.xml;
        let xml = self.input.bytes(start, len.min(MOST_EXTRA_BYTES)).ok()?;
        let text = str::from_utf8(&xml).ok()?.split_once("<AcquisitionTime>")?.1;
        let text = text.split_once('<')?.0.trim();
        let time: jiff::Timestamp = text.parse().or_else(|_| format!("{text}Z").parse()).ok()?;
        // A processed image has the year 1 in place of a time.
        Some(time.duration_since(START_OF_2001).as_secs_f64()).filter(|&seconds| seconds > 0.0)
    }

    pub fn mask(&self, sections: &Sections) -> Result<Option<ValidMask>> {
        let (start, len) = sections.attachment;
        let attachment = self.input.bytes(start, len.min(MOST_EXTRA_BYTES))?;
        Ok(parse_valid_mask(&attachment).filter(|mask| mask.bits.iter().any(|&bits| bits != 0xff)))
    }

    fn byte_len(&self) -> usize {
        let factors = [self.size[0], self.size[1], self.pixel_type.bytes_per_pixel() as usize];
        factors.into_iter().fold(self.planes, usize::saturating_mul)
    }

    /// Whether its data is a picture in a format of its own, and not just packed bytes.
    pub fn is_picture(&self, sections: &Sections) -> bool {
        matches!(self.compression_in(sections), CompressionId::Jpeg | CompressionId::JpegXr)
    }

    /// Some writers store what they could not shrink as it is, under the name of a compression.
    fn compression_in(&self, sections: &Sections) -> CompressionId {
        let is_plain = sections.data.1 == self.byte_len() as u64
            && matches!(self.compression, CompressionId::JpegXr | CompressionId::SystemRaw(_));
        if is_plain { CompressionId::Uncompressed } else { self.compression }
    }

    pub fn decode(&self) -> Result<Decoded> {
        let sections = self.sections()?;
        let mask = self.mask(&sections)?;
        check_ratio(self.byte_len() as u64, sections.data.1, BEST_RATIO)?;
        if self.is_picture(&sections) {
            let Raster { width, height, channels, bgr, data, .. } =
                self.decode_picture(&sections)?;
            let (size, samples) = ([width as usize, height as usize], channels as usize);
            return Ok(Decoded { bytes: data, size, samples, is_blue_first: bgr, mask });
        }
        let mut bytes = zeroed(self.byte_len())?;
        self.unpack(&sections, &mut bytes)?;
        let samples = self.pixel_type.samples_per_pixel() as usize;
        Ok(Decoded { bytes, size: self.size, samples, is_blue_first: true, mask })
    }

    /// Fills `target` with the bytes as they were before compression.
    pub fn unpack(&self, sections: &Sections, target: &mut [u8]) -> Result<()> {
        let ((start, len), wanted) = (sections.data, target.len());
        let sample_bytes = self.pixel_type.bytes_per_sample() as usize;
        if self.compression_in(sections) == CompressionId::Uncompressed {
            check_ratio(wanted as u64, len, 1)?;
            return self.input.fill(start, target);
        }
        with_scratch(len as usize, |packed| {
            self.input.fill(start, packed)?;
            match (self.compression, &*packed) {
                (CompressionId::Zstd0, packed)
                | (CompressionId::Zstd1, [1, packed @ ..] | [3, 1, 0, packed @ ..]) => {
                    compression::zstd(packed, target)
                }
                // This header says that the low bytes of all samples come before the high ones.
                (CompressionId::Zstd1, [3, 1, 1, packed @ ..]) => with_scratch(wanted, |halves| {
                    compression::zstd(packed, halves)?;
                    compression::unshuffle(halves, sample_bytes, target);
                    Ok(())
                }),
                (CompressionId::Zstd1, _) => Err(damaged("Zstandard", "its header is unknown")),
                (CompressionId::Lzw, packed) => {
                    compression::take("LZW", openreadout_codecs::lzw_decode(packed, wanted), target)
                }
                (CompressionId::Chunked, packed) => {
                    let decoded = openreadout_codecs::chunked_decode(packed, wanted, sample_bytes);
                    compression::take("chunked", decoded, target)
                }
                (other, _) => Err(Error::input(format!(
                    "its compression, {}, cannot be read: save it in ZEN with zstd or none",
                    other.name()
                ))),
            }
        })
    }

    fn decode_picture(&self, sections: &Sections) -> Result<Raster> {
        let packed = self.input.bytes(sections.data.0, sections.data.1)?;
        // The picture may be a little larger than the subblock, but a false size takes no memory.
        let most_bytes = 2 * self.byte_len() + (64 << 10);
        let raster = match self.compression {
            CompressionId::Jpeg => openreadout_codecs::jpeg_decode_limited(&packed, most_bytes)
                .map_err(Error::input)?,
            _ => {
                let image = openreadout_jpegxr::decode(&packed, most_bytes);
                let image = image.map_err(|cause| damaged("JPEG XR", cause))?;
                let openreadout_jpegxr::Image { width, height, channels, sample, bgr, data } =
                    image;
                let float = sample == openreadout_jpegxr::SampleType::F32;
                let bits_per_sample = 8 * sample.bytes() as u32;
                Raster { width, height, channels, bits_per_sample, float, bgr, data }
            }
        };
        let (sample, samples) = pixel_form(self.pixel_type)?;
        let count = raster.width as usize * raster.height as usize * raster.channels as usize;
        let is_alike = (raster.channels as usize).min(3) == samples.min(3)
            && raster.data.len() == count * sample.bytes()
            && self.planes == 1;
        match is_alike {
            true => Ok(raster),
            false => {
                Err(Error::input("a subblock's picture has other pixels than the directory says"))
            }
        }
    }
}
