//! A network's layers. Each lane of a vector is a place in a row, and holds a quad of channels.

use std::cell::Cell;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i32x4};
#[cfg(target_arch = "x86_64")]
use fearless_simd::{i32x8, i32x16};

use super::activations::{Activations, Live};
use super::bands::Bands;
use crate::count::plan::model::{Layer, Network};
use crate::error::Result;

/// The rows of the input that one thread takes through all layers before it goes on, so that each
/// layer finds its input in the cache.
const STRIP: usize = 32;

thread_local! {
    static HALVES: Cell<Vec<i32>> = Cell::default();
}

/// Runs a network on `buffers[0]`. Each layer's output is in the buffer after its input's, and only
/// the last one's is kept whole.
pub(super) fn run(
    bands: &Bands<'_>,
    network: &Network,
    live: &Live,
    buffers: &mut [Activations],
) -> Result<()> {
    let (layers, scales) = (&network.layers, &network.scales);
    // For each layer: by how many of their own rows its input and its output lag behind the strip.
    // A sum waits for one more row, since it overwrites what another layer reads.
    let lags = Vec::from_iter(layers.iter().scan(0, |lag: &mut usize, layer| {
        let input = if layer.skip.is_some() { 2 * *lag + 1 } else { *lag };
        *lag = if layer.stride == 2 { input.div_ceil(2) } else { input + layer.side / 2 };
        Some([input, *lag])
    }));
    let [width, height] = [2 * buffers[0].width, 2 * buffers[0].height];
    let end = height + lags[layers.len() - 1][1] * scales[layers.len() - 1];
    // Threads wait for each other after every layer of a strip, so several take fewer and longer ones.
    let strips = (end / (3 * STRIP * bands.count)).max(1);
    let strip = if bands.count > 1 { end.div_ceil(strips) } else { STRIP };
    let strip = strip.next_multiple_of(network.coarsest_scale());
    for (index, (layer, scale)) in layers.iter().zip(scales).enumerate() {
        let waiting = match layers.iter().position(|later| later.skip == Some(index)) {
            Some(later) => lags[later][0],
            None if index + 1 == layers.len() => height,
            None => 0,
        };
        let size = [width / scale, height / scale, layer.outputs() / 4];
        buffers[index + 1].reshape(size, strip / scale + waiting + 3)?;
    }
    for start in (0..end).step_by(strip) {
        for (index, (layer, [input_lag, output_lag])) in layers.iter().zip(&lags).enumerate() {
            let rows = |scale: usize, lag: &usize| {
                (start / scale).saturating_sub(*lag)..((start + strip) / scale).saturating_sub(*lag)
            };
            let (inputs, outputs) = buffers.split_at_mut(index + 1);
            if let Some(skip) = layer.skip {
                let (earlier, half) = inputs.split_at_mut(index);
                earlier[skip + 1].add_doubled(bands, rows(scales[skip], input_lag), &half[0], live);
            }
            let input = &inputs[layer.skip.map_or(index, |skip| skip + 1)];
            let rows = rows(scales[index], output_lag);
            convolve(bands, (network, index), (rows, live), input, &mut outputs[0]);
        }
    }
    Ok(())
}

/// Makes some rows of layer `index`, in the spans of `live`, and clears its rims.
fn convolve(
    bands: &Bands<'_>,
    (network, index): (&Network, usize),
    (rows, live): (Range<usize>, &Live),
    input: &Activations,
    output: &mut Activations,
) {
    let (layer, packed) = (&network.layers[index], &network.packed[index][..]);
    let (short_runs, input_pitch) = (&network.short_runs[index][..], input.pitch());
    let (height, pitch) = (output.height, output.pitch());
    output.fill(bands, rows, |y, words, zeros: &mut Vec<i32>| {
        let clear_rims = |words: &mut [i32]| {
            for xs in live.rims(y, height) {
                words.chunks_exact_mut(pitch).for_each(|quad| quad[1..][xs.clone()].fill(0));
            }
        };
        let spans = Vec::from_iter(live.spans(y, height));
        if spans.is_empty() {
            return clear_rims(words);
        }
        let seen = [0, 1, 2].map(|line| (layer.stride * y + line).wrapping_sub(layer.side / 2));
        if seen.iter().any(|&y| y >= input.height) {
            zeros.resize(input.quads * input_pitch, 0);
        }
        let seen = seen.map(|y| if y < input.height { input.words(y) } else { &zeros[..] });
        let lines = (0..input.quads).flat_map(|quad| {
            seen[..layer.side].iter().map(move |words| &words[quad * input_pitch..][..input_pitch])
        });
        let (mut taps, mut halves) = (Vec::with_capacity(layer.taps()), HALVES.take());
        if layer.stride == 2 {
            // With the even and the odd columns apart, every tap is a run of words again.
            halves.resize(halves.len().max(2 * pitch * input.quads * layer.side), 0);
            let lines = lines.zip(halves.chunks_exact_mut(2 * pitch));
            dispatch!(bands.level, _ => for (line, halves) in lines {
                let (even, odd) = halves.split_at_mut(pitch);
                for xs in &spans {
                    let columns = even[xs.start..=xs.end].iter_mut().zip(&mut odd[xs.start..]);
                    for ((even, odd), pair) in columns.zip(line[2 * xs.start..].as_chunks().0) {
                        [*even, *odd] = *pair;
                    }
                }
                taps.extend([&even[..], &odd[..], &even[1..]]);
            });
        } else if layer.side == 3 {
            lines.for_each(|line| taps.extend([line, &line[1..], &line[2..]]));
        } else {
            lines.for_each(|line| taps.push(&line[1..]));
        }
        let row = OutputRow { taps: &taps, packed, short_runs, spans, pitch, words };
        convolve_row(bands.level, row);
        clear_rims(words);
        HALVES.set(halves);
    });
}

struct OutputRow<'a> {
    /// For each weight's quad: the words that it meets, from the row's first output on.
    taps: &'a [&'a [i32]],
    packed: &'a [i32],
    short_runs: &'a [Vec<usize>],
    /// The columns to compute. The last vector of each may go beyond it.
    spans: Vec<Range<usize>>,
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
fn with_shifts<S: Simd>(simd: S, mut row: OutputRow<'_>) {
    row.compute::<S, i32x4<S>, 4, 2>(
        simd,
        #[inline(always)]
        |mut sums, values, weights| {
            for shift in [0, 8, 16, 24] {
                sums += (values << shift >> 24) * (weights << shift >> 24);
            }
            sums
        },
        None::<fn(_) -> _>,
    );
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{
        _mm256_add_epi16, _mm256_madd_epi16, _mm256_maddubs_epi16, _mm256_set1_epi16,
        _mm512_dpbusd_epi32,
    };

    use fearless_simd::{SimdInto, i32x8, i32x16, kernel};

    use super::OutputRow;

    kernel!(
        pub(super) fn with_vnni(simd: Avx512, row: OutputRow<'_>) {
            let dot = |sums: i32x16<_>, values: i32x16<_>, weights: i32x16<_>| {
                _mm512_dpbusd_epi32(sums.into(), values.into(), weights.into()).simd_into(simd)
            };
            // The deeper layers of a sparse frame have spans that would leave most lanes idle.
            let mut row = row;
            let ends = Vec::from_iter(row.spans.iter_mut().map(|span| {
                let left_over = match span.len() % 48 {
                    _ if row.short_runs.len() < 8 => 0,
                    len @ ..29 => len,
                    len @ 33..45 => len - 32,
                    _ => 0,
                };
                span.end -= left_over;
                span.end..span.end + left_over
            }));
            row.compute::<_, _, 8, 3>(simd, dot, None::<fn(_) -> _>);
            let quads = row.short_runs.len();
            for first in (0..quads).step_by(8).map(|first| first.min(quads.saturating_sub(8))) {
                for x in ends.iter().flat_map(|xs| xs.clone().step_by(4)) {
                    row.four_columns(simd, first, x, dot);
                }
            }
        }
    );

    kernel!(
        pub(super) fn with_avx2(simd: Avx2, row: OutputRow<'_>) {
            let mut row = row;
            // Multiplications are the bottleneck, and widening the sums takes one. So that waits
            // for as long as the weights allow.
            let dot = |sums: i32x8<_>, values: i32x8<_>, weights: i32x8<_>| {
                let pairs = _mm256_maddubs_epi16(values.into(), weights.into());
                _mm256_add_epi16(sums.into(), pairs).simd_into(simd)
            };
            let widen = |halves: i32x8<_>| {
                _mm256_madd_epi16(halves.into(), _mm256_set1_epi16(1)).simd_into(simd)
            };
            row.compute::<_, _, 4, 2>(simd, dot, Some(widen));
        }
    );
}

#[cfg(target_arch = "aarch64")]
fearless_simd::kernel!(
    fn with_neon(simd: Neon, row: OutputRow<'_>) {
        use std::arch::aarch64::{
            vget_low_s8, vmull_high_s8, vmull_s8, vpadalq_s16, vpaddq_s16, vreinterpretq_s8_s32,
        };
        let dot = |sums: i32x4<_>, values: i32x4<_>, weights: i32x4<_>| {
            let (a, b) =
                (vreinterpretq_s8_s32(values.into()), vreinterpretq_s8_s32(weights.into()));
            // Activations have seven bits, so two products fit in sixteen.
            let pairs = vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b));
            vpadalq_s16(sums.into(), pairs).simd_into(simd)
        };
        let mut row = row;
        row.compute::<_, _, 8, 2>(simd, dot, None::<fn(_) -> _>);
    }
);

impl OutputRow<'_> {
    /// Works on `OUTPUTS` channels of `VECTORS` vectors at a time, which should fill the registers.
    /// `dot` adds to each lane the products of its four values and four weights. If there is a
    /// `widen`, it adds them to the lane's two halves instead, and `widen` gives the sum of those.
    #[inline(always)]
    fn compute<
        S: Simd,
        V: SimdInt<S, Element = i32>,
        const OUTPUTS: usize,
        const VECTORS: usize,
    >(
        &mut self,
        simd: S,
        dot: impl Fn(V, V, V) -> V + Copy,
        widen: Option<impl Fn(V) -> V + Copy>,
    ) {
        let mut x = 0;
        for span in std::mem::take(&mut self.spans) {
            x = span.start.max(x);
            while x + (VECTORS - 1) * V::LEN < span.end {
                self.columns::<S, V, OUTPUTS, VECTORS>(simd, x, dot, widen);
                x += VECTORS * V::LEN;
            }
            if x + V::LEN < span.end {
                self.columns::<S, V, OUTPUTS, 2>(simd, x, dot, widen);
                x += 2 * V::LEN;
            } else if x < span.end {
                self.columns::<S, V, OUTPUTS, 1>(simd, x, dot, widen);
                x += V::LEN;
            }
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
        dot: impl Fn(V, V, V) -> V + Copy,
        widen: Option<impl Fn(V) -> V>,
    ) {
        let (lines, zero) = (self.packed.as_chunks::<{ Layer::BLOCK }>().0, V::splat(simd, 0));
        for first in (0..4 * self.short_runs.len()).step_by(OUTPUTS) {
            let (weights, rest) =
                lines[first / Layer::BLOCK * (self.taps.len() + 3)..].split_at(self.taps.len());
            let (biases, limits, multipliers, own) =
                (&rest[0], &rest[1], &rest[2], first % Layer::BLOCK);
            let own = own.min(Layer::BLOCK - OUTPUTS);
            let mut sums = [[zero; VECTORS]; OUTPUTS];
            for (output, sums) in sums.iter_mut().enumerate() {
                *sums = [V::splat(simd, biases[own + output]); VECTORS];
            }
            if let Some(widen) = &widen {
                let mut start = 0;
                for &len in &self.short_runs[first / 4] {
                    let run = (&self.taps[start..][..len], &weights[start..][..len]);
                    let halves = add_taps(simd, [[zero; VECTORS]; OUTPUTS], run, (x, own), dot);
                    for (sums, halves) in sums.iter_mut().zip(halves) {
                        for (sum, halves) in sums.iter_mut().zip(halves) {
                            *sum += widen(halves);
                        }
                    }
                    start += len;
                }
            } else {
                sums = add_taps(simd, sums, (self.taps, weights), (x, own), dot);
            }
            let mut quads = [[zero; VECTORS]; 2];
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

#[cfg(target_arch = "x86_64")]
impl OutputRow<'_> {
    /// Makes eight quads from `first` on, at four places from `x` on, with a lane for each channel.
    #[inline(always)]
    fn four_columns<S: Simd>(
        &mut self,
        simd: S,
        first: usize,
        x: usize,
        dot: impl Fn(i32x16<S>, i32x16<S>, i32x16<S>) -> i32x16<S>,
    ) {
        let taps = self.taps.len();
        let lines = self.packed.as_chunks::<{ Layer::BLOCK }>().0;
        let blocks: [_; 4] =
            std::array::from_fn(|at| &lines[(first / 2 + at) * (taps + 3)..][..taps + 3]);
        let joined = |low: &[i32; 8], high: &[i32; 8]| {
            i32x8::from_slice(simd, low).combine(i32x8::from_slice(simd, high))
        };
        let vector =
            |half: usize, line: usize| joined(&blocks[2 * half][line], &blocks[2 * half + 1][line]);
        let mut sums = [[vector(0, taps); 4], [vector(1, taps); 4]];
        let [a, b, c, d] = blocks.map(<[_]>::iter);
        for (values, ((a, b), (c, d))) in self.taps.iter().zip(a.zip(b).zip(c.zip(d))) {
            let values = &values[x..x + 4];
            for (sums, weights) in sums.iter_mut().zip([joined(a, b), joined(c, d)]) {
                for (sum, &value) in sums.iter_mut().zip(values) {
                    *sum = dot(*sum, i32x16::splat(simd, value), weights);
                }
            }
        }
        for (half, mut sums) in sums.into_iter().enumerate() {
            for sum in &mut sums {
                *sum = ((*sum).max(0).min(vector(half, taps + 1)) * vector(half, taps + 2))
                    >> Layer::SHIFT;
            }
            let words: i32x16<S> =
                sums[0].narrow(sums[1]).narrow(sums[2].narrow(sums[3])).bitcast();
            for quad in 0..4 {
                let own = [0, 4, 8, 12].map(|place| words[place + quad]);
                self.words[(first + 4 * half + quad) * self.pitch + 1 + x..][..4]
                    .copy_from_slice(&own);
            }
        }
    }
}

/// Adds what some taps give, from column `x` on, to the outputs from `own` on within their block.
#[inline(always)]
fn add_taps<S: Simd, V: SimdInt<S, Element = i32>, const OUTPUTS: usize, const VECTORS: usize>(
    simd: S,
    mut sums: [[V; VECTORS]; OUTPUTS],
    (taps, weights): (&[&[i32]], &[[i32; Layer::BLOCK]]),
    (x, own): (usize, usize),
    dot: impl Fn(V, V, V) -> V,
) -> [[V; VECTORS]; OUTPUTS] {
    for (tap, weights) in taps.iter().zip(weights) {
        let (words, mut values) = (&tap[x..x + VECTORS * V::LEN], [V::splat(simd, 0); VECTORS]);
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
    sums
}
