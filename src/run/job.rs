//! Jobs, cells and their results. All are serialisable, to pass between processes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::command::FileSnapshot;
use crate::method::{MethodError, Parameters, Seed};
use crate::metrics::Task;
use crate::results::{Output, Status};
use crate::spec::SerializedParameters;

/// Cells of one method on one representation of one data set, which can share stages.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub task: Task,
    /// The method's name in the registry.
    pub method: String,
    /// The id of the data set.
    pub data_id: String,
    /// The id of the test images.
    pub test_data_id: Option<String>,
    pub representation: Parameters,
    /// The maximum number of queries, in retrieval.
    pub max_queries: usize,
    /// The timeout of each cell.
    pub timeout: Option<Duration>,
    pub cells: Vec<Cell>,
}

/// One setting with one seed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Cell {
    /// The index in the plan of the first scoring that needs its output.
    pub index: usize,
    /// The method's stage.
    pub method: Step,
    /// The classifier's stage, where `recognition` is scored.
    pub network: Option<Box<Step>>,
}

/// A stage of a cell that has its own cache entry.
#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    pub parameters: SerializedParameters,
    pub seed: Seed,
    /// A checksum of everything that determines the result, except the executable.
    pub key: String,
    /// False if the step bypasses the cache.
    pub is_cacheable: bool,
    /// The files that must be unchanged after the step for `key` to describe its result.
    pub dependencies: Option<FileSnapshot>,
}

impl Cell {
    pub fn iter_steps(&self) -> impl Iterator<Item = &Step> {
        std::iter::once(&self.method).chain(self.network.as_deref())
    }
}

impl Job {
    /// Returns a copy of this job with `cells` in place of its own.
    pub fn with_cells(&self, cells: Vec<Cell>) -> Self {
        Self {
            method: self.method.clone(),
            data_id: self.data_id.clone(),
            test_data_id: self.test_data_id.clone(),
            representation: self.representation.clone(),
            cells,
            ..*self
        }
    }
}

/// The result of a cell before scoring.
#[derive(Clone, Serialize, Deserialize)]
pub struct CellResult {
    pub output: Output,
    /// The method's running time, shared stages included.
    pub seconds: f64,
    /// The cluster that the classifier predicted for each test image.
    pub predicted: Option<Result<Vec<u32>, Failure>>,
    pub was_cached: bool,
}

/// The status and message of a cell or score that has no value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub status: Status,
    pub reason: String,
}

/// The result or the failure of a cell.
pub type Outcome = Result<CellResult, Failure>;

impl Failure {
    pub fn failed(reason: impl ToString) -> Self {
        Self {
            status: Status::Failed,
            reason: reason.to_string(),
        }
    }

    pub fn skipped(reason: impl ToString) -> Self {
        Self {
            status: Status::Skipped,
            reason: reason.to_string(),
        }
    }
}

impl From<MethodError> for Failure {
    fn from(error: MethodError) -> Self {
        match error {
            MethodError::Unsuited(reason) => Self::skipped(reason),
            MethodError::Failed(reason) => Self::failed(reason),
        }
    }
}
