//! Asks for memory before it is needed.
#![allow(unsafe_code, reason = "prefetching has no safe form")]

/// Starts to bring the byte at `offset`, if there is one, into the second cache.
#[inline(always)]
pub(super) fn prefetch(bytes: &[u8], offset: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch of any address is harmless.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch(bytes.as_ptr().wrapping_add(offset).cast(), _MM_HINT_T1);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (bytes, offset);
}
