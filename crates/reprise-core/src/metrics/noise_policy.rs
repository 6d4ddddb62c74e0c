//! How the rows that a method leaves in no cluster are scored.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How noise rows count in the metrics that have no rule of their own for them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum NoisePolicy {
    /// Each noise row is a cluster of its own.
    #[default]
    Singletons,
    /// All noise rows form one cluster, as when scikit-learn scores the label -1.
    Cluster,
    /// Noise rows are left out.
    Exclude,
}

impl NoisePolicy {
    /// Returns the rows of each cluster under this policy, in ascending order.
    pub(super) fn group_rows(self, labels: &[Option<u32>]) -> Vec<Vec<usize>> {
        let mut rows = Vec::from_iter(0..labels.len());
        rows.retain(|&row| labels[row].is_some() || self != Self::Exclude);
        rows.sort_by_key(|&row| labels[row]);
        let is_same_cluster = |&a: &usize, &b: &usize| {
            labels[a] == labels[b] && (labels[a].is_some() || self == Self::Cluster)
        };
        rows.chunk_by(is_same_cluster).map(Vec::from).collect()
    }
}

impl fmt::Display for NoisePolicy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Singletons => "singletons",
            Self::Cluster => "cluster",
            Self::Exclude => "exclude",
        })
    }
}
