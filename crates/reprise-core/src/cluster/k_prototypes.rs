//! k-prototypes: k-means on the numeric attributes and k-modes on the categorical ones.
//!
//! A row's distance from a prototype is its squared distance from the means plus γ for each
//! category that differs from the mode. An iteration takes O(nkm) time at most.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::encode::Encoded;
use super::model::Rule;
use super::prototypes::{CategoricalModel, Lloyd, MAX_ITERATIONS, default_usize};
use super::{Clusterer, Clustering, Input};
use crate::method::{Info, Method, MethodError, Seed};

/// The parameters of k-prototypes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KPrototypes {
    /// The number of clusters.
    #[schemars(range(min = 1))]
    pub k: usize,
    /// The number of runs from different k-means++ seedings; the lowest-cost run is returned.
    #[serde(default = "default_usize::<10>")]
    #[schemars(range(min = 1, max = 10_000))]
    pub starts: usize,
    /// The cost of a mismatched category. Default: half the mean standard deviation of the scaled
    /// numeric columns, or 1 if there are none.
    #[serde(default)]
    #[schemars(range(min = 0.0, max = 1e100))]
    pub gamma: Option<f64>,
}

impl Method for KPrototypes {
    const INFO: Info = Info {
        name: "k-prototypes",
        summary: "Means for the numbers and modes for the categories",
        source: "Huang 1998",
        reconstruction: false,
    };

    fn is_random(&self) -> bool {
        true
    }
}

impl Clusterer for KPrototypes {
    fn cluster(&self, input: &Input, seed: Seed) -> Result<Clustering, MethodError> {
        let data = Encoded::for_clusters(input, self.k)?;
        let gamma = self.gamma.unwrap_or_else(|| compute_default_gamma(&data));
        let lloyd = Lloyd {
            categories: CategoricalModel::Modes { gamma },
            iterations: MAX_ITERATIONS,
            tolerance: 0.0,
        };
        let best = lloyd.run_best_of(&data, self.k, self.starts, seed);
        let rule = Rule::from_prototypes(&data, lloyd.categories, &best.prototypes);
        Ok(Clustering::from_renumbered_labels(&best.labels)
            .with_rule(rule)
            .with_value("cost", best.cost)
            .with_value("gamma", gamma))
    }
}

/// Computes the default γ of the Python package `kmodes`.
pub(super) fn compute_default_gamma(data: &Encoded) -> f64 {
    match data.numbers.columns() {
        0 => 1.0,
        columns => {
            data.compute_variances()
                .into_iter()
                .map(f64::sqrt)
                .sum::<f64>()
                / (2 * columns) as f64
        }
    }
}
