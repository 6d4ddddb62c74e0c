//! Kernel ridge regression from the marked images to all images, independent of the graph's edges.

use std::borrow::Cow;
use std::ops::Range;

use rayon::prelude::*;

use super::neighbour_graph::compute_positive_median;
use super::vector_cache::VectorCache;
use crate::distance::Distance;
use crate::linalg::{add_scaled, apply_negative_expm1, solve_positive};
use crate::matrix::Matrix;

const RIDGE: f64 = 0.01;
/// The fit takes cubic time, so larger sets of examples are subsampled evenly.
pub const MAX_EXAMPLES: usize = 256;
/// The number of images sampled to estimate the kernel width.
const WIDTH_SAMPLE_SIZE: usize = 100;
/// The number of images scored together while their features are in the CPU cache.
const BLOCK_SIZE: usize = 256;

/// The kernel exp(−distance/width), whose width is the median distance between images.
pub struct Regression {
    width: f64,
    /// Cached rows of the kernel matrix.
    rows: Option<VectorCache>,
}

impl Regression {
    pub fn new(distance: &dyn Distance) -> Self {
        let sample = (0..distance.rows()).step_by(distance.rows().div_ceil(WIDTH_SAMPLE_SIZE));
        let list_distances = |image| {
            sample
                .clone()
                .map(move |other| distance.between(image, other))
        };
        let width = compute_positive_median(sample.clone().flat_map(list_distances).collect());
        let rows = VectorCache::new(distance.rows());
        Self { width, rows }
    }

    fn evaluate_kernel(&self, distances: &[f32]) -> Vec<f64> {
        let rate = self.width.recip();
        let mut values: Vec<f64> = distances.iter().map(|&d| f64::from(d) * rate).collect();
        apply_negative_expm1(&mut values);
        values.iter_mut().for_each(|value| *value += 1.0);
        values
    }

    /// Returns the kernel values between `image` and `others`.
    fn get_kernel_row(
        &self,
        distance: &dyn Distance,
        image: usize,
        others: Range<usize>,
    ) -> Cow<'_, [f64]> {
        let compute = |others: Range<usize>| {
            let mut distances = vec![0.0; others.len()];
            distance.fill(image, others, &mut distances);
            self.evaluate_kernel(&distances)
        };
        match &self.rows {
            Some(rows) => {
                Cow::Borrowed(&rows.get_or_compute(image, || compute(0..distance.rows()))[others])
            }
            None => Cow::Owned(compute(others)),
        }
    }

    /// Predicts a value for every image. The targets are 1 at the query, whose distances are
    /// `query_distances`, and the given values at `examples`.
    pub fn predict(
        &self,
        distance: &dyn Distance,
        query_distances: &[f32],
        examples: &[(usize, f64)],
    ) -> Vec<f64> {
        let stride = examples.len().div_ceil(MAX_EXAMPLES).max(1);
        let (images, mut targets): (Vec<usize>, Vec<f64>) =
            examples.iter().copied().step_by(stride).unzip();
        targets.push(1.0);
        let (query_index, query_kernel) = (images.len(), self.evaluate_kernel(query_distances));
        let mut lower_triangle = Matrix::zeros(query_index + 1, query_index + 1);
        for row in 0..=query_index {
            for (column, &other) in images[..row].iter().enumerate() {
                lower_triangle[(row, column)] = match images.get(row) {
                    Some(&image) => self.get_kernel_row(distance, image, other..other + 1)[0],
                    None => query_kernel[other],
                };
            }
            lower_triangle[(row, row)] = 1.0 + RIDGE;
        }
        let weights = solve_positive(&lower_triangle, &targets)
            .expect("the exponential of an L1 distance is a positive definite kernel");

        let score_block = |block: Range<usize>, values: &mut [f64]| {
            add_scaled(values, weights[query_index], &query_kernel[block.clone()]);
            for (&image, &weight) in images.iter().zip(&weights) {
                add_scaled(
                    values,
                    weight,
                    &self.get_kernel_row(distance, image, block.clone()),
                );
            }
        };
        let mut values = vec![0.0; query_distances.len()];
        let blocks = values
            .par_chunks_mut(BLOCK_SIZE)
            .enumerate()
            .with_min_len(8);
        blocks.for_each(|(block, values)| {
            score_block(
                block * BLOCK_SIZE..block * BLOCK_SIZE + values.len(),
                values,
            )
        });
        values
    }
}
