//! What a page's directory says about its pixels, checked before anything is allocated for them.

use tiff::tags::{CompressionMethod, PhotometricInterpretation as Photometric, Tag};

use super::directory::{Directory, Tiff, damaged};
use crate::error::{Error, Result};
use crate::formats::input::check_ratio;
use crate::formats::still::png::DEFLATE_RATIO;
use crate::frame::{Layout, Sample, Window};
use crate::settings::Channel;

const MOST_SAMPLES: usize = 1024;
const IMAGE_DEPTH: Tag = Tag::Unknown(32_997);

/// What the samples of a pixel are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum PageContent {
    /// This many channels, and then perhaps alpha.
    Channels(usize),
    Rgb,
    /// RGB once its JPEG data is decoded.
    YCbCr,
}

#[derive(Clone)]
pub(super) struct Page {
    pub tiff: Tiff,
    pub width: usize,
    pub height: usize,
    pub content: PageContent,
    /// Per pixel, with alpha.
    pub samples: usize,
    /// The same without alpha.
    samples_of_light: usize,
    /// What a sample becomes in memory, and its size in the file.
    pub sample: Sample,
    pub stored_bits: usize,
    /// Whether each sample has a plane of its own. Otherwise one plane holds them all.
    pub is_planar: bool,
    pub compression: CompressionMethod,
    pub predictor: u16,
    pub jpeg_tables: Vec<u8>,
    pub is_tiled: bool,
    /// The size of a strip or tile.
    pub chunk_width: usize,
    pub chunk_height: usize,
    /// Those of each plane in turn.
    pub chunks: Vec<Chunk>,
}

/// Where a strip or tile lies in the file.
#[derive(Debug, Clone, Copy)]
pub(super) struct Chunk {
    pub offset: u64,
    pub len: u64,
}

impl Page {
    pub fn new(directory: &Directory) -> Result<Self> {
        let or = |tag, default: usize| Ok(directory.number(tag)?.map_or(default, |it| it as usize));
        let (width, height) = (or(Tag::ImageWidth, 0)?, or(Tag::ImageLength, 0)?);
        Layout::check_size(width, height, 1)?;
        let samples = or(Tag::SamplesPerPixel, 1)?;
        if !(1..=MOST_SAMPLES).contains(&samples) {
            return Err(damaged(format_args!("it claims {samples} samples to a pixel")));
        }
        if or(IMAGE_DEPTH, 1)? > 1 {
            return Err(unsupported("several planes in one page"));
        }
        let compression = CompressionMethod::from_u16_exhaustive(or(Tag::Compression, 1)? as u16);
        if or(Tag::FillOrder, 1)? != 1 {
            return Err(unsupported("the bits of each byte reversed"));
        }
        let stored_bits = common(directory, Tag::BitsPerSample, 1)? as usize;
        let is_tiled = directory.count(Tag::TileOffsets).is_some();
        let (chunk_width, chunk_height) = match is_tiled {
            true => (or(Tag::TileWidth, 0)?, or(Tag::TileLength, 0)?),
            false => (width, or(Tag::RowsPerStrip, height)?.min(height)),
        };
        // Tiles may be larger than a small image, but not so large that padding fills the memory.
        let suits = |chunk: usize, side: usize| (1..=2 * side.max(2048)).contains(&chunk);
        if !suits(chunk_width, width) || !suits(chunk_height, height) {
            return Err(damaged(format_args!("it claims parts of {chunk_width}x{chunk_height}")));
        }
        let takes_predictor = !matches!(compression.to_u16(), 1 | 4 | 7);
        let mut page = Self {
            tiff: directory.tiff.clone(),
            width,
            height,
            content: content(directory, samples, compression)?,
            samples,
            samples_of_light: samples_of_light(directory, samples)?,
            sample: sample(common(directory, Tag::SampleFormat, 1)?, stored_bits)?,
            stored_bits,
            is_planar: samples > 1 && or(Tag::PlanarConfiguration, 1)? == 2,
            compression,
            predictor: if takes_predictor { or(Tag::Predictor, 1)? as u16 } else { 1 },
            jpeg_tables: directory.bytes(Tag::JPEGTables)?.unwrap_or_default(),
            is_tiled,
            chunk_width,
            chunk_height,
            chunks: Vec::new(),
        };
        page.chunks = page.find_chunks(directory)?;
        Ok(page)
    }

    fn find_chunks(&self, directory: &Directory) -> Result<Vec<Chunk>> {
        let (offsets, lens) = match self.is_tiled {
            true => (Tag::TileOffsets, Tag::TileByteCounts),
            false => (Tag::StripOffsets, Tag::StripByteCounts),
        };
        let (offsets, lens) = (directory.numbers(offsets)?, directory.numbers(lens)?);
        let needed = self.chunks_per_plane() * self.planes();
        let is_plain = self.compression == CompressionMethod::None;
        if offsets.len() != needed || lens.len() != needed && !(is_plain && lens.is_empty()) {
            let listed = offsets.len().min(lens.len());
            return Err(damaged(format_args!(
                "a page of {}x{} pixels needs {needed} strips or tiles, and it lists {listed}",
                self.width, self.height
            )));
        }
        let best_ratio = best_ratio(self.compression)?;
        let chunk = |(index, offset)| {
            let plain_len = self.unpacked_len(index) as u64;
            let len = lens.get(index).copied().unwrap_or(plain_len);
            if offset == 0 || len == 0 {
                return Err(damaged("a strip or tile of the page was never written"));
            }
            check_ratio(plain_len, len, best_ratio)?;
            Ok(Chunk { offset, len: if is_plain { plain_len } else { len } })
        };
        offsets.into_iter().enumerate().map(chunk).collect()
    }

    /// Writers tag any three or more samples as RGB. With five or more they are channels, unless a
    /// colour is asked for. A fourth may be padding, so it is a channel only if it is asked for.
    pub fn suited_to(mut self, wanted: &[Channel]) -> Self {
        let is_color = |it: &Channel| !matches!(it, Channel::Number(_) | Channel::Name(_));
        let has_channels = match self.samples {
            4 => self.samples_of_light == 4 && wanted.contains(&Channel::Number(4)),
            samples => samples > 4 && !wanted.iter().any(is_color),
        };
        if self.content == PageContent::Rgb && has_channels {
            self.content = PageContent::Channels(self.samples_of_light);
        }
        self
    }

    /// Fails if the file ends before the pixels do.
    pub fn check_whole(&self) -> Result<()> {
        self.chunks.iter().try_for_each(|chunk| self.tiff.input.require(chunk.offset, chunk.len))
    }

    pub fn planes(&self) -> usize {
        if self.is_planar { self.samples } else { 1 }
    }

    pub fn samples_in_plane(&self) -> usize {
        self.samples / self.planes()
    }

    /// The samples of a pixel, without alpha.
    pub fn channels(&self) -> usize {
        match self.content {
            PageContent::Channels(count) => count,
            PageContent::Rgb | PageContent::YCbCr => 3,
        }
    }

    /// The size in the file of `width` pixels of one plane, before compression.
    pub fn row_bytes(&self, width: usize) -> usize {
        (width * self.samples_in_plane() * self.stored_bits).div_ceil(8)
    }

    fn chunks_across(&self) -> usize {
        self.width.div_ceil(self.chunk_width)
    }

    fn chunks_per_plane(&self) -> usize {
        self.chunks_across() * self.height.div_ceil(self.chunk_height)
    }

    pub fn chunks_of(&self, plane: usize) -> &[Chunk] {
        &self.chunks[plane * self.chunks_per_plane()..][..self.chunks_per_plane()]
    }

    /// The part of the image that a chunk covers.
    pub fn chunk_window(&self, index: usize) -> Window {
        let left = index % self.chunks_across() * self.chunk_width;
        let top = index % self.chunks_per_plane() / self.chunks_across() * self.chunk_height;
        let width = self.chunk_width.min(self.width - left);
        Window { left, top, width, height: self.chunk_height.min(self.height - top) }
    }

    /// The size of a chunk before compression. Tiles are padded at the edges, and strips are not.
    pub fn unpacked_len(&self, index: usize) -> usize {
        let rows = if self.is_tiled { self.chunk_height } else { self.chunk_window(index).height };
        self.row_bytes(self.chunk_width) * rows
    }

    /// Copies an unpacked chunk, whose rows are `stride` apart, to its place in the plane's `rows`.
    pub fn place_chunk(&self, index: usize, chunk: &[u8], stride: usize, rows: &mut [u8]) {
        let window = self.chunk_window(index);
        let (start, len) = (self.row_bytes(window.left), self.row_bytes(window.width));
        let targets = rows.chunks_mut(self.row_bytes(self.width)).skip(window.top);
        for (target, row) in targets.zip(chunk.chunks(stride)).take(window.height) {
            target[start..][..len].copy_from_slice(&row[..len]);
        }
    }

    /// The one stretch of the file that holds all the pixels, if they are uncompressed and in order.
    pub fn stretch(&self) -> Option<Chunk> {
        let join = |all: Chunk, next: &Chunk| {
            let is_adjacent = all.offset.checked_add(all.len) == Some(next.offset);
            is_adjacent.then_some(Chunk { len: all.len + next.len, ..all })
        };
        let is_plain = self.compression == CompressionMethod::None && !self.is_tiled;
        self.chunks[1..].iter().try_fold(self.chunks[0], join).filter(|_| is_plain)
    }

    /// One plane of a planar page, as a grey page.
    pub fn plane_alone(&self, plane: usize) -> Self {
        let chunks = self.chunks_of(plane).to_vec();
        Self {
            content: PageContent::Channels(1),
            samples: 1,
            is_planar: false,
            chunks,
            ..self.clone()
        }
    }

    /// Some rows of one plane, as a page whose first plane they are. They begin with a chunk.
    pub fn rows_alone(&self, plane: usize, top: usize, height: usize) -> Self {
        let first = top / self.chunk_height * self.chunks_across();
        let count = height.div_ceil(self.chunk_height) * self.chunks_across();
        Self { height, chunks: self.chunks_of(plane)[first..][..count].to_vec(), ..self.clone() }
    }

    /// The same page with its pixels `bytes` further on.
    pub fn moved_by(&self, bytes: u64) -> Self {
        let mut page = self.clone();
        page.chunks.iter_mut().for_each(|chunk| chunk.offset = chunk.offset.saturating_add(bytes));
        page
    }
}

pub(super) fn unsupported(what: impl std::fmt::Display) -> Error {
    Error::input(format!(
        "TIFF files with {what} cannot be read; open it in Fiji and save it as TIFF"
    ))
}

/// The value that a tag has for every sample.
fn common(directory: &Directory, tag: Tag, default: u64) -> Result<u64> {
    match &directory.numbers(tag)?[..] {
        [] => Ok(default),
        [first, others @ ..] if others.iter().all(|other| other == first) => Ok(*first),
        _ => Err(unsupported("samples of different types in one pixel")),
    }
}

fn sample(format: u64, bits: usize) -> Result<Sample> {
    // Format 4 is "undefined", which readers take as unsigned.
    Ok(match (format, bits) {
        (1 | 4, 1..=8) => Sample::U8,
        (1 | 4, 9..=16) => Sample::U16,
        (1 | 4, 32) | (1 | 2 | 4, 64) => Sample::U32,
        (2, 8) => Sample::I8,
        (2, 16) => Sample::I16,
        (2, 32) => Sample::I32,
        (3, 16 | 32 | 64) => Sample::F32,
        _ => {
            let kind = match format {
                1 | 4 => "unsigned",
                2 => "signed",
                3 => "float",
                _ => "complex",
            };
            return Err(Error::input(format!(
                "{bits}-bit {kind} samples cannot be counted; convert them to 16-bit or to 32-bit float"
            )));
        }
    })
}

fn samples_of_light(directory: &Directory, samples: usize) -> Result<usize> {
    if samples == 1 {
        return Ok(1);
    }
    let ends_in_alpha = directory.numbers(Tag::ExtraSamples)?.last().is_some_and(|&kind| kind != 0);
    Ok(samples - usize::from(ends_in_alpha))
}

fn content(
    directory: &Directory,
    samples: usize,
    compression: CompressionMethod,
) -> Result<PageContent> {
    let code = directory.number(Tag::PhotometricInterpretation)?;
    let code = code.unwrap_or(if samples == 3 { 2 } else { 1 });
    match u16::try_from(code).ok().and_then(Photometric::from_u16) {
        Some(Photometric::RGB) if samples >= 3 => Ok(PageContent::Rgb),
        Some(Photometric::YCbCr)
            if samples == 3 && compression == CompressionMethod::ModernJPEG =>
        {
            Ok(PageContent::YCbCr)
        }
        // A palette or MinIsWhite only says how to show the values.
        Some(
            Photometric::WhiteIsZero
            | Photometric::BlackIsZero
            | Photometric::RGBPalette
            | Photometric::RGB,
        ) => samples_of_light(directory, samples).map(PageContent::Channels),
        Some(other) => Err(unsupported(format_args!("{other:?} colour"))),
        None => Err(unsupported(format_args!("photometric interpretation {code}"))),
    }
}

/// The most that each compression can achieve.
fn best_ratio(compression: CompressionMethod) -> Result<u64> {
    Ok(match compression {
        CompressionMethod::None => 1,
        CompressionMethod::PackBits => 64,
        CompressionMethod::Deflate | CompressionMethod::OldDeflate => DEFLATE_RATIO,
        CompressionMethod::LZW | CompressionMethod::ModernJPEG => 4096,
        CompressionMethod::ZSTD | CompressionMethod::Fax4 => 65_536,
        other => {
            let name = match other.to_u16() {
                2 | 3 => "CCITT group 3".into(),
                6 => "old-style JPEG".into(),
                33_003..=33_005 | 34_712 => "JPEG 2000".into(),
                34_925 => "LZMA".into(),
                50_001 => "WebP".into(),
                code => format!("type {code}"),
            };
            return Err(unsupported(format_args!("{name} compression")));
        }
    })
}
