//! Purity, averaged over rows or over clusters.

use super::contingency::compute_ratio;
use super::{ClusteringInput, Contingency, Metric, MetricInfo, MetricResult, NOISE};

#[derive(Default)]
pub(super) struct Purity;

impl Metric for Purity {
    type Input<'a> = ClusteringInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "purity",
        summary: "Fraction of rows that are in their cluster's majority class; noise is wrong",
        companions: &[NOISE],
        ..MetricInfo::DEFAULT
    };

    fn compute(&self, input: &ClusteringInput<'_>) -> MetricResult {
        Ok(input.contingency()?.purity())
    }
}

#[derive(Default)]
pub(super) struct MacroPurity;

impl Metric for MacroPurity {
    type Input<'a> = ClusteringInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "macro_purity",
        summary: "Mean over clusters of the majority class's fraction, as in the FDCA paper; noise is excluded",
        companions: &[NOISE],
        ..MetricInfo::DEFAULT
    };

    fn compute(&self, input: &ClusteringInput<'_>) -> MetricResult {
        Ok(input.contingency()?.macro_purity())
    }
}

impl Contingency {
    /// The fraction of rows that are in their cluster's majority class.
    pub fn purity(&self) -> Option<f64> {
        let correct_count: i64 = self.iter_majority_sizes().sum();
        compute_ratio(correct_count.into(), self.row_count.into())
    }

    /// The mean over clusters of the majority class's fraction. Noise rows are excluded.
    pub fn macro_purity(&self) -> Option<f64> {
        let fractions = (self.iter_majority_sizes().zip(&self.cluster_sizes))
            .map(|(majority_size, &size)| majority_size as f64 / size as f64);
        (!self.cells.is_empty()).then(|| fractions.sum::<f64>() / self.cells.len() as f64)
    }

    fn iter_majority_sizes(&self) -> impl Iterator<Item = i64> {
        (self.cells.iter()).map(|cells| cells.iter().map(|cell| cell.1).fold(0, i64::max))
    }
}
