//! Builds BigTIFF directories in memory, for recordings and for the decoder's view of a page.

use tiff::tags::{Tag, Type};

pub(crate) const HEADER_LEN: u64 = 16;
/// Where the header has the offset of the first directory.
pub(crate) const FIRST_LINK_AT: u64 = 8;
const ENTRY_LEN: usize = 20;

pub(crate) struct DirectoryWriter {
    is_big_endian: bool,
    entries: Vec<(u16, Type, usize, Vec<u8>)>,
}

/// A directory with its values. Its length is a multiple of 8.
pub(crate) struct Encoded {
    pub bytes: Vec<u8>,
    /// Where in `bytes` the directory starts.
    pub start: u64,
    /// Where in `bytes` the link to the next directory is. It is 0, and aligned to 8 bytes.
    pub link_at: u64,
}

impl DirectoryWriter {
    pub fn new(is_big_endian: bool) -> Self {
        Self { is_big_endian, entries: Vec::new() }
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
        for (number, size) in [(43, 2), (8, 2), (0, 2), (first_directory, 8)] {
            self.put(&mut bytes, number, size);
        }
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

    /// The bytes to be placed at `offset`.
    pub fn encode(mut self, offset: u64) -> Encoded {
        self.entries.sort_by_key(|entry| entry.0);
        let (mut bytes, mut table) = (Vec::new(), Vec::new());
        self.put(&mut table, self.entries.len() as u64, 8);
        for (tag, kind, count, values) in &self.entries {
            let entry_end = table.len() + ENTRY_LEN;
            self.put(&mut table, (*tag).into(), 2);
            self.put(&mut table, kind.to_u16().into(), 2);
            self.put(&mut table, *count as u64, 8);
            if values.len() <= 8 {
                table.extend(values);
                table.resize(entry_end, 0);
            } else {
                self.put(&mut table, offset + bytes.len() as u64, 8);
                bytes.extend(values);
                bytes.resize(bytes.len().next_multiple_of(8), 0);
            }
        }
        bytes.resize(bytes.len() + table.len() % 8, 0);
        let start = bytes.len() as u64;
        bytes.extend(table);
        let link_at = bytes.len() as u64;
        bytes.extend([0; 8]);
        Encoded { bytes, start, link_at }
    }
}
