use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::StandardNormal;

use super::*;
use crate::cluster::DistanceKind;
use crate::distance::tests::build_tied_table;
use crate::distance::{Dense, Distance};
use crate::matrix::Matrix;
use crate::table::{Table, Values};

const CENTRE_RULES: [Centres; 3] = [Centres::Prominence, Centres::Residual, Centres::Rank];

fn fit_table(method: &Fdca, table: Table) -> Result<Clustering, MethodError> {
    method.fit(&Input::from_table(table, DistanceKind::Mixed), Seed(0))
}

fn build_column(numbers: &[f64]) -> Table {
    Table::from_unnamed_columns([Values::Numeric(numbers.to_vec())])
}

/// The method as the paper words it, on every pair of rows, for a given `k` and `dc`.
fn fit_brute_force(method: &Fdca, distances: &Dense) -> Clustering {
    let (rows, dc) = (distances.rows(), method.dc.unwrap() as f32);
    let distance_value = |row: usize, other: usize| distances.row(row)[other];
    let iter_neighbours = |row: usize| {
        (0..rows).filter(move |&other| other != row && distance_value(row, other) < dc)
    };
    let rho: Vec<f64> = (0..rows)
        .map(|row| iter_neighbours(row).count() as f64)
        .collect();
    let mut order: Vec<usize> = (0..rows).collect();
    order.sort_by(|&a, &b| rho[b].total_cmp(&rho[a]));
    let parent = |rank: usize| {
        let denser = order[..rank].iter().copied();
        denser.min_by_key(|&other| distance_value(order[rank], other).to_bits())
    };
    let mut delta = vec![0.0; rows];
    for (rank, &row) in order.iter().enumerate() {
        let farthest = distances.row(row).iter().copied().fold(0.0, f32::max);
        delta[row] = f64::from(parent(rank).map_or(farthest, |parent| distance_value(row, parent)));
    }
    let mut best = order.clone();
    best.sort_by(|&a, &b| (rho[b] * delta[b]).total_cmp(&(rho[a] * delta[a])));
    let mut centres = order.clone();
    centres.retain(|row| best[..method.k.unwrap()].contains(row));
    let mut labels = vec![0; rows];
    for (rank, &row) in order.iter().enumerate() {
        let own_label = centres.iter().position(|&centre| centre == row);
        labels[row] = own_label.unwrap_or_else(|| labels[parent(rank).unwrap()]);
    }
    let on_border = |row| iter_neighbours(row).any(|other| labels[other] != labels[row]);
    let on_border: Vec<bool> = (0..rows).map(on_border).collect();
    let is_retained = |row: usize| {
        let border = (0..rows).filter(|&index| on_border[index] && labels[index] == labels[row]);
        let border: Vec<f64> = border.map(|index| rho[index]).collect();
        let min_density = match method.noise {
            Noise::None => 0.0,
            Noise::Border => border.iter().copied().fold(0.0, f64::max),
            Noise::BorderMean => border.iter().sum::<f64>() / border.len().max(1) as f64,
        };
        let limit = method.filter_radius.unwrap_or(f64::INFINITY) as f32;
        rho[row] >= min_density && distance_value(row, centres[labels[row]]) <= limit
    };
    let retained = (0..rows).map(|row| is_retained(row).then_some(labels[row] as u32));
    let mut clustering = Clustering::from_labels(retained);
    clustering.per_row = [("rho".into(), rho), ("delta".into(), delta)].into();
    if clustering.labels.contains(&None) {
        let assigned = labels.iter().map(|&label| label as f64).collect();
        clustering.per_row.insert("assigned".into(), assigned);
    }
    clustering.centres = centres;
    clustering.with_value("dc", method.dc.unwrap())
}

#[test]
fn labels_match_brute_force_with_ties_duplicates_and_missing_values() {
    for (seed, missing_rate) in [(0, 0.0), (1, 0.0), (2, 0.1)] {
        let table = build_tied_table(130, missing_rate, seed);
        let table = table.select_rows(&table.find_nonempty_rows());
        let input = Input::from_table(table, DistanceKind::Mixed);
        let distances = Dense::from_distance(&*input.distance().unwrap()).unwrap();
        for (dc, noise, filter_radius) in [
            (0.1, Noise::None, None),
            (0.125, Noise::Border, None),
            (0.2, Noise::BorderMean, None),
            (0.25, Noise::None, Some(0.25)),
        ] {
            let method = Fdca {
                k: Some(4),
                dc: Some(dc),
                noise,
                filter_radius,
                ties: Ties::RowOrder,
                ..Fdca::default()
            };
            let actual = method.fit(&input, Seed(0)).unwrap();
            assert_eq!(actual, fit_brute_force(&method, &distances));
        }
    }
}

#[test]
fn a_prepared_sweep_gives_what_each_setting_gives_alone() {
    let setting = |kernel, percent| Fdca {
        kernel,
        dc_percent: Some(percent),
        ..Fdca::default()
    };
    let kernels = [Kernel::Count, Kernel::Gaussian];
    let sweep = kernels.map(|kernel| [1.0, 4.0, 15.0].map(|percent| setting(kernel, percent)));
    let table = build_tied_table(100, 0.1, 3);
    let input = Input::from_table(table.clone(), DistanceKind::Mixed);
    let (_, sorted_rows) = crate::cluster::method::select_input(&Fdca::default(), &input).unwrap();
    Fdca::prepare(sweep.as_flattened(), &sorted_rows.unwrap().input).unwrap();
    for method in sweep.as_flattened() {
        assert_eq!(
            method.fit(&input, Seed(0)),
            fit_table(method, table.clone())
        );
    }
}

#[test]
fn the_smallest_tables_get_one_cluster_and_blank_rows_none() {
    for centres in CENTRE_RULES {
        let method = Fdca {
            centres,
            ..Fdca::default()
        };
        let labels = |numbers: &[f64]| fit_table(&method, build_column(numbers)).unwrap().labels;
        assert!(fit_table(&method, build_column(&[f64::NAN])).is_err());
        assert_eq!(labels(&[1.0]), [Some(0)]);
        assert_eq!(labels(&[1.0, 2.0]), [Some(0); 2]);
        assert_eq!(labels(&[-3.0; 50]), [Some(0); 50]);
        assert_eq!(labels(&[1.0, f64::NAN, 1.0]), [Some(0), None, Some(0)]);
    }
}

/// Generates unit Gaussians around `centres`; row i belongs to centre i mod their count.
fn generate_blobs(row_count: usize, centres: &Matrix, seed: u64) -> Table {
    let mut random = Seed(seed).random("blobs");
    Table::from_matrix(&Matrix::from_fn(
        row_count,
        centres.columns(),
        |row, axis| random.sample::<f64, _>(StandardNormal) + centres[(row % centres.rows(), axis)],
    ))
}

#[track_caller]
fn assert_recovers_blobs(method: &Fdca, row_count: usize, centres: &Matrix) {
    let actual = fit_table(method, generate_blobs(row_count, centres, 0)).unwrap();
    assert_eq!(actual.count_clusters(), centres.rows(), "{method:?}");
    let has_label_of_blob = |row: usize| actual.labels[row] == actual.labels[row % centres.rows()];
    assert!((0..row_count).all(has_label_of_blob), "{method:?}");
}

#[test]
fn every_reading_recovers_four_blobs() {
    let square = Matrix::from_fn(4, 2, |corner, axis| 12.0 * (corner >> axis & 1) as f64);
    for centres in CENTRE_RULES {
        assert_recovers_blobs(
            &Fdca {
                centres,
                ..Fdca::default()
            },
            400,
            &square,
        );
    }
}

#[test]
fn the_default_recovers_many_blobs_and_high_dimensional_blobs() {
    let grid = Matrix::from_fn(20, 2, |blob, axis| 12.0 * [blob % 5, blob / 5][axis] as f64);
    assert_recovers_blobs(&Fdca::default(), 800, &grid);
    let mut random = Seed(0).random("centres");
    let centres = Matrix::from_fn(10, 128, |_, _| random.random_range(-1.7..1.7));
    assert_recovers_blobs(&Fdca::default(), 400, &centres);
}

#[test]
fn prominent_peaks_match_a_test_of_all_pairs() {
    let centres = Matrix::from_rows(&[[0.0, 0.0], [3.5, 0.0], [0.0, 6.0]]);
    let input = Input::from_table(generate_blobs(300, &centres, 1), DistanceKind::Euclidean);
    let tree = input.tree().unwrap();
    let mut removed_count = 0;
    for dc in [0.35, 0.4, 0.45, 0.5, 0.6, 0.9] {
        let graph = Kernel::Count.build_graph(&input, dc, &[dc]).unwrap();
        let get_limit =
            |rank: usize| graph.points[rank].rho - (graph.points[rank].rho + 1.0).sqrt();
        let candidates = prominence::select_prominent_peaks(&tree, &graph, 2.0, 0.0);
        let mut expected = candidates.clone();
        for _ in &candidates {
            let labels = graph.assign_labels(&tree, &expected);
            let is_prominent = |&centre: &usize| {
                let dense_points = graph
                    .points
                    .iter()
                    .filter(|point| point.rho > get_limit(centre));
                let slots = dense_points.map(|point| point.slot as usize);
                let label = labels[graph.points[centre].slot as usize];
                !slots
                    .clone()
                    .filter(|&slot| labels[slot] == label)
                    .any(|slot| {
                        let mut others = slots.clone();
                        others.any(|other| labels[other] < label && tree.between(slot, other) < dc)
                    })
            };
            expected.retain(is_prominent);
        }
        assert_eq!(
            prominence::select_prominent_peaks(&tree, &graph, 2.0, 1.0),
            expected
        );
        removed_count += candidates.len() - expected.len();
    }
    assert!(removed_count > 0);
}

#[test]
fn the_order_of_rows_and_columns_does_not_change_the_partition() {
    for seed in 0..6 {
        let table = build_tied_table(120, [0.0, 0.1][seed as usize % 2], seed);
        let mut random = Seed(seed).random("order");
        let mut rows: Vec<usize> = (0..table.rows()).collect();
        rows.shuffle(&mut random);
        let mut columns = table.select_rows(&rows).columns().to_vec();
        columns.shuffle(&mut random);
        for (k, centres) in [(Some(4), Centres::Rank)]
            .into_iter()
            .chain(CENTRE_RULES.map(|rule| (None, rule)))
        {
            let method = Fdca {
                k,
                centres,
                ..Fdca::default()
            };
            let labels = fit_table(&method, table.clone()).unwrap().labels;
            let expected: Vec<_> = rows.iter().map(|&row| labels[row]).collect();
            assert_eq!(
                fit_table(&method, Table::new(columns.clone()))
                    .unwrap()
                    .labels,
                expected
            );
        }
    }
}

#[test]
fn groups_of_duplicates_are_clusters() {
    let actual = fit_table(&Fdca::default(), build_column(&[0.0, 1.0].repeat(30))).unwrap();
    assert_eq!(actual.labels, [Some(0), Some(1)].repeat(30));
}

#[test]
fn k_may_reach_the_number_of_distinct_rows_and_no_more() {
    let with_k = |k| {
        let method = Fdca {
            k: Some(k),
            ..Fdca::default()
        };
        fit_table(&method, build_column(&[1.0, 1.0, 5.0, 9.0, f64::NAN]))
    };
    assert_eq!(with_k(3).unwrap().count_clusters(), 3);
    assert!(
        with_k(4)
            .unwrap_err()
            .to_string()
            .contains("only 3 distinct rows")
    );
}
