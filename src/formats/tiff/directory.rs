//! A TIFF file's header and directories.
//!
//! The `tiff` crate's own reader does not serve here. It keeps one of several descriptions, where
//! Micro-Manager writes two, and it remembers every page that it has passed.

use tiff::tags::Tag;

use crate::error::{Error, Result};
use crate::formats::input::InputFile;
use crate::text::latin_text;

/// The most bytes in one tag's values, which is room for the OME-XML of a million planes.
const MOST_VALUE_BYTES: u64 = 256 << 20;

/// An open TIFF or BigTIFF file.
#[derive(Clone)]
pub(super) struct Tiff {
    pub input: InputFile,
    pub is_big_endian: bool,
    /// The size of an offset: 4, or 8 in BigTIFF.
    word: usize,
    /// 0 if there is none.
    pub first_directory: u64,
}

impl Tiff {
    pub fn new(input: InputFile) -> Result<Self> {
        let head = input.head(16)?;
        let (is_big_endian, word) = match head[..] {
            [b'I', b'I', 42, 0, ..] => (false, 4),
            [b'I', b'I', 43, 0, ..] => (false, 8),
            [b'M', b'M', 0, 42, ..] => (true, 4),
            [b'M', b'M', 0, 43, ..] => (true, 8),
            _ => return Err(Error::input("this is not a TIFF file")),
        };
        input.require(word as u64, word as u64)?;
        let mut tiff = Self { input, is_big_endian, word, first_directory: 0 };
        tiff.first_directory = tiff.number(&head[word..2 * word]);
        Ok(tiff)
    }

    /// An unsigned number of up to 8 bytes, in the file's byte order.
    pub fn number(&self, bytes: &[u8]) -> u64 {
        let shift_in = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        match self.is_big_endian {
            true => bytes.iter().fold(0, shift_in),
            false => bytes.iter().rev().fold(0, shift_in),
        }
    }

    fn number_at(&self, offset: u64, size: usize) -> Result<u64> {
        let bytes = &mut [0; 8][..size];
        self.input.fill(offset, bytes)?;
        Ok(self.number(bytes))
    }

    fn entry_len(&self) -> usize {
        4 + 2 * self.word
    }

    /// Where the entries of the directory at `offset` start, and how many bytes they take.
    fn entries_at(&self, offset: u64) -> Result<(u64, u64)> {
        let count_len = if self.word == 4 { 2 } else { 8 };
        match self.number_at(offset, count_len)? {
            count @ 1..=4096 if offset >= 8 => {
                Ok((offset + count_len as u64, count * self.entry_len() as u64))
            }
            _ => Err(damaged(format_args!("there is no directory at byte {offset}"))),
        }
    }

    /// Where the directory after this one is; 0 at the end.
    pub fn directory_after(&self, offset: u64) -> Result<u64> {
        let (start, len) = self.entries_at(offset)?;
        self.number_at(start + len, self.word)
    }

    pub fn directory(&self, offset: u64) -> Result<Directory> {
        let (start, len) = self.entries_at(offset)?;
        Ok(Directory { tiff: self.clone(), entries: self.input.bytes(start, len)? })
    }
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::input(format!("this TIFF file is damaged: {cause}"))
}

/// The tags of one page. Their values are read when they are asked for.
pub(super) struct Directory {
    pub tiff: Tiff,
    entries: Vec<u8>,
}

struct TagEntry<'a> {
    kind: u64,
    count: u64,
    /// The values if they fit, and otherwise their offset.
    field: &'a [u8],
}

impl TagEntry<'_> {
    fn value_len(&self) -> usize {
        match self.kind {
            3 | 8 => 2,
            4 | 9 | 11 | 13 => 4,
            5 | 10 | 12 | 16..=18 => 8,
            _ => 1,
        }
    }
}

impl Directory {
    fn find(&self, tag: Tag) -> impl Iterator<Item = TagEntry<'_>> {
        let tiff = &self.tiff;
        let has_tag = move |entry: &&[u8]| tiff.number(&entry[..2]) == u64::from(tag.to_u16());
        self.entries.chunks_exact(tiff.entry_len()).filter(has_tag).map(|entry| TagEntry {
            kind: tiff.number(&entry[2..4]),
            count: tiff.number(&entry[4..4 + tiff.word]),
            field: &entry[4 + tiff.word..],
        })
    }

    fn values(&self, entry: &TagEntry<'_>) -> Result<Vec<u8>> {
        match entry.count.saturating_mul(entry.value_len() as u64) {
            len if len <= entry.field.len() as u64 => Ok(entry.field[..len as usize].to_vec()),
            len @ ..=MOST_VALUE_BYTES => self.tiff.input.bytes(self.tiff.number(entry.field), len),
            len => Err(damaged(format_args!("a tag claims {} MiB of values", len >> 20))),
        }
    }

    /// How many values a tag has, if it is there.
    pub fn count(&self, tag: Tag) -> Option<u64> {
        self.find(tag).next().map(|entry| entry.count)
    }

    /// Where the values of a tag lie, if they do not fit its entry.
    pub fn offset(&self, tag: Tag) -> u64 {
        self.find(tag).next().map_or(0, |entry| self.tiff.number(entry.field))
    }

    pub fn bytes(&self, tag: Tag) -> Result<Option<Vec<u8>>> {
        self.find(tag).next().map(|entry| self.values(&entry)).transpose()
    }

    /// A tag's whole numbers; none if it is not there.
    pub fn numbers(&self, tag: Tag) -> Result<Vec<u64>> {
        const MOST_NUMBERS: u64 = 1 << 24;
        let Some(entry) = self.find(tag).next() else { return Ok(Vec::new()) };
        if !matches!(entry.kind, 1 | 3 | 4 | 8 | 9 | 13 | 16..=18) || entry.count > MOST_NUMBERS {
            return Err(damaged(format_args!("its {tag:?} tag does not hold what it should")));
        }
        let values = self.values(&entry)?;
        Ok(values.chunks_exact(entry.value_len()).map(|value| self.tiff.number(value)).collect())
    }

    pub fn number(&self, tag: Tag) -> Result<Option<u64>> {
        Ok(self.numbers(tag)?.first().copied())
    }

    pub fn fraction(&self, tag: Tag) -> Option<f64> {
        let entry = self.find(tag).next().filter(|entry| entry.kind == 5 && entry.count == 1)?;
        let values = self.values(&entry).ok()?;
        Some(self.tiff.number(&values[..4]) as f64 / self.tiff.number(&values[4..]) as f64)
    }

    /// The size of a pixel in micrometres, if the resolution is given per centimetre.
    pub fn metric_pixel_size(&self) -> Option<[f64; 2]> {
        const CENTIMETRE: u64 = 3;
        self.number(Tag::ResolutionUnit).ok()?.filter(|&unit| unit == CENTIMETRE)?;
        let side = |tag| Some(1e4 / self.fraction(tag)?).filter(|side| side.is_normal());
        let width = side(Tag::XResolution)?;
        Some([width, side(Tag::YResolution).unwrap_or(width)])
    }

    /// The first text with this tag, which is empty if there is none that can be read.
    pub fn text(&self, tag: Tag) -> String {
        self.texts(tag).unwrap_or_default().into_iter().next().unwrap_or_default()
    }

    /// The text of the first few entries with this tag.
    pub fn texts(&self, tag: Tag) -> Result<Vec<String>> {
        let text = |entry| {
            let values = self.values(&entry)?;
            Ok(latin_text(values.split(|&byte| byte == 0).next().unwrap_or_default()))
        };
        self.find(tag).take(2).map(text).collect()
    }

    /// Whether this is a thumbnail, a pyramid level or a mask of another page, and so no frame.
    pub fn is_accessory(&self) -> bool {
        const REDUCED_OR_MASK: u64 = 0b101;
        matches!(self.number(Tag::NewSubfileType), Ok(Some(kind)) if kind & REDUCED_OR_MASK != 0)
    }
}
