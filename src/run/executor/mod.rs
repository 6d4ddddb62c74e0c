//! Runs cells on local threads, in child processes, or on a SLURM cluster.

mod batch;
mod child;
mod events;
mod local;
mod slurm;
mod worker;

pub use worker::run_worker;

use std::path::PathBuf;

use super::cache::Cache;
use super::data::DataById;
use super::input_builder::{InputBuilder, InputBuilderPool};
use super::job::{Cell, Outcome};
use super::{Plan, Runner};
use crate::method::memory;
use crate::registry::Registry;
use crate::spec::Slurm;

/// The backend that runs cells.
#[derive(Clone, Debug)]
pub enum Executor {
    /// On this machine.
    Local,
    /// As a job array, with these settings overriding the spec's.
    Slurm(Slurm),
}

/// Receives the outcomes of cells, from any thread.
pub trait OutcomeSink: Sync {
    /// Called before the method of a cell runs.
    fn start_cell(&self) {}

    /// Called with the `outcome` of each finished `cell`.
    fn finish_cell(&self, cell: &Cell, outcome: Outcome, inputs: &InputBuilder);

    /// Whether no more cells should start.
    fn is_stopped(&self) -> bool;

    /// Shows `state` in the progress bar.
    fn set_status(&self, _state: &str) {}

    /// Prints `note` immediately.
    fn print_note(&self, _note: &str) {}
}

/// Selects the cells that run in a child process, where they can be killed and cannot crash others.
#[derive(Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
enum Isolation {
    /// Cells that have a timeout.
    WithTimeout,
    /// All cells.
    Always,
    /// No cells: this process is the child.
    Never,
}

/// The data and settings shared by the jobs of a run.
pub struct Context<'a> {
    registry: &'a Registry,
    cache: Option<&'a Cache>,
    data: DataById,
    input_cache: InputBuilderPool,
    worker_count: usize,
    /// Whether each cell is timed alone, sharing nothing.
    is_timing: bool,
    isolation: Isolation,
    /// The parent directory of the files exchanged with worker processes.
    scratch_directory: PathBuf,
}

impl<'a> Context<'a> {
    pub fn new(
        runner: &Runner<'a>,
        plan: &Plan<'_>,
        cache: Option<&'a Cache>,
        scratch_directory: Option<PathBuf>,
    ) -> Self {
        let is_timing = plan.experiment.timing;
        Self {
            registry: runner.registry,
            cache,
            data: plan.collect_data_by_id(),
            input_cache: InputBuilderPool::default(),
            worker_count: if is_timing { 1 } else { runner.worker_count },
            is_timing,
            isolation: Isolation::WithTimeout,
            scratch_directory: scratch_directory.unwrap_or_else(std::env::temp_dir),
        }
    }
}

impl Executor {
    /// Passes the outcome of each cell of `plan` to `sink`, until the sink stops.
    pub(super) fn run(
        &self,
        context: &Context<'_>,
        plan: &Plan<'_>,
        sink: &dyn OutcomeSink,
    ) -> anyhow::Result<()> {
        memory::set_concurrent_cells(context.worker_count.min(plan.cells.len()));
        match self {
            Self::Local => local::run_jobs(context, &plan.jobs, sink),
            Self::Slurm(overrides) => slurm::run_jobs(
                context,
                &plan.jobs,
                &overrides.clone().or(plan.experiment.slurm.clone()),
                sink,
            ),
        }
    }
}
