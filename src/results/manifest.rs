//! `manifest.toml`: the spec, data, program and machine of a run.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{MetricRecord, NoiseAdjustment};
use crate::metrics::{NoisePolicy, Task};

/// The version of the result files' format.
pub const FORMAT: u32 = 3;

/// The provenance of a result directory.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// The version of the result files' format.
    pub format: u32,
    /// The version of the program that ran the cells.
    pub program: String,
    /// The experiment's name.
    pub name: String,
    /// Its heading in reports.
    pub title: String,
    /// The spec's description; may be empty.
    pub description: String,
    /// The kind of experiment.
    pub task: Task,
    /// The metrics, in the spec's order.
    pub metrics: Vec<String>,
    /// How noise rows were scored.
    #[serde(default)]
    pub noise_policy: NoisePolicy,
    /// Whether each cell ran alone and uncached, so that times can be compared.
    pub timed_alone: bool,
    /// The differences between this run and its spec (`--only`, `--set`, missing data); empty for a
    /// full run.
    pub departures: Vec<String>,
    /// The `[dataset, method]` pairs of the spec that did not run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<[String; 2]>,
    /// The spec as TOML, with `--set` applied. Tables, figures and claims are read from it.
    pub spec: String,
    /// The machine that ran the cells.
    pub machine: Machine,
    /// The data sets, in the spec's order.
    pub datasets: Vec<DatasetRecord>,
    /// The methods, in the spec's order.
    pub methods: Vec<MethodRecord>,
    /// The properties of each of `metrics`.
    #[serde(default)]
    pub metric_records: BTreeMap<String, MetricRecord>,
    /// One record for each cell of `scores.csv` or `sweep.csv` that has noise rows. Only format 2
    /// stores them in `manifest.toml`; [`Results::read`](super::Results::read) supplies the others.
    #[serde(default, skip_serializing)]
    pub noise_adjustments: Vec<NoiseAdjustment>,
    /// The SHA-256 of each CSV file of rows, without carriage returns, by file name. It is
    /// the last table, so that a truncated manifest lacks it. Format 1 has none.
    #[serde(default)]
    pub checksums: BTreeMap<String, String>,
}

/// The hardware of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    /// The operating system and architecture.
    pub platform: String,
    /// The processor's model.
    pub processor: String,
    /// The number of threads.
    pub threads: usize,
}

/// The properties of a data set at the time of the run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DatasetRecord {
    /// Its name in the result files.
    pub title: String,
    /// Its name in the catalogue, or in the spec.
    pub name: String,
    /// The SHA-256 of its unlabelled content.
    pub checksum: String,
    /// The attribution, for catalogue data.
    pub credit: String,
    /// The number of rows or images.
    pub rows: usize,
    /// The number of numeric columns.
    pub numeric: usize,
    /// The number of ordinal columns.
    pub ordinal: usize,
    /// The number of categorical columns.
    pub categorical: usize,
    /// The number of rows with a missing value.
    pub incomplete_rows: usize,
    /// The names of the classes; empty without labels.
    pub classes: Vec<String>,
    /// Notes on the rows that the methods or the scores exclude.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub caveats: Vec<String>,
}

/// A method as configured in the spec.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MethodRecord {
    /// Its name in the result files.
    pub title: String,
    /// Its name in the registry.
    pub name: String,
    /// Whether the implementation reconstructs steps that the publication does not specify.
    pub reconstruction: bool,
    /// The metric that selected the best setting of a sweep.
    pub best: Option<String>,
    /// The parameters of that sweep.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub best_over: Option<Vec<String>>,
}
