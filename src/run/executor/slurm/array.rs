//! Submits, polls and cancels one job array through `sbatch`, `squeue` and `scancel`.

use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, Once};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};

use crate::files::write_atomically;
use crate::run::executor::OutcomeSink;
use crate::run::executor::batch::EXECUTABLE;
use crate::spec::Slurm;

/// Paths are passed to the script as arguments, so that no shell interprets them.
const TASK_SCRIPT: &str = r#"#!/bin/sh
batch="$1/$(($2 + SLURM_ARRAY_TASK_ID)).json"
shift 2
exec "$@" worker "$batch"
"#;
/// Reasons for a pending task that resolve without user action.
const TRANSIENT_REASONS: [&str; 6] = [
    "None",
    "Resources",
    "Priority",
    "JobArrayTaskLimit",
    "BeginTime",
    "Prolog",
];
/// Fragments of the errors that `sbatch` prints when the controller is down or overloaded.
const OUTAGE_ERRORS: [&str; 6] = [
    "Unable to contact slurm controller",
    "Socket timed out",
    "Zero Bytes were transmitted",
    "Communication connection failure",
    "standby mode",
    "temporarily",
];
/// The run fails once the controller has been unreachable for this long.
const OUTAGE_TIMEOUT: Duration = Duration::from_hours(1);
/// Prefixes of the environment variables that `sbatch` must not inherit. The first describes the
/// enclosing allocation, and would reach tasks that have another memory limit. The others make
/// `sbatch` block, or move the task logs. The remaining `SBATCH_*` defaults apply.
const SBATCH_IGNORED_VARIABLES: [&str; 3] = ["SLURM_MEM_PER_", "SBATCH_WAIT", "SBATCH_ERROR"];
/// Prefixes of the environment variables that filter or reformat `squeue` and `scancel`.
const QUERY_IGNORED_VARIABLES: [&str; 3] = ["SQUEUE_", "SCANCEL_", "SLURM_CLUSTERS"];

/// The `scancel` arguments that select the array in the queue, if there is one.
static CANCEL_ARGUMENTS: Mutex<Option<Vec<String>>> = Mutex::new(None);

/// A submitted job array. Dropping it cancels its remaining tasks.
pub(super) struct JobArray {
    pub id: String,
    /// The cluster that `sbatch` named, as a `--clusters` option. Job IDs are per cluster.
    cluster_option: Option<String>,
    name: String,
    outage: Outage,
}

/// The number of an array's tasks in each state.
#[derive(Default)]
pub(super) struct QueueStatus {
    pub running_count: usize,
    pub pending_count: usize,
    /// Tasks that failed, timed out, or were cancelled or preempted.
    pub aborted_count: usize,
    /// Reasons for pending tasks that are not in [`TRANSIENT_REASONS`].
    pub blocking_reasons: Vec<String>,
}

impl QueueStatus {
    /// Parses lines of `squeue --format="%t %r"`.
    fn parse(output: &str) -> Self {
        let mut status = Self::default();
        for (state, reason) in output.lines().filter_map(|line| line.split_once(' ')) {
            match state {
                // With `--clusters`, some versions print a heading despite `--noheader`.
                "CD" | "CLUSTER:" => {}
                "BF" | "CA" | "DL" | "F" | "NF" | "OOM" | "PR" | "TO" => status.aborted_count += 1,
                "PD" => {
                    status.pending_count += 1;
                    if !TRANSIENT_REASONS.contains(&reason) {
                        status.blocking_reasons.push(reason.to_owned());
                    }
                }
                _ => status.running_count += 1,
            }
        }
        status
    }

    pub fn is_finished(&self) -> bool {
        self.running_count + self.pending_count == 0
    }
}

/// The start of the current series of failed requests to the controller.
#[derive(Default)]
struct Outage(Option<Instant>);

impl Outage {
    /// Warns at the first `error` of a series, and fails after [`OUTAGE_TIMEOUT`].
    fn record_failure(&mut self, error: &str, sink: &dyn OutcomeSink) -> anyhow::Result<()> {
        match self.0 {
            None => {
                sink.print_note(&format!("{error}; retrying for up to an hour"));
                self.0 = Some(Instant::now());
            }
            Some(start) if start.elapsed() > OUTAGE_TIMEOUT => {
                bail!("{error}; finished cells are cached, and the same command resumes")
            }
            Some(_) => {}
        }
        Ok(())
    }
}

/// Creates a command for `program` without the variables that start with `ignored_prefixes`.
fn create_command(program: &str, ignored_prefixes: &[&str]) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if ignored_prefixes
            .iter()
            .any(|prefix| text.starts_with(prefix))
        {
            command.env_remove(name);
        }
    }
    // Otherwise Ctrl-C could kill `sbatch` after it has submitted and before it prints the job ID.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command
}

/// Returns the standard output of `command`, or its error message if it exits with a failure.
/// The outer error means that it could not be started.
fn run_command(command: &mut Command) -> anyhow::Result<Result<String, String>> {
    let program = command.get_program().display().to_string();
    let output = command
        .output()
        .with_context(|| format!("cannot run {program}; is this a SLURM login node?"))?;
    Ok(if output.status.success() {
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    } else {
        let stderr = String::from_utf8_lossy(&output.stderr);
        Err(format!("{program} failed: {}", stderr.trim()))
    })
}

fn lock_cancel_arguments() -> MutexGuard<'static, Option<Vec<String>>> {
    CANCEL_ARGUMENTS.lock().expect("no panic holds this lock")
}

/// Prints `message` to standard error, which may be closed after SIGHUP.
fn print_message(message: &str) {
    drop(writeln!(std::io::stderr(), "{message}"));
}

fn cancel_array(arguments: Option<Vec<String>>) {
    let Some(arguments) = arguments else { return };
    let mut scancel = create_command("scancel", &QUERY_IGNORED_VARIABLES);
    let result = run_command(scancel.arg("--quiet").args(&arguments));
    if let Err(error) = result.map_err(|error| format!("{error:#}")).flatten() {
        print_message(&format!(
            "note: {error}; run `scancel {}` if the job is still in the queue",
            arguments.join(" ")
        ));
    }
}

/// Makes SIGINT, SIGTERM and SIGHUP cancel the array and exit. A signal that this process was
/// started to ignore, as `nohup` does with SIGHUP, stays ignored.
fn install_signal_handler() {
    #[cfg(unix)]
    // SAFETY: ignoring a signal runs no code.
    let ignore_signal = |signal| unsafe { libc::signal(signal, libc::SIG_IGN) };
    #[cfg(unix)]
    let previous_handlers =
        [libc::SIGINT, libc::SIGTERM, libc::SIGHUP].map(|signal| (signal, ignore_signal(signal)));
    let result = ctrlc::set_handler(|| {
        // The lock waits for a submission in progress, and blocks any later one until the exit.
        let mut arguments = lock_cancel_arguments();
        cancel_array(arguments.take());
        print_message("interrupted; finished cells are cached, and the same command resumes");
        std::process::exit(130);
    });
    #[cfg(unix)]
    for (signal, handler) in previous_handlers {
        if handler == libc::SIG_IGN || result.is_err() {
            // SAFETY: this restores the previous handler.
            unsafe { libc::signal(signal, handler) };
        }
    }
}

impl JobArray {
    /// Submits one task for each of the `batch_indices` in `directory`. With `is_serial`, one
    /// task runs at a time. Retries while the controller is unreachable.
    pub fn submit(
        directory: &Path,
        batch_indices: std::ops::Range<usize>,
        settings: &Slurm,
        is_serial: bool,
        sink: &dyn OutcomeSink,
    ) -> anyhow::Result<Self> {
        static SIGNAL_HANDLER: Once = Once::new();
        SIGNAL_HANDLER.call_once(install_signal_handler);

        let script = directory.join("task.sh");
        write_atomically(&script, TASK_SCRIPT.as_bytes())?;
        let directory_name = directory.file_name().unwrap_or_default().display();
        let name = format!("{directory_name}-{}", batch_indices.start);
        let cpu_count = settings.cpus.map_or(1, usize::from);
        let throttle = if is_serial { "%1" } else { "" };
        let mut sbatch = create_command("sbatch", &SBATCH_IGNORED_VARIABLES);
        sbatch
            .args(["--parsable", "--no-requeue", "--export=ALL"])
            .args(["--output=%a.log", "--chdir"])
            .arg(directory)
            .arg(format!("--job-name={name}"))
            .arg(format!("--cpus-per-task={cpu_count}"))
            .arg(format!("--array=0-{}{throttle}", batch_indices.len() - 1));
        for (option, value) in [
            ("partition", &settings.partition),
            ("account", &settings.account),
            ("time", &settings.time),
            ("mem", &settings.memory),
        ] {
            sbatch.args(value.as_ref().map(|value| format!("--{option}={value}")));
        }
        sbatch
            .args([&script, directory])
            .arg(batch_indices.start.to_string())
            .arg(&EXECUTABLE.program.executable)
            .args(&EXECUTABLE.program.arguments);

        // Removes any job that an earlier, failed submission left in the queue.
        cancel_array(lock_cancel_arguments().take());
        let mut outage = Outage::default();
        let mut retry_delay = Duration::from_millis(500);
        let (output, mut cancel_arguments) = loop {
            let mut cancel_arguments = lock_cancel_arguments();
            match run_command(&mut sbatch)? {
                Ok(output) => break (output, cancel_arguments),
                Err(error) if OUTAGE_ERRORS.iter().any(|text| error.contains(text)) => {
                    // A request that timed out may have been accepted, under an unknown job ID.
                    *cancel_arguments = Some(vec![format!("--name={name}")]);
                    outage.record_failure(&error, sink)?;
                }
                Err(error) => bail!(error),
            }
            drop(cancel_arguments);
            std::thread::sleep(retry_delay);
            retry_delay = (2 * retry_delay).min(Duration::from_mins(1));
        };
        let (id, cluster) = parse_job_id(&output)
            .with_context(|| format!("sbatch printed no job ID: {:?}", output.trim()))?;
        let cluster_option = cluster.map(|cluster| format!("--clusters={cluster}"));
        cancel_arguments
            .get_or_insert_with(|| vec![id.to_owned()])
            .splice(..0, cluster_option.clone());
        Ok(Self {
            id: id.to_owned(),
            cluster_option,
            name,
            outage: Outage::default(),
        })
    }

    /// Returns the states of the tasks, or `None` while the controller is unreachable.
    pub fn query_status(&mut self, sink: &dyn OutcomeSink) -> anyhow::Result<Option<QueueStatus>> {
        let mut squeue = create_command("squeue", &QUERY_IGNORED_VARIABLES);
        // Selected by name, because the ID of a purged job is an error. With `--me`, the
        // controller sends only this user's jobs.
        squeue
            .args(["--noheader", "--array", "--all", "--me", "--states=all"])
            .arg("--format=%t %r")
            .arg(format!("--name={}", self.name))
            .args(&self.cluster_option);
        match run_command(&mut squeue)? {
            Ok(output) => {
                self.outage = Outage::default();
                Ok(Some(QueueStatus::parse(&output)))
            }
            Err(error) => self.outage.record_failure(&error, sink).map(|()| None),
        }
    }
}

/// Finds the line `ID` or `ID;CLUSTER` of `sbatch --parsable`, after any banner of a site's wrapper.
fn parse_job_id(output: &str) -> Option<(&str, Option<&str>)> {
    output.lines().rev().find_map(|line| {
        let mut fields = line.trim().split(';');
        let id = fields.next().filter(|id| id.parse::<u64>().is_ok())?;
        Some((id, fields.next()))
    })
}

impl Drop for JobArray {
    fn drop(&mut self) {
        cancel_array(lock_cancel_arguments().take());
    }
}
