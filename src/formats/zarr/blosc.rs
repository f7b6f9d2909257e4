//! Blosc, the usual compression of Zarr: blocks whose bytes are shuffled and then compressed.
//!
//! `openreadout-codecs` can decode a whole chunk, but not with the faster Zstandard and zlib decoders,
//! nor into a frame's buffer.

use openreadout_codecs::{BloscCompressor, BloscHeader, blosc_header};

use crate::error::Result;
use crate::formats::compression::{self, check_len, damaged};
use crate::formats::input::with_scratch;

const NAME: &str = "Blosc";
const HEADER_LEN: usize = 16;
const BYTES_SHUFFLED: u8 = 1;
const UNCOMPRESSED: u8 = 2;
const BITS_SHUFFLED: u8 = 4;
const UNSPLIT: u8 = 16;

pub(super) fn decode(packed: &[u8], target: &mut [u8]) -> Result<()> {
    let header = blosc_header(packed).map_err(|cause| damaged(NAME, cause))?;
    let BloscHeader { flags, typesize, blocksize, .. } = header;
    check_len(NAME, Ok::<_, &str>(header.nbytes), target.len())?;
    if flags & UNCOMPRESSED != 0 {
        target.copy_from_slice(part(packed, HEADER_LEN, target.len())?);
        return Ok(());
    }
    if typesize == 0 || blocksize == 0 {
        return Err(damaged(NAME, "its header gives a size of 0"));
    }
    with_scratch(blocksize.min(target.len()), |scratch| {
        for (index, block) in target.chunks_mut(blocksize).enumerate() {
            let start = word(packed, HEADER_LEN + 4 * index)?;
            let (shuffled, samples) = (&mut scratch[..block.len()], block.len() / typesize);
            if flags & BYTES_SHUFFLED != 0 && typesize > 1 {
                decode_block(&header, packed, start, shuffled)?;
                compression::unshuffle(shuffled, typesize, block);
            } else if flags & BITS_SHUFFLED != 0 && samples > 0 && samples.is_multiple_of(8) {
                decode_block(&header, packed, start, shuffled)?;
                let (whole, rest) = shuffled.split_at(samples * typesize);
                let bytes = openreadout_codecs::bitshuffle_decode(whole, typesize, 0, samples, 0);
                compression::take(NAME, bytes, &mut block[..whole.len()])?;
                block[whole.len()..].copy_from_slice(rest);
            } else {
                decode_block(&header, packed, start, block)?;
            }
        }
        Ok(())
    })
}

/// A block is one stream, or one for each byte of a sample. Each follows its length.
fn decode_block(
    header: &BloscHeader,
    packed: &[u8],
    mut at: usize,
    block: &mut [u8],
) -> Result<()> {
    let is_split = header.flags & UNSPLIT == 0
        && block.len() == header.blocksize
        && header.typesize <= 16
        && block.len() / header.typesize >= 128;
    let stream_len = block.len() / if is_split { header.typesize } else { 1 };
    for target in block.chunks_mut(stream_len) {
        let (stream, len) = (part(packed, at + 4, word(packed, at)?)?, target.len());
        at += 4 + stream.len();
        match header.compressor {
            _ if stream.len() == len => target.copy_from_slice(stream),
            BloscCompressor::Lz4 => compression::lz4(stream, target)?,
            BloscCompressor::Zstd => compression::zstd(stream, target)?,
            BloscCompressor::Zlib => compression::zlib(stream, target)?,
            BloscCompressor::BloscLz => {
                compression::take(NAME, openreadout_codecs::blosclz_decode(stream, len), target)?;
            }
            BloscCompressor::Snappy => {
                compression::take(NAME, openreadout_codecs::snappy_decode(stream, len), target)?;
            }
            _ => return Err(damaged(NAME, "its compressor is unknown")),
        }
    }
    Ok(())
}

fn part(packed: &[u8], at: usize, len: usize) -> Result<&[u8]> {
    packed.get(at..at + len).ok_or_else(|| damaged(NAME, "it ends early"))
}

fn word(packed: &[u8], at: usize) -> Result<usize> {
    part(packed, at, 4)
        .map(|bytes| u32::from_le_bytes(std::array::from_fn(|at| bytes[at])) as usize)
}
