//! The Fowlkes–Mallows index (Fowlkes and Mallows, 1983).

use super::contingency::compute_ratio;
use super::{ClusteringInput, Contingency, Metric, MetricInfo, MetricResult};

#[derive(Default)]
pub(super) struct Fmi;

impl Metric for Fmi {
    type Input<'a> = ClusteringInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "fmi",
        summary: "Fowlkes–Mallows index: the geometric mean of precision and recall over pairs of rows",
        ..MetricInfo::DEFAULT
    };

    fn compute(&self, input: &ClusteringInput<'_>) -> MetricResult {
        Ok(input.contingency()?.fmi())
    }
}

impl Contingency {
    /// The Fowlkes–Mallows index; 0 if no pair shares both a cluster and a class.
    pub fn fmi(&self) -> Option<f64> {
        let pairs = self.compute_block_sizes()?.count_pairs();
        let square = compute_ratio(
            pairs.same_both.pow(2),
            pairs.same_cluster * pairs.same_class,
        );
        Some(square.map_or(0.0, f64::sqrt))
    }
}
