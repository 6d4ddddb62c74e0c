//! The adjusted Rand index (Hubert and Arabie, 1985).

use super::contingency::compute_ratio;
use super::{ClusteringInput, Contingency, Metric, MetricInfo, MetricResult};

#[derive(Default)]
pub(super) struct Ari;

impl Metric for Ari {
    type Input<'a> = ClusteringInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "ari",
        summary: "Adjusted Rand index",
        ..MetricInfo::DEFAULT
    };

    fn compute(&self, input: &ClusteringInput<'_>) -> MetricResult {
        Ok(input.contingency()?.ari())
    }
}

impl Contingency {
    /// The adjusted Rand index. It is 1 for equal partitions, including trivial ones.
    pub fn ari(&self) -> Option<f64> {
        let pairs = self.compute_block_sizes()?.count_pairs();
        let expected = pairs.same_cluster * pairs.same_class;
        let numerator = pairs.same_both * pairs.total - expected;
        let denominator = (pairs.same_cluster + pairs.same_class) * pairs.total - 2 * expected;
        compute_ratio(2 * numerator, denominator).or(Some(1.0))
    }
}
