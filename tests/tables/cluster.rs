//! `reprise cluster`, as a user runs it.

use crate::support::*;

/// Returns each row's cluster label, with `_` for none.
pub fn extract_labels(printed: &CommandOutput) -> String {
    let rows = printed.stdout.lines().skip(1);
    rows.map(|row| match row.rsplit_once(',').unwrap().1 {
        "" => "_",
        cluster => cluster,
    })
    .collect()
}

fn run_cluster(file: impl AsRef<[u8]>, flags: &str) -> CommandOutput {
    TestDirectory::new()
        .write("t", file)
        .run_successfully(format!("cluster t {flags}").trim_end())
}

const EXPECTED_LABELS: &str = "011001011010";

#[test]
fn rows_are_printed_unchanged_and_notes_go_to_standard_error() {
    let file = String::from_utf8(read_fixture("clean.csv")).unwrap();
    let printed = run_cluster(&file, "");
    let labels = ["cluster"]
        .into_iter()
        .chain(EXPECTED_LABELS.split_inclusive(|_| true));
    let expected = file
        .lines()
        .zip(labels)
        .map(|(row, label)| format!("{row},{label}\n"));
    assert_eq!(printed.stdout, expected.collect::<String>());
    let parts = [
        "12 rows, 6 columns",
        "numeric: age, income, change",
        "missing values: city 1, income 1",
        "auto found 2 clusters",
        "cluster 1, 6 rows",
        "median",
        "100% (overall 50%)",
    ];
    assert_contains(printed.stderr, &parts);
}

#[test]
fn cells_are_printed_verbatim_and_the_cluster_column_gets_a_unique_name() {
    let printed = run_cluster("x;cluster\n 1,50;=A1\n007;\"a;\"\"b\"\n", "--k 1");
    assert_eq!(
        printed.stdout,
        "x,cluster,cluster_2\n\" 1,50\",=A1,0\n007,\"a;\"\"b\",0\n"
    );
}

#[test]
fn text_of_a_workbook_does_not_become_a_formula() {
    let printed = run_cluster(
        build_workbook(&[&build_sheet_rows("'x|'y\n'-1,5|'=A1\n-2|'b")]),
        "--k 1",
    );
    assert_eq!(printed.stdout, "x,y,cluster\n\"-1,5\",'=A1,0\n-2,b,0\n");
}

#[test]
fn standard_input_and_every_format_give_the_same_clusters() {
    for name in ["pandas.csv.gz", "titled.xlsx", "r.arff", "numbers.npy"] {
        let desk = TestDirectory::new();
        let printed = run_expecting_status(
            desk.build_command("cluster - --k 2")
                .write_stdin(read_fixture(name)),
            0,
        );
        assert_eq!(extract_labels(&printed), EXPECTED_LABELS, "{name}");
    }
}

#[test]
fn a_label_is_scored_against_and_hidden_from_the_method() {
    let file = "x,kind\n1,a\n1.1,a\n1.2,b\n9,b\n9.1,b\n9.2,b\n9.3,\n";
    let printed = run_cluster(file, "--label kind --method k-means --k 2 --set starts=3");
    assert_eq!(extract_labels(&printed), "1110000");
    // scikit-learn's adjusted_rand_score of 000111 and 001111 is 0.3243.
    let parts = [
        "label: kind",
        "accuracy 0.8333",
        "ari 0.3243",
        "1 row without a label",
    ];
    assert_contains(printed.stderr, &parts);
}

#[test]
fn labels_can_be_in_a_separate_file() {
    let desk = TestDirectory::new();
    desk.write("x.npy", read_fixture("numbers.npy"))
        .write("y.npy", read_fixture("labels.npy"))
        .write(
            "y.txt",
            EXPECTED_LABELS
                .replace('0', "big cat\n")
                .replace('1', "dog\n"),
        )
        .write("short.txt", "a\nb\n");
    for labels in ["y.npy", "y.txt"] {
        let printed = desk.run_successfully(&format!("cluster x.npy --k 2 --label-file {labels}"));
        assert_contains(printed.stderr, &["against 2 classes", "ari 1.0000"]);
    }
    let printed = desk.run_expecting_error("cluster x.npy --label-file short.txt");
    assert_contains(printed.stderr, &["2 labels", "12 rows"]);
}

#[test]
fn bad_usage_is_refused_with_a_remedy_and_prints_no_rows() {
    let desk = TestDirectory::new();
    desk.write("t", "x\n1.5\n2\n2\n");
    for (arguments, remedy) in [
        ("absent.csv", "absent.csv"),
        (".", "no usable image"),
        ("t --method kmeans", "did you mean `k-means`"),
        ("t --method k-means", "add --k"),
        ("t --k 0", "--k 0"),
        ("t --k 1 --set k=2", "not both"),
        ("t --k 3", "2 distinct rows"),
        ("t --set colour=red", "colour"),
        ("t --label y", "unknown column `y`"),
    ] {
        let printed = desk.run_expecting_error(&format!("cluster {arguments}"));
        assert_contains(printed.stderr, &[remedy]);
        assert_eq!(printed.stdout, "");
    }
}

/// Builds 30 rows that alternate between two compact groups. `line` formats a row's `x` and `y`.
fn build_two_groups(header: &str, line: fn(f64, f64) -> String) -> String {
    build_lines(header, 30, |row| {
        let centre = (row % 2 * 20) as f64;
        line(
            centre + (row * 7 % 11) as f64 / 10.0,
            centre + (row * 5 % 13) as f64 / 10.0,
        )
    })
}

#[test]
fn edge_case_tables_get_the_expected_clusters() {
    let plain = build_two_groups("x,y", |x, y| format!("{x},{y}"));
    let groups = "01".repeat(15);
    let cases = [
        (
            build_two_groups("x,y", |x, y| format!("{},{}", -1.0 - x, -1e6 - y)),
            groups.clone(),
        ),
        (
            build_two_groups("x,y,c", |x, y| format!("{x},{y},5")),
            groups.clone(),
        ),
        (
            build_two_groups("x,y", |x, y| format!("{x}e300,{y}e-300")),
            groups.clone(),
        ),
        (
            build_two_groups("x,y", |x, y| format!("{}e307,{y}", x - 10.0)),
            groups.clone(),
        ),
        (format!("{plain}NA,NA\n"), format!("{groups}_")),
        (
            format!("{plain}inf,0.5\n20.5,-inf\n"),
            format!("{groups}01"),
        ),
        (
            build_lines("x,y", 200, |row| ["1,a", "9,b"][row % 2].into()),
            "01".repeat(100),
        ),
        (
            build_lines("id,x", 30, |row| format!("{row},5")),
            "0".repeat(30),
        ),
        ("x,y\n1,a\n".into(), "0".into()),
    ];
    for (file, expected) in cases {
        for method in ["auto", "fdca"] {
            let printed = run_cluster(&file, &format!("--method {method}"));
            assert_eq!(extract_labels(&printed), expected, "{method} on\n{file}");
        }
    }
    assert_eq!(
        extract_labels(&run_cluster("x,y\n1,a\n2,b\n", "--k 2")),
        "01"
    );
    assert_eq!(extract_labels(&run_cluster("x,y\n1,a\n2,b\n", "")).len(), 2);
}

#[test]
fn a_single_cloud_and_an_even_grid_are_one_cluster() {
    let blob = toml::from_str::<reprise::data::Generator>("kind = 'blobs'\nclusters = 1").unwrap();
    let blob = blob.generate().unwrap();
    let [x, y] = get_table(&blob).columns() else {
        panic!("not two columns")
    };
    let cloud = build_lines("x,y", 300, |row| {
        format!(
            "{},{}",
            x.values.format_value(row),
            y.values.format_value(row)
        )
    });
    let grid = build_lines("x,y", 100, |row| format!("{},{}", row / 10, row % 10));
    for file in [cloud, grid] {
        assert_contains(run_cluster(file, "").stderr, &["found 1 cluster"]);
    }
}

#[test]
fn a_flag_can_name_a_column_with_a_comma() {
    let desk = TestDirectory::new();
    desk.write("t", "\"weight, kg\",weight,sex,x\n1.5,2,f,3\n2.5,4,m,7\n");
    for list in ["weight, kg", "weight, kg,sex"] {
        let printed = run_expecting_status(desk.build_command("cluster t --ignore").arg(list), 0);
        let ignored = format!("ignored: {}\n", list.replace(",sex", ", sex"));
        assert_contains(printed.stderr, &["numeric: weight, x", &ignored]);
    }
}

#[test]
fn the_summary_shows_medians_or_else_labelled_means() {
    let printed = run_cluster("id,x\n1,1.5\n2,2\n3,4\n4,9\n", "--k 1");
    assert_contains(printed.stderr, &["x median 3\n", "--numeric"]);
    let printed = run_cluster("x\n0\n0\n0\n0\n1\n", "--k 2");
    assert_contains(printed.stderr, &["x mean 0 (overall mean 0.2)"]);
}

#[test]
fn delimiter_only_lines_keep_their_position_and_blank_lines_are_dropped() {
    let desk = TestDirectory::new();
    let printed = |file: &str| {
        desk.write("t.csv", file)
            .run_successfully("cluster t.csv --k 1")
            .stdout
    };
    assert_eq!(
        printed("a,b\n,\n1.5,2\n\n4,3\n,\n,\n2,7\n,\n"),
        "a,b,cluster\n,,\n1.5,2,0\n4,3,0\n,,\n,,\n2,7,0\n,,\n"
    );
    assert_eq!(
        printed("Survey,\n,\na,b\n1.5,2\n4,3\n,\nTotal,5\n"),
        "a,b,cluster\n1.5,2,0\n4,3,0\n"
    );
    let long = build_lines("a,b", 3000, |row| match row % 700 {
        5 => ",".into(),
        _ => format!("{}.5,{}", row % 7, row % 3),
    });
    let out = printed(&long);
    assert_eq!(out.lines().count(), 3001);
    assert!(
        out.lines()
            .zip(long.lines())
            .all(|(out, line)| out.starts_with(line))
    );
}

#[test]
fn clustering_the_output_again_ignores_its_cluster_columns() {
    let desk = TestDirectory::new();
    desk.write("0.csv", build_two_groups("x,y", |x, y| format!("{x},{y}")));
    desk.run_successfully("cluster 0.csv --method k-means --k 7 --output 1.csv");
    desk.run_successfully("cluster 1.csv --method k-means --k 5 --output 2.parquet");
    let printed = desk.run_successfully("cluster 2.parquet");
    let parts = [
        "numeric: x, y\n",
        "left out (earlier clustering): cluster, cluster_2",
    ];
    assert_contains(&printed.stderr, &parts);
    assert_eq!(extract_labels(&printed), "01".repeat(15));
    assert_contains(
        desk.run_successfully("cluster 1.csv").stderr,
        &["numeric: x, y\n"],
    );
    let requested = desk.run_successfully("cluster 1.csv --categorical cluster");
    assert_contains(requested.stderr, &["categorical: cluster"]);
}

#[test]
fn an_all_noise_result_explains_the_unit_of_eps() {
    let table = build_two_groups("x,y", |x, y| format!("{x},{y}"));
    let printed = run_cluster(&table, "--method dbscan --set eps=0.00001");
    assert_contains(
        printed.stderr,
        &[
            "columns scaled to [0, 1]",
            "omit `eps`",
            "distance=euclidean",
        ],
    );
    assert!(
        !run_cluster(&table, "--method dbscan")
            .stderr
            .contains("`eps`")
    );
}

#[test]
fn a_distance_matrix_gets_a_note() {
    for table in [
        ",a,b,c\na,0,1.5,4\nb,1.5,0,3\nc,4,3,0\n",
        "a,b,c\n1,0.5,0.25\n0.5,1,0.75\n0.25,0.75,1\n",
    ] {
        assert_contains(
            run_cluster(table, "--k 1").stderr,
            &["3 × 3 distance matrix", "as features"],
        );
    }
    let asymmetric = run_cluster("a,b,c\n0,1.5,4\n2.5,0,3\n4,3,0\n", "--k 1");
    assert!(!asymmetric.stderr.contains("matrix"));
}

#[test]
fn an_npz_archive_is_named_with_its_remedy() {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    archive
        .start_file("arr_0.npy", zip::write::SimpleFileOptions::default())
        .unwrap();
    std::io::Write::write_all(&mut archive, &read_fixture("numbers.npy")).unwrap();
    let desk = TestDirectory::new();
    desk.write("x.npz", archive.finish().unwrap().into_inner());
    assert_contains(
        desk.run_expecting_error("cluster x.npz").stderr,
        &[".npz archive", "numpy.save"],
    );
}

#[test]
fn output_and_plot_never_overwrite_an_input() {
    let (desk, table) = (TestDirectory::new(), "x\n1.5\n2\n9\n");
    desk.write("t.csv", table)
        .write("t.svg", table)
        .write("labels.csv", "a\na\nb\n");
    for arguments in [
        "t.svg --plot ./t.svg",
        "t.csv --output t.csv",
        "t.csv --label-file labels.csv --output labels.csv",
    ] {
        let printed = desk.run_expecting_error(&format!("cluster {arguments}"));
        assert_contains(printed.stderr, &["would overwrite the input"]);
    }
    for name in ["t.csv", "t.svg"] {
        assert_eq!(std::fs::read_to_string(desk.get_path(name)).unwrap(), table);
    }
    assert_contains(
        desk.run_expecting_error("cluster t.csv --output t.xlsx")
            .stderr,
        &[".csv or .parquet"],
    );
}

#[test]
#[cfg(target_os = "linux")]
fn an_oversized_array_is_refused_from_its_header() {
    // The file is sparse, and larger than the process's address space.
    let header = "{'descr': '<f4', 'fortran_order': False, 'shape': (200000, 1000), }\n";
    let preamble = [b"\x93NUMPY\x01\0".as_slice(), &[header.len() as u8, 0]].concat();
    let desk = TestDirectory::new();
    desk.write("x.npy", [&preamble, header.as_bytes()].concat());
    let file = std::fs::File::options()
        .write(true)
        .open(desk.get_path("x.npy"));
    file.unwrap().set_len(800_000_100).unwrap();
    let mut command = assert_cmd::Command::new("sh");
    command
        .args(["-c", r#"ulimit -v 700000 && exec "$0" cluster "$1""#])
        .arg(env!("CARGO_BIN_EXE_reprise"))
        .arg(desk.get_path("x.npy"));
    assert_contains(
        run_expecting_status(&mut command, 2).stderr,
        &["limit of 100000000 cells"],
    );
}
