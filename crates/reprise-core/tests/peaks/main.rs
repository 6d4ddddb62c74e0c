//! Compares the density-based methods and the mixed distance with other tools' stored results.

use reprise_core::cluster::dbscan::Dbscan;
use reprise_core::cluster::hdbscan::Hdbscan;
use reprise_core::cluster::{Clusterer, Clustering, DistanceKind, Input};
use reprise_core::distance::{Distance, Mixed};
use reprise_core::matrix::Matrix;
use reprise_core::method::{Parameters, Seed, configure};
use reprise_core::table::{Levels, Table, Values};
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
struct Fixture {
    cases: Vec<Case>,
    columns: (Vec<f64>, Vec<f64>, Vec<u32>),
    gower: Vec<Vec<f32>>,
}

#[derive(Deserialize)]
struct Case {
    points: Vec<Vec<f64>>,
    runs: Vec<Run>,
}

#[derive(Deserialize)]
struct Run {
    method: String,
    setting: Parameters,
    labels: Vec<i64>,
}

fn load_fixture() -> Fixture {
    serde_json::from_str(include_str!("../fixtures/density.json")).unwrap()
}

fn fit_points(method: &(impl Clusterer + Serialize), points: &[Vec<f64>]) -> Clustering {
    let table = Table::from_matrix(&Matrix::from_rows(points));
    let input = Input::from_table(table, DistanceKind::Euclidean);
    method.fit(&input, Seed(0)).unwrap()
}

/// Calls `check` with each stored run of `M`, the actual labels and scikit-learn's labels.
fn for_each_run<M: Clusterer + Serialize>(
    check: impl Fn(&Run, Vec<Option<u32>>, Vec<Option<u32>>),
) {
    for case in load_fixture().cases {
        for run in case.runs.iter().filter(|run| run.method == M::INFO.name) {
            let actual = fit_points(&configure::<M>(&run.setting).unwrap(), &case.points);
            let expected = run.labels.iter().map(|&label| label.try_into().ok());
            check(run, actual.labels, expected.collect());
        }
    }
}

/// Labels each clustered row with the index of its cluster's first row.
fn to_canonical_partition(labels: &[Option<u32>]) -> Vec<Option<usize>> {
    let first = |label: u32| labels.iter().position(|&other| other == Some(label));
    labels.iter().map(|label| label.and_then(first)).collect()
}

#[test]
fn mixed_distance_matches_gower() {
    let Fixture { columns, gower, .. } = load_fixture();
    let distance = Mixed::new(&Table::from_unnamed_columns([
        Values::Numeric(columns.0),
        Values::Numeric(columns.1),
        Values::Categorical(Levels::from_codes(&columns.2)),
    ]));
    for (row, expected) in gower.iter().enumerate() {
        for (other, expected) in expected.iter().enumerate() {
            assert!((distance.between(row, other) - expected).abs() < 1e-6);
        }
    }
}

#[test]
fn dbscan_matches_scikit_learn() {
    for_each_run::<Dbscan>(|run, actual, expected| {
        assert_eq!(actual, expected, "{:?}", run.setting)
    });
}

#[test]
fn hdbscan_matches_scikit_learn_except_for_bridging_rows() {
    for_each_run::<Hdbscan>(|run, actual, mut expected| {
        let clusters = Clustering::from_labels(expected.clone()).count_clusters();
        let mut bridge_count = 0;
        for (actual, expected) in actual.iter().zip(&mut expected) {
            bridge_count += usize::from(actual.is_none() && expected.take().is_some());
        }
        assert_eq!(
            to_canonical_partition(&actual),
            to_canonical_partition(&expected),
            "{:?}",
            run.setting
        );
        // With `min_points` at 1, no two edges are equally long.
        let max_bridge_count = if run.setting["min_points"] == 1 {
            0
        } else {
            clusters
        };
        assert!(
            bridge_count <= max_bridge_count,
            "{bridge_count} in {:?}",
            run.setting
        );
    });
}

#[test]
fn hdbscan_does_not_depend_on_the_order_of_tied_rows() {
    let round_point = |point: &Vec<f64>| point.iter().map(|x| (x * 10.0).round()).collect();
    let mut points: Vec<Vec<f64>> = load_fixture().cases[0]
        .points
        .iter()
        .map(round_point)
        .collect();
    let forward = fit_points(&Hdbscan::default(), &points);
    points.reverse();
    let mut backward = fit_points(&Hdbscan::default(), &points).labels;
    backward.reverse();
    assert!(forward.count_clusters() > 1);
    assert_eq!(
        to_canonical_partition(&forward.labels),
        to_canonical_partition(&backward)
    );
}

#[test]
fn default_parameters_find_separated_clusters_and_an_outlier() {
    let get_grid_point = |index: u32| {
        vec![
            f64::from(index % 4 + index / 16 * 20),
            f64::from(index / 4 % 4),
        ]
    };
    let points: Vec<_> = (0..32)
        .map(get_grid_point)
        .chain([vec![11.0, 40.0]])
        .collect();
    let expected: Vec<_> = (0..32)
        .map(|index| Some(index / 16))
        .chain([None])
        .collect();
    assert_eq!(fit_points(&Dbscan::default(), &points).labels, expected);
    assert_eq!(fit_points(&Hdbscan::default(), &points).labels, expected);
}
