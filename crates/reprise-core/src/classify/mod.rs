//! A back-propagation network that learns from a clustering of grey images.

mod network;
#[cfg(test)]
mod tests;

use rand::seq::SliceRandom;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use crate::descriptor::glyph::Features;

use crate::descriptor::glyph::{Distortion, Extractor};
use crate::images::GreyImages;
use crate::method::{MethodError, Seed, memory};
use crate::partition::group_duplicates;
use network::Network;

/// The number of images in one gradient step.
const BATCH_SIZE: usize = 32;
/// A smaller training set is repeated up to this length, so that it gets enough steps.
const MIN_EPOCH_LENGTH: usize = 512;
/// The initial learning rate; it decays linearly to zero.
const LEARNING_RATE: f32 = 0.1;
/// The root-mean-square length of the centred inputs, which lets one rate suit all features.
const INPUT_NORM: f64 = 4.0;

/// The network behind `recognition`: one hidden layer of rectified units, and a softmax.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Classifier {
    /// What the network sees of an image.
    pub network_input: Features,
    /// The number of hidden units.
    #[schemars(range(min = 1, max = 4096))]
    pub network_hidden: usize,
    /// Passes over the training images.
    #[schemars(range(min = 1, max = 10000))]
    pub network_epochs: usize,
    /// Whether each pass sees the training images shifted, turned and bent a little, at random.
    pub network_distort: bool,
}

impl Default for Classifier {
    fn default() -> Self {
        Self {
            network_input: Features::Pixels,
            network_hidden: 100,
            network_epochs: 30,
            network_distort: false,
        }
    }
}

impl Classifier {
    /// Trains on the images of `train` that have a cluster, and gives each `test` image one.
    ///
    /// Panics unless there is a label for each training image.
    pub fn recognise(
        &self,
        train: &GreyImages,
        labels: &[Option<u32>],
        test: &GreyImages,
        seed: Seed,
    ) -> Result<Vec<u32>, MethodError> {
        assert_eq!(labels.len(), train.count(), "each image needs a label");
        if (train.width, train.height) != (test.width, test.height) {
            return Err(MethodError::Failed(format!(
                "the training images are {}×{} pixels and the test images {}×{}; resize them to one size",
                train.width, train.height, test.width, test.height
            )));
        }
        let (clusters, examples) = collect_examples(train, labels);
        match clusters[..] {
            [] => {
                return Err(MethodError::Failed(
                    "every image is noise, so the network has nothing to learn from; loosen the filter"
                        .into(),
                ));
            }
            [only] => return Ok(vec![only; test.count()]),
            _ => {}
        }
        let extractor = Extractor::new(self.network_input, train.width, train.height);
        let rows = examples.len().max(MIN_EPOCH_LENGTH) + 3 * self.network_hidden;
        memory::require::<f32>(rows, extractor.length(), "the network")?;
        let inputs = InputEncoder::fit(extractor, &examples);
        let network = self.train(&inputs, &examples, clusters.len(), seed);
        let batches = test
            .pixels
            .par_chunks(BATCH_SIZE * test.width * test.height);
        let predicted = batches.flat_map_iter(|batch| {
            let images = batch.chunks(test.width * test.height);
            let rows: Vec<Vec<f32>> = images.map(|image| inputs.encode(image, None)).collect();
            network.predict(&rows.concat())
        });
        Ok(predicted.map(|output| clusters[output]).collect())
    }

    fn train(
        &self,
        inputs: &InputEncoder,
        examples: &[Example],
        outputs: usize,
        seed: Seed,
    ) -> Network {
        let length = inputs.extractor.length();
        let mut weights = seed.random("network weights");
        let mut network = Network::new(length, self.network_hidden, outputs, &mut weights);
        let mut shuffle = seed.random("network order");
        let mut distort = seed.random("network distortions");
        let mut order: Vec<usize> = (0..examples.len().max(MIN_EPOCH_LENGTH)).collect();
        // The example at each position of an epoch; a small set is repeated.
        let positions: Vec<&Example> = examples.iter().cycle().take(order.len()).collect();
        let mut rows = Vec::new();
        let steps = self.network_epochs * order.len().div_ceil(BATCH_SIZE);
        let mut steps_left = steps;
        for epoch in 0..self.network_epochs {
            if epoch == 0 || self.network_distort {
                let mut draw = |_| {
                    self.network_distort
                        .then(|| Distortion::sample(&mut distort))
                };
                let distortions: Vec<_> = order.iter().map(&mut draw).collect();
                let images = positions.par_iter().zip(&distortions);
                images
                    .map(|(example, distortion)| inputs.encode(example.pixels, distortion.as_ref()))
                    .collect_into_vec(&mut rows);
            }
            order.shuffle(&mut shuffle);
            for members in order.chunks(BATCH_SIZE) {
                let batch: Vec<&[f32]> = members.iter().map(|&index| &rows[index][..]).collect();
                let targets: Vec<usize> = members
                    .iter()
                    .map(|&index| positions[index].output)
                    .collect();
                let rate = LEARNING_RATE * steps_left as f32 / steps as f32;
                network.train_step(&batch.concat(), &targets, rate);
                steps_left -= 1;
            }
        }
        network
    }
}

/// A training image.
struct Example<'a> {
    pixels: &'a [u8],
    /// The output unit that stands for its cluster.
    output: usize,
}

/// The cluster of each output unit, and the images that have a cluster.
///
/// Units follow the order in which clusters first appear, so their numbering has no effect.
fn collect_examples<'a>(
    images: &'a GreyImages,
    labels: &[Option<u32>],
) -> (Vec<u32>, Vec<Example<'a>>) {
    let rows: Vec<usize> = (0..labels.len())
        .filter(|&row| labels[row].is_some())
        .collect();
    let row_labels: Vec<u32> = labels.iter().flatten().copied().collect();
    let units = group_duplicates(rows.len(), |index| {
        std::iter::once(row_labels[index].into())
    });
    let examples = rows.iter().zip(units.groups).map(|(&row, unit)| Example {
        pixels: images.image(row),
        output: unit as usize,
    });
    let clusters = units.first_rows.iter().map(|&index| row_labels[index]);
    (clusters.collect(), examples.collect())
}

/// Encodes images as network inputs: features, centred and scaled by the training set's statistics.
struct InputEncoder {
    extractor: Extractor,
    mean: Vec<f32>,
    scale: f32,
}

impl InputEncoder {
    fn fit(extractor: Extractor, examples: &[Example]) -> Self {
        let mut sums = vec![0.0; extractor.length()];
        let mut squares = sums.clone();
        for example in examples {
            let features = extractor.extract(example.pixels, None);
            for ((sum, square), value) in sums.iter_mut().zip(&mut squares).zip(features) {
                *sum += f64::from(value);
                *square += f64::from(value) * f64::from(value);
            }
        }
        let count = examples.len() as f64;
        let spread = |(sum, square): (&f64, &f64)| (square - sum * sum / count) / count;
        let variance: f64 = sums.iter().zip(&squares).map(spread).sum();
        Self {
            extractor,
            mean: sums.iter().map(|sum| (sum / count) as f32).collect(),
            scale: (INPUT_NORM / variance.max(1e-6).sqrt()) as f32,
        }
    }

    fn encode(&self, pixels: &[u8], distortion: Option<&Distortion>) -> Vec<f32> {
        let mut features = self.extractor.extract(pixels, distortion);
        for (value, mean) in features.iter_mut().zip(&self.mean) {
            *value = (*value - mean) * self.scale;
        }
        features
    }
}
