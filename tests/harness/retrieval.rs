//! Retrieval specs on user-supplied features, through the executable.

use std::fs;
use std::path::Path;

use reprise::matrix::Matrix;

/// Separated classes in `column_count` dimensions; row i has class i mod `class_count`.
fn generate_blobs(
    row_count: usize,
    column_count: usize,
    class_count: usize,
    spread: f64,
) -> Matrix {
    use rand::RngExt;
    let mut random = reprise::method::Seed(5).random("blobs");
    Matrix::from_fn(row_count, column_count, |row, column| {
        let centre = if column % class_count == row % class_count {
            3.0
        } else {
            0.0
        };
        centre + spread * random.random_range(-1.0..1.0)
    })
}

const METHODS: &str = r#"
[[method]]
name = "graph"
marks = 5
rounds = 2
[[method]]
name = "kpca-ocsvm"
dims = 3
k = 3
marks = "cluster"
"#;

fn encode_npy(features: &Matrix) -> Vec<u8> {
    let shape = (features.rows(), features.columns());
    let header = format!("{{'descr': '<f8', 'fortran_order': False, 'shape': {shape:?}, }}");
    let mut content = b"\x93NUMPY\x01\x00\x76\x00".to_vec();
    content.extend(format!("{header:<117}\n").bytes());
    content.extend(features.values().iter().flat_map(|x| x.to_le_bytes()));
    content
}

fn run_and_read_scores(directory: &Path, dataset: &str) -> String {
    let header = "task = \"retrieval\"\nmetrics = [\"map\"]\n[[dataset]]\ntitle = \"custom\"";
    fs::write(
        directory.join("custom.toml"),
        format!("{header}\n{dataset}{METHODS}"),
    )
    .unwrap();
    let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_reprise"));
    command
        .current_dir(directory)
        .env("REPRISE_CACHE", directory.join("cache"));
    command.args(["run", "custom.toml"]).assert().success();
    fs::read_to_string(directory.join("results/custom/scores.csv")).unwrap()
}

#[test]
fn a_table_and_an_array_give_the_same_scores_and_marks_are_counted() {
    let (directory, features) = (tempfile::tempdir().unwrap(), generate_blobs(36, 3, 3, 0.02));
    let class = |row: usize| ["cat", "dog", "owl"][row % 3];
    let mut table = "a,b,c,class\n".to_owned();
    for (row, x) in features.iter_rows().enumerate() {
        table += &format!("{},{},{},{}\n", x[0], x[1], x[2], class(row));
    }
    let labels: Vec<&str> = (0..36).map(class).collect();
    fs::write(directory.path().join("custom.csv"), table).unwrap();
    fs::write(directory.path().join("custom.npy"), encode_npy(&features)).unwrap();
    fs::write(directory.path().join("labels.txt"), labels.join("\n")).unwrap();

    let scores = run_and_read_scores(directory.path(), "path = \"custom.csv\"\nlabel = \"class\"");
    let array = "path = \"custom.npy\"\nlabel_file = \"labels.txt\"";
    assert_eq!(run_and_read_scores(directory.path(), array), scores);
    for row in [
        "custom,graph,marks=5;rounds=2,0,feedback,,marks,10.0,ok",
        "custom,graph,marks=5;rounds=2,0,feedback,owl,map,1.0,ok",
        "custom,kpca-ocsvm,dims=3;k=3;marks=cluster,0,k+feedback,,marks,12.0,ok",
    ] {
        assert!(scores.contains(row), "{row} is not in\n{scores}");
    }
}

#[test]
fn a_missing_feature_value_is_rejected_before_any_cell_runs() {
    let directory = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(directory.path().join(name), text).unwrap();
    write("custom.csv", "a,b,kind\n1,2,x\n3,,x\n5,7,y\n2,4,y\n");
    let dataset = "task = 'retrieval'\n[[dataset]]\npath = 'custom.csv'\nlabel = 'kind'";
    write("custom.toml", &format!("{dataset}{METHODS}"));
    let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_reprise"));
    command
        .current_dir(&directory)
        .env("REPRISE_CACHE", "cache");
    let assertion = command.args(["run", "custom.toml", "--dry-run"]).assert();
    let errors = String::from_utf8_lossy(&assertion.get_output().stderr).into_owned();
    assert!(errors.contains("`b` has none in row 2"), "{errors}");
    assertion.code(2);
}
