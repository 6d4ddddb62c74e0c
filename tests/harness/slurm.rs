//! Tests `--executor slurm` with the mock commands in `tests/fixtures/slurm`. The ignored tests
//! need a real cluster, which `.ci/with-slurm` starts on this machine.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use crate::project::{Project, SCRIPT, make_script_spec, wait_until};

const SLURM_ARGUMENTS: [&str; 4] = ["run", "study.toml", "--executor", "slurm"];

/// Creates a run on SLURM that starts with `sighup_handler` and the default SIGINT handler.
fn create_command(project: &Project, sighup_handler: libc::sighandler_t) -> Command {
    let mut command = project.build_command(&SLURM_ARGUMENTS);
    command.stdout(Stdio::null()).stderr(Stdio::piped());
    // SAFETY: `signal` is async-signal-safe.
    unsafe {
        command.pre_exec(move || {
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            libc::signal(libc::SIGHUP, sighup_handler);
            Ok(())
        });
    }
    command
}

fn use_mocks(mut command: Command) -> Command {
    let mocks = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/slurm");
    command.env(
        "PATH",
        format!("{mocks}:{}", std::env::var("PATH").unwrap()),
    );
    command
}

fn create_mocked_command(project: &Project) -> Command {
    use_mocks(create_command(project, libc::SIG_DFL))
}

/// Creates a project of two cells, with a `control_file` that the mock `sbatch` describes.
fn create_project(control_file: &str) -> Project {
    let project = Project::new(&make_script_spec("", "[1, 2]"));
    project.write(control_file, "");
    project
}

/// Waits for `run` to exit with `expected_code`, and returns its standard error.
#[track_caller]
fn assert_exit_code(run: Child, expected_code: i32) -> String {
    let output = run.wait_with_output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(expected_code), "{stderr}");
    stderr
}

fn count_calls(project: &Project, program: &str) -> usize {
    project.read(&format!("{program}.log")).lines().count()
}

/// Waits until `squeue` has been called twice more, or the array was cancelled.
fn wait_for_queries(project: &Project) {
    let expected_count = count_calls(project, "squeue") + 2;
    wait_until("squeue is called", || {
        count_calls(project, "squeue") >= expected_count || count_calls(project, "scancel") > 0
    });
}

fn release_hold(project: &Project) {
    std::fs::remove_file(project.path("hold")).unwrap();
}

fn send_signal(run: &Child, signal: i32) {
    // SAFETY: `kill` takes no pointers.
    assert_eq!(unsafe { libc::kill(run.id().cast_signed(), signal) }, 0);
}

#[test]
fn sighup_under_nohup_does_not_cancel_the_array() {
    let project = create_project("hold");
    let mut command = use_mocks(create_command(&project, libc::SIG_IGN));
    let run = command.spawn().unwrap();
    wait_for_queries(&project);
    send_signal(&run, libc::SIGHUP);
    wait_for_queries(&project);
    release_hold(&project);
    assert_exit_code(run, 0);
}

#[test]
fn signal_cancels_the_array_on_the_cluster_that_accepted_it() {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        let project = create_project("hold");
        let mut command = create_mocked_command(&project);
        command.envs([("SBATCH_CLUSTERS", "west"), ("SCANCEL_PARTITION", "gpu")]);
        let run = command.spawn().unwrap();
        wait_for_queries(&project);
        send_signal(&run, signal);
        assert_exit_code(run, 130);
        assert_eq!(project.read("scancel.log"), "--quiet --clusters=west 42\n");
    }
}

#[test]
fn squeue_lists_only_this_user_and_ignores_filter_variables() {
    let project = create_project("hold");
    let mut command = create_mocked_command(&project);
    command.envs([("SQUEUE_PARTITION", "gpu"), ("SBATCH_CLUSTERS", "west")]);
    let run = command.spawn().unwrap();
    wait_for_queries(&project);
    release_hold(&project);
    assert_exit_code(run, 0);
    assert_eq!(count_calls(&project, "sbatch"), 1);
    for call in project.read("squeue.log").lines() {
        assert!(
            call.contains("--me") && call.contains("--clusters=west"),
            "{call}"
        );
    }
    assert_eq!(project.read("filtered-queries"), "");
}

#[test]
fn submission_is_retried_after_a_controller_outage() {
    let project = create_project("sbatch-outage");
    assert_exit_code(create_mocked_command(&project).spawn().unwrap(), 0);
    assert_eq!(
        (count_calls(&project, "sbatch"), project.count_calls()),
        (2, 2)
    );
    // Cancelling by name also removes a duplicate that the failed request may have submitted.
    assert!(project.read("scancel.log").contains("--name=reprise-"));
}

#[test]
fn results_are_collected_during_a_controller_outage() {
    let project = create_project("squeue-outage");
    let stderr = assert_exit_code(create_mocked_command(&project).spawn().unwrap(), 0);
    assert_eq!(stderr.matches("Unable to contact").count(), 1, "{stderr}");
    assert_eq!(count_calls(&project, "sbatch"), 1);
}

#[test]
fn results_that_become_visible_late_are_not_resubmitted() {
    let project = create_project("late-files");
    assert_exit_code(create_mocked_command(&project).spawn().unwrap(), 0);
    assert_eq!(count_calls(&project, "sbatch"), 1);
}

#[test]
fn preempted_task_is_resubmitted() {
    let project = create_project("abort");
    let mut command = create_mocked_command(&project);
    assert_exit_code(command.args(["--tasks", "1"]).spawn().unwrap(), 0);
    assert_eq!(
        (count_calls(&project, "sbatch"), project.count_calls()),
        (2, 2)
    );
}

#[test]
fn task_budget_comes_from_its_own_allocation() {
    let project = Project::new(
        "[[dataset]]\ngenerate = { kind = 'blobs', rows = 600 }\n[[method]]\nname = 'pam'\nk = 2",
    );
    let mut limited = create_mocked_command(&project);
    let stderr = assert_exit_code(limited.args(["--memory", "1"]).spawn().unwrap(), 1);
    assert!(stderr.contains("needs 1.4 MB"), "{stderr}");
    wait_until("the array ends", || project.read("queue") == "CD None\n");

    let mut nested = create_mocked_command(&project);
    assert_exit_code(nested.env("SLURM_MEM_PER_NODE", "1").spawn().unwrap(), 0);
}

/// Starts a run on real SLURM, and waits until cell 2 hangs, which it does on its first attempt.
fn start_hanging_run() -> (Project, Child) {
    let settings = "seeds = 3\n[slurm]\ntasks = 3\ntime = '5'\nmemory = '500M'";
    let spec = make_script_spec(settings, "[1, 2, 3]");
    let project = Project::new(&format!("{spec}[[method]]\nname = 'k-means'\nk = [2, 3]"));
    let hang = "echo $SLURM_ARRAY_JOB_ID > array; touch task; sleep 1000";
    project.write(
        "method.sh",
        &format!("if [ $1 = 2 ] && [ ! -e task ]; then {hang}; fi\n{SCRIPT}"),
    );
    let mut command = create_command(&project, libc::SIG_DFL);
    command.envs([("SQUEUE_PARTITION", "absent"), ("SCANCEL_STATE", "PENDING")]);
    let run = command.spawn().unwrap();
    wait_until("the cell hangs", || project.path("task").exists());
    (project, run)
}

#[test]
#[ignore = "needs SLURM"]
fn cancelled_task_is_resubmitted_and_scores_equal_a_local_run() {
    let (project, run) = start_hanging_run();
    let task = format!("{}_0", project.read("array").trim());
    assert!(
        Command::new("scancel")
            .arg(task)
            .status()
            .unwrap()
            .success()
    );
    let stderr = assert_exit_code(run, 0);
    assert_eq!(stderr.matches("submitting again").count(), 1, "{stderr}");

    project.run(&["--out", "local", "--no-cache"]);
    assert_eq!(
        project.read("results/study/scores.csv"),
        project.read("local/study/scores.csv")
    );
    let rerun = project.expect_exit(0, &[&SLURM_ARGUMENTS[..], &["--out", "again"]].concat());
    assert_eq!(
        rerun.stderr.matches("submitted").count(),
        0,
        "{}",
        rerun.stderr
    );
}

#[test]
#[ignore = "needs SLURM"]
fn sigint_cancels_the_array() {
    let (project, run) = start_hanging_run();
    send_signal(&run, libc::SIGINT);
    assert_exit_code(run, 130);
    let mut squeue = Command::new("squeue");
    squeue.args(["--noheader", "--jobs", project.read("array").trim()]);
    wait_until("the queue is empty", || {
        squeue.output().unwrap().stdout.is_empty()
    });
}

#[test]
#[ignore = "needs SLURM"]
fn cell_errors_and_sbatch_errors_are_reported() {
    let project = Project::new(&make_script_spec("[slurm]\nmemory = '500M'", "1"));
    project.write("method.sh", "echo broken >&2; exit 3");
    project.expect_exit(1, &SLURM_ARGUMENTS);
    assert!(project.read_scores()[0].reason.contains("broken"));
    let output = project.expect_exit(
        2,
        &[&SLURM_ARGUMENTS[..], &["--partition", "absent"]].concat(),
    );
    assert!(output.stderr.contains("sbatch failed"), "{}", output.stderr);
}
