//! From pixels to mask bits, 64 at a time.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u16x32};

use super::bands::Bands;
use super::colors::{ColorTest, bytes_within};
use super::load::{FrameRow, SCRATCH, Scratch};
use crate::count::plan::{KeyRange, Program, Select, Test};
use crate::error::Result;
use crate::frame::{Frame, Mask, Plane};

pub(super) fn classify(
    bands: &Bands<'_>,
    frame: &Frame,
    program: &Program,
    test: &Test,
    mask: &mut Mask,
) -> Result<()> {
    let extent = program.extent();
    mask.reshape(extent)?;
    bands.fill(&mut mask.words, extent.stride(), |rows, band| {
        SCRATCH.with_borrow_mut(|scratch| {
            scratch.resize(extent.width);
            let lines = rows.map(|row| FrameRow::new(frame, program, row));
            let rows = lines.zip(band.chunks_exact_mut(extent.stride()));
            match test {
                Test::Range { select, keys: range } => {
                    let mut keys = std::mem::take(&mut scratch.keys);
                    for (line, words) in rows {
                        dispatch!(bands.level, simd => {
                            in_range(simd, &line, *select, *range, scratch, &mut keys, words)
                        });
                        extent.clear_padding(words);
                    }
                    scratch.keys = keys;
                }
                Test::Colors { table, shift } => {
                    let colors = ColorTest::new(table, *shift, frame.layout());
                    for (line, words) in rows {
                        dispatch!(bands.level, simd => colors.classify(simd, &line, scratch, words));
                        extent.clear_padding(words);
                    }
                }
            }
        });
    });
    Ok(())
}

pub(super) fn threshold(
    bands: &Bands<'_>,
    plane: &Plane,
    range: KeyRange,
    mask: &mut Mask,
) -> Result<()> {
    let extent = plane.extent;
    mask.reshape(extent)?;
    bands.fill(&mut mask.words, extent.stride(), |rows, band| {
        for (row, words) in rows.zip(band.chunks_exact_mut(extent.stride())) {
            dispatch!(bands.level, simd => keys_in_range(simd, plane.row(row), range, words));
            extent.clear_padding(words);
        }
    });
    Ok(())
}

pub(super) fn lookup(
    bands: &Bands<'_>,
    plane: &Plane,
    table: &[u64],
    mask: &mut Mask,
) -> Result<()> {
    let (extent, table) = (plane.extent, &table[..1024]);
    mask.reshape(extent)?;
    let bit = |key: &u16| table[usize::from(key / 64)] >> (key % 64) & 1;
    bands.fill(&mut mask.words, extent.stride(), |rows, band| {
        for (row, words) in rows.zip(band.chunks_exact_mut(extent.stride())) {
            for (word, keys) in words.iter_mut().zip(plane.row(row).chunks(64)) {
                *word = keys.iter().rev().fold(0, |bits, key| bits << 1 | bit(key));
            }
            extent.clear_padding(words);
        }
    });
    Ok(())
}

#[inline(always)]
fn in_range<S: Simd>(
    simd: S,
    line: &FrameRow<'_>,
    select: Select,
    range: KeyRange,
    scratch: &mut Scratch,
    keys: &mut [u16],
    words: &mut [u64],
) {
    if line.pixels.layout.sample.bytes() == 4 {
        words.fill(0);
        for x in 0..line.width {
            let key = select.key(&line.pixels, (line.left + x, line.y, line.z));
            words[x / 64] |= u64::from(range.contains(key)) << (x % 64);
        }
    } else if let Some(bytes) = line.in_place::<u8>(select) {
        let (blocks, last) = in_blocks(bytes);
        let (ahead, limits) = (line.ahead(), [range.low as u8, range.high as u8]);
        for (index, (word, block)) in words.iter_mut().zip(blocks).enumerate() {
            ahead.fetch(64 * index..64 * (index + 1));
            *word = bytes_within(simd, block, limits).to_bitmask();
        }
        words[blocks.len()] = bytes_within(simd, &last, limits).to_bitmask();
    } else if let Some(keys) = line.in_place::<u16>(select) {
        keys_in_range(simd, keys, range, words);
    } else {
        line.select(select, scratch, keys);
        keys_in_range(simd, keys, range, words);
    }
}

/// The whole blocks of 64, and what is left over in a block of its own.
#[inline(always)]
fn in_blocks<T: Copy + Default>(values: &[T]) -> (&[[T; 64]], [T; 64]) {
    let (blocks, rest) = values.as_chunks();
    let mut last = [T::default(); 64];
    last[..rest.len()].copy_from_slice(rest);
    (blocks, last)
}

/// Bits beyond the last key may be set.
#[inline(always)]
fn keys_in_range<S: Simd>(simd: S, keys: &[u16], range: KeyRange, words: &mut [u64]) {
    let (low, high) =
        (u16x32::splat(simd, range.low as u16), u16x32::splat(simd, range.high as u16));
    let (blocks, last) = in_blocks(keys);
    for (word, block) in words.iter_mut().zip(blocks.iter().chain([&last])) {
        let first = u16x32::from_slice(simd, &block[..32]);
        let second = u16x32::from_slice(simd, &block[32..]);
        *word = (first.simd_ge(low) & first.simd_le(high)).to_bitmask()
            | (second.simd_ge(low) & second.simd_le(high)).to_bitmask() << 32;
    }
}
