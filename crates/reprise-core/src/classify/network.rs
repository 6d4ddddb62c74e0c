//! A perceptron with one hidden layer, trained by gradient descent on cross-entropy.

use pulp::Arch;
use rand::RngExt;

use crate::linalg::single_precision::{LANES, LeftFactor, multiply};
use crate::method::Random;
use crate::simd::run_vectorised;

const MOMENTUM: f32 = 0.9;
/// The loss includes half of this times the sum of the squared weights.
const WEIGHT_DECAY: f32 = 1e-3;

/// A trainable parameter vector with its gradient and momentum.
#[derive(Clone)]
struct Parameter {
    values: Vec<f32>,
    gradient: Vec<f32>,
    velocity: Vec<f32>,
}

impl Parameter {
    fn zeros(length: usize) -> Self {
        Self {
            values: vec![0.0; length],
            gradient: vec![0.0; length],
            velocity: vec![0.0; length],
        }
    }

    fn apply_gradient(&mut self, arch: Arch, rate: f32, decay: f32) {
        run_vectorised(
            arch,
            #[inline(always)]
            || {
                let moving = self.values.iter_mut().zip(&mut self.velocity);
                for ((value, velocity), gradient) in moving.zip(&self.gradient) {
                    *velocity = MOMENTUM * *velocity - rate * (gradient + decay * *value);
                    *value += *velocity;
                }
            },
        );
    }
}

/// Fully connected units. Their number is padded to `width` by units that stay zero.
#[derive(Clone)]
struct Layer {
    inputs: usize,
    units: usize,
    width: usize,
    /// A row of `width` for each input.
    weights: Parameter,
    biases: Parameter,
}

impl Layer {
    /// Initialises the weights from Glorot's uniform distribution.
    fn new(inputs: usize, units: usize, random: &mut Random) -> Self {
        let width = units.next_multiple_of(LANES);
        let bound = (6.0 / (inputs + units) as f32).sqrt();
        let mut weights = Parameter::zeros(inputs * width);
        for row in weights.values.chunks_mut(width) {
            row[..units].fill_with(|| random.random_range(-bound..bound));
        }
        Self {
            inputs,
            units,
            width,
            weights,
            biases: Parameter::zeros(width),
        }
    }

    /// The units' sums for each row of `input`, whose rows are `stride` apart.
    fn forward(&self, arch: Arch, input: &[f32], stride: usize) -> Vec<f32> {
        let mut sums = vec![0.0; input.len() / stride * self.width];
        let input = LeftFactor::rows(input, stride);
        multiply(arch, input, &self.weights.values, self.width, &mut sums);
        for row in sums.chunks_mut(self.width) {
            for (sum, bias) in row.iter_mut().zip(&self.biases.values) {
                *sum += bias;
            }
        }
        sums
    }

    /// Sets the gradients from `errors`, the derivatives of the loss with respect to the units'
    /// sums.
    fn set_gradients(&mut self, arch: Arch, input: &[f32], stride: usize, errors: &[f32]) {
        let input = LeftFactor::transposed(input, stride);
        multiply(arch, input, errors, self.width, &mut self.weights.gradient);
        self.biases.gradient.fill(0.0);
        for row in errors.chunks(self.width) {
            for (gradient, error) in self.biases.gradient.iter_mut().zip(row) {
                *gradient += error;
            }
        }
    }

    /// Returns the derivatives of the loss with respect to the inputs, in rows of `stride`.
    fn backward(&self, arch: Arch, errors: &[f32], stride: usize) -> Vec<f32> {
        let mut transposed = vec![0.0; self.units * stride];
        for (input, row) in self.weights.values.chunks(self.width).enumerate() {
            for (unit, &weight) in row[..self.units].iter().enumerate() {
                transposed[unit * stride + input] = weight;
            }
        }
        let mut slopes = vec![0.0; errors.len() / self.width * stride];
        let errors = LeftFactor::rows(errors, self.width);
        multiply(arch, errors, &transposed, stride, &mut slopes);
        slopes
    }
}

/// Rectified hidden units and softmax outputs.
#[derive(Clone)]
pub struct Network {
    arch: Arch,
    hidden: Layer,
    output: Layer,
}

impl Network {
    /// An untrained network with these numbers of units.
    pub fn new(inputs: usize, hidden: usize, outputs: usize, random: &mut Random) -> Self {
        Self {
            arch: Arch::new(),
            hidden: Layer::new(inputs, hidden, random),
            output: Layer::new(hidden, outputs, random),
        }
    }

    /// Returns the most probable output for each row of `batch`; the first on a tie.
    pub fn predict(&self, batch: &[f32]) -> Vec<usize> {
        let (_, sums) = self.forward(batch);
        let find_argmax = |sums: &[f32]| {
            (0..self.output.units).fold(0, |best, unit| match sums[unit] > sums[best] {
                true => unit,
                false => best,
            })
        };
        sums.chunks(self.output.width).map(find_argmax).collect()
    }

    /// Takes one gradient step on `batch` and its `targets`.
    pub fn train_step(&mut self, batch: &[f32], targets: &[usize], rate: f32) {
        self.back_propagate(batch, targets);
        for layer in [&mut self.hidden, &mut self.output] {
            layer.weights.apply_gradient(self.arch, rate, WEIGHT_DECAY);
            layer.biases.apply_gradient(self.arch, rate, 0.0);
        }
    }

    /// The hidden units' activities and the output units' sums.
    fn forward(&self, batch: &[f32]) -> (Vec<f32>, Vec<f32>) {
        let mut activations = self.hidden.forward(self.arch, batch, self.hidden.inputs);
        activations.iter_mut().for_each(|sum| *sum = sum.max(0.0));
        let sums = self
            .output
            .forward(self.arch, &activations, self.hidden.width);
        (activations, sums)
    }

    /// Sets every gradient to that of the batch's mean cross-entropy.
    fn back_propagate(&mut self, batch: &[f32], targets: &[usize]) {
        let (arch, stride) = (self.arch, self.hidden.width);
        let (activations, mut errors) = self.forward(batch);
        for (row, &target) in errors.chunks_mut(self.output.width).zip(targets) {
            softmax(&mut row[..self.output.units]);
            row[target] -= 1.0;
            row.iter_mut()
                .for_each(|error| *error /= targets.len() as f32);
        }
        self.output
            .set_gradients(arch, &activations, stride, &errors);
        let mut errors = self.output.backward(arch, &errors, stride);
        for (error, &activation) in errors.iter_mut().zip(&activations) {
            *error = if activation > 0.0 { *error } else { 0.0 };
        }
        self.hidden
            .set_gradients(arch, batch, self.hidden.inputs, &errors);
    }
}

fn softmax(sums: &mut [f32]) {
    let largest = sums.iter().copied().fold(f32::MIN, f32::max);
    // The floor keeps subnormal numbers, which are slow, out of the gradients.
    sums.iter_mut()
        .for_each(|sum| *sum = libm::expf((*sum - largest).max(-30.0)));
    let total: f32 = sums.iter().sum();
    sums.iter_mut()
        .for_each(|probability| *probability /= total);
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;
    use crate::method::Seed;

    /// For each layer, a row of weights for each input and then the biases.
    type Numbers = [Vec<Vec<f32>>; 2];

    #[derive(Deserialize)]
    struct Fixture {
        batch: Vec<f32>,
        targets: Vec<usize>,
        steps: usize,
        before: Numbers,
        after: Numbers,
        predicted: Vec<usize>,
    }

    fn read_fixture() -> Fixture {
        serde_json::from_str(include_str!("../../tests/fixtures/network.json")).unwrap()
    }

    fn build_network(numbers: &Numbers) -> Network {
        let mut network = Network::new(4, 5, 3, &mut Seed(0).random("weights"));
        for (layer, rows) in [&mut network.hidden, &mut network.output]
            .into_iter()
            .zip(numbers)
        {
            let weights = layer.weights.values.chunks_mut(layer.width);
            for (out, row) in weights.chain([&mut layer.biases.values[..]]).zip(rows) {
                out[..row.len()].copy_from_slice(row);
            }
        }
        network
    }

    fn list_parameters(network: &mut Network) -> [&mut Parameter; 4] {
        let Network { hidden, output, .. } = network;
        [
            &mut hidden.weights,
            &mut hidden.biases,
            &mut output.weights,
            &mut output.biases,
        ]
    }

    fn values(mut network: Network) -> Vec<f32> {
        list_parameters(&mut network)
            .map(|part| part.values.clone())
            .concat()
    }

    #[test]
    fn training_follows_scikit_learn() {
        let fixture = read_fixture();
        let mut actual = build_network(&fixture.before);
        for _ in 0..fixture.steps {
            actual.train_step(&fixture.batch, &fixture.targets, 0.1);
        }
        assert_eq!(actual.predict(&fixture.batch), fixture.predicted);
        for (actual, expected) in values(actual)
            .into_iter()
            .zip(values(build_network(&fixture.after)))
        {
            assert!(
                (actual - expected).abs() < 1e-5,
                "{actual} against {expected}"
            );
        }
    }

    #[test]
    fn gradients_match_differences_of_the_loss() {
        let Fixture {
            batch,
            targets,
            before,
            ..
        } = read_fixture();
        let mut network = build_network(&before);
        network.back_propagate(&batch, &targets);
        let loss = |part: usize, index: usize, step: f32| {
            let mut shifted = network.clone();
            list_parameters(&mut shifted)[part].values[index] += step;
            let (_, sums) = shifted.forward(&batch);
            let compute_cross_entropy = |(sums, &target): (&[f32], &usize)| {
                let total: f64 = sums[..3].iter().map(|&sum| f64::from(sum).exp()).sum();
                total.ln() - f64::from(sums[target])
            };
            sums.chunks(LANES)
                .zip(&targets)
                .map(compute_cross_entropy)
                .sum::<f64>()
                / targets.len() as f64
        };
        for (part, numbers) in list_parameters(&mut network.clone())
            .into_iter()
            .enumerate()
        {
            for (index, &gradient) in numbers.gradient.iter().enumerate() {
                let slope = (loss(part, index, 1e-3) - loss(part, index, -1e-3)) / 2e-3;
                assert!(
                    (slope - f64::from(gradient)).abs() < 1e-4,
                    "{part}, {index}"
                );
            }
        }
    }

    #[test]
    fn the_bits_do_not_depend_on_the_simd_level() {
        let Fixture { batch, targets, .. } = read_fixture();
        let trained = |arch| {
            let start = Network::new(4, 100, 3, &mut Seed(0).random("weights"));
            let mut network = Network { arch, ..start };
            (0..3).for_each(|_| network.train_step(&batch, &targets, 0.1));
            values(network)
        };
        for arch in crate::simd::list_simd_levels() {
            assert_eq!(trained(arch), trained(Arch::Scalar));
        }
    }
}
