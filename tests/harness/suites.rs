//! Suites, globs, several reference labellings and `noise_label`.

use crate::project::{Project, TABLE};

/// `method.sh` prints the partition `good`. Against `poor`, its ARI is −1/9.
const LABELLED_TABLE: &str = "x,y,poor,good\n0.1,0.2,u,a\n0.3,0.1,v,a\n0.2,0.4,u,a\n\
                              9.1,9.2,v,b\n9.4,9.1,u,b\n9.2,9.5,v,b\n";
const COMMAND: &str =
    "[[method]]\nname = 'command'\ncommand = ['sh', 'method.sh', '{k}']\nk = 'classes'\n";

fn create_project(dataset_keys: &str) -> Project {
    let project = Project::new(&format!(
        "metrics = ['ari']\n[[dataset]]\n{dataset_keys}\n{COMMAND}"
    ));
    project.write("labelled.csv", LABELLED_TABLE);
    project
}

/// Returns `TITLE=ARI` for each row of `scores.csv`.
fn format_scores(project: &Project) -> Vec<String> {
    let rows = project.read_scores().into_iter();
    rows.map(|row| format!("{}={:.3}", row.dataset, row.value.unwrap()))
        .collect()
}

#[test]
fn each_labelling_is_scored_from_one_run_and_is_never_a_feature() {
    let project = create_project("path = 'labelled.csv'\nlabel = ['poor', 'good']");
    project.run(&["--no-cache"]);
    assert_eq!(
        format_scores(&project),
        ["labelled:good=1.000", "labelled:poor=-0.111"]
    );
    assert_eq!(project.count_calls(), 1);
    let manifest = project.read("results/study/manifest.toml");
    assert_eq!(manifest.matches("categorical = 0").count(), 2, "{manifest}");
}

#[test]
fn a_title_without_its_labelling_selects_all_labellings() {
    let project = create_project(
        "path = 'labelled.csv'\nlabel = ['poor', 'good']\n[[dataset]]\npath = 'six.csv'\nlabel = 'kind'",
    );
    project.run(&["--only", "labelled"]);
    assert_eq!(project.read_scores().len(), 2);
}

#[test]
fn the_best_labelling_is_scored_with_one_run_for_each_class_count() {
    let project = create_project(
        "path = 'six.csv'\nlabel_file = ['three.txt', 'good.txt', 'poor.txt']\nlabellings = 'best'",
    );
    project.write("three.txt", "1\n2\n3\n1\n2\n3\n");
    project.write("good.txt", "1\n1\n1\n2\n2\n2\n");
    project.write("poor.txt", "1\n2\n1\n2\n1\n2\n");
    let stderr = project.run(&["--no-cache", "--jobs", "1"]).stderr;
    assert_eq!(format_scores(&project), ["six=1.000"]);
    assert_eq!(project.read("calls"), "3\n2\n");
    assert!(
        stderr.contains("best over 3 reference labellings"),
        "{stderr}"
    );
}

#[test]
fn a_glob_gives_a_data_set_for_each_file_with_its_label_file() {
    let project = create_project("path = 'data/*.data.csv'\nlabel_file = 'data/{name}.labels'");
    for (name, labels) in [("b", "1\n2\n1\n2\n1\n2\n"), ("a", "1\n1\n1\n2\n2\n2\n")] {
        project.write(&format!("data/{name}.data.csv"), TABLE);
        project.write(&format!("data/{name}.labels"), labels);
    }
    project.write("data/.hidden.data.csv", "");
    project.write("data/nested/c.data.csv", "");
    project.run(&[]);
    assert_eq!(format_scores(&project), ["a=1.000", "b=-0.111"]);

    let project = create_project("path = '*.tsv'");
    let stderr = project.expect_exit(2, &["run", "study.toml"]).stderr;
    assert!(stderr.contains("matches `*.tsv`"), "{stderr}");
}

#[test]
fn renaming_a_matched_file_renames_its_cached_scores() {
    let project = Project::new(
        "metrics = ['ari']\n[[dataset]]\npath = '*.csv'\nlabel = 'kind'\n[[method]]\nname = 'pam'\nk = 2",
    );
    project.run(&[]);
    std::fs::rename(project.path("six.csv"), project.path("renamed.csv")).unwrap();
    project.run(&[]);
    assert_eq!(format_scores(&project), ["renamed=1.000"]);
}

#[test]
fn an_existing_path_is_not_a_glob() {
    let project = create_project("path = 'run[1].csv'\nlabel = 'kind'");
    project.write("run[1].csv", TABLE);
    project.run(&[]);
    assert_eq!(format_scores(&project), ["run[1]=1.000"]);
}

#[test]
fn a_suite_expands_to_its_sets_and_labellings() {
    let count_rows = |dataset_keys: &str, prefix: &str| {
        let output = create_project(dataset_keys)
            .build_command(&["run", "study.toml", "--dry-run"])
            .output();
        let stdout = String::from_utf8(output.unwrap().stdout).unwrap();
        stdout
            .lines()
            .filter(|line| line.trim().starts_with(prefix))
            .count()
    };
    assert_eq!(count_rows("suite = 'fcps'", "fcps/"), 9);
    assert_eq!(
        count_rows("suite = 'fcps'\nlabellings = 'each'", "fcps/target:labels"),
        2
    );
    let stderr = create_project("suite = 'fpcs'")
        .expect_exit(2, &["run", "study.toml"])
        .stderr;
    assert!(stderr.contains("unknown suite `fpcs`"), "{stderr}");
}

#[test]
fn an_error_points_at_its_entry_after_an_expanded_one() {
    let project = create_project(
        "path = 'labelled.csv'\nlabel = ['poor', 'good']\n[[dataset]]\npath = 'six.csv'\nlabel = 'typo'",
    );
    let stderr = project.expect_exit(2, &["run", "study.toml"]).stderr;
    assert!(stderr.contains("label = 'typo'"), "{stderr}");
}

#[test]
fn noise_label_unlabels_rows_and_a_missing_marker_reports_its_matches() {
    const NOISY_TABLE: &str =
        "x,y,kind\n0.0,0.2,1\n0.3,0,1\n0.2,0.4,0\n9.1,9.2,2\n9.4,9.1,2\n9.2,9.5,0\n";
    let project = create_project("path = 'noisy.csv'\nlabel = 'kind'\nnoise_label = '0'");
    project.write("noisy.csv", NOISY_TABLE);
    let stderr = project.run(&[]).stderr;
    assert_eq!(format_scores(&project), ["noisy=1.000"]);
    assert_eq!(project.read("calls"), "2\n");
    assert!(stderr.contains("leave out 2 rows"), "{stderr}");

    let cluster_with = |flag: &str, value: &str| {
        let arguments = ["cluster", "noisy.csv", "--label", "kind", flag, value];
        project.expect_exit(0, &arguments).stderr
    };
    let stderr = cluster_with("--missing", "0");
    assert!(
        stderr.contains("matched 4 cells (x 1, y 1, kind 2)"),
        "{stderr}"
    );
    assert!(stderr.contains("noise_label = \"0\""), "{stderr}");
    assert!(cluster_with("--noise-label", "0").contains("against 2 classes"));
    assert!(cluster_with("--noise-label", "-1").contains("not among the classes (0, 1, 2)"));
}
