//! Code shared by the methods that represent each cluster by a prototype.
//!
//! A prototype is a point in the table's one-hot space: a mean for each numeric attribute and a
//! relative frequency for each level. A mode has frequency 1. That space is never materialised: a
//! row's distance to a prototype is its squared distance to the means plus a precomputed cost for
//! each of its levels.

mod evolution;
mod lloyd;
mod prototype_index;
mod seeding;
mod tile;
mod totals;

pub use evolution::{Evolution, Individual};
pub use lloyd::{CategoricalModel, Lloyd, Partition};
pub use prototype_index::{Bounds, PrototypeIndex};
pub use seeding::{
    initialise_partition, sample_distinct_rows, sample_weighted_index, seed_k_means_plus_plus,
};
pub use tile::Tiles;
pub(super) use tile::{LANES, compute_lane_distances};
pub use totals::ClusterTotals;

use rayon::prelude::*;

use super::encode::Encoded;
use crate::matrix::Matrix;
use crate::method::{Random, Seed};
use crate::progress::Step;

/// The iteration limit of methods that are not guaranteed to converge.
pub const MAX_ITERATIONS: usize = 100;

/// The number of rows in one parallel task.
pub const ROWS_PER_TASK: usize = 4096;

/// A set of prototypes, one per matrix row.
#[derive(Clone, Debug, PartialEq)]
pub struct Prototypes {
    /// The value of each numeric attribute.
    pub means: Matrix,
    /// The relative frequency of each level. Each categorical attribute's frequencies sum to 1.
    pub frequencies: Matrix,
}

impl Prototypes {
    /// Creates a prototype equal to each of `rows`.
    pub fn from_rows(data: &Encoded, rows: &[usize]) -> Self {
        let mut frequencies = Matrix::zeros(rows.len(), data.level_count());
        for (cluster, &row) in rows.iter().enumerate() {
            for &level in data.codes(row) {
                frequencies[(cluster, level as usize)] = 1.0;
            }
        }
        Self {
            means: data.numbers.select_rows(rows),
            frequencies,
        }
    }

    /// Returns a copy of the prototypes at `indices`, in that order.
    pub fn select(&self, indices: &[usize]) -> Self {
        Self {
            means: self.means.select_rows(indices),
            frequencies: self.frequencies.select_rows(indices),
        }
    }

    /// Returns these prototypes followed by `others`.
    pub fn concatenate(&self, others: &Self) -> Self {
        let concatenate_rows = |a: &Matrix, b: &Matrix| {
            Matrix::new(
                a.rows() + b.rows(),
                a.columns(),
                [a.values(), b.values()].concat(),
            )
        };
        Self {
            means: concatenate_rows(&self.means, &others.means),
            frequencies: concatenate_rows(&self.frequencies, &others.frequencies),
        }
    }

    /// Returns the number of prototypes.
    pub fn count(&self) -> usize {
        self.means.rows()
    }
}

/// Prototypes in the form that distance computations use.
#[derive(Clone, Copy, Debug)]
pub struct Targets<'a> {
    /// Each prototype's numeric attributes.
    pub means: &'a Matrix,
    /// The cost that each level adds to a row's distance from each prototype.
    pub level_costs: &'a Matrix,
}

impl Targets<'_> {
    /// Returns the squared distance from `row` to the prototype of `cluster`.
    #[inline]
    pub fn compute_distance(&self, data: &Encoded, row: usize, cluster: usize) -> f64 {
        let costs = self.level_costs.row(cluster);
        let numeric = squared_distance(data.numbers.row(row), self.means.row(cluster));
        data.codes(row)
            .iter()
            .fold(numeric, |sum, &level| sum + costs[level as usize])
    }
}

/// Returns the squared Euclidean distance between `a` and `b`.
#[inline]
pub fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_remainder), (b, b_remainder)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let remainder = a_remainder.iter().zip(b_remainder);
    let remainder = remainder.fold(0.0, |sum, (a, b)| sum + (a - b) * (a - b));
    if a.is_empty() {
        return remainder;
    }
    // Independent accumulators allow instruction-level parallelism.
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..8 {
            sums[lane] += (a[lane] - b[lane]) * (a[lane] - b[lane]);
        }
    }
    remainder + sums.iter().sum::<f64>()
}

/// Returns the index of the first minimum, or 0 if `values` is empty.
#[inline]
pub fn find_argmin(values: impl IntoIterator<Item = f64>) -> usize {
    let mut best = (0, f64::INFINITY);
    for (index, value) in values.into_iter().enumerate() {
        if value < best.1 {
            best = (index, value);
        }
    }
    best.0
}

/// Runs `start` in parallel with `starts` independent generators, and returns the first result of
/// minimum `cost`.
pub fn run_best_start<T: Send>(
    starts: usize,
    seed: Seed,
    start: impl Fn(&mut Random) -> T + Sync,
    cost: impl Fn(&T) -> f64 + Sync,
) -> T {
    let step = Step::new("starts", (starts > 1).then_some(starts));
    let run = |start_index| {
        let result = start(&mut seed.random(format_args!("start {start_index}")));
        step.advance(1);
        result
    };
    let select_better = |a: T, b: T| {
        if cost(&b).total_cmp(&cost(&a)).is_lt() {
            b
        } else {
            a
        }
    };
    let results = (0..starts.max(1)).into_par_iter().map(run);
    results
        .reduce_with(select_better)
        .expect("there is at least one start")
}

/// Returns the column index of each row's first maximum, which turns memberships into labels.
pub fn find_row_argmax(matrix: &Matrix) -> Vec<u32> {
    let find_argmax = |row: &[f64]| find_argmin(row.iter().map(|value| -value)) as u32;
    matrix.iter_rows().map(find_argmax).collect()
}

/// Computes the Calinski–Harabasz index of `k` clusters from the `total` and `within`-cluster sums
/// of squares. It is finite for a perfect fit and 0 for one cluster.
pub fn compute_calinski_harabasz(total: f64, within: f64, row_count: usize, k: usize) -> f64 {
    if k < 2 || total <= within {
        return 0.0;
    }
    let within_fraction = (within / total).max(1e-12);
    compute_variance_ratio(1.0 - within_fraction, within_fraction, row_count, k)
}

/// Divides the `between`- by the `within`-cluster sum of squares, each per degree of freedom.
pub fn compute_variance_ratio(between: f64, within: f64, row_count: usize, k: usize) -> f64 {
    between / (k - 1) as f64 / (within / (row_count - k).max(1) as f64)
}

/// Returns `VALUE`, for `#[serde(default = "…")]`, which takes a function.
pub(super) fn default_usize<const VALUE: usize>() -> usize {
    VALUE
}

/// Returns `VALUE` as `f64`, for `#[serde(default = "…")]`.
pub(super) fn default_f64<const VALUE: u32>() -> f64 {
    VALUE.into()
}
