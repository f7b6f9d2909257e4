//! Goes on training a network with Adam. The result does not depend on the number of threads.

use std::sync::Arc;

use rayon::prelude::*;

use super::crops::Crops;
use super::network::{Convolution, Pass, add};
use crate::count::plan::model::TrainedModel;
use crate::error::{Error, Result};
use crate::workers::in_parallel;

const CROPS_A_STEP: usize = 4;
/// A higher rate makes the network forget how dimmer objects look.
const RATE: f32 = 4e-4;
/// How much of the running means of the gradient and of its square is kept at each step.
const DECAYS: [f32; 2] = [0.9, 0.99];

pub(super) struct Trainer<'a> {
    base: &'a TrainedModel,
    layers: Vec<Convolution>,
    /// The two running means, for each layer's weights.
    moments: Vec<[Vec<f32>; 2]>,
    passes: Vec<Pass>,
    steps_done: usize,
}

impl<'a> Trainer<'a> {
    pub fn new(base: &'a TrainedModel) -> Self {
        let layers = Vec::from_iter(base.cells.layers.iter().map(Convolution::of));
        let moments =
            layers.iter().map(|it| [(); 2].map(|()| vec![0.0; it.weights.len()])).collect();
        Self { base, layers, moments, passes: vec![Pass::default(); CROPS_A_STEP], steps_done: 0 }
    }

    /// The rate rises quickly, and falls to nothing by the last of the `steps`. `report` gets the
    /// number of all steps so far, and ends the training with an error.
    pub fn train(
        &mut self,
        crops: &Crops<'_>,
        steps: usize,
        report: &dyn Fn(usize) -> Result<()>,
    ) -> Result<()> {
        for step in 0..steps {
            let share = ((step + 1) as f32 / 10.0).min((1.0 - step as f32 / steps as f32) / 0.7);
            in_parallel(|| self.step(crops, RATE * share.min(1.0)));
            report(self.steps_done)?;
        }
        Ok(())
    }

    fn step(&mut self, crops: &Crops<'_>, rate: f32) {
        let first_seed = self.steps_done * self.passes.len();
        self.passes.par_iter_mut().enumerate().for_each(|(at, pass)| {
            pass.run(&self.layers, &crops.cut((first_seed + at) as u64));
        });
        self.steps_done += 1;
        let [first, second] = DECAYS;
        let [first_share, second_share] = DECAYS.map(|it| 1.0 - it.powi(self.steps_done as i32));
        let rate = rate * second_share.sqrt() / first_share;
        let layers = self.layers.par_iter_mut().zip(&mut self.moments).enumerate();
        layers.for_each(|(index, (layer, [means, squares]))| {
            let mut sums = self.passes[0].gradients[index].clone();
            self.passes[1..].iter().for_each(|pass| add(&mut sums, &pass.gradients[index]));
            let each = layer.weights.iter_mut().zip(sums).zip(means.iter_mut().zip(squares));
            for ((weight, gradient), (mean, square)) in each {
                // The tiny terms keep a dead channel's means from becoming subnormal, which is slow.
                *mean = first * *mean + (1.0 - first) * gradient + 1e-20;
                *square = second * *square + (1.0 - second) * gradient * gradient + 1e-16;
                *weight -= rate * *mean / square.sqrt();
            }
            layer.transpose();
        });
    }

    /// The first model with the network as it is now, and this least confidence.
    pub fn model(&self, least_confidence: u32) -> Result<Arc<TrainedModel>> {
        let pairs = self.layers.iter().zip(&self.base.cells.layers);
        let layers = pairs.map(|(layer, old)| layer.to_layer(old.outputs())).collect();
        let model = self.base.with_cells(layers).map_err(Error::internal)?;
        Ok(TrainedModel { least_confidence, ..model }.into())
    }
}
