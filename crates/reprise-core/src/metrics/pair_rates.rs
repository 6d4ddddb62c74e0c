//! The true-positive and false-positive rates over pairs of rows.

use super::contingency::compute_ratio;
use super::{ClusteringInput, Contingency, Direction, Metric, MetricInfo, MetricResult, NOISE};

#[derive(Default)]
pub(super) struct TruePairRate;

impl Metric for TruePairRate {
    type Input<'a> = ClusteringInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "r_true",
        summary: "Fraction of same-class pairs that are in one cluster",
        ..MetricInfo::DEFAULT
    };

    fn compute(&self, input: &ClusteringInput<'_>) -> MetricResult {
        Ok(input.contingency()?.r_true())
    }
}

#[derive(Default)]
pub(super) struct FalsePairRate;

impl Metric for FalsePairRate {
    type Input<'a> = ClusteringInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "r_false",
        summary: "Fraction of different-class pairs that are in one cluster",
        direction: Direction::Lower,
        companions: &[NOISE],
        ..MetricInfo::DEFAULT
    };

    fn compute(&self, input: &ClusteringInput<'_>) -> MetricResult {
        Ok(input.contingency()?.r_false())
    }
}

impl Contingency {
    /// The fraction of same-class pairs that are in one cluster.
    pub fn r_true(&self) -> Option<f64> {
        let pairs = self.compute_block_sizes()?.count_pairs();
        compute_ratio(pairs.same_both, pairs.same_class)
    }

    /// The fraction of different-class pairs that are in one cluster.
    pub fn r_false(&self) -> Option<f64> {
        let pairs = self.compute_block_sizes()?.count_pairs();
        compute_ratio(
            pairs.same_cluster - pairs.same_both,
            pairs.total - pairs.same_class,
        )
    }
}
