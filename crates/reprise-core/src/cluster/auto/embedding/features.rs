//! Converts the rows of a wide numeric table to points with few dimensions.

use pulp::Arch;
use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use crate::distance::PointSet;
use crate::linalg::single_precision::{LANES, LeftFactor, multiply};
use crate::method::Random;
use crate::reduce::orthonormalise_columns;
use crate::table::{Table, Values};

/// The minimum number of numeric columns that vary.
pub const MIN_COLUMNS: usize = 48;
/// The maximum ratio of categorical columns to numeric ones; the former are ignored.
const MAX_CATEGORICAL_RATIO: f64 = 0.05;
/// The maximum fraction of missing numbers; they are replaced by the column's mean.
const MAX_MISSING_FRACTION: f64 = 0.02;

/// The maximum dimension of the principal subspace; a multiple of [`LANES`].
const MAX_SUBSPACE_DIMS: usize = 96;
const SUBSPACE_ITERATIONS: usize = 2;
/// The bound on a scaled value, which only rows outside the sample can reach.
const MAX_SCALED_VALUE: f64 = 1e3;
/// The fraction of the mean squared norm that is added to each squared norm, to keep its logarithm
/// finite.
const NORM_REGULARISATION: f32 = 0.01;
/// The number of rows in a parallel task. It is no power of two, which would cause cache conflicts.
pub const BATCH_ROWS: usize = 496;

/// A numeric column, centred and divided by its range.
pub struct Feature<'a> {
    values: &'a [f64],
    mean: f64,
    inverse_range: f64,
}

/// Returns the numeric columns that vary among the rows of `sample`, or `None` unless the table is
/// wide, numeric and nearly complete.
pub fn select_features<'a>(table: &'a Table, sample: &[usize]) -> Option<Vec<Feature<'a>>> {
    let numeric_columns: Vec<&[f64]> = (table.columns().iter())
        .filter_map(|column| match &column.values {
            Values::Numeric(values) => Some(&values[..]),
            _ => None,
        })
        .collect();
    let measure_column = |&values: &&'a [f64]| {
        let (mut min, mut max, mut sum, mut count) = (f64::INFINITY, f64::NEG_INFINITY, 0.0, 0);
        for value in sample
            .iter()
            .map(|&row| values[row])
            .filter(|x| !x.is_nan())
        {
            (min, max, sum, count) = (min.min(value), max.max(value), sum + value, count + 1);
        }
        let (mean, inverse_range) = (sum / count as f64, (max - min).recip());
        let feature = Feature {
            values,
            mean,
            inverse_range,
        };
        (mean.is_finite() && inverse_range.is_normal()).then_some((feature, sample.len() - count))
    };
    let (features, missing_counts): (Vec<Feature>, Vec<usize>) = numeric_columns
        .par_iter()
        .filter_map(measure_column)
        .unzip();
    let categorical_count = table.columns().len() - numeric_columns.len();
    let missing_count: usize = missing_counts.into_iter().sum();
    let is_suitable = features.len() >= MIN_COLUMNS
        && categorical_count as f64 <= MAX_CATEGORICAL_RATIO * features.len() as f64
        && missing_count as f64 <= MAX_MISSING_FRACTION * (features.len() * sample.len()) as f64;
    is_suitable.then_some(features)
}

/// Returns the scaled values of `rows`, column after column.
fn read_columns(features: &[Feature], rows: &[usize]) -> Vec<f32> {
    let mut block = Vec::with_capacity(features.len() * rows.len());
    for feature in features {
        block.extend(rows.iter().map(|&row| {
            let scaled = (feature.values[row] - feature.mean) * feature.inverse_range;
            match scaled.is_nan() {
                true => 0.0,
                false => scaled.clamp(-MAX_SCALED_VALUE, MAX_SCALED_VALUE) as f32,
            }
        }));
    }
    block
}

/// The projection on the approximate principal subspace of a sample. Unlike `reduce::pca`, it has
/// the same bits at every SIMD level, which matters because UMAP amplifies rounding errors.
pub struct Encoder<'a> {
    features: Vec<Feature<'a>>,
    /// The orthonormal basis, with a row for each feature.
    basis: PointSet,
    squared_norm_offset: f32,
}

impl<'a> Encoder<'a> {
    /// Fits the subspace to the rows of `sample` by randomised subspace iteration.
    pub fn fit(features: Vec<Feature<'a>>, sample: &[usize], random: &mut Random) -> Self {
        let block = read_columns(&features, sample);
        let dims = MAX_SUBSPACE_DIMS.min(features.len().next_multiple_of(LANES));
        let values = (0..features.len() * dims).map(|_| random.random_range(-1.0..1.0));
        let mut encoder = Self {
            basis: PointSet {
                values: values.collect(),
                dims,
            },
            features,
            squared_norm_offset: NORM_REGULARISATION * compute_squared_norm(&block)
                / sample.len() as f32,
        };
        for _ in 0..SUBSPACE_ITERATIONS {
            let (scores, basis) = (encoder.project_block(&block), &mut encoder.basis);
            let left = LeftFactor::rows(&block, sample.len());
            multiply(Arch::new(), left, &scores.values, dims, &mut basis.values);
            let orthonormal = orthonormalise_columns(&basis.to_matrix());
            basis.values = orthonormal.values().iter().map(|&x| x as f32).collect();
        }
        encoder
    }

    fn project_block(&self, block: &[f32]) -> PointSet {
        let (row_count, dims) = (block.len() / self.features.len(), self.basis.dims);
        let mut values = vec![0.0; row_count * dims];
        let left = LeftFactor::transposed(block, row_count);
        multiply(Arch::new(), left, &self.basis.values, dims, &mut values);
        PointSet { values, dims }
    }

    /// Returns the coordinates of `rows` in the subspace.
    pub fn project_rows(&self, rows: &[usize]) -> PointSet {
        let project_batch = |rows| {
            self.project_block(&read_columns(&self.features, rows))
                .values
        };
        let batches: Vec<_> = rows.par_chunks(BATCH_ROWS).map(project_batch).collect();
        PointSet {
            values: batches.concat(),
            dims: self.basis.dims,
        }
    }

    /// Like [`Self::project_rows`], after shuffling each column independently.
    pub fn project_shuffled_rows(&self, rows: &[usize], random: &mut Random) -> PointSet {
        let mut block = read_columns(&self.features, rows);
        (block.chunks_mut(rows.len())).for_each(|column| column.shuffle(random));
        self.project_block(&block)
    }

    /// Maps each point to its direction and the logarithm of its norm. Distances are then nearly
    /// cosine distances, which have fewer hubs, but points that differ only in norm stay apart.
    pub fn convert_to_log_polar(&self, points: &PointSet) -> PointSet {
        let mut values = Vec::with_capacity(points.row_count() * (points.dims + 1));
        for point in points.values.chunks_exact(points.dims) {
            let norm = (compute_squared_norm(point) + self.squared_norm_offset).sqrt();
            values.extend(point.iter().map(|value| value / norm));
            values.push(libm::logf(norm));
        }
        PointSet {
            values,
            dims: points.dims + 1,
        }
    }
}

fn compute_squared_norm(values: &[f32]) -> f32 {
    values.iter().map(|value| value * value).sum()
}
