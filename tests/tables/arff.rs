//! The ARFF reader.

use crate::support::*;

pub const DENSE: &str = r#"% A comment, with "a quote
@RELATION 'ward survey'

@ATTRIBUTE 'body weight' REAL
@attribute ward {north, 'south, upper', "it's", 'a\'b'}
@attribute	grade	{1,2,3}
@attribute seen date "yyyy-MM-dd HH:mm:ss"
@DATA
61.5,north,1,"1970-01-02 12:00:00"
% between rows
?, 'south, upper' ,3,?  % after a row
7e1,"it's",?,'1970-01-05 00:00:00', {2}
80,'a\'b',1,?
"#;

pub const SPARSE: &str = "@relation r\n@attribute a numeric\n@attribute b {no,yes}\n\
    @attribute c integer [0, 9]\n@inputs a, b\n@data\n{0 1.5, 1 yes}\n{}\n{1 ?, 2 4}\n2 no 3\n";

#[test]
fn quotes_comments_and_declared_types_are_read() {
    let typed = read_with_defaults(DENSE);
    assert_eq!(
        describe_types(&typed),
        "numeric: body weight; date (numeric): seen; categorical: ward, grade"
    );
    assert_eq!(format_column(&typed, "body weight"), "61.5||70|80");
    assert_eq!(format_column(&typed, "ward"), "north|south, upper|it's|a'b");
    assert_eq!(format_column(&typed, "seen"), "1.5||4|");
    assert_eq!(typed.notes, ["ignored the weights of the rows"]);
}

#[test]
fn a_value_omitted_from_a_sparse_row_is_zero_or_the_first_level() {
    let typed = read_with_defaults(SPARSE);
    let columns = ["a", "b", "c"].map(|name| format_column(&typed, name));
    assert_eq!(columns, ["1.5|0|0|2", "yes|no||no", "0|0|4|3"]);
}

#[test]
fn names_declared_as_categories_are_still_identifiers() {
    let header = "@relation r\n@attribute who {a,b,c,d,e,f}\n@attribute x real\n@data";
    let file = build_lines(header, 6, |row| format!("{},{row}.5", &"abcdef"[row..=row]));
    assert_eq!(
        describe_types(&read_with_defaults(file)),
        "numeric: x; left out (identifier): who"
    );
}

#[test]
fn a_syntax_error_is_reported_with_its_line() {
    for (row, expected) in [
        ("1,maybe,3", "`maybe` is not among"),
        ("1,no", "2 values"),
        ("1,no,3,4", "follows the last"),
        ("{3 1}", "index"),
        ("{0 1", "closing"),
        ("1,'no,3", "not closed"),
        ("abc,no,3", "`abc`"),
    ] {
        assert_contains(
            read_error(format!("{SPARSE}{row}\n"), ""),
            &["line 11", expected],
        );
    }
    assert_contains(
        read_error("@relation r\n@attribute a real\n", ""),
        &["@data"],
    );
    let nested = "@relation r\n@attribute a relational\n@data\n";
    assert_contains(read_error(nested, ""), &["line 2", "relational"]);
}

#[test]
fn a_long_file_keeps_its_order_and_line_numbers() {
    let header = "@relation r\n@attribute x real\n@data";
    let file = build_lines(header, 6000, |row| format!("{row}.5{:100}", ""));
    let expected: Vec<String> = (0..6000).map(|row| format!("{row}.5")).collect();
    assert_eq!(
        format_column(&read_with_defaults(&file), "x"),
        expected.join("|")
    );
    assert_contains(read_error(file + "1,2\n", ""), &["line 6004"]);
}

#[test]
fn an_unquoted_question_mark_is_missing_even_if_a_quoted_one_is_a_level() {
    let header = "@relation r\n@attribute x real\n@attribute mark {'?','!'}\n@data\n";
    let typed = read_with_defaults(format!(
        "{header}1.5,?\n2,'?'\n3,'!'\n{{0 4, 1 ?}}\n{{0 7}}\n9,'!'\n"
    ));
    assert_eq!(format_column(&typed, "mark"), "|?|!||?|!");
}

#[test]
fn values_are_separated_by_blanks_or_commas() {
    for (levels, rows, expected) in [
        ("u v", "1.5 7 u\n2\t8\tv\n{0 3 2 v}\n{0 4}", "u|v|v|u"),
        ("u v, w", "1.5 7, u\n2, 8 w\n3,9,w\n4 6 u", "u|w|w|u"),
        (
            "'a b' c",
            "1.5 7 'a b'\n2 8 c\n3 9 c\n4 6 'a b'",
            "a b|c|c|a b",
        ),
        (
            "very low, high",
            "1.5,7,very low\n2,8,high\n3,9,high\n{0 4}",
            "very low|high|high|very low",
        ),
    ] {
        let header =
            format!("@relation r\n@attribute x real\n@attribute y real\n@attribute c {{{levels}}}");
        let typed = read_with_defaults(format!("{header}\n@data\n{rows}\n"));
        assert_eq!(format_column(&typed, "c"), expected);
        assert_eq!(format_column(&typed, "x"), "1.5|2|3|4");
    }
}

#[test]
fn dates_are_read_in_their_declared_format() {
    let build_file = |pattern: &str, cells: &str| {
        let rows = cells.replace('|', "\"\n\"");
        format!("@relation r\n@attribute day date {pattern}\n@data\n\"{rows}\"\n?\n")
    };
    // 1 February 1970 is day 31 of the Unix epoch, and 2 January is day 1.
    for (pattern, dates, expected) in [
        ("dd/MM/yyyy", "01/02/1970|02/01/1970", "31|1|"),
        ("'MM/dd/yyyy'", "01/02/1970|02/01/1970", "1|31|"),
        ("MM.dd.yy", "01.02.70|02.01.70", "1|31|"),
        ("ddMMyyyy", "01021970|02011970", "31|1|"),
        ("yyyy-dd-MM", "1970-01-02|1970-02-01", "31|1|"),
        ("yyyy", "1970|1971", "0|365|"),
        (
            "\"d MMM yyyy h:mm a\"",
            "1 Feb 1970 6:00 PM|2 Jan 1970 12:00 AM",
            "31.75|1|",
        ),
        (
            "\"yyyy-MM-dd'T'HH:mm:ss.SSSXXX\"",
            "1970-01-02T18:00:00.000+06:00|1970-01-03T00:00:00.000Z",
            "1.5|2|",
        ),
        // A format that cannot be right is ignored.
        ("yyyy-mm-dd", "1970-02-01|1970-01-02", "31|1|"),
        ("dd-MM-yyyy", "1 Feb 1970|2 Jan 1970", "31|1|"),
    ] {
        for options in ["", "numeric = ['day']"] {
            let typed = try_read_table(build_file(pattern, dates), options).unwrap();
            assert_eq!(format_column(&typed, "day"), expected, "{pattern}");
        }
    }
    let file = build_file("dd/MM/yyyy", "01/02/1970|02/01/1970|01/13/1970");
    assert_contains(read_error(file, ""), &["line 6", "01/13/1970"]);
}
