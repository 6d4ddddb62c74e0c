//! Properties that follow from the baselines' definitions.

use crate::cluster::encode::{MAX_LEVELS, encode_one_hot};
use crate::cluster::k_means::k_means;
use crate::cluster::prototypes::{CategoricalModel, find_argmin, squared_distance};
use crate::cluster::{Clustering, DistanceKind, Input};
use crate::matrix::Matrix;
use crate::method::{MethodError, Seed};
use crate::table::{Column, Levels, Table, Values};
use rand::RngExt;
use serde_json::json;

use super::peers::{encode_table, load_mixed_table, run_lloyd_from_first_rows};
use super::{assert_close, assert_same_partition, fit_by_name, fit_input_by_name};

const METHODS_REQUIRING_K: [&str; 13] = [
    "k-means",
    "k-prototypes",
    "birch",
    "ekp",
    "sbac",
    "kl-fcm-gm",
    "iwkm",
    "wfk-prototypes",
    "spectralcat",
    "ocil",
    "kamila",
    "famd-k-means",
    "spectral",
];

/// Generates compact clusters along a diagonal, and each point's class.
fn generate_blobs(rows: usize, groups: usize) -> (Matrix, Vec<u32>) {
    let mut random = Seed(2).random("blobs");
    let points = Matrix::from_fn(rows, 2, |row, _| {
        (row % groups) as f64 + random.random_range(0.0..0.2)
    });
    (points, (0..rows).map(|row| (row % groups) as u32).collect())
}

fn load_first_rows(count: usize) -> Table {
    load_mixed_table().select_rows(&(0..count).collect::<Vec<_>>())
}

fn get_curve_values(clustering: &Clustering, name: &str) -> Vec<f64> {
    clustering.details.curves[name]
        .points
        .iter()
        .map(|point| point.1)
        .collect()
}

#[track_caller]
fn assert_non_increasing(values: &[f64]) {
    assert!(
        values.windows(2).all(|pair| pair[1] <= pair[0] + 1e-9),
        "{values:?}"
    );
    assert!(values[values.len() - 1] < values[0], "{values:?}");
}

#[test]
fn every_baseline_recovers_separated_clusters() {
    let (points, classes) = generate_blobs(45, 3);
    let mut columns = Table::from_matrix(&points).columns().to_vec();
    columns.push(Column {
        name: "kind".into(),
        values: Values::Categorical(Levels::from_codes(&classes)),
    });
    for name in METHODS_REQUIRING_K {
        let parameters = match name {
            "birch" | "sbac" | "ekp" => json!({"k": 3}),
            _ => json!({"k": 3, "starts": 10}),
        };
        let actual = fit_by_name(name, parameters, &Table::new(columns.clone())).unwrap();
        assert_eq!(
            actual.labels,
            Clustering::from_renumbered_labels(&classes).labels,
            "{name}"
        );
    }
}

#[test]
fn constant_and_empty_columns_change_nothing() {
    let table = load_first_rows(30);
    let uninformative_columns = [
        Values::Numeric(vec![7.0; 30]),
        Values::Numeric(vec![f64::NAN; 30]),
        Values::Categorical(Levels::from_codes(&[0; 30])),
    ];
    let padded = Table::new(
        [
            Table::from_unnamed_columns(uninformative_columns).columns(),
            table.columns(),
        ]
        .concat(),
    );
    for name in METHODS_REQUIRING_K {
        let labels = |table| fit_by_name(name, json!({"k": 3}), table).unwrap().labels;
        assert_eq!(labels(&table), labels(&padded), "{name}");
    }
}

#[test]
fn results_do_not_depend_on_the_number_of_threads() {
    let table = Table::from_matrix(&generate_blobs(9000, 7).0);
    for (name, k) in [("k-means", 4), ("kl-fcm-gm", 1), ("wfk-prototypes", 1)] {
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap();
            pool.install(|| fit_by_name(name, json!({"k": k, "starts": 2}), &table).unwrap())
        });
        assert_eq!(one, three, "{name}");
    }
}

#[test]
fn attribute_based_methods_decline_cw_ssim() {
    let input = Input::from_table(load_first_rows(9), DistanceKind::CwSsim);
    for name in METHODS_REQUIRING_K {
        assert!(
            matches!(
                fit_input_by_name(name, json!({"k": 2}), &input),
                Err(MethodError::Unsuited(_))
            ),
            "{name}"
        );
    }
}

#[test]
fn euclidean_distance_defaults_to_no_scaling() {
    let table = Table::from_matrix(&Matrix::from_rows(&[[100.0], [102.0], [200.0], [204.0]]));
    let input = Input::from_table(table, DistanceKind::Euclidean);
    assert_eq!(
        fit_input_by_name("k-means", json!({"k": 2}), &input)
            .unwrap()
            .details
            .values["cost"],
        10.0
    );
}

#[test]
fn one_hot_scales_imputes_and_costs_one_per_mismatch() {
    let matrix = encode_one_hot(&Table::from_unnamed_columns([
        Values::Numeric(vec![10.0, 30.0, f64::NAN]),
        Values::Categorical(Levels::from_codes(&[0, 0, Levels::MISSING])),
    ]))
    .unwrap();
    assert_eq!(matrix.column(0).collect::<Vec<_>>(), [0.0, 1.0, 0.5]);
    assert_close(squared_distance(matrix.row(0), matrix.row(2)), 1.25, 1e-15);
}

#[test]
fn one_hot_pools_rare_levels_beyond_the_limit() {
    let codes: Vec<u32> = (0..3 * MAX_LEVELS as u32).chain([5, 9]).collect();
    let table = Table::from_unnamed_columns([Values::Categorical(Levels::from_codes(&codes))]);
    assert_eq!(encode_one_hot(&table).unwrap().columns(), 3);
}

#[test]
fn k_means_on_frequencies_equals_k_means_on_the_one_hot_table() {
    let dense = Table::from_matrix(&encode_one_hot(&load_mixed_table()).unwrap());
    let costs = [
        (load_mixed_table(), DistanceKind::Mixed),
        (dense, DistanceKind::Euclidean),
    ]
    .map(|(table, distance)| {
        let actual = fit_input_by_name(
            "k-means",
            json!({"k": 5, "starts": 1}),
            &Input::from_table(table, distance),
        );
        actual.unwrap().details.values["cost"]
    });
    assert_close(costs[0], costs[1], 1e-12);
}

#[test]
fn bounded_search_assigns_the_nearest_centre() {
    let mut random = Seed(4).random("points");
    for (rows, columns, k) in [(5000, 2, 9), (300, 6, 40), (33, 1, 33)] {
        let points = Matrix::from_fn(rows, columns, |_, _| random.random());
        let fit = k_means(&points, k, 1, Seed(0));
        for (point, &label) in points.iter_rows().zip(&fit.labels) {
            let distances = fit
                .centres
                .iter_rows()
                .map(|centre| squared_distance(point, centre));
            assert_eq!(find_argmin(distances), label as usize);
        }
    }
}

#[test]
fn seeding_from_a_sample_finds_single_distant_rows() {
    let (mut points, mut classes) = generate_blobs(9000, 3);
    for (row, class) in [(77, 3), (8001, 4)] {
        (points[(row, 0)], classes[row]) = (f64::from(class).powi(9), class);
    }
    let labels = k_means(&points, 5, 1, Seed(0)).labels;
    assert_same_partition(&Clustering::from_labels(labels), &classes);
}

#[test]
fn an_empty_cluster_receives_the_farthest_row() {
    let table = Table::from_matrix(&Matrix::from_rows(&[[0.0], [0.0], [1.0], [9.0]]));
    assert_eq!(
        run_lloyd_from_first_rows(&encode_table(&table), 2, CategoricalModel::Frequencies, 9)
            .labels,
        [0, 0, 0, 1]
    );
}

#[test]
fn k_prototypes_cost_is_non_increasing() {
    let data = encode_table(&load_mixed_table());
    let cost = |iterations| {
        run_lloyd_from_first_rows(&data, 6, CategoricalModel::Modes { gamma: 0.1 }, iterations).cost
    };
    assert_non_increasing(&(0..10).map(cost).collect::<Vec<_>>());
}

#[test]
fn kl_fcm_gm_objective_is_non_increasing() {
    for lambda in [0.3, 1.0, 1.7] {
        let actual = fit_by_name(
            "kl-fcm-gm",
            json!({"k": 3, "lambda": lambda}),
            &load_mixed_table(),
        )
        .unwrap();
        assert_non_increasing(&get_curve_values(&actual, "objective"));
    }
}

#[test]
fn ekp_best_cost_is_non_increasing() {
    let actual = fit_by_name(
        "ekp",
        json!({"k": 6, "generations": 10}),
        &load_first_rows(60),
    )
    .unwrap();
    assert_non_increasing(&get_curve_values(&actual, "cost"));
}

#[test]
fn ekp_matches_exhaustive_search() {
    let table = load_first_rows(9);
    let data = encode_table(&table);
    let cost_of_rows = |set: usize| {
        let rows: Vec<usize> = (0..9).filter(|row| set >> row & 1 == 1).collect();
        let attribute = |index: usize| {
            let numbers = rows.iter().map(|&row| data.numbers[(row, index)]);
            let mean = numbers.clone().sum::<f64>() / rows.len() as f64;
            let count_mismatches = |&mode: &usize| {
                rows.iter()
                    .filter(|&&row| data.codes(row)[index] != data.codes(mode)[index])
                    .count()
            };
            numbers.map(|x| (x - mean).powi(2)).sum::<f64>()
                + 0.2 * rows.iter().map(count_mismatches).min().unwrap_or(0) as f64
        };
        (0..3).map(attribute).sum::<f64>()
    };
    let costs: Vec<f64> = (0..512).map(cost_of_rows).collect();
    let splits = (0..512).flat_map(|a| (0..a).filter(move |b| a & b == 0).map(move |b| (a, b)));
    let best = splits
        .map(|(a, b)| costs[a] + costs[b] + costs[511 - a - b])
        .fold(f64::INFINITY, f64::min);
    let actual = fit_by_name("ekp", json!({"k": 3, "gamma": 0.2}), &table).unwrap();
    assert_close(actual.details.values["cost"], best, 1e-12);
}

#[test]
fn tgca_finds_the_number_of_separate_blobs() {
    for groups in [2, 5] {
        let (points, classes) = generate_blobs(100, groups);
        let actual = fit_by_name(
            "tgca",
            json!({"generations": 15}),
            &Table::from_matrix(&points),
        )
        .unwrap();
        assert_same_partition(&actual, &classes);
    }
}

#[test]
fn spectral_merges_the_nearest_components_of_a_disconnected_graph() {
    let (points, groups) = generate_blobs(48, 4);
    let separated_points = Matrix::from_fn(48, 2, |row, index| {
        points[(row, index)] + f64::from(groups[row] / 2 * 5)
    });
    let actual = fit_by_name(
        "spectral",
        json!({"k": 2}),
        &Table::from_matrix(&separated_points),
    )
    .unwrap();
    assert_same_partition(
        &actual,
        &groups.iter().map(|group| group / 2).collect::<Vec<_>>(),
    );
    assert!(actual.details.notes[0].contains(" 4 "));
}

#[test]
fn birch_threshold_search_works_in_any_unit() {
    let (points, classes) = generate_blobs(60, 3);
    let tiny = Matrix::from_fn(60, 2, |row, index| 1e-9 * points[(row, index)]);
    let input = Input::from_table(Table::from_matrix(&tiny), DistanceKind::Euclidean);
    let actual = fit_input_by_name("birch", json!({"k": 3}), &input).unwrap();
    assert!(actual.details.values["leaves"] >= 15.0);
    assert_same_partition(&actual, &classes);
}
