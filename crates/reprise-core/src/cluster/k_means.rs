//! k-means: minimises the sum of squared distances to the cluster means.
//!
//! Categorical attributes are one-hot encoded. An iteration takes O(nkm) time at most.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::encode::Encoded;
use super::model::Rule;
use super::prototypes::{
    CategoricalModel, Lloyd, Partition, default_usize, run_best_start, sample_distinct_rows,
};
use super::{Clusterer, Clustering, Input};
use crate::matrix::Matrix;
use crate::method::{Info, Method, MethodError, Seed};

const DEFAULT_STARTS: usize = 10;

/// The parameters of k-means.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KMeans {
    /// The number of clusters.
    #[schemars(range(min = 1))]
    pub k: usize,
    /// The number of runs from different initial centres; the lowest-cost run is returned.
    #[serde(default = "default_usize::<DEFAULT_STARTS>")]
    #[schemars(range(min = 1, max = 10_000))]
    pub starts: usize,
    /// How each run selects its initial centres.
    #[serde(default)]
    pub init: Init,
}

/// The initialisation of k-means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Init {
    /// Greedy k-means++, which favours rows far from the centres selected so far.
    #[default]
    #[serde(rename = "k-means++")]
    KMeansPlusPlus,
    /// Distinct rows, sampled uniformly.
    #[serde(rename = "random")]
    Random,
}

impl KMeans {
    /// Returns the default parameters for `k` clusters.
    pub fn new(k: usize) -> Self {
        Self {
            k,
            starts: DEFAULT_STARTS,
            init: Init::default(),
        }
    }
}

impl Method for KMeans {
    const INFO: Info = Info {
        name: "k-means",
        summary: "Least squared distance to cluster means, with categories as one-hot columns",
        source: "Lloyd 1982; Arthur and Vassilvitskii 2007",
        reconstruction: false,
    };

    fn is_random(&self) -> bool {
        true
    }
}

impl Clusterer for KMeans {
    fn cluster(&self, input: &Input, seed: Seed) -> Result<Clustering, MethodError> {
        let data = Encoded::for_clusters(input, self.k)?;
        let lloyd = configure_lloyd(&data);
        let run_random_start = |random: &mut _| {
            lloyd.run_from_rows(&data, &sample_distinct_rows(&data, self.k, random))
        };
        let best = match self.init {
            Init::KMeansPlusPlus => lloyd.run_best_of(&data, self.k, self.starts, seed),
            Init::Random => run_best_start(self.starts, seed, run_random_start, |fit| fit.cost),
        };
        let rule = Rule::from_prototypes(&data, lloyd.categories, &best.prototypes);
        Ok(Clustering::from_renumbered_labels(&best.labels)
            .with_value("cost", best.cost)
            .with_rule(rule))
    }
}

/// The result of [`k_means`].
#[derive(Clone, Debug, PartialEq)]
pub struct KMeansFit {
    /// Each point's cluster.
    pub labels: Vec<u32>,
    /// Each cluster's centre.
    pub centres: Matrix,
    /// The total squared distance of the points from their centres.
    pub cost: f64,
}

/// Returns the lowest-cost result of `starts` runs. `points` must be finite and non-empty.
///
/// With fewer than `k` distinct points, some clusters stay empty.
///
/// ```
/// use reprise_core::{cluster::k_means::k_means, matrix::Matrix, method::Seed};
///
/// let points = Matrix::from_rows(&[[0.0], [1.0], [10.0], [11.0]]);
/// assert_eq!(k_means(&points, 2, 1, Seed(0)).cost, 1.0);
/// ```
pub fn k_means(points: &Matrix, k: usize, starts: usize, seed: Seed) -> KMeansFit {
    let data = Encoded::from_numbers(points.clone());
    let Partition {
        labels,
        prototypes,
        cost,
    } = configure_lloyd(&data).run_best_of(&data, k, starts, seed);
    KMeansFit {
        labels,
        centres: prototypes.means,
        cost,
    }
}

/// Configures Lloyd's algorithm with scikit-learn's stopping criteria.
pub(super) fn configure_lloyd(data: &Encoded) -> Lloyd {
    Lloyd {
        categories: CategoricalModel::Frequencies,
        iterations: 300,
        tolerance: 1e-4 * data.compute_variances().iter().sum::<f64>() / data.width().max(1) as f64,
    }
}
