//! Normalised mutual information.

use super::{ClusteringInput, Contingency, Metric, MetricInfo, MetricResult};

#[derive(Default)]
pub(super) struct Nmi;

impl Metric for Nmi {
    type Input<'a> = ClusteringInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "nmi",
        summary: "Mutual information over the mean of the two entropies",
        ..MetricInfo::DEFAULT
    };

    fn compute(&self, input: &ClusteringInput<'_>) -> MetricResult {
        Ok(input.contingency()?.nmi())
    }
}

impl Contingency {
    /// Mutual information divided by the mean of the two entropies; 1 if both are 0.
    pub fn nmi(&self) -> Option<f64> {
        let entropies = self.compute_block_sizes()?.compute_entropies();
        Some(entropies.normalise_information(entropies.clusters.midpoint(entropies.classes)))
    }
}
