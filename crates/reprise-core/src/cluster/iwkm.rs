//! IWKM: k-prototypes with a level distribution instead of each mode, and a learned weight for each
//! attribute.
//!
//! An iteration takes O(nkm) time. Level frequencies do not minimise the cost as modes do, so the
//! cost can increase.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::encode::Encoded;
use super::prototypes::{
    ClusterTotals, MAX_ITERATIONS, PrototypeIndex, Prototypes, Targets, default_f64, default_usize,
    run_best_start, sample_distinct_rows,
};
use super::{Clusterer, Clustering, Input};
use crate::linalg::dot;
use crate::matrix::Matrix;
use crate::method::{Info, Method, MethodError, Random, Seed};

/// An attribute's mean error below this fraction of its squared range is treated as 0.
const RELATIVE_ERROR_FLOOR: f64 = 1e-20;

/// The parameters of IWKM.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Iwkm {
    /// The number of clusters.
    #[schemars(range(min = 1))]
    pub k: usize,
    /// The exponent of the attribute weights; values near 1 concentrate the weight on the
    /// best-fitted attribute.
    #[serde(default = "default_f64::<8>")]
    #[schemars(range(min = 1.01, max = 50.0))]
    pub beta: f64,
    /// The number of runs from different random rows; the lowest-cost run is returned.
    #[serde(default = "default_usize::<1>")]
    #[schemars(range(min = 1, max = 10_000))]
    pub starts: usize,
}

impl Method for Iwkm {
    const INFO: Info = Info {
        name: "iwkm",
        summary: "k-prototypes with distribution centroids and learned attribute weights",
        source: "Ji et al. 2013",
        reconstruction: true,
    };

    fn is_random(&self) -> bool {
        true
    }
}

impl Clusterer for Iwkm {
    fn cluster(&self, input: &Input, seed: Seed) -> Result<Clustering, MethodError> {
        let data = Encoded::for_clusters(input, self.k)?;
        let best = run_best_start(
            self.starts,
            seed,
            |random| self.run_start(&data, random),
            |fit| fit.1,
        );
        Ok(Clustering::from_renumbered_labels(&best.0).with_value("cost", best.1))
    }
}

impl Iwkm {
    /// Runs one start and returns its labels and cost.
    fn run_start(&self, data: &Encoded, random: &mut Random) -> (Vec<u32>, f64) {
        let mut prototypes =
            Prototypes::from_rows(data, &sample_distinct_rows(data, self.k, random));
        let ranges = data.compute_ranges();
        // The initial weights are equal; only their ratios affect the assignment.
        let mut powered_weights = vec![1.0; ranges.len() + data.attributes.len()];
        let (mut labels, mut cost) = (Vec::new(), 0.0);
        for _ in 0..MAX_ITERATIONS {
            let (next_labels, totals) = assign_rows(data, &prototypes, &powered_weights);
            if next_labels == labels {
                break;
            }
            labels = next_labels;
            totals.update(&mut prototypes);
            let errors = compute_errors(data, &ranges, &labels, &prototypes, &totals);
            powered_weights = compute_weights(&errors, self.beta)
                .into_iter()
                .map(|weight| libm::pow(weight, self.beta))
                .collect();
            cost = dot(&powered_weights, &errors);
            if cost == 0.0 {
                break;
            }
        }
        (labels, cost)
    }
}

/// Assigns each row to its nearest prototype. `powered_weights` holds weight^β for each attribute,
/// numeric ones first.
fn assign_rows(
    data: &Encoded,
    prototypes: &Prototypes,
    powered_weights: &[f64],
) -> (Vec<u32>, ClusterTotals) {
    let (k, numeric_count) = (prototypes.count(), data.numbers.columns());
    let scale_factors: Vec<f64> = powered_weights
        .iter()
        .map(|powered_weight| powered_weight.sqrt())
        .collect();
    let weighted = data.map_numbers(|attribute, number| scale_factors[attribute] * number);
    let means = &Matrix::from_fn(k, numeric_count, |cluster, index| {
        scale_factors[index] * prototypes.means[(cluster, index)]
    });
    let mut level_costs = prototypes.frequencies.clone();
    for cluster in 0..k {
        for (levels, powered_weight) in data
            .attributes
            .iter()
            .zip(&powered_weights[numeric_count..])
        {
            for frequency in &mut level_costs.row_mut(cluster)[levels.clone()] {
                *frequency = powered_weight * (1.0 - *frequency);
            }
        }
    }
    let targets = Targets {
        means,
        level_costs: &level_costs,
    };
    let mut labels = PrototypeIndex::new(&weighted, targets).assign_all_rows();
    let mut totals = ClusterTotals::from_labels(data, &labels, k);
    totals.fill_empty_clusters(data, &mut labels, |row, cluster| {
        targets.compute_distance(&weighted, row, cluster)
    });
    (labels, totals)
}

/// Computes each attribute's total unweighted distance from the rows to their prototypes.
fn compute_errors(
    data: &Encoded,
    ranges: &[f64],
    labels: &[u32],
    prototypes: &Prototypes,
    totals: &ClusterTotals,
) -> Vec<f64> {
    let mut errors = vec![0.0; ranges.len()];
    for (row, &label) in data.numbers.iter_rows().zip(labels) {
        for ((error, x), mean) in errors
            .iter_mut()
            .zip(row)
            .zip(prototypes.means.row(label as usize))
        {
            *error += (x - mean) * (x - mean);
        }
    }
    for (error, range) in errors.iter_mut().zip(ranges) {
        *error *= f64::from(*error > RELATIVE_ERROR_FLOOR * range * range * data.rows() as f64);
    }
    errors.extend(data.attributes.iter().map(|levels| {
        let clusters = totals
            .counts
            .iter_rows()
            .zip(prototypes.frequencies.iter_rows());
        let matched = clusters.map(|(counts, frequencies)| {
            dot(&counts[levels.clone()], &frequencies[levels.clone()])
        });
        data.rows() as f64 - matched.sum::<f64>()
    }));
    errors
}

/// Computes the weights that minimise Σ weight^β · error subject to a sum of 1. An attribute with
/// zero error gets weight 0.
fn compute_weights(errors: &[f64], beta: f64) -> Vec<f64> {
    let min_error = errors
        .iter()
        .copied()
        .filter(|&error| error > 0.0)
        .fold(f64::INFINITY, f64::min);
    let compute_weight = |&error: &f64| {
        if error > 0.0 {
            libm::pow(min_error / error, 1.0 / (beta - 1.0))
        } else {
            0.0
        }
    };
    let weights: Vec<f64> = errors.iter().map(compute_weight).collect();
    let total = weights.iter().sum::<f64>().max(1.0);
    weights.iter().map(|weight| weight / total).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_equalise_the_marginal_costs() {
        let errors = [3.0, 0.0, 0.2, 41.0];
        for beta in [1.5, 8.0] {
            let weights = compute_weights(&errors, beta);
            let marginal_cost = |index: usize| weights[index].powf(beta - 1.0) * errors[index];
            assert!((marginal_cost(2) / marginal_cost(0) - 1.0).abs() < 1e-12);
            assert!((marginal_cost(3) / marginal_cost(0) - 1.0).abs() < 1e-12);
            assert_eq!(weights[1], 0.0);
            assert!((weights.iter().sum::<f64>() - 1.0).abs() < 1e-12);
        }
    }
}
