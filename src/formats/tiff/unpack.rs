//! Has the `tiff` crate unpack one plane of a page.
//!
//! The crate refuses palettes and packed samples, inverts MinIsWhite, and reaches a page only from
//! the first. So it is shown the data between a new header and a new directory, which describe it
//! as a one-page grey image in strips. Tiles pass as strips too, one below the other, because the
//! crate fails on LZW tiles that reach over the image's edge.

use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};

use tiff::TiffError;
use tiff::decoder::{Decoder, Limits};
use tiff::tags::{CompressionMethod, Tag, Type};

use super::decompress;
use super::directory::damaged;
use super::page::{Chunk, Page, unsupported};
use super::writer::{DirectoryWriter, HEADER_LEN};
use crate::error::{Error, Result};
use crate::formats::input::{sought, swap_bytes, with_scratch};
use crate::frame::Sample;

/// Fills `rows` with the plane's rows as they are before compression, with whole samples
/// little-endian.
pub(super) fn unpack(page: &Page, plane: usize, rows: &mut [u8]) -> Result<()> {
    let (input, chunks) = (&page.tiff.input, page.chunks_of(plane));
    if page.compression == CompressionMethod::LZW && decompress::can_restore(page) {
        let mut decoder = decompress::lzw_decoder();
        return fill_chunks(page, chunks.len(), rows, |index, target| {
            decompress::expand_lzw(&mut decoder, page, &chunks[index], target)
                .map(|()| decompress::restore_samples(page, target))
                .map_err(|error| fault(error.into()))
        });
    }
    if !matches!(page.compression, CompressionMethod::Deflate | CompressionMethod::OldDeflate) {
        return decode(page, page.compression, chunks, (input.cursor(0), input.len()), rows);
    }
    // The crate stops before Deflate's checksum, and would return damaged data as pixels.
    let inflate = |index: usize, target: &mut [u8]| {
        decompress::inflate(page, &chunks[index], target).map_err(|error| fault(error.into()))
    };
    if decompress::can_restore(page) {
        return fill_chunks(page, chunks.len(), rows, |index, target| {
            inflate(index, target).map(|()| decompress::restore_samples(page, target))
        });
    }
    let mut end = 0;
    let inflated = (0..chunks.len()).map(|index| {
        let len = page.unpacked_len(index) as u64;
        end += len;
        Chunk { offset: end - len, len }
    });
    let inflated: Vec<_> = inflated.collect();
    with_scratch(end as usize, |bytes| {
        for (index, place) in inflated.iter().enumerate() {
            inflate(index, &mut bytes[place.offset as usize..][..place.len as usize])?;
        }
        decode(page, CompressionMethod::None, &inflated, (Cursor::new(&*bytes), end), rows)
    })
}

/// Calls `fill` for each of `count` chunks: a strip in its place, or a tile that is then put there.
fn fill_chunks(
    page: &Page,
    count: usize,
    rows: &mut [u8],
    mut fill: impl FnMut(usize, &mut [u8]) -> Result<()>,
) -> Result<()> {
    if !page.is_tiled {
        let mut strips = rows.chunks_mut(page.unpacked_len(0)).enumerate();
        return strips.try_for_each(|(index, strip)| fill(index, strip));
    }
    with_scratch(page.unpacked_len(0), |tile| {
        (0..count).try_for_each(|index| {
            fill(index, tile)?;
            page.place_chunk(index, tile, page.row_bytes(page.chunk_width), rows);
            Ok(())
        })
    })
}

fn fault(error: TiffError) -> Error {
    match error {
        TiffError::UnsupportedError(what) => unsupported(what),
        TiffError::IoError(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
            damaged("its compressed data ends early")
        }
        other => damaged(other),
    }
}

fn decode(
    page: &Page,
    compression: CompressionMethod,
    chunks: &[Chunk],
    (data, data_len): (impl Read + Seek, u64),
    rows: &mut [u8],
) -> Result<()> {
    let offset = HEADER_LEN + data_len;
    let directory = describe(page, compression, chunks)?.encode(offset);
    let header =
        DirectoryWriter::big_tiff(page.tiff.is_big_endian).header(offset + directory.start);
    let view = OnePageTiff { header, data, data_len, directory: directory.bytes, position: 0 };
    // The page's sizes have been checked, and the crate's limits would refuse large strips.
    let mut decoder =
        Decoder::new(BufReader::new(view)).map_err(fault)?.with_limits(Limits::unlimited());
    if page.is_tiled {
        fill_chunks(page, chunks.len(), rows, |index, tile| {
            decoder.read_chunk_bytes(index as u32, tile).map_err(fault)
        })?;
    } else {
        decoder.read_image_bytes(rows).map_err(fault)?;
    }
    if cfg!(target_endian = "big") && page.stored_bits.is_multiple_of(8) {
        swap_bytes(rows, page.stored_bits / 8);
    }
    Ok(())
}

fn describe(
    page: &Page,
    compression: CompressionMethod,
    chunks: &[Chunk],
) -> Result<DirectoryWriter> {
    let is_packed = !matches!(page.stored_bits, 8 | 16 | 32 | 64);
    if is_packed && page.predictor != 1 {
        return Err(unsupported(format_args!("a predictor on {}-bit samples", page.stored_bits)));
    }
    if is_packed && page.is_tiled && !page.chunk_width.is_multiple_of(8) {
        return Err(unsupported("tiles that end within a byte"));
    }
    // Packed samples pass as rows of bytes. One bit stays one bit, as fax compression needs.
    let (width, samples, bits) = match (page.samples_in_plane(), page.stored_bits) {
        (1, 1) => (page.chunk_width, 1, 1),
        _ if is_packed => (page.row_bytes(page.chunk_width), 1, 8),
        (samples, bits) => (page.chunk_width, samples, bits),
    };
    let height = if page.is_tiled { chunks.len() * page.chunk_height } else { page.height };

    let mut directory = DirectoryWriter::big_tiff(page.tiff.is_big_endian);
    directory.long(Tag::ImageWidth, width);
    directory.long(Tag::ImageLength, height);
    directory.long(Tag::RowsPerStrip, page.chunk_height);
    directory.short(Tag::SamplesPerPixel, samples as u16);
    directory.short(Tag::BitsPerSample, bits as u16);
    directory.short(Tag::SampleFormat, if page.sample == Sample::F32 { 3 } else { 1 });
    directory.short(Tag::PhotometricInterpretation, 1);
    directory.short(Tag::Compression, compression.to_u16());
    directory.short(Tag::Predictor, page.predictor);
    let offsets = chunks.iter().map(|chunk| HEADER_LEN + chunk.offset);
    directory.numbers(Tag::StripOffsets, Type::LONG8, offsets);
    directory.numbers(Tag::StripByteCounts, Type::LONG8, chunks.iter().map(|chunk| chunk.len));
    Ok(directory)
}

/// The header, the data and the directory, as one stream.
struct OnePageTiff<R> {
    header: Vec<u8>,
    data: R,
    data_len: u64,
    directory: Vec<u8>,
    position: u64,
}

impl<R: Read + Seek> Read for OnePageTiff<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count = match self.position.checked_sub(HEADER_LEN) {
            None => (&self.header[self.position as usize..]).read(bytes)?,
            Some(at) if at < self.data_len => {
                self.data.seek(SeekFrom::Start(at))?;
                (&mut self.data).take(self.data_len - at).read(bytes)?
            }
            Some(at) => {
                let at = (at - self.data_len) as usize;
                self.directory.get(at..).unwrap_or_default().read(bytes)?
            }
        };
        self.position += count as u64;
        Ok(count)
    }
}

impl<R> Seek for OnePageTiff<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let len = HEADER_LEN + self.data_len + self.directory.len() as u64;
        self.position = sought(to, self.position, len)?;
        Ok(self.position)
    }
}
