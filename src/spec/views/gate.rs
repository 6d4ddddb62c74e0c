//! The `[gate]` entry of a spec.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Scalar;
use crate::metrics::Direction;

/// How far `reprise check` lets a score deviate from its baseline.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Gate {
    /// The largest change that passes.
    pub tolerance: f64,
    /// The direction in which any change passes. Here `higher` and `lower` apply only to metrics
    /// that have no better direction; the others may improve.
    pub direction: AllowedDirection,
    /// Whether the scores of single classes are gated too.
    pub groups: bool,
    /// Overrides for a metric, or for a pattern such as `precision@N`.
    pub metric: BTreeMap<String, Rule>,
    /// The direction in which each of the spec's metrics improves.
    #[serde(skip)]
    pub(crate) metric_directions: BTreeMap<String, Direction>,
}

/// The gate's settings for one metric.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    /// The largest change that passes.
    pub tolerance: Option<f64>,
    /// The direction in which any change passes.
    pub direction: Option<AllowedDirection>,
}

/// The direction in which a score may change by any amount.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AllowedDirection {
    /// Neither: a change in either direction fails.
    Both,
    /// The metric's better direction, if it has one.
    Better,
    /// Increases.
    Higher,
    /// Decreases.
    Lower,
}

impl Default for Gate {
    fn default() -> Self {
        Self {
            tolerance: 0.001,
            direction: AllowedDirection::Both,
            groups: false,
            metric: BTreeMap::new(),
            metric_directions: BTreeMap::new(),
        }
    }
}

impl Gate {
    /// Returns whether `metric` may change by `change`.
    pub(crate) fn allows_change(&self, metric: &str, change: f64) -> bool {
        let find_pattern_rule = || {
            let mut rules = self.metric.iter();
            rules.find_map(|(name, rule)| {
                Scalar::Text(name.clone())
                    .matches_text(metric)
                    .then_some(rule)
            })
        };
        let rule = self.metric.get(metric).or_else(find_pattern_rule);
        let tolerance = rule.and_then(|rule| rule.tolerance);
        let better = self
            .metric_directions
            .get(metric)
            .copied()
            .unwrap_or_default();
        let rule_direction = rule.and_then(|rule| rule.direction);
        let allowed_direction = match rule_direction.unwrap_or(self.direction) {
            AllowedDirection::Both => Direction::Both,
            AllowedDirection::Better => better,
            // A gate-wide direction must not allow any metric to get worse.
            _ if rule_direction.is_none() && better != Direction::Both => better,
            AllowedDirection::Higher => Direction::Higher,
            AllowedDirection::Lower => Direction::Lower,
        };
        let loss = match allowed_direction {
            Direction::Higher => -change,
            Direction::Lower => change,
            Direction::Both => change.abs(),
        };
        // The epsilon lets a change of exactly the tolerance pass despite binary rounding.
        loss <= tolerance.unwrap_or(self.tolerance) + 1e-12
    }
}
