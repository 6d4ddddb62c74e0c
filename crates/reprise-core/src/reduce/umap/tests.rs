use rand::RngExt;

use super::*;
use crate::distance::find_approximate_neighbours;
use crate::reduce::{Projection, pca};
use crate::simd::list_simd_levels;

const PLANAR: Umap = Umap {
    dims: 2,
    neighbours: 10,
};

/// Generates 12 Gaussian-like blobs at the corners of a simplex, which no plane separates. Row `i`
/// is in blob `i % 12`.
fn generate_blobs(row_count: usize, seed: u64) -> Matrix {
    let mut random = Seed(seed).random("points");
    Matrix::from_fn(row_count, 12, |row, dim| {
        4.0 * f64::from(row % 12 == dim) + random.random::<f64>() + random.random::<f64>()
    })
}

/// Lists the rows of `points` by increasing distance from `point`.
fn rank_rows(points: &Matrix, point: &[f64]) -> Vec<usize> {
    let compute_distance = |&row: &usize| -> f64 {
        let pairs = points.row(row).iter().zip(point);
        pairs.map(|(a, b)| (a - b).powi(2)).sum()
    };
    let mut rows: Vec<usize> = (0..points.rows()).collect();
    rows.sort_by_cached_key(|row| compute_distance(row).to_bits());
    rows
}

/// Computes Venna and Kaski's trustworthiness from its definition.
fn compute_trustworthiness(points: &Matrix, embedded: &Matrix, k: usize) -> f64 {
    let (row_count, mut penalty) = (points.rows(), 0);
    for row in 0..row_count {
        let original = rank_rows(points, points.row(row));
        for other in &rank_rows(embedded, embedded.row(row))[1..=k] {
            let rank = original.iter().position(|candidate| candidate == other);
            penalty += rank.unwrap().saturating_sub(k);
        }
    }
    1.0 - 2.0 * penalty as f64 / (row_count * k * (2 * row_count - 3 * k - 1)) as f64
}

#[test]
fn a_rolled_sheet_is_more_trustworthy_than_under_pca() {
    let mut random = Seed(0).random("points");
    let generate_point = |_| {
        let angle: f64 = random.random_range(4.7..14.1);
        [
            angle * angle.cos(),
            random.random_range(0.0..21.0),
            angle * angle.sin(),
        ]
    };
    let points = Matrix::from_rows(&(0..400).map(generate_point).collect::<Vec<_>>());
    let embedded = PLANAR.fit(&points, Seed(0)).unwrap().coordinates;
    let actual = compute_trustworthiness(&points, &embedded, 5);
    let linear = compute_trustworthiness(&points, &pca(&points, 2).unwrap(), 5);
    assert!(actual > 0.98 && actual > linear, "{actual}, PCA {linear}");
}

#[test]
fn training_points_and_new_points_stay_in_their_blobs() {
    let points = generate_blobs(180, 0);
    let Embedding {
        coordinates,
        projection,
    } = PLANAR.fit(&points, Seed(0)).unwrap();
    assert_eq!(projection.project(&points), coordinates);
    for embedded in [&coordinates, &projection.project(&generate_blobs(60, 1))] {
        for (row, point) in embedded.iter_rows().enumerate() {
            let nearest = &rank_rows(&coordinates, point)[..5];
            assert!(nearest.iter().all(|other| other % 12 == row % 12), "{row}");
        }
    }
}

#[test]
fn a_deserialised_projection_gives_the_same_coordinates_in_any_batch() {
    let fitted = PLANAR
        .fit_projection(generate_blobs(60, 0), Seed(0))
        .unwrap();
    let bytes = postcard::to_vec(&fitted).unwrap();
    let restored: UmapProjection = postcard::from_bytes(&bytes).unwrap();
    let mut points = generate_blobs(500, 1);
    points.row_mut(3).fill(f64::MAX);
    let expected = fitted.project(&points);
    assert!(expected.values().iter().all(|x| x.is_finite()));
    let rows = [499, 3, 0];
    assert_eq!(
        restored.project(&points.select_rows(&rows)),
        expected.select_rows(&rows)
    );
}

#[test]
fn the_layout_depends_on_the_seed_and_not_on_threads_or_simd_level() {
    let neighbours = find_approximate_neighbours(&generate_blobs(270, 0), Norm::L2, 4);
    let graph = build_fuzzy_graph(&neighbours, 270, 4);
    let expected = layout::compute_layout(&graph, 2, Seed(0), Arch::new());
    for (arch, thread_count) in list_simd_levels().into_iter().zip([3, 1]) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count);
        let compute = || layout::compute_layout(&graph, 2, Seed(0), arch);
        assert_eq!(pool.build().unwrap().install(compute), expected);
    }
    assert_ne!(
        layout::compute_layout(&graph, 2, Seed(1), Arch::new()),
        expected
    );
}

#[test]
fn memberships_decay_exponentially_and_sum_to_the_logarithm_of_the_size() {
    let memberships = compute_memberships(&[2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]);
    assert!((memberships.iter().sum::<f64>() - 3.0).abs() < 2e-3);
    for (rank, membership) in (0..).zip(&memberships) {
        assert!((membership - memberships[1].powi(rank)).abs() < 1e-12);
    }
}

#[test]
fn the_approximate_power_is_within_one_percent() {
    for base in (-700..1400).map(|step| 1.01_f32.powi(step)) {
        let ratio = layout::approximate_power(base, 0.79) / base.powf(0.79);
        assert!((ratio - 1.0).abs() < 0.01, "{base}: {ratio}");
    }
}

#[test]
fn few_or_identical_points_get_finite_coordinates() {
    for row_count in [0, 1, 2, 3, 20] {
        for points in [Matrix::zeros(row_count, 3), generate_blobs(row_count, 0)] {
            let coordinates = PLANAR.fit(&points, Seed(0)).unwrap().coordinates;
            assert_eq!(coordinates.rows(), row_count);
            assert!(coordinates.values().iter().all(|x| x.is_finite()));
        }
    }
    assert!(
        Umap { dims: 0, ..PLANAR }
            .fit(&generate_blobs(5, 0), Seed(0))
            .is_err()
    );
}
