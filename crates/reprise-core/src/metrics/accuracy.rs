//! Clustering accuracy.

use super::contingency::compute_ratio;
use super::matching::compute_max_weight;
use super::{ClusteringInput, Contingency, Metric, MetricInfo, MetricResult};

#[derive(Default)]
pub(super) struct Accuracy;

impl Metric for Accuracy {
    type Input<'a> = ClusteringInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "accuracy",
        summary: "Fraction of rows that are correct under the best one-to-one matching of clusters to classes; noise is wrong",
        ..MetricInfo::DEFAULT
    };

    fn compute(&self, input: &ClusteringInput<'_>) -> MetricResult {
        Ok(input.contingency()?.accuracy())
    }
}

impl Contingency {
    /// The fraction of rows that are correct under the best matching of clusters to classes.
    pub fn accuracy(&self) -> Option<f64> {
        let correct_count = compute_max_weight(&self.cells, self.class_sizes.len());
        compute_ratio(correct_count.into(), self.row_count.into())
    }
}
