//! A model's network in floating point, with the gradient of its loss.

use super::product::{LANES, Product};
use crate::count::plan::model::{FULL_DEPTH, Layer, TOP_ACTIVATION};

/// The activation that stands for the integers' greatest, and the integers that 1 stands for.
const CEILING: f32 = 4.0;
const UNIT: f32 = TOP_ACTIVATION as f32 / CEILING;
/// The last layer's 0 is the middle of the integers' range, and its 1 is this much more.
const OUTPUT_UNIT: f32 = 12.0;
const MIDDLE: f32 = TOP_ACTIVATION as f32 / 2.0;
/// How much an error in the depth weighs, beside one in whether a pixel is inside.
const DEPTH_WEIGHT: f32 = 12.0;

/// One pixel of a crop that is learnt from.
#[derive(Clone, Copy, Default)]
pub(super) struct Target {
    /// From 0 to [`TOP_ACTIVATION`].
    pub input: u8,
    /// These go from 0 to 1.
    pub inside: f32,
    pub depth: f32,
    /// Whether the marks say what this pixel is.
    pub is_known: bool,
}

pub(super) struct Convolution {
    side: usize,
    stride: usize,
    inputs: usize,
    skip: Option<usize>,
    /// The outputs, filled up to whole vectors.
    columns: usize,
    /// A row of outputs for each place and input, and then a row of biases.
    pub weights: Vec<f32>,
    /// The same by output, without the biases.
    transposed: Vec<f32>,
}

/// What the integers of a layer's output are for 1, and for 0.
fn units(outputs: usize) -> (f64, f64) {
    // Only the last layer has outputs that do not fill a vector.
    let (unit, origin) = if outputs < LANES { (OUTPUT_UNIT, MIDDLE) } else { (UNIT, 0.0) };
    // The integers' shift rounds down, which half a unit makes up for.
    (unit.into(), f64::from(origin) + 0.5)
}

impl Convolution {
    pub fn of(layer: &Layer) -> Self {
        let Layer { side, stride, inputs, skip, .. } = *layer;
        let (columns, taps) = (layer.outputs().next_multiple_of(LANES), side * side * inputs);
        let ((unit, origin), mut weights) =
            (units(layer.outputs()), vec![0.0; (taps + 1) * columns]);
        for (output, own) in layer.weights.chunks(taps).enumerate() {
            let scale = f64::from(layer.multipliers[output]) / f64::from(1 << Layer::SHIFT);
            let own = own.iter().map(|&weight| f64::from(weight) * scale * f64::from(UNIT));
            let bias = f64::from(layer.biases[output]) * scale - origin;
            for (tap, weight) in own.chain([bias]).enumerate() {
                weights[tap * columns + output] = (weight / unit) as f32;
            }
        }
        let transposed = vec![0.0; taps * columns];
        let mut made = Self { side, stride, inputs, skip, columns, weights, transposed };
        made.transpose();
        made
    }

    /// Rounds the weights to 8 bits, with a scale for each of the `outputs`.
    pub fn to_layer(&self, outputs: usize) -> Layer {
        let (&Self { side, stride, inputs, skip, .. }, taps) = (self, self.taps());
        let ((unit, origin), one) = (units(outputs), f64::from(1 << Layer::SHIFT));
        let (mut weights, mut biases, mut multipliers) = (Vec::new(), Vec::new(), Vec::new());
        for (output, own) in self.transposed.chunks(taps).take(outputs).enumerate() {
            let own = own.iter().map(|&weight| f64::from(weight) * unit / f64::from(UNIT) * one);
            // The lower bound keeps the bias of a dead channel within 32 bits.
            let most = own.clone().map(f64::abs).fold(0.0, f64::max);
            let multiplier = (most / 127.0).ceil().clamp(64.0, one - 1.0);
            weights.extend(own.map(|weight| (weight / multiplier).round() as i8));
            let bias =
                (f64::from(self.weights[taps * self.columns + output]) * unit + origin) * one;
            biases.push(((bias / multiplier).round() as i32).clamp(-1 << 30, 1 << 30));
            multipliers.push(multiplier as i32);
        }
        Layer { side, stride, inputs, weights, biases, multipliers, skip }
    }

    /// Must follow every change of the weights.
    pub fn transpose(&mut self) {
        let taps = self.taps();
        for (output, own) in self.transposed.chunks_exact_mut(taps).enumerate() {
            let rows = self.weights.chunks_exact(self.columns);
            own.iter_mut().zip(rows).for_each(|(weight, row)| *weight = row[output]);
        }
    }

    fn taps(&self) -> usize {
        self.side * self.side * self.inputs
    }

    /// For each place of the output: where its window starts in the input, and where it is itself.
    fn windows(&self, input: &Map, output: &Map) -> Vec<[usize; 2]> {
        let corner = self.side / 2 * (input.pitch() + input.channels);
        let window =
            |(x, y)| [input.at(self.stride * x, self.stride * y) - corner, output.at(x, y)];
        square(output.side).map(window).collect()
    }

    fn forward(&self, input: &Map, output: &mut Map) {
        let (len, columns) = (self.side * self.inputs, self.columns);
        output.reset(input.side / self.stride, columns);
        let rows = &self.windows(input, output);
        for &[_, at] in rows {
            output.values[at..][..columns].copy_from_slice(&self.weights[self.taps() * columns..]);
        }
        let stretches =
            &Vec::from_iter((0..self.side).map(|y| [y * input.pitch(), y * len * columns]));
        let product = Product { rows, columns, stretches, len, steps: [1, columns] };
        product.add_to(&mut output.values, &input.values, &self.weights);
    }

    /// From the gradient at the `output`, adds that of the weights, and that of the input if it is
    /// wanted.
    fn backward(&self, input: &Map, output: &Map, weights: &mut [f32], back: Option<&mut Map>) {
        let (line, columns) = (self.side * self.inputs, self.columns);
        let windows = self.windows(input, output);
        let tap = |tap| [tap / line * input.pitch() + tap % line, tap * columns];
        let product = Product {
            rows: &Vec::from_iter((0..self.taps()).map(tap)),
            columns,
            stretches: &Vec::from_iter(windows.iter().step_by(output.side).copied()),
            len: output.side,
            steps: [self.stride * self.inputs, columns],
        };
        product.add_to(weights, &input.values, &output.values);
        for place in output.values.chunks_exact(columns) {
            add(&mut weights[self.taps() * columns..], place);
        }
        let Some(back) = back else { return };
        let rows = &Vec::from_iter(windows.iter().map(|&[window, own]| [own, window]));
        for y in 0..self.side {
            let (stretches, steps) = (&[[0, y * line]], [1, self.taps()]);
            let product = Product { rows, columns: line, stretches, len: columns, steps };
            product.add_to(&mut back.values[y * input.pitch()..], &output.values, &self.transposed);
        }
    }
}

/// The places of a square, row by row.
pub(super) fn square(side: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..side).flat_map(move |y| (0..side).map(move |x| (x, y)))
}

pub(super) fn add(sums: &mut [f32], terms: &[f32]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

/// A square of activations or of their gradients, by row, column and channel, within a border.
#[derive(Clone, Default)]
struct Map {
    side: usize,
    channels: usize,
    values: Vec<f32>,
}

impl Map {
    fn reset(&mut self, side: usize, channels: usize) {
        (self.side, self.channels) = (side, channels);
        self.values.clear();
        self.values.resize((side + 2) * self.pitch(), 0.0);
    }

    fn pitch(&self) -> usize {
        (self.side + 2) * self.channels
    }

    fn at(&self, x: usize, y: usize) -> usize {
        (y + 1) * self.pitch() + (x + 1) * self.channels
    }

    /// Where a pixel lies among the channels of its 2x2 block.
    fn pixel(&self, (x, y): (usize, usize)) -> usize {
        self.at(x / 2, y / 2) + 2 * (y % 2) + x % 2
    }

    fn clamp(&mut self) {
        self.values.iter_mut().for_each(|value| *value = value.clamp(0.0, CEILING));
    }

    /// No gradient passes where `activations` were clamped, or in their border.
    fn unclamp(&mut self, activations: &Self) {
        for (gradient, &value) in self.values.iter_mut().zip(&activations.values) {
            *gradient = if (value > 0.0) & (value < CEILING) { *gradient } else { 0.0 };
        }
    }
}

/// The memory for one crop's way through the network and back.
#[derive(Clone, Default)]
pub(super) struct Pass {
    /// The first layer's input and then each layer's output, and their gradients.
    maps: Vec<Map>,
    back: Vec<Map>,
    /// The input of each layer that has a skip.
    sums: Vec<Map>,
    sum_back: Map,
    /// Of the loss, for each layer's weights.
    pub gradients: Vec<Vec<f32>>,
}

impl Pass {
    /// Gives the mean loss of a square crop, and leaves its gradients.
    pub fn run(&mut self, layers: &[Convolution], crop: &[Target]) -> f64 {
        let Self { maps, back, sums, sum_back, gradients } = self;
        for list in [&mut *maps, back, sums] {
            list.resize(layers.len() + 1, Map::default());
        }
        let side = crop.len().isqrt();
        maps[0].reset(side / 2, 4);
        for (place, target) in square(side).zip(crop) {
            let at = maps[0].pixel(place);
            maps[0].values[at] = f32::from(target.input) / UNIT;
        }
        for (index, (layer, sum)) in layers.iter().zip(&mut *sums).enumerate() {
            let (done, [output, ..]) = maps.split_at_mut(index + 1) else { unreachable!() };
            if let Some(skip) = layer.skip {
                sum.reset(done[skip + 1].side, layer.inputs);
                sum.values.copy_from_slice(&done[skip + 1].values);
                for (x, y) in square(sum.side) {
                    let (to, from) = (sum.at(x, y), done[index].at(x / 2, y / 2));
                    add(&mut sum.values[to..][..layer.inputs], &done[index].values[from..]);
                }
                sum.clamp();
            }
            layer.forward(layer.skip.map_or(&done[index], |_| sum), output);
            if index + 1 < layers.len() {
                output.clamp();
            }
        }
        back.iter_mut().zip(&*maps).for_each(|(back, map)| back.reset(map.side, map.channels));
        let loss = loss(&maps[layers.len()], crop, &mut back[layers.len()]);
        gradients.resize(layers.len(), Vec::new());
        for (index, (layer, gradient)) in layers.iter().zip(gradients).enumerate().rev() {
            gradient.clear();
            gradient.resize(layer.weights.len(), 0.0);
            let (before, [output, ..]) = back.split_at_mut(index + 1) else { unreachable!() };
            if index + 1 < layers.len() {
                output.unclamp(&maps[index + 1]);
            }
            let Some(skip) = layer.skip else {
                layer.backward(&maps[index], output, gradient, before[1..].last_mut());
                continue;
            };
            sum_back.reset(sums[index].side, layer.inputs);
            layer.backward(&sums[index], output, gradient, Some(sum_back));
            sum_back.unclamp(&sums[index]);
            add(&mut before[skip + 1].values, &sum_back.values);
            for (x, y) in square(sum_back.side) {
                let (to, from) = (before[index].at(x / 2, y / 2), sum_back.at(x, y));
                add(&mut before[index].values[to..][..layer.inputs], &sum_back.values[from..]);
            }
        }
        loss
    }
}

/// The cross-entropy of "inside", and the Huber loss of the depth. Writes their gradient to `back`.
fn loss(output: &Map, crop: &[Target], back: &mut Map) -> f64 {
    let (full, mut total) = ((FULL_DEPTH / 256) as f32, 0.0);
    for (place, target) in square(2 * output.side).zip(crop).filter(|(_, it)| it.is_known) {
        let (at, weight) = (output.pixel(place), (1.0 + target.inside / 2.0) / crop.len() as f32);
        let (odds, depth) =
            (output.values[at], (output.values[at + 4] * OUTPUT_UNIT + MIDDLE) / full);
        // In the background any depth below 0 is right, since the integers end there.
        let error = if target.depth > 0.0 { depth - target.depth } else { depth.max(0.0) };
        let (slope, outside) = ((2.0 * error).clamp(-1.0, 1.0), 1.0 / (1.0 + odds.min(30.0).exp()));
        back.values[at] = weight * (1.0 - outside - target.inside);
        back.values[at + 4] = weight * DEPTH_WEIGHT * slope * OUTPUT_UNIT / full;
        let entropy = -outside.ln() - target.inside * odds;
        total += f64::from(weight * (entropy + DEPTH_WEIGHT * slope * (error - slope / 4.0)));
    }
    total
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::count::plan::model::load;
    use crate::settings::ModelChoice;

    #[test]
    fn each_layers_gradient_is_that_of_finite_differences() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut inputs = 4;
        let shapes = [
            (16, 3, 1, None),
            (48, 3, 2, None),
            (32, 3, 2, None),
            (48, 1, 1, None),
            (16, 3, 1, Some(1)),
            (8, 3, 1, Some(0)),
        ];
        let mut layers = shapes.map(|(outputs, side, stride, skip)| {
            let taps = side * side * inputs;
            let weights = (0..outputs * taps).map(|_| rng.i8(..)).collect();
            let (biases, multipliers) =
                (vec![3000; outputs], vec![70_000 / taps.isqrt() as i32; outputs]);
            Convolution::of(&Layer {
                side,
                stride,
                inputs: std::mem::replace(&mut inputs, outputs),
                weights,
                biases,
                multipliers,
                skip,
            })
        });
        let crop = Vec::from_iter((0..40 * 40).map(|at| {
            let depth = (2.0 * rng.f32() - 1.0).max(0.0);
            Target { input: rng.u8(..128), inside: depth.ceil(), depth, is_known: at % 7 > 0 }
        }));
        let mut pass = Pass::default();
        pass.run(&layers, &crop);
        for (index, gradient) in pass.gradients.clone().into_iter().enumerate() {
            // Each direction moves a tenth of the weights, or all the biases, the way that should
            // raise the loss.
            let (weights, first_bias) =
                (layers[index].weights.clone(), gradient.len() - layers[index].columns);
            for part in 0..=10 {
                let is_moved =
                    |at: usize| if at < first_bias { at % 11 % 10 == part } else { part == 10 };
                let direction = Vec::from_iter(
                    (0..)
                        .zip(&gradient)
                        .map(|(at, it)| if is_moved(at) { it.signum() } else { 0.0 }),
                );
                let expected: f32 = gradient.iter().zip(&direction).map(|(a, b)| a * b).sum();
                let mut loss_at = |by: f32| {
                    layers[index].weights =
                        weights.iter().zip(&direction).map(|(it, way)| it + by * way).collect();
                    pass.run(&layers, &crop)
                };
                let measured = ((loss_at(1e-4) - loss_at(-1e-4)) / 2e-4) as f32;
                assert!(
                    expected > 1e-3 && (measured / expected - 1.0).abs() < 0.02,
                    "layer {index}, part {part}: {measured}, not {expected}"
                );
            }
            layers[index].weights = weights;
        }
    }

    #[test]
    fn a_layer_that_has_not_changed_keeps_its_values() {
        for layer in &load(&ModelChoice::Nuclei).unwrap().model.cells.layers {
            let first = Convolution::of(layer);
            let again = Convolution::of(&first.to_layer(layer.outputs()));
            let most = first.weights.iter().fold(0.0, |most, it| it.abs().max(most));
            assert!(
                first.weights.iter().zip(again.weights).all(|(a, b)| (a - b).abs() < most / 200.0)
            );
        }
    }
}
