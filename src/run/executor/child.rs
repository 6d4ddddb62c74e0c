//! Runs a job in a child process, so that a cell can be killed and a crash fails only one cell.

use std::fs::File;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::Context as _;

use super::batch::{BatchDirectory, EXECUTABLE};
use super::events::{Event, EventReader};
use super::{Context, Isolation, OutcomeSink};
use crate::results::Status;
use crate::run::job::{Failure, Job};
use crate::text;

const POLL_INTERVAL: Duration = Duration::from_millis(3);

/// A child process whose whole process group is killed on drop.
struct WorkerProcess(Child);

impl Drop for WorkerProcess {
    fn drop(&mut self) {
        kill_process_group(self.0.id());
        // Both fail harmlessly if the process has already exited.
        drop(self.0.kill());
        drop(self.0.wait());
    }
}

/// Kills the process group whose ID is `leader`.
pub(super) fn kill_process_group(leader: u32) {
    #[cfg(unix)]
    // SAFETY: `killpg` takes no pointers.
    unsafe {
        libc::killpg(leader.cast_signed(), libc::SIGKILL);
    }
    #[cfg(not(unix))]
    let _ = leader;
}

/// Runs the cells of `job` in order. After a timeout or a crash, a new child runs the remainder.
pub(super) fn run_job(
    context: &Context<'_>,
    directory: &BatchDirectory,
    job: &Job,
    sink: &dyn OutcomeSink,
) -> anyhow::Result<()> {
    let inputs = context.get_inputs(job);
    let mut pending = &job.cells[..];
    while !pending.is_empty() && !sink.is_stopped() {
        let batch_path = directory.write_batch(
            context,
            &[job.with_cells(pending.to_vec())],
            Isolation::Never,
        )?;
        let log_path = batch_path.with_extension("log");
        let mut command = Command::new(&EXECUTABLE.program.executable);
        // The child exits when its standard input closes, so it cannot outlive this process.
        command
            .args(&EXECUTABLE.program.arguments)
            .arg("worker")
            .arg(&batch_path)
            .env("TMPDIR", directory.path())
            .stdin(Stdio::piped());
        command
            .stdout(Stdio::null())
            .stderr(File::create(&log_path)?);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut worker = WorkerProcess(
            command
                .spawn()
                .context("cannot start a worker; was reprise moved while it ran?")?,
        );

        let mut events = EventReader::new(&batch_path);
        let mut start_time: Option<Instant> = None;
        let failure = loop {
            let Some(cell) = pending.first().filter(|_| !sink.is_stopped()) else {
                return Ok(());
            };
            // Queried before the events are read, so that none written before the exit is missed.
            let status = worker.0.try_wait()?;
            let exceeded_timeout = job
                .timeout
                .filter(|&timeout| start_time.is_some_and(|start| start.elapsed() > timeout));
            match (events.read_event(), status, exceeded_timeout) {
                (Some(Event::CellStarted), ..) => start_time = Some(Instant::now()),
                (Some(Event::CellFinished(_, outcome)), ..) => {
                    (start_time, pending) = (None, &pending[1..]);
                    sink.finish_cell(cell, *outcome, &inputs);
                }
                (_, Some(status), _) => {
                    break describe_crash(status, &text::read_log_tail(&log_path));
                }
                (.., Some(timeout)) => {
                    break Failure {
                        status: Status::Timeout,
                        reason: format!("stopped at the timeout of {timeout:?}"),
                    };
                }
                _ => std::thread::sleep(POLL_INTERVAL),
            }
        };
        drop(worker);
        sink.finish_cell(&pending[0], Err(failure), &inputs);
        pending = &pending[1..];
    }
    Ok(())
}

fn describe_crash(status: ExitStatus, log_tail: &str) -> Failure {
    let hint = if status.code().is_none() && log_tail.is_empty() {
        "; it may have run out of memory"
    } else {
        ""
    };
    Failure::failed(format!(
        "the cell's process ended with {status}{log_tail}{hint}"
    ))
}
