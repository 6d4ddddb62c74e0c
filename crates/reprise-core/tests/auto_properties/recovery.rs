//! Structure that must be found, and data in which none must be.

use super::*;

fn draw_noise_column(row_count: usize, random: &mut Random) -> Values {
    Values::Numeric((0..row_count).map(|_| draw_normal(random)).collect())
}

#[test]
fn a_noise_column_hides_no_groups() {
    for (row_count, column_count, k, draw_count) in [
        (60, 1, 2, 10),
        (60, 2, 3, 10),
        (60, 4, 3, 10),
        (6_000, 2, 3, 1),
    ] {
        assert_recovers(draw_count, |random| {
            let (table, classes) = draw_blobs(row_count, column_count, k, 8.0, random);
            (
                append_columns(&table, [draw_noise_column(row_count, random)]),
                classes,
            )
        });
    }
}

#[test]
fn an_unrelated_category_hides_no_groups() {
    for (row_count, column_count, draw_count) in [(60, 2, 10), (60, 4, 10), (6_000, 2, 1)] {
        assert_recovers(draw_count, |random| {
            let (table, classes) = draw_blobs(row_count, column_count, 3, 8.0, random);
            let category = build_categorical(&draw_codes(row_count, 4, random));
            (append_columns(&table, [category]), classes)
        });
    }
}

#[test]
fn groups_along_a_common_factor_are_found() {
    assert_recovers(2, |random| {
        let classes: Vec<u32> = (0..90).map(|row| row % 3).collect();
        let levels: Vec<f64> = classes
            .iter()
            .map(|&class| 8.0 * f64::from(class) + draw_normal(random))
            .collect();
        let points = Matrix::from_fn(90, 30, |row, year| {
            levels[row] + 0.1 * (year as f64 + draw_normal(random))
        });
        (Table::from_matrix(&points), classes)
    });
}

#[test]
fn groups_across_a_common_factor_are_found() {
    assert_recovers(3, |random| {
        let classes: Vec<u32> = (0..150).map(|row| row % 2).collect();
        let sizes: Vec<f64> = (0..150).map(|_| 10.0 * draw_normal(random)).collect();
        let points = Matrix::from_fn(150, 8, |row, axis| {
            sizes[row] + 6.0 * f64::from(classes[row] == axis as u32 % 2) + draw_normal(random)
        });
        (Table::from_matrix(&points), classes)
    });
}

#[test]
fn k_exceeds_the_square_root_of_the_row_count_and_sixty() {
    for (row_count, column_count, k) in [(200, 6, 25), (420, 5, 70), (700, 2, 70)] {
        let table = draw_blobs(row_count, column_count, k, 15.0, &mut create_random(0)).0;
        assert_eq!(fit_auto(&table, None, 0).count_clusters(), k);
    }
}

#[test]
fn a_far_group_of_eight_rows_among_thirty_thousand_is_found() {
    let random = &mut create_random(0);
    let classes: Vec<u32> = (0..30_000).map(|row| u32::from(row < 8)).collect();
    let points = Matrix::from_fn(30_000, 4, |row, _| {
        12.0 * f64::from(classes[row]) + draw_normal(random)
    });
    assert_eq!(
        compute_ari(&find_labels(&Table::from_matrix(&points)), &classes),
        1.0
    );
}

#[test]
fn a_far_group_takes_one_of_k_clusters_only_if_one_is_spare() {
    let random = &mut create_random(0);
    let classes: Vec<u32> = (0..400)
        .map(|row| if row < 6 { 2 } else { row % 2 })
        .collect();
    let points = Matrix::from_fn(400, 4, |row, _| {
        [0.0, 6.0, 30.0][classes[row] as usize] + draw_normal(random)
    });
    for (k, min_ari) in [(None, 1.0), (Some(3), 1.0), (Some(2), 0.9)] {
        let clustering = fit_auto(&Table::from_matrix(&points), k, 0);
        assert_eq!(clustering.count_clusters(), k.unwrap_or(3));
        assert!(
            Contingency::new(&clustering.labels, &classes)
                .ari()
                .unwrap()
                >= min_ari
        );
    }
}

#[test]
fn two_close_values_of_k_are_both_named() {
    // Two pairs of blobs: as the blobs of a pair move apart, k changes from 2 to 4.
    let list_notes = |distance: f64| {
        let random = &mut create_random(0);
        let points = Matrix::from_fn(120, 4, |row, axis| {
            let offset = if axis < 2 {
                12.0 * (row % 2) as f64
            } else {
                0.0
            };
            offset + distance * (row / 60) as f64 * [1.0, -1.0][axis % 2] + draw_normal(random)
        });
        fit_auto(&Table::from_matrix(&points), None, 0)
            .details
            .notes
    };
    let notes: Vec<String> = (4..24)
        .flat_map(|step| list_notes(f64::from(step) / 8.0))
        .collect();
    let names_both =
        |note: &String| note.contains("almost as well") && note.contains('2') && note.contains('4');
    assert!(notes.iter().any(names_both), "{notes:?}");
    assert_eq!(list_notes(8.0), [""; 0]);
}

#[test]
fn a_uniform_or_gaussian_cloud_is_one_cluster() {
    let mut split_counts = [0; 3];
    for (family, split_count) in split_counts.iter_mut().enumerate() {
        for seed in 0..60 {
            let random = &mut create_random(seed);
            let (row_count, column_count) = (
                [30, 60, 120][seed as usize % 3],
                [1, 2, 3, 5, 8][seed as usize % 5],
            );
            let factors: Vec<f64> = (0..row_count).map(|_| draw_normal(random)).collect();
            let points = Matrix::from_fn(row_count, column_count, |row, _| match family {
                0 => random.random(),
                1 => draw_normal(random),
                _ => draw_normal(random) + 2.0 * factors[row],
            });
            *split_count +=
                usize::from(fit_auto(&Table::from_matrix(&points), None, 0).count_clusters() > 1);
        }
    }
    assert!(
        split_counts.iter().sum::<usize>() <= 9,
        "clouds split, of 60 each: {split_counts:?}"
    );
}

#[test]
fn a_wide_cluster_beside_narrow_ones_is_not_split() {
    // The mean and deviation of age, income and spending; the first cluster has half of the rows.
    let clusters = [
        [(43.0, 15.0), (55.0, 8.0), (50.0, 6.0)],
        [(33.0, 4.0), (86.0, 10.0), (82.0, 8.0)],
        [(41.0, 11.0), (88.0, 10.0), (17.0, 8.0)],
        [(45.0, 13.0), (26.0, 7.0), (21.0, 8.0)],
        [(25.0, 5.0), (26.0, 7.0), (79.0, 8.0)],
    ];
    assert_recovers(3, |random| {
        let classes: Vec<u32> = (0..200_u32)
            .map(|row| (row % 8).saturating_sub(3))
            .collect();
        let points = Matrix::from_fn(200, 3, |row, axis| {
            let (mean, deviation) = clusters[classes[row] as usize][axis];
            mean + deviation * draw_normal(random)
        });
        (Table::from_matrix(&points), classes)
    });
}

#[test]
fn a_skewed_correlated_cloud_is_one_cluster() {
    let is_split = |&seed: &u64| {
        let random = &mut create_random(seed);
        let row_count = [60, 150][seed as usize % 2];
        let column_count = [2, 3, 5, 8, 12][seed as usize % 5];
        let factors: Vec<f64> = (0..row_count).map(|_| draw_normal(random)).collect();
        let points = Matrix::from_fn(row_count, column_count, |row, _| {
            (0.3 * draw_normal(random) + 0.6 * factors[row]).exp()
        });
        fit_auto(&Table::from_matrix(&points), None, 0).count_clusters() > 1
    };
    let split_seeds: Vec<u64> = (0..20).filter(is_split).collect();
    assert!(split_seeds.len() <= 2, "split for seeds {split_seeds:?}");
}
