//! The top-level keys of a spec.

use std::num::{NonZeroU32, NonZeroUsize};
use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::metrics::{NoisePolicy, Task};

/// An experiment for `reprise`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Header {
    /// The name of the result directory. Default: the file's stem.
    pub name: Option<String>,
    /// The heading in reports. Default: the name.
    pub title: Option<String>,
    /// A description of the experiment.
    #[serde(default)]
    pub description: String,
    /// The kind of experiment.
    #[serde(default)]
    pub task: Task,
    /// The number of repeats, for methods that draw random numbers. Default: 1.
    pub seeds: Option<NonZeroU32>,
    /// The metrics to compute; see `reprise list metrics`.
    #[schemars(with = "Option<Vec<String>>")]
    pub metrics: Option<Vec<Spanned<String>>>,
    /// How the rows that a method leaves in no cluster are scored.
    #[serde(default)]
    pub noise_policy: NoisePolicy,
    /// The time limit of one cell.
    pub timeout: Option<TimeLimit>,
    /// Run each cell alone and uncached, so that times can be compared.
    #[serde(default)]
    pub timing: bool,
    /// The maximum number of queries in retrieval; a larger data set is sampled. Default: 1000.
    pub queries: Option<NonZeroUsize>,
    /// Score each class as well as the whole, in retrieval. Default: true.
    pub per_class: Option<bool>,
    /// The resources to request from SLURM.
    #[serde(default)]
    pub slurm: Slurm,
}

/// The resources to request from SLURM. An omitted key takes the cluster's default.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default, deny_unknown_fields)]
#[command(about = None, long_about = None, next_help_heading = "SLURM")]
pub struct Slurm {
    /// The partition to submit to
    #[arg(long)]
    pub partition: Option<String>,
    /// The account to charge
    #[arg(long)]
    pub account: Option<String>,
    /// The time limit of each task, in sbatch's syntax: "1:30:00"
    #[arg(long)]
    pub time: Option<String>,
    /// The memory of each task, in sbatch's syntax: "4G"
    #[arg(long, visible_alias = "mem")]
    pub memory: Option<String>,
    /// The number of cores of each task
    #[arg(long)]
    pub cpus: Option<NonZeroUsize>,
    /// The maximum number of tasks in the job array (default: 100)
    #[arg(long)]
    pub tasks: Option<NonZeroUsize>,
}

impl Slurm {
    /// Returns these settings, with unset fields taken from `fallback`.
    pub fn or(self, fallback: Self) -> Self {
        Self {
            partition: self.partition.or(fallback.partition),
            account: self.account.or(fallback.account),
            time: self.time.or(fallback.time),
            memory: self.memory.or(fallback.memory),
            cpus: self.cpus.or(fallback.cpus),
            tasks: self.tasks.or(fallback.tasks),
        }
    }
}

/// Seconds, or a number with its unit: "90s", "10m", "2h".
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "TimeLiteral")]
pub struct TimeLimit(pub Duration);

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected seconds, or a time such as \"10m\"")]
enum TimeLiteral {
    Seconds(f64),
    WithUnit(String),
}

impl TryFrom<TimeLiteral> for TimeLimit {
    type Error = String;

    fn try_from(written: TimeLiteral) -> Result<Self, String> {
        match written {
            TimeLiteral::Seconds(seconds) => seconds.to_string().parse(),
            TimeLiteral::WithUnit(text) => text.parse(),
        }
    }
}

impl FromStr for TimeLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let units = [
            ("ms", 1e-3),
            ("s", 1.0),
            ("m", 60.0),
            ("min", 60.0),
            ("h", 3600.0),
            ("", 1.0),
        ];
        let seconds = units.into_iter().find_map(|(unit, length)| {
            Some(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * length)
        });
        let limit = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        limit
            .filter(|limit| !limit.is_zero())
            .map(Self)
            .ok_or_else(|| {
                format!(
                    "`{text}` is not a time limit; give seconds above 0, or a time such as \"10m\""
                )
            })
    }
}
