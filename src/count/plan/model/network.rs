//! A network's layers, in the form that the back ends run, and the tiles that they run it in.
//!
//! Its input is 2x2 pixels as four channels, and its output two planes, each as four channels in the
//! same way. Back ends keep four channels of a place in one word, which is called a quad.

use std::ops::Range;
use std::sync::Arc;

use super::TOP_ACTIVATION;

/// A convolution, followed by `clamp((sum + bias) * multiplier >> SHIFT, 0, TOP_ACTIVATION)`.
/// Its input is zero beyond the edges.
pub(crate) struct Layer {
    /// 1 or 3.
    pub side: usize,
    /// 1 or 2.
    pub stride: usize,
    pub inputs: usize,
    /// By output, row, column and input.
    pub weights: Vec<i8>,
    pub biases: Vec<i32>,
    pub multipliers: Vec<i32>,
    /// If given, the input is this layer's output plus the previous one's at twice its size.
    pub skip: Option<usize>,
}

impl Layer {
    pub const SHIFT: u32 = 22;
    /// How many outputs [`packed`](Self::packed) keeps side by side.
    pub const BLOCK: usize = 8;

    pub fn outputs(&self) -> usize {
        self.biases.len()
    }

    /// How many quads of input go into one output.
    pub fn taps(&self) -> usize {
        self.inputs / 4 * self.side * self.side
    }

    /// For each block of outputs: their weights by quad, row and column, then their biases, limits
    /// and multipliers. A sum that is held to its limit gives the same output, and its product fits
    /// in 32 bits. The outputs are filled up to two blocks with zeros.
    fn packed(&self) -> Arc<[i32]> {
        let (area, mut words) = (self.side * self.side, Vec::new());
        for first in (0..self.outputs()).step_by(Self::BLOCK) {
            let block = first..first + Self::BLOCK;
            for (quad, place) in (0..self.taps()).map(|tap| (tap / area, tap % area)) {
                words.extend(block.clone().map(|output| {
                    let weights = &self.weights[(output * area + place) * self.inputs + 4 * quad..];
                    i32::from_le_bytes([0, 1, 2, 3].map(|channel| weights[channel] as u8))
                }));
            }
            let top = i32::from(TOP_ACTIVATION) << Self::SHIFT;
            words.extend(&self.biases[block.clone()]);
            words.extend(self.multipliers[block.clone()].iter().map(|by| (top + by - 1) / by));
            words.extend(&self.multipliers[block]);
        }
        words.resize(self.outputs().next_multiple_of(2 * Self::BLOCK) * (self.taps() + 3), 0);
        words.into()
    }

    /// For each four outputs: the lengths of runs of [packed](Self::packed) taps whose products can
    /// be summed in 16 bits, where each half of a quad has a sum of its own.
    fn short_runs(&self, packed: &[i32]) -> Vec<Vec<usize>> {
        let (most, lines) = (i32::from(i16::MAX) / 127, packed.as_chunks::<{ Self::BLOCK }>().0);
        let runs_of = |first: usize| {
            // The sums of the positive and of the negative weights, by output and half.
            let (mut runs, mut sums) = (vec![0], [0; 16]);
            for line in &lines[first / Self::BLOCK * (self.taps() + 3)..][..self.taps()] {
                let weights: &[i8] = bytemuck::cast_slice(&line[first % Self::BLOCK..][..4]);
                let own: [i32; 16] = std::array::from_fn(|at| {
                    let signed = |weight: &i8| [1, -1][at % 2] * i32::from(*weight);
                    weights[at & !1..][..2].iter().map(|it| signed(it).max(0)).sum()
                });
                if sums.iter().zip(own).any(|(sum, own)| sum + own > most) {
                    runs.push(0);
                    sums = [0; 16];
                }
                sums.iter_mut().zip(own).for_each(|(sum, own)| *sum += own);
                *runs.last_mut().expect("a first run") += 1;
            }
            runs
        };
        (0..self.outputs()).step_by(4).map(runs_of).collect()
    }
}

pub(crate) struct Network {
    pub layers: Vec<Layer>,
    /// For each layer: its [packed](Layer::packed) numbers, how many input pixels lie between two
    /// of its outputs, and which buffer those are kept in. The input is in buffer 0.
    pub packed: Vec<Arc<[i32]>>,
    pub scales: Vec<usize>,
    pub buffers: Vec<usize>,
    /// Each layer's [short runs](Layer::short_runs).
    pub short_runs: Vec<Vec<Vec<usize>>>,
    /// A [block](super::blocks) of the input may be quiet if its mean is this low. 0 makes none so.
    pub dark: u32,
    /// How far into a tile the missing pixels beyond it can change the output, and a pixel more.
    margin: usize,
}

/// One axis of a tile, in the network's input pixels.
#[derive(Debug, Clone)]
pub(crate) struct TileSide {
    /// With the margins. The last tile goes on beyond the input, where that is zero.
    pub whole: Range<usize>,
    /// The part whose outputs are used.
    pub own: Range<usize>,
}

impl Network {
    /// These bound a tile's memory.
    const MOST_SCALE: usize = 128;
    const MOST_MARGIN: usize = 1024;

    /// Each layer's `inputs` must be the outputs of the one before. The error says what else is wrong.
    pub fn new(layers: Vec<Layer>) -> Result<Self, String> {
        let (mut scales, mut margins, mut buffers) = (Vec::new(), Vec::<usize>::new(), Vec::new());
        let (mut scale, mut margin) = (2, 0);
        for (index, layer) in layers.iter().enumerate() {
            if let Some(skip) = layer.skip {
                let fits = scales.get(skip) == Some(&(scale / 2))
                    && layers[skip].outputs() == layer.inputs;
                if !fits || layers[..index].iter().any(|earlier| earlier.skip == layer.skip) {
                    return Err(format!("layer {index} cannot add the output of layer {skip}"));
                }
                (scale, margin) = (scale / 2, margin.max(margins[skip]));
            }
            margin = (margin + layer.side / 2 * scale).next_multiple_of(scale * layer.stride);
            scale *= layer.stride;
            if scale > Self::MOST_SCALE || margin > Self::MOST_MARGIN {
                return Err(format!("layer {index} sees too large a part of the frame"));
            }
            let is_read_later =
                |earlier: usize| layers[index..].iter().any(|it| it.skip == Some(earlier));
            let is_free = |buffer: &usize| {
                buffers.last().unwrap_or(&0) != buffer
                    && !(0..index)
                        .any(|earlier| buffers[earlier] == *buffer && is_read_later(earlier))
            };
            buffers.push(match Self::is_joined(&layers, index) {
                true => buffers[index - 1],
                false => (0..).find(is_free).unwrap_or_default(),
            });
            scales.push(scale);
            margins.push(margin);
        }
        let packed = Vec::from_iter(layers.iter().map(Layer::packed));
        let short_runs = layers.iter().zip(&packed).map(|(it, packed)| it.short_runs(packed));
        let short_runs = short_runs.collect();
        Ok(Self { layers, packed, scales, buffers, short_runs, dark: 0, margin: margin + 1 })
    }

    /// Whether a device runs this layer in the launch of the one before, whose buffer it then takes.
    /// A work-group must hold all the channels between them, and no other layer may need those.
    pub fn is_joined(layers: &[Layer], index: usize) -> bool {
        let Some([.., before, own]) = layers.get(..=index) else { return false };
        (before.side, before.stride, own.side, own.skip) == (3, 1, 1, None)
            && (own.outputs()..=64).contains(&before.outputs())
            && layers.iter().all(|later| later.skip != Some(index - 1))
    }

    /// Sets [`dark`](Self::dark). A tile then needs one more block around it, whose neighbours it lacks.
    pub fn passing_over(self, dark: u32) -> Self {
        let dark = if self.coarsest_scale() < super::blocks::SQUARE { 0 } else { dark };
        let margin = self.margin + if dark > 0 { self.coarsest_scale() } else { 0 };
        Self { dark, margin, ..self }
    }

    /// The side of a [block](super::blocks). The input is filled up with zeros to a multiple of this.
    pub fn coarsest_scale(&self) -> usize {
        self.scales.iter().copied().fold(2, usize::max)
    }

    /// How many input pixels lie between two pixels of the output planes.
    pub fn output_step(&self) -> usize {
        self.scales[self.scales.len() - 1] / 2
    }

    /// The quads of each buffer for every 2x2 input pixels, rounded up.
    pub fn buffer_quads(&self) -> Vec<usize> {
        let mut quads = vec![1; self.buffers.iter().fold(0, |most, &buffer| buffer.max(most)) + 1];
        for ((layer, scale), &buffer) in self.layers.iter().zip(&self.scales).zip(&self.buffers) {
            quads[buffer] = quads[buffer].max(layer.outputs().div_ceil(scale * scale));
        }
        quads
    }

    /// The most input pixels along a tile's side, with its margins.
    pub fn longest_tile(&self, tile_side: usize) -> usize {
        let unit = self.coarsest_scale();
        tile_side.next_multiple_of(unit) + 2 * self.margin.next_multiple_of(unit)
    }

    /// Cuts some input pixels, which start at the edge of a block, into tiles of about equal size.
    pub fn tiles(&self, pixels: Range<usize>, tile_side: usize) -> Vec<TileSide> {
        let (unit, len) = (self.coarsest_scale(), pixels.len());
        let side = len.div_ceil(len.div_ceil(tile_side)).next_multiple_of(unit);
        let margin = self.margin.next_multiple_of(unit);
        let tile = |start: usize| TileSide {
            whole: start.saturating_sub(margin).max(pixels.start)
                ..pixels.end.next_multiple_of(unit).min(start + side + margin),
            own: start..pixels.end.min(start + side),
        };
        pixels.clone().step_by(side).map(tile).collect()
    }
}

impl TileSide {
    /// The pixels of the tile's output planes that are used, if they lie `step` input pixels apart.
    pub fn own_outputs(&self, step: usize) -> Range<usize> {
        (self.own.start - self.whole.start) / step..(self.own.end - self.whole.start).div_ceil(step)
    }
}
