//! `auto` finds generated clusters, and finds none in unimodal data.

use super::*;

#[test]
fn six_rows_in_two_groups() {
    let table = build_table(&[[1., 1.], [1., 2.], [2., 1.], [8., 8.], [9., 8.], [8., 9.]]);
    assert_finds(&table, &[0, 0, 0, 1, 1, 1], 1.0);
}

#[test]
fn small_tables_of_separated_groups() {
    for (seed, rows) in [6, 9, 12, 15, 20, 24, 30, 40].into_iter().enumerate() {
        for (clusters, dimensions) in [(2, 1), (2, 2), (3, 1), (3, 2)] {
            if rows >= 3 * clusters {
                let (table, classes) = generate_table(&format!(
                    "kind = 'mixed', rows = {rows}, clusters = {clusters}, numeric = {dimensions}, \
                     categorical = 0, ordinal = 0, separation = 15, seed = {seed}"
                ));
                assert_finds(&table, &classes, 1.0);
            }
        }
    }
}

#[test]
fn a_small_table_with_uninformative_columns() {
    let people = build_table(&[
        [152., 48., 34.],
        [155., 52., 61.],
        [150., 50., 25.],
        [154., 47., 48.],
        [151., 53., 39.],
        [188., 92., 29.],
        [191., 97., 57.],
        [186., 90., 44.],
        [190., 95., 36.],
        [187., 98., 50.],
    ]);
    let table = append_columns(&people, [build_categorical([0, 1, 1, 0, 1, 0, 0, 1, 1, 0])]);
    assert_finds(&table, &[0, 0, 0, 0, 0, 1, 1, 1, 1, 1], 1.0);
}

#[test]
fn spirals_alone_and_beside_noise() {
    let (table, classes) = generate_table("kind = 'spirals', rows = 450, turns = 0.5");
    assert_finds(&table, &classes, 1.0);
    let noise = [
        Values::Numeric(draw_normal(450, 1)),
        Values::Numeric(draw_normal(450, 2)),
        draw_categorical(450, 3, 3),
    ];
    assert_finds(&append_columns(&table, noise), &classes, 1.0);
}

#[test]
fn many_clusters() {
    let (table, classes) = generate_table("kind = 'blobs', rows = 480, clusters = 16");
    assert_finds(&table, &classes, 0.99);
}

#[test]
fn small_clusters_beside_a_large_one() {
    let classes: Vec<u32> = [vec![0; 300], vec![1; 15], vec![2; 15]].concat();
    let axis = |base: u32| {
        let pairs = draw_normal(330, base.into()).into_iter().zip(&classes);
        Values::Numeric(
            pairs
                .map(|(x, &class)| x + 12.0 * f64::from(class == base))
                .collect(),
        )
    };
    assert_finds(
        &Table::from_unnamed_columns([axis(1), axis(2)]),
        &classes,
        1.0,
    );
}

#[test]
fn mixed_types_with_missing_values() {
    let (table, classes) =
        generate_table("kind = 'mixed', rows = 200, clusters = 4, missing = 0.15");
    assert_finds(&table, &classes, 0.95);
}

#[test]
fn categories_alone() {
    let (table, classes) =
        generate_table("kind = 'mixed', rows = 150, numeric = 0, categorical = 8");
    assert_finds(&table, &classes, 0.95);
}

#[test]
fn more_columns_than_rows() {
    let (table, classes) =
        generate_table("kind = 'mixed', rows = 36, numeric = 70, separation = 1");
    assert_finds(&table, &classes, 1.0);
}

#[test]
fn unimodal_data_is_one_cluster_with_a_note() {
    let mut random = Seed(0).random("even");
    let shared = draw_normal(150, 99);
    let mut false_positives = 0;
    for width in [1, 2, 3, 6] {
        let draw_spherical = || (0..width).map(|index| draw_normal(150, index as u64));
        let add_shared_factor =
            |base: Vec<f64>| base.iter().zip(&shared).map(|(a, b)| a + b).collect();
        for table in [
            Table::from_unnamed_columns(draw_spherical().map(Values::Numeric)),
            Table::from_unnamed_columns(
                draw_spherical().map(add_shared_factor).map(Values::Numeric),
            ),
            Table::from_matrix(&Matrix::from_fn(150, width, |_, _| random.random())),
            Table::from_unnamed_columns(
                (0..=width).map(|index| draw_categorical(150, 4, index as u64)),
            ),
        ] {
            false_positives += usize::from(!reports_no_structure(&fit_auto(&table, None)));
        }
    }
    // Chance raises a second peak in a few clouds of a hundred.
    assert!(
        false_positives <= 1,
        "{false_positives} of 16 clouds were split"
    );
}

#[test]
fn rows_outside_the_sample_get_their_cluster() {
    let (table, classes) =
        generate_table("kind = 'mixed', rows = 10500, numeric = 1, ordinal = 0, separation = 12");
    assert!(compute_ari(&fit_auto(&table, Some(3)), &classes) > 0.999);
}

#[test]
fn threads_and_the_order_of_rows_change_nothing() {
    for settings in [
        "kind = 'blobs', rows = 200, separation = 4",
        "kind = 'mixed', rows = 120, separation = 1, missing = 0.1",
    ] {
        let (table, _) = generate_table(settings);
        let on_threads = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
            pool.build().unwrap().install(|| fit_auto(&table, None))
        };
        let actual = on_threads(1);
        assert_eq!(actual, on_threads(5));
        assert!(actual.count_clusters() > 1);

        let backwards: Vec<usize> = (0..table.rows()).rev().collect();
        let reversed = fit_auto(&table.select_rows(&backwards), None).labels;
        let reversed: Vec<u32> = reversed.into_iter().rev().flatten().collect();
        assert_eq!(compute_ari(&actual, &reversed), 1.0);
    }
}

#[test]
fn thin_spirals_whose_neighbours_reach_the_other_arm() {
    let classes: Vec<u32> = (0..200).map(|row| row / 100).collect();
    let get_coordinate = |row: usize, axis: usize| {
        let turns = (row % 100) as f64 / 50.0;
        let phase = turns + (row / 100) as f64 / 2.0 - axis as f64 / 4.0;
        (2.0 * turns + 1.0) * (std::f64::consts::TAU * phase).cos()
    };
    let table = Table::from_matrix(&Matrix::from_fn(200, 2, get_coordinate));
    assert_finds(&table, &classes, 1.0);
}

#[test]
fn times_of_day_wrap_at_midnight() {
    let mut random = Seed(0).random("times");
    let mut file = "start,hours\n".to_owned();
    for row in 0..100 {
        let centre = [0.0, 750.0][row % 2] + 50.0 * random.sample::<f64, _>(StandardNormal);
        let minute = centre.rem_euclid(1440.0) as u32;
        let hours = random.random_range(6.0..8.0);
        file += &format!("{:02}:{:02},{hours:.1}\n", minute / 60, minute % 60);
    }
    let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_reprise"));
    let output = command.args(["cluster", "-"]).write_stdin(file).unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    let labels = printed.lines().skip(1).flat_map(|line| line.chars().last());
    assert_eq!(labels.collect::<String>(), "01".repeat(50));
}
