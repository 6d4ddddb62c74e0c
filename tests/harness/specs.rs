//! Spec semantics and error messages.

use crate::project::{DATASET, Project, make_script_spec};

const K_MEANS: &str = "[[method]]\nname = 'k-means'\n";

fn collect_params(project: &Project) -> Vec<String> {
    let mut params: Vec<String> = project
        .read_scores()
        .iter()
        .map(|row| format!("{} {}", row.dataset, row.params))
        .collect();
    params.dedup();
    params
}

#[test]
fn an_error_is_shown_at_its_line_with_the_closest_name() {
    for (spec, line, remedy) in [
        (
            format!("sedes = 3\n{DATASET}{K_MEANS}k = 2"),
            1,
            "did you mean `seeds`?",
        ),
        (
            format!("task = 'clustring'\n{DATASET}{K_MEANS}k = 2"),
            1,
            "did you mean `clustering`?",
        ),
        (
            format!("metrics = ['acuracy']\n{DATASET}{K_MEANS}k = 2"),
            1,
            "did you mean `accuracy`?",
        ),
        (
            format!("[[dataset]]\nname = 'irsi'\n{K_MEANS}k = 2"),
            2,
            "did you mean `iris`?",
        ),
        (
            format!("{DATASET}distanse = 'mixed'\n{K_MEANS}k = 2"),
            5,
            "did you mean `distance`?",
        ),
        (
            format!("{DATASET}ignore = ['kinds']\n{K_MEANS}k = 2"),
            5,
            "`kind`",
        ),
        (
            format!("{DATASET}[[method]]\nname = 'kmeans'"),
            6,
            "did you mean `k-means`?",
        ),
        (
            format!("{DATASET}[[method]]\nname = 'nearest'"),
            6,
            "set task = \"retrieval\"",
        ),
        (format!("{DATASET}{K_MEANS}"), 5, "k-means needs `k`"),
        (
            format!("{DATASET}{K_MEANS}k = [2, 0]"),
            7,
            "at least 1, not 0",
        ),
        (
            format!("{DATASET}{K_MEANS}k = 2\nstrats = 3"),
            8,
            "did you mean `starts`?",
        ),
        (
            format!("{DATASET}{K_MEANS}k = 2\non.sixx.k = 3"),
            8,
            "did you mean `six`?",
        ),
        (
            format!("{DATASET}{K_MEANS}k = 2\n{K_MEANS}k = 3"),
            8,
            "a `title` of its own",
        ),
        (
            format!("{DATASET}{K_MEANS}k = [2, 3]\nstarts = 1\npaired = ['k', 'starts']"),
            8,
            "equally many",
        ),
        (
            format!("{DATASET}{K_MEANS}k = 2\n[[table]]\nmetric = 'arri'\nname = 't'"),
            9,
            "`ari`",
        ),
        (
            format!("{DATASET}[method]\nname = 'k-means'"),
            5,
            "double brackets",
        ),
        (
            format!("[[dataset]]\npath = 'six.csv'\n{K_MEANS}k = 'classes'"),
            1,
            "needs classes",
        ),
    ] {
        let project = Project::new(&spec);
        let message = project.expect_exit(2, &["run", "study.toml"]).stderr;
        assert!(
            message.contains(&format!("study.toml:{line}:")) && message.contains(remedy),
            "{spec}\n{message}"
        );
        assert!(!project.path("results").exists());
    }
}

#[test]
fn an_error_in_a_later_spec_prevents_any_run() {
    let project = Project::new(&make_script_spec("", "1"));
    project.write(
        "then.toml",
        &make_script_spec("", "1").replace("six.csv", "absent.csv"),
    );
    assert!(
        project
            .expect_exit(2, &["run", "."])
            .stderr
            .contains("absent.csv")
    );
    assert_eq!(project.count_calls(), 0);
}

#[test]
fn an_oversized_grid_is_rejected_with_its_size() {
    let range = "{ from = 1, to = 100000, step = 1 }";
    let project = Project::new(&format!(
        "{DATASET}[[method]]\nname = 'k-prototypes'\nk = {range}\ngamma = {range}"
    ));
    assert!(
        project
            .expect_exit(2, &["run", "study.toml"])
            .stderr
            .contains("10000000000 cells")
    );
}

#[test]
fn sweeps_multiply_unless_paired_and_a_data_set_can_override_them() {
    let other = DATASET.replace("'six'", "'again'");
    let sweep = "k = [3, 2]\nstarts = [1, 10]";
    let project = Project::new(&format!(
        "{DATASET}{other}{K_MEANS}{sweep}\non.again.k = 'classes'"
    ));
    project.run(&[]);
    let expected = [
        "again k=classes;starts=1",
        "again k=classes;starts=10",
        "six k=2;starts=1",
        "six k=2;starts=10",
        "six k=3;starts=1",
        "six k=3;starts=10",
    ];
    assert_eq!(collect_params(&project), expected);

    project.write(
        "study.toml",
        &format!("{DATASET}{other}{K_MEANS}{sweep}\npaired = ['k', 'starts']\ndatasets = ['six']"),
    );
    project.run(&[]);
    assert_eq!(
        collect_params(&project),
        ["six k=2;starts=10", "six k=3;starts=1"]
    );
}

#[test]
fn best_keeps_one_setting_and_records_its_label_use() {
    let format_method =
        |metric| format!("{K_MEANS}title = '{metric}'\nk = [1, 2, 4]\nbest = '{metric}'\n");
    let project = Project::new(&format!(
        "metrics = ['ari']\n{DATASET}{}{}",
        format_method("ari"),
        format_method("silhouette")
    ));
    project.run(&[]);
    let scores = project.read_scores();
    let rows: Vec<_> = scores
        .iter()
        .filter(|row| row.metric == "ari")
        .map(|row| (&*row.params, &*row.label_use, row.value))
        .collect();
    assert_eq!(
        rows,
        [("k=2", "k+tuned", Some(1.0)), ("k=2", "k", Some(1.0))]
    );
}

#[test]
fn set_changes_the_run_and_rejects_an_unknown_key() {
    let project = Project::new(&format!(
        "metrics = ['ari']\n{DATASET}{K_MEANS}k = 2\non.six.k = 4"
    ));
    project.run(&[
        "--set",
        "k=3",
        "--set",
        "seeds=2",
        "--set",
        "six.distance=euclidean",
    ]);
    assert_eq!(collect_params(&project), ["six distance=euclidean;k=3"]);
    assert_eq!(project.read_scores().len(), 2);
    assert!(
        project
            .expect_exit(2, &["run", "study.toml", "--set", "strats=3"])
            .stderr
            .contains("did you mean `starts`?")
    );
    assert!(
        project
            .expect_exit(2, &["run", "study.toml", "--set", "k=0"])
            .stderr
            .contains("with --set k=0")
    );
    assert!(
        project
            .expect_exit(2, &["run", "study.toml", "--only", "kmeans"])
            .stderr
            .contains("did you mean `k-means`?")
    );
}

#[test]
fn a_dry_run_lists_the_cells_and_writes_nothing() {
    let project = Project::new(&make_script_spec(
        "",
        "{ from = 0.01, to = 1, count = 3, log = true }",
    ));
    let listing = project.run(&["--dry-run"]).stdout;
    assert!(
        listing.contains("n=0.1") && listing.contains("3 cells, 0 of them cached"),
        "{listing}"
    );
    assert!(project.count_calls() == 0 && !project.path("results").exists());
}

#[test]
fn a_spec_saved_on_windows_reads_the_same() {
    let project = Project::new(&format!(
        "\u{feff}{}",
        make_script_spec("", "1").replace('\n', "\r\n")
    ));
    project.run(&[]);
    assert_eq!(project.read_scores()[0].value, Some(1.0));
}
