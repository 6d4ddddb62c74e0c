//! Parses and validates a TOML spec.

mod assignment;
mod data_checks;
mod data_sweep;
mod datasets;
mod document;
mod error;
mod file_glob;
mod grid;
mod header;
mod labellings;
mod literal;
mod load;
mod methods;
mod metrics;
mod overrides;
mod reference;
mod schema;
mod selection;
mod serialized_parameters;
mod stage_keys;
mod sweep;
pub mod views;

pub use assignment::Assignment;
pub use header::{Slurm, TimeLimit};
pub use literal::Literal;
pub use load::find_specs;
pub use overrides::require_applied;
pub use schema::build_json_schema;
pub use selection::Selection;
pub use serialized_parameters::SerializedParameters;
pub use stage_keys::StageKeys;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::data::Request;
use crate::method::Parameters;
use crate::metrics::{NamedMetric, NoisePolicy, Task};
use crate::registry::Entry;
use data_sweep::DataSweep;
use views::{Outline, Views};

/// The maximum number of cells in one spec.
const MAX_CELLS: usize = 1_000_000;

/// The value of `k` that stands for the data set's number of classes.
pub const K_CLASSES: &str = "classes";

/// A spec in which every name, value and combination has been validated.
pub struct Experiment {
    /// The spec's file.
    pub path: PathBuf,
    /// Its TOML, with `--set` applied.
    pub text: String,
    /// The `--set` arguments that changed it.
    pub overrides: Vec<String>,
    /// The name of its result directory.
    pub name: String,
    /// Its heading in reports.
    pub title: String,
    /// Its description.
    pub description: String,
    /// The kind of experiment.
    pub task: Task,
    /// The number of repeats, for settings that draw random numbers.
    pub seeds: u32,
    /// The metrics to compute.
    pub metrics: Vec<NamedMetric>,
    /// The `[[metric]]` entries, each of which is in `metrics`.
    pub(crate) metric_commands: Vec<MetricCommand>,
    /// How noise rows are scored.
    pub noise_policy: NoisePolicy,
    /// Whether cells run alone and uncached, so that their times can be compared.
    pub timing: bool,
    /// The maximum number of queries in a retrieval experiment.
    pub queries: usize,
    /// Whether a retrieval experiment scores each class as well as the whole.
    pub per_class: bool,
    /// The resources to request from SLURM.
    pub slurm: Slurm,
    /// The data sets.
    pub datasets: Vec<DatasetSpec>,
    /// The methods.
    pub methods: Vec<MethodSpec>,
    /// The tables, figures, claims and gate.
    pub views: Views,
}

/// A data set of an experiment. One `[[dataset]]` entry can expand to several.
pub struct DatasetSpec {
    /// Its name in results.
    pub title: String,
    /// The source and its reading options.
    pub request: Request,
    /// The images on which `recognition` is scored.
    pub test: Option<Request>,
    /// The same rows under further reference labellings; each score is the best over all of them.
    pub(crate) other_labellings: Vec<Request>,
    pub(crate) sweep: Arc<DataSweep>,
    /// The names that select it together with others: its title without the labelling, and the
    /// `title`, `suite` or `name` of its entry.
    pub(crate) group_names: Vec<String>,
    /// The index of its `[[dataset]]` entry in the spec.
    pub(crate) entry_index: usize,
    /// The index of the first data set that differs from it in its labelling at most.
    pub(crate) source_index: usize,
}

impl DatasetSpec {
    /// Iterates over the request of each reference labelling.
    pub(crate) fn iter_requests(&self) -> impl Iterator<Item = &Request> {
        std::iter::once(&self.request).chain(&self.other_labellings)
    }

    /// Returns notes on what its several labellings or copies mean for the results.
    pub(crate) fn list_caveats(&self) -> Vec<String> {
        let (labelling_count, copy_count) =
            (self.iter_requests().count(), self.sweep.count_copies());
        let labellings = (labelling_count > 1)
            .then(|| format!("each score is the best over {labelling_count} reference labellings"));
        let copies = (copy_count > 1).then(|| {
            format!("its size and classes are those of the first of {copy_count} swept or replicated copies")
        });
        labellings.into_iter().chain(copies).collect()
    }
}

/// A `[[method]]`.
pub struct MethodSpec {
    /// Its name in results.
    pub title: String,
    /// The method's registry entry.
    pub entry: Entry,
    /// The metric that selects the sweep's best setting.
    pub best: Option<NamedMetric>,
    /// The time limit of one cell.
    pub timeout: Option<TimeLimit>,
    /// Its settings on each of the experiment's data sets; none where it does not run.
    pub settings: Vec<Vec<Setting>>,
}

/// A `[[metric]]`.
pub(crate) struct MetricCommand {
    pub metric: NamedMetric,
    /// The program, as the parameters of a `command`.
    pub parameters: Parameters,
}

/// One point of a sweep.
#[derive(Clone)]
pub struct Setting {
    /// The keys that the spec gives, as the `params` column shows them.
    pub params: String,
    /// The method's parameters, defaults included.
    pub method: SerializedParameters,
    /// The representation's parameters, defaults included.
    pub representation: SerializedParameters,
    /// The classifier's settings, where `recognition` is scored.
    pub network: Option<SerializedParameters>,
    /// Whether the method draws random numbers.
    pub is_random: bool,
    /// The index of the data set's variant.
    pub(crate) variant_index: usize,
    /// The number of independent draws of that variant.
    pub(crate) replicates: u32,
}

impl Setting {
    /// Returns the number of cells: one for each replicate of the data and, if the setting draws
    /// random numbers, each of an experiment's `seeds`.
    pub fn count_repeats(&self, seeds: u32) -> u32 {
        if self.is_random || self.network.is_some() {
            seeds.saturating_mul(self.replicates)
        } else {
            self.replicates
        }
    }
}

impl Experiment {
    /// Returns the directory that the spec's relative paths are resolved against.
    pub fn get_directory(&self) -> &Path {
        self.path
            .parent()
            .filter(|directory| !directory.as_os_str().is_empty())
            .unwrap_or(Path::new("."))
    }

    /// Returns the path of the baseline that `check` compares with.
    pub fn get_baseline_path(&self) -> PathBuf {
        self.path.with_extension("baseline.csv")
    }

    /// Returns the names that views may refer to.
    pub fn build_outline(&self) -> Outline {
        let mut parameters = std::collections::BTreeSet::new();
        for setting in self
            .methods
            .iter()
            .flat_map(|method| method.settings.iter().filter_map(|s| s.first()))
        {
            parameters.extend(
                crate::results::parse_params(&setting.params)
                    .into_iter()
                    .map(|(key, _)| key),
            );
        }
        Outline {
            task: self.task,
            datasets: self
                .datasets
                .iter()
                .map(|dataset| dataset.title.clone())
                .collect(),
            methods: self
                .methods
                .iter()
                .map(|method| method.title.clone())
                .collect(),
            metrics: self.metrics.iter().map(ToString::to_string).collect(),
            parameters: parameters.into_iter().collect(),
        }
    }

    /// Builds an error that points at `key` in the entry of the data set or method at `index`, or
    /// else at the entry's header. `section` is `"dataset"` or `"method"`.
    pub fn build_error_at(
        &self,
        section: &str,
        index: usize,
        key: &str,
        message: &str,
    ) -> anyhow::Error {
        let entry_index = match section {
            "dataset" => self.datasets[index].entry_index,
            _ => index,
        };
        let span = document::find_span(&self.text, section, entry_index, key);
        let error = error::SpecError {
            message: message.to_owned(),
            span,
        };
        anyhow::anyhow!(error.render(&self.path, &self.text, &self.overrides))
    }
}
