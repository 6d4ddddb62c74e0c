//! The specs that ship with the project.

use reprise::results::{Status, read_scores};

use crate::project::Project;

fn get_repository_path(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// Runs the example in `directory`, and returns the highest accuracy of `method`.
fn measure_best_accuracy(directory: &str, name: &str, method: &str) -> f64 {
    let project = Project::new("");
    project.expect_exit(0, &["run", &get_repository_path(directory)]);
    let scores = read_scores(&project.path(format!("results/{name}/scores.csv"))).unwrap();
    assert!(scores.iter().all(|row| row.status == Status::Ok));
    let accuracies = scores
        .iter()
        .filter(|row| row.method == method && row.metric == "accuracy");
    accuracies.filter_map(|row| row.value).fold(0.0, f64::max)
}

#[test]
fn every_experiment_is_a_valid_spec() {
    let listing = Project::new("")
        .expect_exit(
            0,
            &["run", &get_repository_path("experiments"), "--dry-run"],
        )
        .stdout;
    assert!(listing.contains("quickstart: ") && listing.contains("cbir-wang: "));
}

#[test]
#[ignore = "needs Python with pandas and scikit-learn"]
fn the_python_example_clusters_iris() {
    assert!(measure_best_accuracy("examples/python", "mixture", "Gaussian mixture") > 0.9);
}

#[test]
#[ignore = "needs R"]
fn the_r_example_clusters_zoo() {
    assert!(measure_best_accuracy("examples/r", "linkage", "Linkage") > 0.7);
}
