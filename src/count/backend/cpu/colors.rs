//! Looks up a row's pixels in a table of colours.
//!
//! Most pixels of a dark field lie outside the box that bounds the table's colours. A first pass
//! marks the groups of 16 pixels that have one inside, and a second looks up those groups. Neither
//! branches on the pixels, since a wrong guess would cost as much as a group.

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u8x64, u32x16};

use super::gather::{self, gather};
use super::load::{ColorRows, FrameRow, Packing, Scratch};
use crate::count::plan::ColorTable;
use crate::frame::Layout;

/// The bytes of 64 pixels, of the widest packing.
const BLOCK_BYTES: usize = 4 * 64;

pub(super) struct ColorTest<'a> {
    table: &'a ColorTable,
    shift: u32,
    /// The box as the least and the greatest value of each byte of 64 packed pixels.
    packed_box: [[u8; BLOCK_BYTES]; 2],
    /// From the bytes that `packed_indices` loads to the pixels' indices.
    to_indices: [u8; 64],
    has_quick_gather: bool,
}

impl<'a> ColorTest<'a> {
    pub fn new(table: &'a ColorTable, shift: u32, layout: &Layout) -> Self {
        let mut packed_box = [[0; BLOCK_BYTES], [u8::MAX; BLOCK_BYTES]];
        let mut to_indices = [0; 64];
        if let Some(packing) = Packing::of(layout) {
            let [red, green, blue] = packing.reorder([0, 1, 2]);
            for (pixel, bytes) in to_indices.as_chunks_mut().0.iter_mut().enumerate() {
                let first = packing.step * pixel - load_offset(packing.step, pixel / 4);
                *bytes = [blue, green, red, 0].map(|channel| first as u8 + channel);
            }
            for (side, bytes) in packed_box.iter_mut().enumerate() {
                let corner = packing.reorder(table.bounds().map(|bounds| bounds[side]));
                bytes
                    .chunks_exact_mut(packing.step)
                    .for_each(|it| it[..3].copy_from_slice(&corner));
            }
        }
        Self { table, shift, packed_box, to_indices, has_quick_gather: gather::is_quick() }
    }

    /// Bits beyond the last pixel may be set.
    #[inline(always)]
    pub fn classify<S: Simd>(
        &self,
        simd: S,
        line: &FrameRow<'_>,
        scratch: &mut Scratch,
        words: &mut [u64],
    ) {
        if line.pixels.layout.sample.bytes() == 1 {
            match line.packed() {
                Some((Packing { step: 3, .. }, bytes)) => {
                    return self.packed::<S, 3>(simd, line, bytes, words);
                }
                Some((_, bytes)) => return self.packed::<S, 4>(simd, line, bytes, words),
                None => line.colors(&mut scratch.narrow),
            }
        } else {
            line.colors(&mut scratch.wide);
            for (narrow, wide) in scratch.narrow.iter_mut().zip(&scratch.wide) {
                for (narrow, wide) in narrow.iter_mut().zip(wide) {
                    *narrow = (wide >> self.shift).min(255) as u8;
                }
            }
        }
        self.planar(simd, line, &scratch.narrow, words);
    }

    #[inline(always)]
    fn planar<S: Simd>(
        &self,
        simd: S,
        line: &FrameRow<'_>,
        rows: &ColorRows<u8>,
        words: &mut [u64],
    ) {
        let (bounds, ahead) = (self.table.bounds(), line.ahead());
        let block_bytes = 64 * line.pixels.layout.pixel_stride.unsigned_abs().min(8);
        let [reds, greens, blues] = rows.each_ref().map(|row| row.as_chunks::<64>().0);
        self.look_up(
            simd,
            &mut words[..reds.len()],
            #[inline(always)]
            |block| {
                ahead.fetch(block_bytes * block..block_bytes * (block + 1));
                let in_box = bytes_within(simd, &reds[block], bounds[0])
                    & bytes_within(simd, &greens[block], bounds[1])
                    & bytes_within(simd, &blues[block], bounds[2]);
                let bits = in_box.to_bitmask();
                (0..4).fold(0, |all, group| {
                    all | u64::from((bits >> (16 * group)) as u16 != 0) << group
                })
            },
            #[inline(always)]
            |group| {
                let [red, green, blue] = rows;
                widened(simd, red, group) << 16
                    | widened(simd, green, group) << 8
                    | widened(simd, blue, group)
            },
        );
    }

    /// Tests the bytes as they lie, since sorting them by channel would take as long as reading.
    #[inline(always)]
    fn packed<S: Simd, const STEP: usize>(
        &self,
        simd: S,
        line: &FrameRow<'_>,
        bytes: &[u8],
        words: &mut [u64],
    ) {
        let (whole, rest) = bytes.split_at(bytes.len() / (64 * STEP) * (64 * STEP));
        let mut last = [0; BLOCK_BYTES];
        last[..rest.len()].copy_from_slice(rest);
        let (words, last_word) = words.split_at_mut(whole.len() / (64 * STEP));
        let last_word = &mut last_word[..usize::from(!rest.is_empty())];
        let ahead = line.ahead();
        for (start, bytes, words) in [(0, whole, words), (whole.len(), &last, last_word)] {
            self.look_up(
                simd,
                words,
                #[inline(always)]
                |block| {
                    let first = 64 * STEP * block;
                    ahead.fetch(start + first..start + first + 64 * STEP);
                    self.packed_candidates::<S, STEP>(simd, &bytes[first..][..64 * STEP])
                },
                #[inline(always)]
                |group| self.packed_indices::<S, STEP>(simd, &bytes[16 * STEP * group..]),
            );
        }
    }

    /// Which groups of a block have a pixel in the box.
    #[inline(always)]
    fn packed_candidates<S: Simd, const STEP: usize>(&self, simd: S, block: &[u8]) -> u64 {
        let mut in_box = [0; 5];
        for (part, bits) in in_box[..STEP].iter_mut().enumerate() {
            let bytes = 64 * part..64 * (part + 1);
            let values = u8x64::from_slice(simd, &block[bytes.clone()]);
            let low = u8x64::from_slice(simd, &self.packed_box[0][bytes.clone()]);
            let high = u8x64::from_slice(simd, &self.packed_box[1][bytes]);
            *bits = (values.simd_ge(low) & values.simd_le(high)).to_bitmask();
        }
        let first_bytes = if STEP == 3 { 0x2492_4924_9249 } else { 0x1111_1111_1111_1111 };
        let mut candidates = 0;
        for group in 0..4 {
            let (part, by) = (16 * STEP * group / 64, 16 * STEP * group % 64);
            let bits =
                ((u128::from(in_box[part]) | u128::from(in_box[part + 1]) << 64) >> by) as u64;
            candidates |= u64::from(bits & bits >> 1 & bits >> 2 & first_bytes != 0) << group;
        }
        candidates
    }

    /// The table's indices of the first 16 pixels, with any value in their top bytes.
    #[inline(always)]
    fn packed_indices<S: Simd, const STEP: usize>(&self, simd: S, bytes: &[u8]) -> u32x16<S> {
        let bytes = &bytes[..16 * STEP];
        let mut parts = [u8x16::splat(simd, 0); 4];
        for (number, part) in parts.iter_mut().enumerate() {
            *part = u8x16::from_slice(simd, &bytes[load_offset(STEP, number)..][..16]);
        }
        let loaded = parts[0].combine(parts[1]).combine(parts[2].combine(parts[3]));
        loaded.swizzle_dyn_within_blocks(u8x64::from_slice(simd, &self.to_indices)).bitcast()
    }

    /// Fills a word for each block of 64 pixels. `candidates` has a bit for each of a block's four
    /// groups that needs looking up, and `indices` gives a group's colours.
    #[inline(always)]
    fn look_up<S: Simd>(
        &self,
        simd: S,
        words: &mut [u64],
        candidates: impl Fn(usize) -> u64,
        indices: impl Fn(usize) -> u32x16<S>,
    ) {
        let cubes = self.table.cubes();
        // A bit for each group of a stretch fills one word.
        for (first_block, words) in (0..).step_by(16).zip(words.chunks_mut(16)) {
            let mut marked = 0;
            for (block, word) in words.iter_mut().enumerate() {
                *word = 0;
                marked |= candidates(first_block + block) << (4 * block);
            }
            while marked != 0 {
                let group = marked.trailing_zeros() as usize;
                marked &= marked - 1;
                let places = ColorTable::place_in_cubes(indices(4 * first_block + group));
                let found = gather(simd, self.has_quick_gather, cubes, places >> 5);
                let bits = (found >> (places & 31) & 1).simd_eq(1).to_bitmask();
                words[group / 4] |= bits << (16 * (group % 4));
            }
        }
    }
}

/// Where the 16 bytes start that hold a quarter of a group. None reach beyond the group.
#[inline(always)]
fn load_offset(step: usize, quarter: usize) -> usize {
    (4 * step * quarter).min(16 * step - 16)
}

#[inline(always)]
fn widened<S: Simd>(simd: S, row: &[u8], group: usize) -> u32x16<S> {
    let (low, high) = u8x16::from_slice(simd, &row[16 * group..][..16]).widen();
    let (low, high) = low.combine(high).widen();
    low.combine(high)
}

#[inline(always)]
pub(super) fn bytes_within<S: Simd>(
    simd: S,
    block: &[u8; 64],
    [low, high]: [u8; 2],
) -> fearless_simd::mask8x64<S> {
    let values = u8x64::from_slice(simd, block);
    values.simd_ge(u8x64::splat(simd, low)) & values.simd_le(u8x64::splat(simd, high))
}
