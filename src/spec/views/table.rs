//! A `[[table]]` entry.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Axis, Filter, List, Scalar, Width};
use crate::spec::Literal;

/// The kind of table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TableKind {
    /// Scores or seconds, pivoted on any axes.
    #[default]
    Scores,
    /// The size and attribute types of each data set.
    Datasets,
    /// The values of the picked rows.
    Rows,
    /// The distances among the picked rows.
    Distances,
    /// Each method's mean rank over the data sets, and the Friedman test.
    Ranks,
    /// The Wilcoxon test of each pair of methods, with Holm's correction.
    Pairs,
}

/// A table of results.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Table {
    /// The stem of its file names.
    pub name: String,
    /// Its caption.
    #[serde(default)]
    pub title: String,
    /// The kind of table.
    #[serde(default)]
    pub kind: TableKind,
    /// The metrics to show, or `seconds`; by default all of the spec's.
    #[serde(default)]
    pub metric: List<String>,
    /// The results to select.
    #[serde(default, rename = "where")]
    pub filter: Filter,
    /// The row axes.
    #[serde(default)]
    pub rows: List<Axis>,
    /// The column axes.
    #[serde(default)]
    pub columns: List<Axis>,
    /// The axes to average over.
    #[serde(default)]
    pub mean_over: List<Axis>,
    /// Whether to add the mean over the data sets.
    #[serde(default)]
    pub mean: bool,
    /// Whether the best scores are bold; they are by default.
    pub bold: Option<bool>,
    /// Decimal places; 3 by default.
    #[schemars(range(max = 12))]
    pub digits: Option<usize>,
    /// Published values to show beside the measured ones.
    #[serde(default)]
    pub published: Vec<Published>,
    /// How far a score may be from a published value that it reproduces. By default, half a unit of
    /// that value's last decimal place.
    pub tolerance: Option<f64>,
    /// Parameters that get a column of the values that `best` selected.
    #[serde(default)]
    pub chosen: List<String>,
    /// Whether a method with `best` shows all its settings, not only the selected one, if `rows`,
    /// `columns` or `mean_over` names a parameter that `best` ranged over.
    #[serde(default)]
    pub sweep: bool,
    /// The width available to the LaTeX table: `"1 column"`, `"2 columns"`, or such as `"120 mm"`.
    pub width: Option<Width>,
    /// Rows of the data set, counted from 1.
    #[serde(default)]
    pub pick: Vec<usize>,
    /// The level of the significance tests; 0.05 by default.
    pub alpha: Option<f64>,
}

impl Table {
    /// Returns the axes along which `sweep` applies.
    pub(crate) fn list_sweep_axes(&self) -> Vec<Axis> {
        match self.sweep {
            true => [&self.rows[..], &self.columns, &self.mean_over].concat(),
            false => Vec::new(),
        }
    }
}

/// A published value and its coordinates in a table.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Published {
    /// The value; without one, its column is shown empty.
    pub value: Option<Literal>,
    /// Its coordinate on each axis.
    #[serde(flatten)]
    #[schemars(with = "BTreeMap<String, Scalar>")]
    pub at: BTreeMap<Axis, Scalar>,
}
