//! The metrics under each noise policy, against scikit-learn and the `hdbscan` package's DBCV.

use std::collections::BTreeMap;
use std::sync::Arc;

use rand::RngExt;
use rand::seq::SliceRandom;
use reprise_core::cluster::{DistanceKind, Input, Items, Representation};
use reprise_core::matrix::Matrix;
use reprise_core::method::{MethodError, Seed};
use reprise_core::metrics::{
    AnyInput, ClusteringInput, Contingency, METRICS, MetricResult, NoisePolicy, Task, find_metric,
};
use reprise_core::table::{Levels, Table, Values};
use serde_json::Value;

use crate::read;

const POINT_METRICS: [&str; 4] = ["inertia", "calinski_harabasz", "davies_bouldin", "dbcv"];

fn load_cases(section: &str) -> Vec<Value> {
    let fixture: Value =
        serde_json::from_str(include_str!("../fixtures/noise_policies.json")).unwrap();
    read(&fixture[section])
}

fn read_labels(case: &Value) -> Vec<Option<u32>> {
    let labels = read::<Vec<i64>>(&case["labels"]).into_iter();
    labels.map(|label| label.try_into().ok()).collect()
}

fn compute_metric(name: &str, input: &ClusteringInput<'_>) -> MetricResult {
    let metric = find_metric(METRICS, Task::Clustering, name).unwrap();
    metric.compute(AnyInput::Clustering(input))
}

fn assert_scores(input: &ClusteringInput<'_>, case: &Value) {
    let scores: BTreeMap<String, BTreeMap<String, Option<f64>>> = read(&case["scores"]);
    for (policy, scores) in scores {
        let input = input.with_labels(input.labels());
        let input = input.with_noise_policy(read(&policy.as_str().into()));
        for (name, expected) in scores {
            let actual = compute_metric(&name, &input).unwrap();
            // The silhouette is computed from single-precision distances.
            let tolerance = if name == "silhouette" { 1e-6 } else { 1e-9 };
            let is_close = match (actual, expected) {
                (Some(a), Some(b)) => (a - b).abs() <= tolerance * b.abs().max(1.0),
                _ => actual == expected,
            };
            let labels = &case["labels"];
            assert!(
                is_close,
                "{name}, {policy}: {actual:?} is not {expected:?} for {labels}"
            );
        }
    }
}

#[test]
fn class_metrics_match_scikit_learn() {
    for case in load_cases("classes") {
        let (labels, classes) = (read_labels(&case), read::<Vec<u32>>(&case["classes"]));
        assert_scores(&ClusteringInput::new(&labels, Some(&classes)), &case);
    }
}

#[test]
fn class_metrics_match_scikit_learn_with_thousands_of_noise_rows() {
    for case in load_cases("large") {
        let [row_count, cluster_count, class_count] = read::<[u64; 3]>(&case["shape"]);
        let generate_row = |row: u64| {
            let scrambled = row * row % 1_000_003;
            let (class, step) = (scrambled % class_count, scrambled / class_count % 7);
            let label = (class + if row % 5 < 2 { 0 } else { step }) % cluster_count;
            (
                (!row.is_multiple_of(20)).then_some(label as u32),
                class as u32,
            )
        };
        let (labels, classes): (Vec<_>, Vec<_>) = (0..row_count).map(generate_row).unzip();
        assert_scores(&ClusteringInput::new(&labels, Some(&classes)), &case);
    }
}

#[test]
fn point_metrics_match_scikit_learn_and_hdbscan() {
    for case in load_cases("points") {
        let points = Matrix::from_rows(&read::<Vec<Vec<f64>>>(&case["points"]));
        let representation = Representation {
            distance: DistanceKind::Euclidean,
            scaling: read(&case["scaling"]),
            ..Representation::default()
        };
        let items = Items::Table(Arc::new(Table::from_matrix(&points)));
        let (data, labels) = (Input::new(items, representation), read_labels(&case));
        assert_scores(
            &ClusteringInput::new(&labels, None).with_data_source(&data),
            &case,
        );
    }
}

#[test]
fn ami_averages_zero_over_permutations() {
    let mut random = Seed(0).random("permutations");
    let classes = Vec::from_iter((0..30).map(|row| row % 7 / 2));
    let draw_label = |_| random.random_range(0..5_u32).checked_sub(1);
    let mut labels = Vec::from_iter((0..30).map(draw_label));
    let scores = (0..2000).map(|_| {
        labels.shuffle(&mut random);
        Contingency::new(&labels, &classes).ami().unwrap()
    });
    let mean = scores.sum::<f64>() / 2000.0;
    assert!(mean.abs() < 0.006, "{mean}");
}

#[test]
fn accuracy_and_purity_count_noise_as_wrong_under_every_policy() {
    for policy in [NoisePolicy::Cluster, NoisePolicy::Exclude] {
        let input = ClusteringInput::new(&[Some(0), Some(0), None, None], Some(&[0, 0, 1, 1]));
        let input = input.with_noise_policy(policy);
        assert_eq!(compute_metric("ari", &input), Ok(Some(1.0)));
        assert_eq!(compute_metric("accuracy", &input), Ok(Some(0.5)));
        assert_eq!(compute_metric("purity", &input), Ok(Some(0.5)));
    }
}

#[test]
fn point_metrics_are_skipped_without_complete_numeric_columns() {
    let numbers = Values::Numeric(vec![0.0, 1.0, 5.0, 7.0]);
    for (values, problem) in [
        (
            Values::Numeric(vec![0.0, f64::NAN, 1.0, 1.0]),
            "`x2` has missing values",
        ),
        (
            Values::Categorical(Levels::from_codes(&[0, 0, 1, 1])),
            "`x2` is categorical",
        ),
    ] {
        let table = Table::from_unnamed_columns([numbers.clone(), values]);
        let data = Input::from_table(table, DistanceKind::Mixed);
        let labels = [0, 0, 1, 1].map(Some);
        let input = ClusteringInput::new(&labels, None).with_data_source(&data);
        for name in POINT_METRICS {
            let result = compute_metric(name, &input);
            assert!(
                matches!(result, Err(MethodError::Unsuited(reason)) if reason.contains(problem))
            );
        }
    }
}

#[test]
fn a_row_without_values_does_not_affect_inertia() {
    let table = Table::from_unnamed_columns([Values::Numeric(vec![0.0, 2.0, f64::NAN, 6.0, 10.0])]);
    let data = Input::from_table(table, DistanceKind::Euclidean);
    let labels = [Some(0), Some(0), None, Some(1), Some(1)];
    let input = ClusteringInput::new(&labels, None).with_data_source(&data);
    assert_eq!(compute_metric("inertia", &input), Ok(Some(10.0)));
}

#[test]
fn dbcv_does_not_depend_on_the_unit_in_hundreds_of_dimensions() {
    let mut random = Seed(0).random("points");
    let draw_value = |row: usize, _| (row % 2) as f64 + random.random::<f64>();
    let points = Matrix::from_fn(20, 701, draw_value);
    let labels = Vec::from_iter((0..20).map(|row| Some(row % 2)));
    let [small, large] = [1e-6, 1e6].map(|unit| {
        let scaled = Matrix::from_fn(20, 701, |row, column| unit * points[(row, column)]);
        let data = Input::from_table(Table::from_matrix(&scaled), DistanceKind::Euclidean);
        let input = ClusteringInput::new(&labels, None).with_data_source(&data);
        compute_metric("dbcv", &input).unwrap().unwrap()
    });
    assert!(
        small > 0.5 && (small - large).abs() < 1e-9,
        "{small} {large}"
    );
}
