//! The mean silhouette width, as a metric.

use std::collections::HashSet;

use super::{ClusteringInput, Metric, MetricInfo, MetricResult, NoisePolicy};
use crate::distance::mean_silhouette;

#[derive(Default)]
pub(super) struct Silhouette;

impl Metric for Silhouette {
    type Input<'a> = ClusteringInput<'a>;

    const INFO: MetricInfo = MetricInfo {
        name: "silhouette",
        summary: "Mean silhouette width on the data set's distance, estimated from a sample above 50,000 rows; a singleton counts 0",
        needs_classes: false,
        ..MetricInfo::DEFAULT
    };

    fn compute(&self, input: &ClusteringInput<'_>) -> MetricResult {
        let (data, policy) = (input.data()?, input.noise_policy());
        let mut labels = input.collect_usable_labels()?;
        if policy == NoisePolicy::Cluster {
            let used_labels: HashSet<_> = labels.iter().copied().collect();
            let noise_label = (0..).map(Some).find(|label| !used_labels.contains(label));
            let noise_labels = labels.iter_mut().filter(|label| label.is_none());
            noise_labels.for_each(|label| *label = noise_label.flatten());
        }
        // A row without any value has no distances, and counts 0 unless noise is excluded.
        let scored_count = match policy {
            NoisePolicy::Exclude => labels.iter().flatten().count(),
            _ => data.rows(),
        };
        let mean = mean_silhouette(&*data.without_empty_rows().distance()?, &labels);
        Ok(mean.map(|mean| mean * (labels.len() as f64 / scored_count as f64)))
    }
}
