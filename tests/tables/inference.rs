//! Type inference for columns of text.

use reprise::data::Values;

use crate::support::*;

/// Returns the type inferred for a column of 40 rows, next to a numeric column.
fn infer_column_type(name: &str, build_cell: fn(usize) -> String) -> String {
    let build_line = |row| format!("{},{}.5", build_cell(row), row * 7 % 11);
    let typed = read_with_defaults(build_lines(&format!("{name},x"), 40, build_line));
    typed.column_types[0].1.to_string()
}

#[test]
fn identifiers_and_uninformative_columns_are_excluded() {
    type Case = (&'static str, fn(usize) -> String);
    let identifiers: [Case; 8] = [
        ("n", |row| (row + 1).to_string()),
        ("n", |row| (row * 7 % 40).to_string()),
        ("PatientID", |row| (row * row + 5000).to_string()),
        ("patient_id", |row| (row.min(29) * 3).to_string()),
        ("empno", |row| (row * row + 7000).to_string()),
        ("tag", |row| format!("{:06}", row * row)),
        ("who", |row| format!("P-{row}")),
        ("", |row| (row % 8).to_string()),
    ];
    for (name, build_cell) in identifiers {
        assert_eq!(
            infer_column_type(name, build_cell),
            "left out (identifier)",
            "{name}"
        );
    }
    let build_remark = |row| format!("came back after {row} days");
    assert_eq!(
        infer_column_type("remark", build_remark),
        "left out (free text)"
    );
    assert_eq!(
        infer_column_type("site", |_| "A".into()),
        "left out (constant)"
    );
    assert_eq!(
        infer_column_type("site", |_| "NA".into()),
        "left out (no values)"
    );
}

#[test]
fn measurements_and_codes_are_kept() {
    assert_eq!(
        infer_column_type("Year", |row| (1980 + row).to_string()),
        "numeric"
    );
    assert_eq!(
        infer_column_type("paid", |row| (row * row + 9).to_string()),
        "numeric"
    );
    assert_eq!(
        infer_column_type("price", |row| format!("${row}.99")),
        "numeric"
    );
    assert_eq!(
        infer_column_type("ward_id", |row| (row % 4).to_string()),
        "categorical"
    );
    assert_eq!(
        infer_column_type("area", |row| format!("0213{}", row % 4)),
        "categorical"
    );
    let doors = |row: usize| ["2", "3", "4", "5more"][row % 4].to_owned();
    assert_eq!(infer_column_type("doors", doors), "categorical");
    let day = |row| format!("2024-03-{:02}", row % 28 + 1);
    assert_eq!(infer_column_type("day", day), "date (numeric)");
}

#[test]
fn a_long_identifier_column_is_excluded_from_a_sample() {
    let file = build_lines("who,x", 10_500, |row| format!("P{row},{}", row % 7));
    assert_eq!(
        describe_types(&read_with_defaults(file)),
        "numeric: x; left out (identifier): who"
    );
}

#[test]
fn a_parse_failure_names_its_line_and_a_custom_marker_extends_the_defaults() {
    let file = "x,sex\n1.5,f\nNA,?\n2.5,m\n3.O,m\n4,f\n";
    assert_contains(
        read_error(file, ""),
        &["line 5", "`x`", "`3.O`", "--missing 3.O"],
    );
    let typed = try_read_table(file, "missing = ['3.O']").unwrap();
    assert_eq!(
        [format_column(&typed, "x"), format_column(&typed, "sex")],
        ["1.5||2.5||4", "f||m|m|f"]
    );
    assert_contains(
        read_error("x\n5 kg\n6 kg\n14 lb\n7 kg\n", ""),
        &["line 4", "14 lb"],
    );
}

#[test]
fn na_is_a_category_among_codes_and_missing_elsewhere() {
    let file = "region,area,x\nEU,Asia,1\nNA,NA,NA\nAS,Europe,3\nNA,NA,4\n";
    let columns = |keys| {
        let typed = try_read_table(file, keys).unwrap();
        ["region", "area", "x"]
            .map(|name| format_column(&typed, name))
            .join(" ")
    };
    assert_eq!(columns(""), "EU|NA|AS|NA Asia||Europe| 1||3|4");
    assert_eq!(columns("missing = ['NA']"), "EU||AS| Asia||Europe| 1||3|4");
    assert_eq!(
        columns("not_missing = ['NA']"),
        "EU|NA|AS|NA Asia|NA|Europe|NA 1||3|4"
    );
}

#[test]
fn variant_spellings_merge_but_codes_that_differ_by_case_do_not() {
    let typed = read_with_defaults("sex,gene,x\nM,AA,1\nm,AA,2\nM,Aa,3\nm,aa,5\nF,AA,7\n");
    assert_eq!(format_column(&typed, "sex"), "M|M|M|M|F");
    assert_eq!(format_column(&typed, "gene"), "AA|AA|Aa|aa|AA");
    assert_contains(typed.notes.concat(), &["merged spellings in `sex`"]);
    let vowels = read_with_defaults("word,x\nhid,1\nhId,2\nhid,4\nhId,7\n");
    assert_eq!(format_column(&vowels, "word"), "hid|hId|hid|hId");
}

#[test]
fn infinities_are_missing_with_a_note() {
    let typed = read_with_defaults("x\n1\ninf\n-Infinity\n1e999\n2\n");
    assert_eq!(format_column(&typed, "x"), "1||||2");
    assert_contains(typed.notes.concat(), &["line 3", "3 infinite values"]);
}

#[test]
fn ordinal_columns_take_their_order_from_levels_numbers_or_a_usual_scale() {
    let file = "pain,stars,coat\nsevere,10,b\nnone,9,c\nmild,2,a\n";
    let keys = "ordinal = ['pain', 'stars']\nlevels.coat = ['c', 'a', 'b']";
    let typed = try_read_table(file, keys).unwrap();
    for (column, codes) in typed
        .table
        .columns()
        .iter()
        .zip([[2, 0, 1], [2, 1, 0], [2, 0, 1]])
    {
        assert!(matches!(&column.values, Values::Ordinal(levels) if levels.codes == codes));
    }
    assert_contains(read_error(file, "ordinal = ['coat']"), &["--levels coat="]);
    assert_contains(
        read_error(file, "levels.coat = ['a', 'b']"),
        &["line 3", "`c`"],
    );
}

#[test]
fn a_request_overrides_inference_and_its_errors_are_named() {
    let file = "id,Body Weight,kind\n1,60,a\n2,70,b\n3,60,a\n";
    let keys = "numeric = ['id']\ncategorical = ['body_weight']\nlabel = '3'";
    let typed = try_read_table(file, keys).unwrap();
    assert_eq!(
        describe_types(&typed),
        "numeric: id; categorical: Body Weight; label: kind"
    );
    assert_eq!(typed.table.columns().len(), 2);
    assert_contains(read_error(file, "label = 'knid'"), &["did you mean `kind`"]);
    assert_contains(
        read_error(file, "numeric = ['id']\nignore = ['id']"),
        &["both"],
    );
    assert_contains(read_error(file, "ignore = ['1', '2', '3']"), &["no column"]);
}

#[test]
fn values_decide_where_a_name_fits_an_identifier_and_a_measurement() {
    for name in ["NO", "cell_number", "number", "IncomeTaxCode"] {
        assert_eq!(
            infer_column_type(name, |row| (row * 377 % 997).to_string()),
            "numeric"
        );
        let identifier_builders: [fn(usize) -> String; 3] = [
            |row| (row * row + 7).to_string(),
            |row| (row * 37 % 101).to_string(),
            |row| (row * 377 % 997 * 811 + 1_000_000).to_string(),
        ];
        for build_cell in identifier_builders {
            assert_eq!(
                infer_column_type(name, build_cell),
                "left out (identifier)",
                "{name}"
            );
        }
    }
    let build_scattered = |row: usize| (row * 377 % 997).to_string();
    assert_eq!(
        infer_column_type("invoice_no", build_scattered),
        "left out (identifier)"
    );
}

#[test]
fn dates_and_durations_in_usual_forms_are_days() {
    for (column, expected_type, days) in [
        ("02JAN1970|01FEB1970", "date", "1|31"),
        ("Feb-70|Jan-71", "date", "31|365"),
        ("1970Q2|1971Q1", "date", "90|365"),
        (
            "\"Friday, January 2, 1970\"|\"Sunday, February 1, 1970\"",
            "date",
            "1|31",
        ),
        ("19700102|19700201", "date", "1|31"),
        ("6 days 12:00:00|1 days 06:00:00", "duration", "6.5|1.25"),
        ("12:00|54:00", "duration", "0.5|2.25"),
        ("90:00|3:00:00", "duration", "0.0625|0.125"),
    ] {
        let file = format!("when\n{}\n", column.replace('|', "\n"));
        for keys in ["delimiter = ';'", "delimiter = ';'\nnumeric = ['when']"] {
            let typed = try_read_table(&file, keys).unwrap();
            assert_eq!(
                describe_types(&typed),
                format!("{expected_type} (numeric): when")
            );
            assert_eq!(format_column(&typed, "when"), days);
        }
    }
    assert_eq!(
        format_column(&read_with_defaults("n\n19700102\n19700231\n"), "n"),
        "19700102|19700231"
    );
    assert_contains(
        read_with_defaults("m\nJan-10\nFeb-10\n").notes.concat(),
        &["a month and a year"],
    );
    let ranges = |row: usize| ["1:5", "6:10", "26:30"][row % 3].to_owned();
    assert_eq!(infer_column_type("lines", ranges), "categorical");
    let message = read_error("bp,x\n120/80,1\n130/85,2\n", "numeric = ['bp']");
    assert!(message.contains("--categorical") && !message.contains("--missing"));
}

#[test]
fn sodium_is_a_category_among_elements() {
    let typed = read_with_defaults("ion,smokes\nK,Yes\nNa,Na\nCa,No\nNa,No\nK,Yes\n");
    assert_eq!(format_column(&typed, "ion"), "K|Na|Ca|Na|K");
    assert_eq!(format_column(&typed, "smokes"), "Yes||No|No|Yes");
    assert_contains(typed.notes.concat(), &["--missing Na", "--not-missing Na"]);
}

#[test]
fn seasons_dilutions_and_splits_are_categories() {
    for (column, expected_type) in [
        ("2003-04|2004-05|2011-12|2012-13", "categorical"),
        ("2003-04|2004-05", "categorical"),
        ("1:10|1:20|1:40", "categorical"),
        ("50:50|70:30|60:40|control", "categorical"),
        ("2003-04|2003-05|2004-05", "date (numeric)"),
        ("1:10|1:25|1:47", "date (numeric)"),
        ("50:50|70:31|60:40", "duration (numeric)"),
    ] {
        let rows = format!("{column}|").replace('|', "\n").repeat(10);
        assert_eq!(
            describe_types(&read_with_defaults(format!("v\n{rows}"))),
            format!("{expected_type}: v"),
            "{column}"
        );
    }
}

/// Returns a table whose column `v` repeats the `|`-separated `values` ten times.
fn repeat_values(values: &str) -> String {
    let values: Vec<&str> = values.split('|').collect();
    build_lines("x,v", 10 * values.len(), |row| {
        format!("{}.5,\"{}\"", row * 7 % 11, values[row % values.len()])
    })
}

/// Returns the type of the column that `repeat_values` builds, and its first values.
#[track_caller]
fn infer_repeated(values: &str) -> (String, String) {
    let typed = read_with_defaults(repeat_values(values));
    let actual = format_column(&typed, "v");
    let first_values: Vec<&str> = actual.split('|').take(values.split('|').count()).collect();
    (typed.column_types[1].1.to_string(), first_values.join("|"))
}

#[test]
fn one_value_and_blanks_form_a_checkbox() {
    for (values, expected) in [
        ("x|", "x|(blank)"),
        ("1||1", "1|(blank)|1"),
        ("|3", "(blank)|3"),
        ("By bus||", "By bus|(blank)|(blank)"),
        ("✓|✓|✓|✓|✓|✓|", "✓|✓|✓|✓|✓|✓|(blank)"),
        ("x|X||NA|x", "x|x|(blank)||x"),
    ] {
        assert_eq!(
            infer_repeated(values),
            ("categorical".into(), expected.into())
        );
    }
    let requested = try_read_table(repeat_values("x|"), "categorical = ['v']").unwrap();
    assert!(format_column(&requested, "v").starts_with("x|(blank)"));
    for values in ["x|NA", "UK|UK|UK|UK|UK|UK|"] {
        assert_contains(
            describe_types(&read_with_defaults(repeat_values(values))),
            &["left out (constant): v"],
        );
    }
}

#[test]
fn multi_select_answers_are_not_decimal_numbers() {
    for values in [
        "1,2|2|3|2,3|1,3",
        "2,1|1|1,2",
        "1|2|1|2|2;1",
        "1|1|2|1,2,10|2",
    ] {
        assert_eq!(
            infer_repeated(values),
            ("categorical".into(), values.into())
        );
    }
    let build_german_table = |values: &str| format!("x;v\n{}", values.repeat(10));
    let ambiguous = build_german_table("7,5;1,2\n8,1;2\n9,3;2,3\n");
    assert_contains(
        read_error(&ambiguous, ""),
        &["line 2", "`1,2`", "--categorical v"],
    );
    let requested = try_read_table(&ambiguous, "numeric = ['v']").unwrap();
    assert!(format_column(&requested, "v").starts_with("1.2|2|2.3"));
    let ratings = read_with_defaults(build_german_table("7,5;1,5\n8,1;5\n9,3;2,5\n"));
    assert!(format_column(&ratings, "v").starts_with("1.5|5|2.5"));
}

#[test]
fn letter_case_separates_symbols_and_genotypes_but_not_words() {
    for values in [
        "Mbps|MBps",
        "kbps|Mbps|Mbps|Mbps|Mbps|Mbps|MBps",
        "mW|MW",
        "AABB|aabb",
        "AABB|AaBb|aabb|aaBB",
    ] {
        assert_eq!(infer_repeated(values).1, values);
    }
    assert_eq!(infer_repeated("Yes|yes|YES|No").1, "Yes|Yes|Yes|No");
    assert_eq!(
        infer_repeated("New York|new york|USA|usa").1,
        "New York|New York|USA|USA"
    );
}

#[test]
fn every_spreadsheet_error_is_missing() {
    let errors = "#SPILL! #CALC! #FIELD! #BLOCKED! #CONNECT! #BUSY! #UNKNOWN! #PYTHON! \
        #GETTING_DATA #DIV/0! #NAME? #N/A #WERT! #¡VALOR! #ЗНАЧ! Err:502";
    for error in errors.split(' ') {
        assert_eq!(infer_repeated(&format!("1.5|{error}|4")).1, "1.5||4");
        assert_eq!(infer_repeated(&format!("a|{error}|b")).1, "a||b");
    }
    assert_eq!(infer_repeated("#1|#FF0000|#yes!").1, "#1|#FF0000|#yes!");
}

#[test]
fn a_vector_in_a_cell_becomes_numeric_columns() {
    for syntax in [
        "[A, -2.5, 1e-3]",
        "[A,-2.5,0.001]",
        "[ A  -2.5\n  1.e-03]",
        "(A, -2.5, 0.001)",
        "{A,-2.5,0.001}",
        "c(A, -2.5, 0.001)",
        "[[A -2.5 0.001]]",
        "array([A, -2.5, 0.001], dtype=float32)",
        "tensor([A, -2.5, 0.001], device='cuda:0')",
        "[np.float64(A), np.float64(-2.5), np.float64(0.001)]",
        "A;-2.5;0.001",
    ] {
        let [first, second] = ["1.5", "7"].map(|number| syntax.replace('A', number));
        for keys in ["", "numeric = ['v']"] {
            let typed =
                try_read_table(repeat_values(&format!("{first}|NA|{second}")), keys).unwrap();
            assert_eq!(
                describe_types(&typed),
                "numeric: x; vector of 3 (numeric): v",
                "{syntax}"
            );
            assert!(
                format_column(&typed, "v[0]").starts_with("1.5||7|"),
                "{syntax}"
            );
            assert!(
                format_column(&typed, "v[2]").starts_with("0.001||0.001|"),
                "{syntax}"
            );
        }
    }
    for values in [
        "(0, 10]|(10, 20]",
        "1.5 - 2.5|2.5 - 3.5",
        "[1]|[1, 3]",
        "f(1)|f(2)",
    ] {
        assert_eq!(
            infer_repeated(values),
            ("categorical".into(), values.into())
        );
    }
    assert_eq!(infer_repeated("(12)|(1 234.5)").1, "-12|-1234.5");
}

#[test]
fn an_incomplete_vector_is_refused_with_its_line() {
    for (build_cell, cause) in [
        ("[1.5, 2]", "2 elements"),
        ("[1.5 2 ... 3 4]", "`...`"),
        ("[1.5, 2, 3", "not a vector"),
    ] {
        let table = build_lines("x,v", 30, |row| match row {
            5 => format!("0.5,\"{build_cell}\""),
            _ => format!("{row}.5,\"[{row}, 2, 3]\""),
        });
        assert_contains(read_error(table, ""), &["line 7", cause, "--ignore"]);
    }
}

#[test]
fn censored_values_are_imputed_from_their_limit() {
    for (values, expected) in [
        ("1.2|<0.5|<0.5|<0.5|3", "1.2|0.25|0.25|0.25|3"),
        ("1.2|< 0.5|≤0.2|>100|>=90", "1.2|0.25|0.1|100|90"),
        ("1,25|<0,5|<0,5|3,5", "1.25|0.25|0.25|3.5"),
        ("1.5 mg|<1 mg|4 mg", "1.5|0.5|4"),
        ("0.8|<LOD|3", "0.8|0.4|3"),
    ] {
        assert_eq!(infer_repeated(values), ("numeric".into(), expected.into()));
    }
    let table = repeat_values("1.2|<0.5|3");
    let parts = ["line 3", "`<0.5` as 0.25", "10 values below"];
    assert_contains(read_with_defaults(&table).notes.concat(), &parts);
    assert!(
        format_column(&try_read_table(&table, "missing = ['<0.5']").unwrap(), "v")
            .starts_with("1.2||3")
    );
    for values in ["<=50K|>50K", "<18|18-65|>65", "0|1|2|>2", "<5|>5"] {
        assert_eq!(
            infer_repeated(values),
            ("categorical".into(), values.into())
        );
    }
}
