//! Detection of the delimiter, header, subtotals, footer and margins.

use rand::RngExt;
use reprise::method::Seed;

use crate::support::*;

fn read_names(file: impl AsRef<[u8]>) -> String {
    let names: Vec<String> = read_with_defaults(file)
        .column_types
        .into_iter()
        .map(|(name, _)| name)
        .collect();
    names.join("|")
}

#[test]
fn a_decimal_comma_is_not_a_delimiter() {
    for delimiter in ["\t", ";", "|", " "] {
        for rows in ["35,5 no yes\n36,9 yes no\n", "35,5 f\n36,9 m\n"] {
            let file = rows.replace(' ', delimiter);
            assert_eq!(
                format_column(&read_with_defaults(&file), "x1"),
                "35.5|36.9",
                "{file}"
            );
        }
    }
    assert_eq!(
        read_names("weight, kg\tsex\tward\n60,4\tf\ta\n89,6\tm\tb\n"),
        "weight, kg|sex|ward"
    );
    for file in ["35, 5, no\n36, 9, yes\n", "35,5,a;b\n36,9,c;d\n"] {
        assert_eq!(
            format_column(&read_with_defaults(file), "x2"),
            "5|9",
            "{file}"
        );
    }
}

#[test]
fn one_column_of_decimal_commas_needs_only_the_flag() {
    let file = "w\n60,4\n89,6\n61\n90,3\n";
    assert_contains(read_error(file, ""), &["--decimal comma", "--skip 1"]);
    for (file, name) in [
        (file, "w"),
        (&file.replace('w', "w, kg"), "w, kg"),
        (&file[2..], "x1"),
    ] {
        let typed = try_read_table(file, "decimal = 'comma'").unwrap();
        assert_eq!(format_column(&typed, name), "60.4|89.6|61|90.3");
    }
    let two = try_read_table("a,b\n1,2\n3,4\n", "decimal = 'comma'").unwrap();
    assert_eq!(format_column(&two, "b"), "2|4");
}

#[test]
fn a_header_of_numbers_or_dates_is_not_data() {
    let build_row = |row| format!("0.{},1.{},0.{}", row * 7 % 10, row * 3 % 10, row % 7);
    let build_file = |header| build_lines(header, 12, build_row);
    for header in [
        "400,410,420",
        "400 nm,410 nm,420 nm",
        "2010Q1,2010Q2,2010Q3",
    ] {
        assert_eq!(read_names(build_file(header)), header.replace(',', "|"));
    }
    assert_eq!(
        read_names(build_file("Spectra\n400,410,420")),
        "400|410|420"
    );
    assert_eq!(read_names(build_file("0.5,1.9,0.4")), "x1|x2|x3");
    let counts = |row| format!("{},{},{}", row * 70, 801 - row * 50, row * row * 9);
    for file in [
        build_file("412,488,561"),
        build_lines("sample,400,410", 12, |row| {
            format!("s{row},0.{row},1.{row}")
        }),
        build_lines("400,410,420", 12, counts),
    ] {
        assert_contains(read_error(file, ""), &["--header"]);
    }
}

#[test]
fn unevenly_increasing_numbers_can_be_a_header() {
    let decimals = |row: usize| {
        [7, 3, 5, 9]
            .map(|step| format!("{}.25", row * step % 11))
            .join(",")
    };
    let counts = |row: usize| {
        [37, 53, 71]
            .map(|step| (60 + row * step % 80).to_string())
            .join(",")
    };
    for header in ["gene,0,1,5,10", ",0,1,5,10"] {
        let file = build_lines(header, 20, |row| format!("G{row},{}", decimals(row)));
        assert!(read_names(file).ends_with("|0|1|5|10"), "{header}");
    }
    let build_file = |header| build_lines(header, 20, |row| format!("P{row},{}", counts(row)));
    assert_eq!(
        read_names(build_file("land,1990,2000,2015")),
        "land|1990|2000|2015"
    );
    for header in ["patient,0,7,28", "dose,0.5,1,5", ",70,75,100"] {
        assert_contains(read_error(build_file(header), ""), &["--header"]);
    }
    assert_eq!(
        read_with_defaults(build_file("Ann,70,75,100")).table.rows(),
        21
    );
}

#[test]
fn an_outlier_in_the_first_row_is_data_and_the_default_names_of_pandas_are_not() {
    let point = |row| format!("5{}.5,5{}.25", row * 7 % 3, row % 4);
    assert_eq!(read_names(build_lines("0,1", 20, point)), "0|1");
    for first in ["0.0,0.0", "0,0", "310.2,429.8", "-999,-999"] {
        assert_eq!(
            read_with_defaults(build_lines(first, 20, point))
                .table
                .rows(),
            21,
            "{first}"
        );
    }
    let integers = |row| format!("{},{}", 20 + row * 7 % 9, 20 + row % 4);
    assert_eq!(
        read_with_defaults(build_lines("500,900", 20, integers))
            .table
            .rows(),
        21
    );
    let curve = |row| format!("{},{row}.5", row + 1);
    assert_eq!(
        read_with_defaults(build_lines("0,1", 20, curve))
            .table
            .rows(),
        21
    );
}

#[test]
fn a_first_row_of_censored_measurements_is_not_a_row_of_units() {
    let censored = read_with_defaults("a,b\n<0.5,<0.5\n1,2\n3,4\n5,7\n");
    assert_eq!(format_column(&censored, "a"), "0.25|1|3|5");
    let file = "a,b\nND,ND\n1,2\n3,4\n5,ND\n6,8\n";
    assert_contains(read_error(file, ""), &["line 2", "--missing"]);
    let typed = try_read_table(file, "missing = ['ND']").unwrap();
    assert_eq!(format_column(&typed, "a"), "|1|3|5|6");
}

#[test]
fn the_header_rows_of_a_pandas_aggregate_are_joined() {
    for header in [
        ",,w,w,h\n,,mean,max,mean",
        ",,w,,h\n,,mean,max,mean",
        ",,w,w,h\nof,,mean,max,mean",
    ] {
        let file = format!("{header}\nsite,sex,,,\nA,f,1.5,2,3\nA,m,4.5,5,6\n");
        assert_eq!(read_names(&file), "site|sex|w_mean|w_max|h_mean");
        assert_eq!(
            format_column(&read_with_defaults(file), "w_mean"),
            "1.5|4.5"
        );
    }
    assert_eq!(
        format_column(&read_with_defaults(",a,b\nr1,1,2\nr2,,\nr3,5,6\n"), "a"),
        "1||5"
    );
}

#[test]
fn summary_rows_are_excluded_and_similarly_labelled_data_rows_are_not() {
    let table = "name,w,h\nAL,1.5,10\nCA,2.5,30\nNY,4,20\nOH,3,50\n";
    for (footer, rows) in [
        ("Mean,2.8,27.5\nSD,1,17\n", 4),
        (
            "n,4,4\nMin,1.5,10\nMax,4,50\nStd. Dev.,1,17\nSource: us\n",
            4,
        ),
        ("\nSD,1,17\n", 4),
        ("\nAverage,2.8,27.5\nSpread,1,17\n", 4),
        (",11,110\n", 4),
        ("World,11,110\n", 4),
        (",,\n,2.75,27.5\n", 4),
        ("Median,2.75,25\n", 4),
        ("Variance,1.08,292\n", 4),
        ("SEM,0.52,8.5\n", 4),
        ("IQR,1,17.5\n", 4),
        ("Total,2.6,110\n", 4),
        ("Total,11,1.1E+02\n", 4),
        ("SD,2,37\n", 5),
        ("Average,2.12,27\n", 5),
        ("Total,3.5,40\n", 5),
        ("Max,2,30\nMin,3,20\n", 6),
        ("mode,3,20\nmedian,2,40\nmean,1,10\n", 7),
        ("Total Recall,1,17\n", 5),
        ("\n,11,17\n", 5),
    ] {
        let typed = read_with_defaults(format!("{table}{footer}"));
        assert_eq!(typed.table.rows(), rows, "{footer}");
        assert_eq!(
            typed.notes.concat().contains("below the table"),
            rows == 4,
            "{footer}"
        );
    }
    assert_eq!(
        read_with_defaults("w,k\n5,a\n5,b\n5,a\n5,b\n\n5,a\n")
            .table
            .rows(),
        5
    );
    assert_eq!(
        read_with_defaults(",w\nmean,2.5\nstd,1\nmax,4\n")
            .table
            .rows(),
        3
    );
}

#[test]
fn a_last_row_that_matches_a_statistic_by_chance_is_data() {
    for file in [
        "site,a,b\nA,1,0\nB,1,1\nC,1,1\nD,0,1\nE,1,1\nF,4,4\n",
        "site,a,b\nA,9,12\nB,7,8\nC,8,9\nD,6,10\nE,30,39\n",
        "a,b\n100,300\n100,300\n200,600\n400,1200\n800,2400\n",
        "name,a,b\nAnn,5,1\nBob,2,5\nCy,3,4\nMax,5,5\n",
    ] {
        assert_eq!(
            read_with_defaults(file).table.rows(),
            file.lines().count() - 1,
            "{file}"
        );
    }
}

#[test]
fn a_data_row_labelled_total_is_retained_with_a_note() {
    let table = "firm,w\nBP,1.5\nEni,2.5\nShell,7\nTotal,3\n";
    assert_contains(
        read_with_defaults(table).notes.concat(),
        &["line 5 for data"],
    );
    assert_eq!(
        format_column(&read_with_defaults(format!("{table}Mean,3.5\n")), "w"),
        "1.5|2.5|7|3"
    );
}

#[test]
fn a_small_block_beyond_an_empty_column_is_excluded() {
    let typed = read_with_defaults("w,,Summary,\n1.5,,mean,3\n2,,sd,1\n4,,,\n3,,,\n5,,,\n");
    assert_eq!(describe_types(&typed), "numeric: w");
    assert_contains(typed.notes.concat(), &["beside the table", "Summary"]);
    assert_eq!(read_names("w,,h\n1.5,,3\n2,,\n4,,7\n"), "w|h");
}

#[test]
fn the_extra_header_rows_of_a_survey_are_not_respondents() {
    let mixed: fn(usize) -> String =
        |row| format!("{}.5,{},{}", 20 + row, row % 9, ["Yes", "No"][row % 2]);
    let categorical: fn(usize) -> String = |row| {
        let (colour, size) = (
            ["red", "blue", "green"][row % 3],
            ["small", "large"][row % 5 / 3],
        );
        format!("{colour},{size},{}", ["Yes", "No"][row % 2])
    };
    let import_ids =
        r#""{""ImportId"":""QID1""}","{""ImportId"":""QID2""}","{""ImportId"":""QID3""}""#;
    for build_row in [mixed, categorical] {
        let expected = read_with_defaults(build_lines("Q1,Q2,Q3", 40, build_row));
        for subheader in [
            "Open-Ended Response,Open-Ended Response,Response",
            ",Response,Response",
            &format!("Your age,Hours per week,Do you cycle?\n{import_ids}"),
        ] {
            let typed = read_with_defaults(build_lines(
                &format!("Q1,Q2,Q3\n{subheader}"),
                40,
                build_row,
            ));
            for name in ["Q1", "Q2", "Q3"] {
                assert_eq!(
                    format_column(&typed, name),
                    format_column(&expected, name),
                    "{subheader}"
                );
            }
            assert_contains(
                typed.notes.concat(),
                &["line 2, which continues the header"],
            );
        }
    }
    // Qualtrics repeats some names in its second row, and few columns may be informative.
    let header = format!("Progress,Finished,Q1\nProgress,Finished,Any comments?\n{import_ids}");
    let build_row = |row: usize| format!("{},{},text {row}", 50 + row, row < 30);
    assert_eq!(
        read_with_defaults(build_lines(&header, 40, build_row))
            .table
            .rows(),
        40
    );
    let build_row = |row: usize| ["Yes", "No"][row % 2].to_owned();
    assert_eq!(
        read_with_defaults(build_lines("Cycles\nResponse", 40, build_row))
            .table
            .rows(),
        40
    );
    // Checkboxes repeat their option's name, which is in the second header row.
    let ticks = |row: usize| {
        format!(
            "{},{}",
            ["Bus,,", ",Car,", "Bus,Car,Tram"][row % 3],
            categorical(row)
        )
    };
    let header = "Transport,,,Colour,Size,Cycles\nBus,Car,Tram,Response,Response,Response";
    assert_eq!(
        read_with_defaults(build_lines(header, 40, ticks))
            .table
            .rows(),
        40
    );
}

#[test]
fn a_first_row_with_rare_levels_is_data() {
    let build_row = |row: usize| ["Paris,France,EUR", "Leeds,UK,GBP"][row % 2].to_owned();
    let build_file =
        |first: &str| build_lines(&format!("city,country,currency\n{first}"), 20, build_row);
    assert_eq!(
        read_with_defaults(build_file("Rome,Italy,EUR"))
            .table
            .rows(),
        21
    );
    let unique = build_file("Oslo,Norway,NOK");
    assert_eq!(
        try_read_table(&unique, "header = true")
            .unwrap()
            .table
            .rows(),
        21
    );
    assert_eq!(
        read_with_defaults(unique + "Bern,Switzerland,CHF\n")
            .table
            .rows(),
        22
    );
}

#[test]
fn a_possible_header_of_numbers_is_never_data_without_a_message() {
    let mut random = Seed(0).random("header");
    let mut build_table = |width: usize, build_cell: fn(f64) -> String| {
        let cells: Vec<String> = (0..60 * width)
            .map(|_| build_cell(random.random()))
            .collect();
        cells
            .chunks(width)
            .map(|row| row.join(",") + "\n")
            .collect::<String>()
    };
    let decimal: fn(f64) -> String = |uniform| format!("{:.2}", 10.0 * uniform);
    let rating: fn(f64) -> String = |uniform| (1.0 + 5.0 * uniform).floor().to_string();
    for (header, build_cell) in [
        ("1007,2043,1511,1290", decimal),
        ("7,2,9,4", decimal),
        ("900,650,400", decimal),
        ("20.5,40.5,80.5", decimal),
        ("100,200", decimal),
        ("1,2", decimal),
        ("0.1,0.5,1.0,5.0", |uniform| format!("{:.3}", 6.0 * uniform)),
        ("1007,2043,1511", rating),
        ("1,2,3,4,5", rating),
        ("1,2,3,4,5,6,7,8", rating),
        ("2021,2020", rating),
    ] {
        let rows = build_table(header.split(',').count(), build_cell);
        match try_read_table(format!("{header}\n{rows}"), "") {
            Ok(typed) => assert_eq!(typed.table.rows(), 60, "{header}"),
            Err(error) => assert_contains(error, &["line 1", "--header"]),
        }
    }
    // A ranking, or the initial state of a simulation, is not taken for a header either.
    for (first, build_cell) in [("1,2,3,4,5,6", rating), ("9,5,1,0", decimal)] {
        let rows = build_table(first.split(',').count(), build_cell);
        assert_contains(read_error(format!("{first}\n{rows}"), ""), &["--no-header"]);
    }
    let outlier = read_with_defaults(format!("310.2,429.8\n{}", build_table(2, decimal)));
    assert_contains(outlier.notes.concat(), &["line 1 for data", "--header"]);
    // A random first row is rarely ambiguous: six numbers are sorted once in 360 tables.
    let files = (1..=8)
        .cycle()
        .take(200)
        .map(|width| build_table(width, decimal));
    let (mut row_counts, mut rejected_rows) = (Vec::new(), Vec::new());
    for file in files {
        match try_read_table(&file, "") {
            Ok(typed) => row_counts.push(typed.table.rows()),
            Err(_) => rejected_rows.extend(file.lines().next().map(str::to_owned)),
        }
    }
    println!("rejected: {rejected_rows:?}");
    assert!(rejected_rows.len() <= 2);
    assert!(row_counts.iter().all(|&count| count == 60));
}

/// Builds a report of three regions with `label` on each subtotal row, above or below its group.
fn build_report(label: &str, is_above: bool) -> String {
    let build_group = |(region, base): (&str, usize)| {
        let rows = (1..=4).map(|row| format!("{region},p{},{},{row}.25\n", row % 2, base + row));
        let subtotal = format!("{},{},11\n", label.replace('*', region), 4 * base + 10);
        match is_above {
            true => subtotal + &rows.collect::<String>(),
            false => rows.collect::<String>() + &subtotal,
        }
    };
    let groups = [("East", 10), ("North", 50), ("West", 20)].map(build_group);
    format!("region,product,units,revenue\n{}", groups.concat())
}

#[test]
fn subtotal_rows_are_excluded_with_a_note() {
    const UNITS: &str = "11|12|13|14|51|52|53|54|21|22|23|24";
    for label in [
        "* Total,",
        "Total *,",
        "Subtotal,",
        "*,Total",
        ",Sum",
        "* Ergebnis,",
    ] {
        for (is_above, footer) in [(false, ""), (false, "Grand Total,,350,33\n"), (true, "")] {
            let typed = read_with_defaults(build_report(label, is_above) + footer);
            assert_eq!(
                format_column(&typed, "units"),
                UNITS,
                "{label} {is_above} {footer}"
            );
            assert_contains(typed.notes.concat(), &["subtotal rows"]);
        }
    }
    let means = "group,x\na,1\na,4\na Average,2.5\nb,10\nb,15\nb Average,12.5\n";
    assert_eq!(format_column(&read_with_defaults(means), "x"), "1|4|10|15");
}

#[test]
fn rows_named_like_subtotals_whose_numbers_are_not_sums_are_data() {
    let build_row = |row: usize| {
        format!(
            "{},{},{}",
            ["Total knee", "Partial knee", "Hip"][row * row % 5 % 3],
            1 + row * 7 % 9,
            2 + row % 4
        )
    };
    assert_eq!(
        read_with_defaults(build_lines("operation,days,pain", 200, build_row))
            .table
            .rows(),
        200
    );
    let films = "title,gross\nAlien,104.9\nTotal Recall,261.3\nHeat,187.4\nThe Sum of All Fears,193.9\nUp,735.1\n";
    assert_eq!(read_with_defaults(films).table.rows(), 5);
}
