//! Compares the standard methods with stored outputs of SciPy, scikit-learn and genieclust, and
//! with their definitions.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use rand::RngExt;
use reprise_core::cluster::{Clustering, DistanceKind, Input, METHODS};
use reprise_core::matrix::Matrix;
use reprise_core::method::Seed;
use reprise_core::table::Table;
use serde_json::{Value, json};

use crate::{assert_close, read};

static FIXTURE: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../fixtures/standard_methods.json")).unwrap()
});

fn create_input(points: &Matrix) -> Input {
    Input::from_table(Table::from_matrix(points), DistanceKind::Euclidean)
}

fn fit(name: &str, parameters: &Value, input: &Input, seed: u64) -> Clustering {
    let mut entries = METHODS.iter();
    let entry = entries.find(|entry| entry.signature.info.name == name);
    (entry.unwrap().fit)(parameters.as_object().unwrap(), input, Seed(seed)).unwrap()
}

/// Identifies each row's cluster by its first row, so that equal partitions compare equal.
fn normalise_labels(clustering: &Clustering) -> Vec<Option<usize>> {
    let labels = clustering.labels.iter();
    let find_first_row = |label: u32| labels.clone().position(|&other| other == Some(label));
    labels
        .clone()
        .map(|&label| find_first_row(label?))
        .collect()
}

/// Generates uniform points in two unit squares that are `offset` apart, alternating by row.
fn generate_points(row_count: usize, offset: f64) -> Matrix {
    let mut random = Seed(0).random("points");
    Matrix::from_fn(row_count, 2, |row, _| {
        (row % 2) as f64 * offset + random.random::<f64>()
    })
}

/// Asserts that the method `name` reproduces the labels and values of each of its stored cases.
fn check_reference_cases(name: &str) {
    let points: Vec<Vec<f64>> = read(&FIXTURE["points"]);
    let cases = FIXTURE["cases"].as_array().unwrap().iter();
    let cases: Vec<&Value> = cases.filter(|case| case["method"] == name).collect();
    assert!(cases.len() >= 3);
    for case in cases {
        let labels: Vec<i32> = read(&case["labels"]);
        let expected =
            Clustering::from_labels(labels.iter().map(|&label| u32::try_from(label).ok()));
        let table = Table::from_matrix(&Matrix::from_rows(&points[..labels.len()]));
        let input = Input::from_table(table, read(&case["distance"]));
        let actual = fit(name, &case["parameters"], &input, 0);
        assert_eq!(
            normalise_labels(&actual),
            normalise_labels(&expected),
            "{} {}",
            case["parameters"],
            case["distance"]
        );
        for (key, value) in case["values"].as_object().unwrap() {
            assert_close(actual.details.values[key], read(value), 1e-6);
        }
    }
}

#[test]
fn agglomerative_matches_scipy() {
    check_reference_cases("agglomerative");
}

#[test]
fn genie_matches_genieclust() {
    check_reference_cases("genie");
}

#[test]
fn density_peaks_matches_its_definition() {
    check_reference_cases("density-peaks");
}

#[test]
fn gaussian_mixture_matches_scikit_learn() {
    check_reference_cases("gaussian-mixture");
}

#[test]
fn mean_shift_matches_scikit_learn() {
    check_reference_cases("mean-shift");
}

#[test]
fn affinity_propagation_matches_scikit_learn() {
    check_reference_cases("affinity-propagation");
}

#[test]
fn optics_matches_scikit_learn() {
    check_reference_cases("optics");
}

#[test]
fn hierarchical_cuts_are_nested_and_keep_equal_rows_together() {
    // A 6 × 5 grid, twice: every merge has ties.
    let points = Matrix::from_fn(60, 2, |row, column| [row % 6, row % 5][column] as f64);
    let input = create_input(&points);
    let linkages = ["ward", "single", "average", "complete"];
    let settings = linkages.map(|linkage| ("agglomerative", json!({"linkage": linkage})));
    for (name, mut parameters) in settings.into_iter().chain([("genie", json!({}))]) {
        let mut coarser_labels = vec![None; 60];
        for k in 1..=30 {
            parameters["k"] = k.into();
            let clustering = fit(name, &parameters, &input, 0);
            let labels = normalise_labels(&clustering);
            let pairs: BTreeSet<_> = labels.iter().zip(&coarser_labels).collect();
            assert_eq!(
                [clustering.count_clusters(), pairs.len()],
                [k; 2],
                "{parameters}"
            );
            assert_eq!(labels[..30], labels[30..], "{parameters}");
            coarser_labels = labels;
        }
    }
}

#[test]
fn random_init_samples_rows_uniformly() {
    // Splitting this rectangle along its long side is a local optimum, which 2 of the 6 pairs of
    // rows lead to.
    let input = create_input(&Matrix::from_rows(&[
        [0.0, 0.0],
        [0.0, 1.0],
        [99.0, 0.0],
        [99.0, 1.0],
    ]));
    let count_local_optima = |init: &str, starts: usize| {
        let parameters = json!({"k": 2, "init": init, "starts": starts});
        let get_cost = |seed| fit("k-means", &parameters, &input, seed).details.values["cost"];
        (0..150).filter(|&seed| get_cost(seed) > 1.0).count()
    };
    assert!((33..=67).contains(&count_local_optima("random", 1)));
    assert_eq!(count_local_optima("random", 12), 0);
    assert_eq!(count_local_optima("k-means++", 1), 0);
}

#[test]
fn default_results_do_not_depend_on_the_unit() {
    let points = generate_points(60, 3.0);
    for (name, parameters) in [
        ("gaussian-mixture", json!({"k": 2})),
        ("mean-shift", json!({})),
        ("affinity-propagation", json!({})),
        ("optics", json!({})),
    ] {
        let [expected, small, large] = [1.0, 1e-25, 1e25].map(|unit| {
            let scaled = Matrix::from_fn(60, 2, |row, column| unit * points[(row, column)]);
            fit(name, &parameters, &create_input(&scaled), 0)
        });
        assert!(expected.count_clusters() >= 2, "{name}");
        assert_eq!(
            [&small.labels, &large.labels],
            [&expected.labels; 2],
            "{name}"
        );
    }
}

#[test]
fn optics_default_cluster_size_grows_with_the_row_count() {
    let input = create_input(&generate_points(400, 3.0));
    let [default, explicit, small] = [
        json!({}),
        json!({"min_cluster_size": 20}),
        json!({"min_cluster_size": 5}),
    ]
    .map(|parameters| fit("optics", &parameters, &input, 0));
    assert_eq!(default, explicit);
    assert!(default.count_clusters() < small.count_clusters());
}

#[test]
fn affinity_propagation_weights_equal_rows() {
    let mut rows = vec![[0.0], [1.0], [2.0], [50.0], [51.0], [52.0]];
    let find_centres = |rows: &[[f64; 1]]| {
        let input = create_input(&Matrix::from_rows(rows));
        fit(
            "affinity-propagation",
            &json!({"preference": -100}),
            &input,
            0,
        )
        .centres
    };
    assert_eq!(find_centres(&rows), [1, 4]);
    rows.extend([[0.0]; 20]);
    assert_eq!(find_centres(&rows), [0, 4]);
}

#[test]
fn iteration_limits_are_reported() {
    let input = create_input(&generate_points(60, 0.5));
    for (name, parameters) in [
        ("gaussian-mixture", json!({"k": 2, "max_iterations": 1})),
        ("affinity-propagation", json!({"max_iterations": 1})),
    ] {
        let clustering = fit(name, &parameters, &input, 0);
        assert!(clustering.details.notes[0].contains("did not converge"));
        assert_eq!(clustering.details.values["iterations"], 1.0);
    }
}

#[test]
fn inputs_that_span_several_tasks_do_not_depend_on_thread_count() {
    for (name, row_count, parameters) in [
        (
            "gaussian-mixture",
            3100,
            json!({"k": 3, "starts": 1, "max_iterations": 4}),
        ),
        (
            "affinity-propagation",
            520,
            json!({"max_iterations": 12, "damping": 0.5}),
        ),
        ("mean-shift", 300, json!({})),
    ] {
        let points = generate_points(row_count, 1.0);
        let [expected, actual] = [1, 3].map(|thread_count| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count);
            (pool.build().unwrap()).install(|| fit(name, &parameters, &create_input(&points), 0))
        });
        assert_eq!(actual, expected, "{name}");
    }
}
