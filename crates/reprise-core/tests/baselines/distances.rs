//! The cosine, Manhattan and precomputed distances, through every registered method.

use std::sync::Arc;

use rand::RngExt;
use reprise_core::cluster::fdca::Fdca;
use reprise_core::cluster::{
    Clusterer, DistanceKind, Input, Items, METHODS, MissingPolicy, Representation, Scaling,
};
use reprise_core::distance::{Dense, find_neighbours};
use reprise_core::matrix::Matrix;
use reprise_core::method::{MethodError, Seed};
use reprise_core::table::Table;

use crate::{assert_close, build_parameters};

fn build_input(matrix: &Matrix, distance: DistanceKind) -> Input {
    Input::from_table(Table::from_matrix(matrix), distance)
}

/// Returns three separated groups of points, with different norms and directions.
fn sample_points(row_count: usize) -> Matrix {
    let mut random = Seed(3).random("points");
    let sample_coordinate = |index: usize| {
        let centre = if index / 3 % 3 == index % 3 { 9.0 } else { 0.0 };
        centre + random.random_range(-1.0..1.0)
    };
    Matrix::new(
        row_count,
        3,
        (0..3 * row_count).map(sample_coordinate).collect(),
    )
}

fn compute_distance_matrix(input: &Input) -> Matrix {
    let (distance, size) = (input.distance().unwrap(), input.rows());
    Matrix::from_fn(size, size, |a, b| distance.between(a, b).into())
}

#[test]
fn cosine_and_manhattan_equal_their_definitions() {
    let points = sample_points(70);
    let dot = |a: usize, b: usize| (0..3).map(|c| points[(a, c)] * points[(b, c)]).sum::<f64>();
    let [cosine, manhattan] = [DistanceKind::Cosine, DistanceKind::Manhattan]
        .map(|kind| compute_distance_matrix(&build_input(&points, kind)));
    for (a, b) in (0..70).flat_map(|a| (0..70).map(move |b| (a, b))) {
        let expected = 1.0 - dot(a, b) / (dot(a, a) * dot(b, b)).sqrt();
        assert_close(cosine[(a, b)], expected, 1e-6);
        let expected = (0..3).map(|c| (points[(a, c)] - points[(b, c)]).abs());
        assert_close(manhattan[(a, b)], expected.sum(), 1e-6);
    }
}

#[test]
fn cosine_handles_zero_vectors_and_extreme_magnitudes() {
    let rows = [
        [3e300, 4e300],
        [3e-300, 4e-300],
        [-3.0, -4.0],
        [0.0, 0.0],
        [0.0, 0.0],
    ];
    let input = build_input(&Matrix::from_rows(&rows), DistanceKind::Cosine);
    let distances = compute_distance_matrix(&input);
    for (pair, expected) in [((0, 1), 0.0), ((0, 2), 2.0), ((1, 3), 1.0), ((3, 4), 0.0)] {
        assert_close(distances[pair], expected, 1e-6);
    }
}

#[test]
fn pruned_cosine_neighbours_equal_exhaustive_search() {
    let input = build_input(&sample_points(400), DistanceKind::Cosine);
    let distance = input.distance().unwrap();
    let stored = Dense::from_distance(&*distance).unwrap();
    assert_eq!(find_neighbours(&*distance, 7), find_neighbours(&stored, 7));
}

#[test]
fn a_row_subset_retains_its_distances() {
    let points = sample_points(12);
    let matrix = compute_distance_matrix(&build_input(&points, DistanceKind::Euclidean));
    for (values, distance) in [
        (&points, DistanceKind::Cosine),
        (&points, DistanceKind::Manhattan),
        (&matrix, DistanceKind::Precomputed),
    ] {
        let representation = Representation {
            distance,
            scaling: Some(Scaling::ZScore),
            ..Representation::default()
        };
        let items = Items::Table(Arc::new(Table::from_matrix(values)));
        let (input, rows) = (Input::new(items, representation), [7, 2, 11]);
        let all_distances = compute_distance_matrix(&input);
        let expected = Matrix::from_fn(3, 3, |a, b| all_distances[(rows[a], rows[b])]);
        assert_eq!(compute_distance_matrix(&input.select_rows(&rows)), expected);
        assert!(distance != DistanceKind::Precomputed || all_distances == matrix);
    }
}

#[test]
fn missing_cells_follow_the_missing_policy() {
    let points = Matrix::from_rows(&[[1.0, 2.0], [1.1, f64::NAN], [9.0, 7.0]]);
    for (distance, expected) in [
        (DistanceKind::Manhattan, 0.1),
        (DistanceKind::Cosine, 1.0 - 5.1 / (5.0 * 5.21_f64).sqrt()),
    ] {
        let imputed = compute_distance_matrix(&build_input(&points, distance));
        assert_close(imputed[(0, 1)], expected, 1e-6);
        let representation = Representation {
            distance,
            missing_policy: MissingPolicy::Pairwise,
            ..Representation::default()
        };
        let items = Items::Table(Arc::new(Table::from_matrix(&points)));
        let error = Input::new(items, representation).distance().err().unwrap();
        assert!(error.to_string().contains("`x2` has missing values"));
    }
}

#[test]
fn every_method_uses_a_matrix_as_distances_or_declines_it() {
    let mut accepting_methods = Vec::new();
    for kind in [DistanceKind::Cosine, DistanceKind::Manhattan] {
        let direct = build_input(&sample_points(45), kind);
        let precomputed = build_input(&compute_distance_matrix(&direct), DistanceKind::Precomputed);
        for entry in METHODS {
            let name = entry.signature.info.name;
            let parameters = build_parameters(entry, Some(3)).or(build_parameters(entry, None));
            let Some(parameters) = parameters else {
                continue;
            };
            let fit = |input| (entry.fit)(&parameters, input, Seed(0));
            match (fit(&direct), fit(&precomputed)) {
                (Err(MethodError::Unsuited(_)), Err(MethodError::Unsuited(_))) => {}
                // `auto` needs coordinates, which it scales to unit length.
                (Ok(_), Err(MethodError::Unsuited(_)))
                    if name == "auto" && kind == DistanceKind::Cosine => {}
                (Ok(expected), Ok(actual)) => {
                    let pairs = || expected.labels.iter().zip(&actual.labels);
                    let is_same_partition =
                        pairs().all(|(a, b)| pairs().all(|(c, d)| (a == c) == (b == d)));
                    assert!(is_same_partition, "{name} with {kind:?}");
                    accepting_methods.push(name);
                }
                results => panic!("{name} with {kind:?}: {results:?}"),
            }
        }
    }
    for name in ["fdca", "dbscan", "hdbscan", "pam", "spectral"] {
        assert!(accepting_methods.contains(&name), "{name}");
    }
    for name in ["auto", "k-means", "birch"] {
        assert!(!accepting_methods.contains(&name), "{name}");
    }
}

#[test]
fn fdca_is_invariant_to_the_order_of_a_matrix_with_ties() {
    let mut random = Seed(5).random("grid");
    let coordinates = (0..60).map(|_| f64::from(random.random_range(0..40_u32)));
    let points = Matrix::new(30, 2, coordinates.collect());
    let matrix = compute_distance_matrix(&build_input(&points, DistanceKind::Manhattan));
    let order = rand::seq::index::sample(&mut random, 30, 30).into_vec();
    let permuted = Matrix::from_fn(30, 30, |a, b| matrix[(order[a], order[b])]);
    let method = Fdca {
        k: Some(4),
        ..Fdca::default()
    };
    let [original, permuted] = [matrix, permuted].map(|matrix| {
        let input = build_input(&matrix, DistanceKind::Precomputed);
        method.fit(&input, Seed(0)).unwrap().labels
    });
    let expected: Vec<_> = order.iter().map(|&row| original[row]).collect();
    assert_eq!(permuted, expected);
}

#[test]
fn an_invalid_matrix_is_rejected_with_its_cell() {
    const NAN: f64 = f64::NAN;
    for (rows, expected) in [
        (&[[0.0, 1.0]][..], "1 row and 2 columns"),
        (
            &[[0.0, 1.0], [2.0, 0.0]],
            "row 2, column 1 is 2.0 and row 1, column 2 is 1.0",
        ),
        (
            &[[0.0, -1.0], [-1.0, 0.0]],
            "non-negative, but row 2, column 1",
        ),
        (&[[1.0, 0.5], [0.5, 1.0]], "diagonal, but row 1, column 1"),
        (&[[NAN, NAN], [1.0, 0.0]], "row 1, column 1 is missing"),
        (&[[0.0, 1e40], [1e40, 0.0]], "above 1e30"),
        (&[[0.0, 1e-60], [1e-60, 0.0]], "minimum of 1e-30"),
    ] {
        let input = build_input(&Matrix::from_rows(rows), DistanceKind::Precomputed);
        let error = Fdca::default().fit(&input, Seed(0)).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn rounding_errors_of_a_matrix_are_removed() {
    let rows = [[1e-8, 0.5, -1e-9], [0.500_002, 0.0, 0.5], [-1e-9, 0.5, 0.0]];
    let input = build_input(&Matrix::from_rows(&rows), DistanceKind::Precomputed);
    let distances = compute_distance_matrix(&input);
    assert_eq!([distances[(0, 0)], distances[(0, 2)]], [0.0; 2]);
    assert_eq!(distances[(0, 1)], distances[(1, 0)]);
    assert_close(distances[(0, 1)], 0.500_001, 1e-7);
}
