//! `reprise check`.

use crate::project::{DATASET, Project, SCRIPT, TABLE, make_script_spec};

const CHECK: [&str; 2] = ["check", "study.toml"];
const UPDATE: [&str; 3] = ["check", "study.toml", "--update"];
const BASELINE: &str = "study.baseline.csv";

#[test]
fn only_update_writes_a_baseline_and_a_changed_score_fails() {
    let project = Project::new(&make_script_spec("", "7"));
    assert!(project.expect_exit(1, &CHECK).stdout.contains("--update"));
    assert!(!project.path(BASELINE).exists());
    project.expect_exit(0, &UPDATE);
    project.expect_exit(0, &CHECK);

    let baseline = project.read(BASELINE);
    for changed_value in ["0.95", "1.05"] {
        project.write(
            BASELINE,
            &baseline
                .replace(",ari,1", &format!(",ari,{changed_value}"))
                .replace(&format!("{changed_value}.0"), changed_value),
        );
        assert!(
            project
                .expect_exit(1, &CHECK)
                .stdout
                .contains(changed_value)
        );
    }
    assert!(
        project
            .expect_exit(1, &["check", "study.toml", "--markdown"])
            .stdout
            .starts_with("### study\n")
    );
    assert!(!project.path("results").exists());
}

#[test]
fn a_missing_or_failed_cell_fails_the_gate_and_is_never_recorded() {
    let project = Project::new(&make_script_spec("", "[1, 2]"));
    project.expect_exit(0, &UPDATE);
    let baseline = project.read(BASELINE);
    project.write("study.toml", &make_script_spec("", "1"));
    assert!(project.expect_exit(1, &CHECK).stdout.contains("n=2"));

    project.write("study.toml", &make_script_spec("", "[1, 2]"));
    project.write("method.sh", &format!("{SCRIPT}[ $1 = 1 ]"));
    project.expect_exit(1, &CHECK);
    project.expect_exit(1, &UPDATE);
    assert_eq!(project.read(BASELINE), baseline);
}

#[test]
fn a_partial_update_keeps_the_other_rows() {
    let spec = |k| {
        format!(
            "{}[[method]]\nname = 'k-means'\nk = {k}",
            make_script_spec("", "1")
        )
    };
    let project = Project::new(&spec(2));
    project.expect_exit(0, &UPDATE);
    project.write("study.toml", &spec(3));
    project.expect_exit(0, &["check", "study.toml", "--only", "command"]);
    project.expect_exit(0, &["check", "study.toml", "--update", "--only", "k-means"]);
    assert!(!project.read(BASELINE).contains("k=2"));
    project.expect_exit(0, &CHECK);
}

#[test]
fn unavailable_data_is_listed_and_fails_if_nothing_else_ran() {
    let project = Project::new(
        "[[dataset]]\nname = 'iris'\n[[dataset]]\nname = 'heart'\n[[method]]\nname = 'k-means'\nk = 2",
    );
    project.expect_exit(2, &CHECK);
    project.expect_exit(
        0,
        &["check", "study.toml", "--skip-unavailable", "--update"],
    );
    assert!(
        project
            .expect_exit(0, &["check", "study.toml", "--skip-unavailable"])
            .stdout
            .contains("unavailable: heart")
    );
    project.expect_exit(
        1,
        &[
            "check",
            "study.toml",
            "--skip-unavailable",
            "--only",
            "heart",
        ],
    );
}

#[test]
fn check_runs_a_command_even_if_its_cells_and_result_are_cached() {
    let project = Project::new(&make_script_spec("", "1"));
    project.write("method.sh", ". ./undeclared");
    project.write("undeclared", SCRIPT);
    project.expect_exit(0, &UPDATE);
    project.run(&[]);
    project.write("undeclared", "seq 6");
    project.expect_exit(1, &CHECK);
    project.expect_exit(1, &["check", "study.toml", "--out", "results"]);
    assert_eq!(project.read_scores()[0].value, Some(0.0));
}

#[test]
fn a_baseline_without_a_spec_fails_the_gate_and_is_not_deleted() {
    let spec = |method| format!("{DATASET}[[method]]\nname = '{method}'\nk = 2");
    let project = Project::new(&spec("pam"));
    project.write("other.toml", &spec("k-means"));
    project.expect_exit(0, &["check", ".", "--update"]);
    std::fs::rename(project.path("other.toml"), project.path("renamed.toml")).unwrap();
    for options in [&["--update"][..], &[], &["--only", "k-means"]] {
        let output = project.expect_exit(1, &[&["check", "."], options].concat());
        assert!(output.stdout.contains("other.baseline.csv has no spec"));
    }
    project.expect_exit(0, &["check", ".", "--only", "pam"]);
    project.expect_exit(0, &CHECK);
    std::fs::remove_file(project.path("other.baseline.csv")).unwrap();
    project.expect_exit(0, &["check", "."]);
}

#[test]
fn update_does_not_overwrite_a_file_that_is_not_a_baseline() {
    let project = Project::new(&make_script_spec("", "1"));
    for content in ["my notes\n", TABLE] {
        project.write(BASELINE, content);
        assert!(project.expect_exit(2, &UPDATE).stderr.contains(BASELINE));
        assert_eq!(project.read(BASELINE), content);
    }
}

#[test]
fn unavailable_data_fails_only_after_everything_else_has_run() {
    let project = Project::new(&make_script_spec("", "1"));
    project.write(
        "first.toml",
        "dataset = [{ name = 'heart' }, { name = 'iris' }]\nmethod = [{ name = 'pam', k = 2 }]",
    );
    let errors = project.expect_exit(2, &["run", "."]).stderr;
    assert!(errors.contains("heart.dat") && errors.contains("--skip-unavailable"));
    assert_eq!(project.read_scores()[0].value, Some(1.0));
    assert!(project.read("results/first/scores.csv").contains("iris"));

    project.expect_exit(2, &["check", ".", "--update"]);
    assert!(project.read("first.baseline.csv").contains("iris"));
    assert!(
        project
            .expect_exit(2, &["check", "."])
            .stdout
            .contains("study: ")
    );
    project.expect_exit(0, &["check", ".", "--skip-unavailable"]);
}
