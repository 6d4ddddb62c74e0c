//! The options and steps that `run` and `check` share: loading specs, planning and running.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{bail, ensure};

use super::output;
use crate::data::Store;
use crate::method::memory;
use crate::progress::Step;
use crate::registry::Registry;
use crate::results::{Score, Status};
use crate::run::cache::Cache;
use crate::run::{Executor, Loader, Plan, Publisher, RunResult, Runner};
use crate::spec::{self, Assignment, Experiment, Selection};
use crate::terminal;
use crate::{files, report, text};

/// Above any machine's core count, so that a typo cannot start a million threads.
const MAX_JOBS: usize = 4096;
const MAX_PRINTED_FAILURES: usize = 10;
const MAX_PRINTED_SKIPS: usize = 10;

#[derive(clap::Args)]
pub struct SessionOptions {
    /// Spec files, or directories of them
    #[arg(required = true, value_name = "SPEC|DIR")]
    pub specs: Vec<PathBuf>,
    /// Run only this data set or method, by title or else by name; may be repeated. The prefixes
    /// `dataset.` and `method.` say which is meant, and `all.` selects every entry with the name
    #[arg(long, value_name = "DATASET|METHOD")]
    only: Vec<String>,
    /// Threads to use [default: all cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Neither read nor write cached cells
    #[arg(long)]
    no_cache: bool,
    /// Start no more cells once one has failed
    #[arg(long)]
    pub fail_fast: bool,
    /// Exit with 0 even if catalogue data cannot be found or downloaded
    #[arg(long)]
    skip_unavailable: bool,
    /// Total memory of the cells that run concurrently, in GB [default: 80% of the machine's]
    #[arg(long, value_name = "GB")]
    memory_limit: Option<f64>,
}

impl SessionOptions {
    /// Loads and validates every spec, and resolves `--only`.
    pub fn load_experiments(
        &self,
        assignments: &[Assignment],
        registry: &Registry,
    ) -> anyhow::Result<(Vec<Experiment>, Selection)> {
        let paths = spec::find_specs(&self.specs)?;
        let experiments = paths
            .iter()
            .map(|path| Experiment::load(path, assignments, registry));
        let experiments: Vec<Experiment> = experiments.collect::<anyhow::Result<_>>()?;
        spec::require_applied(assignments, &experiments)?;
        let mut paths_by_name = HashMap::new();
        for Experiment { name, path, .. } in &experiments {
            if let Some(other) = paths_by_name.insert(name.to_lowercase(), path) {
                bail!(
                    "{} and {} are both called `{name}`; give one another `name`",
                    other.display(),
                    path.display()
                );
            }
        }
        let selection = Selection::new(&self.only, &experiments)?;
        output::print_notes(&selection.notes);
        Ok((experiments, selection))
    }

    /// Prints the data sets that `plans` lack, each with its remedy, and fails if there are any
    /// and `--skip-unavailable` was not given.
    pub fn require_available(&self, plans: &[Plan<'_>]) -> anyhow::Result<()> {
        let count = print_unavailable(plans);
        ensure!(
            count == 0 || self.skip_unavailable,
            "{} could not be obtained; provide the files named above, or pass \
             --skip-unavailable to accept a partial run",
            text::format_count(count, "data set")
        );
        Ok(())
    }

    /// Configures this process's thread pool and memory limit, and returns the runner.
    pub fn build_runner<'a>(
        &self,
        registry: &'a Registry,
        executor: Executor,
    ) -> anyhow::Result<Runner<'a>> {
        let workers = self
            .jobs
            .or(std::thread::available_parallelism().ok())
            .map_or(1, usize::from);
        ensure!(workers <= MAX_JOBS, "--jobs may be at most {MAX_JOBS}");
        rayon::ThreadPoolBuilder::new()
            .num_threads(workers)
            .build_global()?;
        if let Some(gigabytes) = self.memory_limit {
            ensure!(gigabytes > 0.0, "--memory-limit must be above 0");
            memory::set_total_budget((gigabytes * 1e9) as u64);
        }
        let cache = if self.no_cache {
            None
        } else {
            Some(Cache::open(&files::get_cache_directory()?)?)
        };
        Ok(Runner {
            registry,
            cache,
            worker_count: workers,
            executor,
            fail_fast: self.fail_fast,
        })
    }
}

/// Plans every experiment, so that an error in any data set is found before a cell runs.
pub fn build_plans<'a>(
    experiments: &'a [Experiment],
    selection: &'a Selection,
    cache_commands: bool,
) -> anyhow::Result<Vec<Plan<'a>>> {
    let _step = Step::new("loading data", None);
    let mut loader = Loader::new(Store::from_env());
    let plans = experiments
        .iter()
        .map(|experiment| Plan::new(experiment, selection, &mut loader, cache_commands));
    let plans: Vec<Plan> = plans.collect::<anyhow::Result<_>>()?;
    let mut seen = HashSet::new();
    let notes = plans.iter().flat_map(|plan| &plan.notes);
    output::print_notes(notes.filter(|&note| seen.insert(note)));
    let is_anything_selected = plans
        .iter()
        .any(|plan| !plan.cells.is_empty() || !plan.unavailable.is_empty());
    ensure!(is_anything_selected, "{selection} leaves no cell to run");
    Ok(plans)
}

/// Prints the data sets that `plans` lack, each with its remedy, and returns their number.
pub fn print_unavailable(plans: &[Plan<'_>]) -> usize {
    for plan in plans.iter().filter(|plan| !plan.unavailable.is_empty()) {
        let (name, titles) = (&plan.experiment.name, join_unavailable_titles(plan));
        output::print_notes([format!("{name}: left out as unavailable: {titles}")]);
    }
    let unavailable = plans.iter().flat_map(|plan| &plan.unavailable);
    let reasons: BTreeSet<_> = unavailable.map(|(_, reason)| reason).collect();
    output::print_notes(&reasons);
    reasons.len()
}

/// Returns the titles of the data sets that `plan` lacks, separated by commas.
pub fn join_unavailable_titles(plan: &Plan<'_>) -> String {
    let titles = plan.unavailable.iter().map(|(title, _)| title.as_str());
    titles.collect::<Vec<_>>().join(", ")
}

/// Runs `plan` with a progress bar, and prints its failures, notes and totals.
pub fn run_plan(
    runner: &Runner<'_>,
    plan: &Plan<'_>,
    output_directory: Option<&Path>,
) -> anyhow::Result<RunResult> {
    let name = &plan.experiment.name;
    let template = "{prefix} {bar:30} {pos}/{len} cells, {elapsed} {wide_msg}";
    let progress_bar =
        terminal::add_bar(template, Some(plan.cells.len() as u64)).with_prefix(name.clone());
    if !progress_bar.is_hidden() {
        progress_bar.enable_steady_tick(Duration::from_millis(250));
    }
    let start_time = Instant::now();
    let publisher = output_directory.map(|output_directory| Publisher {
        output_directory,
        render: report::render_new,
        write_index: report::write_index,
    });
    let result = runner.run(plan, publisher, &progress_bar)?;
    drop(progress_bar);

    let failures = result.list_failures();
    for row in failures.iter().take(MAX_PRINTED_FAILURES) {
        let setting = if row.params.is_empty() {
            String::new()
        } else {
            format!(" ({})", row.params)
        };
        output::print_to_stderr(format_args!(
            "failed: {}{setting} on {}, seed {}: {}",
            row.method, row.dataset, row.seed, row.reason
        ));
    }
    print_skips(&result.scores);
    output::print_notes(&result.notes);
    let location = result
        .directory
        .as_ref()
        .map(|directory| format!("; results in {}", directory.display()));
    output::print_to_stderr(format_args!(
        "{name}: {} in {:.1} s ({} cached, {} failed){}",
        text::format_count(plan.cells.len(), "cell"),
        start_time.elapsed().as_secs_f64(),
        result.cached_count,
        failures.len(),
        location.unwrap_or_default()
    ));
    Ok(result)
}

/// Prints why scores were skipped, once for each data set and reason.
fn print_skips(scores: &[Score]) {
    let mut skips: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
    for row in scores.iter().filter(|row| row.status == Status::Skipped) {
        let methods = skips.entry((&row.dataset, &row.reason)).or_default();
        methods.insert(&row.method);
    }
    for ((dataset, reason), methods) in skips.iter().take(MAX_PRINTED_SKIPS) {
        let methods = match methods.len() {
            ..=3 => Vec::from_iter(methods.iter().copied()).join(", "),
            count => text::format_count(count, "method"),
        };
        output::print_to_stderr(format_args!(
            "skipped: scores of {methods} on {dataset}: {reason}"
        ));
    }
    if skips.len() > MAX_PRINTED_SKIPS {
        let remaining_count = skips.len() - MAX_PRINTED_SKIPS;
        output::print_to_stderr(format_args!(
            "skipped: {remaining_count} more; scores.csv has the reasons"
        ));
    }
}
