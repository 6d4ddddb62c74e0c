//! The number of clusters and the fraction of noise.

use std::collections::HashSet;

use super::{ClusteringInput, Direction, Metric, MetricInfo, MetricResult, ValueKind};

/// The name of the metric that is the fraction of rows in no cluster.
pub const NOISE: &str = "noise";

#[derive(Default)]
pub(super) struct ClusterCount;

impl Metric for ClusterCount {
    type Input<'a> = ClusteringInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "clusters",
        summary: "Number of clusters",
        direction: Direction::Both,
        value_kind: ValueKind::Count,
        needs_classes: false,
        ..MetricInfo::DEFAULT
    };

    fn compute(&self, input: &ClusteringInput<'_>) -> MetricResult {
        let clusters: HashSet<_> = input.labels().iter().flatten().collect();
        Ok(Some(clusters.len() as f64))
    }
}

#[derive(Default)]
pub(super) struct NoiseFraction;

impl Metric for NoiseFraction {
    type Input<'a> = ClusteringInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: NOISE,
        summary: "Fraction of rows that are in no cluster",
        direction: Direction::Lower,
        needs_classes: false,
        ..MetricInfo::DEFAULT
    };

    fn compute(&self, input: &ClusteringInput<'_>) -> MetricResult {
        Ok(Some(input.compute_noise_fraction()))
    }
}
