//! `scaling` through the binary: built-in methods and a user's `command` get the same columns.
#![cfg(unix)]

use std::path::Path;
use std::process::Command;

const REPRISE: &str = env!("CARGO_BIN_EXE_reprise");

/// Runs `reprise` in `directory` and returns its standard output.
fn run_reprise(directory: &Path, arguments: &[&str]) -> String {
    let output = Command::new(REPRISE)
        .args(arguments)
        .current_dir(directory)
        .env("REPRISE_CACHE", directory.join("cache"))
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{stderr}");
    String::from_utf8(output.stdout).unwrap()
}

/// Creates a directory with `data.csv`, in which `signal` separates two classes and `noise` has a
/// far larger range.
fn create_project() -> tempfile::TempDir {
    let format_row = |row: u32| {
        let (class, noise) = (row % 2, f64::from(row / 2 * (row / 2)) * 10.5);
        format!(
            "{},{noise},c{class}\n",
            f64::from(class) + f64::from(row % 5) / 100.0
        )
    };
    let rows: String = (0..40).map(format_row).collect();
    let directory = tempfile::tempdir().unwrap();
    let table = format!("signal,noise,class\n{rows}");
    std::fs::write(directory.path().join("data.csv"), table).unwrap();
    directory
}

/// Runs built-in k-means and k-means as a `command` that does no scaling of its own. Returns their
/// ARIs and the `noise` column that the command received.
fn run_both_methods(dataset_keys: &str) -> (Vec<f64>, Vec<f64>) {
    let project = create_project();
    let script = "cp \"$2\" received.csv\n\
        \"$1\" cluster \"$2\" --method k-means --k 2 --set distance=euclidean | awk -F, '{print $NF}'";
    let spec = format!(
        "metrics = ['ari']\nseeds = 1\n\
         [[dataset]]\nname = 'data'\npath = 'data.csv'\nlabel = 'class'\n{dataset_keys}\n\
         [[method]]\nname = 'k-means'\nk = 2\n\
         [[method]]\nname = 'command'\ncommand = ['sh', 'method.sh', '{REPRISE}', '{{data}}']\n"
    );
    std::fs::write(project.path().join("method.sh"), script).unwrap();
    std::fs::write(project.path().join("spec.toml"), spec).unwrap();
    run_reprise(project.path(), &["run", "spec.toml"]);
    let read_column = |file: &str, name: &str| -> Vec<f64> {
        let mut reader = csv::Reader::from_path(project.path().join(file)).unwrap();
        let index = reader
            .headers()
            .unwrap()
            .iter()
            .position(|header| header == name);
        let records = reader.records().map(Result::unwrap);
        records
            .map(|record| record[index.unwrap()].parse().unwrap())
            .collect()
    };
    (
        read_column("results/spec/scores.csv", "value"),
        read_column("received.csv", "noise"),
    )
}

#[test]
fn both_methods_get_min_max_columns_by_default() {
    let (scores, noise) = run_both_methods("");
    assert_eq!(scores, [1.0, 1.0]);
    assert_eq!([noise[0], noise[2], noise[39]], [0.0, 1.0 / 361.0, 1.0]);
}

#[test]
fn both_methods_get_z_scores() {
    let (scores, noise) = run_both_methods("scaling = 'z-score'");
    assert_eq!(scores, [1.0, 1.0]);
    assert!(noise.iter().sum::<f64>().abs() < 1e-9);
    assert!((noise.iter().map(|z| z * z).sum::<f64>() - 40.0).abs() < 1e-9);
}

#[test]
fn both_methods_get_raw_columns_with_no_scaling_or_euclidean_distance() {
    for keys in ["scaling = 'none'", "distance = 'euclidean'"] {
        let (scores, noise) = run_both_methods(keys);
        assert!(
            scores.len() == 2 && scores.iter().all(|&ari| ari < 0.1),
            "{scores:?}"
        );
        assert_eq!([noise[0], noise[2], noise[39]], [0.0, 10.5, 3790.5]);
    }
}

#[test]
fn cluster_command_accepts_scaling() {
    let project = create_project();
    let separates_classes = |scaling: &str| {
        let command = format!(
            "cluster data.csv --label class --method pam --k 2 --set distance=euclidean --set scaling={scaling}"
        );
        let output = run_reprise(project.path(), &Vec::from_iter(command.split(' ')));
        let labels = output.lines().skip(1).map(|line| line.rsplit(',').next());
        let labels: Vec<_> = labels.collect();
        assert_eq!(labels.len(), 40);
        labels[0] != labels[1] && labels.chunks(2).all(|pair| pair == &labels[..2])
    };
    assert_eq!(
        ["z-score", "min-max", "none"].map(separates_classes),
        [true, true, false]
    );
}
