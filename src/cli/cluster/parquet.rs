//! Writes the input rows as Parquet, each with its cluster.

use std::convert::identity;

use polars::prelude::{
    Column, DataFrame, DataType, IntoColumn, KeyValueMetadata, NamedFrom, ParquetMetadataContext,
    ParquetWriter, PolarsResult, Series, TimeUnit,
};

use super::rows::{LabelledRows, choose_column_name};
use crate::data::parquet::{PANDAS_METADATA_KEY, get_units_per_day};
use crate::data::reader::{Cells, Sheet};
use crate::data::typing::ColumnType;
use crate::data::value::date::is_time_of_day;
use crate::data::value::number::{is_always_missing, trim_cell};
use crate::data::{self, RawTable, Table, Values};

/// Encodes `rows` as a Parquet file. A Parquet input keeps its columns and pandas metadata; the
/// columns of any other input are stored with their `column_types`.
pub fn encode_parquet(
    rows: &LabelledRows,
    column_types: &[(String, ColumnType)],
) -> PolarsResult<Vec<u8>> {
    let mut metadata = Vec::new();
    let mut columns = match rows.raw {
        RawTable::Parquet(table) => {
            let pandas_metadata = table.pandas_metadata();
            metadata.extend(pandas_metadata.map(|json| (PANDAS_METADATA_KEY.into(), json.into())));
            table.frame().columns().to_vec()
        }
        RawTable::Sheet(sheet) => convert_sheet(sheet, rows.table, column_types)?,
        RawTable::Array => {
            let convert = |feature: &data::Column| {
                Column::new(feature.name.as_str().into(), to_nullable(&feature.values))
            };
            rows.table.columns().iter().map(convert).collect()
        }
    };
    for (name, labels) in rows.label_columns {
        let names: Vec<&str> = columns.iter().map(|it| it.name().as_str()).collect();
        let name = choose_column_name(name, &names);
        let labels: Vec<Option<i64>> = labels.iter().map(|it| it.map(i64::from)).collect();
        columns.push(Column::new(name.into(), labels));
    }
    let frame = DataFrame::new(rows.table.rows(), columns)?;
    encode_frame(&frame, KeyValueMetadata::from_static(metadata))
}

/// Encodes `frame`, with an Arrow schema only if Parquet's own types cannot describe a column:
/// polars declares strings there as `string_view`, which pyarrow supports only in part.
fn encode_frame(frame: &DataFrame, metadata: KeyValueMetadata) -> PolarsResult<Vec<u8>> {
    let needs_arrow_schema = frame.dtypes().iter().any(|data_type| {
        let leaf = data_type.leaf_dtype();
        data_type.is_array() || leaf.is_duration() || leaf.is_categorical() || leaf.is_enum()
    });
    let entries = metadata.collect(ParquetMetadataContext { arrow_schema: "" })?;
    let mut content = Vec::new();
    let mut writer = ParquetWriter::new(&mut content)
        .with_key_value_metadata(Some(metadata))
        .batched(frame.schema())?;
    writer.write_batch(frame)?;
    match needs_arrow_schema {
        true => writer.finish()?,
        false => writer.get_writer().lock().unwrap().end(Some(entries))?,
    };
    drop(writer);
    Ok(content)
}

/// Returns a numeric feature with `None` for each missing value.
fn to_nullable(values: &Values) -> Vec<Option<f64>> {
    let Values::Numeric(numbers) = values else {
        unreachable!("the column type is numeric")
    };
    numbers
        .iter()
        .map(|&it| (!it.is_nan()).then_some(it))
        .collect()
}

fn convert_sheet(
    sheet: &Sheet,
    table: &Table,
    column_types: &[(String, ColumnType)],
) -> PolarsResult<Vec<Column>> {
    let mut remaining_features = table.columns();
    let convert = |((name, column_type), cells): (&(String, ColumnType), &Cells)| {
        let feature_count = match column_type {
            ColumnType::Vector(dimension) => *dimension,
            ColumnType::Label | ColumnType::Excluded(_) => 0,
            _ => 1,
        };
        let features;
        (features, remaining_features) = remaining_features.split_at(feature_count);
        let series = match column_type {
            ColumnType::Vector(_) => convert_vectors(features),
            ColumnType::Date | ColumnType::Duration => {
                convert_days(&to_nullable(&features[0].values), *column_type)?
            }
            _ => convert_scalars(cells, features.first().map(|feature| &feature.values)),
        };
        Ok(series.with_name(name.as_str().into()).into_column())
    };
    column_types
        .iter()
        .zip(&sheet.columns)
        .map(convert)
        .collect()
}

fn convert_vectors(components: &[data::Column]) -> Series {
    let components: Vec<_> = components
        .iter()
        .map(|it| to_nullable(&it.values))
        .collect();
    let build_row = |row: usize| {
        let vector: Vec<Option<f64>> = components.iter().map(|it| it[row]).collect();
        let is_present = vector.iter().any(Option::is_some);
        is_present.then(|| Series::new("".into(), vector))
    };
    let rows: Vec<Option<Series>> = (0..components[0].len()).map(build_row).collect();
    Series::new("".into(), rows)
}

/// Converts `days` to durations, times of day, dates or timestamps, rounded to milliseconds.
fn convert_days(days: &[Option<f64>], column_type: ColumnType) -> PolarsResult<Series> {
    const UNIT: TimeUnit = TimeUnit::Milliseconds;
    let to_integers = |wrap: fn(f64) -> f64, scale: i64| {
        let to_integer =
            |days: f64| ((wrap(days) * get_units_per_day(UNIT)).round() as i64) * scale;
        let integers: Vec<Option<i64>> = days.iter().map(|it| it.map(to_integer)).collect();
        Series::new("".into(), integers)
    };
    let mut present = days.iter().flatten();
    if column_type == ColumnType::Duration {
        to_integers(identity, 1).cast(&DataType::Duration(UNIT))
    } else if present.clone().all(|&days| is_time_of_day(days)) {
        to_integers(|days| days.rem_euclid(1.0), 1_000_000).cast(&DataType::Time)
    } else if present.all(|days| days.fract() == 0.0) {
        let integers: Vec<Option<i32>> = days.iter().map(|it| it.map(|it| it as i32)).collect();
        Series::new("".into(), integers).cast(&DataType::Date)
    } else {
        to_integers(identity, 1).cast(&DataType::Datetime(UNIT, None))
    }
}

/// Converts `cells` to integers if that is exact, else to floats if they are numbers, else to
/// strings. `feature` holds the column's values unless it is excluded or the label.
fn convert_scalars(cells: &Cells, feature: Option<&Values>) -> Series {
    let to_present = |(row, cell)| {
        let cell = trim_cell(cell);
        let is_missing = feature.is_some_and(|values| values.is_missing(row));
        (!is_missing && !cell.is_empty()).then_some(cell)
    };
    let texts: Vec<Option<&str>> = cells.iter().enumerate().map(to_present).collect();
    // `007` and `+7` are not stored as the integer 7.
    let parse_integer = |text: &str| text.parse().ok().filter(|it: &i64| it.to_string() == text);
    if let Some(integers) = parse_all(&texts, feature.is_none(), parse_integer) {
        return Series::new("".into(), integers);
    }
    let parse_float = |text: &str| match parse_integer(text) {
        Some(integer) => Some(integer as f64),
        None => text
            .parse()
            .ok()
            .filter(|it: &f64| format!("{it:?}") == text),
    };
    let floats = match feature {
        Some(values @ Values::Numeric(_)) => Some(to_nullable(values)),
        Some(_) => None,
        None => parse_all(&texts, true, parse_float),
    };
    match floats {
        Some(floats) => Series::new("".into(), floats),
        None => Series::new("".into(), texts),
    }
}

/// Parses each of `texts`, unless one fails. With `allow_markers`, `NA` and the like become null.
fn parse_all<T>(
    texts: &[Option<&str>],
    allow_markers: bool,
    parse: impl Fn(&str) -> Option<T>,
) -> Option<Vec<Option<T>>> {
    let parse_text = |text: &Option<&str>| match text {
        Some(text) if !(allow_markers && is_always_missing(text)) => parse(text).map(Some),
        _ => Some(None),
    };
    texts.iter().map(parse_text).collect()
}
