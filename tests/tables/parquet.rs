//! Reading and writing Parquet. `scripts/fixtures/parquet_tables.py` wrote the fixtures.

use std::io::Cursor;
use std::time::{Duration, Instant};

use polars::prelude::{
    Column, DataFrame, DataType, ParquetReader, ParquetWriter, SerReader, Series, df,
};
use polars::prelude::{NamedFrom, TimeUnit};
use rand::RngExt;
use rand::seq::IndexedRandom;
use reprise::data::Values;
use reprise::method::Seed;

use crate::support::*;

fn encode_frame(mut frame: DataFrame) -> Vec<u8> {
    let mut content = Vec::new();
    ParquetWriter::new(&mut content).finish(&mut frame).unwrap();
    content
}

fn decode_file(desk: &TestDirectory, name: &str) -> DataFrame {
    let content = std::fs::read(desk.get_path(name)).unwrap();
    ParquetReader::new(Cursor::new(content)).finish().unwrap()
}

fn build_list_column(name: &str, rows: impl IntoIterator<Item = Vec<f32>>) -> Column {
    let rows = rows.into_iter().map(|row| Series::new("".into(), row));
    Column::new(name.into(), rows.collect::<Vec<_>>())
}

#[test]
fn a_pandas_file_gives_the_same_table_as_its_csv() {
    let content = read_fixture("pandas.parquet");
    let typed = read_with_defaults(&content);
    assert_contains(
        describe_types(&typed),
        &["left out (identifier): __index_level_0__"],
    );
    assert_eq!(
        read_with_defaults(compress_gzip(&content)).column_types,
        typed.column_types
    );
    let expected = read_with_defaults(read_fixture("clean.csv"));
    for column in expected.table.columns() {
        let [actual, expected] =
            [&typed, &expected].map(|it| format_column(it, &column.name).to_lowercase());
        assert_eq!(actual, expected, "{}", column.name);
    }
    assert_eq!(typed.table.columns().len(), expected.table.columns().len());
}

#[test]
fn each_arrow_type_keeps_its_values() {
    let typed = read_with_defaults(read_fixture("types.parquet"));
    let parts = [
        "numeric: int, single, float, decimal, point.x, point.y;",
        "vector of 2 (numeric): list, array;",
        "date (numeric): date, timestamp, time;",
        "duration (numeric): duration;",
        "categorical: bool, text, category;",
        "left out (unsupported type): tags, bytes;",
        "left out (no values): nothing",
    ];
    assert_contains(describe_types(&typed), &parts);
    for (name, expected) in [
        ("single", "1.5|-2||1.5"),
        ("decimal", "1.25|-30.5||1.25"),
        ("bool", "true|false||true"),
        ("date", "2|-1||2"),
        ("timestamp", "1.5|1.25||1.5"),
        ("time", "0.25|0.75||0.25"),
        ("duration", "1.5|0.25||1.5"),
        ("text", "007|=1+1||007"),
        ("category", "NA|na||NA"),
        ("list[0]", "1.5|3||1.5"),
        ("list[1]", "2|||2"),
        ("array[1]", "2|4|6|8"),
        ("point.y", "1|7||1"),
    ] {
        assert_eq!(format_column(&typed, name), expected, "{name}");
    }
    assert!(format_column(&typed, "float").starts_with("0.30000000000000004|1000"));
}

#[test]
fn extension_types_are_read_as_their_storage_types() {
    let typed = read_with_defaults(read_fixture("extension.parquet"));
    let expected = "vector of 2 (numeric): tensor; left out (unsupported type): uuid";
    assert_eq!(describe_types(&typed), expected);
    assert_eq!(format_column(&typed, "tensor[1]"), "1|3|5");
}

#[test]
fn csv_output_has_every_digit_and_no_formula() {
    let desk = TestDirectory::new();
    let csv = desk
        .write("t", read_fixture("types.parquet"))
        .run_successfully("cluster t --k 1")
        .stdout;
    let rows: Vec<&str> = csv.lines().collect();
    assert_eq!(
        rows[1],
        r#"9007199254740993,1.5,0.30000000000000004,1.25,true,1970-01-03,1970-01-02T12:00:00Z,06:00:00,36:00:00,007,NA,"[1.5, 2.0]","[1, 2]",0.5,1,"[""a"", ""b\""""]",00ff,,0"#
    );
    assert_contains(rows[2], &[",1e300,-30.50,", ",'=1+1,", "[3.0, null]"]);
}

#[test]
fn a_request_overrides_stored_types() {
    let content = read_fixture("types.parquet");
    let keys = "label = 'int'\nnumeric = ['bool']\ncategorical = ['single']\nmissing = ['3']";
    let typed = try_read_table(&content, keys).unwrap();
    assert_eq!(
        typed.classes.as_ref().unwrap().names,
        ["-4", "9007199254740993"]
    );
    assert_eq!(format_column(&typed, "bool"), "1|0||1");
    assert_eq!(format_column(&typed, "list[0]"), "1.5|||1.5");
    assert_contains(describe_types(&typed), &["categorical: single"]);
    assert_contains(
        read_error(&content, "label = 'bytes'"),
        &["`bytes`", "binary"],
    );
    assert_contains(read_error(&content, "skip = 1"), &["`skip` does not apply"]);
}

#[test]
fn lists_of_unequal_length_are_refused_unless_ignored() {
    let mut frame = df!("x" => [1.5, 2.5, 4.0]).unwrap();
    let lists = [vec![1.0, 2.0], vec![3.0, 4.0], vec![5.0]];
    frame.with_column(build_list_column("v", lists)).unwrap();
    let content = encode_frame(frame);
    assert_contains(
        read_error(&content, ""),
        &["row 3", "1 element", "--ignore v"],
    );
    assert_eq!(
        describe_types(&try_read_table(content, "ignore = ['v']").unwrap()),
        "numeric: x; ignored: v"
    );
}

#[test]
fn embeddings_and_labels_serve_clustering_and_retrieval() {
    let vectors = (0..12).map(|row| vec![(row % 2 * 9) as f32 + 0.01 * row as f32, 1.0]);
    let features = DataFrame::new(12, vec![build_list_column("embedding", vectors)]).unwrap();
    let labels = df!("kind" => ["a", "b"].repeat(6)).unwrap();
    let spec = "task = 'retrieval'\nmetrics = ['map']\n[[dataset]]\npath = 'x.parquet'\n\
        label_file = 'y.parquet'\n[[method]]\nname = 'nearest'\n";
    let desk = TestDirectory::new();
    desk.write("x.parquet", encode_frame(features))
        .write("y.parquet", encode_frame(labels))
        .write("search.toml", spec);
    desk.run_successfully("init x.parquet --label-file y.parquet --output groups.toml");
    for (name, score) in [("search", "map,1"), ("groups", "ari,1")] {
        desk.run_successfully(&format!("run {name}.toml"));
        let scores = std::fs::read_to_string(desk.get_path(&format!("results/{name}/scores.csv")));
        assert_contains(scores.unwrap(), &[score]);
    }
}

#[test]
fn parquet_output_keeps_the_columns_of_a_parquet_input() {
    let desk = TestDirectory::new();
    desk.write("in.parquet", read_fixture("types.parquet"));
    assert_eq!(
        desk.run_successfully("cluster in.parquet --k 1 -o out.parquet")
            .stdout,
        ""
    );
    let [input, output] = ["in.parquet", "out.parquet"].map(|name| decode_file(&desk, name));
    assert_eq!(
        output.columns()[input.width()],
        Column::new("cluster".into(), [0_i64; 4])
    );
    // polars alone misreads the input's `time32[s]` column.
    assert_eq!(output.column("time").unwrap().null_count(), 1);
    let [input, output] = [input, output].map(|frame| frame.drop_many(["time", "cluster"]));
    assert!(output.equals_missing(&input));
}

#[test]
fn parquet_output_stores_text_columns_with_their_inferred_types() {
    let csv = "id,zip,price,day,at,span,v,kind\n\
        9007199254740993,02134,$1.50,2024-01-31,06:00,30:00,\"[1, 2]\",a\n\
        9007199254740994,02135,NA,2024-02-01,18:30,1:15,\"[3, 4]\",NA\n\
        9007199254740995,02134,$4,,12:00,2:00,,b\n";
    let desk = TestDirectory::new();
    desk.write("t.csv", csv)
        .run_successfully("cluster t.csv --k 1 --ignore id --output t.parquet");
    let frame = decode_file(&desk, "t.parquet");
    let expected_types = [
        DataType::Int64,
        DataType::String,
        DataType::Float64,
        DataType::Date,
        DataType::Time,
        DataType::Duration(TimeUnit::Milliseconds),
        DataType::List(DataType::Float64.into()),
        DataType::String,
        DataType::Int64,
    ];
    assert_eq!(frame.dtypes(), expected_types);
    assert_eq!(
        frame.columns()[0].i64().unwrap().get(0),
        Some(9007199254740993)
    );
    let from_parquet = try_read_table(
        std::fs::read(desk.get_path("t.parquet")).unwrap(),
        "ignore = ['id']",
    );
    let [actual, expected] =
        [from_parquet, try_read_table(csv, "ignore = ['id']")].map(Result::unwrap);
    assert_eq!(actual.table.columns().len(), expected.table.columns().len());
    for column in expected.table.columns() {
        assert_eq!(
            format_column(&actual, &column.name),
            format_column(&expected, &column.name)
        );
    }
}

#[test]
fn the_row_limit_is_checked_from_the_metadata() {
    // Field 3 of the footer, `num_rows`, is a zigzag varint: 0x02 is 1, and the other 2^27.
    let mut content = encode_frame(df!("x" => [1.5]).unwrap());
    let length_offset = content.len() - 8;
    let footer_len = u32::from_le_bytes(*content[length_offset..].first_chunk().unwrap());
    content[length_offset..][..4].copy_from_slice(&(footer_len + 4).to_le_bytes());
    let footer_offset = length_offset - footer_len as usize;
    let mut fields = content[footer_offset..].array_windows();
    let offset = footer_offset + fields.position(|it| it == b"\x16\x02\x19").unwrap() + 1;
    content.splice(offset..=offset, *b"\x80\x80\x80\x80\x01");
    assert_contains(read_error(content, ""), &["limit of 10000000 rows"]);
}

#[test]
fn a_damaged_file_gets_one_line_of_error() {
    let content = read_fixture("types.parquet");
    let desk = TestDirectory::new();
    let without_pages = [&content[..8], &content[1500..]].concat();
    // Field 1 of a `DataPageHeaderV2` is its value count, a zigzag varint: 0x06 is 3, and 0x05 is -3.
    let mut negative_count = content.clone();
    let offset = content.array_windows().position(|it| it == b"\x5c\x15\x06");
    negative_count[offset.unwrap() + 2] = 0x05;
    for damaged in [
        &content[..content.len() / 2],
        &without_pages,
        &negative_count,
    ] {
        let message = desk
            .write("t", damaged)
            .run_expecting_error("cluster t")
            .stderr;
        assert_contains(&message, &["error: t: cannot read it as a Parquet file"]);
        assert_eq!(message.lines().count(), 1, "{message}");
    }
}

/// `REPRISE_FUZZ_SECONDS` extends the run, and `REPRISE_FUZZ_SEED` selects other mutations.
#[test]
fn fuzzed_files_give_a_valid_table_or_an_error() {
    const MIN_CASES: usize = 300;
    let get_setting = |name| std::env::var(name).map_or(0, |value| value.parse().unwrap());
    let deadline = Instant::now() + Duration::from_secs(get_setting("REPRISE_FUZZ_SECONDS"));
    let mut random = Seed(get_setting("REPRISE_FUZZ_SEED")).random("fuzz");
    let samples = ["pandas.parquet", "types.parquet"].map(read_fixture);
    let (mut case_count, mut table_count) = (0, 0);
    while case_count < MIN_CASES || Instant::now() < deadline {
        let mut content = samples.choose(&mut random).unwrap().clone();
        for _ in 0..1 << random.random_range(0..3) {
            let start = random.random_range(0..content.len());
            let length = [1, 1, 1, 2, 8].choose(&mut random).unwrap();
            let filler = [None, None, Some(0), Some(0xff)]
                .choose(&mut random)
                .unwrap();
            for byte in content[start..].iter_mut().take(*length) {
                *byte = filler.unwrap_or_else(|| random.random());
            }
        }
        case_count += 1;
        let Ok(typed) = try_read_table(content, "") else {
            continue;
        };
        table_count += 1;
        assert!(typed.table.rows() > 0);
        for column in typed.table.columns() {
            if let Values::Numeric(numbers) = &column.values {
                assert!(!numbers.iter().any(|number| number.is_infinite()));
            }
        }
    }
    println!("{case_count} files, of which {table_count} were tables");
    assert!(table_count > 0 && table_count < case_count);
}
