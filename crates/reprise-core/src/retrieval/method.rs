//! The interface of retrieval methods: inputs, queries, rankings and registry entries.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{RankingTail, StageCache};
use crate::matrix::Matrix;
use crate::method::{
    Details, Method, MethodError, Parameters, Seed, Signature, Stages, configure, validate,
};

/// The database as a retrieval method sees it, without labels.
pub struct Input {
    /// One row of finite numbers for each image.
    pub features: Arc<Matrix>,
    /// Intermediate results shared by all cells on this input.
    pub stages: Stages,
    /// Optional persistent storage for expensive stages.
    pub stage_cache: Option<Box<dyn StageCache>>,
}

impl Input {
    /// Creates an input from `features`, with no persistent cache.
    pub fn new(features: impl Into<Arc<Matrix>>) -> Self {
        Self {
            features: features.into(),
            stages: Stages::default(),
            stage_cache: None,
        }
    }
}

/// A retrieval method. Implement [`index`](Self::index) and call [`fit`](Self::fit).
pub trait Retriever: Method {
    /// Validates the parameters and the features, then builds the index that answers queries.
    fn fit(&self, input: &Input, seed: Seed) -> Result<Box<dyn Index>, MethodError>
    where
        Self: Serialize,
    {
        validate(self)?;
        fit_validated(self, input, seed)
    }

    /// The algorithm behind [`fit`](Self::fit), which does all query-independent work. It may
    /// assume valid parameters, at least one image and one column, and finite features.
    ///
    /// The deprecation warns callers only; implementing it raises no warning.
    #[deprecated = "implement `index`, but call `fit`, which validates the parameters and features"]
    fn index(&self, input: &Input, seed: Seed) -> Result<Box<dyn Index>, MethodError>;

    /// Returns the simulated user's settings, if the method uses relevance feedback.
    fn feedback(&self) -> Option<Feedback> {
        None
    }
}

/// A fitted database that answers queries.
pub trait Index: Send + Sync {
    /// Ranks every image for `query`. `marks` is the only relevance information available.
    fn rank(&self, query: Query<'_>, marks: &[Mark]) -> Ranking;

    /// Returns the rows in the query's cluster, if the method clusters the database.
    fn cluster_of(&self, _query: Query<'_>) -> Option<Vec<u32>> {
        None
    }

    /// Returns diagnostics from fitting.
    fn details(&self) -> Details {
        Details::default()
    }
}

/// The query image.
#[derive(Clone, Copy, Debug)]
pub enum Query<'a> {
    /// An image of the database, by row.
    Member(usize),
    /// The features of an image outside the database.
    Outside(&'a [f64]),
}

/// A relevance judgement on one image.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    /// The image's row.
    pub image: u32,
    /// Whether the image is relevant to the query.
    pub relevant: bool,
}

/// Every image of the database, best first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ranking {
    /// The images' rows.
    pub order: Vec<u32>,
    /// The score at each position of `order`; higher is better.
    pub scores: Vec<f64>,
}

/// The amount of feedback that a simulated user gives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Feedback {
    /// The images marked in each round.
    pub marks: Marks,
    /// The number of rounds of marking and re-ranking.
    pub rounds: usize,
}

/// The images marked in one round.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a number of marks, or \"cluster\"")]
pub enum Marks {
    /// This many of the first results not yet seen.
    First(usize),
    /// The query's whole cluster.
    Cluster(WholeCluster),
}

/// The word `"cluster"`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum WholeCluster {
    /// The query's whole cluster.
    Cluster,
}

/// The results of a retrieval method on an experiment's queries.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Retrieved {
    /// One search for each query.
    pub searches: Vec<Search>,
    /// The method's diagnostics.
    pub details: Details,
    /// The rest of each search's ranking if the rankings are truncated, and otherwise empty.
    #[serde(default)]
    pub tails: Vec<RankingTail>,
}

/// The final state of one search.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Search {
    /// The query's row.
    pub query: u32,
    /// The last ranking's rows, best first.
    pub ranking: Vec<u32>,
    /// The rows marked in all rounds.
    pub marked: Vec<u32>,
}

type FitResult = Result<Box<dyn Index>, MethodError>;

/// Checks the features of `input`, then indexes them with a `method` whose parameters are valid.
fn fit_validated<M: Retriever>(method: &M, input: &Input, seed: Seed) -> FitResult {
    let (values, column_count) = (input.features.values(), input.features.columns());
    if values.is_empty() {
        return Err(MethodError::Failed(format!(
            "the feature matrix is {} × {column_count}; it needs at least one image and one column",
            input.features.rows()
        )));
    }
    if let Some(position) = values.iter().position(|value| !value.is_finite()) {
        return Err(MethodError::Failed(format!(
            "the feature at row {}, column {} is {}; features must be finite",
            position / column_count + 1,
            position % column_count + 1,
            values[position]
        )));
    }
    #[expect(deprecated, reason = "this is the validated call")]
    method.index(input, seed)
}

/// A type-erased retrieval method, which a registry selects by name at run time.
#[derive(Clone, Copy)]
pub struct Entry {
    /// Its name and parameters.
    pub signature: Signature,
    /// [`Retriever::fit`] with the given parameters.
    pub fit: fn(&Parameters, &Input, Seed) -> FitResult,
    /// [`Retriever::feedback`] with valid parameters; also `None` if no image would be marked.
    pub feedback: fn(&Parameters) -> Option<Feedback>,
}

impl Entry {
    /// Creates the entry for the method `M`.
    pub const fn new<M: Retriever>() -> Self {
        Self {
            signature: Signature::new::<M>(),
            fit: |parameters, input, seed| {
                let method = configure::<M>(parameters).map_err(MethodError::Failed)?;
                fit_validated(&method, input, seed)
            },
            feedback: |parameters| {
                let feedback = configure::<M>(parameters).ok()?.feedback()?;
                (feedback.rounds > 0 && feedback.marks != Marks::First(0)).then_some(feedback)
            },
        }
    }
}
