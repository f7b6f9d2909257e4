//! Erosion and dilation as shifts and ORs of whole blocks of rows.
//!
//! Erosion is the dilation of the background, so both come down to ORs between two inversions.
//! The spare word after each row keeps rows apart, which lets a block be treated as one long row.

use std::cell::RefCell;
use std::ops::Range;

use fearless_simd::dispatch;

use super::bands::Bands;
use crate::count::plan::{Gather, Morph, Span};
use crate::error::Result;
use crate::frame::Mask;

/// The words of output that are made at a time, so that the work stays in the first cache.
const BLOCK_WORDS: usize = 1024;

thread_local! {
    static BLOCKS: RefCell<[Vec<u64>; 2]> = RefCell::default();
}

pub(super) fn morph(
    bands: &Bands<'_>,
    input: &Mask,
    step: &Morph,
    output: &mut Mask,
) -> Result<()> {
    let extent = input.extent;
    output.reshape(extent)?;
    let stride = extent.stride();
    let reach = step.spans.iter().map(|span| span.dy.unsigned_abs() as usize).max().unwrap_or(0);
    let block_rows = (BLOCK_WORDS / stride).max(4 * reach).max(1);
    bands.fill(&mut output.words, stride, |rows, band| {
        BLOCKS.with_borrow_mut(|blocks| {
            let mut row = rows.start;
            while row < rows.end {
                let plane_end = (row / extent.height + 1) * extent.height;
                let block = row..(row + block_rows).min(plane_end).min(rows.end);
                let words = &mut band[(row - rows.start) * stride..][..block.len() * stride];
                row = block.end;
                dispatch!(bands.level, _ => morph_block(input, step, block, blocks, words));
            }
        });
    });
    Ok(())
}

/// Makes the `rows`, which lie in one plane.
#[inline(always)]
fn morph_block(
    input: &Mask,
    step: &Morph,
    rows: Range<usize>,
    [wide, spare]: &mut [Vec<u64>; 2],
    output: &mut [u64],
) {
    let extent = input.extent;
    let stride = extent.stride();
    let flip = if step.gather == Gather::All { u64::MAX } else { 0 };
    let outside = if step.outside { !flip } else { flip };
    let (y, z) = ((rows.start % extent.height) as i32, (rows.start / extent.height) as i32);
    output.fill(0);
    for spans in step.spans.chunk_by(|a, b| a.dz == b.dz) {
        let dys = || spans.iter().map(|span: &Span| span.dy);
        let (top, bottom) = (dys().min().unwrap_or(0), dys().max().unwrap_or(0));
        let needed = y + top..y + rows.len() as i32 + bottom;
        copy_padded(input, needed, z + spans[0].dz, flip, outside, wide);
        spare.resize(wide.len(), 0);
        // Each bit of `wide` is the OR of `len` bits, from its own place rightwards.
        let mut len = 1;
        for span in spans {
            while len < span.len {
                let by = len.min(span.len - len);
                widen(wide, by as u32, spare);
                std::mem::swap(wide, spare);
                len += by;
            }
            let bit = 64 * (1 + (span.dy - top) as isize * stride as isize) + span.dx as isize;
            or_shifted(&wide[bit as usize / 64..], bit as u32 % 64, output);
        }
    }
    for word in output.iter_mut() {
        *word ^= flip;
    }
    for row in output.chunks_exact_mut(stride) {
        extent.clear_padding(row);
    }
}

/// Copies the rows `ys` of plane `z`, flipped, with `outside` all around them: one word before
/// and one after, between the rows, and in place of rows that do not exist.
#[inline(always)]
fn copy_padded(input: &Mask, ys: Range<i32>, z: i32, flip: u64, outside: u64, copy: &mut Vec<u64>) {
    let extent = input.extent;
    let stride = extent.stride();
    copy.resize(ys.len() * stride + 2, 0);
    let end = copy.len() - 1;
    (copy[0], copy[end]) = (outside, outside);
    let last_pixels = extent.pixel_bits(stride - 2);
    for (y, words) in ys.zip(copy[1..].chunks_exact_mut(stride)) {
        if extent.step((0, 0, 0), [0, y, z]).is_none() {
            words.fill(outside);
            continue;
        }
        for (word, from) in words.iter_mut().zip(input.row(z as usize * extent.height + y as usize))
        {
            *word = from ^ flip;
        }
        words[stride - 2] = words[stride - 2] & last_pixels | outside & !last_pixels;
        words[stride - 1] = outside;
    }
}

/// ORs each bit with the one `by` places to its right. The last word is never needed again.
#[inline(always)]
fn widen(input: &[u64], by: u32, output: &mut [u64]) {
    for ((word, own), next) in output.iter_mut().zip(input).zip(&input[1..]) {
        *word = own | own >> by | next << (64 - by);
    }
}

#[inline(always)]
fn or_shifted(input: &[u64], by: u32, output: &mut [u64]) {
    for ((word, own), next) in output.iter_mut().zip(input).zip(&input[1..]) {
        *word |= own >> by | (next << 1) << (63 - by);
    }
}
