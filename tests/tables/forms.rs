//! Each format variant of a file gives the same table, or an error that names the reason.

use proptest::prelude::*;
use reprise::data::{Observations, Request, reader};

use crate::support::*;

/// Returns a checksum of the values, which ignores the names of columns and levels.
fn compute_checksum(file: impl AsRef<[u8]>) -> String {
    Observations::Table(read_with_defaults(file).table).checksum()
}

#[test]
fn the_clean_table_has_its_values() {
    let typed = read_with_defaults(read_fixture("clean.csv"));
    assert_eq!(
        describe_types(&typed),
        "numeric: age, income, change; date (numeric): seen; categorical: city, smoker"
    );
    assert!(format_column(&typed, "city").starts_with("São Paulo|Paris, Texas|"));
    // 13 January 2024 is day 19,735 of the Unix epoch.
    assert!(format_column(&typed, "seen").starts_with("19735|19886|"));
    assert_eq!(
        typed.describe_missing_values().unwrap(),
        "missing values: city 1, income 1"
    );
}

#[test]
fn pandas_openpyxl_and_r_write_the_same_table() {
    for name in [
        "pandas-index.csv",
        "pandas.csv.gz",
        "pandas-quoted.csv",
        "pandas-utf16.tsv",
        "pandas-german.csv",
        "pandas.xlsx",
        "titled.xlsx",
        "r.csv",
        "r-csv2.csv",
        "r-table.txt",
        "r-table-commas.csv",
        "r-table-bare.tsv",
        "r-table-no-header.txt",
        "r.arff",
    ] {
        assert_eq!(
            compute_checksum(read_fixture(name)),
            compute_checksum(read_fixture("clean.csv")),
            "{name}"
        );
    }
}

#[test]
fn numpy_writes_the_same_numbers() {
    let expected = try_read_table(
        read_fixture("clean.csv"),
        "ignore = ['city', 'smoker', 'seen']",
    )
    .unwrap();
    let expected = Observations::Table(expected.table).checksum();
    for name in ["numbers.npy", "numbers-by-column.npy", "numbers.txt"] {
        assert_eq!(compute_checksum(read_fixture(name)), expected, "{name}");
    }
    assert_eq!(
        compute_checksum(compress_gzip(&read_fixture("numbers.npy"))),
        expected
    );
    assert_contains(
        read_error(&read_fixture("numbers.npy")[..200], ""),
        &["cut short"],
    );
}

const CLEAN: &str = "age,ward,weight\n31,north,61.5\n45,south,\n52,north,1080.25\n38,south,-7\n";

#[test]
fn format_variants_give_the_clean_table() {
    let (header, rows) = CLEAN.split_once('\n').unwrap();
    let encode_utf16 = |bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{CLEAN}")
            .encode_utf16()
            .flat_map(bytes)
            .collect()
    };
    let mut variants = vec![
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().into(),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', "  ,  "),
        CLEAN
            .replace(",\n", ",?\n")
            .replace(',', " \t ")
            .replace('\n', " \n  "),
        CLEAN.replace(',', ";").replace('.', ","),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        CLEAN.replace("north", " \"north\""),
        CLEAN.replace("1080.25", "\"1,080.25\""),
        CLEAN.replace("-7", "−7"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n\n,,\n   \n"),
        CLEAN.replacen("north", "North ", 1),
        format!("Ward survey\n\n{CLEAN}"),
        format!("Ward survey, spring,\nExported:,2024-05-01,\n,,\n{CLEAN}"),
        format!("# made by hand, with care\n{CLEAN}# the end\n"),
        format!("{header}\n-,,-\n{rows}"),
        format!("{header}\n---,----,------\n{rows}").replace(',', " | "),
        format!("{header}\nyears,,kg\n{rows}"),
        format!("{CLEAN}\nSource: the front desk\n"),
        rows.into(),
    ];
    for missing in [
        "NA", "N/A", "?", "nan", "NULL", "None", "-", ".", "#N/A", "\\N", " ",
    ] {
        variants.push(CLEAN.replace(",\n", &format!(",{missing}\n")));
    }
    for variant in variants {
        assert_eq!(
            compute_checksum(&variant),
            compute_checksum(CLEAN),
            "{variant}"
        );
    }
    for variant in [
        encode_utf16(u16::to_le_bytes),
        encode_utf16(u16::to_be_bytes),
    ] {
        assert_eq!(compute_checksum(variant), compute_checksum(CLEAN));
    }
}

#[test]
fn each_excluded_row_is_reported_in_a_note() {
    let typed = read_with_defaults("Survey\nward,x\na,1.5\n,\nb,2.5\nward,x\na,4\nTotal,8\n,\n");
    assert_eq!(format_column(&typed, "x"), "1.5|2.5|4");
    let parts = [
        "line 2 for the header",
        "line 8",
        "1 repeated header",
        "first at line 4",
    ];
    assert_contains(typed.notes.join("\n"), &parts);
}

#[test]
fn the_error_for_an_ambiguous_file_names_the_flag_that_resolves_it() {
    let cases: [(&[u8], _, _, _); 5] = [
        (
            b"x;y\n1,234;1\n2,500;2\n",
            "--decimal",
            "decimal = 'comma'",
            "1.234|2.5",
        ),
        (
            b"x,y\n01/02/1970,1\n02/01/1970,2\n",
            "--dates",
            "dates = 'day-first'",
            "31|1",
        ),
        (
            b"x,y\nZ\xfcrich,1\nBern,2\n",
            "--encoding",
            "encoding = 'latin1'",
            "Zürich|Bern",
        ),
        (b"x,2,3\n1,5,6\n2,7,9\n", "--header", "header = true", "1|2"),
        (
            b"x,y\n1,2\nabc,4\n3,6\n",
            "--missing abc",
            "missing = ['abc']",
            "1||3",
        ),
    ];
    for (file, flag, options, values) in cases {
        assert_contains(read_error(file, ""), &["line", flag]);
        assert_eq!(
            format_column(&try_read_table(file, options).unwrap(), "x"),
            values
        );
    }
}

#[test]
fn consecutive_integers_can_be_a_header() {
    for (file, first_name) in [
        ("0,1,2\n0.5,0.25,1.5\n0.7,0.1,2.5\n", "0"),
        ("0,1,2,3,4,5\n7,3,9,1,1,2\n8,4,0,2,5,5\n", "0"),
        ("land,2019,2020,2021\na,1.5,2,3\nb,4,5.5,6\n", "land"),
        ("0,1,2\n5,7,9\n6,8,3\n", "x1"),
    ] {
        assert_eq!(
            read_with_defaults(file).column_types[0].0,
            first_name,
            "{file}"
        );
    }
    assert_contains(read_error("0,1,2,3\n5,7,9,1\n6,8,3,2\n", ""), &["--header"]);
}

#[test]
fn the_header_above_row_names_is_found_and_keeps_its_names() {
    let words = read_with_defaults(",x1,size\n0,red,big\n1,blue,big\n2,red,small\n");
    assert_eq!(
        describe_types(&words),
        "categorical: x1, size; left out (identifier): x1_2"
    );
    let one_column = read_with_defaults("\"hours\"\n\"1\" 3\n\"2\" 5.5\n\"3\" 7\n");
    assert_eq!(format_column(&one_column, "hours"), "3|5.5|7");
}

#[test]
fn a_malformed_or_unsupported_file_is_rejected_with_the_reason() {
    let compressed = compress_gzip(CLEAN.as_bytes());
    let cases: [(&[u8], &str); 11] = [
        (b"", "empty"),
        (b"a,b\n", "no rows"),
        (b"a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cells"),
        (b"a,b\n1,2\n3\n6,7\n", "line 3 has 1 cell"),
        (b"a,b\n1,x\n2,\"y\n3,z\n", "line 3 opens a quotation"),
        (&compressed[..40], "cannot decompress"),
        (&read_fixture("pandas.xlsx")[..900], "xlsx"),
        (
            b"[\n {\"a\": 1, \"b\": 2},\n {\"a\": 3, \"b\": 4}\n]",
            "JSON",
        ),
        (b"<!DOCTYPE html>\n<p>Log in</p>", "HTML"),
        (b"PAR1\x15\x04", "Parquet"),
        (b"a\0,\0b\0\n\0", "utf-16le"),
    ];
    for (file, expected) in cases {
        assert_contains(read_error(file, ""), &[expected]);
    }
}

/// Builds a table that is parsed in several chunks. `get_override` can replace a row.
fn build_long_table(get_override: impl Fn(usize) -> Option<&'static str>) -> String {
    let padding = " ".repeat(100);
    build_lines("x,y", 9000, |row| {
        get_override(row).map_or_else(|| format!("{row}.5,a{}{padding}", row % 3), String::from)
    })
}

#[test]
fn a_long_file_keeps_its_order_and_line_numbers() {
    let build_file = |start: usize| {
        let breaks = format!(",\"{}\"\r\n", "b\r\n".repeat(30));
        let row = |row: usize| match row < start {
            true => format!("{row}.5,a{:100}\r\n", ""),
            false => format!("{row}.5{breaks}"),
        };
        "x,y\r\n".to_owned() + &(0..9000).map(row).collect::<String>()
    };
    for (start, last_line) in [(0, 278_971), (4000, 158_971), (9000, 9001)] {
        let sheet = reader::parse(build_file(start).as_bytes(), &Request::default()).unwrap();
        let expected = (0..9000).map(|row| format!("{row}.5"));
        assert!(sheet.columns[0].iter().eq(expected));
        assert_eq!(sheet.lines[8999], last_line);
    }
    for (line, expected) in [
        ("1", "line 7002 has 1 cell"),
        ("1,2,3", "line 7002 has 3"),
        ("1,\"a", "line 7002 opens"),
        ("abc,a", "line 7002, column `x`"),
    ] {
        let file = build_long_table(|row| (row == 7000).then_some(line));
        assert_contains(read_error(file, ""), &[expected]);
    }
    let typed = read_with_defaults(build_long_table(|row| {
        (row == 8999).then_some("Source: a survey")
    }));
    assert_eq!(typed.table.rows(), 8999);
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, rng_seed: prop::test_runner::RngSeed::Fixed(0), ..ProptestConfig::default() })]

    #[test]
    fn any_text_round_trips_through_a_csv_writer(
        texts in prop::collection::vec("[a é,;\t\"'\r\n#]{0,8}", 1..8),
        delimiter in prop::sample::select(&b",;\t"[..]),
    ) {
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
        writer.write_record(["x", "text", "y"]).unwrap();
        for text in &texts {
            writer.write_record(["1.5", text, "7"]).unwrap();
        }
        let sheet = reader::parse(&writer.into_inner().unwrap(), &Request::default()).unwrap();
        prop_assert_eq!(sheet.columns[1].iter().collect::<Vec<_>>(), texts);
    }
}

#[test]
fn a_long_and_wide_file_keeps_the_position_of_each_cell() {
    let row = |row: usize| (0..131).map(move |column| (row * 131 + column).to_string());
    let line = |index| row(index).collect::<Vec<_>>().join(",");
    let file = build_lines(&["x"; 131].join(","), 1400, line);
    let sheet = reader::parse(file.as_bytes(), &Request::default()).unwrap();
    assert!((0..1400).all(|index| sheet.iter_row(index).eq(row(index))));
}

/// Builds 40 rows whose last column has `cells` in line 7 and in `last_line`.
fn build_quoted_table(prefix: fn(usize) -> String, cells: [&str; 2], last_line: usize) -> String {
    build_lines("price,size,item", 40, |row| {
        let item = match row + 2 {
            7 => cells[0],
            line if line == last_line => cells[1],
            _ => ["lamp", "cable"][row % 2],
        };
        format!("{},{item}", prefix(row))
    })
}

#[test]
fn an_unclosed_quote_that_pairs_with_a_later_one_is_rejected_with_both_lines() {
    let numbers: fn(usize) -> String = |row| format!("{row}.5,{}", row % 7);
    let words: fn(usize) -> String = |row| ["low,big", "high,small", "low,small"][row % 3].into();
    for prefix in [numbers, words] {
        for cells in [
            ["\"slim stand", "screen 24\""],
            ["\"", "\""],
            ["\"a,b", "c\""],
        ] {
            for last_line in [8, 23, 41] {
                for delimiter in [",", ";", "\t"] {
                    let file = build_quoted_table(prefix, cells, last_line).replace(',', delimiter);
                    assert_contains(
                        read_error(file, ""),
                        &["line 7", &format!("line {last_line}")],
                    );
                }
            }
        }
    }
    let single_column = build_quoted_table(|_| String::new(), ["\"slim", "tv 24\""], 23);
    assert_contains(
        read_error(single_column.replace("price,size", "").replace(',', ""), ""),
        &["line 7", "line 23"],
    );
    let file = build_long_table(|row| match row {
        3000 => Some("1.5,\"a"),
        8000 => Some("2.5,b\""),
        _ => None,
    });
    assert_contains(read_error(file, ""), &["line 3002", "line 8002"]);
}

#[test]
fn a_multiline_cell_with_delimiters_is_one_cell() {
    for cell in [
        "Acme\n12, High St, Leeds",
        "a, b\n\nc, d, e\nf, g, h",
        "1,2\n3,4\n5,6",
    ] {
        for prefix in ["1.5,2", "low,big"] {
            let file = format!("x,y,text\n{prefix},a\n{prefix},\"{cell}\"\n{prefix},b\n");
            let sheet = reader::parse(file.as_bytes(), &Request::default()).unwrap();
            assert_eq!(
                sheet.columns[2].iter().collect::<Vec<_>>(),
                ["a", cell, "b"]
            );
        }
    }
}
