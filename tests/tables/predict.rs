//! `reprise cluster --save-model` and `reprise predict`, and reading new rows with a schema.

use reprise::cluster::{Items, METHODS};
use reprise::data::{DataError, Request, Table, Values, read_table};
use reprise::method::{Parameters, Seed};
use reprise::model::{Configuration, Model};
use reprise::registry::Registry;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::cluster::extract_labels;
use crate::support::*;

const TRAINING_ROWS: &str = "id,age,city,kind\n\
    a1,20,Oslo,x\na2,22,Oslo,x\na3,21,oslo,x\na4,23,Oslo,x\na5,60,Rome,y\na6,64,Rome,y\na7,62,Rome,y\n";

/// Returns a directory with the file `model`, which was fitted to the file `training`.
fn save_model(training: impl AsRef<[u8]>, flags: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    directory
        .write("training", training)
        .run_successfully(&format!("cluster training --save-model model {flags}"));
    directory
}

fn predict_labels(directory: &TestDirectory, rows: &str) -> String {
    extract_labels(
        &directory
            .write("new", rows)
            .run_successfully("predict model new"),
    )
}

fn get_prediction_error(directory: &TestDirectory, rows: &str) -> String {
    let printed = directory
        .write("new", rows)
        .run_expecting_error("predict model new");
    assert_eq!(printed.stdout, "");
    printed.stderr
}

/// Reads `new_rows` with the schema of `training`, which is read with `options`.
fn read_new_rows(training: &str, options: &str, new_rows: &str) -> Result<Table, DataError> {
    let typed = try_read_table(training, options).unwrap();
    let request = Request {
        schema: Some(typed.schema),
        ..Request::default()
    };
    let reread = read_table(training.into(), &request).unwrap().typed.table;
    assert_eq!(format!("{reread:?}"), format!("{:?}", typed.table));
    Ok(read_table(new_rows.into(), &request)?.typed.table)
}

/// Builds a file with the column `value`, whose `cells` are separated by `|`, and another column.
fn build_file(cells: &str) -> String {
    let rows = cells.split('|').enumerate();
    let rows = rows.map(|(row, cell)| format!("{cell}\t{}\n", 5 * (row % 2)));
    format!("value\tother\n{}", rows.collect::<String>())
}

#[test]
fn every_method_returns_the_training_labels_from_its_model_file() {
    let typed = read_with_defaults(read_fixture("clean.csv"));
    let is_complete_number = |it: &&reprise::data::Column| {
        matches!(it.values, Values::Numeric(_)) && it.values.count_missing() == 0
    };
    let numbers = typed.table.columns().iter().filter(is_complete_number);
    let tables = [typed.table.clone(), Table::new(numbers.cloned().collect())];
    for entry in METHODS {
        let name = entry.signature.info.name;
        let k = entry
            .signature
            .parameters()
            .get("k")
            .map(|_| ("k".into(), 2.into()));
        let configuration =
            Configuration::new(&Registry::default(), name, &k.into_iter().collect());
        let configuration = configuration.unwrap();
        let mut fit_count = 0;
        for table in &tables {
            let items = Items::Table(table.clone().into());
            if let Ok(fit) = configuration.fit(items, typed.schema.clone(), Seed(0)) {
                let model = Model::from_bytes(&fit.model.to_bytes().unwrap()).unwrap();
                assert_eq!(
                    model.predict(table).unwrap().labels,
                    fit.clustering.labels,
                    "{name}"
                );
                fit_count += 1;
            }
        }
        assert!(fit_count > 0 || name == "glyphs", "{name}");
    }
}

#[test]
fn settings_are_validated_without_naming_flags() {
    let get_error = |settings| {
        let settings: Parameters = serde_json::from_value(settings).unwrap();
        let result = Configuration::new(&Registry::default(), "k-means", &settings);
        result
            .err()
            .map(|error| error.to_string())
            .unwrap_or_default()
    };
    assert_eq!(
        get_error(json!({"k": 2, "scaling": null, "distance": "cosine"})),
        ""
    );
    assert_eq!(
        get_error(json!({"k": 0})),
        "`k` must be a whole number of at least 1, not 0"
    );
    assert_eq!(
        get_error(json!({"k": null})),
        "k-means needs `k`, a whole number of at least 1"
    );
    assert_contains(get_error(json!({"k": 2, "strats": 1})), &["`starts`"]);
    assert_contains(get_error(json!({"k": 2, "distance": "cosin"})), &["cosine"]);
}

#[test]
fn predict_prints_what_cluster_printed_for_each_file_format() {
    let fixtures = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/tables");
    let (directory, mut file_count) = (TestDirectory::new(), 0);
    for entry in std::fs::read_dir(fixtures).unwrap() {
        let path = entry.unwrap().path();
        let Ok(content) = std::fs::read(&path) else {
            continue;
        };
        if try_read_table(&content, "").is_ok() {
            directory.write("t", content);
            let expected = directory
                .run_successfully("cluster t --save-model model")
                .stdout;
            let actual = directory.run_successfully("predict model t").stdout;
            assert_eq!(actual, expected, "{}", path.display());
            file_count += 1;
        }
    }
    assert!(file_count > 5, "{file_count}");
}

#[test]
fn columns_are_matched_by_name_and_unknown_cells_are_skipped() {
    for method in ["k-prototypes", "pam"] {
        let directory = save_model(TRAINING_ROWS, &format!("-m {method} -k 2 --label kind"));
        let rows = "city,note,age\nROME,p,\nLima,q,25\nLima,r,59\n,s,19\n,t,\n";
        let printed = directory
            .write("new", rows)
            .run_successfully("predict model new");
        assert_eq!(extract_labels(&printed), "1010_", "{method}");
        assert!(
            printed
                .stdout
                .starts_with("city,note,age,cluster\nROME,p,,1\n")
        );
        let notes = [
            "such as `Lima`, in 2 rows",
            "no cluster for 1 row without any value",
        ];
        assert_contains(printed.stderr, &notes);
        assert_eq!(predict_labels(&directory, "AGE,City\n61,\n"), "1");
        let error = get_prediction_error(&directory, "age,town\n20,Oslo\n");
        assert_contains(error, &["new: the model needs the column `city`"]);
        let printed = directory.run_successfully("predict model training --label kind");
        assert_contains(printed.stderr, &["ari 1.0000"]);
    }
}

#[test]
fn new_cells_are_read_in_the_notation_of_the_training_column() {
    // Training cells, their options, new cells, and the new values.
    let cases: [(&str, &str, &str, &[f64]); 14] = [
        (
            "01/13/1970|02/20/1970",
            "",
            "01/02/1970|1970-01-05",
            &[1.0, 4.0],
        ),
        ("13/01/1970|20/02/1970", "", "01/02/1970", &[31.0]),
        (
            "01/02/1970|03/04/1970",
            "dates = 'month-first'",
            "02/01/1970",
            &[31.0],
        ),
        ("19700105|19700203", "", "19700102|1970-01-03", &[1.0, 2.0]),
        ("3|20240131|7", "", "20240201", &[20_240_201.0]),
        ("1,5|2,25", "", "1.500|1,500", &[1500.0, 1.5]),
        ("1.5|2.25", "", "1,500|1.500", &[1500.0, 1.5]),
        ("<LOD|1.5|2.5|4.5", "", "<LOD|9", &[0.75, 9.0]),
        (
            "1970-01-05|1970-02-03",
            "",
            "01/02/1970|01/14/1970",
            &[1.0, 13.0],
        ),
        ("3|7|3", "", "1,5", &[1.5]),
        ("1.5 kg|2.5 kg|4 kg", "", "7 kg|<1 kg", &[7.0, 0.5]),
        (
            "22:00|23:00|23:30|00:30|01:00",
            "",
            "21:00|03:00",
            &[-0.125, 0.125],
        ),
        ("20:00|21:00|23:00", "", "03:00", &[1.125]),
        ("30:00:00|45:00|50:00:10", "", "1080:00", &[0.75]),
    ];
    for (training, options, cells, expected) in cases {
        let table = read_new_rows(&build_file(training), options, &build_file(cells)).unwrap();
        assert_eq!(
            table.columns()[0].values,
            Values::Numeric(expected.into()),
            "{training}"
        );
    }
}

#[test]
fn new_cells_get_the_training_levels_and_missing_markers() {
    let cases = [
        ("NA|US|DE|US|NA|DE", "", "NA|us|?|FR", "NA|US||FR"),
        ("x||x||x|", "", "|x", "(blank)|x"),
        ("1|2|1|2", "categorical = ['value']", "2.0|3", "2|3"),
        ("low|high|low", "ordinal = ['value']", "High|n/a", "high|"),
        ("3|-9|7|5", "missing = ['-9']", "-9|4", "|4"),
    ];
    for (training, options, cells, expected) in cases {
        let table = read_new_rows(&build_file(training), options, &build_file(cells)).unwrap();
        let values = (0..table.rows()).map(|row| table.columns()[0].values.format_value(row));
        assert_eq!(values.collect::<Vec<_>>().join("|"), expected, "{training}");
    }
}

#[test]
fn a_cell_of_another_type_is_an_error_with_its_position() {
    let cases = [
        ("1.5 kg|2.5 kg", "3 kg|7 lb", "a number in `kg`"),
        ("1.5 kg|2.5 kg", "|7", "a number in `kg`"),
        ("1,5|2,5", "|1.5", "a decimal comma"),
        ("3|7|3", "|2024-01-31", "a number, not"),
        ("01/13/2024|02/20/2024", "|13/01/2024", "the month first"),
        ("2024-01-13|2024-02-20", "|01/02/2024", "a known order"),
        ("22:00|23:00", "|2024-01-31", "a time of day"),
        ("[1, 2]|[3, 4]", "|[1, 2, 3]", "vectors of 2 numbers"),
    ];
    for (training, cells, expected) in cases {
        let error = read_new_rows(&build_file(training), "", &build_file(cells)).unwrap_err();
        assert_contains(error, &["line 3, column `value`", expected]);
    }
}

#[test]
fn columns_without_a_header_are_matched_by_position() {
    let training = "1.5,2.5,a\n1.6,2.4,a\n1.4,2.6,a\n9.5,7.5,b\n9.6,7.4,b\n";
    let directory = save_model(training, "-m k-means -k 2 --label 3");
    assert_eq!(predict_labels(&directory, "9,7,a\n"), "1");
    assert_eq!(predict_labels(&directory, "9,7,a\n1,,a\n"), "10");
    assert_contains(
        get_prediction_error(&directory, ",7,1\n"),
        &["have 2 columns"],
    );
    assert_eq!(predict_labels(&directory, "x2,x1\n7,9\n"), "1");
    let error = get_prediction_error(&directory, "0,9,7,1\n");
    assert_contains(error, &["have 4 columns, but the training rows had 3"]);
}

#[test]
fn distances_to_the_training_rows_are_matched_by_name() {
    let training = ",a,b,c\na,0,1,9\nb,1,0,8\nc,9,8,0\n";
    let directory = save_model(training, "-m pam -k 2 --set distance=precomputed");
    assert_eq!(predict_labels(&directory, training), "001");
    assert_eq!(
        predict_labels(&directory, "name,c,a,b\np,1,8,7\nq,7,2,1\n"),
        "10"
    );
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let directory = save_model(TRAINING_ROWS, "-k 2");
    std::fs::copy(directory.get_path("model"), directory.get_path("m.csv")).unwrap();
    directory.write("new.csv", TRAINING_ROWS);
    for (arguments, expected) in [
        (
            "cluster training --save-model ./training",
            "would overwrite",
        ),
        (
            "cluster training --save-model a.csv -o ./a.csv",
            "two outputs",
        ),
        ("predict m.csv training -o m.csv", "would overwrite"),
        ("predict model new.csv -o new.csv", "would overwrite"),
    ] {
        assert_contains(directory.run_expecting_error(arguments).stderr, &[expected]);
    }
    directory.run_successfully("predict model new.csv -o new.parquet");
    let printed = directory.run_successfully("predict model new.parquet");
    assert_eq!(extract_labels(&printed), "0000111");
}

#[test]
fn a_damaged_or_newer_model_file_is_refused() {
    const VERSION_OFFSET: usize = 14;
    const PAYLOAD_OFFSET: usize = 50;
    let table = read_with_defaults(TRAINING_ROWS).table;
    for method in ["k-prototypes", "pam"] {
        let directory = save_model(TRAINING_ROWS, &format!("-m {method} -k 2"));
        let bytes = std::fs::read(directory.get_path("model")).unwrap();
        for index in 0..bytes.len() {
            assert!(Model::from_bytes(&bytes[..index]).is_err());
            let mut changed = bytes.clone();
            changed[index] ^= 0x45;
            assert!(Model::from_bytes(&changed).is_err(), "byte {index}");
            // With a matching checksum, any payload gives labels or an error.
            let checksum = Sha256::digest(&changed[PAYLOAD_OFFSET..]);
            changed[VERSION_OFFSET + 4..PAYLOAD_OFFSET].copy_from_slice(&checksum);
            if let Ok(prediction) = Model::from_bytes(&changed).and_then(|it| it.predict(&table)) {
                assert_eq!(prediction.labels.len(), table.rows());
            }
        }
        let mut newer = bytes.clone();
        newer[VERSION_OFFSET] = 2;
        for (content, expected) in [
            (&newer[..], "model: the model file has format version 2"),
            (
                &bytes[..bytes.len() - 1],
                "model: the model file is truncated or damaged",
            ),
            (TRAINING_ROWS.as_bytes(), "model: it is not a model file"),
        ] {
            let error = get_prediction_error(directory.write("model", content), TRAINING_ROWS);
            assert_contains(error, &[expected]);
        }
    }
}

/// The files were saved from `clean.csv` with the flags that `tests/fixtures/models/README.md` lists.
/// They must never be regenerated: they stand for the files that users have.
#[test]
fn stored_version_1_files_still_label_rows() {
    let fixtures = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/models");
    let directory = TestDirectory::new();
    let rows = String::from_utf8(read_fixture("clean.csv")).unwrap();
    for method in ["auto", "dbscan", "gaussian-mixture", "k-prototypes"] {
        let bytes = std::fs::read(fixtures.join(format!("{method}.v1.model"))).unwrap();
        assert_eq!(Model::from_bytes(&bytes).unwrap().method_name(), method);
        let labels = predict_labels(directory.write("model", bytes), &rows);
        assert_eq!(labels, "011001011010", "{method}");
    }
}
