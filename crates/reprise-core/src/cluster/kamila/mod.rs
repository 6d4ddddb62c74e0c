//! KAMILA: k-means on the numeric attributes, with distances converted to densities so that they
//! combine with the categorical log-likelihood without a weight parameter.
//!
//! An iteration takes O(nkm) time at most.

mod assignment;
mod radial;

#[cfg(test)]
pub(super) use radial::RadialDensity;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::encode::Encoded;
use super::prototypes::{
    ClusterTotals, default_usize, initialise_partition, run_best_start, squared_distance,
};
use super::{Clusterer, Clustering, Input};
use crate::matrix::Matrix;
use crate::method::{Info, Method, MethodError, Random, Seed};
use crate::progress::check_cancellation;
use assignment::RowAssigner;

/// The iteration limit and smoothing bandwidth of the R package `kamila`.
const MAX_ITERATIONS: usize = 25;
const SMOOTHING: f64 = 0.025;

/// The parameters of KAMILA.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Kamila {
    /// The number of clusters.
    #[schemars(range(min = 1))]
    pub k: usize,
    /// The number of runs from different k-means++ seedings; the best run is returned.
    #[serde(default = "default_usize::<10>")]
    #[schemars(range(min = 1, max = 10_000))]
    pub starts: usize,
}

impl Method for Kamila {
    const INFO: Info = Info {
        name: "kamila",
        summary: "A radial density for the numbers and multinomials for the categories",
        source: "Foss et al. 2016",
        reconstruction: false,
    };

    fn is_random(&self) -> bool {
        true
    }
}

impl Clusterer for Kamila {
    fn cluster(&self, input: &Input, seed: Seed) -> Result<Clustering, MethodError> {
        let data = Encoded::for_clusters(input, self.k)?.standardise();
        let assigner = RowAssigner::new(&data);
        let best = run_best_start(
            self.starts,
            seed,
            |random| self.run_start(&data, &assigner, random),
            |fit| fit.1,
        );
        Ok(Clustering::from_renumbered_labels(&best.0))
    }
}

impl Kamila {
    /// Runs one start and returns its labels and [objective](compute_objective).
    fn run_start(
        &self,
        data: &Encoded,
        assigner: &RowAssigner,
        random: &mut Random,
    ) -> (Vec<u32>, f64) {
        let (mut prototypes, mut labels) = initialise_partition(data, self.k, random);
        let mut iterations = 0;
        loop {
            let mut totals = ClusterTotals::from_labels(data, &labels, self.k);
            let compute_misassignment_cost = |row, cluster| {
                squared_distance(data.numbers.row(row), prototypes.means.row(cluster))
            };
            totals.fill_empty_clusters(data, &mut labels, compute_misassignment_cost);
            totals.update(&mut prototypes);
            let level_nll = compute_level_nll(data, &totals);
            let (next_labels, categorical_nll) =
                assigner.assign_rows(&prototypes.means, &level_nll, &labels);
            check_cancellation();
            iterations += 1;
            if next_labels == labels || iterations == MAX_ITERATIONS {
                let within = (data.numbers.iter_rows().zip(&labels)).map(|(row, &label)| {
                    squared_distance(row, prototypes.means.row(label as usize)).sqrt()
                });
                let objective = compute_objective(data, within.sum(), categorical_nll);
                return (labels, objective);
            }
            labels = next_labels;
        }
    }
}

/// Computes the levels × clusters matrix of negative log-likelihoods, from counts smoothed across
/// clusters and then across levels.
fn compute_level_nll(data: &Encoded, totals: &ClusterTotals) -> Matrix {
    let smooth = |counts: &mut [f64]| {
        let (total, other_count) = (counts.iter().sum::<f64>(), (counts.len() - 1).max(1) as f64);
        for count in counts {
            *count = (1.0 - SMOOTHING) * *count + SMOOTHING * (total - *count) / other_count;
        }
    };
    let k = totals.sizes.len();
    let mut table = Matrix::from_fn(data.level_count(), k, |level, cluster| {
        totals.counts[(cluster, level)]
    });
    table.values_mut().chunks_mut(k).for_each(smooth);
    for levels in &data.attributes {
        for cluster in 0..k {
            let mut counts: Vec<f64> = levels
                .clone()
                .map(|level| table[(level, cluster)])
                .collect();
            smooth(&mut counts);
            let total: f64 = counts.iter().sum();
            for (level, count) in levels.clone().zip(counts) {
                table[(level, cluster)] = -libm::log(count / total);
            }
        }
    }
    table
}

/// Computes the objective that ranks the starts: the ratio of within-cluster to between-cluster
/// distance, times `categorical_nll`. A table with one attribute type uses only that type's factor.
fn compute_objective(data: &Encoded, within: f64, categorical_nll: f64) -> f64 {
    if data.numbers.columns() == 0 {
        return categorical_nll;
    }
    if data.attributes.is_empty() {
        return within;
    }
    let mean = data.compute_means();
    let total: f64 = data
        .numbers
        .iter_rows()
        .map(|row| squared_distance(row, &mean).sqrt())
        .sum();
    categorical_nll
        * if within < total {
            within / (total - within)
        } else {
            100.0
        }
}
