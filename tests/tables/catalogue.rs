//! Checks that every data set of the catalogue has the rows, columns and classes that its publisher describes.

use std::collections::HashSet;

use reprise::data::{Dataset, Levels, Observations, Request, Store, Values, catalog};

use crate::support::{TestDirectory, assert_contains, compress_gzip, get_table};

/// Name, rows, numeric, categorical and ordinal columns, rows with a missing value, and classes.
type ExpectedShape = (&'static str, [usize; 6]);

const BUNDLED_SETS: [ExpectedShape; 6] = [
    ("iris", [150, 4, 0, 0, 0, 3]),
    ("zoo", [101, 1, 15, 0, 0, 7]),
    ("breast", [699, 9, 0, 0, 16, 2]),
    ("cleveland", [303, 5, 6, 2, 6, 2]),
    ("german", [1000, 7, 13, 0, 0, 2]),
    ("optdigits", [1797, 64, 0, 0, 0, 10]),
];

const DOWNLOADED_SETS: [ExpectedShape; 15] = [
    ("soybean", [47, 0, 35, 0, 0, 4]),
    ("acute", [120, 1, 5, 0, 0, 2]),
    ("heart", [270, 5, 6, 2, 0, 2]),
    ("credit", [690, 6, 9, 0, 37, 2]),
    ("australian", [690, 6, 8, 0, 0, 2]),
    ("adult", [32561, 6, 8, 0, 2399, 2]),
    ("kdd99-full", [494_021, 34, 7, 0, 0, 23]),
    ("aggregation", [788, 2, 0, 0, 0, 7]),
    ("jain", [373, 2, 0, 0, 0, 2]),
    ("spiral", [312, 2, 0, 0, 0, 3]),
    ("flame", [240, 2, 0, 0, 0, 2]),
    ("compound", [399, 2, 0, 0, 0, 6]),
    ("pathbased", [300, 2, 0, 0, 0, 3]),
    ("r15", [600, 2, 0, 0, 0, 15]),
    ("d31", [3100, 2, 0, 0, 0, 31]),
];

fn load_dataset(name: &str, store: &Store) -> Dataset {
    let entry = catalog::find_entry(name).unwrap();
    let dataset = entry.load(&Request::default(), store).unwrap();
    assert_eq!(dataset.observations.row_count(), entry.rows, "{name}");
    assert_eq!(dataset.notes, [""; 0], "{name}");
    dataset
}

fn open_mirror() -> Store {
    let directory = std::env::var_os("REPRISE_MIRROR").expect("set REPRISE_MIRROR");
    Store::new(Some(directory.into()), None)
}

fn measure_shape(dataset: &Dataset) -> [usize; 6] {
    let table = get_table(dataset);
    let values = || table.columns().iter().map(|column| &column.values);
    let count_columns = |predicate: fn(&&Values) -> bool| values().filter(predicate).count();
    let has_missing_value = |&row: &usize| values().any(|values| values.is_missing(row));
    [
        table.rows(),
        count_columns(|values| matches!(values, Values::Numeric(_))),
        count_columns(|values| matches!(values, Values::Categorical(_))),
        count_columns(|values| matches!(values, Values::Ordinal(_))),
        (0..table.rows()).filter(has_missing_value).count(),
        dataset.classes.as_ref().unwrap().names.len(),
    ]
}

fn count_class_sizes(dataset: &Dataset) -> Vec<usize> {
    let classes = dataset.classes.as_ref().unwrap();
    let mut sizes = vec![0; classes.names.len()];
    for &code in &classes.codes {
        sizes[code as usize] += 1;
    }
    sizes
}

fn format_first_row(dataset: &Dataset) -> String {
    let columns = get_table(dataset).columns().iter();
    let cells: Vec<String> = columns
        .map(|column| column.values.format_value(0))
        .collect();
    cells.join(" ")
}

#[test]
fn bundled_sets_load_without_a_store_directory() {
    for (name, expected) in BUNDLED_SETS {
        assert_eq!(
            measure_shape(&load_dataset(name, &Store::default())),
            expected,
            "{name}"
        );
    }
    let bundled = catalog::list_entries()
        .iter()
        .filter(|entry| entry.is_bundled());
    assert_eq!(bundled.count(), BUNDLED_SETS.len());
    assert_eq!(
        count_class_sizes(&load_dataset("breast", &Store::default())),
        [458, 241]
    );
}

#[test]
fn every_set_has_a_unique_name_a_credit_and_a_licence() {
    let mut names = HashSet::new();
    for entry in catalog::list_entries() {
        assert!(names.insert(&entry.name));
        assert!(!entry.credit.is_empty() && !entry.licence.is_empty());
        assert!(!entry.is_bundled() || entry.licence.starts_with("CC BY 4.0"));
    }
}

#[test]
fn request_overrides_label_and_column_types() {
    let request: Request = toml::from_str("label = 'sex'\nnumeric = ['vessels']").unwrap();
    let entry = catalog::find_entry("cleveland").unwrap();
    let dataset = entry.load(&request, &Store::default()).unwrap();
    assert_eq!(measure_shape(&dataset), [303, 6, 5, 1, 6, 2]);
    assert_eq!(dataset.classes.unwrap().names, ["female", "male"]);
}

#[test]
fn fetch_continues_after_a_failure_and_reports_the_destination() {
    let workspace = TestDirectory::new();
    let output = workspace.run_expecting_error("fetch heart iris");
    assert_eq!(output.stdout, "iris: 150 rows, bundled\n");
    let destination = workspace.get_path("mirror").join("uci/heart/heart.dat");
    let expected_parts = [
        "statlog/heart/heart.dat",
        destination.to_str().unwrap(),
        "1 of 2",
    ];
    assert_contains(output.stderr, &expected_parts);
    assert_contains(
        workspace.run_expecting_error("fetch irsi").stderr,
        &["did you mean `iris`"],
    );
}

#[test]
fn cache_clear_deletes_downloads_but_no_user_directory() {
    let workspace = TestDirectory::new();
    let download = format!("cache/{}/uci/a.data", catalog::DOWNLOAD_DIRECTORY);
    workspace
        .write("cache/data/own.csv", "1")
        .write(&download, "1");
    workspace.run_successfully("cache clear --all");
    assert!(workspace.get_path("cache/data/own.csv").exists());
    assert!(!workspace.get_path(&download).exists());
}

#[test]
#[ignore = "needs REPRISE_MIRROR"]
fn downloaded_tables_match_their_published_shapes() {
    for (name, expected) in DOWNLOADED_SETS {
        assert_eq!(
            measure_shape(&load_dataset(name, &open_mirror())),
            expected,
            "{name}"
        );
    }
    assert_eq!(
        format_first_row(&load_dataset("acute", &open_mirror())),
        "35.5 no yes no no no"
    );
    assert_eq!(
        count_class_sizes(&load_dataset("credit", &open_mirror())),
        [307, 383]
    );
}

#[test]
#[ignore = "needs REPRISE_MIRROR"]
fn kdd_sample_preserves_class_proportions() {
    let sample = load_dataset("kdd99", &open_mirror());
    assert_eq!(measure_shape(&sample)[..5], [1000, 34, 7, 0, 0]);
    let names = &sample.classes.as_ref().unwrap().names;
    let sizes = count_class_sizes(&sample);
    for (name, per_thousand) in [("smurf.", 568), ("neptune.", 217), ("normal.", 197)] {
        let size = sizes[names.iter().position(|class| class == name).unwrap()];
        assert!(size.abs_diff(per_thousand) < 50, "{name} {size}");
    }
}

#[test]
#[ignore = "needs REPRISE_MIRROR"]
fn image_sets_have_the_expected_classes() {
    assert_eq!(
        count_class_sizes(&load_dataset("wang", &open_mirror())),
        [100; 10]
    );
    let digits = load_dataset("mnist-600", &open_mirror());
    assert_eq!(count_class_sizes(&digits), [60; 10]);
    assert_eq!(digits.classes.unwrap().codes[..5], [5, 0, 4, 1, 9]);
    assert!(matches!(digits.observations, Observations::Grey(grey) if grey.width == 28));
    assert_eq!(
        count_class_sizes(&load_dataset("mnist-test", &open_mirror())),
        [980, 1135, 1032, 1010, 982, 892, 958, 1028, 974, 1009]
    );
}

#[test]
fn shape_sets_and_wang_have_a_fallback_url() {
    let catalog: toml::Table = toml::from_str(include_str!("../../datasets/catalog.toml")).unwrap();
    let entries = catalog["dataset"].as_array().unwrap().iter();
    let without_sha256: Vec<_> = entries
        .filter(|entry| entry.get("content").is_some())
        .collect();
    assert_eq!(without_sha256.len(), 9);
    for entry in without_sha256 {
        let urls = entry["files"][0]["urls"].as_array().unwrap();
        assert_eq!(urls.len(), 2, "{}", entry["name"]);
        assert!(urls[0].as_str().unwrap().starts_with("https://"));
    }
}

#[test]
fn batteries_have_their_published_sizes() {
    for (battery, expected_count) in [
        ("fcps", 9),
        ("graves", 10),
        ("other", 8),
        ("sipu", 16),
        ("uci", 8),
        ("wut", 22),
    ] {
        let error = TestDirectory::new()
            .run_expecting_error(&format!("fetch {battery}"))
            .stderr;
        let url = format!("clustering-data-v1/v1.1.0/{battery}/");
        assert_contains(
            error,
            &[
                &url,
                &format!("{expected_count} of {expected_count} data sets"),
            ],
        );
    }
}

#[test]
fn battery_set_selects_a_labelling_and_treats_label_0_as_unlabelled() {
    let workspace = TestDirectory::new();
    let mut definition = "name = 'b/set'\nsummary = ''\ncredit = ''\nlicence = ''\nrows = 3\n\
        battery = 'b'\ncolumns = ['x1', 'x2']\ntable.delimiter = 'space'\n"
        .to_owned();
    for (part, content) in [
        ("data", "0 1.5e+000\n2 0\n4 5\n"),
        ("labels0", "1\n2\n2\n"),
        ("labels1", "2\n0\n1\n"),
    ] {
        workspace.write(&format!("set.{part}.gz"), compress_gzip(content.as_bytes()));
        definition += &format!("[[files]]\npath = 'set.{part}.gz'\nurls = ['']\n");
    }
    let entry: catalog::Entry = toml::from_str(&definition).unwrap();
    let store = Store::new(Some(workspace.get_path("")), None);
    let load_with = |keys| entry.load(&toml::from_str(keys).unwrap(), &store);
    assert_eq!(load_with("").unwrap().classes.unwrap().codes, [0, 1, 1]);
    let dataset = load_with("label = 'labels1'").unwrap();
    assert_eq!(measure_shape(&dataset), [3, 2, 0, 0, 0, 2]);
    assert_eq!(dataset.classes.unwrap().codes, [1, Levels::MISSING, 0]);
    assert_contains(
        load_with("label = 'data'").unwrap_err(),
        &["labels0, labels1"],
    );
}

#[test]
#[ignore = "needs REPRISE_MIRROR"]
fn mirrored_batteries_load_with_their_published_noise_counts() {
    let is_mirrored =
        |entry: &&catalog::Entry| entry.battery.as_ref().is_some_and(|name| name != "wut");
    for entry in catalog::list_entries().iter().filter(is_mirrored) {
        let dataset = load_dataset(&entry.name, &open_mirror());
        assert_eq!(dataset.classes.unwrap().codes.len(), entry.rows);
    }
    for (name, expected_shape, expected_noise_count) in [
        ("other/chameleon_t4_8k", [8000, 2, 0, 0, 0, 6], 761),
        ("other/hdbscan", [2309, 2, 0, 0, 0, 6], 510),
        ("uci/wine", [178, 13, 0, 0, 0, 3], 0),
    ] {
        let dataset = load_dataset(name, &open_mirror());
        assert_eq!(measure_shape(&dataset), expected_shape, "{name}");
        let codes = dataset.classes.unwrap().codes.into_iter();
        assert_eq!(
            codes.filter(|&code| code == Levels::MISSING).count(),
            expected_noise_count
        );
    }
}
