//! Joins one plane of a Zarr array from the chunks that it passes through.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::array::{Array, ChunkFile};
use super::image::ZarrImage;
use crate::error::Result;
use crate::formats::input::zeroed;
use crate::formats::planes::{copy_samples, decode_in_order};

/// Chunks beyond this are decoded again for each of their planes.
const MOST_CACHED_BYTES: usize = 1 << 30;

/// `None` for a chunk that is not stored.
type Chunk = Option<Arc<Vec<u8>>>;

/// The first thread that needs it decodes it, and others wait.
type CachedChunk = Arc<OnceLock<Result<Chunk>>>;

/// Keeps chunks that hold several planes, so that each is decoded once.
#[derive(Default)]
pub(super) struct ChunkCache(Mutex<HashMap<Vec<u64>, CachedChunk>>);

impl ChunkCache {
    fn get(
        &self,
        index: &[u64],
        len: usize,
        decode: impl FnOnce() -> Result<Chunk>,
    ) -> Result<Chunk> {
        let mut chunks = self.0.lock();
        let has_room = chunks.len() * len < MOST_CACHED_BYTES;
        let place = match chunks.get(index) {
            Some(place) => Arc::clone(place),
            None if has_room => Arc::clone(chunks.entry(index.to_vec()).or_default()),
            None => Arc::default(),
        };
        drop(chunks);
        place.get_or_init(decode).clone()
    }
}

/// Fills `plane` from the plane whose top left sample has the index `corner`. Gives the number
/// of its pixels that lie in no stored chunk, and so have the fill value.
pub(super) fn read(
    image: &ZarrImage,
    corner: &[u64],
    cache: Option<&ChunkCache>,
    plane: &mut [u8],
) -> Result<usize> {
    let (array, x, y) = (&image.array, image.x, image.y);
    let first = Vec::from_iter(corner.iter().zip(&array.chunk).map(|(at, size)| at / size));
    let size = array.sample.bytes();
    let is_one_chunk = array.chunk_len == plane.len()
        && [array.chunk[x], array.chunk[y]] == [array.shape[x], array.shape[y]]
        && array.strides[x] == size;
    if is_one_chunk
        && let Some(file) = array.open_file(&array.file_of(&first))?
        && let Some(place) = array.place_in(&file, &first)
    {
        return array.decode(&file, place, plane).map(|()| 0);
    }

    let within = corner.iter().zip(&array.chunk).map(|(at, size)| (at % size) as usize);
    let start = within.zip(&array.strides).map(|(at, stride)| at * stride).sum();
    let mut missing = 0;
    for mut group in groups(image, &first) {
        if cache.is_some() {
            // Threads that share chunks would wait for each other if all began with the same one.
            let skipped = corner.iter().sum::<u64>() as usize * 7 % group.len();
            group.rotate_left(skipped);
        }
        let shard = OnceLock::new();
        let decode = |index: &[u64]| {
            let open = || array.open_file(&array.file_of(index));
            match array.sharding {
                Some(_) => {
                    decode(array, shard.get_or_init(open).as_ref().map_err(Clone::clone)?, index)
                }
                None => decode(array, &open()?, index),
            }
        };
        decode_in_order(
            &group,
            |index| match cache {
                Some(cache) => cache.get(index, array.chunk_len, || decode(index)),
                None => decode(index),
            },
            |index, chunk| {
                let pixels = paste(image, index, chunk.as_ref().map(|it| &it[start..]), plane);
                missing += if chunk.is_some() { 0 } else { pixels };
            },
        )?;
    }
    Ok(missing)
}

/// The indices of a plane's chunks: shard by shard, so that each is opened once, or else row by row.
fn groups<'a>(image: &'a ZarrImage, first: &'a [u64]) -> impl Iterator<Item = Vec<Vec<u64>>> + 'a {
    const ROWS: u64 = 16;
    let (array, x, y) = (&image.array, image.x, image.y);
    let [columns, rows] = [x, y].map(|axis| array.shape[axis].div_ceil(array.chunk[axis]));
    let (width, height) =
        array.sharding.as_ref().map_or((columns, ROWS), |it| (it.chunks[x], it.chunks[y]));
    let grid = |columns: std::ops::Range<u64>, rows: std::ops::Range<u64>| {
        rows.flat_map(move |row| columns.clone().map(move |column| (column, row)))
    };
    grid(0..columns.div_ceil(width), 0..rows.div_ceil(height)).map(move |(across, down)| {
        let (left, top) = (across * width, down * height);
        let chunks = grid(left..columns.min(left + width), top..rows.min(top + height));
        let index = |(column, row)| {
            let mut index = first.to_vec();
            (index[x], index[y]) = (column, row);
            index
        };
        chunks.map(index).collect()
    })
}

fn decode(array: &Array, file: &Option<ChunkFile>, index: &[u64]) -> Result<Chunk> {
    let Some(file) = file else { return Ok(None) };
    let Some(place) = array.place_in(file, index) else { return Ok(None) };
    let mut samples = zeroed(array.chunk_len)?;
    array.decode(file, place, &mut samples)?;
    Ok(Some(Arc::new(samples)))
}

/// `samples` begins at the chunk's top left sample in this plane. Gives the number of pixels.
fn paste(image: &ZarrImage, index: &[u64], samples: Option<&[u8]>, plane: &mut [u8]) -> usize {
    let (array, size) = (&image.array, image.array.sample.bytes());
    let [columns, rows] = [image.x, image.y].map(|axis| {
        let start = index[axis] * array.chunk[axis];
        start as usize..array.shape[axis].min(start + array.chunk[axis]) as usize
    });
    let targets = plane.chunks_mut(image.form.width * size).take(rows.end).skip(rows.start);
    for (row, target) in targets.enumerate() {
        let target = &mut target[columns.start * size..columns.end * size];
        match samples {
            Some(samples) => {
                let source = &samples[row * array.strides[image.y]..];
                copy_samples(source, array.strides[image.x], size, target);
            }
            None if array.fill.iter().all(|&byte| byte == 0) => target.fill(0),
            None => target.chunks_exact_mut(size).for_each(|it| it.copy_from_slice(&array.fill)),
        }
    }
    columns.len() * rows.len()
}
