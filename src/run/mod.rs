//! Plans an experiment, runs its cells, scores them and writes the result files.
//!
//! A [`Plan`] expands an experiment's settings into cells, batched in jobs. An executor computes
//! each cell's output or reads it from the cache, in this process or another, and passes it to a
//! collector, which scores it. Only the collector and the simulated user see the classes.

mod best;
mod best_labelling;
pub mod cache;
mod cache_key;
mod collect;
mod copies;
mod data;
mod evaluator;
mod executor;
mod input_builder;
mod job;
mod job_builder;
mod label_use;
mod metric_cache;
mod output_spool;
mod plan;
mod projection;
mod publish;
mod score;

pub use data::Loader;
pub use executor::{Executor, run_worker};
pub use plan::{Plan, PlannedCell};
pub use projection::{project_by_umap, project_to_2d};
pub use publish::Publisher;

use std::path::PathBuf;

use indicatif::ProgressBar;

use crate::machine::release_free_memory;
use crate::registry::Registry;
use crate::results::Score;
use cache::Cache;
use collect::Collector;
use output_spool::OutputSpool;
use publish::{Staging, Stamp};

/// Runs plans with one configuration.
pub struct Runner<'a> {
    /// The available methods.
    pub registry: &'a Registry,
    /// The cell cache; `None` disables it.
    pub cache: Option<Cache>,
    /// The number of cells that run concurrently on this machine.
    pub worker_count: usize,
    /// Where cells run.
    pub executor: Executor,
    /// Whether to start no more cells once one has failed.
    pub fail_fast: bool,
}

/// The result of running a plan.
#[derive(Default)]
pub struct RunResult {
    /// The rows of `scores.csv`.
    pub scores: Vec<Score>,
    /// The number of cells that were read from the cache.
    pub cached_count: usize,
    /// The result directory, if the result was published.
    pub directory: Option<PathBuf>,
    /// The main table and the verdicts, if the result was published.
    pub summary: String,
    /// Notes for the user.
    pub notes: Vec<String>,
}

impl RunResult {
    /// Returns one row for each cell that failed or timed out.
    pub fn list_failures(&self) -> Vec<&Score> {
        let mut rows: Vec<&Score> = self
            .scores
            .iter()
            .filter(|row| row.status.is_failure())
            .collect();
        rows.dedup_by_key(|row| row.to_cell_id());
        rows
    }
}

impl Runner<'_> {
    /// Runs `plan`, and publishes its result directory if `publisher` is given.
    pub fn run(
        &self,
        plan: &Plan<'_>,
        publisher: Option<Publisher<'_>>,
        progress: &ProgressBar,
    ) -> anyhow::Result<RunResult> {
        let cache = self.cache.as_ref().filter(|_| !plan.experiment.timing);
        let stamp = cache.and_then(|cache| Stamp::new(plan, cache));
        let is_fully_cached =
            || cache.is_some_and(|cache| plan.count_cached_cells(cache) == plan.cells.len());
        if let Some(publisher) = publisher
            && is_fully_cached()
            && let Some(previous_result) = stamp
                .as_ref()
                .and_then(|stamp| stamp.find_unchanged(publisher.output_directory, plan))
        {
            return Ok(previous_result);
        }

        release_free_memory();
        let staging = publisher.map(|publisher| Staging::new(publisher, &plan.experiment.name));
        let staging = staging.transpose()?;
        let destination = staging.as_ref().map(|staging| {
            let spool = OutputSpool::new(&staging.get_scratch_directory());
            spool.map(|spool| (staging.get_result_directory(), spool))
        });
        let destination = destination.transpose()?;
        let collector = Collector::new(plan, cache, destination, progress, self.fail_fast);
        let context = executor::Context::new(
            self,
            plan,
            cache,
            staging.as_ref().map(Staging::get_scratch_directory),
        );
        self.executor.run(&context, plan, &collector)?;
        progress.set_message("writing results");
        let mut collected = collector.into_collected()?;
        release_free_memory();

        let mut result = RunResult {
            cached_count: collected.cached_count,
            scores: std::mem::take(&mut collected.scores),
            notes: cache
                .and_then(Cache::take_write_error)
                .into_iter()
                .collect(),
            ..RunResult::default()
        };
        let modified_commands = plan.list_modified_commands();
        let is_reproducible = modified_commands.is_empty() && result.list_failures().is_empty();
        result.notes.extend(modified_commands);
        result.notes.extend(std::mem::take(&mut collected.notes));
        if let Some(staging) = staging {
            // A stamp asserts that the result equals what the cache holds for its keys.
            let stamp = stamp.filter(|_| is_reproducible && is_fully_cached());
            staging.publish(plan, collected, stamp, &mut result)?;
        }
        Ok(result)
    }
}
