//! Looks up a row's pixels in a table of colours.
//!
//! Most pixels of a dark field lie outside the box that bounds the table's colours. Vectors find
//! the few candidates, and only those are looked up.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::classify::bytes_within;
use super::load::{ColorRows, Line, Packing, Scratch};
use crate::frame::Layout;
use crate::plan::ColorTable;

/// With more candidates than this in a word, looking up all 64 beats picking them out.
const MANY_CANDIDATES: u32 = 24;

/// The bytes of 64 pixels, of the widest packing.
const BLOCK_BYTES: usize = 4 * 64;

pub(super) struct Colors<'a> {
    table: &'a ColorTable,
    shift: u32,
    /// The box as the least and the greatest value of each byte of 64 packed pixels.
    packed_box: [[u8; BLOCK_BYTES]; 2],
}

impl<'a> Colors<'a> {
    pub fn new(table: &'a ColorTable, shift: u32, layout: &Layout) -> Self {
        let mut packed_box = [[0; BLOCK_BYTES], [u8::MAX; BLOCK_BYTES]];
        if let Some(packing) = Packing::of(layout) {
            for (side, bytes) in packed_box.iter_mut().enumerate() {
                let corner = packing.reorder(table.bounds().map(|bounds| bounds[side]));
                bytes
                    .chunks_exact_mut(packing.step)
                    .for_each(|it| it[..3].copy_from_slice(&corner));
            }
        }
        Self { table, shift, packed_box }
    }

    /// Bits beyond the last pixel may be set.
    #[inline(always)]
    pub fn classify<S: Simd>(
        &self,
        simd: S,
        line: &Line<'_>,
        scratch: &mut Scratch,
        words: &mut [u64],
    ) {
        if line.pixels.layout.sample.bytes() == 1 {
            match line.packed() {
                Some((packing @ Packing { step: 3, .. }, bytes)) => {
                    return self.packed::<S, 3>(simd, line, packing, bytes, words);
                }
                Some((packing, bytes)) => {
                    return self.packed::<S, 4>(simd, line, packing, bytes, words);
                }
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
    fn planar<S: Simd>(&self, simd: S, line: &Line<'_>, rows: &ColorRows<u8>, words: &mut [u64]) {
        let bounds = self.table.bounds();
        let [reds, greens, blues] = rows.each_ref().map(|row| row.as_chunks::<64>().0);
        for (index, (((word, red), green), blue)) in
            words.iter_mut().zip(reds).zip(greens).zip(blues).enumerate()
        {
            line.prefetch_below(index);
            let in_box = bytes_within(simd, red, bounds[0])
                & bytes_within(simd, green, bounds[1])
                & bytes_within(simd, blue, bounds[2]);
            *word = self.look_up(in_box.to_bitmask(), |x| [red[x], green[x], blue[x]]);
        }
    }

    /// Tests the bytes as they lie, since sorting them by channel would take as long as reading.
    #[inline(always)]
    fn packed<S: Simd, const STEP: usize>(
        &self,
        simd: S,
        line: &Line<'_>,
        packing: Packing,
        bytes: &[u8],
        words: &mut [u64],
    ) {
        let blocks = bytes.chunks_exact(64 * STEP);
        let mut last = [0; BLOCK_BYTES];
        last[..blocks.remainder().len()].copy_from_slice(blocks.remainder());
        for (index, (word, block)) in words.iter_mut().zip(blocks.chain([&last[..]])).enumerate() {
            line.prefetch_below(index);
            let block = &block[..64 * STEP];
            let mut in_box = [0; 5];
            for part in 0..STEP {
                let bytes = 64 * part..64 * (part + 1);
                let values = u8x64::from_slice(simd, &block[bytes.clone()]);
                let low = u8x64::from_slice(simd, &self.packed_box[0][bytes.clone()]);
                let high = u8x64::from_slice(simd, &self.packed_box[1][bytes]);
                in_box[part] = (values.simd_ge(low) & values.simd_le(high)).to_bitmask();
            }
            let mut firsts = [0; STEP];
            for (part, firsts) in firsts.iter_mut().enumerate() {
                let bits = u128::from(in_box[part]) | u128::from(in_box[part + 1]) << 64;
                *firsts = (bits & bits >> 1 & bits >> 2) as u64 & first_bytes::<STEP>(part);
            }
            *word = 0;
            if firsts != [0; STEP] {
                let pixels = block.as_chunks::<STEP>().0;
                let color = |x: usize| packing.reorder([pixels[x][0], pixels[x][1], pixels[x][2]]);
                *word = self.look_up(by_pixel(firsts), color);
            }
        }
    }

    #[inline(always)]
    fn look_up(&self, mut candidates: u64, color: impl Fn(usize) -> [u8; 3]) -> u64 {
        let mut found = 0;
        if candidates.count_ones() > MANY_CANDIDATES {
            let mut indices = [0; 64];
            for (x, index) in indices.iter_mut().enumerate() {
                *index = ColorTable::index(color(x));
            }
            for (x, index) in indices.into_iter().enumerate() {
                found |= self.table.bit(index) << x;
            }
            return found;
        }
        while candidates != 0 {
            let x = candidates.trailing_zeros() as usize % 64;
            found |= self.table.cached_bit(color(x)) << x;
            candidates &= candidates - 1;
        }
        found
    }
}

/// A bit for each byte that starts a pixel, among the 64 bytes of a block's `part`.
#[inline(always)]
const fn first_bytes<const STEP: usize>(part: usize) -> u64 {
    match STEP {
        3 => 0x9249_2492_4924_9249 << ((3 - part) % 3),
        _ => 0x1111_1111_1111_1111,
    }
}

/// From a bit for each pixel's first byte to a bit for each pixel.
#[inline(always)]
fn by_pixel<const STEP: usize>(firsts: [u64; STEP]) -> u64 {
    let mut pixels = 0;
    for (part, firsts) in firsts.into_iter().enumerate() {
        // Groups of bits, which start at one bit each, are joined in pairs until one is left.
        let mut bits = firsts >> first_bytes::<STEP>(part).trailing_zeros();
        for (round, groups) in const { groups::<STEP>() }.into_iter().enumerate() {
            bits = (bits | bits >> ((STEP - 1) << round)) & groups;
        }
        pixels |= bits << (64 * part).div_ceil(STEP);
    }
    pixels
}

/// Where the bits are after each round of [`by_pixel`].
const fn groups<const STEP: usize>() -> [u64; 5] {
    let (mut groups, mut at) = ([0; 5], 0);
    while at < 5 * 64 {
        let (round, bit) = (at / 64, at % 64);
        groups[round] |= ((bit % (STEP << (round + 1)) < 2 << round) as u64) << bit;
        at += 1;
    }
    groups
}
