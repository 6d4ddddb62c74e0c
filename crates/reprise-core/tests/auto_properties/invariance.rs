//! Changes to a table that leave the partition as it is.

use rand::seq::SliceRandom;

use super::*;

/// Overlapping clusters, whose boundary rows reveal any change in the computation.
fn draw_overlapping_tables() -> impl Iterator<Item = Table> {
    [2, 3, 5].into_iter().map(|column_count| {
        let table = draw_blobs(120, column_count, 3, 4.0, &mut create_random(1)).0;
        assert!(fit_auto(&table, None, 0).count_clusters() > 1);
        table
    })
}

#[test]
fn the_order_of_rows_and_columns_changes_nothing() {
    let random = &mut create_random(0);
    for table in draw_overlapping_tables() {
        let mut rows: Vec<usize> = (0..table.rows()).collect();
        rows.shuffle(random);
        let shuffled = table.select_rows(&rows);
        let columns = shuffled.columns().iter().rev().map(|it| it.values.clone());
        let labels = find_labels(&table);
        let expected: Vec<u32> = rows.iter().map(|&row| labels[row]).collect();
        assert_eq!(
            compute_ari(
                &find_labels(&Table::from_unnamed_columns(columns)),
                &expected
            ),
            1.0
        );
    }
}

#[test]
fn a_copied_or_converted_number_changes_nothing() {
    let conversions: [fn(f64) -> f64; 4] = [
        |x| x,
        |x| 1.8 * x + 32.0,
        |x| (x / 2.54 * 10.0).round() / 10.0,
        // A date in days, and as a timestamp in seconds.
        |x| 86_400.0 * (19_000.0 + 100.0 * x),
    ];
    for table in draw_overlapping_tables() {
        let Values::Numeric(numbers) = &table.columns()[0].values else {
            unreachable!("blobs are numeric")
        };
        let expected = find_labels(&table);
        for (index, convert) in conversions.into_iter().enumerate() {
            let converted = Values::Numeric(numbers.iter().copied().map(convert).collect());
            assert_eq!(
                find_labels(&append_columns(&table, [converted])),
                expected,
                "conversion {index}"
            );
        }
    }
}

#[test]
fn a_recoded_category_changes_nothing() {
    let random = &mut create_random(2);
    let (numbers, classes) = draw_blobs(120, 4, 3, 4.0, random);
    let unrelated = draw_codes(120, 4, random);
    let related = (classes.iter().zip(&unrelated))
        .map(|(&class, &code)| if random.random_bool(0.7) { class } else { code });
    for codes in [related.collect(), unrelated] {
        let recode = |convert: &dyn Fn(u32) -> f64| {
            Values::Numeric(codes.iter().map(|&code| convert(code)).collect())
        };
        let one_hot: Vec<Values> = (0..4)
            .map(|level| recode(&|code| f64::from(code == level)))
            .collect();
        let renamed = build_categorical(&Vec::from_iter(codes.iter().map(|code| 3 - code)));
        let table = append_columns(&numbers, [build_categorical(&codes)]);
        let expected = find_labels(&table);
        for (name, actual) in [
            ("name", append_columns(&table, [renamed])),
            (
                "code",
                append_columns(&table, [recode(&|code| f64::from(code * code))]),
            ),
            ("one-hot", append_columns(&table, one_hot.clone())),
            ("dummies", append_columns(&table, one_hot[1..].to_vec())),
            ("one-hot alone", append_columns(&numbers, one_hot)),
        ] {
            assert_eq!(find_labels(&actual), expected, "{name}");
        }
    }
}

#[test]
fn repeated_rows_change_nothing() {
    let random = &mut create_random(3);
    for table in draw_overlapping_tables() {
        let rows = (0..table.rows()).flat_map(|row| vec![row; random.random_range(1..=8)]);
        let rows: Vec<usize> = rows.collect();
        let labels = find_labels(&table);
        let expected: Vec<u32> = rows.iter().map(|&row| labels[row]).collect();
        assert_eq!(find_labels(&table.select_rows(&rows)), expected);
    }
}

#[test]
fn k_is_stable_over_seeds_and_subsamples() {
    for (column_count, k) in [(2, 5), (6, 4)] {
        let random = &mut create_random(4);
        let table = draw_blobs(120, column_count, k, 6.0, random).0;
        let mut rows: Vec<usize> = (0..table.rows()).collect();
        let (mut seed_count, mut subsample_count) = (0, 0);
        for seed in 0..10 {
            rows.shuffle(random);
            let subsample = table.select_rows(&rows[..108]);
            seed_count += usize::from(fit_auto(&table, None, seed).count_clusters() == k);
            subsample_count += usize::from(fit_auto(&subsample, None, 0).count_clusters() == k);
        }
        assert!(
            seed_count >= 9 && subsample_count >= 9,
            "k = {k} for {seed_count} seeds and {subsample_count} subsamples"
        );
    }
}
