//! Compares methods with the stored results of public implementations.

use std::sync::LazyLock;

use crate::cluster::encode::Encoded;
use crate::cluster::famd_k_means::compute_famd;
use crate::cluster::kamila::RadialDensity;
use crate::cluster::mixture::Mixture;
use crate::cluster::prototypes::{CategoricalModel, Lloyd, Partition, compute_calinski_harabasz};
use crate::cluster::{Clustering, DistanceKind, Input, Scaling};
use crate::matrix::Matrix;
use crate::table::{Levels, Table, Values};
use serde_json::{Value, json};

use super::{assert_close, assert_same_partition, fit_by_name, fit_input_by_name};

static FIXTURE: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../tests/fixtures/baselines.json")).unwrap()
});

fn deserialise<T: serde::de::DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

fn load_matrix(name: &str) -> Matrix {
    Matrix::from_rows(&deserialise::<Vec<Vec<f64>>>(&FIXTURE[name]))
}

fn load_numeric_table() -> Table {
    Table::from_matrix(&load_matrix("numbers"))
}

/// Returns three overlapping clusters; row i belongs to cluster i mod 3.
pub fn load_mixed_table() -> Table {
    let (numbers, categories) = (load_matrix("numbers"), load_matrix("categories"));
    let codes = |index| {
        categories
            .column(index)
            .map(|code| code as u32)
            .collect::<Vec<_>>()
    };
    let numeric = (0..3).map(|index| Values::Numeric(numbers.column(index).collect()));
    Table::from_unnamed_columns(
        numeric.chain((0..3).map(|index| Values::Categorical(Levels::from_codes(&codes(index))))),
    )
}

pub fn encode_table(table: &Table) -> Encoded {
    Encoded::new(table, Scaling::MinMax).unwrap()
}

pub fn run_lloyd_from_first_rows(
    data: &Encoded,
    k: usize,
    categories: CategoricalModel,
    iterations: usize,
) -> Partition {
    Lloyd {
        categories,
        iterations,
        tolerance: 0.0,
    }
    .run_from_rows(data, &Vec::from_iter(0..k))
}

#[test]
fn k_means_and_its_index_match_scikit_learn_from_the_same_start() {
    let (reference, data) = (&FIXTURE["k_means"], encode_table(&load_numeric_table()));
    let fit = run_lloyd_from_first_rows(&data, 7, CategoricalModel::Frequencies, 300);
    assert_eq!(fit.labels, deserialise::<Vec<u32>>(&reference["labels"]));
    assert_close(fit.cost, deserialise(&reference["cost"]), 1e-12);
    let total = 150.0 * data.compute_variances().iter().sum::<f64>();
    assert_close(
        compute_calinski_harabasz(total, fit.cost, 150, 7),
        deserialise(&reference["index"]),
        1e-12,
    );
}

#[test]
fn k_prototypes_matches_kmodes_from_the_same_start() {
    let reference = &FIXTURE["k_prototypes"];
    let gamma = fit_by_name("k-prototypes", json!({"k": 3}), &load_mixed_table())
        .unwrap()
        .details
        .values["gamma"];
    assert_close(gamma, deserialise(&reference["gamma"]), 1e-12);
    let fit = run_lloyd_from_first_rows(
        &encode_table(&load_mixed_table()),
        3,
        CategoricalModel::Modes { gamma },
        100,
    );
    assert_eq!(fit.labels, deserialise::<Vec<u32>>(&reference["labels"]));
    assert_close(fit.cost, deserialise(&reference["cost"]), 1e-12);
}

#[test]
fn em_iterations_match_scikit_learn_gaussian_mixture() {
    let reference = &FIXTURE["gaussian_mixture"];
    let data = encode_table(&load_numeric_table());
    let fit = Mixture::new(&data, 3, 1.0).unwrap().fit_from_labels(
        &deserialise::<Vec<u32>>(&reference["start"]),
        |objectives| objectives.len() == 20,
    );
    for (step, likelihood) in deserialise::<Vec<f64>>(&reference["log_likelihoods"])
        .into_iter()
        .enumerate()
    {
        assert_close(-fit.objectives[step], likelihood, 1e-9);
    }
}

#[test]
fn birch_matches_scikit_learn() {
    for reference in FIXTURE["birch"].as_array().unwrap() {
        let parameters = json!({"k": 4, "threshold": reference["threshold"], "branching": reference["branching"]});
        let actual = fit_by_name("birch", parameters, &load_numeric_table()).unwrap();
        assert_eq!(
            actual.details.values["leaves"],
            deserialise::<f64>(&reference["leaves"])
        );
        assert_same_partition(&actual, &deserialise::<Vec<u32>>(&reference["labels"]));
    }
}

#[test]
fn famd_matches_prince_up_to_sign() {
    let factors = compute_famd(&encode_table(&load_mixed_table()), 2).unwrap();
    let reference = load_matrix("famd");
    for index in 0..2 {
        let sign = (factors[(0, index)] * reference[(0, index)]).signum();
        for (actual, expected) in factors.column(index).zip(reference.column(index)) {
            assert!(
                (sign * actual - expected).abs() < 1e-7,
                "{actual} is not {expected}"
            );
        }
    }
}

#[test]
fn kamila_density_matches_r() {
    let reference = &FIXTURE["radial"];
    let max_distance: f64 = deserialise(&reference["reach"]);
    let density = RadialDensity::new(
        &deserialise::<Vec<f64>>(&reference["radii"]),
        max_distance,
        3,
    );
    let points = deserialise::<Vec<f64>>(&reference["density"])
        .into_iter()
        .enumerate();
    for (point, radius_density) in points.take(25).skip(2) {
        let radius = max_distance * point as f64 / 40.0;
        assert_close(
            density.get_log_density(radius).exp(),
            (radius_density / (radius * radius)).min(1.0),
            1e-8,
        );
    }
}

#[test]
fn kamila_agrees_with_pykamila() {
    let actual = fit_by_name("kamila", json!({"k": 3}), &load_mixed_table()).unwrap();
    let expected = Clustering::from_renumbered_labels(&deserialise::<Vec<u32>>(&FIXTURE["kamila"]));
    let pairs = actual.labels.iter().zip(&expected.labels);
    let mismatch_count = pairs.filter(|(a, b)| a != b).count();
    assert!(mismatch_count <= 3, "{mismatch_count} of 150 labels differ");
}

#[test]
fn spectral_matches_scikit_learn() {
    let input = Input::from_table(load_numeric_table(), DistanceKind::Euclidean);
    let actual = fit_input_by_name("spectral", json!({"k": 3}), &input).unwrap();
    assert_same_partition(&actual, &deserialise::<Vec<u32>>(&FIXTURE["spectral"]));
}
