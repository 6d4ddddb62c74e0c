//! Cache invalidation, corruption and concurrency.

use std::time::Duration;

use rand::RngExt;
use reprise::method::Seed;

use crate::project::{Project, SCRIPT, TABLE, make_script_spec};

#[test]
fn only_changes_to_code_or_data_invalidate_cells() {
    let project = Project::new(&make_script_spec("", "[1, 2]"));
    project.run(&[]);
    let reordered_spec = make_script_spec("", "[2, 1]")
        .replace("['ari']", "['nmi', 'ari']")
        .replace("'six'", "'renamed'");
    project.write(
        "study.toml",
        &format!("{reordered_spec}title = 'Mine'\n[[figure]]\nname = 'f'\nmetric = 'nmi'\nx = 'n'"),
    );
    project.run(&[]);
    assert_eq!((project.count_calls(), project.read_scores().len()), (2, 4));

    project.write("method.sh", &format!("# edited\n{SCRIPT}"));
    project.run(&[]);
    assert_eq!(project.count_calls(), 4);
    project.write("six.csv", &TABLE.replace("0.1,0.2", "0.1,0.3"));
    project.run(&[]);
    assert_eq!(project.count_calls(), 6);
    project.run(&["--no-cache"]);
    assert_eq!(project.count_calls(), 8);
}

#[test]
fn another_build_of_the_program_shares_no_cells() {
    let project = Project::new(&make_script_spec("", "1"));
    project.run(&[]);
    // A shell makes the copy: a file that this process wrote could still be open in another test's
    // child, and executing it would fail with ETXTBSY.
    let script = "cp \"$0\" rebuilt && echo >> rebuilt && ./rebuilt run study.toml";
    let mut shell = std::process::Command::new("sh");
    shell
        .args(["-c", script, env!("CARGO_BIN_EXE_reprise")])
        .current_dir(project.path(""));
    assert!(
        shell
            .env("REPRISE_CACHE", project.path("cache"))
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(project.count_calls(), 2);

    assert!(
        project
            .expect_exit(0, &["cache", "clear", "--stale"])
            .stdout
            .contains("2 files")
    );
    project.run(&[]);
    assert_eq!(project.count_calls(), 2);
    project.expect_exit(0, &["cache", "clear"]);
    project.run(&[]);
    assert_eq!(project.count_calls(), 3);
}

#[test]
fn a_failure_is_not_cached() {
    let project = Project::new(&make_script_spec("", "1"));
    project.write("method.sh", &format!("[ -e ready ] || exit 3\n{SCRIPT}"));
    project.expect_exit(1, &["run", "study.toml"]);
    project.write("ready", "");
    project.run(&[]);
    assert_eq!(project.read_scores()[0].value, Some(1.0));
}

#[test]
fn a_corrupt_entry_is_computed_again() {
    let project = Project::new(&make_script_spec("", "[1, 2]"));
    project.run(&[]);
    let files = project.list_files("cache");
    let values_path = files
        .iter()
        .find(|path| path.extension().unwrap() == "values")
        .unwrap();
    // The first entry is altered, and the second is truncated.
    let mut corrupted = std::fs::read(values_path).unwrap();
    corrupted[3] ^= 1;
    corrupted.pop();
    std::fs::write(values_path, corrupted).unwrap();
    project.run(&["--out", "again"]);
    assert_eq!(project.count_calls(), 4);
    assert_eq!(
        project.read("again/study/scores.csv"),
        project.read("results/study/scores.csv")
    );
}

#[test]
fn an_unwritable_cache_gives_a_note_and_no_error() {
    let project = Project::new(&make_script_spec("", "1"));
    project.write("cache", "not a directory");
    assert!(project.run(&[]).stderr.contains("not cached"));
    assert_eq!(project.read_scores()[0].value, Some(1.0));
}

const SWEEP: &str = "seeds = 10\nmetrics = ['ari']\n[[dataset]]\nname = 'iris'\n\
                     [[method]]\nname = 'k-means'\nstarts = 1\nk = { from = 2, to = 11, step = 1 }\n";

#[test]
fn concurrent_runs_give_the_same_scores() {
    let project = Project::new(SWEEP);
    for mut run in [(); 3].map(|()| project.spawn_run()) {
        assert!(run.wait().unwrap().success());
    }
    project.run(&["--out", "clean", "--no-cache"]);
    assert_eq!(
        project.read("results/study/scores.csv"),
        project.read("clean/study/scores.csv")
    );
}

#[test]
fn a_killed_run_resumes_to_the_same_scores() {
    let project = Project::new(SWEEP);
    let start_time = std::time::Instant::now();
    project.run(&["--out", "clean"]);
    let run_duration: Duration = start_time.elapsed();
    let mut random = Seed(1).random("moments");
    for iteration in 0..20 {
        if iteration % 2 == 0 {
            std::fs::remove_dir_all(project.path("cache")).unwrap();
        }
        project.write("study.toml", &format!("{SWEEP}# edit {iteration}"));
        let mut run = project.spawn_run();
        std::thread::sleep(run_duration.mul_f64(random.random()));
        run.kill().unwrap();
        run.wait().unwrap();
        project.run(&[]);
        assert_eq!(
            project.read("results/study/scores.csv"),
            project.read("clean/study/scores.csv")
        );
    }
}

#[test]
fn marks_are_listed_and_only_cleared_with_all() {
    let project = Project::new("");
    project.write("cache/marks/directory/query.json", "{}");
    let listing = project.expect_exit(0, &["cache"]).stdout;
    let row = listing
        .lines()
        .find(|line| line.starts_with("marks"))
        .unwrap();
    assert!(row.contains(" 1 "), "{listing}");
    project.expect_exit(0, &["cache", "clear"]);
    assert_eq!(project.list_files("cache/marks").len(), 1);
    project.expect_exit(0, &["cache", "clear", "--all"]);
    assert!(!project.path("cache/marks").exists());
}
