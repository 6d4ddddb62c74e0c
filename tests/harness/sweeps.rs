//! `sweep.csv` and `noise_policy`.

use reprise::metrics::NoisePolicy;
use reprise::results::{Output, Results, Score, Status};

use crate::project::{DATASET, Project};

fn read_results(project: &Project) -> Results {
    Results::read(&project.path("results/study")).unwrap()
}

fn make_sweep_spec(best: &str) -> String {
    format!(
        "metrics = ['ari']\n{DATASET}[[method]]\nname = 'dbscan'\neps = [0.001, 0.2, 2]\n\
         min_points = 2\n{best}\n[[method]]\nname = 'pam'\nk = [1, 2, 3]\n{best}\n"
    )
}

#[test]
fn the_sweep_equals_a_run_without_best() {
    let project = Project::new(&make_sweep_spec("best = 'ari'"));
    project.run(&[]);
    let tuned = read_results(&project);
    let describe = |row: &Score| format!("{} {}", row.params, row.label_use);
    assert_eq!(
        Vec::from_iter(tuned.scores.iter().map(describe)),
        ["eps=0.2;min_points=2 tuned", "k=2 k+tuned"]
    );

    project.write("study.toml", &make_sweep_spec(""));
    project.run(&[]);
    let plain = read_results(&project);
    assert_eq!(tuned.sweep_scores, plain.scores);
    assert_eq!(plain.manifest.noise_adjustments.len(), 1);
    assert_eq!(
        tuned.manifest.noise_adjustments,
        plain.manifest.noise_adjustments
    );
    assert!(plain.sweep_scores.is_empty() && !project.path("results/study/sweep.csv").exists());
}

#[test]
fn noise_adjustments_are_verified_and_do_not_claim_a_users_file() {
    let (path, spec) = ("results/study/adjustments.csv", make_sweep_spec(""));
    let project = Project::new(&spec);
    project.run(&[]);
    let content = project.read(path);
    project.write(path, &content.replace("eps=0.001", "eps=0.2"));
    let stderr = project.expect_exit(2, &["report"]).stderr;
    assert!(stderr.contains("adjustments.csv is damaged"), "{stderr}");

    let spec_without_noise = spec.replace("0.001, 0.2, ", "");
    project.write("study.toml", &spec_without_noise);
    project.run(&[]);
    assert!(!project.path(path).exists());
    project.write(path, &content);
    project.run(&["--no-cache"]);
    assert_eq!(project.read(path), content);
}

#[test]
fn a_large_sweep_has_few_files_and_keeps_every_output() {
    let make_spec = |seed_count: u32| {
        format!(
            "seeds = {seed_count}\nmetrics = ['clusters']\n{DATASET}\
             [[method]]\nname = 'k-means'\nstarts = 1\nk = [3, 4]\n\
             [[figure]]\nname = 'map'\nkind = 'map'\n"
        )
    };
    let read_outputs = |project: &Project, seed_count: u32| -> Vec<Output> {
        let results = read_results(project);
        let rows = results.scores.iter().filter(|row| row.seed < seed_count);
        let outputs = rows.map(|row| results.read_output(&row.to_cell_id()));
        outputs.map(|output| output.unwrap().unwrap()).collect()
    };
    let project = Project::new(&make_spec(20));
    project.run(&[]);
    let map_path = "results/study/figures/map.rows.csv";
    let (expected_outputs, expected_map) = (read_outputs(&project, 20), project.read(map_path));

    project.write("study.toml", &make_spec(5001));
    project.run(&[]);
    assert_eq!(project.list_files("results/study/outputs").len(), 4);
    assert_eq!(project.list_files("cache").len(), 2);
    assert_eq!(read_outputs(&project, 20), expected_outputs);
    std::fs::remove_file(project.path(map_path)).unwrap();
    project.expect_exit(0, &["report"]);
    assert_eq!(project.read(map_path), expected_map);

    project.write("study.toml", &make_spec(20));
    assert!(project.run(&[]).stderr.contains("(40 cached"));
    assert!(
        !project
            .path("results/study/outputs/cells.jsonl.gz")
            .exists()
    );
}

#[test]
fn an_edited_or_missing_sweep_is_detected_and_a_new_run_restores_it() {
    let project = Project::new(&make_sweep_spec("best = 'ari'"));
    project.run(&[]);
    let path = "results/study/sweep.csv";
    let content = project.read(path);
    project.write(path, &content.replace("k=3", "k=4"));
    assert!(
        project
            .expect_exit(2, &["report"])
            .stderr
            .contains("sweep.csv is damaged")
    );
    project.run(&[]);
    assert_eq!(project.read(path), content);
    std::fs::remove_file(project.path(path)).unwrap();
    project.expect_exit(2, &["report"]);
}

#[test]
fn a_users_file_called_sweep_csv_is_preserved() {
    let project = Project::new(&make_sweep_spec(""));
    project.run(&[]);
    let (path, content) = (
        "results/study/sweep.csv",
        project.read("results/study/scores.csv"),
    );
    project.write(path, &content);
    project.run(&[]);
    assert_eq!(project.read(path), content);
}

/// Returns a project whose method prints each of the label strings in `settings`; `n` is noise.
fn create_noise_project(policy: &str, metric: &str, settings: &str) -> Project {
    let project = Project::new(&format!(
        "noise_policy = '{policy}'\nmetrics = ['{metric}']\n{DATASET}[[method]]\nname = 'command'\n\
         command = ['sh', 'method.sh', '{{labels}}']\nlabels = {settings}\nbest = '{metric}'\n"
    ));
    project.write("method.sh", "echo $1 | fold -w 1 | sed s/n/-1/");
    project.run(&[]);
    project
}

#[test]
fn the_policy_changes_the_score_and_is_recorded() {
    // The fractions of agreeing pairs, against the classes `aaabbb`.
    for (policy, expected) in [
        (NoisePolicy::Singletons, 8.0 / 15.0),
        (NoisePolicy::Cluster, 7.0 / 15.0),
        (NoisePolicy::Exclude, 1.0 / 3.0),
    ] {
        let project = create_noise_project(&policy.to_string(), "rand", "'aanann'");
        let results = read_results(&project);
        assert_eq!(results.manifest.noise_policy, policy);
        let actual = results.scores[0].value.unwrap();
        assert!((actual - expected).abs() < 1e-11, "{policy}: {actual}");
    }
}

#[test]
fn dropping_rows_does_not_win_under_any_policy() {
    // The complete clustering has one wrong row; the others keep only rows that are easy.
    let settings = "['aaaabb', 'aannnn', 'aaannn', 'annnnb', 'nnnnnn']";
    for policy in ["singletons", "cluster", "exclude"] {
        for metric in [
            "ami",
            "homogeneity",
            "inertia",
            "calinski_harabasz",
            "davies_bouldin",
        ] {
            let scores = create_noise_project(policy, metric, settings).read_scores();
            let params = &scores[0].params;
            assert!(params.ends_with("=aaaabb"), "{policy}, {metric}: {params}");
        }
    }
}

#[test]
fn a_score_that_exists_only_because_of_noise_is_skipped() {
    let row = create_noise_project("cluster", "davies_bouldin", "'aaannn'")
        .read_scores()
        .remove(0);
    assert_eq!(row.status, Status::Skipped);
    assert!(
        row.reason.contains("spread over the clusters"),
        "{}",
        row.reason
    );
}
