//! KL-FCM-GM: fuzzy c-means on a Gauss–multinomial mixture, regularised by Kullback–Leibler divergence.
//!
//! With λ = 1 it is the EM algorithm.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::encode::Encoded;
use super::mixture::{Mixture, MixtureFit};
use super::prototypes::{
    MAX_ITERATIONS, default_f64, default_usize, initialise_partition, run_best_start,
};
use super::{Clusterer, Clustering, Input};
use crate::method::{Info, Method, MethodError, Seed};

/// Iteration stops when the relative change in the objective is at most this.
const TOLERANCE: f64 = 1e-6;

/// The parameters of KL-FCM-GM.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KlFcmGm {
    /// The number of clusters.
    #[schemars(range(min = 1))]
    pub k: usize,
    /// The weight of the divergence term; higher values give fuzzier clusters.
    #[serde(default = "default_f64::<1>")]
    #[schemars(range(min = 1e-6, max = 1e6))]
    pub lambda: f64,
    /// The number of runs from different k-means++ seedings; the run with the lowest objective is
    /// returned.
    #[serde(default = "default_usize::<1>")]
    #[schemars(range(min = 1, max = 10_000))]
    pub starts: usize,
}

impl Method for KlFcmGm {
    const INFO: Info = Info {
        name: "kl-fcm-gm",
        summary: "Fuzzy c-means on a mixture of Gaussians and multinomials",
        source: "Chatzis 2011",
        reconstruction: true,
    };

    fn is_random(&self) -> bool {
        true
    }
}

impl Clusterer for KlFcmGm {
    fn cluster(&self, input: &Input, seed: Seed) -> Result<Clustering, MethodError> {
        let data = Encoded::for_clusters(input, self.k)?.scale_to_unit_range();
        let mixture = Mixture::new(&data, self.k, self.lambda)?;
        // The objective can cross 0, so the threshold is at least `TOLERANCE` per row.
        let should_stop = |objectives: &[f64]| match objectives {
            [.., previous, last] if objectives.len() < MAX_ITERATIONS => {
                (previous - last).abs() <= TOLERANCE * last.abs().max(data.rows() as f64)
            }
            _ => objectives.len() == MAX_ITERATIONS,
        };
        let run_start = |random: &mut _| {
            mixture.fit_from_labels(&initialise_partition(&data, self.k, random).1, should_stop)
        };
        let best = run_best_start(self.starts, seed, run_start, MixtureFit::get_objective);
        let clustering = Clustering::from_renumbered_labels(&best.labels)
            .with_value("objective", best.get_objective());
        Ok(clustering.with_curve("objective", "iteration", best.objectives))
    }
}
