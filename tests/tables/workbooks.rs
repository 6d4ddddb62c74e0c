//! The xlsx reader: sheets, number formats, formulas, and merged and hidden cells.

use crate::support::*;

#[test]
fn a_workbook_with_two_tables_requires_the_sheet_option() {
    let sheets = ["'x|'y\n1|2\n3|4", "'x|'y\n5|6\n7|8"].map(build_sheet_rows);
    let file = build_workbook(&[&sheets[0], &sheets[1]]);
    assert_contains(read_error(&file, ""), &["S0, S1", "--sheet"]);
    assert_eq!(
        format_column(&try_read_table(&file, "sheet = 's1'").unwrap(), "x"),
        "5|7"
    );
}

#[test]
fn numeric_cells_and_text_cells_have_separate_decimal_separators() {
    let file = build_workbook(&[&build_sheet_rows("'x\n'41.799,13\n'20.408\n1.125\n'7,5")]);
    assert_eq!(
        format_column(&read_with_defaults(file), "x"),
        "41799.13|20408|1.125|7.5"
    );
}

#[test]
fn a_merged_cell_fills_each_of_its_rows() {
    let rows = build_sheet_rows("'group|'x\n'a|1.5\n|2\n|3\n'b|4\n|5").replace("<v></v>", "");
    let merged = r#"<mergeCells><mergeCell ref="A2:A3"/><mergeCell ref="A5:A6"/></mergeCells>"#;
    let typed = read_with_defaults(build_workbook(&[&(rows + merged)]));
    assert_eq!(format_column(&typed, "group"), "a|a||b|b");
}

#[test]
fn leading_zeros_and_durations_are_printed_as_the_sheet_shows_them() {
    let build_row =
        |code, days| format!(r#"<row><c s="1"><v>{code}</v></c><c s="2"><v>{days}</v></c></row>"#);
    let rows = build_sheet_rows("'area|'took") + &build_row(2134, 0.125) + &build_row(10001, 1.5);
    let output = TestDirectory::new()
        .write("t", build_workbook(&[&rows]))
        .run_successfully("cluster t --k 1");
    assert_eq!(
        output.stdout,
        "area,took,cluster\n02134,3:00:00,0\n10001,36:00:00,0\n"
    );
    assert_contains(
        output.stderr,
        &["categorical: area", "took median 19:30:00"],
    );
}

#[test]
fn formulas_that_were_never_calculated_are_missing() {
    let build_sheet = |results: [&str; 2]| {
        let [first, second] =
            results.map(|result| format!("<row><c><v>7.5</v></c><c><f>A2*2</f>{result}</c></row>"));
        build_sheet_rows("'x|'y\n1.5|10\n2|20") + &first + &second
    };
    let (zero, flag) = ("<v>0</v>", r#"<calcPr fullCalcOnLoad="1"/>"#);
    for (results, settings, expected) in [
        ([zero, zero], flag, "10|20||"),
        (["<v/>", "<v></v>"], flag, "10|20||"),
        (["", ""], "", "10|20||"),
        ([zero, zero], "", "10|20|0|0"),
        ([zero, "<v>15</v>"], flag, "10|20|0|15"),
    ] {
        let typed = read_with_defaults(build_workbook_with_settings(
            &["", &build_sheet(results)],
            settings,
        ));
        assert_eq!(format_column(&typed, "y"), expected);
        let notes = typed.notes.concat();
        assert_eq!(
            notes.contains("2 formulas for missing"),
            expected.ends_with('|'),
            "{notes}"
        );
    }
}

#[test]
fn hidden_rows_and_columns_are_read_with_a_note() {
    let columns =
        r#"<cols><col min="1" max="1" hidden="false"/><col min="2" max="2" hidden="1"/></cols>"#;
    let hidden = build_sheet_rows("3|5\n4|9").replace("<row>", r#"<row hidden="true">"#);
    let visible = build_sheet_rows("'x|'scratch\n1.5|7\n2|8");
    let file = build_workbook(&[&visible, &format!("{columns}{visible}{hidden}")]);
    let typed = try_read_table(&file, "sheet = 'S1'").unwrap();
    assert_eq!(format_column(&typed, "x"), "1.5|2|3|4");
    let expected = [
        "2 hidden or filtered rows, the first at row 4",
        "1 hidden column: scratch;",
    ];
    assert_contains(typed.notes.concat(), &expected);
    assert!(
        try_read_table(&file, "sheet = 'S0'")
            .unwrap()
            .notes
            .is_empty()
    );
}

#[test]
fn every_error_value_is_missing() {
    for error in [
        "#DIV/0!",
        "#SPILL!",
        "#CALC!",
        "#GETTING_DATA",
        "#PYTHON!",
        "#TIMEOUT!",
    ] {
        let row = format!(r#"<row><c><v>3</v></c><c t="e"><v>{error}</v></c></row>"#);
        let typed = read_with_defaults(build_workbook(&[
            &(build_sheet_rows("'x|'y\n1.5|7\n2|8") + &row)
        ]));
        assert_eq!(format_column(&typed, "y"), "7|8|", "{error}");
    }
}
