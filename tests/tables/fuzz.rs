//! Mutates sample files at random: the readers must return a valid table or an error.
//!
//! Each test tries a few hundred files. `REPRISE_FUZZ_SECONDS` sets a minimum duration, and
//! `REPRISE_FUZZ_SEED` sets the seed.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use rand::RngExt;
use rand::seq::IndexedRandom;
use reprise::data::{Levels, Values};
use reprise::method::{Random, Seed};

use crate::arff::{DENSE, SPARSE};
use crate::support::{
    build_sheet_rows, build_workbook_with_settings, read_fixture, try_read_table,
};

const TOKENS: &str = "\"~\"\"~'~\\~,~;~\t~|~ ~\n~\r~\r\n~\n\n~#~# ~%~{~}~?~NA~-~.~(~)~$~é~−~１~\u{a0}~\u{feff}~\0~\
    0~1,234~1.234~1e999~-1e308~inf~99999999999999999999~2024~01/02/2024~2024-02-30~12:30 PM~+05~ kg~\
    Total~id~sep=;\n~@data\n~@attribute x ~date~string~real~{0 1}~<c r=\"XFD9\"><v>1</v></c>~ t=\"s\"~ r=\"A0\"";

const OPTIONS: [&str; 12] = [
    "header = true",
    "header = false",
    "skip = 2",
    "delimiter = 'space'",
    "delimiter = ';'",
    "decimal = 'comma'",
    "dates = 'month-first'",
    "label = '1'",
    "ordinal = ['2']",
    "numeric = ['3']",
    "missing = ['0']",
    "encoding = 'windows-1252'",
];

fn mutate_sample(samples: &[Vec<u8>], random: &mut Random) -> Vec<u8> {
    let tokens: Vec<&[u8]> = TOKENS.split('~').map(str::as_bytes).collect();
    let mut file = samples.choose(random).unwrap().clone();
    for _ in 0..1 << random.random_range(0..4) {
        let start = random.random_range(0..=file.len());
        let max_length = 1 << random.random_range(0..9);
        let end = file.len().min(start + random.random_range(0..max_length));
        let token = tokens.choose(random).unwrap().to_vec();
        let (range, replacement) = match random.random_range(0..16) {
            0 => (start..file.len(), Vec::new()),
            1 => (start..file.len().min(start + 1), vec![random.random()]),
            2..5 => (start..end, Vec::new()),
            5 | 6 => (
                start..end,
                file[start..end].repeat(random.random_range(2..30)),
            ),
            7 | 8 => (start..end, token),
            9 if start < file.len() && file[start].is_ascii() => {
                let parts = file.split(|&byte| byte == file[start]).collect::<Vec<_>>();
                (0..file.len(), parts.join(&token[..]))
            }
            _ => (start..start, token),
        };
        file.splice(range, replacement);
        file.truncate(50_000);
    }
    file
}

/// Returns whether `file` parses. Panics if the resulting table violates an invariant.
fn check_file(file: &[u8], options: &str) -> bool {
    let Ok(typed) = try_read_table(file, options) else {
        return false;
    };
    assert!(typed.table.rows() > 0);
    for column in typed.table.columns() {
        match &column.values {
            Values::Numeric(numbers) => assert!(!numbers.iter().any(|x| x.is_infinite())),
            Values::Categorical(levels) | Values::Ordinal(levels) => {
                let compacted = Levels::from_codes(&levels.codes);
                assert_eq!(
                    (&compacted.codes, compacted.names.len()),
                    (&levels.codes, levels.names.len())
                );
            }
        }
    }
    true
}

/// Checks mutations of `samples`, each converted to a file by `wrap`.
fn run_fuzzer(samples: &[Vec<u8>], wrap: fn(Vec<u8>) -> Vec<u8>) {
    const TIMEOUT: Duration = Duration::from_secs(60);
    let read_variable = |name| std::env::var(name).map_or(0, |value| value.parse().unwrap());
    let deadline = Instant::now() + Duration::from_secs(read_variable("REPRISE_FUZZ_SECONDS"));
    let mut random = Seed(read_variable("REPRISE_FUZZ_SEED")).random("fuzz");
    let (case_sender, cases) = mpsc::channel::<(Vec<u8>, &str)>();
    let (result_sender, results) = mpsc::channel();
    std::thread::spawn(move || {
        cases
            .iter()
            .try_for_each(|(file, options)| result_sender.send(check_file(&file, options)))
    });
    let (mut file_count, mut table_count) = (0, 0);
    while file_count < 300 || Instant::now() < deadline {
        let sample = mutate_sample(samples, &mut random);
        let options = OPTIONS
            .get(random.random_range(0..2 * OPTIONS.len()))
            .unwrap_or(&"");
        case_sender.send((wrap(sample.clone()), options)).unwrap();
        let Ok(is_table) = results.recv_timeout(TIMEOUT) else {
            panic!(
                "a panic or hang with `{options}` on b\"{}\"",
                sample.escape_ascii()
            );
        };
        file_count += 1;
        table_count += usize::from(is_table);
    }
    println!("{file_count} files, of which {table_count} were tables");
    assert!(table_count > 0 && table_count < file_count);
}

#[test]
fn delimited_text() {
    let names = [
        "clean.csv",
        "r-csv2.csv",
        "r-table.txt",
        "r-table-bare.tsv",
        "numbers.txt",
    ];
    let inline_samples = [
        "Title\n\nid;price;when\n;€;\n1;1.234,5;01.02.2024 10:00\n2;(7,5);13.02.2024\nTotal;9;\n",
        "a,b\nx,y\nx,\"z\nz\"\n",
        "1 2\n3 4\n",
        "g,x,y\nGroup,Units,Price\na,10,1.5\na,20,2\na Total,30,3.5\nb,40,1\nb Total,40,1\nSum,70,4.5\n",
        "1,2,3\n0.5,0.1,0.7\n0.2,0.9,0.4\n0.3,0.8,0.1\n0.6,0.2,0.5\n0.9,0.3,0.8\n",
    ];
    run_fuzzer(
        &[&names.map(read_fixture)[..], &inline_samples.map(Vec::from)].concat(),
        |file| file,
    );
}

/// Rows after the first thousand are parsed in parallel chunks.
#[test]
fn delimited_text_in_parallel_chunks() {
    let rows = b"1.5,\"a\",2024-01-31\r\n2,b,\n-3,,2024-01-31 10:00:00\n".repeat(3);
    run_fuzzer(&[rows], |rows| {
        [&b"x,y,z\n"[..], &b"1,,\n".repeat(1000), &rows].concat()
    });
}

#[test]
fn arff() {
    run_fuzzer(
        &[read_fixture("r.arff"), DENSE.into(), SPARSE.into()],
        |file| file,
    );
}

#[test]
fn npy_arrays() {
    run_fuzzer(&["numbers.npy", "labels.npy"].map(read_fixture), |file| {
        file
    });
}

#[test]
fn workbooks() {
    let rows = build_sheet_rows("'Title\n'x|'y|'z\n1.5|'a|'2024-01-01\n2|'b|'1,5\n3|'a|7");
    let with_properties = format!(
        r#"<cols><col min="2" max="3" hidden="1"/></cols>{rows}<row r="6" hidden="1"><c r="A6"><f>A5</f><v>0</v></c></row><mergeCells><mergeCell ref="B5:B6"/></mergeCells>"#
    );
    run_fuzzer(&[rows.into(), with_properties.into()], |rows| {
        let settings = r#"<calcPr fullCalcOnLoad="1"/>"#;
        build_workbook_with_settings(&[&String::from_utf8_lossy(&rows)], settings)
    });
}

#[test]
fn an_npy_shape_whose_product_overflows_is_rejected() {
    let header = "{'descr': '<f8', 'fortran_order': True, 'shape': (12222222222222222222, 3), }\n";
    let length = [header.len() as u8, 0];
    let file = [b"\x93NUMPY\x01\0", &length[..], header.as_bytes()].concat();
    assert!(!check_file(&file, ""));
}
