//! `reprise check`: the gate for CI.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::output;
use super::session::{self, SessionOptions};
use crate::files::ensure_not_input;
use crate::registry::Registry;
use crate::report::gate;
use crate::results::Score;
use crate::run::{Executor, Plan, RunResult};
use crate::spec::{Experiment, Selection};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: SessionOptions,
    /// Write the scores to the baseline; rows that did not run are kept
    #[arg(long)]
    update: bool,
    /// Print the differences as Markdown, for a pull request
    #[arg(long)]
    markdown: bool,
    /// Also write result directories, under this one
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn main(arguments: &Arguments, registry: &Registry) -> anyhow::Result<ExitCode> {
    let options = &arguments.options;
    let (mut experiments, selection) = options.load_experiments(&[], registry)?;
    if !arguments.update {
        for experiment in &mut experiments {
            output::print_notes(gate::match_baseline_format(experiment, registry)?);
        }
    }
    let runner = options.build_runner(registry, Executor::Local)?;
    // The gate must not depend on `depends` being complete, so commands always run.
    let plans = session::build_plans(&experiments, &selection, false)?;
    let mut passed = plans.iter().any(|plan| !plan.cells.is_empty());
    for plan in plans.iter().filter(|plan| !plan.unavailable.is_empty()) {
        let titles = session::join_unavailable_titles(plan);
        output::print(
            arguments.format_plan_line(plan, &format!("not checked, as unavailable: {titles}")),
        )?;
    }
    if !passed {
        output::print_to_stderr("error: nothing was checked: no data set was available");
    }
    for path in find_orphaned_baselines(&options.specs, &experiments)? {
        if is_selected(&path, &selection) {
            passed = false;
            output::print(arguments.format_line(&format!(
                "{} has no spec; restore the spec, or rename or delete the baseline",
                path.display()
            )))?;
        }
    }

    for plan in plans.iter().filter(|plan| !plan.cells.is_empty()) {
        let result = session::run_plan(&runner, plan, arguments.out.as_deref())?;
        let (plan_passed, report) = if arguments.update {
            arguments.update_baseline(plan, &result)?
        } else {
            arguments.compare_with_baseline(plan, &result)?
        };
        output::print(report)?;
        passed &= plan_passed;
        if !passed && options.fail_fast {
            break;
        }
    }
    options.require_available(&plans)?;
    Ok(if passed {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// Returns the baselines in the directories among `paths` that belong to none of `experiments`.
fn find_orphaned_baselines(
    paths: &[PathBuf],
    experiments: &[Experiment],
) -> anyhow::Result<BTreeSet<PathBuf>> {
    let mut baselines = BTreeSet::new();
    for directory in paths.iter().filter(|path| path.is_dir()) {
        for entry in directory.read_dir()? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.ends_with(".baseline.csv") && !name.starts_with('.') {
                baselines.insert(entry.path());
            }
        }
    }
    for experiment in experiments {
        baselines.remove(&experiment.get_baseline_path());
    }
    Ok(baselines)
}

/// Whether `selection` covers a row of the baseline at `path`; true if it has no readable row.
fn is_selected(path: &Path, selection: &Selection) -> bool {
    let rows = gate::read_baseline(path).unwrap_or_default();
    rows.is_empty() || (rows.iter()).any(|row| selection.includes(&row.dataset, &row.method))
}

impl Arguments {
    fn format_plan_line(&self, plan: &Plan<'_>, text: &str) -> String {
        self.format_line(&format!("{}: {}", plan.experiment.name, text.trim_end()))
    }

    fn format_line(&self, line: &str) -> String {
        if self.markdown {
            format!("{}\n\n", crate::report::escape_markdown(line))
        } else {
            format!("{line}\n")
        }
    }

    fn update_baseline(
        &self,
        plan: &Plan<'_>,
        result: &RunResult,
    ) -> anyhow::Result<(bool, String)> {
        let path = plan.experiment.get_baseline_path();
        if !result.list_failures().is_empty() {
            return Ok((
                false,
                self.format_plan_line(
                    plan,
                    &format!("cells failed, so {} is unchanged", path.display()),
                ),
            ));
        }
        ensure_not_input(&path, plan.list_input_paths())?;
        gate::update_baseline(&path, &result.scores, &plan.experiment.views.gate, &|row| {
            plan.covers(row)
        })?;
        Ok((
            true,
            self.format_plan_line(plan, &format!("wrote {}", path.display())),
        ))
    }

    fn compare_with_baseline(
        &self,
        plan: &Plan<'_>,
        result: &RunResult,
    ) -> anyhow::Result<(bool, String)> {
        let (experiment, path) = (plan.experiment, plan.experiment.get_baseline_path());
        if !path.exists() {
            let message = format!(
                "there is no baseline {}; `reprise check --update` writes it",
                path.display()
            );
            return Ok((false, self.format_plan_line(plan, &message)));
        }
        let covers = |row: &Score| plan.covers(row);
        let comparison = gate::compare(
            &gate::read_baseline(&path)?,
            &result.scores,
            &experiment.views.gate,
            &covers,
        );
        let report = match self.markdown {
            true => format!(
                "### {}\n\n{}\n",
                crate::report::escape_markdown(&experiment.name),
                comparison.to_markdown()
            ),
            false => self.format_plan_line(plan, &comparison.to_text()),
        };
        Ok((
            comparison.passed() && result.list_failures().is_empty(),
            report,
        ))
    }
}
