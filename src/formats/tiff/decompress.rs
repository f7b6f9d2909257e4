//! Unpacks Deflate and LZW strips and tiles, faster than the `tiff` crate does.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::ZlibDecoder;
use libdeflater::Decompressor;
use weezl::decode::{Configuration, Decoder};
use weezl::{BitOrder, LzwStatus};

use super::page::{Chunk, Page};
use crate::error::Result;
use crate::formats::input::{InputFile, swap_bytes, with_scratch};
use crate::frame::Sample;

const NO_PREDICTOR: u16 = 1;
const HORIZONTAL_PREDICTOR: u16 = 2;

/// Fills `target` with a chunk as it was before compression, and checks its checksum.
pub(super) fn inflate(page: &Page, chunk: &Chunk, target: &mut [u8]) -> io::Result<()> {
    let input = &page.tiff.input;
    if inflate_at_once(input, chunk, target).unwrap_or(false) {
        return Ok(());
    }
    // The slower decoder says what is wrong, and copes with writers that pad the last strip to the
    // length of the others.
    let mut zlib = ZlibDecoder::new(BufReader::new(input.cursor(chunk.offset).take(chunk.len)));
    let padding = page.row_bytes(page.chunk_width) * page.chunk_height - target.len();
    zlib.read_exact(target)?;
    io::copy(&mut (&mut zlib).take(padding as u64), &mut io::sink())?;
    match zlib.read(&mut [0])? {
        0 => Ok(()),
        _ => Err(io::Error::other("its compressed data holds more pixels than the page")),
    }
}

/// Whether the chunk was sound, and exactly as long as `target`.
fn inflate_at_once(input: &InputFile, chunk: &Chunk, target: &mut [u8]) -> Result<bool> {
    // A sound chunk is hardly longer than its pixels, so a false length takes no memory.
    let len = chunk.len.min(2 * target.len() as u64 + 1024) as usize;
    with_scratch(len, |packed| {
        input.fill(chunk.offset, packed)?;
        Ok(Decompressor::new().zlib_decompress(packed, target) == Ok(target.len()))
    })
}

/// Making a decoder takes as long as decoding a short strip, so one serves a whole page.
pub(super) fn lzw_decoder() -> Decoder {
    Configuration::with_tiff_size_switch(BitOrder::Msb, 8).with_yield_on_full_buffer(true).build()
}

/// Fills `target` with a chunk as it was before LZW compression. What follows that is not looked at.
pub(super) fn expand_lzw(
    decoder: &mut Decoder,
    page: &Page,
    chunk: &Chunk,
    mut target: &mut [u8],
) -> io::Result<()> {
    let stored = page.tiff.input.cursor(chunk.offset).take(chunk.len);
    let mut stored = BufReader::with_capacity(chunk.len.min(1 << 16) as usize, stored);
    decoder.reset();
    while !target.is_empty() {
        let step = decoder.decode_bytes(stored.fill_buf()?, target);
        stored.consume(step.consumed_in);
        target = &mut target[step.consumed_out..];
        let status = step.status.map_err(io::Error::other)?;
        if !matches!(status, LzwStatus::Ok) && !target.is_empty() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(())
}

/// Whether [`restore_samples`] knows the page's samples and predictor.
pub(super) fn can_restore(page: &Page) -> bool {
    let is_summed = page.predictor == HORIZONTAL_PREDICTOR && page.sample != Sample::F32;
    matches!(page.stored_bits, 8 | 16 | 32) && (is_summed || page.predictor == NO_PREDICTOR)
}

/// Makes an unpacked chunk's samples little-endian, and undoes its predictor.
pub(super) fn restore_samples(page: &Page, chunk: &mut [u8]) {
    if page.tiff.is_big_endian {
        swap_bytes(chunk, page.stored_bits / 8);
    }
    if page.predictor == HORIZONTAL_PREDICTOR {
        let add_up = match page.stored_bits {
            8 => add_up::<1>,
            16 => add_up::<2>,
            _ => add_up::<4>,
        };
        for row in chunk.chunks_mut(page.row_bytes(page.chunk_width)) {
            add_up(row, page.samples_in_plane());
        }
    }
}

/// Turns differences from the pixel on the left into values. One channel at a time, since its sum
/// then stays in a register.
fn add_up<const SIZE: usize>(row: &mut [u8], channels: usize) {
    let samples = row.as_chunks_mut::<SIZE>().0;
    for channel in 0..channels {
        let mut sum = 0u32;
        let mut add = |sample: &mut [u8; SIZE]| {
            let mut difference = [0; 4];
            difference[..SIZE].copy_from_slice(sample);
            sum = sum.wrapping_add(u32::from_le_bytes(difference));
            sample.copy_from_slice(&sum.to_le_bytes()[..SIZE]);
        };
        match channels {
            1 => samples.iter_mut().for_each(add),
            _ => samples.chunks_exact_mut(channels).for_each(|pixel| add(&mut pixel[channel])),
        }
    }
}
