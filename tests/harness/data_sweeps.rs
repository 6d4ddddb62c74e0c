//! Sweeps over the data: samples, noise, missing cells, generator settings and replicates.

use std::collections::BTreeSet;

use reprise::results::Score;

use crate::project::{DATASET, Project};

/// Appends the seed and the data's line count and checksum to `calls`, and prints one cluster.
const RECORDING_SCRIPT: &str =
    "echo $2 $(wc -l < $1) $(cksum < $1) >> calls\ntail -n +2 $1 | sed 's/.*/0/'\n";

/// Runs [`RECORDING_SCRIPT`] on `dataset`, and returns the distinct seeds, line counts and checksums.
fn record_inputs(dataset: &str) -> (Project, [BTreeSet<String>; 3]) {
    let project = Project::new(&format!(
        "metrics = ['clusters']\n{dataset}\n[[method]]\nname = 'command'\ncommand = ['sh', 'method.sh', '{{data}}', '{{seed}}']"
    ));
    project.write("method.sh", RECORDING_SCRIPT);
    project.run(&["--jobs", "1"]);
    let calls = project.read("calls");
    let collect_field = |index: usize| {
        let fields = calls
            .lines()
            .map(|line| line.split(' ').nth(index).unwrap());
        fields.map(String::from).collect()
    };
    (project, [0, 1, 2].map(collect_field))
}

fn format_cells(project: &Project) -> Vec<String> {
    let format_cell = |row: &Score| format!("{} {}", row.params, row.seed);
    let mut cells = Vec::from_iter(project.read_scores().iter().map(format_cell));
    cells.dedup();
    cells
}

#[test]
fn variants_of_a_file_share_the_seed_of_the_method() {
    let (project, [seeds, line_counts, checksums]) =
        record_inputs(&format!("{DATASET}rows = [4, 6]\nadded_noise = [0, 0.5]"));
    assert_eq!((seeds.len(), checksums.len()), (1, 4));
    assert_eq!(Vec::from_iter(line_counts), ["5", "7"]);
    assert!(format_cells(&project)[0].starts_with("added_noise=0;"));
    let (_, [original_seeds, _, original_checksums]) = record_inputs(DATASET);
    assert_eq!(seeds, original_seeds);
    assert!(original_checksums.is_subset(&checksums));
}

#[test]
fn replicates_of_a_swept_generator_are_independent_repeats() {
    let (project, [seeds, line_counts, checksums]) = record_inputs(
        "[[dataset]]\ngenerate = { kind = 'blobs', rows = [10, 20], separation = 5 }\nreplicates = 3",
    );
    assert_eq!((seeds.len(), checksums.len()), (3, 6));
    assert_eq!(Vec::from_iter(line_counts), ["11", "21"]);
    assert!(format_cells(&project)[5].ends_with(";rows=20 2"));
}

#[test]
fn best_selects_a_setting_at_each_point_of_a_data_sweep() {
    let project = Project::new(
        "metrics = ['ari']\n[[dataset]]\nname = 'iris'\nrows = 60\nadded_noise = [0, 3]\nreplicates = 2\n\
         [[method]]\nname = 'pam'\nk = [1, 3]\nbest = 'ari'\n\
         [[figure]]\nname = 'robustness'\nx = 'added_noise'",
    );
    project.run(&[]);
    let scores = project.read_scores();
    assert_eq!(scores.len(), 4);
    assert!(
        scores[0].value > Some(0.5) && scores[3].value < Some(0.3),
        "{scores:?}"
    );
    let curve = project.read("results/study/figures/robustness.csv");
    assert_eq!(curve.lines().count(), 3, "{curve}");
}

#[test]
fn invalid_data_sweeps_are_rejected_before_any_cell_runs() {
    for (keys, expected) in [
        ("rows = [3, 7]", "has only 6"),
        ("dimensions = 3", "has only 2"),
        ("missing_fraction = 1.5", "from 0 to 1"),
        ("replicates = 2", "identical data"),
        ("rows = 3\nreplicates = 20000", "limit is 10000"),
        (
            "rows = [3, 4]\n[[figure]]\nname = 'map'\nkind = 'map'",
            "2 copies",
        ),
        (
            "[[dataset]]\ngenerate = { kind = 'blobs', row = [5, 9] }",
            "did you mean `rows`",
        ),
        (
            "[[dataset]]\nrows = 4\ngenerate = { kind = 'blobs', rows = [5, 9] }",
            "keep one",
        ),
    ] {
        let project = Project::new(&format!("{DATASET}{keys}\n[[method]]\nname = 'pam'\nk = 2"));
        let stderr = project.expect_exit(2, &["run", "study.toml"]).stderr;
        assert!(stderr.contains(expected), "{stderr}");
    }
}

#[test]
fn export_joins_labels_to_the_rows_of_their_own_sample() {
    let project = Project::new(&format!(
        "{DATASET}rows = [3, 5]\n[[method]]\nname = 'pam'\nk = 2"
    ));
    project.run(&["--export", "labels"]);
    let files = project.list_files("labels").into_iter();
    let tables = files.map(|path| std::fs::read_to_string(path).unwrap());
    let shapes = tables.map(|table| (table.lines().count(), table.matches("pam").count()));
    assert_eq!(
        Vec::from_iter(BTreeSet::from_iter(shapes)),
        [(4, 1), (6, 1)]
    );
}
