//! Checks of prediction that hold for every method, and of each rule against a naive version.

use std::sync::Arc;

use rand::RngExt;
use rand_distr::StandardNormal;
use serde_json::{Value, json};

use super::*;
use crate::cluster::METHODS;
use crate::matrix::Matrix;
use crate::method::Seed;

/// Fits `method` with the JSON `parameters` and `representation`. Returns the labels and predictor.
fn fit_method(
    method: &str,
    parameters: Value,
    representation: Value,
    table: &Table,
) -> Result<(Vec<Option<u32>>, Predictor), MethodError> {
    let entry = METHODS.iter().find(|it| it.signature.info.name == method);
    let representation = serde_json::from_value(representation).unwrap();
    let input = Input::new(Items::Table(Arc::new(table.clone())), representation);
    let clustering = (entry.unwrap().fit)(parameters.as_object().unwrap(), &input, Seed(0))?;
    let predictor = Training::new(&input, &clustering)
        .build_predictor()
        .unwrap();
    let bytes = postcard::to_vec(&predictor).unwrap();
    let restored: Predictor = postcard::from_bytes(&bytes).unwrap();
    assert!(restored.is_valid());
    Ok((clustering.labels, restored))
}

fn predict_labels(predictor: &Predictor, table: &Table) -> Vec<Option<u32>> {
    predictor.predict(table).unwrap().labels
}

fn to_table<const N: usize>(rows: &[[f64; N]]) -> Table {
    Table::from_matrix(&Matrix::from_rows(rows))
}

/// Generates three overlapping groups in two numbers, a category and an ordinal column. With
/// `is_mixed`, some cells and all of row 5 are missing; without, there are only the numbers.
fn generate_table(row_count: usize, is_mixed: bool, seed: u64) -> Table {
    let mut random = Seed(seed).random("table");
    let mut generate_column = |scale: f64| -> Vec<f64> {
        let draw_value = |row: usize| match is_mixed && (row == 5 || random.random_bool(0.05)) {
            true => f64::NAN,
            false => scale * ((row % 3) as f64 + 0.25 * random.sample::<f64, _>(StandardNormal)),
        };
        (0..row_count).map(draw_value).collect()
    };
    let mut columns = Vec::from([1.0, -300.0].map(|it| Values::Numeric(generate_column(it))));
    let mut generate_levels = || {
        let to_code = |x: f64| match x.is_nan() {
            true => Levels::MISSING,
            false => x.round().min(2.0) as u32,
        };
        Levels::from_codes(&Vec::from_iter(
            generate_column(1.0).into_iter().map(to_code),
        ))
    };
    if is_mixed {
        columns.push(Values::Categorical(generate_levels()));
        columns.push(Values::Ordinal(generate_levels()));
    }
    Table::from_unnamed_columns(columns)
}

fn get_default_parameters(entry: &crate::cluster::Entry) -> Value {
    match entry.signature.parameters().get("k") {
        Some(_) => json!({"k": 3}),
        None => json!({}),
    }
}

#[test]
fn every_method_returns_its_training_labels_and_labels_rows_independently() {
    let cases = [
        (true, json!({})),
        (false, json!({"distance": "euclidean"})),
        (false, json!({"distance": "cosine", "scaling": "z-score"})),
    ];
    let mut fit_count = 0;
    for (is_mixed, representation) in cases {
        let (table, new_table) = (
            generate_table(60, is_mixed, 0),
            generate_table(40, is_mixed, 1),
        );
        for entry in METHODS {
            let (name, parameters) = (entry.signature.info.name, get_default_parameters(entry));
            let (labels, predictor) =
                match fit_method(name, parameters, representation.clone(), &table) {
                    Err(MethodError::Unsuited(_)) => continue,
                    result => result.unwrap(),
                };
            fit_count += 1;
            assert_eq!(
                predict_labels(&predictor, &table),
                labels,
                "{name} {representation}"
            );
            let together = predict_labels(&predictor, &new_table);
            let mut reversed_columns = new_table.columns().to_vec();
            reversed_columns.reverse();
            let reversed = Table::new(reversed_columns);
            let predict_row = |row| predict_labels(&predictor, &reversed.select_rows(&[row]))[0];
            let separately: Vec<_> = (0..new_table.rows()).map(predict_row).collect();
            assert_eq!(separately, together, "{name} {representation}");
            assert_eq!(predict_labels(&predictor, &table.select_rows(&[])), []);
        }
    }
    assert!(fit_count > 2 * METHODS.len(), "{fit_count}");
}

#[test]
fn methods_with_components_store_no_training_row() {
    for name in ["k-means", "k-prototypes", "gaussian-mixture"] {
        for (is_mixed, scaling) in [(true, "min-max"), (true, "z-score"), (false, "none")] {
            let (table, keys) = (
                generate_table(200, is_mixed, 0),
                json!({"scaling": scaling}),
            );
            let (_, predictor) = fit_method(name, json!({"k": 4}), keys, &table).unwrap();
            let Kind::Features(Assigner::Components(_), exceptions) = &predictor.0 else {
                panic!("{name} has no components");
            };
            assert_eq!(exceptions.labels, [], "{name} {scaling}");
        }
    }
}

#[test]
fn k_means_gives_the_nearest_centre_and_not_the_nearest_row() {
    let table = to_table(&[[0.0, 7.0], [2.0, 7.0], [4.0, 7.0], [10.0, 7.0]]);
    let (_, predictor) = fit_method("k-means", json!({"k": 2}), json!({}), &table).unwrap();
    let centres = predictor.compute_centres().unwrap();
    let actual = centres.to_feature_columns().unwrap().concat();
    assert_eq!(actual.len(), 4);
    for (actual, expected) in actual.into_iter().zip([2.0, 10.0, 7.0, 7.0]) {
        assert!((actual - expected).abs() < 1e-12, "{actual}");
    }
    let new_table = to_table(&[[5.9, 0.0], [6.1, 0.0], [1e300, 0.0], [-1e300, 0.0]]);
    assert_eq!(
        predict_labels(&predictor, &new_table),
        [0, 1, 1, 0].map(Some)
    );
}

#[test]
fn a_gaussian_mixture_gives_the_likeliest_component() {
    // The components have equal weights, means 0 and 10, and standard deviations 0.1 and 1. Their
    // densities are equal where (x / 0.1)² − (x − 10)² = 2 ln 10: at −1.132 and 0.930.
    let rows = [-0.1, 0.1, 9.0, 11.0].map(|x| [x]).repeat(10);
    let (_, predictor) = fit_method(
        "gaussian-mixture",
        json!({"k": 2}),
        json!({"scaling": "none"}),
        &to_table(&rows),
    )
    .unwrap();
    let new_table = to_table(&[[-1.14], [-1.12], [0.92], [0.94]]);
    assert_eq!(
        predict_labels(&predictor, &new_table),
        [1, 0, 0, 1].map(Some)
    );
}

#[test]
fn the_nearest_row_is_found_with_the_training_ranges() {
    let (table, new_table) = (generate_table(90, false, 0), generate_table(200, false, 1));
    let [points, queries] = [&table, &new_table].map(|it| it.to_feature_columns().unwrap());
    let compute_range = |column: &[f64]| {
        let values = column.iter().copied();
        values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min)
    };
    let ranges = [0, 1].map(|axis| compute_range(points[axis]));
    type Formula<'a> = &'a dyn Fn([f64; 2], [f64; 2]) -> f64;
    let formulas: [(&str, Formula); 4] = [
        ("mixed", &|a, b| {
            (a[0] - b[0]).abs() / ranges[0] + (a[1] - b[1]).abs() / ranges[1]
        }),
        ("manhattan", &|a, b| {
            (a[0] - b[0]).abs() + (a[1] - b[1]).abs()
        }),
        ("euclidean", &|a, b| (a[0] - b[0]).hypot(a[1] - b[1])),
        ("cosine", &|a, b| {
            -(a[0] * b[0] + a[1] * b[1]) / b[0].hypot(b[1])
        }),
    ];
    for (distance, formula) in formulas {
        let keys = json!({"distance": distance});
        let (labels, predictor) = fit_method("pam", json!({"k": 20}), keys, &table).unwrap();
        let find_label = |query: usize| {
            let measure = |row: usize| {
                formula(
                    [0, 1].map(|i| queries[i][query]),
                    [0, 1].map(|i| points[i][row]),
                )
            };
            labels[(0..90)
                .min_by(|&a, &b| measure(a).total_cmp(&measure(b)))
                .unwrap()]
        };
        let expected: Vec<_> = (0..200).map(find_label).collect();
        assert_eq!(
            predict_labels(&predictor, &new_table),
            expected,
            "{distance}"
        );
    }
}

/// Returns the distances from each of `queries` to each of `points`, which lie on a line.
fn build_distance_table(queries: &[f64], points: &[f64]) -> Table {
    let get_distance = |a: usize, b: usize| (queries[a] - points[b]).abs();
    Table::from_matrix(&Matrix::from_fn(queries.len(), points.len(), get_distance))
}

#[test]
fn dbscan_gives_noise_beyond_eps_of_every_core_row() {
    // The core rows are 1, 2 and 21; 0, 3, 20 and 22 are border rows, and 40 is noise.
    let points = [0.0, 1.0, 2.0, 3.0, 20.0, 21.0, 22.0, 40.0];
    let queries = [0.0, 3.2, 3.3, 19.9, 22.5, 40.0, 1e9];
    let expected = [Some(0), Some(0), None, Some(1), None, None, None];
    let to_column = |values: &[f64]| Table::from_unnamed_columns([Values::Numeric(values.into())]);
    for (distance, eps) in [
        ("euclidean", 1.25),
        ("mixed", 1.25 / 40.0),
        ("precomputed", 1.25),
    ] {
        let [table, new_table] = [&points[..], &queries].map(|values| match distance {
            "precomputed" => build_distance_table(values, &points),
            _ => to_column(values),
        });
        let (parameters, keys) = (
            json!({"eps": eps, "min_points": 3}),
            json!({"distance": distance}),
        );
        let (labels, predictor) = fit_method("dbscan", parameters, keys, &table).unwrap();
        assert_eq!(
            predict_labels(&predictor, &new_table),
            expected,
            "{distance}"
        );
        assert_eq!(predict_labels(&predictor, &table), labels, "{distance}");
    }
}

#[test]
fn density_methods_give_noise_far_from_every_cluster() {
    let rows = Vec::from_iter((0..40).map(|row| [f64::from(row % 20 + row / 20 * 100)]));
    for (name, keys) in [
        ("hdbscan", json!({})),
        ("optics", json!({"distance": "euclidean"})),
    ] {
        let (labels, predictor) = fit_method(name, json!({}), keys, &to_table(&rows)).unwrap();
        assert!(labels[10].is_some() && labels[30] != labels[10], "{name}");
        let actual = predict_labels(&predictor, &to_table(&[[10.5], [50.0], [110.5], [1e6]]));
        assert_eq!(actual, [labels[10], None, labels[30], None], "{name}");
    }
}

#[test]
fn noise_columns_do_not_decide_for_auto() {
    let generate_rows = |seed| {
        let mut random = Seed(seed).random("rows");
        Table::from_matrix(&Matrix::from_fn(300, 32, |row, column| match column < 2 {
            true => (row % 3) as f64 + random.random_range(-0.2..0.2),
            false => random.random(),
        }))
    };
    let (labels, predictor) = fit_method("auto", json!({}), json!({}), &generate_rows(0)).unwrap();
    assert!(labels[0] != labels[1] && labels[1] != labels[2] && labels[0] != labels[2]);
    assert_eq!(predict_labels(&predictor, &generate_rows(1)), labels);
}

#[test]
fn after_umap_the_nearest_row_in_the_original_columns_decides() {
    let generate_rings = |phase: f64| {
        Table::from_matrix(&Matrix::from_fn(160, 2, |row, axis| {
            (1 + 3 * (row % 2)) as f64 * [f64::cos, f64::sin][axis](row as f64 + phase)
        }))
    };
    let keys = json!({"reduce": "umap", "umap_dims": 2});
    let (labels, predictor) =
        fit_method("k-means", json!({"k": 2}), keys, &generate_rings(0.0)).unwrap();
    assert_ne!(labels[0], labels[1]);
    assert_eq!(predict_labels(&predictor, &generate_rings(0.1)), labels);
}

#[test]
fn unseen_and_missing_values_leave_the_decision_to_the_other_columns() {
    let build_table = |numbers: &[f64], codes: &[u32], names: [&str; 2]| {
        let (codes, names) = (codes.into(), names.map(String::from).into());
        let levels = Values::Categorical(Levels { codes, names });
        Table::from_unnamed_columns([Values::Numeric(numbers.into()), levels])
    };
    let table = build_table(&[0.0, 1.0, 9.0, 10.0], &[0, 0, 1, 1], ["a", "b"]);
    let codes = [1, 1, 0, Levels::MISSING, Levels::MISSING];
    let new_table = build_table(&[2.0, 8.0, f64::NAN, 8.0, f64::NAN], &codes, ["b", "new"]);
    for name in ["k-prototypes", "pam"] {
        let (labels, predictor) = fit_method(name, json!({"k": 2}), json!({}), &table).unwrap();
        let prediction = predictor.predict(&new_table).unwrap();
        let (low, high) = (labels[0], labels[3]);
        assert_eq!(prediction.labels, [low, high, high, high, None], "{name}");
        assert!(prediction.notes[0].contains("such as `new`, in 2 rows"));
        let error = predictor.predict(&to_table(&[[1.0]])).unwrap_err();
        assert!(
            error.to_string().contains("needs the column `x2`,"),
            "{error}"
        );
    }
}
