//! Finds the chunks of a Zarr array: each in a file, or many in a shard with an index.

use std::path::PathBuf;

use super::codecs::{self, Codec};
use crate::error::{Error, Result};
use crate::formats::input::{InputFile, io_fault, swap_bytes, with_scratch};
use crate::formats::planes::StoredSample;

/// The offset and the length of a chunk in a shard.
const ENTRY_LEN: usize = 16;

pub(super) struct Array {
    pub folder: PathBuf,
    pub shape: Vec<u64>,
    /// The shape of what is compressed as one. Chunks at the array's edge are as large as the others.
    pub chunk: Vec<u64>,
    /// The bytes from one sample to the next along each axis of a chunk.
    pub strides: Vec<usize>,
    pub chunk_len: usize,
    pub sample: StoredSample,
    pub is_big_endian: bool,
    /// The little-endian sample that a chunk is full of if it is not stored.
    pub fill: Vec<u8>,
    /// A chunk's codecs, in the order in which they were applied.
    pub codecs: Vec<Codec>,
    pub sharding: Option<Sharding>,
    /// A file's name is its index along each axis, after this prefix and with this between them.
    pub key_prefix: Option<&'static str>,
    pub key_separator: &'static str,
}

pub(super) struct Sharding {
    /// How many chunks a shard has along each axis.
    pub chunks: Vec<u64>,
    pub is_index_first: bool,
    /// The codecs of a shard's index.
    pub codecs: Vec<Codec>,
}

/// A file of the array, which holds one chunk or is a shard.
pub(super) struct ChunkFile {
    key: String,
    input: InputFile,
    /// Empty unless it is a shard.
    index: Vec<u8>,
}

impl Array {
    /// The index of the file that holds a chunk.
    pub fn file_of(&self, chunk: &[u64]) -> Vec<u64> {
        match &self.sharding {
            Some(sharding) => {
                chunk.iter().zip(&sharding.chunks).map(|(at, count)| at / count).collect()
            }
            None => chunk.to_vec(),
        }
    }

    /// `None` if there is no such file, as writers leave out chunks that hold only the fill value.
    pub fn open_file(&self, file: &[u64]) -> Result<Option<ChunkFile>> {
        let parts =
            self.key_prefix.map(str::to_owned).into_iter().chain(file.iter().map(u64::to_string));
        let key = Vec::from_iter(parts).join(self.key_separator);
        let path = self.folder.join(&key);
        let open = || {
            // A link that leads nowhere is a chunk that is missing, and not one that was left out.
            match path.symlink_metadata() {
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
                found => found.map_err(io_fault)?,
            };
            let input = InputFile::open(&path)?;
            let index = self.sharding.as_ref().map(|it| it.read_index(&input)).transpose()?;
            Ok(Some((input, index.unwrap_or_default())))
        };
        let opened = open().map_err(|error: Error| error.about(format_args!("chunk {key}")))?;
        Ok(opened.map(|(input, index)| ChunkFile { key, input, index }))
    }

    /// The offset and length of a chunk in its file, unless it was left out.
    pub fn place_in(&self, file: &ChunkFile, chunk: &[u64]) -> Option<(u64, u64)> {
        let Some(sharding) = &self.sharding else { return Some((0, file.input.len())) };
        let counts = chunk.iter().zip(&sharding.chunks);
        let entry = counts.fold(0, |entry, (at, count)| entry * count + at % count) as usize;
        let words = file.index[entry * ENTRY_LEN..].as_chunks().0;
        let place = (u64::from_le_bytes(words[0]), u64::from_le_bytes(words[1]));
        (place != (u64::MAX, u64::MAX)).then_some(place)
    }

    /// Fills `target` with the little-endian samples of the chunk at this place.
    pub fn decode(
        &self,
        file: &ChunkFile,
        (offset, len): (u64, u64),
        target: &mut [u8],
    ) -> Result<()> {
        let decoded = file.input.require(offset, len).and_then(|()| {
            if self.codecs.is_empty() && len == target.len() as u64 {
                return file.input.fill(offset, target);
            }
            with_scratch(len as usize, |packed| {
                file.input.fill(offset, packed)?;
                codecs::decode(&self.codecs, packed, target)
            })
        });
        decoded.map_err(|error| error.about(format_args!("chunk {}", file.key)))?;
        if self.is_big_endian {
            swap_bytes(target, self.sample.bytes());
        }
        Ok(())
    }
}

impl Sharding {
    fn read_index(&self, input: &InputFile) -> Result<Vec<u8>> {
        let len = ENTRY_LEN as u64 * self.chunks.iter().product::<u64>();
        let stored_len = len + 4 * self.codecs.len() as u64;
        let start = if self.is_index_first { 0 } else { input.len().saturating_sub(stored_len) };
        let stored = input.bytes(start, stored_len)?;
        let mut index = vec![0; len as usize];
        codecs::decode(&self.codecs, &stored, &mut index).map_err(|it| it.about("its index"))?;
        Ok(index)
    }
}
