//! `reprise init` generates a spec that runs unchanged.

use std::fs;

use crate::support::*;

/// Saves the printed spec in the working directory and runs it. Returns the spec and its scores.
fn init_and_run(desk: &TestDirectory, arguments: &str) -> (String, String) {
    let spec = desk.run_successfully(&format!("init {arguments}")).stdout;
    desk.write("own.toml", &spec)
        .run_successfully("run own.toml");
    let scores = fs::read_to_string(desk.get_path("results/own/scores.csv")).unwrap();
    (spec, scores)
}

#[test]
fn without_labels_it_scores_the_silhouette() {
    let desk = TestDirectory::new();
    desk.write("visits.csv", read_fixture("r-csv2.csv"));
    let (spec, scores) = init_and_run(&desk, "visits.csv");
    let parts = [
        "# Save this as visits.toml",
        r#"categorical = ["city", "smoker"]"#,
    ];
    assert_contains(spec, &parts);
    assert_contains(scores, &["visits,auto,,0,none,,clusters,2", "silhouette"]);
}

#[test]
fn a_label_is_named_or_found_by_its_name() {
    let desk = TestDirectory::new();
    let renamed = String::from_utf8(read_fixture("clean.csv"))
        .unwrap()
        .replace("smoker", "Class");
    desk.write("a.xlsx", read_fixture("titled.xlsx"))
        .write("a.csv", renamed);
    for (arguments, label) in [("a.xlsx --label smoker", "smoker"), ("a.csv", "Class")] {
        let (spec, scores) = init_and_run(&desk, arguments);
        assert_contains(spec, &[&format!("label = \"{label}\"")]);
        assert_contains(scores, &["a,k-prototypes,k=classes,0,k,,ari,1"]);
    }
}

#[test]
fn flags_and_special_characters_are_preserved() {
    let desk = TestDirectory::new();
    let header = b"\"a \"\"b\"\"\";\"c\\\n[d]\";x;x;p\xe4in\n";
    let rows = b"1,234;u;1;2;lo\n2,500;v;-9;4;hi\n3,125;u;5;7;lo\n";
    desk.write("it's\"é.txt", [&header[..], rows].concat());
    let flags = "--decimal comma --encoding latin1 --missing -9 --levels päin=lo,hi";
    let (spec, _) = init_and_run(&desk, &format!("it's\"é.txt {flags}"));
    assert_contains(spec, &["decimal = \"comma\"", "\"x_2\""]);
}

#[test]
fn the_smallest_tables_and_arrays_run_too() {
    let desk = TestDirectory::new();
    desk.write("one.csv", "x,y\n1,a\n")
        .write("x.npy", read_fixture("numbers.npy"))
        .write("y.npy", read_fixture("labels.npy"));
    assert_contains(init_and_run(&desk, "one.csv").1, &["clusters,1"]);
    assert_contains(
        init_and_run(&desk, "x.npy --label-file y.npy").1,
        &["ari,1"],
    );
}

#[test]
fn an_image_directory_gets_a_retrieval_spec() {
    let desk = TestDirectory::new();
    for (class, colour) in [("red", [200, 0, 0]), ("blue", [0, 0, 200])] {
        std::fs::create_dir_all(desk.get_path("photos").join(class)).unwrap();
        for number in 0..4 {
            let pixel = |x, _| image::Rgb(if x < number { [90; 3] } else { colour });
            let path = desk.get_path(&format!("photos/{class}/{number}.png"));
            image::RgbImage::from_fn(32, 32, pixel).save(path).unwrap();
        }
    }
    let (spec, scores) = init_and_run(&desk, "photos");
    assert_contains(spec, &["task = \"retrieval\""]);
    assert_contains(scores, &["photos,nearest,,0,none,,map,1"]);
}

#[test]
fn the_path_is_kept_as_typed() {
    let desk = TestDirectory::new();
    desk.write("data/x.npy", read_fixture("numbers.npy"))
        .write("data/y.npy", read_fixture("labels.npy"));
    let spec = desk
        .run_successfully("init data/x.npy --label-file data/y.npy")
        .stdout;
    assert_contains(
        spec,
        &[r#"path = "data/x.npy""#, r#"label_file = "data/y.npy""#],
    );
}

#[test]
#[cfg(unix)]
fn output_makes_paths_relative_to_the_spec() {
    let desk = TestDirectory::new();
    desk.write("a/storage/t.csv", read_fixture("clean.csv"));
    std::os::unix::fs::symlink("storage", desk.get_path("a/data")).unwrap();
    let absolute_path = desk.get_path("a/data/t.csv");
    for (data_path, spec_path, expected) in [
        ("a/data/t.csv", "a/specs/deep/s.toml", "../../data/t.csv"),
        ("a/specs/../data/t.csv", "a/s.toml", "data/t.csv"),
        ("a/storage/t.csv", "a/data/s.toml", "t.csv"),
        (absolute_path.to_str().unwrap(), "s.toml", "a/data/t.csv"),
    ] {
        let mut command = desk.build_command(&format!("init --output {spec_path}"));
        assert_eq!(run_expecting_status(command.arg(data_path), 0).stdout, "");
        let spec = fs::read_to_string(desk.get_path(spec_path)).unwrap();
        assert_contains(spec, &[&format!("path = \"{expected}\"")]);
    }
    fs::rename(desk.get_path("a"), desk.get_path("moved")).unwrap();
    desk.run_successfully("run moved/specs/deep/s.toml");
}

#[test]
fn output_overwrites_neither_the_data_nor_an_edited_spec() {
    let desk = TestDirectory::new();
    desk.write("t.csv", read_fixture("clean.csv"))
        .write("s.toml", "# edited");
    assert_contains(
        desk.run_expecting_error("init t.csv -o ./t.csv").stderr,
        &["overwrite the input"],
    );
    assert_contains(
        desk.run_expecting_error("init t.csv -o s.toml").stderr,
        &["already exists"],
    );
    assert_eq!(
        fs::read(desk.get_path("t.csv")).unwrap(),
        read_fixture("clean.csv")
    );
    assert_eq!(fs::read(desk.get_path("s.toml")).unwrap(), b"# edited");
}

#[test]
fn a_cluster_column_is_the_label_only_if_there_is_no_other() {
    let desk = TestDirectory::new();
    desk.write(
        "both.csv",
        "x,species,cluster\n1.5,a,0\n2,a,0\n9,b,1\n9.5,b,0\n",
    )
    .write("only.csv", "x,cluster\n1.5,0\n2,0\n9,1\n9.5,1\n");
    let parts = [r#"label = "species""#, r#"ignore = ["cluster"]"#];
    assert_contains(desk.run_successfully("init both.csv").stdout, &parts);
    assert_contains(
        desk.run_successfully("init only.csv").stdout,
        &[r#"label = "cluster""#],
    );
}
