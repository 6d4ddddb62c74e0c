//! `run`, `report` and `diff` on a small table.

use reprise::report::claims::{self, Verdict};

use crate::support::{TestDirectory, assert_contains};

const POINTS: &str = "x,class\n0,a\n1.5,a\n2,a\n10,b\n11.5,b\n12,b\n";

const SPEC: &str = "
metrics = ['accuracy']
dataset = [{ name = 'points', path = 'points.csv', label = 'class', distance = 'euclidean' }]
method = [{ name = 'k-means', k = 2 }, { name = 'pam', k = 2 }]
table = [
  { name = 'scores' },
  { name = 'rows', kind = 'rows', pick = [4, 1] },
  { name = 'distances', kind = 'distances', pick = [1, 3, 4], digits = 1 },
]
claim = [
  { text = 'Perfect', metric = 'accuracy', published = 1 },
  { text = 'Near', kind = 'closest', pick = [1, 3, 4], pair = [3, 1] },
  { text = 'Far', kind = 'closest', pick = [1, 3, 4], pair = [3, 4] },
  { text = 'Alike', kind = 'same-class', pick = [1, 3], pair = [1, 3] },
  { text = 'Unlike', kind = 'same-class', pick = [1, 4], pair = [1, 4] },
  { text = 'Beyond', kind = 'same-class', pick = [1, 7], pair = [1, 7] },
]";

fn create_project() -> TestDirectory {
    let project = TestDirectory::new();
    project.write("points.csv", POINTS);
    project.write("study.toml", SPEC);
    project
}

#[test]
fn picked_rows_give_tables_and_verdicts() {
    let project = create_project();
    let stdout = project.run("run study.toml");
    assert_contains(
        &stdout,
        "Claims: 3 reproduced, 2 not reproduced, 1 not testable",
    );
    assert_contains(
        &stdout,
        "Near (measured 2 (rows 3 and 1) against 8 (rows 3 and 4))",
    );
    assert_contains(
        &project.read("results/study/tables/rows.csv"),
        "Row,x,Class\n4,10,b\n1,0,a\n",
    );
    assert_contains(
        &project.read("results/study/tables/distances.md"),
        "| 3 | 2.0 | 0.0 | 8.0 |",
    );
    let claims = claims::read(&project.path("results/study")).unwrap();
    assert_contains(&claims[5].note, "asks for row 7, and points has 6 rows");
}

#[test]
fn a_partial_run_judges_no_claim_on_a_part() {
    let project = create_project();
    project.run("run study.toml --only pam");
    let perfect = claims::read(&project.path("results/study"))
        .unwrap()
        .remove(0);
    assert_eq!(perfect.verdict, Verdict::NotTestable);
    assert_contains(&perfect.note, "left out k-means on points");
}

#[test]
fn report_reproduces_the_views_of_run() {
    let project = create_project();
    project.run("run study.toml");
    let files = [
        "index.html",
        "study/report.html",
        "study/claims.csv",
        "study/tables/scores.tex",
    ];
    let files = files.map(|file| format!("results/{file}"));
    let before = files.each_ref().map(|file| project.read(file));
    for file in &files {
        std::fs::remove_file(project.path(file)).unwrap();
    }
    project.run("report results");
    assert_eq!(files.each_ref().map(|file| project.read(file)), before);
    assert_contains(&before[0], "report.html");
}

#[test]
fn without_outputs_report_keeps_views_that_it_cannot_render() {
    let project = create_project();
    project.run("run study.toml");
    let files = ["results/study/tables/rows.md", "results/study/claims.csv"];
    let before = files.map(|file| project.read(file));
    std::fs::remove_dir_all(project.path("results/study/outputs")).unwrap();
    assert_contains(
        &project.try_run("report results/study").stderr,
        "outputs/ was not kept",
    );
    assert_eq!(files.map(|file| project.read(file)), before);
}

#[test]
fn a_users_index_is_not_overwritten() {
    let project = create_project();
    project.write("site/index.html", "<h1>Mine</h1>");
    assert_contains(
        &project.try_run("run study.toml --out site").stderr,
        "is not reprise's",
    );
    assert_eq!(project.read("site/index.html"), "<h1>Mine</h1>");
}

#[test]
fn a_directory_without_results_is_an_error() {
    let project = create_project();
    for command in ["report nowhere", "report study.toml", "diff . ."] {
        let output = project.try_run(command);
        assert_eq!(output.status, 2);
        assert_contains(&output.stderr, "there are no results in");
    }
}

#[test]
fn diff_names_the_scores_verdicts_and_data_that_changed() {
    let project = create_project();
    project.run("run study.toml --out old");
    assert_eq!(
        project.run("diff old/study old"),
        "study: 0 of 2 scores changed.\n"
    );
    project.write("points.csv", &POINTS.replace("\n2,a", "\n9,a"));
    project.run("run study.toml --out new");
    let markdown = project.run("diff old new --markdown");
    assert_contains(
        &markdown,
        "### study\n\n2 of 2 scores changed. The data differ: points.",
    );
    assert_contains(&markdown, "| Perfect | reproduced | not reproduced |");
    assert_contains(&markdown, "| 1 | 0.833333 | -0.166667 |");
    assert_contains(
        &project.run("diff old new --tolerance 0.2"),
        "0 of 2 scores changed.",
    );
}
