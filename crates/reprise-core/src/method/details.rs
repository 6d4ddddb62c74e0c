//! Diagnostics that a method returns with its result.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Diagnostics of a run, for figures and notes. Every number is finite.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Details {
    /// Named scalars, such as the selected `dc`. A spec scores one as `reported.NAME`.
    pub values: BTreeMap<String, f64>,
    /// Curves keyed by the measured quantity, such as `silhouette`.
    pub curves: BTreeMap<String, Curve>,
    /// Messages for the user, such as that no cluster structure was found.
    pub notes: Vec<String>,
}

/// A quantity measured along an axis.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    /// The name of the independent variable, such as `k`.
    pub axis: String,
    /// The `(x, y)` points.
    pub points: Vec<(f64, f64)>,
}
