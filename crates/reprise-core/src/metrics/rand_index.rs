//! The Rand index (Rand, 1971).

use super::contingency::compute_ratio;
use super::{ClusteringInput, Contingency, Metric, MetricInfo, MetricResult};

#[derive(Default)]
pub(super) struct RandIndex;

impl Metric for RandIndex {
    type Input<'a> = ClusteringInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "rand",
        summary: "Fraction of pairs of rows on which the clusters and the classes agree",
        ..MetricInfo::DEFAULT
    };

    fn compute(&self, input: &ClusteringInput<'_>) -> MetricResult {
        Ok(input.contingency()?.rand())
    }
}

impl Contingency {
    /// The Rand index; 1 for a single row.
    pub fn rand(&self) -> Option<f64> {
        let pairs = self.compute_block_sizes()?.count_pairs();
        let disagreement_count = pairs.same_cluster + pairs.same_class - 2 * pairs.same_both;
        compute_ratio(pairs.total - disagreement_count, pairs.total).or(Some(1.0))
    }
}
