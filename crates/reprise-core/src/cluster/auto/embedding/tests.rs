use rand::RngExt;
use rand_distr::StandardNormal;

use super::hierarchy::{Linkage, MicroClusters, cut_hierarchy};
use super::quality::{compute_modularity, compute_silhouette};
use super::*;
use crate::cluster::auto::Auto;
use crate::cluster::{Clusterer, DistanceKind, Input};
use crate::matrix::Matrix;
use crate::partition::renumber_labels;
use crate::table::{Levels, Values};

const COLUMN_COUNT: usize = 48;

fn generate_gaussian(row_count: usize, stage: &str) -> Matrix {
    let mut random = Seed(0).random(stage);
    Matrix::from_fn(row_count, COLUMN_COUNT, |_, _| {
        random.sample(StandardNormal)
    })
}

/// Generates well-separated Gaussian blobs of the given `sizes`, and their labels.
fn generate_blobs(sizes: &[usize]) -> (Matrix, Vec<u32>) {
    let labels = (0..)
        .zip(sizes)
        .flat_map(|(label, &size)| std::iter::repeat_n(label, size));
    let labels: Vec<u32> = labels.collect();
    let centres = generate_gaussian(sizes.len(), "centres");
    let noise = generate_gaussian(labels.len(), "noise");
    let points = Matrix::from_fn(labels.len(), COLUMN_COUNT, |row, column| {
        3.0 * centres[(labels[row] as usize, column)] + noise[(row, column)]
    });
    (points, labels)
}

fn find_labels(table: &Table, k: Option<usize>) -> Option<Vec<u32>> {
    let clusters = find_clusters(table, k, Seed(0)).unwrap();
    clusters.map(|clusters| renumber_labels(&clusters.labels))
}

#[test]
fn separated_blobs_are_exact_with_and_without_k() {
    for sizes in [
        &[10; 22][..],
        &[3; 10],
        &[8; 61],
        &[60, 40, 30, 25, 20, 20, 15, 15, 12, 12, 10, 10, 8, 6],
    ] {
        let (points, expected) = generate_blobs(sizes);
        for k in [None, Some(sizes.len())] {
            let actual = find_labels(&Table::from_matrix(&points), k);
            assert_eq!(actual.as_ref(), Some(&expected), "k = {k:?}");
        }
    }
}

#[test]
fn a_single_cloud_is_left_to_the_other_strategies() {
    let gaussian = generate_gaussian(240, "noise");
    let clouds: [&dyn Fn(usize, usize) -> f64; 4] = [
        &|row, column| gaussian[(row, column)],
        &|row, column| libm::erf(gaussian[(row, column)] / 2.0_f64.sqrt()),
        &|row, column| gaussian[(row, column)].exp(),
        &|row, column| gaussian[(row, 0)] + 0.002 * gaussian[(row, column)],
    ];
    for (index, cloud) in clouds.into_iter().enumerate() {
        let table = Table::from_matrix(&Matrix::from_fn(240, COLUMN_COUNT, cloud));
        assert_eq!(find_labels(&table, None), None, "cloud {index}");
    }
}

#[test]
fn a_small_correlated_cloud_is_left_to_the_other_strategies() {
    let mixing = generate_gaussian(COLUMN_COUNT, "mixing");
    for row_count in [10, 20, 50, 120] {
        for draw in 0..3 {
            let factors = generate_gaussian(row_count, &format!("factors {draw}"));
            let points = Matrix::from_fn(row_count, COLUMN_COUNT, |row, column| {
                let terms = factors.row(row).iter().zip(mixing.row(column)).zip(1..);
                terms
                    .map(|((x, y), rank)| x * y / f64::from(rank).sqrt())
                    .sum()
            });
            let actual = find_labels(&Table::from_matrix(&points), None);
            assert_eq!(actual, None, "{row_count} rows, draw {draw}");
        }
    }
}

#[test]
fn the_modularity_of_two_bridged_triangles_is_five_fourteenths() {
    let links = Matrix::from_fn(6, 6, |a, b| {
        f64::from(a != b && (a / 3 == b / 3 || a * b == 6))
    });
    let actual = compute_modularity(&links, &[0, 0, 0, 1, 1, 1]);
    assert!((actual - 5.0 / 14.0).abs() < 1e-12);
}

#[test]
fn units_duplicates_a_category_and_missing_cells_do_not_change_the_clusters() {
    let (points, labels) = generate_blobs(&[15; 14]);
    let build_column = |column: usize| {
        let get_value = |row: usize| match (row % 210 + column) % 97 {
            0 => f64::NAN,
            _ => points[(row % 210, column)] * 10.0_f64.powi(column as i32 - 20),
        };
        Values::Numeric((0..420).map(get_value).collect())
    };
    let category = Values::Categorical(Levels::from_codes(&[0, 1, 2].repeat(140)));
    let table = Table::from_unnamed_columns((0..COLUMN_COUNT).map(build_column).chain([category]));
    assert_eq!(find_labels(&table, None), Some(labels.repeat(2)));
}

#[test]
fn auto_routes_a_wide_table_here_with_the_same_result_at_any_thread_count() {
    let (points, expected) = generate_blobs(&[10; 22]);
    let fit_with_threads = |thread_count| {
        let input = Input::from_table(Table::from_matrix(&points), DistanceKind::Mixed);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count);
        pool.build()
            .unwrap()
            .install(|| Auto::default().fit(&input, Seed(0)).unwrap())
    };
    let clustering = fit_with_threads(1);
    let labels: Vec<u32> = clustering.labels.iter().flatten().copied().collect();
    assert_eq!(renumber_labels(&labels), expected);
    assert_eq!(fit_with_threads(3), clustering);
}

#[test]
fn hierarchies_match_a_search_over_all_pairs_of_centroids() {
    let points = generate_gaussian(40, "noise");
    let labels: Vec<u32> = (0..40).map(|row| row.min(39 - row) % 15).collect();
    for linkage in [Linkage::Ward, Linkage::Intermediate] {
        let merges = MicroClusters::new(&points, &labels, 15).build_hierarchy(linkage);
        for (step, &[a, b]) in merges.iter().enumerate() {
            let clusters = cut_hierarchy(&merges, 15 - step);
            let compute_cost = |a: u32, b: u32| {
                let [a, b] = [a, b].map(|cluster| {
                    let rows = (0..40).filter(|&row| clusters[labels[row] as usize] == cluster);
                    points.select_rows(&rows.collect::<Vec<_>>())
                });
                let compute_mean =
                    |x: &Matrix, column| x.column(column).sum::<f64>() / x.rows() as f64;
                let squared_distance: f64 = (0..COLUMN_COUNT)
                    .map(|column| (compute_mean(&a, column) - compute_mean(&b, column)).powi(2))
                    .sum();
                let weight = (a.rows() * b.rows()) as f64 / (a.rows() + b.rows()) as f64;
                match linkage {
                    Linkage::Ward => squared_distance * weight,
                    Linkage::Intermediate => squared_distance * weight.sqrt(),
                }
            };
            let actual = compute_cost(clusters[a], clusters[b]);
            for (&x, &y) in clusters
                .iter()
                .flat_map(|x| clusters.iter().map(move |y| (x, y)))
            {
                assert!(x >= y || actual <= compute_cost(x, y) + 1e-9);
            }
        }
    }
}

#[test]
fn silhouettes_of_single_points_match_the_definition() {
    let points = Matrix::from_rows(&[[0.0], [1.0], [5.0], [7.0]]);
    let groups = MicroClusters::new(&points, &[0, 1, 2, 3], 4);
    let distances = groups.compute_dissimilarities(f64::sqrt);
    let actual = [[0, 0, 1, 2], [0, 0, 1, 1]]
        .map(|clusters| compute_silhouette(&distances, &groups.sizes, &clusters));
    let expected = [
        (4.0 / 5.0 + 3.0 / 4.0) / 4.0,
        (5.0 / 6.0 + 4.0 / 5.0 + 2.5 / 4.5 + 4.5 / 6.5) / 4.0,
    ];
    assert!((0..2).all(|level| (actual[level] - expected[level]).abs() < 1e-12));
}
