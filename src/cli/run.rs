//! `reprise run`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::session::{self, SessionOptions};
use super::{export, output};
use crate::registry::Registry;
use crate::run::{Executor, Plan, Runner};
use crate::spec::{Assignment, Selection, Slurm};
use crate::text;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: SessionOptions,
    /// The directory that gets a result directory for each spec
    #[arg(long, short, value_name = "DIR", default_value = "results")]
    out: PathBuf,
    /// Change the spec for this run: seeds=3, dc=[0.1,0.2], METHOD.KEY=VALUE or DATASET.KEY=VALUE
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Assignment>,
    /// Check the specs and their data, and list the cells without running them
    #[arg(long)]
    dry_run: bool,
    /// Write each data set's rows with a column of labels for each cell, as DIR/SPEC/DATASET.csv
    #[arg(long, value_name = "DIR", conflicts_with = "dry_run")]
    export: Option<PathBuf>,
    /// Where cells run
    #[arg(long, value_enum, default_value_t)]
    executor: ExecutorKind,
    #[command(flatten)]
    slurm: Slurm,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum ExecutorKind {
    /// This machine
    #[default]
    Local,
    /// A SLURM job array
    Slurm,
}

pub fn main(arguments: &Arguments, registry: &Registry) -> anyhow::Result<ExitCode> {
    let options = &arguments.options;
    let (experiments, selection) = options.load_experiments(&arguments.set, registry)?;
    let executor = match arguments.executor {
        ExecutorKind::Local => Executor::Local,
        ExecutorKind::Slurm => Executor::Slurm(arguments.slurm.clone()),
    };
    let runner = options.build_runner(registry, executor)?;
    let plans = session::build_plans(&experiments, &selection, true)?;
    if arguments.dry_run {
        session::print_unavailable(&plans);
        return output::print_and_succeed(
            plans
                .iter()
                .map(|plan| format_dry_run(plan, &selection, &runner))
                .collect::<String>(),
        );
    }
    let mut exit_code = ExitCode::SUCCESS;
    for plan in plans.iter().filter(|plan| !plan.cells.is_empty()) {
        let result = session::run_plan(&runner, plan, Some(&arguments.out))?;
        output::print(format!("{}\n\n", result.summary.trim_end()))?;
        if let (Some(results), Some(directory)) = (&result.directory, &arguments.export) {
            export::export_labels(plan, results, directory)?;
        }
        if !result.list_failures().is_empty() {
            exit_code = ExitCode::FAILURE;
            if options.fail_fast {
                break;
            }
        }
    }
    options.require_available(&plans)?;
    anyhow::ensure!(
        plans.iter().any(|plan| !plan.cells.is_empty()),
        "nothing ran: no data set was available"
    );
    Ok(exit_code)
}

/// Formats the settings that would run, including those on unavailable data.
fn format_dry_run(plan: &Plan<'_>, selection: &Selection, runner: &Runner<'_>) -> String {
    let experiment = plan.experiment;
    let mut rows = Vec::new();
    let mut cell_count = 0;
    for (index, dataset) in experiment.datasets.iter().enumerate() {
        for method in experiment
            .methods
            .iter()
            .filter(|method| selection.includes(&dataset.title, &method.title))
        {
            for setting in &method.settings[index] {
                let seed_count = setting.count_repeats(experiment.seeds);
                cell_count += seed_count as usize;
                rows.push([
                    dataset.title.clone(),
                    method.title.clone(),
                    setting.params.clone(),
                    seed_count.to_string(),
                ]);
            }
        }
    }
    let cached_count = runner
        .cache
        .as_ref()
        .map_or(0, |cache| plan.count_cached_cells(cache));
    let table = if rows.is_empty() {
        String::new()
    } else {
        output::format_columns(["dataset", "method", "params", "seeds"], rows)
    };
    format!(
        "{table}{}: {}, {cached_count} of them cached\n\n",
        experiment.name,
        text::format_count(cell_count, "cell")
    )
}
