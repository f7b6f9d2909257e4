//! Asks for memory before it is needed.
#![allow(unsafe_code, reason = "prefetching has no safe form")]

use std::ops::Range;

/// A row that will soon be read. Fetching it between the steps on this one keeps memory busy.
#[derive(Clone, Copy)]
pub(super) struct Ahead<'a> {
    bytes: &'a [u8],
    /// It need not lie in `bytes`.
    start: usize,
}

impl<'a> Ahead<'a> {
    #[inline(always)]
    pub fn new(bytes: &'a [u8], start: usize) -> Self {
        Self { bytes, start }
    }

    /// The keys that follow these.
    #[inline(always)]
    pub fn after(keys: &'a [u16]) -> Self {
        Self::new(bytemuck::cast_slice(keys), size_of_val(keys))
    }

    /// Starts to bring these bytes of the row into the second cache.
    #[inline(always)]
    pub fn fetch(self, part: Range<usize>) {
        let first = self.bytes.as_ptr().wrapping_add(self.start.wrapping_add(part.start));
        for line in 0..(part.end - part.start) / 64 {
            prefetch(first.wrapping_add(64 * line));
        }
    }
}

#[inline(always)]
fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch of any address is harmless.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch(address.cast(), _MM_HINT_T1);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
