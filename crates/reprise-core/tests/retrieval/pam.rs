//! PAM and the silhouette, against R, scikit-learn and their definitions.

use reprise_core::cluster::pam::{Medoids, Pam, faster_pam, pam};
use reprise_core::cluster::{Clusterer, DistanceKind, Input};
use reprise_core::distance::mean_silhouette;
use reprise_core::distance::{Dense, Distance, Minkowski, Norm};
use reprise_core::matrix::Matrix;
use reprise_core::method::{Seed, configure};
use reprise_core::table::{Table, Values};
use serde_json::{Value, json};

use crate::generate_blobs;
use crate::peers::{FIXTURES, assert_near};

fn compute_distances(points: &Matrix, norm: Norm) -> Dense {
    Dense::from_distance(&Minkowski::new(points, norm)).unwrap()
}

fn compute_line_distances(values: &[f64]) -> Dense {
    compute_distances(&Matrix::new(values.len(), 1, values.to_vec()), Norm::L1)
}

fn compute_loss(distances: &Dense, medoids: &[usize]) -> f64 {
    let min_distance = |row: usize| {
        (medoids.iter()).fold(f32::MAX, |min_distance, &medoid| {
            min_distance.min(distances.row(medoid)[row])
        })
    };
    (0..distances.rows())
        .map(|row| f64::from(min_distance(row)))
        .sum::<f64>()
        / distances.rows() as f64
}

fn assert_local_optimum(distances: &Dense, fit: &Medoids, stride: usize) {
    assert_near([fit.loss], &[compute_loss(distances, &fit.medoids)], 1e-9);
    for slot in 0..fit.medoids.len() {
        for row in (0..distances.rows()).rev().step_by(stride) {
            let mut swapped = fit.medoids.clone();
            swapped[slot] = row;
            assert!(compute_loss(distances, &swapped) >= fit.loss * (1.0 - 1e-7));
        }
    }
}

#[test]
fn pam_matches_r_with_and_without_ties() {
    let points = &FIXTURES["points"];
    let grid = Matrix::from_fn(points.rows(), 3, |row, column| {
        (points[(row, column)] * 2.0).floor()
    });
    for (name, points, norm) in [
        ("euclidean", points, Norm::L2),
        ("manhattan", &grid, Norm::L1),
    ] {
        let get_fixture = |part: &str| FIXTURES[&format!("pam_{name}_{part}")].values();
        let distances = compute_distances(points, norm);
        let fits: Vec<Medoids> = (1..=12).map(|k| pam(&distances, k)).collect();
        assert_near(fits.iter().map(|fit| fit.loss), get_fixture("losses"), 1e-6);
        let medoids = fits.iter().flat_map(|fit| &fit.medoids);
        assert_near(medoids.map(|&row| row as f64), get_fixture("medoids"), 0.5);
        let labels = fits.iter().flat_map(|fit| &fit.labels);
        assert_near(labels.copied().map(f64::from), get_fixture("labels"), 0.5);
    }
}

#[test]
fn pam_and_faster_pam_reach_a_local_optimum() {
    for (rows, k, stride) in [(40, 1, 1), (60, 7, 1), (1100, 3, 37)] {
        let distances = compute_distances(&generate_blobs(rows, 2, 4, 0.4), Norm::L2);
        assert_local_optimum(&distances, &pam(&distances, k), stride);
        assert_local_optimum(&distances, &faster_pam(&distances, k, Seed(1)), stride);
    }
}

#[test]
fn a_huge_outlier_causes_no_loss_of_precision() {
    let mut points = generate_blobs(50, 2, 4, 0.4);
    points[(3, 0)] = 1e25;
    let distances = compute_distances(&points, Norm::L2);
    assert_local_optimum(&distances, &pam(&distances, 5), 1);
    assert_local_optimum(&distances, &faster_pam(&distances, 5, Seed(1)), 1);
}

#[test]
fn the_silhouette_never_splits_identical_rows() {
    let compute_labels = |values: &[f64]| {
        Pam::default()
            .partition(&compute_line_distances(values), Seed(0))
            .0
            .labels
    };
    assert_eq!(compute_labels(&[4.0]), [0]);
    assert_eq!(compute_labels(&[4.0, 5.0]), [0, 0]);
    assert_eq!(compute_labels(&[4.0; 5]), [0; 5]);
    assert_eq!(compute_labels(&[4.0, 9.0, 4.0, 9.0, 4.0]), [0, 1, 0, 1, 0]);
    assert_eq!(pam(&compute_line_distances(&[4.0, 4.0]), 3).labels, [0, 1]);
}

#[test]
fn k_is_selected_or_given() {
    let points = generate_blobs(60, 5, 4, 0.05);
    let columns = (0..5).map(|column| Values::Numeric(points.column(column).collect()));
    let input = Input::from_table(Table::from_unnamed_columns(columns), DistanceKind::Mixed);
    let run = |parameters: Value| {
        let method: Pam = configure(parameters.as_object().unwrap())?;
        (method.fit(&input, Seed(0))).map_err(|error| error.to_string())
    };
    let classes: Vec<_> = (0..60).map(|row| Some(row % 4)).collect();
    for parameters in [
        json!({}),
        json!({"k": 4}),
        json!({"algorithm": "fasterpam", "starts": 2}),
    ] {
        assert_eq!(run(parameters).unwrap().labels, classes);
    }
    assert!(
        run(json!({"k": 61}))
            .unwrap_err()
            .contains("60 distinct rows")
    );
    assert!(run(json!({"starts": 2})).unwrap_err().contains("fasterpam"));
}

#[test]
fn the_silhouette_matches_scikit_learn_with_a_singleton() {
    let labels: Vec<_> = (0..89).map(|row| row % 9).chain([9]).map(Some).collect();
    let width = mean_silhouette(&Minkowski::new(&FIXTURES["points"], Norm::L2), &labels);
    assert_near(width, FIXTURES["sklearn_silhouette"].values(), 1e-6);
}

#[test]
fn the_silhouette_counts_noise_as_zero_and_needs_two_clusters() {
    let distances = compute_line_distances(&[0.0, 1.0, 50.0, 4.0, 5.0]);
    let labels = [Some(u32::MAX), Some(u32::MAX), None, Some(2), Some(2)];
    let expected = (3.5 / 4.5 + 2.5 / 3.5) * 2.0 / 5.0;
    assert_near(mean_silhouette(&distances, &labels), &[expected], 1e-12);
    assert_eq!(
        mean_silhouette(&distances, &[Some(1), None, None, None, Some(1)]),
        None
    );
}
