//! Input past a limit is rejected before it is loaded.

#![cfg(target_os = "linux")]

use reprise::data::limits::{MAX_BYTES, MAX_CELLS, MAX_COLUMNS, MAX_LINE_BYTES, MAX_ROWS};

use crate::support::*;

/// Runs `cluster` on the file `big` with 700 MB of address space, most of it the program's own.
fn assert_rejected_under_memory_limit(directory: &TestDirectory, expected: &str) {
    let mut command = assert_cmd::Command::new("sh");
    command
        .args(["-c", r#"ulimit -v 700000 && exec "$0" cluster "$1""#])
        .arg(env!("CARGO_BIN_EXE_reprise"))
        .arg(directory.get_path("big"))
        .env("RAYON_NUM_THREADS", "2");
    assert_contains(
        run_expecting_status(&mut command, 2).stderr,
        &["limit of", expected],
    );
}

fn assert_rejected(content: impl AsRef<[u8]>, expected: &str) {
    assert_rejected_under_memory_limit(TestDirectory::new().write("big", content), expected);
}

#[test]
fn too_many_columns_are_rejected() {
    assert_rejected("1,".repeat(MAX_COLUMNS) + "1\n", "100000 columns");
    let header = "{'descr': '<f8', 'fortran_order': False, 'shape': (2, 900000000), }\n";
    let npy = [
        b"\x93NUMPY\x01\0",
        &[header.len() as u8, 0][..],
        header.as_bytes(),
    ];
    assert_rejected(npy.concat(), "100000 columns");
}

#[test]
fn an_oversized_line_is_rejected() {
    assert_rejected(format!("a\n{}\n", "x".repeat(MAX_LINE_BYTES + 1)), "line 2");
}

#[test]
fn sparse_rows_that_expand_to_too_many_cells_are_rejected() {
    let header = build_lines("@relation r", 10_000, |index| {
        format!("@attribute a{index} real")
    });
    assert_rejected(
        header + "@data\n" + &"{}\n".repeat(MAX_CELLS / 10_000 + 1),
        "cells",
    );
}

#[test]
fn an_oversized_file_is_rejected() {
    let directory = TestDirectory::new();
    let file = std::fs::File::create(directory.get_path("big")).unwrap();
    file.set_len(MAX_BYTES + 1).unwrap();
    assert_rejected_under_memory_limit(&directory, "1.0 GB");
}

#[test]
fn compressed_files_that_expand_past_a_limit_are_rejected() {
    assert_rejected(compress_gzip(&vec![b'1'; 1_000_000]).repeat(900), "line 1");
    assert_rejected(compress_gzip(&b"1\n".repeat(500_000)).repeat(900), "rows");
    let cell = build_sheet_rows(&format!("'{}", "a".repeat(2 * MAX_LINE_BYTES)));
    assert_rejected(build_workbook(&[&cell]), "a cell");
}

#[test]
#[ignore = "needs several seconds, unoptimised"]
fn a_gzip_file_that_expands_past_the_size_limit_is_rejected() {
    let line = "1".repeat(999_999) + "\n";
    assert_rejected(compress_gzip(line.as_bytes()).repeat(1001), "1.0 GB");
}

#[test]
fn too_many_rows_are_rejected_without_loading_the_file() {
    let directory = TestDirectory::new();
    directory.write("big", "1\n".repeat(2 * MAX_ROWS));
    // Extended with a sparse region, so that the file does not fit in the address space.
    let file = std::fs::File::options()
        .write(true)
        .open(directory.get_path("big"));
    file.unwrap().set_len(MAX_BYTES - 1).unwrap();
    assert_rejected_under_memory_limit(&directory, "10000000 rows");
}
