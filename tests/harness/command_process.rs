//! The processes and the standard output of a `command` method.

use std::process::{Command, Stdio};

use reprise::results::Status;

use crate::project::{Project, SCRIPT, make_script_spec, wait_until};

/// Starts a child that inherits standard output, and writes its PID to the file `pid`.
const START_CHILD: &str = "sleep 200 & echo $! > pid.new; mv pid.new pid";

#[test]
fn a_child_that_holds_the_pipes_does_not_block_the_run_and_is_killed() {
    for top_level in ["", "timeout = '1h'"] {
        let project = Project::new(&make_script_spec(top_level, "1"));
        project.write("method.sh", &format!("{START_CHILD}\n{SCRIPT}"));
        let mut run = project.spawn_run();
        wait_until("the run ends", || run.try_wait().unwrap().is_some());
        assert_eq!(project.read_scores()[0].value, Some(1.0));
        wait_until("the child ends", || project.has_child_exited());
    }
}

#[test]
fn children_end_when_the_run_is_terminated_or_killed() {
    for signal in ["TERM", "KILL"] {
        let project = Project::new(&make_script_spec("", "1"));
        project.write("method.sh", &format!("{START_CHILD}; wait"));
        let mut run = project.spawn_run();
        wait_until("the cell starts", || project.path("pid").exists());
        let mut kill = Command::new("sh");
        kill.args(["-c", &format!("kill -s {signal} {}", run.id())]);
        assert!(kill.stdin(Stdio::null()).status().unwrap().success());
        run.wait().unwrap();
        wait_until("the child ends", || project.has_child_exited());
    }
}

#[test]
fn output_that_passes_through_a_child_is_read_to_its_end() {
    let project = Project::new(&make_script_spec("", "1"));
    project.write("method.sh", &format!("(sleep 0.1; {SCRIPT}) &"));
    project.run(&[]);
    assert_eq!(project.read_statuses(), [Status::Ok]);
}

#[test]
fn excessive_output_is_refused_at_a_limit_set_by_the_row_count() {
    for task in ["clustering", "retrieval"] {
        let spec = make_script_spec(&format!("task = '{task}'"), "1");
        let project = Project::new(&spec.replace("metrics = ['ari']", ""));
        project.write("method.sh", "yes 0 | head -c 1000000");
        project.expect_exit(1, &["run", "study.toml"]);
        let reason = &project.read_scores()[0].reason;
        assert!(
            reason.contains("printed more than") && reason.contains("6 rows"),
            "{reason}"
        );
    }
}
