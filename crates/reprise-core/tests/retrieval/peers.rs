//! Agreement with kernlab, R's cluster, scikit-learn and LIBSVM; see scripts/fixtures/retrieval.py.

use std::collections::HashMap;
use std::sync::LazyLock;

use reprise_core::matrix::Matrix;
use reprise_core::reduce::{
    Factors, Linear, Projection, SigmaIs, kernel_pca, laplacian_eigenmap, pca,
};
use reprise_core::retrieval::{Feedback, Kernel, Marks, OneClass, simulate_feedback};
use serde_json::json;

use crate::{fit_index, generate_blobs};

pub static FIXTURES: LazyLock<HashMap<String, Matrix>> =
    LazyLock::new(|| serde_json::from_str(include_str!("../fixtures/retrieval.json")).unwrap());

fn select_points(range: std::ops::Range<usize>) -> Matrix {
    FIXTURES["points"].select_rows(&range.collect::<Vec<_>>())
}

#[track_caller]
pub fn assert_near(actual: impl IntoIterator<Item = f64>, expected: &[f64], tolerance: f64) {
    let actual: Vec<f64> = actual.into_iter().collect();
    assert_eq!(actual.len(), expected.len());
    for (actual, expected) in actual.iter().zip(expected) {
        assert!(
            (actual - expected).abs() < tolerance,
            "expected {expected}, got {actual}"
        );
    }
}

/// Compares the matrices up to the sign of each column.
#[track_caller]
fn assert_near_up_to_sign(actual: &Matrix, expected: &Matrix, tolerance: f64) {
    assert_eq!(actual.columns(), expected.columns());
    for column in 0..actual.columns() {
        let sign = (actual[(0, column)] * expected[(0, column)]).signum();
        let expected: Vec<f64> = expected.column(column).collect();
        assert_near(
            actual.column(column).map(|x| x * sign),
            &expected,
            tolerance,
        );
    }
}

#[test]
fn kernel_pca_matches_kernlab_for_members_and_external_points() {
    let embedding = kernel_pca(&FIXTURES["points"], 0.2, 3).unwrap();
    assert_near_up_to_sign(&embedding.coordinates, &FIXTURES["kernlab_scores"], 1e-6);
    let outside = embedding.projection.project(&FIXTURES["outside"]);
    assert_near_up_to_sign(&outside, &FIXTURES["kernlab_outside"], 1e-6);
    let members = embedding.projection.project(&FIXTURES["points"]);
    assert_near(
        members.values().to_vec(),
        embedding.coordinates.values(),
        1e-6,
    );
}

#[test]
fn a_width_is_converted_to_an_inverse_width() {
    assert_near([SigmaIs::Width.gamma(0.2)], &[12.5], 1e-12);
}

#[test]
fn a_very_wide_kernel_gives_plain_pca() {
    let (points, gamma) = (generate_blobs(140, 4, 3, 0.5), 1e-14);
    let mut scores = kernel_pca(&points, gamma, 2).unwrap().coordinates;
    let scale = (2.0 * gamma * 140.0).sqrt();
    scores.values_mut().iter_mut().for_each(|x| *x /= scale);
    assert_near_up_to_sign(&scores, &pca(&points, 2).unwrap(), 1e-6);
}

#[test]
fn pca_matches_scikit_learn_on_tall_and_wide_data() {
    assert_near_up_to_sign(
        &pca(&FIXTURES["points"], 2).unwrap(),
        &FIXTURES["pca"],
        1e-7,
    );
    let wide = Linear::fit_principal_axes(&select_points(0..4), 2).unwrap();
    assert_near_up_to_sign(
        &wide.project(&FIXTURES["outside"]),
        &FIXTURES["wide_pca"],
        1e-7,
    );
}

#[test]
fn factor_analysis_matches_scikit_learn() {
    let factors = Factors::fit(&FIXTURES["points"], 2).unwrap();
    let scores = factors.scores.project(&FIXTURES["points"]);
    assert_near_up_to_sign(&scores, &FIXTURES["factor_scores"], 1e-6);
    assert_near(factors.noise, FIXTURES["factor_noise"].values(), 1e-6);
}

#[test]
fn eigenmaps_match_scikit_learn() {
    let embedding = laplacian_eigenmap(&FIXTURES["points"], 12, 2).unwrap();
    assert_near_up_to_sign(&embedding.coordinates, &FIXTURES["eigenmap"], 1e-6);
}

#[test]
fn an_eigenmap_orders_the_components_of_a_disconnected_graph() {
    let points = Matrix::from_fn(30, 1, |row, _| (row / 10 * 100 + row % 10) as f64);
    let line = laplacian_eigenmap(&points, 2, 1).unwrap().coordinates;
    let component_centres = [5, 15, 25].map(|row| line[(row, 0)]);
    assert!(
        (component_centres[0] - component_centres[1])
            * (component_centres[1] - component_centres[2])
            > 1e-3
    );
}

#[test]
fn the_one_class_svm_gives_libsvms_decision_values() {
    for (name, kernel, gamma) in [
        ("svm_linear", Kernel::Linear, 1.0),
        ("svm_rbf", Kernel::Rbf, 0.3),
        ("svm_sigmoid", Kernel::Sigmoid, 0.02),
    ] {
        let model = OneClass::fit(&select_points(0..40), kernel, gamma, 0.31);
        assert_near(
            model.compute_decisions(&select_points(30..50)),
            FIXTURES[name].values(),
            1e-4,
        );
    }
}

#[test]
fn the_pipeline_matches_the_reference_tools() {
    let parameters = json!({"dims": 3, "gamma": 0.01, "outliers": 0.2});
    let index = fit_index("kpca-ocsvm", &parameters, &FIXTURES["points"]);
    let classes: Vec<u32> = (0..90).map(|row| row % 3).collect();
    let (marks, rounds) = (Marks::First(20), 1);
    let actual =
        simulate_feedback(&*index, Some(Feedback { marks, rounds }), &classes, &[0]).unwrap();
    let widths = actual.details.curves["silhouette"].points.iter();
    assert_near(
        widths.map(|point| point.1),
        FIXTURES["silhouette"].values(),
        1e-5,
    );
    let ranking = actual.searches[0].ranking.iter().copied().map(f64::from);
    assert_near(ranking, FIXTURES["pipeline"].values(), 0.5);
}
