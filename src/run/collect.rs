//! Scores outputs as they arrive, and orders the rows at the end.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Context;
use indicatif::ProgressBar;

use super::best;
use super::best_labelling::merge_labelling;
use super::cache::Cache;
use super::executor::OutcomeSink;
use super::input_builder::InputBuilder;
use super::job::{Cell, Failure, Outcome};
use super::label_use::{is_command, remove_tuning};
use super::output_spool::OutputSpool;
use super::plan::Plan;
use super::score::{self, Measurement, Scorer};
use crate::command::FIT_SECONDS_KEY;
use crate::machine::release_free_memory;
use crate::metrics::NamedMetric;
use crate::results::{
    CellId, NoiseAdjustment, Output, Score, Status, StringPool, Timing, write_outputs,
};
use crate::text;

/// The scores of one cell.
pub struct ScoredCell {
    pub scores: Vec<Measurement>,
    pub noise_adjustment: Option<Box<NoiseAdjustment>>,
    /// The position of its output in the spool.
    output_range: Option<Range<u64>>,
    seconds: Option<f64>,
    /// The time that a `command` reported, which replaces `seconds`.
    fit_seconds: Option<f64>,
    pub was_cached: bool,
}

/// The rows of all cells of a run.
#[derive(Default)]
pub struct Collected {
    pub scores: Vec<Score>,
    pub timings: Vec<Timing>,
    /// The rows of every setting of the methods that have `best`.
    pub sweep_scores: Vec<Score>,
    pub noise_adjustments: Vec<NoiseAdjustment>,
    pub notes: BTreeSet<String>,
    pub cached_count: usize,
    /// The number of cells that did not run because of `--fail-fast`.
    pub not_run_count: usize,
}

pub struct Collector<'a> {
    plan: &'a Plan<'a>,
    cache: Option<&'a Cache>,
    /// Sorted by name, so that the row order does not depend on the spec's order.
    metrics: Vec<NamedMetric>,
    /// One slot for each scoring of the plan.
    scored: Vec<OnceLock<ScoredCell>>,
    /// The staged result directory and the outputs for it, if a result is to be written.
    destination: Option<(PathBuf, OutputSpool)>,
    progress: &'a ProgressBar,
    fail_fast: bool,
    is_stopped: AtomicBool,
    write_error: OnceLock<anyhow::Error>,
}

impl<'a> Collector<'a> {
    pub fn new(
        plan: &'a Plan<'a>,
        cache: Option<&'a Cache>,
        destination: Option<(PathBuf, OutputSpool)>,
        progress: &'a ProgressBar,
        fail_fast: bool,
    ) -> Self {
        let mut metrics = plan.experiment.metrics.clone();
        metrics.sort_by_cached_key(|metric| {
            let name = metric.to_string();
            let (stem, depth) = name.split_once('@').unwrap_or((&name, ""));
            (stem.to_owned(), depth.parse::<usize>().ok())
        });
        Self {
            plan,
            cache,
            metrics,
            scored: plan.scorings.iter().map(|_| OnceLock::new()).collect(),
            destination,
            progress,
            fail_fast,
            is_stopped: AtomicBool::new(false),
            write_error: OnceLock::new(),
        }
    }

    /// Writes the outputs, and returns the rows in the plan's order. A setting that `best` did not
    /// select is in `sweep_scores` alone.
    pub fn into_collected(mut self) -> anyhow::Result<Collected> {
        if let Some(error) = self.write_error.take() {
            return Err(error);
        }
        let mut collected = Collected::default();
        let mut scored: Vec<ScoredCell> = Vec::with_capacity(self.plan.cells.len());
        let slots = std::mem::take(&mut self.scored);
        for (slot, scoring) in slots.into_iter().zip(&self.plan.scorings) {
            let cell = slot.into_inner().unwrap_or_else(|| {
                collected.not_run_count += usize::from(scoring.labelling == 0);
                let reason = "not run: --fail-fast stopped at an earlier failure";
                self.score_failure(&Failure::skipped(reason))
            });
            match scored.get_mut(scoring.cell) {
                Some(first) => merge_labelling(first, cell, &self.metrics),
                None => scored.push(cell),
            }
        }

        release_free_memory();
        let selection = best::select_retained_cells(self.plan, &scored, &self.metrics);
        let (mut output_ranges, pool) = (Vec::new(), &mut StringPool::default());
        for ((scored, cell), is_selected) in scored.into_iter().zip(&self.plan.cells).zip(selection)
        {
            collected.cached_count += usize::from(scored.was_cached);
            collected
                .noise_adjustments
                .extend(scored.noise_adjustment.map(|it| *it));
            let method = &self.plan.experiment.methods[cell.method];
            let includes_start_up =
                is_command(method) && scored.seconds.is_some() && scored.fit_seconds.is_none();
            if self.plan.experiment.timing && includes_start_up {
                collected.notes.insert(format!(
                    "the times of {} include starting its program; print a line \
                     `fit_seconds=SECONDS` to time the fit alone",
                    method.title
                ));
            }
            if method.best.is_some() {
                let rows = scored
                    .scores
                    .iter()
                    .map(|it| self.build_row(&cell.id, remove_tuning(&cell.label_use), it, pool));
                collected.sweep_scores.extend(rows);
            }
            if is_selected {
                let CellId {
                    dataset,
                    method,
                    params,
                    seed,
                } = cell.id.clone();
                let make_timing = |seconds| Timing {
                    dataset,
                    method,
                    params,
                    seed,
                    seconds: text::round_to_significant_digits(seconds, 4),
                };
                let seconds = scored.fit_seconds.or(scored.seconds);
                collected.timings.extend(seconds.map(make_timing));
                let rows = scored
                    .scores
                    .iter()
                    .map(|it| self.build_row(&cell.id, &cell.label_use, it, pool));
                collected.scores.extend(rows);
                output_ranges.extend(scored.output_range.map(|range| (&cell.id, range)));
            }
        }
        if let Some((directory, spool)) = &self.destination {
            write_outputs(directory, &output_ranges, |range| spool.read_output(range))
                .with_context(|| describe_write_error(directory))?;
        }
        Ok(collected)
    }

    /// Returns `failure` for each metric of a cell that has no output.
    fn score_failure(&self, failure: &Failure) -> ScoredCell {
        ScoredCell {
            scores: score::measure_metrics(&self.metrics, |_| Err(failure.clone())),
            noise_adjustment: None,
            output_range: None,
            seconds: None,
            fit_seconds: None,
            was_cached: false,
        }
    }

    fn build_row(
        &self,
        cell: &CellId,
        label_use: &str,
        score: &Measurement,
        pool: &mut StringPool,
    ) -> Score {
        let failure = score.value.as_ref().err();
        Score {
            dataset: cell.dataset.clone(),
            method: cell.method.clone(),
            params: cell.params.clone(),
            seed: cell.seed,
            label_use: pool.intern(label_use),
            group: pool.intern(&score.group),
            metric: pool.intern(&self.metrics[score.metric].name),
            value: score.get_value(),
            status: failure.map_or(Status::Ok, |it| it.status),
            reason: pool.intern(failure.map_or("", |it| &it.reason)),
        }
    }

    /// Returns the position of `output` in the spool, if there is one. An error stops the run.
    fn spool_output(&self, output: Output) -> Option<Range<u64>> {
        let (directory, spool) = self.destination.as_ref()?;
        let record_error = |error: anyhow::Error| {
            let error = error.context(describe_write_error(directory));
            self.write_error.get_or_init(|| error);
            self.is_stopped.store(true, Relaxed);
        };
        spool.push_output(output).map_err(record_error).ok()
    }

    /// Scores `outcome` for the scoring at `index`. The output of a cell's first labelling is stored.
    fn finish_scoring(&self, index: usize, outcome: Outcome, inputs: &InputBuilder) {
        let scoring = self.plan.scorings[index];
        let (planned_cell, experiment) = (&self.plan.cells[scoring.cell], self.plan.experiment);
        let scored = match outcome {
            Ok(mut result) => {
                let details = match &mut result.output {
                    Output::Clustering(clustering) => &mut clustering.details,
                    Output::Retrieval(retrieved) => &mut retrieved.details,
                };
                let fit_seconds = details.values.remove(FIT_SECONDS_KEY);
                let loaded = &self.plan.get_scored_data(scoring);
                let scorer = Scorer {
                    metrics: &self.metrics,
                    metric_keys: &self.plan.metric_keys,
                    cache: self.cache,
                    per_class: experiment.per_class,
                    noise_policy: experiment.noise_policy,
                    loaded,
                    input_builder: inputs,
                };
                let mut scores = scorer.score(&result);
                let adjustment = scorer.adjust_for_noise(&planned_cell.id, &result, &mut scores);
                let output = (scoring.labelling == 0).then_some(result.output);
                ScoredCell {
                    scores,
                    noise_adjustment: adjustment.map(Box::new),
                    output_range: output.and_then(|output| self.spool_output(output)),
                    seconds: Some(result.seconds),
                    fit_seconds,
                    was_cached: result.was_cached,
                }
            }
            Err(failure) => self.score_failure(&failure),
        };
        if self.fail_fast && scored.scores.iter().any(Measurement::is_failure) {
            self.is_stopped.store(true, Relaxed);
        }
        self.scored[index].get_or_init(|| scored);
        self.progress.inc((scoring.labelling == 0).into());
    }
}

fn describe_write_error(directory: &Path) -> String {
    format!(
        "cannot write the outputs for {}; finished cells are cached, so run again once they can be",
        directory.display()
    )
}

impl OutcomeSink for Collector<'_> {
    fn finish_cell(&self, cell: &Cell, outcome: Outcome, inputs: &InputBuilder) {
        let indices = self.plan.list_scorings(cell);
        for (outcome, &index) in std::iter::repeat_n(outcome, indices.len()).zip(&indices) {
            self.finish_scoring(index, outcome, inputs);
        }
    }

    fn is_stopped(&self) -> bool {
        self.is_stopped.load(Relaxed)
    }

    fn set_status(&self, state: &str) {
        self.progress.set_message(state.to_owned());
    }

    fn print_note(&self, note: &str) {
        self.progress.suspend(|| eprintln!("note: {note}"));
    }
}
