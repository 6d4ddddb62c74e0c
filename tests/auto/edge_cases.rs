//! Edge cases: tiny, duplicated, constant and incomplete tables, and outliers.

use super::*;

const MISSING: f64 = f64::NAN;

#[test]
fn one_row_two_rows_and_equal_rows_are_one_cluster() {
    for table in [
        build_table(&[[1., 2.]]),
        build_table(&[[1., 2.], [3., 4.]]),
        build_table(&[[7., 7.]; 80]),
    ] {
        assert!(reports_no_structure(&fit_auto(&table, None)));
    }
    assert_eq!(
        fit_auto(&build_table(&[[1.], [3.]]), Some(2)).count_clusters(),
        2
    );
}

#[test]
fn a_row_with_no_values_gets_no_cluster() {
    let table = build_table(&[[1.], [1.2], [0.9], [MISSING], [8.], [8.3], [7.9]]);
    let actual = fit_auto(&table, None);
    let (low, high) = (Some(0), Some(1));
    assert_eq!(actual.labels, [low, low, low, None, high, high, high]);
}

#[test]
fn constant_empty_and_identifying_columns_change_nothing() {
    let (table, _) = generate_table("kind = 'blobs', rows = 120, separation = 5");
    let uninformative = [
        Values::Numeric(vec![3.0; 120]),
        Values::Numeric(vec![MISSING; 120]),
        build_categorical([0; 120]),
        build_categorical(0..120),
    ];
    let padded = append_columns(&table, uninformative);
    assert_eq!(fit_auto(&padded, None), fit_auto(&table, None));
}

#[test]
fn copies_of_a_table_add_no_clusters() {
    for rows in [9, 30, 90] {
        let (table, classes) =
            generate_table(&format!("kind = 'blobs', rows = {rows}, separation = 15"));
        let repeated_rows: Vec<usize> = (0..20 * rows).map(|row| row % rows).collect();
        assert_finds(&table.select_rows(&repeated_rows), &classes.repeat(20), 1.0);
    }
}

#[test]
fn an_outlier_does_not_form_a_cluster() {
    for numeric in [2, 6] {
        let (table, classes) = generate_table(&format!(
            "kind = 'mixed', rows = 150, numeric = {numeric}, categorical = 0, ordinal = 0, separation = 8"
        ));
        let mut columns = table.columns().to_vec();
        if let Values::Numeric(numbers) = &mut columns[0].values {
            numbers[7] = 1e12;
        }
        assert_finds(&Table::new(columns), &classes, 0.97);
    }
}

#[test]
fn units_do_not_matter() {
    for unit in [1e-300, 1e300] {
        let table = build_table(&[1., 1.2, 0.9, 8., 8.3, 7.9].map(|x| [x * unit, -x]));
        assert_finds(&table, &[0, 0, 0, 1, 1, 1], 1.0);
    }
}

#[test]
fn a_given_k_is_always_met() {
    let mut random = Seed(0).random("tables");
    for _ in 0..25 {
        let (rows, width) = (random.random_range(1..70), random.random_range(1..5));
        let levels = [2, 4, 1000][random.random_range(0..3)];
        let numbers = Matrix::from_fn(rows, width, |_, _| match random.random_bool(0.1) {
            true => MISSING,
            false => random.random_range(0..levels).into(),
        });
        let bits = |row: &[f64]| row.iter().map(|x| x.to_bits()).collect::<Vec<_>>();
        let has_value = |row: &&[f64]| row.iter().any(|x| !x.is_nan());
        let rows = numbers.iter_rows().filter(has_value);
        let distinct: std::collections::HashSet<_> = rows.map(bits).collect();
        let table = Table::from_matrix(&numbers);
        for k in [random.random_range(1..=distinct.len()), distinct.len()] {
            assert_eq!(fit_auto(&table, Some(k)).count_clusters(), k, "{numbers:?}");
        }
    }
}

#[test]
fn more_clusters_than_distinct_rows_are_refused() {
    let input = Input::from_table(build_table(&[[1.], [1.], [2.]]), DistanceKind::Mixed);
    let auto = Auto {
        k: Some(3),
        without: None,
    };
    let error = auto.fit(&input, Seed(0)).unwrap_err();
    assert!(error.to_string().contains("only 2 distinct rows"));
}
