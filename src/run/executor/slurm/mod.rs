//! Runs uncached cells as a SLURM job array, and resubmits those that produce no outcome.

mod array;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::batch::BatchDirectory;
use super::events::{Event, EventReader};
use super::{Context, Isolation, OutcomeSink, local};
use crate::run::job::{Cell, Failure, Job, Outcome};
use crate::spec::Slurm;
use crate::text;
use array::JobArray;

const DEFAULT_TASK_COUNT: usize = 100;
/// SLURM's default `MaxArraySize` allows indices up to 1000.
const MAX_TASK_COUNT: usize = 1000;
/// Pending cells fail after this many consecutive arrays finish none of them.
const MAX_FAILED_SUBMISSIONS: usize = 3;
/// How long to wait for the events of a task that exited normally. By default, an NFS client
/// caches a directory's contents for up to 60 s.
const FILE_SYSTEM_TIMEOUT: Duration = Duration::from_secs(90);

/// The state of one run across its job arrays.
struct Scheduler<'a> {
    context: &'a Context<'a>,
    jobs: &'a [Job],
    sink: &'a dyn OutcomeSink,
    /// The cells that have no outcome yet, by cell number.
    pending_cells: HashMap<usize, (&'a Job, &'a Cell)>,
    /// The tasks of all arrays so far, indexed by batch. An earlier array's events may be late.
    tasks: Vec<Task>,
}

/// One task of an array.
struct Task {
    events: EventReader,
    log_path: PathBuf,
    /// Cancelling a task can make its running cell fail, so a failure is accepted only once
    /// another event follows it.
    unconfirmed_failure: Option<(usize, Outcome)>,
    is_done: bool,
}

/// Runs the cells of `jobs`: cached ones in this process, and the others under `settings`.
pub(super) fn run_jobs(
    context: &Context<'_>,
    jobs: &[Job],
    settings: &Slurm,
    sink: &dyn OutcomeSink,
) -> anyhow::Result<()> {
    let mut pending_cells = HashMap::new();
    let mut cached_jobs = Vec::new();
    for job in jobs {
        let (cached, uncached): (Vec<&Cell>, Vec<&Cell>) =
            job.cells.iter().partition(|cell| context.is_cached(cell));
        cached_jobs.push(job.with_cells(cached.into_iter().cloned().collect()));
        pending_cells.extend(uncached.into_iter().map(|cell| (cell.index, (job, cell))));
    }
    local::run_jobs(context, &cached_jobs, sink)?;
    let mut scheduler = Scheduler {
        context,
        jobs,
        sink,
        pending_cells,
        tasks: Vec::new(),
    };
    if scheduler.is_finished() {
        return Ok(());
    }

    let directory = BatchDirectory::new(context, jobs)?;
    let mut failed_submissions = 0;
    loop {
        let initial_count = scheduler.pending_cells.len();
        let log_tail = scheduler.run_array(&directory, settings)?;
        if scheduler.is_finished() {
            return Ok(());
        }
        let remaining_count = scheduler.pending_cells.len();
        failed_submissions = if remaining_count < initial_count {
            0
        } else {
            failed_submissions + 1
        };
        if failed_submissions == MAX_FAILED_SUBMISSIONS {
            let reason = format!(
                "no result after {MAX_FAILED_SUBMISSIONS} SLURM submissions{log_tail}; raise `time` \
                 or `memory`, and check that the nodes can access reprise and the output directory"
            );
            for (job, cell) in scheduler.pending_cells.into_values() {
                sink.finish_cell(
                    cell,
                    Err(Failure::failed(&reason)),
                    &context.get_inputs(job),
                );
            }
            return Ok(());
        }
        sink.print_note(&format!(
            "SLURM returned no result for {}; submitting again",
            text::format_count(remaining_count, "cell")
        ));
    }
}

impl Scheduler<'_> {
    fn is_finished(&self) -> bool {
        self.pending_cells.is_empty() || self.sink.is_stopped()
    }

    /// Submits the pending cells and collects their outcomes until the array ends. Returns the
    /// last lines of the first task log that is not empty.
    fn run_array(
        &mut self,
        directory: &BatchDirectory,
        settings: &Slurm,
    ) -> anyhow::Result<String> {
        let max_task_count = settings.tasks.map_or(DEFAULT_TASK_COUNT, usize::from);
        let batches = self.split_pending_cells(max_task_count.min(MAX_TASK_COUNT));
        let first_index = self.tasks.len();
        for (array_index, jobs) in batches.iter().enumerate() {
            let batch_path = directory.write_batch(self.context, jobs, Isolation::Always)?;
            self.tasks.push(Task {
                events: EventReader::new(&batch_path),
                log_path: directory.path().join(format!("{array_index}.log")),
                unconfirmed_failure: None,
                is_done: false,
            });
        }
        let mut array = JobArray::submit(
            directory.path(),
            first_index..self.tasks.len(),
            settings,
            self.context.is_timing,
            self.sink,
        )?;
        self.sink.print_note(&format!(
            "submitted SLURM job {} with {}",
            array.id,
            text::format_count(batches.len(), "task")
        ));
        self.wait_for_array(&mut array, first_index)?;
        let tasks = self.tasks[first_index..].iter();
        let mut log_tails = tasks.map(|task| text::read_log_tail(&task.log_path));
        Ok(log_tails.find(|tail| !tail.is_empty()).unwrap_or_default())
    }

    /// Collects outcomes until `array`, whose tasks start at `first_index`, can produce no more.
    fn wait_for_array(&mut self, array: &mut JobArray, first_index: usize) -> anyhow::Result<()> {
        let mut poll_interval = Duration::from_millis(200);
        let mut reported_reasons = HashSet::new();
        let mut end_time = None;
        loop {
            // Queried before the events are read, so that none written before the exit is missed.
            let status = array.query_status(self.sink)?;
            self.collect_outcomes();
            if self.is_finished() {
                return Ok(());
            }
            let state = match status {
                None => "controller unreachable".to_owned(),
                Some(status) if status.is_finished() => {
                    // A task that was not aborted wrote all its events, even if they are not visible yet.
                    let tasks = self.tasks[first_index..].iter();
                    if tasks.filter(|task| !task.is_done).count() <= status.aborted_count
                        || end_time.get_or_insert_with(Instant::now).elapsed() > FILE_SYSTEM_TIMEOUT
                    {
                        return Ok(());
                    }
                    "waiting for the file system".to_owned()
                }
                Some(status) => {
                    for reason in status.blocking_reasons {
                        if reported_reasons.insert(reason.clone()) {
                            self.sink.print_note(&format!(
                                "SLURM job {} is pending with reason {reason}; Ctrl-C cancels it",
                                array.id
                            ));
                        }
                    }
                    format!(
                        "{} running, {} pending",
                        status.running_count, status.pending_count
                    )
                }
            };
            self.sink
                .set_status(&format!("SLURM job {}: {state}", array.id));
            // The back-off keeps latency low for short jobs and controller load low for long ones.
            std::thread::sleep(poll_interval);
            poll_interval = poll_interval.mul_f64(1.1).min(Duration::from_secs(10));
        }
    }

    /// Splits the pending cells into at most `max_count` batches of consecutive cells, so that the
    /// cells of a batch share stages.
    fn split_pending_cells(&self, max_count: usize) -> Vec<Vec<Job>> {
        let cells: Vec<(&Job, &Cell)> = (self.jobs.iter().flat_map(|job| &job.cells))
            .filter_map(|cell| self.pending_cells.get(&cell.index).copied())
            .collect();
        let build_job = |cells: &[(&Job, &Cell)]| {
            let (job, _) = cells[0];
            job.with_cells(cells.iter().map(|&(_, cell)| cell.clone()).collect())
        };
        cells
            .chunks(cells.len().div_ceil(max_count))
            .map(|batch| {
                batch
                    .chunk_by(|a, b| std::ptr::eq(a.0, b.0))
                    .map(build_job)
                    .collect()
            })
            .collect()
    }

    /// Passes the outcomes in all new events to the sink.
    fn collect_outcomes(&mut self) {
        for task in self.tasks.iter_mut().filter(|task| !task.is_done) {
            // Retained between cells, because stages are freed with their last reference.
            let mut inputs = None;
            let mut accept_outcome = |(number, outcome): (usize, Outcome)| {
                if let Some((job, cell)) = self.pending_cells.remove(&number) {
                    self.sink.finish_cell(
                        cell,
                        outcome,
                        inputs.insert(self.context.get_inputs(job)),
                    );
                }
            };
            while let Some(event) = task.events.read_event() {
                task.unconfirmed_failure.take().map(&mut accept_outcome);
                match event {
                    Event::CellFinished(number, outcome) if outcome.is_err() => {
                        task.unconfirmed_failure = Some((number, *outcome));
                    }
                    Event::CellFinished(number, outcome) => accept_outcome((number, *outcome)),
                    Event::CellStarted => {}
                    Event::BatchFinished => task.is_done = true,
                }
            }
        }
    }
}
