//! Homogeneity, completeness and the V-measure (Rosenberg and Hirschberg, 2007).

use super::{ClusteringInput, Contingency, Metric, MetricInfo, MetricResult};

#[derive(Default)]
pub(super) struct Homogeneity;

impl Metric for Homogeneity {
    type Input<'a> = ClusteringInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "homogeneity",
        summary: "Mutual information over the entropy of the classes; 1 if no cluster mixes classes",
        ..MetricInfo::DEFAULT
    };

    fn compute(&self, input: &ClusteringInput<'_>) -> MetricResult {
        Ok(input.contingency()?.homogeneity())
    }
}

#[derive(Default)]
pub(super) struct Completeness;

impl Metric for Completeness {
    type Input<'a> = ClusteringInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "completeness",
        summary: "Mutual information over the entropy of the clusters; 1 if no class is split",
        ..MetricInfo::DEFAULT
    };

    fn compute(&self, input: &ClusteringInput<'_>) -> MetricResult {
        Ok(input.contingency()?.completeness())
    }
}

#[derive(Default)]
pub(super) struct VMeasure;

impl Metric for VMeasure {
    type Input<'a> = ClusteringInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "v_measure",
        summary: "Harmonic mean of homogeneity and completeness, which equals `nmi`",
        ..MetricInfo::DEFAULT
    };

    fn compute(&self, input: &ClusteringInput<'_>) -> MetricResult {
        Ok(input.contingency()?.nmi())
    }
}

impl Contingency {
    /// Mutual information divided by the entropy of the classes; 1 for a single class.
    pub fn homogeneity(&self) -> Option<f64> {
        let entropies = self.compute_block_sizes()?.compute_entropies();
        Some(entropies.normalise_information(entropies.classes))
    }

    /// Mutual information divided by the entropy of the clusters; 1 for a single cluster.
    pub fn completeness(&self) -> Option<f64> {
        let entropies = self.compute_block_sizes()?.compute_entropies();
        Some(entropies.normalise_information(entropies.clusters))
    }
}
