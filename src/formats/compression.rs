//! Decompression into a buffer whose size is known, for the formats that store planes or tiles whole.

use std::cell::RefCell;
use std::fmt::Display;

use crate::error::{Error, Result};

pub(super) fn damaged(codec: &str, cause: impl Display) -> Error {
    Error::input(format!("its {codec} data is damaged: {cause}"))
}

/// Fails unless a decoder succeeded, and gave `wanted` bytes.
pub(super) fn check_len(
    codec: &str,
    got: Result<usize, impl Display>,
    wanted: usize,
) -> Result<()> {
    match got.map_err(|cause| damaged(codec, cause))? {
        got if got == wanted => Ok(()),
        got => Err(damaged(codec, format_args!("it holds {got} bytes, where {wanted} are needed"))),
    }
}

pub(super) fn zstd(packed: &[u8], target: &mut [u8]) -> Result<()> {
    // Setting a decoder up takes longer than decoding a small tile.
    thread_local!(static DECODER: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default());
    let got = DECODER.with_borrow_mut(|decoder| decoder.decompress_to_buffer(packed, target));
    check_len("Zstandard", got, target.len())
}

pub(super) fn zlib(packed: &[u8], target: &mut [u8]) -> Result<()> {
    let got = libdeflater::Decompressor::new().zlib_decompress(packed, target);
    check_len("zlib", got, target.len())
}

pub(super) fn gzip(packed: &[u8], target: &mut [u8]) -> Result<()> {
    let got = libdeflater::Decompressor::new().gzip_decompress(packed, target);
    check_len("gzip", got, target.len())
}

/// One block, without a frame around it.
pub(super) fn lz4(packed: &[u8], target: &mut [u8]) -> Result<()> {
    let len = i32::try_from(target.len()).unwrap_or(i32::MAX);
    check_len("LZ4", lz4::block::decompress_to_buffer(packed, Some(len), target), target.len())
}

/// Copies what a library has decoded into memory of its own.
pub(super) fn take(
    codec: &str,
    decoded: Result<Vec<u8>, impl Display>,
    target: &mut [u8],
) -> Result<()> {
    check_len(codec, decoded.as_ref().map(Vec::len), target.len())?;
    target.copy_from_slice(&decoded.unwrap_or_default());
    Ok(())
}

/// `shuffled` has the first byte of every sample, then the second, and so on. This joins the
/// samples of `size` bytes again. Bytes after the last whole sample stay as they are.
pub(super) fn unshuffle(shuffled: &[u8], size: usize, target: &mut [u8]) {
    let count = shuffled.len() / size;
    let (samples, rest) = target.split_at_mut(count * size);
    rest.copy_from_slice(&shuffled[count * size..]);
    if size == 2 {
        let bytes = shuffled[..count].iter().zip(&shuffled[count..]);
        for (sample, (&low, &high)) in samples.as_chunks_mut().0.iter_mut().zip(bytes) {
            *sample = (u16::from(low) | u16::from(high) << 8).to_le_bytes();
        }
        return;
    }
    for place in 0..size {
        for (sample, &byte) in samples.chunks_exact_mut(size).zip(&shuffled[place * count..]) {
            sample[place] = byte;
        }
    }
}
