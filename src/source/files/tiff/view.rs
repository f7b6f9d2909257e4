//! Has the `tiff` crate unpack one plane of a page.
//!
//! The crate refuses palettes and packed samples, inverts MinIsWhite, and reaches a page only from
//! the first. So it is shown the file between a new header and a new directory, which describe the
//! plane's strips or tiles as a one-page grey image.

use std::io::{self, BufReader, Read, Seek, SeekFrom};

use tiff::TiffError;
use tiff::decoder::{Decoder, Limits};
use tiff::tags::{Tag, Type};

use super::directory::damaged;
use super::page::{Page, unsupported};
use super::writer::{DirectoryWriter, HEADER_LEN};
use crate::error::Result;
use crate::frame::Sample;
use crate::source::files::input::{Input, sought, swap_bytes};

/// Fills `rows` with the plane's rows as they are before compression, with whole samples
/// little-endian.
pub(super) fn unpack(page: &Page, plane: usize, rows: &mut [u8]) -> Result<()> {
    let input = page.tiff.input.clone();
    let directory = describe(page, plane)?;
    let writer = DirectoryWriter::new(page.tiff.is_big_endian);
    let offset = HEADER_LEN + input.len();
    let directory = directory.encode(offset);
    let header = writer.header(offset + directory.start);
    let view = View { header, input, directory: directory.bytes, position: 0 };
    // The page's sizes have been checked, and the crate's limits would refuse large strips.
    Decoder::new(BufReader::new(view))
        .and_then(|decoder| decoder.with_limits(Limits::unlimited()).read_image_bytes(rows))
        .map_err(|error| match error {
            TiffError::UnsupportedError(what) => unsupported(what),
            TiffError::IoError(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                damaged("its compressed data ends early")
            }
            other => damaged(other),
        })?;
    if cfg!(target_endian = "big") && page.stored_bits.is_multiple_of(8) {
        swap_bytes(rows, page.stored_bits / 8);
    }
    Ok(())
}

fn describe(page: &Page, plane: usize) -> Result<DirectoryWriter> {
    // Packed samples pass as rows of bytes. One bit stays one bit, as fax compression needs.
    let is_packed = !matches!(page.stored_bits, 8 | 16 | 32);
    let is_bitmap = page.stored_bits == 1 && page.samples_in_plane() == 1;
    let as_bytes = is_packed && !is_bitmap;
    let width = |pixels: usize| if as_bytes { page.row_bytes(pixels) } else { pixels };
    if is_packed && page.predictor != 1 {
        return Err(unsupported(format_args!("a predictor on {}-bit samples", page.stored_bits)));
    }
    if is_packed && page.is_tiled && !page.chunk_width.is_multiple_of(8) {
        return Err(unsupported("tiles that end within a byte"));
    }
    let (samples, bits) =
        if as_bytes { (1, 8) } else { (page.samples_in_plane(), page.stored_bits) };

    let mut directory = DirectoryWriter::new(page.tiff.is_big_endian);
    directory.long(Tag::ImageWidth, width(page.width));
    directory.long(Tag::ImageLength, page.height);
    directory.short(Tag::SamplesPerPixel, samples as u16);
    directory.short(Tag::BitsPerSample, bits as u16);
    directory.short(Tag::SampleFormat, if page.sample == Sample::F32 { 3 } else { 1 });
    directory.short(Tag::PhotometricInterpretation, 1);
    directory.short(Tag::Compression, page.compression.to_u16());
    directory.short(Tag::Predictor, page.predictor);
    let (offsets, lens) = if page.is_tiled {
        directory.long(Tag::TileWidth, width(page.chunk_width));
        directory.long(Tag::TileLength, page.chunk_height);
        (Tag::TileOffsets, Tag::TileByteCounts)
    } else {
        directory.long(Tag::RowsPerStrip, page.chunk_height);
        (Tag::StripOffsets, Tag::StripByteCounts)
    };
    let chunks = page.chunks_of(plane);
    directory.numbers(offsets, Type::LONG8, chunks.iter().map(|chunk| HEADER_LEN + chunk.offset));
    directory.numbers(lens, Type::LONG8, chunks.iter().map(|chunk| chunk.len));
    Ok(directory)
}

/// The header, the whole file and the directory, as one stream.
struct View {
    header: Vec<u8>,
    input: Input,
    directory: Vec<u8>,
    position: u64,
}

impl Read for View {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count = match self.position.checked_sub(HEADER_LEN) {
            None => (&self.header[self.position as usize..]).read(bytes)?,
            Some(at) if at < self.input.len() => {
                self.input.cursor(at).take(self.input.len() - at).read(bytes)?
            }
            Some(at) => {
                let at = (at - self.input.len()) as usize;
                self.directory.get(at..).unwrap_or_default().read(bytes)?
            }
        };
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for View {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let len = HEADER_LEN + self.input.len() + self.directory.len() as u64;
        self.position = sought(to, self.position, len)?;
        Ok(self.position)
    }
}
