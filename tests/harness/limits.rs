//! Timeouts, crashes, memory and `--fail-fast`.

use std::process::{Command, Stdio};

use reprise::results::Status;

use crate::project::{Project, SCRIPT, make_script_spec, wait_until};

/// Starts a grandchild that never exits, and waits for it.
const HANGING_SCRIPT: &str = "sleep 1000 & echo $! > pid.new; mv pid.new pid; wait";
/// Two cells that need a distance matrix of 1.6 GB.
const LARGE_PAM_SPEC: &str = "[[dataset]]\ngenerate = { kind = 'blobs', rows = 20000 }\n[[method]]\nname = 'pam'\nk = [2, 3]";

#[test]
fn timeout_kills_the_process_group_of_the_cell() {
    let project = Project::new(&make_script_spec("timeout = '2s'", "[1, 2, 3]"));
    project.write(
        "method.sh",
        &format!("if [ $1 = 2 ]; then {HANGING_SCRIPT}; fi\n{SCRIPT}"),
    );
    project.expect_exit(1, &["run", "study.toml", "--jobs", "1"]);
    assert_eq!(
        project.read_statuses(),
        [Status::Ok, Status::Timeout, Status::Ok]
    );
    wait_until("the grandchild exits", || project.has_child_exited());
}

#[test]
fn workers_exit_when_the_run_is_killed() {
    let project = Project::new(&make_script_spec("timeout = '1h'", "1"));
    project.write("method.sh", HANGING_SCRIPT);
    let mut run = project
        .build_command(&["run", "study.toml"])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until("the cell starts", || project.path("pid").exists());
    run.kill().unwrap();
    run.wait().unwrap();
    wait_until("the grandchild exits", || project.has_child_exited());
}

#[test]
fn worker_crash_fails_only_one_cell() {
    let project = Project::new(&make_script_spec("timeout = 100", "[1, 2, 3]"));
    project.write(
        "method.sh",
        &format!("[ $1 = 2 ] && kill -9 $PPID\n{SCRIPT}"),
    );
    project.expect_exit(1, &["run", "study.toml", "--jobs", "1"]);
    assert_eq!(
        project.read_statuses(),
        [Status::Ok, Status::Failed, Status::Ok]
    );
}

#[test]
fn fail_fast_starts_nothing_after_a_failure() {
    let project = Project::new(&make_script_spec("", "[1, 2, 3]"));
    project.write("method.sh", &format!("{SCRIPT}[ $1 != 2 ]"));
    project.expect_exit(1, &["run", "study.toml", "--jobs", "1", "--fail-fast"]);
    assert_eq!(
        project.read_statuses(),
        [Status::Ok, Status::Failed, Status::Skipped]
    );
    assert_eq!(project.count_calls(), 2);
}

#[test]
fn matrix_over_the_budget_fails_its_cell_and_reports_its_size() {
    let project = Project::new(LARGE_PAM_SPEC);
    project.expect_exit(
        1,
        &["run", "study.toml", "--jobs", "2", "--memory-limit", "2"],
    );
    let reason = &project.read_scores()[0].reason;
    assert!(
        reason.contains("1.6 GB") && reason.contains("2 cells"),
        "{reason}"
    );
}

/// Runs the spec from the shell `launcher`, after `script`, and returns the exit code.
#[cfg(target_os = "linux")]
fn run_wrapped(project: &Project, launcher: &[&str], script: &str, job_count: &str) -> Option<i32> {
    let reprise = project.build_command(&["run", "study.toml", "--jobs", job_count]);
    let mut command = Command::new(launcher[0]);
    command
        .args(&launcher[1..])
        .args(["-c", &format!("{script} && exec \"$0\" \"$@\"")])
        .arg(reprise.get_program())
        .args(reprise.get_args())
        .envs(
            reprise
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        )
        .current_dir(project.path(""));
    command.output().unwrap().status.code()
}

#[cfg(target_os = "linux")]
#[test]
fn ulimit_fails_the_cell_instead_of_aborting_the_run() {
    for (limit, job_count) in [("-v", "1"), ("-v", "16"), ("-d", "1")] {
        let project = Project::new(LARGE_PAM_SPEC);
        let script = format!("ulimit {limit} 1200000");
        assert_eq!(
            run_wrapped(&project, &["sh"], &script, job_count),
            Some(1),
            "{limit}"
        );
        let reason = &project.read_scores()[0].reason;
        assert!(
            reason.contains("needs 1.6 GB") && reason.contains(" MB"),
            "{reason}"
        );
    }
}

/// Mocks the process's cgroup by replacing two files of `/proc` in a private mount namespace.
#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs permission to create a mount namespace"]
fn budget_comes_from_the_tightest_ancestor_cgroup() {
    for (membership, mount, limit_file, usage_file, unlimited) in [
        (
            "0:",
            "cgroup2 cgroup2 rw",
            "memory.max",
            "memory.current",
            "max",
        ),
        (
            "4:memory",
            "cgroup cgroup rw,memory",
            "memory.limit_in_bytes",
            "memory.usage_in_bytes",
            "9223372036854771712",
        ),
    ] {
        let project = Project::new(LARGE_PAM_SPEC);
        for (cgroup, limit) in [
            ("", unlimited),
            ("/job", "500000000"),
            ("/job/step", "900000000"),
        ] {
            project.write(&format!("root{cgroup}/{limit_file}"), limit);
            project.write(&format!("root{cgroup}/{usage_file}"), "0");
            project.write(
                &format!("root{cgroup}/memory.stat"),
                "anon 0\ntotal_rss 0\n",
            );
        }
        project.write("cgroup", &format!("{membership}:/job/step\n"));
        let root = project.path("root");
        project.write(
            "mountinfo",
            &format!("1 0 0:1 / {} rw - {mount}\n", root.display()),
        );
        let script =
            "mount --bind cgroup /proc/$$/cgroup && mount --bind mountinfo /proc/$$/mountinfo";
        let launcher = ["unshare", "--map-root-user", "--mount", "sh"];
        assert_eq!(
            run_wrapped(&project, &launcher, script, "1"),
            Some(1),
            "{mount}"
        );
        let reason = &project.read_scores()[0].reason;
        assert!(reason.contains("400.0 MB is available"), "{reason}");
    }
}
