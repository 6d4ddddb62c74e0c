//! Runs jobs on this machine.
//!
//! Workers are dedicated threads that take cells from one queue, while a method's parallel loops
//! run in rayon's pool. A worker that blocks on a shared stage therefore never delays that stage.

use std::sync::{Arc, Mutex, OnceLock};

use super::batch::BatchDirectory;
use super::{Context, Isolation, OutcomeSink, child};
use crate::run::evaluator::CellEvaluator;
use crate::run::input_builder::InputBuilder;
use crate::run::job::{Cell, Job};

enum WorkItem<'a> {
    /// A cell, with the flag that its job's shared stages have been prepared.
    InProcess(&'a Job, &'a Cell, Arc<OnceLock<()>>),
    InChild(Box<Job>),
}

pub(super) fn run_jobs(
    context: &Context<'_>,
    jobs: &[Job],
    sink: &dyn OutcomeSink,
) -> anyhow::Result<()> {
    let queue: Vec<WorkItem> = jobs
        .iter()
        .flat_map(|job| split_job(context, job))
        .collect();
    let needs_directory = queue
        .iter()
        .any(|item| matches!(item, WorkItem::InChild(_)));
    let directory = needs_directory
        .then(|| BatchDirectory::new(context, jobs))
        .transpose()?;
    let worker_count = context.worker_count.min(queue.len());
    let queue = Mutex::new(queue.into_iter());
    let pop_item = || {
        queue
            .lock()
            .expect("no panic holds this lock")
            .next()
            .filter(|_| !sink.is_stopped())
    };

    let run_worker = || {
        // Retained between cells, because stages are freed with the last reference to their inputs.
        let mut current: Option<(&Job, Arc<InputBuilder>)> = None;
        while let Some(item) = pop_item() {
            match item {
                WorkItem::InChild(job) => child::run_job(
                    context,
                    directory
                        .as_ref()
                        .expect("created when any item needs a child process"),
                    &job,
                    sink,
                )?,
                WorkItem::InProcess(job, cell, prepared) => {
                    let inputs = match &current {
                        _ if context.is_timing => Arc::new(InputBuilder::new(
                            &context.data[&job.data_id],
                            &job.representation,
                        )),
                        Some((previous_job, inputs)) if std::ptr::eq(*previous_job, job) => {
                            Arc::clone(inputs)
                        }
                        _ => context.get_inputs(job),
                    };
                    let inputs = &current.insert((job, inputs)).1;
                    run_cell(context, job, cell, &prepared, inputs, sink)?;
                }
            }
        }
        anyhow::Ok(())
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..worker_count).map(|_| scope.spawn(run_worker)).collect();
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().expect("cells catch their panics"))
    })
}

impl Context<'_> {
    pub(super) fn get_inputs(&self, job: &Job) -> Arc<InputBuilder> {
        self.input_cache
            .get(&self.data[&job.data_id], &job.representation)
    }

    /// Whether `cell` needs no computation. A corrupt entry must not bypass a timeout or SLURM.
    pub(super) fn is_cached(&self, cell: &Cell) -> bool {
        self.cache.is_some_and(|cache| cache.verify_cell(cell))
    }
}

fn split_job<'a>(context: &Context<'_>, job: &'a Job) -> Vec<WorkItem<'a>> {
    let is_isolated = match context.isolation {
        Isolation::WithTimeout => job.timeout.is_some(),
        Isolation::Always => true,
        Isolation::Never => false,
    };
    let (isolated, in_process): (Vec<&Cell>, Vec<&Cell>) = job
        .cells
        .iter()
        .partition(|cell| is_isolated && !context.is_cached(cell));
    let prepared = Arc::default();
    let in_process = in_process
        .into_iter()
        .map(|cell| WorkItem::InProcess(job, cell, Arc::clone(&prepared)));
    // Four child processes per worker balance the load, and each still shares its stages.
    let chunk_count = if context.worker_count == 1 {
        1
    } else {
        4 * context.worker_count
    };
    let isolated = isolated.chunks(isolated.len().div_ceil(chunk_count).max(1));
    let isolated = isolated
        .map(|cells| job.with_cells(cells.iter().copied().cloned().collect()))
        .map(|job| WorkItem::InChild(job.into()));
    in_process.chain(isolated).collect()
}

fn run_cell(
    context: &Context<'_>,
    job: &Job,
    cell: &Cell,
    prepared: &OnceLock<()>,
    inputs: &InputBuilder,
    sink: &dyn OutcomeSink,
) -> anyhow::Result<()> {
    let evaluator = CellEvaluator {
        job,
        entry: context
            .registry
            .find(job.task, &job.method)
            .map_err(anyhow::Error::msg)?,
        inputs,
        test: job.test_data_id.as_ref().map(|test| &*context.data[test]),
        cache: context.cache,
    };
    // Otherwise the stages of a whole sweep would count against one cell's time.
    if !context.is_timing && job.timeout.is_none() {
        prepared.get_or_init(|| evaluator.prepare_sweep());
    }
    sink.finish_cell(
        cell,
        evaluator.evaluate_cell(cell, &|| sink.start_cell()),
        inputs,
    );
    Ok(())
}
