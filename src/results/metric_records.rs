//! The manifest's records of metrics, which let a report be rendered without the registry.

use std::collections::BTreeMap;

use arcstr::ArcStr;
use serde::{Deserialize, Deserializer, Serialize};

use super::{CellId, SIGNIFICANT_DIGITS};
use crate::metrics::{ClusteringInput, Direction, InputKind, MetricInfo, NamedMetric, ValueKind};
use crate::text::round_to_significant_digits;

/// The properties of a metric that reports depend on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MetricRecord {
    /// The direction in which it improves.
    pub direction: Direction,
    /// The range of its values.
    pub value_kind: ValueKind,
}

impl From<MetricInfo> for MetricRecord {
    fn from(info: MetricInfo) -> Self {
        Self {
            direction: info.direction,
            value_kind: info.value_kind,
        }
    }
}

/// The scores with which a cell that has noise rows is compared with other cells.
///
/// An adjusted score is the worse of the stored score and the score of
/// [`ClusteringInput::distribute_noise`], so dropping a row is never better than guessing for it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct NoiseAdjustment {
    /// The cell.
    #[serde(flatten)]
    pub cell: CellId,
    /// The fraction of rows that are noise.
    pub noise_fraction: f64,
    /// The metric and the adjusted value of each score that differs from the one in `scores.csv`.
    #[serde(default, deserialize_with = "deserialize_map_entries")]
    pub scores: Vec<(ArcStr, f64)>,
}

fn deserialize_map_entries<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<(ArcStr, f64)>, D::Error> {
    BTreeMap::deserialize(deserializer).map(Vec::from_iter)
}

impl NoiseAdjustment {
    /// Returns the adjusted value of `metric`, if it differs from the stored one.
    pub fn get_score(&self, metric: &str) -> Option<f64> {
        let mut scores = self.scores.iter();
        scores.find_map(|(name, value)| (name == metric).then_some(*value))
    }

    /// Adjusts the `scores` of `cell`, whose clustering is `input`; `None` if it has no noise.
    /// `evaluate` computes a metric.
    pub(crate) fn compute<'m>(
        cell: &CellId,
        input: &ClusteringInput<'_>,
        scores: impl Iterator<Item = (&'m NamedMetric, f64)>,
        mut evaluate: impl FnMut(&NamedMetric, &ClusteringInput<'_>) -> Option<f64>,
    ) -> Option<Self> {
        let noise_fraction = Some(input.compute_noise_fraction()).filter(|&it| it > 0.0)?;
        let labels = input.distribute_noise();
        let complete_input = input.with_labels(&labels);
        let adjust_score = |(metric, value): (&NamedMetric, f64)| {
            (metric.input_kind == InputKind::Clustering).then_some(())?;
            let sign = metric.info.direction.to_sign()?;
            let adjusted =
                round_to_significant_digits(evaluate(metric, &complete_input)?, SIGNIFICANT_DIGITS);
            let is_worse = adjusted.is_finite() && sign * adjusted < sign * value;
            is_worse.then(|| (ArcStr::from(&metric.name), adjusted))
        };
        Some(Self {
            cell: cell.clone(),
            noise_fraction: round_to_significant_digits(noise_fraction, SIGNIFICANT_DIGITS),
            scores: scores.filter_map(adjust_score).collect(),
        })
    }
}
