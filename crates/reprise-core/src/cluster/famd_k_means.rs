//! k-means on the leading factors of a factor analysis of mixed data.
//!
//! FAMD is PCA of the standardised numeric attributes together with each level's indicator divided
//! by the square root of its relative frequency.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::encode::Encoded;
use super::k_means::k_means;
use super::prototypes::{ClusterTotals, default_usize};
use super::{Clusterer, Clustering, Input};
use crate::linalg::{add_scaled, compute_largest_eigenpairs, product};
use crate::matrix::Matrix;
use crate::method::{Info, Method, MethodError, Seed, memory};
use crate::reduce::pca;

/// The parameters of FAMD followed by k-means.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FamdKMeans {
    /// The number of clusters.
    #[schemars(range(min = 1))]
    pub k: usize,
    /// The number of factors. Default: k − 1, the dimension that k centres span.
    #[serde(default)]
    #[schemars(range(min = 1))]
    pub dims: Option<usize>,
    /// The number of k-means runs; the lowest-cost run is returned.
    #[serde(default = "default_usize::<10>")]
    #[schemars(range(min = 1, max = 10_000))]
    pub starts: usize,
}

impl Method for FamdKMeans {
    const INFO: Info = Info {
        name: "famd-k-means",
        summary: "k-means on the leading factors of a factor analysis of mixed data",
        source: "Pagès 2004",
        reconstruction: false,
    };

    fn is_random(&self) -> bool {
        true
    }
}

impl Clusterer for FamdKMeans {
    fn cluster(&self, input: &Input, seed: Seed) -> Result<Clustering, MethodError> {
        let data = Encoded::for_clusters(input, self.k)?;
        let dims = self.dims.unwrap_or(self.k - 1);
        let factors = input
            .stages
            .get(format!("famd {dims}"), || compute_famd(&data, dims))?;
        let fit = k_means(&factors, self.k, self.starts, seed);
        Ok(Clustering::from_renumbered_labels(&fit.labels).with_value("cost", fit.cost))
    }
}

/// Computes the rows' coordinates on the first `dims` factors, or on all if there are fewer.
pub(super) fn compute_famd(data: &Encoded, dims: usize) -> Result<Matrix, MethodError> {
    let data = data.standardise().pool_rare_levels();
    let counts: Vec<f64> = data
        .count_levels()
        .iter()
        .map(|&count| count as f64)
        .collect();
    let row_count = data.rows() as f64;
    let indicator_value = |level: usize| (row_count / counts[level]).sqrt();
    if data.level_count() == 0 || data.width() > data.rows() {
        return pca(&data.with_indicators(indicator_value)?, dims);
    }
    // The indicator matrix is sparse, so it is never materialised.
    let means = data.compute_means();
    let data = data.map_numbers(|attribute, number| number - means[attribute]);
    let axes = compute_largest_eigenpairs(&compute_scatter_matrix(&data, &counts)?, dims)?.vectors;
    let numeric_count = data.numbers.columns();
    let mut factors = product(data.numbers.view(), axes.view().subrows(0, numeric_count));
    let mut offset = vec![0.0; axes.columns()];
    for level in 0..data.level_count() {
        add_scaled(
            &mut offset,
            -1.0 / indicator_value(level),
            axes.row(numeric_count + level),
        );
    }
    for row in 0..data.rows() {
        add_scaled(factors.row_mut(row), 1.0, &offset);
        for level in data.codes(row).iter().map(|&level| level as usize) {
            add_scaled(
                factors.row_mut(row),
                indicator_value(level),
                axes.row(numeric_count + level),
            );
        }
    }
    Ok(factors)
}

/// Computes the scatter matrix of the centred numeric attributes and centred, scaled indicators, in
/// O(nm²) time.
fn compute_scatter_matrix(data: &Encoded, counts: &[f64]) -> Result<Matrix, MethodError> {
    let (numeric_count, row_count) = (data.numbers.columns(), data.rows() as f64);
    memory::require::<f64>(data.width(), data.width(), "the covariance matrix")?;
    let mut scatter = Matrix::zeros(data.width(), data.width());
    let numbers = product(data.numbers.view().transpose(), data.numbers.view());
    for (index, products) in numbers.iter_rows().enumerate() {
        scatter.row_mut(index)[..numeric_count].copy_from_slice(products);
    }
    for (attribute, levels) in data.attributes.iter().enumerate() {
        let get_label = |row| data.codes(row)[attribute] - levels.start as u32;
        let labels: Vec<u32> = (0..data.rows()).map(get_label).collect();
        let totals = ClusterTotals::from_labels(data, &labels, levels.len());
        for (label, level) in levels.clone().enumerate() {
            let level_index = numeric_count + level;
            for (index, sum) in totals.sums.row(label).iter().enumerate() {
                scatter[(level_index, index)] = sum * (row_count / counts[level]).sqrt();
                scatter[(index, level_index)] = scatter[(level_index, index)];
            }
            for (other, joint_count) in totals.counts.row(label).iter().enumerate() {
                let geometric_mean = (counts[level] * counts[other]).sqrt();
                scatter[(level_index, numeric_count + other)] =
                    row_count * joint_count / geometric_mean - geometric_mean;
            }
        }
    }
    Ok(scatter)
}
