//! A `[[claim]]` entry.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Axis, Filter, List};
use crate::results::DatasetRecord;
use crate::spec::Literal;

/// How a claim is tested.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ClaimKind {
    /// Each result is the stated value.
    #[default]
    Value,
    /// Each result is the stated value or more.
    AtLeast,
    /// Each result is the stated value or less.
    AtMost,
    /// Each result is above all its rivals.
    Higher,
    /// Each result is below all its rivals.
    Lower,
    /// The method has a better mean rank over the data sets than all its rivals.
    RanksFirst,
    /// The result does not change along an axis.
    Constant,
    /// The result never falls along an axis, and ends higher than it began.
    Rises,
    /// The result never rises along an axis, and ends lower than it began.
    Falls,
    /// Of the picked rows, `pair` are the closest two.
    Closest,
    /// The rows in `pair` share a class.
    SameClass,
}

/// A property of the data, independent of the methods.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    /// The number of data sets.
    Datasets,
    /// Rows or images.
    Rows,
    /// Columns of any type.
    Attributes,
    /// Numeric columns.
    Numeric,
    /// Ordinal columns.
    Ordinal,
    /// Categorical columns.
    Categorical,
    /// Classes.
    Classes,
    /// Rows that lack a value.
    IncompleteRows,
}

impl Fact {
    /// Returns its value for `dataset`.
    pub fn get_value(self, dataset: &DatasetRecord) -> usize {
        match self {
            Self::Datasets => 1,
            Self::Rows => dataset.rows,
            Self::Attributes => dataset.numeric + dataset.ordinal + dataset.categorical,
            Self::Numeric => dataset.numeric,
            Self::Ordinal => dataset.ordinal,
            Self::Categorical => dataset.categorical,
            Self::Classes => dataset.classes.len(),
            Self::IncompleteRows => dataset.incomplete_rows,
        }
    }
}

/// A statement to be given a verdict.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    /// The statement.
    pub text: String,
    /// Its location in the publication.
    #[serde(default)]
    pub source: String,
    /// How it is tested.
    #[serde(default)]
    pub kind: ClaimKind,
    /// The metrics that it refers to, or `seconds`.
    #[serde(default)]
    pub metric: List<String>,
    /// The property of the data that it refers to, instead of a metric.
    pub fact: Option<Fact>,
    /// The results that it refers to.
    #[serde(default, rename = "where")]
    pub filter: Filter,
    /// The rivals: `where` with these axes replaced. By default, every other method.
    #[serde(default)]
    pub than: Filter,
    /// The axes to average over before the test.
    #[serde(default)]
    pub mean_over: List<Axis>,
    /// The axis along which the result is constant, rises or falls.
    pub along: Option<Axis>,
    /// The axes whose values are alternative readings of the publication. The claim is tested under
    /// each, and is not reproduced only if none supports it.
    #[serde(default)]
    pub readings: List<Axis>,
    /// Whether a method with `best` supplies all its settings, not only the selected one, if
    /// `along`, `readings` or `mean_over` names a parameter that `best` ranged over.
    #[serde(default)]
    pub sweep: bool,
    /// The published value.
    pub published: Option<Literal>,
    /// A value that the spec chooses, if none is published.
    pub target: Option<Literal>,
    /// How far a result may deviate while the claim holds. By default, half a unit of the stated
    /// value's last decimal place; 0 for a whole number, and for a `target` that is a bound.
    pub tolerance: Option<f64>,
    /// The minimum lead over the rivals.
    #[serde(default)]
    pub margin: f64,
    /// Whether scores are adjusted for noise before they are compared; true by default. Set it to
    /// false for a claim about the rows that a filter retains.
    pub adjust_for_noise: Option<bool>,
    /// Rows of the data set, counted from 1.
    #[serde(default)]
    pub pick: Vec<usize>,
    /// Two of the picked rows.
    pub pair: Option<[usize; 2]>,
    /// The assumptions under which it is tested.
    #[serde(default)]
    pub assumes: String,
    /// The reason why it cannot be tested. The measured value is still shown, if the claim names a
    /// metric.
    pub untestable: Option<String>,
}

impl Claim {
    /// Returns the axes along which `sweep` applies.
    pub(crate) fn list_sweep_axes(&self) -> Vec<Axis> {
        match self.sweep {
            true => [self.along.as_slice(), &self.readings, &self.mean_over].concat(),
            false => Vec::new(),
        }
    }

    /// Returns `published` or `target`, whichever is set.
    pub fn get_stated_value(&self) -> Option<&Literal> {
        self.published.as_ref().or(self.target.as_ref())
    }

    /// Returns `tolerance`, or its default.
    pub fn resolve_tolerance(&self) -> f64 {
        // A bound that the spec chose is not a rounded measurement.
        let is_exact_bound = self.target.is_some() && self.kind != ClaimKind::Value;
        let rounded_value = self.get_stated_value().filter(|_| !is_exact_bound);
        (self.tolerance)
            .unwrap_or_else(|| rounded_value.map_or(0.0, Literal::compute_rounding_error))
    }
}
