//! Weighted fuzzy k-prototypes, on the co-occurrence distances of Ahmad and Dey.
//!
//! Learning the distances takes O(nm²) time, and an iteration O(nkm). The cost can increase.

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cooccurrence::{Cooccurrence, DEFAULT_INTERVALS};
use super::encode::Encoded;
use super::prototypes::{
    ClusterTotals, MAX_ITERATIONS, Prototypes, Targets, Tiles, default_f64, default_usize,
    find_row_argmax, run_best_start, sample_distinct_rows,
};
use super::{Clusterer, Clustering, Input};
use crate::linalg::dot;
use crate::matrix::Matrix;
use crate::method::{Info, Method, MethodError, Random, Seed, memory};

/// Iteration stops when the relative change in the cost is at most this.
const TOLERANCE: f64 = 1e-6;

/// The parameters of WFK-prototypes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WfkPrototypes {
    /// The number of clusters.
    #[schemars(range(min = 1))]
    pub k: usize,
    /// The membership exponent (fuzzifier); values near 1 give harder clusters.
    #[serde(default = "default_f64::<2>")]
    #[schemars(range(min = 1.01, max = 20.0))]
    pub alpha: f64,
    /// The number of equal-width intervals into which a numeric column is discretised to learn its
    /// weight.
    #[serde(default = "default_usize::<DEFAULT_INTERVALS>")]
    #[schemars(range(min = 2, max = 100))]
    pub intervals: usize,
    /// The number of runs from different random rows; the lowest-cost run is returned.
    #[serde(default = "default_usize::<1>")]
    #[schemars(range(min = 1, max = 10_000))]
    pub starts: usize,
}

impl Method for WfkPrototypes {
    const INFO: Info = Info {
        name: "wfk-prototypes",
        summary: "Fuzzy k-prototypes on distances and weights learned from co-occurrence",
        source: "Ji et al. 2012",
        reconstruction: true,
    };

    fn is_random(&self) -> bool {
        true
    }
}

impl Clusterer for WfkPrototypes {
    fn cluster(&self, input: &Input, seed: Seed) -> Result<Clustering, MethodError> {
        let data = Encoded::for_clusters(input, self.k)?;
        memory::require::<f64>(data.rows(), self.k, "the membership matrix")?;
        let key = format!("co-occurrence {}", self.intervals);
        let model = input
            .stages
            .get(key, || Ok(Cooccurrence::new(&data, self.intervals)))?;
        let tiles = Tiles::new(&model.weighted);
        let best = run_best_start(
            self.starts,
            seed,
            |random| self.run_start(&model, &tiles, random),
            |fit| fit.1,
        );
        Ok(Clustering::from_renumbered_labels(&best.0).with_value("cost", best.1))
    }
}

impl WfkPrototypes {
    /// Runs one start and returns its labels and cost.
    fn run_start(
        &self,
        model: &Cooccurrence,
        tiles: &Tiles,
        random: &mut Random,
    ) -> (Vec<u32>, f64) {
        let data = tiles.data;
        let mut prototypes =
            Prototypes::from_rows(data, &sample_distinct_rows(data, self.k, random));
        let (mut previous_cost, mut iterations) = (f64::INFINITY, 0);
        loop {
            let level_costs = &compute_level_costs(model, &prototypes);
            let mut weights = tiles.compute_distances(Targets {
                means: &prototypes.means,
                level_costs,
            });
            let rows = weights
                .values_mut()
                .par_chunks_mut(self.k)
                .with_min_len(4096);
            let costs: Vec<f64> = rows
                .map(|row| convert_to_weights(row, self.alpha))
                .collect();
            let cost: f64 = costs.iter().sum();
            if (cost - previous_cost).abs() <= TOLERANCE * cost || iterations == MAX_ITERATIONS {
                return (find_row_argmax(&weights), cost);
            }
            ClusterTotals::from_weights(data, &weights).update(&mut prototypes);
            (previous_cost, iterations) = (cost, iterations + 1);
        }
    }
}

/// Computes the square of each level's mean δ from each prototype's level distribution.
fn compute_level_costs(model: &Cooccurrence, prototypes: &Prototypes) -> Matrix {
    let mut costs = Vec::with_capacity(prototypes.frequencies.values().len());
    for frequencies in prototypes.frequencies.iter_rows() {
        for (levels, deltas) in model.weighted.attributes.iter().zip(&model.deltas) {
            let means = deltas
                .iter_rows()
                .map(|deltas| dot(deltas, &frequencies[levels.clone()]));
            costs.extend(means.map(|mean| mean * mean));
        }
    }
    Matrix::new(prototypes.count(), prototypes.frequencies.columns(), costs)
}

/// Replaces a row's distances with its memberships raised to `alpha`, and returns the row's cost.
fn convert_to_weights(row: &mut [f64], alpha: f64) -> f64 {
    let min_distance = row.iter().copied().fold(f64::INFINITY, f64::min);
    let mut total = 0.0;
    for value in row.iter_mut() {
        // Ratios to the minimum avoid overflow and give a zero distance full membership.
        let distance_ratio = if *value == min_distance {
            1.0
        } else {
            min_distance / *value
        };
        let membership = libm::pow(distance_ratio, 1.0 / (alpha - 1.0));
        total += membership;
        *value = membership * distance_ratio;
    }
    let scale = 1.0 / libm::pow(total, alpha);
    row.iter_mut().for_each(|value| *value *= scale);
    min_distance * total * scale
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_are_the_textbook_memberships_to_the_power_alpha() {
        for alpha in [1.1, 2.0, 3.0] {
            let distances = [0.5, 2.0, 0.7_f64];
            let unnormalised = distances.map(|distance| distance.powf(-1.0 / (alpha - 1.0)));
            let expected =
                unnormalised.map(|weight| (weight / unnormalised.iter().sum::<f64>()).powf(alpha));
            let mut actual = distances;
            let cost = convert_to_weights(&mut actual, alpha);
            assert!(
                actual
                    .iter()
                    .zip(expected)
                    .all(|(a, b)| (a - b).abs() < 1e-12)
            );
            assert!((cost - dot(&expected, &distances)).abs() < 1e-12);
        }
    }

    #[test]
    fn a_row_at_a_prototype_has_membership_one() {
        let mut row = [0.3, 0.0];
        assert_eq!(convert_to_weights(&mut row, 2.0), 0.0);
        assert_eq!(row, [0.0, 1.0]);
    }
}
