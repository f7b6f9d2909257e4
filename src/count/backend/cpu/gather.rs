//! Reads sixteen words of a table at once.
#![allow(unsafe_code, reason = "the gather instruction takes a pointer")]

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

/// Whether the instruction beats single reads. On Intel's processors from Sapphire Rapids on, which
/// this feature tells apart, it takes two thirds of the time. On AMD's Zen 4 it takes half as long
/// again. Tests take it wherever it exists.
pub(super) fn is_quick() -> bool {
    #[cfg(target_arch = "x86_64")]
    return cfg!(test) || std::arch::is_x86_feature_detected!("avx512fp16");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// The words at `places`, which wrap round the table.
#[inline(always)]
pub(super) fn gather<S: Simd, const LEN: usize>(
    simd: S,
    is_quick: bool,
    table: &[u32; LEN],
    places: u32x16<S>,
) -> u32x16<S> {
    const { assert!(LEN.is_power_of_two() && LEN <= 1 << 31) };
    let mut words: [u32; 16] = (places & (LEN as u32 - 1)).into();
    #[cfg(target_arch = "x86_64")]
    if is_quick && simd.level().as_avx512().is_some() {
        use std::arch::x86_64::{_mm512_i32gather_epi32, _mm512_loadu_si512, _mm512_storeu_si512};
        // SAFETY: the processor has AVX-512, `words` is one vector long, and every place has just
        // been brought within the table.
        unsafe {
            let places = _mm512_loadu_si512(words.as_ptr().cast());
            let found = _mm512_i32gather_epi32::<4>(places, table.as_ptr().cast());
            _mm512_storeu_si512(words.as_mut_ptr().cast(), found);
        }
        return u32x16::from_slice(simd, &words);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = is_quick;
    for word in &mut words {
        *word = table[*word as usize];
    }
    u32x16::from_slice(simd, &words)
}
