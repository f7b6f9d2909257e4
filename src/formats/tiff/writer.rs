//! Builds TIFF directories in memory: for recordings, for saved stacks, and for `unpack`.

use tiff::tags::{Tag, Type};

use crate::frame::Sample;

/// The length of a BigTIFF header.
pub(crate) const HEADER_LEN: u64 = 16;
/// Where a BigTIFF header has the offset of the first directory.
pub(crate) const FIRST_LINK_AT: u64 = 8;

pub(crate) struct DirectoryWriter {
    is_big_endian: bool,
    /// The size of an offset: 4, or 8 in BigTIFF.
    word: usize,
    entries: Vec<(u16, Type, usize, Vec<u8>)>,
}

/// A directory with its values. In BigTIFF its length is a multiple of 8.
pub(crate) struct Encoded {
    pub bytes: Vec<u8>,
    /// Where in `bytes` the directory starts.
    pub start: u64,
    /// Where in `bytes` the link to the next directory is. It is 0, and aligned to 8 bytes.
    pub link_at: u64,
}

impl DirectoryWriter {
    pub fn big_tiff(is_big_endian: bool) -> Self {
        Self { is_big_endian, word: 8, entries: Vec::new() }
    }

    /// Little-endian, with offsets of 32 bits.
    pub fn classic() -> Self {
        Self { word: 4, ..Self::big_tiff(false) }
    }

    fn put(&self, bytes: &mut Vec<u8>, number: u64, size: usize) {
        match self.is_big_endian {
            true => bytes.extend(&number.to_be_bytes()[8 - size..]),
            false => bytes.extend(&number.to_le_bytes()[..size]),
        }
    }

    /// The header of a file whose first directory is at `first_directory`.
    pub fn header(&self, first_directory: u64) -> Vec<u8> {
        let mut bytes = if self.is_big_endian { b"MM" } else { b"II" }.to_vec();
        let version: &[u64] = if self.word == 8 { &[43, 8, 0] } else { &[42] };
        version.iter().for_each(|&number| self.put(&mut bytes, number, 2));
        self.put(&mut bytes, first_directory, self.word);
        bytes
    }

    /// Adds a tag whose `kind` is `SHORT`, `LONG` or `LONG8`.
    pub fn numbers(&mut self, tag: Tag, kind: Type, numbers: impl IntoIterator<Item = u64>) {
        let size = match kind {
            Type::SHORT => 2,
            Type::LONG => 4,
            _ => 8,
        };
        let mut values = Vec::new();
        numbers.into_iter().for_each(|number| self.put(&mut values, number, size));
        self.entries.push((tag.to_u16(), kind, values.len() / size, values));
    }

    pub fn short(&mut self, tag: Tag, number: u16) {
        self.numbers(tag, Type::SHORT, [number.into()]);
    }

    pub fn long(&mut self, tag: Tag, number: usize) {
        self.numbers(tag, Type::LONG, [number as u64]);
    }

    pub fn text(&mut self, tag: Tag, text: &str) {
        let values = [text.as_bytes(), &[0]].concat();
        self.entries.push((tag.to_u16(), Type::ASCII, values.len(), values));
    }

    pub fn fraction(&mut self, tag: Tag, parts: [u32; 2]) {
        let mut values = Vec::new();
        parts.into_iter().for_each(|part| self.put(&mut values, part.into(), 4));
        self.entries.push((tag.to_u16(), Type::RATIONAL, 1, values));
    }

    /// Describes uncompressed pixels in strips that follow each other from `offset`: one strip of
    /// RGB, or one for each channel.
    pub fn pixels(
        &mut self,
        [width, height]: [usize; 2],
        sample: Sample,
        is_rgb: bool,
        offset: u64,
        strip_lens: &[u64],
    ) {
        let samples = if is_rgb { 3 } else { strip_lens.len() };
        let format = match sample {
            Sample::F32 => 3,
            sample if sample.is_unsigned() => 1,
            _ => 2,
        };
        self.long(Tag::ImageWidth, width);
        self.long(Tag::ImageLength, height);
        self.short(Tag::SamplesPerPixel, samples as u16);
        self.numbers(Tag::BitsPerSample, Type::SHORT, vec![sample.bits().into(); samples]);
        self.numbers(Tag::SampleFormat, Type::SHORT, vec![format; samples]);
        self.short(Tag::Compression, 1);
        self.short(Tag::PhotometricInterpretation, if is_rgb { 2 } else { 1 });
        self.short(Tag::PlanarConfiguration, if strip_lens.len() > 1 { 2 } else { 1 });
        if strip_lens.len() > 1 {
            self.numbers(Tag::ExtraSamples, Type::SHORT, vec![0; samples - 1]);
        }
        self.long(Tag::RowsPerStrip, height);
        let kind = if self.word == 8 { Type::LONG8 } else { Type::LONG };
        let offsets =
            strip_lens.iter().scan(offset, |at, len| Some(std::mem::replace(at, *at + len)));
        self.numbers(Tag::StripOffsets, kind, offsets);
        self.numbers(Tag::StripByteCounts, kind, strip_lens.iter().copied());
    }

    /// The bytes to be placed at `offset`.
    pub fn encode(mut self, offset: u64) -> Encoded {
        self.entries.sort_by_key(|entry| entry.0);
        let (mut bytes, mut table) = (Vec::new(), Vec::new());
        self.put(&mut table, self.entries.len() as u64, if self.word == 8 { 8 } else { 2 });
        for (tag, kind, count, values) in &self.entries {
            let entry_end = table.len() + 4 + 2 * self.word;
            self.put(&mut table, (*tag).into(), 2);
            self.put(&mut table, kind.to_u16().into(), 2);
            self.put(&mut table, *count as u64, self.word);
            if values.len() <= self.word {
                table.extend(values);
                table.resize(entry_end, 0);
            } else {
                self.put(&mut table, offset + bytes.len() as u64, self.word);
                bytes.extend(values);
                bytes.resize(bytes.len().next_multiple_of(8), 0);
            }
        }
        bytes.resize((bytes.len() + table.len()).next_multiple_of(8) - table.len(), 0);
        let start = bytes.len() as u64;
        bytes.extend(table);
        let link_at = bytes.len() as u64;
        self.put(&mut bytes, 0, self.word);
        Encoded { bytes, start, link_at }
    }
}
