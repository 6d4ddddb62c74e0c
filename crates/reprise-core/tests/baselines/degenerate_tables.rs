//! Runs every registered clusterer on degenerate tables.

use std::collections::HashSet;

use rand::RngExt;
use reprise_core::cluster::{
    Clustering, DistanceKind, Input, Items, METHODS, Representation, Scaling,
};
use reprise_core::matrix::Matrix;
use reprise_core::method::{MethodError, Random, Seed};
use reprise_core::metrics::Contingency;
use reprise_core::table::{Column, Levels, Table, Values};

use crate::build_parameters;

const DISTANCE_BASED_METHODS: [&str; 10] = [
    "fdca",
    "pam",
    "dbscan",
    "hdbscan",
    "spectral",
    "agglomerative",
    "genie",
    "density-peaks",
    "optics",
    "affinity-propagation",
];

fn build_numeric(rows: usize, value: impl FnMut(usize) -> f64) -> Values {
    Values::Numeric((0..rows).map(value).collect())
}

fn build_categorical(rows: usize, code: impl FnMut(usize) -> u32) -> Values {
    Values::Categorical(Levels::from_codes(&(0..rows).map(code).collect::<Vec<_>>()))
}

/// Generates a column of random type, cardinality and fraction of missing values.
fn generate_random_column(rows: usize, random: &mut Random) -> Values {
    let values = [1, 2, 3, 1000][random.random_range(0..4)];
    let missing_fraction = [0.0, 0.0, 0.2, 0.8, 1.0][random.random_range(0..5)];
    let kind = random.random_range(0..4);
    let mut draw =
        || (!random.random_bool(missing_fraction)).then(|| random.random_range(0..values));
    if kind < 2 {
        return build_numeric(rows, |_| {
            draw().map_or(f64::NAN, |value: u32| f64::from(value) / 10.0)
        });
    }
    match build_categorical(rows, |_| draw().unwrap_or(Levels::MISSING)) {
        Values::Categorical(levels) if kind == 3 => Values::Ordinal(levels),
        categorical => categorical,
    }
}

/// Returns whether the method `name` must decline `input` as `Unsuited`.
fn must_decline(name: &str, input: &Input) -> bool {
    let table = input.table();
    // Euclidean distances are stored in single precision.
    let is_tiny = |column: &Column| matches!(&column.values, Values::Numeric(numbers) if numbers.iter().all(|x| x.abs() < 1e-30));
    let distances_underflow = input.representation().distance == DistanceKind::Euclidean
        && table.columns().iter().all(is_tiny);
    name == "glyphs"
        || table.find_nonempty_rows().is_empty()
        || distances_underflow && DISTANCE_BASED_METHODS.contains(&name)
}

/// Runs every method without k, with each of `k_values`, and with one more than the distinct rows.
fn check_with_representation(
    columns: Vec<Values>,
    representation: Representation,
    k_values: &[usize],
) {
    let table = Table::from_unnamed_columns(columns);
    let format_row = |row| {
        Vec::from_iter(
            table
                .columns()
                .iter()
                .map(|column| column.values.format_value(row)),
        )
    };
    let rows = table.find_nonempty_rows().into_iter();
    let distinct_count = rows.map(format_row).collect::<HashSet<_>>().len().max(1);
    let input = Input::new(Items::Table(table.clone().into()), representation);
    let k_values = k_values.iter().map(|&k| k.min(distinct_count));
    for k in k_values.chain([distinct_count + 1]).map(Some).chain([None]) {
        for entry in METHODS {
            let Some(parameters) = build_parameters(entry, k) else {
                continue;
            };
            let name = entry.signature.info.name;
            let case = format!("{name} with k = {k:?} on {table:?}");
            let is_k_too_large = k.is_some_and(|k| k > distinct_count);
            match (entry.fit)(&parameters, &input, Seed(0)) {
                Ok(clustering) => {
                    assert!(
                        !is_k_too_large && !must_decline(name, &input),
                        "no error from {case}"
                    );
                    assert_eq!(clustering.labels.len(), table.rows(), "{case}");
                    assert!(
                        k.is_none_or(|k| (1..=k).contains(&clustering.count_clusters())),
                        "{case}"
                    );
                    let per_row_values = clustering.per_row.values().flatten();
                    let mut values = clustering.details.values.values().chain(per_row_values);
                    assert!(values.all(|value| value.is_finite()), "{case}");
                }
                Err(MethodError::Unsuited(reason)) => {
                    assert!(must_decline(name, &input), "{reason}: {case}");
                }
                Err(MethodError::Failed(reason)) => {
                    let expected = format!(
                        "k is {}, but the data have only {distinct_count} distinct row",
                        distinct_count + 1
                    );
                    assert!(
                        is_k_too_large && reason.contains(&expected),
                        "{reason}: {case}"
                    );
                }
            }
        }
    }
}

fn check_all_methods(columns: Vec<Values>) {
    check_with_representation(columns, Representation::default(), &[1, 2, 5]);
}

#[test]
fn single_type_tables() {
    check_all_methods(vec![build_numeric(14, |row| (row * row % 11) as f64)]);
    check_all_methods(vec![
        build_categorical(14, |row| row as u32 % 3),
        build_categorical(14, |row| row as u32 / 5),
    ]);
}

#[test]
fn tiny_and_duplicate_only_tables() {
    for rows in [1, 2] {
        check_all_methods(vec![
            build_numeric(rows, |row| row as f64),
            build_categorical(rows, |row| row as u32),
        ]);
    }
    check_all_methods(vec![
        build_numeric(20, |_| 3.0),
        build_categorical(20, |_| 0),
    ]);
    check_all_methods(vec![
        build_numeric(40, |row| f64::from(row % 20 == 0) / 3.0),
        build_categorical(40, |row| (row / 38) as u32),
    ]);
}

#[test]
fn rows_that_differ_only_in_missing_values() {
    check_all_methods(vec![build_numeric(9, |row| {
        [0.0, 1.0, 2.0, f64::NAN][row % 4]
    })]);
    check_all_methods(vec![
        build_numeric(6, |row| [1.0, f64::NAN][row % 2]),
        build_numeric(6, |row| [f64::NAN, 1.0][row % 2]),
    ]);
}

#[test]
fn more_levels_than_the_pooling_limit() {
    let columns = vec![
        build_categorical(135, |row| row as u32),
        build_numeric(135, |row| (row % 3) as f64),
    ];
    check_with_representation(columns, Representation::default(), &[3]);
}

#[test]
fn more_columns_than_rows() {
    check_all_methods(
        (0..25)
            .map(|column| build_numeric(6, |row| ((row + 2) * (column + 3) % 7) as f64))
            .collect(),
    );
}

#[test]
fn extreme_magnitudes() {
    check_all_methods(vec![
        build_numeric(8, |row| [f64::MIN, 0.0, 1.0, f64::MAX][row % 4]),
        build_numeric(8, |row| row as f64 * 5e-324),
        build_numeric(8, |row| 1e15 + row as f64),
    ]);
    for unit in [1e-200, 1e15] {
        for scaling in [None, Some(Scaling::MinMax), Some(Scaling::ZScore)] {
            let representation = Representation {
                distance: DistanceKind::Euclidean,
                scaling,
                ..Representation::default()
            };
            let columns = vec![build_numeric(8, |row| (row * row) as f64 * unit)];
            check_with_representation(columns, representation, &[3]);
        }
    }
}

#[test]
fn tables_without_rows_or_without_values() {
    check_all_methods(vec![build_numeric(0, |_| 0.0)]);
    check_all_methods(vec![build_numeric(3, |_| f64::NAN)]);
}

#[test]
fn random_degenerate_tables() {
    let mut random = Seed(0).random("tables");
    for _ in 0..40 {
        let (rows, columns) = (random.random_range(1..14), random.random_range(1..5));
        let k = random.random_range(1..=rows);
        check_with_representation(
            (0..columns)
                .map(|_| generate_random_column(rows, &mut random))
                .collect(),
            Representation::default(),
            &[k],
        );
    }
}

#[test]
fn missing_cells_do_not_bridge_separated_clusters() {
    for (seed, column_count) in [(0, 4), (1, 6), (2, 40)] {
        let mut random = Seed(seed).random("blobs");
        let classes: Vec<u32> = (0..240).map(|row| row % 3).collect();
        // The first two classes differ in two columns only, so a row that lacks both is ambiguous.
        let points = Matrix::from_fn(240, column_count, |row, column| {
            let offset = match classes[row] {
                1 if column < 2.max(column_count / 4) => 10.0,
                2 if column > 0 => -10.0,
                _ => 0.0,
            };
            offset + random.random_range(-1.0..1.0)
        });
        let mut incomplete_points = points.clone();
        for value in incomplete_points.values_mut() {
            *value = if random.random_bool(0.05) {
                f64::NAN
            } else {
                *value
            };
        }
        for name in DISTANCE_BASED_METHODS {
            let compute_ari = |points: &Matrix| {
                let clustering = fit_three_clusters(name, &Table::from_matrix(points));
                Contingency::new(&clustering.labels, &classes)
                    .ari()
                    .unwrap()
            };
            let (expected, actual) = (compute_ari(&points), compute_ari(&incomplete_points));
            assert!(
                actual > expected - 0.05,
                "{name}, {column_count} columns: {actual} < {expected}"
            );
        }
    }
}

#[test]
fn many_sparse_rows_can_form_a_cluster() {
    let classes: Vec<u32> = (0..90).map(|row| row % 3).collect();
    let create_column = |column: usize| {
        build_numeric(90, |row| match classes[row] {
            2 if column > 0 => f64::NAN,
            class => f64::from(class) + row as f64 / 900.0,
        })
    };
    let actual = fit_three_clusters(
        "pam",
        &Table::from_unnamed_columns((0..4).map(create_column)),
    );
    assert_eq!(actual.labels, Clustering::from_labels(classes).labels);
}

/// Fits the method `name`, with k = 3 if it takes `k`.
fn fit_three_clusters(name: &str, table: &Table) -> Clustering {
    let entry = METHODS
        .iter()
        .find(|entry| entry.signature.info.name == name)
        .unwrap();
    let parameters = build_parameters(entry, Some(3)).unwrap_or_default();
    let input = Input::from_table(table.clone(), DistanceKind::Mixed);
    (entry.fit)(&parameters, &input, Seed(1)).unwrap()
}
