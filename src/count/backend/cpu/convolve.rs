//! A network's layers. Each lane of a vector is a place in a row, and holds a quad of channels.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i32x4};

use super::bands::Bands;
use crate::count::plan::model::Layer;
use crate::error::Result;
use crate::frame::reserve;

/// The most lanes of any vector.
const MOST_LANES: usize = 16;

/// By row, quad and column. Each row of a quad has a zero before it and zeros after it.
#[derive(Default)]
pub(super) struct Activations {
    pub width: usize,
    pub height: usize,
    quads: usize,
    words: Vec<i32>,
}

impl Activations {
    fn pitch(&self) -> usize {
        self.width.next_multiple_of(MOST_LANES) + 2
    }

    /// With the zero before it.
    fn padded_row(&self, y: usize, quad: usize) -> &[i32] {
        &self.words[(y * self.quads + quad) * self.pitch()..][..self.pitch()]
    }

    pub fn row(&self, y: usize, quad: usize) -> &[i32] {
        &self.padded_row(y, quad)[1..=self.width]
    }

    /// Takes this size, and has `fill` make each row. That gets the row's number, the words of all
    /// its quads, and some state of its band's own. Each quad has a pitch of its own, of which
    /// `fill` may write all but the first word.
    pub fn fill<State: Default>(
        &mut self,
        bands: &Bands<'_>,
        [width, height, quads]: [usize; 3],
        fill: impl Fn(usize, &mut [i32], &mut State) + Sync,
    ) -> Result<()> {
        (self.width, self.height, self.quads) = (width, height, quads);
        let (pitch, len) = (self.pitch(), height * quads * self.pitch());
        reserve(&mut self.words, len)?;
        self.words.resize(self.words.len().max(len), 0);
        bands.fill(&mut self.words[..len], quads * pitch, |rows, band| {
            let mut state = State::default();
            for (y, row) in rows.zip(band.chunks_exact_mut(quads * pitch)) {
                fill(y, row, &mut state);
                for quad in row.chunks_exact_mut(pitch) {
                    quad[0] = 0;
                    quad[width + 1..].fill(0);
                }
            }
        });
        Ok(())
    }

    /// Adds activations of half the size, and holds each sum to 127.
    pub fn add_doubled(&mut self, bands: &Bands<'_>, half: &Self) -> Result<()> {
        let pitch = self.pitch();
        self.fill(bands, [self.width, self.height, self.quads], |y, row, ()| {
            for (quad, words) in row.chunks_exact_mut(pitch).enumerate() {
                let pairs = words[1..].as_chunks_mut::<2>().0.iter_mut().zip(half.row(y / 2, quad));
                dispatch!(bands.level, _ => for (pair, &added) in pairs {
                    // Two activations cannot carry into the next byte.
                    *pair = pair.map(|word| {
                        let sums = word.wrapping_add(added) as u32;
                        let over = sums & 0x8080_8080;
                        ((sums | over.wrapping_sub(over >> 7)) & 0x7f7f_7f7f) as i32
                    });
                });
            }
        })
    }
}

pub(super) fn convolve(
    bands: &Bands<'_>,
    (layer, packed): (&Layer, &[i32]),
    input: &Activations,
    output: &mut Activations,
) -> Result<()> {
    let (width, quads) = (input.width / layer.stride, layer.outputs() / 4);
    let zeros = vec![0; input.pitch()];
    output.fill(
        bands,
        [width, input.height / layer.stride, quads],
        |y, row, halves: &mut Vec<i32>| {
            let pitch = row.len() / quads;
            let lines =
                (0..input.quads).flat_map(|quad| (0..layer.side).map(move |line| (quad, line)));
            let lines = lines.map(|(quad, line)| {
                match (layer.stride * y + line).wrapping_sub(layer.side / 2) {
                    y if y < input.height => input.padded_row(y, quad),
                    _ => &zeros,
                }
            });
            let mut taps = Vec::with_capacity(layer.taps());
            if layer.stride == 2 {
                // With the even and the odd columns apart, every tap is a run of words again.
                halves.resize(2 * pitch * input.quads * layer.side, 0);
                for (line, halves) in lines.zip(halves.chunks_exact_mut(2 * pitch)) {
                    let (even, odd) = halves.split_at_mut(pitch);
                    let columns = even.iter_mut().zip(odd.iter_mut()).zip(line.as_chunks::<2>().0);
                    dispatch!(bands.level, _ => for ((even, odd), pair) in columns {
                        [*even, *odd] = *pair;
                    });
                    taps.extend([&even[..], &odd[..], &even[1..]]);
                }
            } else {
                let first = 1 - layer.side / 2;
                lines.for_each(|line| taps.extend((first..first + layer.side).map(|x| &line[x..])));
            }
            convolve_row(bands.level, OutputRow { taps: &taps, packed, width, pitch, words: row });
        },
    )
}

struct OutputRow<'a> {
    /// For each weight's quad: the words that it meets, from the row's first output on.
    taps: &'a [&'a [i32]],
    packed: &'a [i32],
    width: usize,
    pitch: usize,
    words: &'a mut [i32],
}

fn convolve_row(level: Level, row: OutputRow<'_>) {
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = level.as_avx512() {
        return x86::with_vnni(simd, row);
    } else if let Some(simd) = level.as_avx2() {
        return x86::with_avx2(simd, row);
    }
    #[cfg(target_arch = "aarch64")]
    if let Some(simd) = level.as_neon() {
        return with_neon(simd, row);
    }
    dispatch!(level, simd => with_shifts(simd, row));
}

#[inline(always)]
fn with_shifts<S: Simd>(simd: S, row: OutputRow<'_>) {
    row.compute::<S, i32x4<S>, 4, 2>(
        simd,
        #[inline(always)]
        |mut sums, values, weights| {
            for shift in [0, 8, 16, 24] {
                sums += (values << shift >> 24) * (weights << shift >> 24);
            }
            sums
        },
    );
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{
        _mm256_add_epi32, _mm256_madd_epi16, _mm256_maddubs_epi16, _mm256_set1_epi16,
        _mm512_dpbusd_epi32,
    };

    use fearless_simd::{SimdInto, i32x8, i32x16, kernel};

    use super::OutputRow;

    kernel!(
        pub(super) fn with_vnni(simd: Avx512, row: OutputRow<'_>) {
            row.compute::<_, i32x16<_>, 8, 3>(simd, |sums, values, weights| {
                _mm512_dpbusd_epi32(sums.into(), values.into(), weights.into()).simd_into(simd)
            });
        }
    );

    kernel!(
        pub(super) fn with_avx2(simd: Avx2, row: OutputRow<'_>) {
            row.compute::<_, i32x8<_>, 4, 2>(simd, |sums, values, weights| {
                // Activations have seven bits, so two products fit in sixteen.
                let pairs = _mm256_maddubs_epi16(values.into(), weights.into());
                _mm256_add_epi32(sums.into(), _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
                    .simd_into(simd)
            });
        }
    );
}

#[cfg(target_arch = "aarch64")]
fearless_simd::kernel!(
    fn with_neon(simd: Neon, row: OutputRow<'_>) {
        use std::arch::aarch64::{
            vget_low_s8, vmull_high_s8, vmull_s8, vpadalq_s16, vpaddq_s16, vreinterpretq_s8_s32,
        };
        row.compute::<_, i32x4<_>, 8, 2>(simd, |sums, values, weights| {
            let (a, b) =
                (vreinterpretq_s8_s32(values.into()), vreinterpretq_s8_s32(weights.into()));
            // Activations have seven bits, so two products fit in sixteen.
            let pairs = vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b));
            vpadalq_s16(sums.into(), pairs).simd_into(simd)
        });
    }
);

impl OutputRow<'_> {
    /// Works on `OUTPUTS` channels of `VECTORS` vectors at a time, which should fill the registers.
    /// `dot` adds to each lane the products of its four values and four weights.
    #[inline(always)]
    fn compute<
        S: Simd,
        V: SimdInt<S, Element = i32>,
        const OUTPUTS: usize,
        const VECTORS: usize,
    >(
        mut self,
        simd: S,
        dot: impl Fn(V, V, V) -> V + Copy,
    ) {
        let mut x = 0;
        while x + (VECTORS - 1) * V::LEN < self.width {
            self.columns::<S, V, OUTPUTS, VECTORS>(simd, x, dot);
            x += VECTORS * V::LEN;
        }
        for x in (x..self.width).step_by(V::LEN) {
            self.columns::<S, V, OUTPUTS, 1>(simd, x, dot);
        }
    }

    #[inline(always)]
    fn columns<
        S: Simd,
        V: SimdInt<S, Element = i32>,
        const OUTPUTS: usize,
        const VECTORS: usize,
    >(
        &mut self,
        simd: S,
        x: usize,
        dot: impl Fn(V, V, V) -> V,
    ) {
        let lines = self.packed.as_chunks::<{ Layer::BLOCK }>().0;
        for first in (0..self.words.len() / self.pitch * 4).step_by(OUTPUTS) {
            let (weights, rest) =
                lines[first / Layer::BLOCK * (self.taps.len() + 3)..].split_at(self.taps.len());
            let (biases, limits, multipliers, own) =
                (&rest[0], &rest[1], &rest[2], first % Layer::BLOCK);
            let own = own.min(Layer::BLOCK - OUTPUTS);
            let mut sums = [[V::splat(simd, 0); VECTORS]; OUTPUTS];
            for (output, sums) in sums.iter_mut().enumerate() {
                *sums = [V::splat(simd, biases[own + output]); VECTORS];
            }
            for (tap, weights) in self.taps.iter().zip(weights) {
                let (words, mut values) =
                    (&tap[x..x + VECTORS * V::LEN], [V::splat(simd, 0); VECTORS]);
                for (vector, value) in values.iter_mut().enumerate() {
                    *value = V::from_slice(simd, &words[vector * V::LEN..][..V::LEN]);
                }
                for (output, sums) in sums.iter_mut().enumerate() {
                    let weights = V::splat(simd, weights[own + output]);
                    for (sum, &value) in sums.iter_mut().zip(&values) {
                        *sum = dot(*sum, value, weights);
                    }
                }
            }
            let mut quads = [[V::splat(simd, 0); VECTORS]; 2];
            for (output, sums) in sums.iter().enumerate() {
                for (quad, sum) in quads[output / 4].iter_mut().zip(sums) {
                    let scaled = sum.max(0).min(limits[own + output]) * multipliers[own + output];
                    *quad |= scaled >> Layer::SHIFT << (8 * (output as u32 % 4));
                }
            }
            for (quad, vectors) in quads[..OUTPUTS / 4].iter().enumerate() {
                let words = &mut self.words[(first / 4 + quad) * self.pitch + 1 + x..];
                for (vector, value) in vectors.iter().enumerate() {
                    value.store_slice(&mut words[vector * V::LEN..][..V::LEN]);
                }
            }
        }
    }
}
