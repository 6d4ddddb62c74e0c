//! The trait that a metric implements, and its metadata.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::input::MetricInput;
use crate::method::MethodError;

/// The kind of experiment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Task {
    /// Group the rows.
    #[default]
    Clustering,
    /// Rank the database for each query.
    Retrieval,
}

impl Task {
    /// Every task.
    pub const ALL: [Self; 2] = [Self::Clustering, Self::Retrieval];
}

impl fmt::Display for Task {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Clustering => "clustering",
            Self::Retrieval => "retrieval",
        })
    }
}

/// The direction in which a metric improves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    /// Larger values are better.
    Higher,
    /// Smaller values are better.
    Lower,
    /// Neither direction is better.
    #[default]
    Both,
}

impl Direction {
    /// Returns the factor that makes larger values better, if a direction is better.
    pub fn to_sign(self) -> Option<f64> {
        match self {
            Self::Higher => Some(1.0),
            Self::Lower => Some(-1.0),
            Self::Both => None,
        }
    }
}

/// The range of a metric's values, which decides how reports format them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ValueKind {
    /// Within [-1, 1]: shown to three decimal places, on an axis that all panels share.
    #[default]
    Bounded,
    /// A count: shown to at most one decimal place.
    Count,
    /// Of any magnitude: shown to three significant digits.
    Unbounded,
}

/// A metric's metadata. Set the fields that differ from [`MetricInfo::DEFAULT`].
#[derive(Clone, Copy, Debug)]
pub struct MetricInfo {
    /// Its name in specs; or a pattern such as `precision@N`, see [`Metric::from_name`].
    pub name: &'static str,
    /// A one-line description.
    pub summary: &'static str,
    /// The direction in which it improves.
    pub direction: Direction,
    /// The range of its values.
    pub value_kind: ValueKind,
    /// Whether it reads the true classes. If so, `best` by this metric has the label use `tuned`.
    pub needs_classes: bool,
    /// Whether it reads [`TestPredictions`](super::TestPredictions).
    pub needs_test_set: bool,
    /// The metrics that are added to any spec that scores this one.
    pub companions: &'static [&'static str],
}

impl MetricInfo {
    /// A bounded metric that needs the classes, and for which higher is better.
    pub const DEFAULT: Self = Self {
        name: "",
        summary: "",
        direction: Direction::Higher,
        value_kind: ValueKind::Bounded,
        needs_classes: true,
        needs_test_set: false,
        companions: &[],
    };
}

/// A metric's value, or `None` where it is undefined. `None` and [`MethodError::Unsuited`] give
/// the status `skipped`.
pub type MetricResult = Result<Option<f64>, MethodError>;

/// A score of a method's output.
///
/// ```
/// use reprise_core::metrics::{ClusteringInput, Metric, MetricInfo, MetricResult};
///
/// #[derive(Default)]
/// struct Youden;
///
/// impl Metric for Youden {
///     type Input<'a> = ClusteringInput<'a>;
///
///     const INFO: MetricInfo = MetricInfo {
///         name: "youden",
///         summary: "r_true minus r_false",
///         ..MetricInfo::DEFAULT
///     };
///
///     fn compute(&self, input: &ClusteringInput<'_>) -> MetricResult {
///         let table = input.contingency()?;
///         Ok(table.r_true().zip(table.r_false()).map(|(hits, errors)| hits - errors))
///     }
/// }
///
/// let input = ClusteringInput::new(&[Some(4), Some(4), Some(2)], Some(&[0, 0, 1]));
/// assert_eq!(Youden.compute(&input), Ok(Some(1.0)));
/// ```
pub trait Metric: Default + Send + Sync + 'static {
    /// What it scores, which decides its task: [`ClusteringInput`](super::ClusteringInput),
    /// [`SearchInput`](super::SearchInput) or [`Details`](crate::method::Details).
    type Input<'a>: MetricInput<'a>;

    /// Its metadata.
    const INFO: MetricInfo;

    /// Returns the metric if `name` refers to it. Override this to parse an argument from `name`.
    fn from_name(name: &str) -> Option<Self> {
        (name == Self::INFO.name).then(Self::default)
    }

    /// Computes the value. The result must depend on `input` alone.
    fn compute(&self, input: &Self::Input<'_>) -> MetricResult;
}
