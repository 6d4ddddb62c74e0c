use rand::RngExt;

use super::*;
use crate::distance::{Minkowski, find_neighbours};
use crate::method::Seed;
use crate::simd::list_simd_levels;

/// Generates points on a curved three-dimensional manifold.
fn generate_manifold(row_count: usize, dims: usize) -> Matrix {
    let mut random = Seed(0).random("points");
    let latent = Matrix::from_fn(row_count, 3, |_, _| random.random());
    let axes = Matrix::from_fn(dims, 3, |_, _| random.random_range(-3.0..3.0));
    Matrix::from_fn(row_count, dims, |row, dim| {
        libm::sin(crate::linalg::dot(latent.row(row), axes.row(dim)))
    })
}

fn search_with(points: &Matrix, norm: Norm, candidate_count: usize, arch: Arch) -> Neighbours {
    let points = Conversion::fit(points, identity).convert_points(points, identity);
    InvertedFile::new(&points.into(), norm, candidate_count, arch).find_neighbours(5)
}

#[test]
fn queries_match_a_linear_scan() {
    let points = generate_manifold(520, 6);
    let [indexed, queries] =
        [0..500, 500..520].map(|rows| points.select_rows(&Vec::from_iter(rows)));
    for norm in [Norm::L1, Norm::L2] {
        let actual = NeighbourIndex::new(&indexed, norm).search(&queries, 4);
        for (row, query) in queries.iter_rows().enumerate() {
            let distances = norm.compute_distances(&indexed, query);
            let mut expected = Vec::from_iter(0..500);
            expected.sort_by_key(|&other| distances[other as usize].to_bits());
            assert_eq!(actual.indices(row), &expected[..4]);
            assert!((actual.distances(row)[0] - distances[expected[0] as usize]).abs() < 1e-5);
        }
    }
}

#[test]
fn l1_bounds_exclude_no_neighbour_of_heavy_tailed_points() {
    let mut random = Seed(0).random("points");
    let points = Matrix::from_fn(200, 21, |_, _| {
        f64::from(4000 / random.random_range(1..300))
    });
    let expected = find_neighbours(&Minkowski::new(&points, Norm::L1), 5).indices;
    for arch in list_simd_levels() {
        assert_eq!(search_with(&points, Norm::L1, 200, arch).indices, expected);
    }
}

#[test]
fn a_remote_row_does_not_change_the_other_rows_neighbours() {
    let mut points = generate_manifold(61, 4);
    let others = points.select_rows(&Vec::from_iter(0..60));
    let expected = find_approximate_neighbours(&others, Norm::L2, 3).indices;
    points.row_mut(60).fill(1e300);
    let actual = find_approximate_neighbours(&points, Norm::L2, 3);
    assert_eq!(actual.indices[..180], expected);
    assert!(actual.indices(60).iter().all(|&other| other < 60));
}

#[test]
fn small_inputs_match_the_exact_search_including_ties() {
    let mut random = Seed(0).random("points");
    let points = Matrix::from_fn(401, 7, |_, _| f64::from(random.random_range(0..4)));
    for norm in [Norm::L1, Norm::L2] {
        let expected = find_neighbours(&Minkowski::new(&points, norm), 9);
        assert_eq!(find_approximate_neighbours(&points, norm, 9), expected);
    }
}

#[test]
fn recall_exceeds_97_percent_with_a_fifth_of_the_comparisons() {
    let points = generate_manifold(2000, 12);
    for norm in [Norm::L1, Norm::L2] {
        let exact = find_neighbours(&Minkowski::new(&points, norm), 5);
        let approximate = search_with(&points, norm, 400, Arch::new());
        let count_matches = |row: usize| {
            let is_exact = |other: &&u32| exact.indices(row).contains(other);
            approximate.indices(row).iter().filter(is_exact).count()
        };
        let match_count: usize = (0..2000).map(count_matches).sum();
        assert!(match_count > 9700, "{match_count} of 10000 for {norm:?}");
    }
}

#[test]
fn results_do_not_depend_on_threads_or_simd_level() {
    let points = generate_manifold(700, 9);
    for norm in [Norm::L1, Norm::L2] {
        let expected = search_with(&points, norm, 150, Arch::new());
        for (arch, thread_count) in list_simd_levels().into_iter().zip([3, 1, 2]) {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count);
            let search = || search_with(&points, norm, 150, arch);
            assert_eq!(pool.build().unwrap().install(search), expected);
        }
    }
}

#[test]
fn neighbours_do_not_depend_on_the_unit_or_the_origin() {
    let points = generate_manifold(60, 4);
    let expected = find_approximate_neighbours(&points, Norm::L2, 3).indices;
    for (scale, offset) in [(1e-200, 0.0), (1e308, 0.0), (1.0, 1e9)] {
        let moved = Matrix::from_fn(60, 4, |row, dim| points[(row, dim)] * scale + offset);
        assert_eq!(
            find_approximate_neighbours(&moved, Norm::L2, 3).indices,
            expected
        );
    }
}

#[test]
fn identical_points_have_full_lists_without_themselves() {
    let neighbours = search_with(&Matrix::zeros(900, 2), Norm::L1, 40, Arch::new());
    for row in 0..900 {
        assert_eq!(neighbours.distances(row), [0.0; 5]);
        assert!(!neighbours.indices(row).contains(&(row as u32)));
    }
}

#[test]
fn degenerate_shapes_give_all_other_rows() {
    for (row_count, dims, expected_length) in [(0, 3, 0), (1, 3, 0), (3, 0, 6)] {
        let neighbours = find_approximate_neighbours(&Matrix::zeros(row_count, dims), Norm::L2, 5);
        assert_eq!(neighbours.indices.len(), expected_length);
    }
}
