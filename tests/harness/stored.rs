//! Files that a release wrote must open in every later one. The fixtures are never regenerated.

use std::path::Path;

use reprise::results::Results;

use crate::project::Project;

/// Returns a project that holds a copy of the directory `name` in `tests/fixtures`.
fn copy_fixture(name: &str) -> Project {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures")
        .join(name);
    let project = Project::new("");
    for entry in walkdir::WalkDir::new(&directory) {
        let path = entry.unwrap().into_path();
        if path.is_file() {
            let name = path.strip_prefix(&directory).unwrap().to_str().unwrap();
            project.write(name, &std::fs::read_to_string(&path).unwrap());
        }
    }
    project
}

#[test]
fn a_spec_a_baseline_and_a_result_of_format_1_open_whole() {
    let project = copy_fixture("format-1");
    project.expect_exit(0, &["check", "study.toml"]);
    project.expect_exit(0, &["report", "result"]);
    assert!(project.read("result/claims.csv").contains(",reproduced,"));
    assert!(project.path("result/figures/decision.svg").exists());
}

#[test]
fn a_spec_a_baseline_and_a_result_of_format_2_open_whole() {
    let project = copy_fixture("format-2");
    project.expect_exit(0, &["check", "study.toml"]);
    project.expect_exit(0, &["report", "result"]);
    assert!(project.path("result/figures/map.rows.svg").exists());

    project.run(&[]);
    let [stored, new] =
        ["result", "results/study"].map(|it| Results::read(&project.path(it)).unwrap());
    let adjustments = &stored.manifest.noise_adjustments;
    assert_eq!(adjustments[0].get_score("nmi"), Some(0.0));
    assert_eq!(*adjustments, new.manifest.noise_adjustments);
    assert_eq!(stored.sweep_scores, new.sweep_scores);
    let table = "tables/scores.md";
    assert_eq!(
        project.read(&format!("result/{table}")),
        project.read(&format!("results/study/{table}"))
    );
}

fn rename_purity_in_spec(project: &Project) {
    let spec = project.read("study.toml").replace("purity", "macro_purity");
    project.write("study.toml", &spec);
}

#[test]
fn purity_in_a_format_1_result_is_macro_purity() {
    let project = copy_fixture("format-1/purity");
    project.expect_exit(0, &["report", "result"]);
    let summary = project.read("result/summary.csv");
    assert!(
        summary.contains(",macro_purity,1,0.916666666667,"),
        "{summary}"
    );
    assert!(!summary.contains(",purity,"), "{summary}");
    let table = project.read("result/tables/scores.md");
    assert!(table.contains("| 0.917 | 0.92 ✓ |"), "{table}");
    assert!(
        project
            .read("result/figures/versus.csv")
            .contains("macro_purity")
    );
    let claims = project.read("result/claims.csv");
    assert_eq!(claims.matches(",reproduced,").count(), 2, "{claims}");
    assert!(
        claims.contains("empty, nmi: 0.5579 counts as 0"),
        "{claims}"
    );

    // The same spec now computes another metric, and `diff` does not equate the two.
    project.run(&[]);
    let diff = project
        .expect_exit(0, &["diff", "result", "results/study"])
        .stdout;
    assert!(
        diff.contains("macro_purity") && diff.contains("missing"),
        "{diff}"
    );
    rename_purity_in_spec(&project);
    project.run(&[]);
    let diff = project
        .expect_exit(0, &["diff", "result", "results/study"])
        .stdout;
    assert!(diff.starts_with("study: 0 of 6 scores changed."), "{diff}");
}

#[test]
fn purity_in_a_format_1_baseline_is_checked_as_macro_purity_until_an_update() {
    const CHECK: [&str; 2] = ["check", "study.toml"];
    let project = copy_fixture("format-1/purity");
    assert!(
        project
            .expect_exit(0, &CHECK)
            .stderr
            .contains("check --update")
    );

    // The spec's rule for `purity` applies, and a larger change fails.
    let baseline = project.read("study.baseline.csv");
    for (value, exit_code) in [("0.9", 0), ("0.833333", 1)] {
        project.write("study.baseline.csv", &baseline.replace("0.916667", value));
        project.expect_exit(exit_code, &CHECK);
    }

    project.expect_exit(0, &["check", "study.toml", "--update"]);
    assert!(
        project
            .read("study.baseline.csv")
            .contains(",purity,0.833333,ok,2\n")
    );
    assert!(!project.expect_exit(0, &CHECK).stderr.contains("--update"));

    project.write("study.baseline.csv", &baseline);
    rename_purity_in_spec(&project);
    assert!(!project.expect_exit(0, &CHECK).stderr.contains("--update"));
}
