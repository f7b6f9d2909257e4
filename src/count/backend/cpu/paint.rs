//! From a mask to its RGBA overlay.

use crate::count::plan::Paint;
use crate::frame::Mask;

pub(super) fn paint(mask: &Mask, step: Paint) -> Vec<[u8; 4]> {
    let extent = mask.extent;
    let stride = extent.stride();
    // With a clear row above and below. Each row's spare word is the clear neighbour on both sides.
    let mut flat = vec![0; (extent.height + 2) * stride];
    for plane in mask.words.chunks_exact(extent.height * stride) {
        flat[stride..].iter_mut().zip(plane).for_each(|(word, from)| *word |= from);
    }
    let mut overlay = vec![[0; 4]; extent.width * extent.height];
    for (y, row) in overlay.chunks_exact_mut(extent.width).enumerate() {
        for (at, colors) in ((y + 1) * stride..).zip(row.chunks_mut(64)) {
            let mut set: u64 = flat[at];
            let beside = (set << 1 | flat[at - 1] >> 63) & (set >> 1 | flat[at + 1] << 63);
            let inner = beside & flat[at - stride] & flat[at + stride];
            while set != 0 {
                let x = set.trailing_zeros();
                colors[x as usize] = if inner >> x & 1 == 1 { step.fill } else { step.edge };
                set &= set - 1;
            }
        }
    }
    overlay
}
