//! A mixture of Gaussians with full covariance matrices, fitted by expectation–maximisation (EM).
//!
//! The initialisation, the regularisation and the stopping criterion are scikit-learn's. Each
//! categorical attribute is an independent multinomial within a component.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::encode::Encoded;
use super::k_means::configure_lloyd;
use super::mixture::{Mixture, MixtureFit};
use super::prototypes::{default_usize, run_best_start, seed_k_means_plus_plus};
use super::{Clusterer, Clustering, Input};
use crate::method::{Info, Method, MethodError, Seed};

/// The parameters of a Gaussian mixture.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GaussianMixture {
    /// The number of components.
    #[schemars(range(min = 1))]
    pub k: usize,
    /// The number of runs, each initialised by one run of k-means; the most likely is returned.
    #[serde(default = "default_usize::<5>")]
    #[schemars(range(min = 1, max = 10_000))]
    pub starts: usize,
    /// A run stops when the mean log-likelihood of a row changes by less than this.
    #[serde(default = "default_tolerance")]
    #[schemars(range(min = 0))]
    pub tolerance: f64,
    /// The maximum number of EM iterations in a run.
    #[serde(default = "default_usize::<100>")]
    #[schemars(range(min = 1, max = 1_000_000))]
    pub max_iterations: usize,
}

fn default_tolerance() -> f64 {
    1e-3
}

impl Method for GaussianMixture {
    const INFO: Info = Info {
        name: "gaussian-mixture",
        summary: "The most likely component in a mixture of Gaussians with full covariances",
        source: "Dempster, Laird and Rubin 1977",
        reconstruction: false,
    };

    fn is_random(&self) -> bool {
        true
    }
}

impl Clusterer for GaussianMixture {
    fn cluster(&self, input: &Input, seed: Seed) -> Result<Clustering, MethodError> {
        let data = Encoded::for_clusters(input, self.k)?;
        // A column whose range is below 1 is stretched to 1, or the ridge could exceed its variance.
        let ranges = data.compute_ranges().into_iter();
        let units: Vec<f64> = ranges.map(|range| range.min(1.0)).collect();
        let stretched_data = data.map_numbers(|attribute, number| number / units[attribute]);
        let mixture = Mixture::new(&stretched_data, self.k, 1.0)?;
        let (lloyd, row_count) = (configure_lloyd(&data), data.rows() as f64);
        // As in scikit-learn, one more iteration follows the one that meets the tolerance.
        let has_converged = |objectives: &[f64]| matches!(objectives, [.., a, b, _] if (a - b).abs() < self.tolerance * row_count);
        let run_start = |random: &mut _| {
            let rows = seed_k_means_plus_plus(&data, lloyd.categories, self.k, random);
            mixture.fit_from_labels(&lloyd.run_from_rows(&data, &rows).labels, |objectives| {
                has_converged(objectives) || objectives.len() > self.max_iterations
            })
        };
        let best = run_best_start(self.starts, seed, run_start, MixtureFit::get_objective);
        let log_jacobian: f64 = units.iter().map(|&unit| libm::log(unit)).sum();
        let log_likelihood = -best.get_objective() / row_count - log_jacobian;
        let mut clustering = Clustering::from_renumbered_labels(&best.labels)
            .with_rule(best.to_rule(&units))
            .with_value("log_likelihood", log_likelihood)
            .with_value("iterations", (best.objectives.len() - 1) as f64);
        if !has_converged(&best.objectives) {
            clustering.details.notes.push(format!(
                "EM did not converge in {} iterations; raise `max_iterations` or `tolerance`",
                self.max_iterations
            ));
        }
        Ok(clustering)
    }
}
