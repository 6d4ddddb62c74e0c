//! The axes that index scores, and the `where` filters on them.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;

use schemars::JsonSchema;
use serde::Deserialize;

/// A dimension along which scores vary.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(from = "String")]
#[schemars(with = "String")]
pub enum Axis {
    /// The data set's title.
    Dataset,
    /// The method's title.
    Method,
    /// The metric's name.
    Metric,
    /// The class that a score is restricted to.
    Group,
    /// The N of a metric such as `precision@N`.
    Depth,
    /// The label information that the cell used.
    LabelUse,
    /// A parameter of the spec.
    Parameter(String),
}

impl Axis {
    /// The axes that every experiment has.
    pub const FIXED: [Self; 6] = [
        Self::Dataset,
        Self::Method,
        Self::Metric,
        Self::Group,
        Self::Depth,
        Self::LabelUse,
    ];

    /// Its name in a spec.
    pub fn name(&self) -> &str {
        match self {
            Self::Dataset => "dataset",
            Self::Method => "method",
            Self::Metric => "metric",
            Self::Group => "group",
            Self::Depth => "depth",
            Self::LabelUse => "label_use",
            Self::Parameter(name) => name,
        }
    }

    /// Returns its plural, as in "a mean over data sets".
    pub fn format_plural(&self) -> String {
        match self {
            Self::Dataset => "data sets".into(),
            Self::Group => "classes".into(),
            Self::Method | Self::Metric | Self::Depth => format!("{}s", self.name()),
            Self::LabelUse | Self::Parameter(_) => self.name().into(),
        }
    }

    /// Returns its label in a column header or on a chart.
    pub fn heading(&self) -> &str {
        match self {
            Self::Dataset => "Data set",
            Self::Method => "Method",
            Self::Metric => "Metric",
            Self::Group => "Class",
            Self::Depth => "Number retrieved",
            Self::LabelUse => "Label use",
            Self::Parameter(name) => name,
        }
    }
}

impl From<String> for Axis {
    fn from(name: String) -> Self {
        let fixed = Self::FIXED.into_iter().find(|axis| axis.name() == name);
        // The prefix `param:` selects a parameter that has the name of a fixed axis.
        fixed
            .unwrap_or_else(|| Self::Parameter(name.strip_prefix("param:").unwrap_or(&name).into()))
    }
}

/// One value, or a list of them.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a name, or a list of names")]
pub enum List<T> {
    /// A list.
    Many(Vec<T>),
    /// A single value.
    One(T),
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::Many(values) => values,
            Self::One(value) => std::slice::from_ref(value),
        }
    }
}

/// A value on an axis.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a name, a number, true or false")]
pub enum Scalar {
    /// A boolean.
    Boolean(bool),
    /// A number.
    Number(f64),
    /// A string.
    Text(String),
}

impl Scalar {
    /// Returns whether `text` denotes this value; `1`, `1.0` and `1e0` are equal.
    pub fn matches_text(&self, text: &str) -> bool {
        match self {
            Self::Boolean(flag) => text.parse() == Ok(*flag),
            Self::Number(number) => text.parse() == Ok(*number),
            Self::Text(name) => name == text || is_family_of(name, text),
        }
    }
}

/// Returns whether `family` is a pattern such as `precision@N` that matches `metric`.
fn is_family_of(family: &str, metric: &str) -> bool {
    let stems = family.strip_suffix("@N").zip(metric.split_once('@'));
    stems.is_some_and(|(family, (stem, _))| family == stem)
}

impl fmt::Display for Scalar {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Boolean(flag) => flag.fmt(formatter),
            Self::Number(number) => number.fmt(formatter),
            Self::Text(name) => name.fmt(formatter),
        }
    }
}

/// A range of values on an axis, with exclusions.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Bounds {
    /// The inclusive minimum.
    pub from: Option<f64>,
    /// The inclusive maximum.
    pub to: Option<f64>,
    /// The values to exclude.
    pub not: List<Scalar>,
}

/// The values of one axis that a view selects.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a value, a list of values, or a table of `from`, `to` and `not`"
)]
pub enum Match {
    /// The listed values, in this order.
    Listed(List<Scalar>),
    /// The values within bounds.
    Within(Bounds),
}

impl Match {
    /// Creates a match of `names`.
    pub fn names<S: AsRef<str>>(names: &[S]) -> Self {
        let names = names.iter().map(|name| Scalar::Text(name.as_ref().into()));
        Self::Listed(List::Many(names.collect()))
    }

    /// Returns whether `text` is among the values.
    pub fn matches_value(&self, text: &str) -> bool {
        match self {
            Self::Listed(values) => values.iter().any(|value| value.matches_text(text)),
            Self::Within(Bounds { from, to, not }) => {
                let number = text.parse().unwrap_or(f64::NAN);
                from.is_none_or(|from| number >= from)
                    && to.is_none_or(|to| number <= to)
                    && !not.iter().any(|value| value.matches_text(text))
            }
        }
    }

    /// Returns every value that is named, whether included or excluded.
    pub fn list_named_values(&self) -> &[Scalar] {
        match self {
            Self::Listed(values) => values,
            Self::Within(bounds) => &bounds.not,
        }
    }
}

/// The values to select on each axis. An axis that is not named is not filtered.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Filter(#[schemars(with = "BTreeMap<String, Match>")] pub BTreeMap<Axis, Match>);

impl Filter {
    /// Returns whether the value `text` of `axis` passes the filter.
    pub fn matches_value(&self, axis: &Axis, text: &str) -> bool {
        self.0
            .get(axis)
            .is_none_or(|values| values.matches_value(text))
    }

    /// Returns whether the filter restricts `axis`.
    pub fn names(&self, axis: &Axis) -> bool {
        self.0.contains_key(axis)
    }

    /// The values that the filter lists for `axis`, in order.
    pub fn get_listed_values(&self, axis: &Axis) -> &[Scalar] {
        match self.0.get(axis) {
            Some(Match::Listed(values)) => values,
            _ => &[],
        }
    }

    /// Returns the filter with `axis` restricted to `names`, unless `names` is empty.
    pub fn with_names<S: AsRef<str>>(&self, axis: Axis, names: &[S]) -> Self {
        let mut filter = self.clone();
        if !names.is_empty() {
            filter.0.insert(axis, Match::names(names));
        }
        filter
    }
}
