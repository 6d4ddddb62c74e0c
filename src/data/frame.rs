//! Data frames and arrays held in memory, read by the same rules as files.

use std::collections::HashSet;

use polars::prelude::{
    BooleanChunked, DataType, Float64Chunked, Float64Type, Int32Chunked, Int64Chunked, IntoSeries,
    ListBuilderTrait, ListPrimitiveChunkedBuilder, NewChunkedArray, PlSmallStr, Series, TimeUnit,
};
use rayon::prelude::*;

use super::parquet::{ParquetColumn, ParquetTable, StoredType};
use super::typing::{self, ColumnType, ExclusionReason, Source, TypedTable};
use super::{DataError, Request, Table, Values, format_excerpt, limits, npy};

/// The missing value of [`FrameValues::Integers`], which is also NumPy's `NaT`.
pub const MISSING_INTEGER: i64 = i64::MIN;

/// One column of a data frame.
pub struct FrameColumn {
    /// The column's name.
    pub name: String,
    /// The value in each row.
    pub values: FrameValues,
}

/// A column's values, by storage type.
pub enum FrameValues {
    /// Floating-point numbers, with NaN for a missing one.
    Floats(Vec<f64>),
    /// Values that are stored as integers, or as [`MISSING_INTEGER`].
    Integers(IntegerKind, Vec<i64>),
    /// Dictionary-encoded text.
    Dictionary {
        /// How the text is interpreted.
        kind: DictionaryKind,
        /// Each row's index into `levels`. Any other code is a missing value.
        codes: Vec<i64>,
        /// The distinct values.
        levels: Vec<String>,
    },
    /// A vector of numbers in each row. An empty vector is missing.
    Vectors(Vec<Vec<f64>>),
    /// Values that cannot be a feature.
    Unsupported {
        /// The name of their type.
        type_name: String,
        /// The number of rows.
        row_count: usize,
    },
}

/// The meaning of [`FrameValues::Integers`].
#[derive(Clone, Copy)]
pub enum IntegerKind {
    /// Numbers.
    Number,
    /// 0 is false and 1 is true.
    Boolean,
    /// Days since 1970.
    Date,
    /// Time since 1970, in UTC.
    Timestamp(Resolution),
    /// Nanoseconds since midnight.
    TimeOfDay,
    /// Lengths of time.
    Duration(Resolution),
}

/// The unit of a timestamp or duration.
pub type Resolution = TimeUnit;

/// The meaning of [`FrameValues::Dictionary`].
#[derive(Clone, Copy, PartialEq)]
pub enum DictionaryKind {
    /// Text whose type is inferred, as in a CSV file.
    Untyped,
    /// The same, except that integers are categories: they were stored as text on purpose.
    Text,
    /// Categories without order.
    Categorical,
    /// Categories that take the order of `levels` only if the request lists them under `ordinal`.
    Enumeration,
    /// Categories with `levels` from lowest to highest.
    Ordinal,
}

impl FrameValues {
    /// Returns the number of rows.
    pub fn row_count(&self) -> usize {
        match self {
            Self::Floats(values) => values.len(),
            Self::Integers(_, values) | Self::Dictionary { codes: values, .. } => values.len(),
            Self::Vectors(vectors) => vectors.len(),
            Self::Unsupported { row_count, .. } => *row_count,
        }
    }

    /// Returns the total length of the rows' text.
    fn count_text_bytes(&self) -> u64 {
        let Self::Dictionary { codes, levels, .. } = self else {
            return 0;
        };
        let texts = codes.iter().filter_map(|&code| get_level(levels, code));
        texts.map(|text| text.len() as u64).sum()
    }
}

fn get_level(levels: &[String], code: i64) -> Option<&str> {
    Some(levels.get(usize::try_from(code).ok()?)?)
}

impl FrameColumn {
    /// Converts to the column that a Parquet file with the same values would have.
    fn into_stored_column(self) -> ParquetColumn {
        let name = PlSmallStr::from(self.name);
        match self.values {
            FrameValues::Floats(values) if values.iter().any(|value| value.is_nan()) => {
                let values = values.into_iter().map(|it| (!it.is_nan()).then_some(it));
                ParquetColumn::from_series(
                    Float64Chunked::from_iter_options(name, values).into_series(),
                )
            }
            FrameValues::Floats(values) => {
                ParquetColumn::from_series(Float64Chunked::from_vec(name, values).into_series())
            }
            FrameValues::Integers(kind, values) => {
                ParquetColumn::from_series(build_integer_series(name, kind, values))
            }
            FrameValues::Dictionary {
                kind,
                codes,
                levels,
            } => {
                let texts = codes.iter().map(|&code| get_level(&levels, code));
                let cells = texts.map(Option::unwrap_or_default).collect();
                let is_integer = |level: &String| level.trim().parse::<i128>().is_ok();
                let stored_type = match kind {
                    DictionaryKind::Text if levels.iter().all(is_integer) => StoredType::Text,
                    DictionaryKind::Text | DictionaryKind::Untyped => StoredType::Untyped,
                    DictionaryKind::Categorical => StoredType::Categorical(Vec::new()),
                    DictionaryKind::Enumeration => StoredType::Categorical(levels),
                    DictionaryKind::Ordinal => StoredType::Ordinal(levels),
                };
                ParquetColumn::from_cells(name, cells, stored_type)
            }
            FrameValues::Vectors(vectors) => {
                let value_count = vectors.iter().map(Vec::len).sum();
                let mut lists = ListPrimitiveChunkedBuilder::<Float64Type>::new(
                    name,
                    vectors.len(),
                    value_count,
                    DataType::Float64,
                );
                vectors.iter().for_each(|vector| lists.append_slice(vector));
                ParquetColumn::from_series(lists.finish().into_series())
            }
            FrameValues::Unsupported {
                type_name,
                row_count,
            } => ParquetColumn::new(
                Series::new_null(name, row_count),
                StoredType::Unsupported(type_name),
            ),
        }
    }
}

fn build_integer_series(name: PlSmallStr, kind: IntegerKind, values: Vec<i64>) -> Series {
    if matches!(kind, IntegerKind::Number) && !values.contains(&MISSING_INTEGER) {
        return Int64Chunked::from_vec(name, values).into_series();
    }
    let values = values.into_iter();
    let values = values.map(|value| (value != MISSING_INTEGER).then_some(value));
    let collect_integers = || Int64Chunked::from_iter_options(name.clone(), values.clone());
    match kind {
        IntegerKind::Number => collect_integers().into_series(),
        IntegerKind::Timestamp(unit) => collect_integers().into_datetime(unit, None).into_series(),
        IntegerKind::TimeOfDay => collect_integers().into_time().into_series(),
        IntegerKind::Duration(unit) => collect_integers().into_duration(unit).into_series(),
        IntegerKind::Boolean => {
            let flags = values.map(|value| Some(value? != 0));
            BooleanChunked::from_iter_options(name, flags).into_series()
        }
        IntegerKind::Date => {
            let days = values.map(|value| value?.try_into().ok());
            Int32Chunked::from_iter_options(name, days)
                .into_date()
                .into_series()
        }
    }
}

/// Assigns each of `columns` the type that `request` declares, or else an inferred type.
pub fn read_frame(columns: Vec<FrameColumn>, request: &Request) -> Result<TypedTable, DataError> {
    let row_count = columns.first().map_or(0, |it| it.values.row_count());
    if row_count == 0 {
        return Err(DataError::new("the table has no rows"));
    }
    limits::check_shape(row_count, columns.len())?;
    limits::check_size(columns.iter().map(|it| it.values.count_text_bytes()).sum())?;
    if let Some(column) = columns.iter().find(|it| it.values.row_count() != row_count) {
        return Err(DataError::new(format!(
            "column `{}` has {} rows, but the first column has {row_count}",
            format_excerpt(&column.name),
            column.values.row_count()
        )));
    }
    let mut names = HashSet::new();
    if let Some(column) = columns.iter().find(|it| !names.insert(&it.name)) {
        return Err(DataError::new(format!(
            "several columns are called `{}`; rename them",
            format_excerpt(&column.name)
        )));
    }
    let columns = columns.into_par_iter().map(FrameColumn::into_stored_column);
    let table = ParquetTable::from_columns(row_count, columns.collect())?;
    typing::infer_types(Source::Parquet(&table), request)
}

/// Returns the notes on rows that are about to be clustered: the columns that inference left out,
/// its other decisions, and signs that the columns are not all features.
pub fn list_training_notes(typed: &TypedTable) -> Vec<String> {
    let ignored = ColumnType::Excluded(ExclusionReason::Ignored);
    let mut notes = typed.describe_types(|column_type| column_type > ignored);
    notes.extend(typed.notes.iter().cloned());
    notes.extend(typing::describe_distance_matrix(&typed.table));
    let mut features = typed.table.columns().iter();
    if let Some(name) = &typed.label_candidate
        && features.any(|feature| feature.name == *name)
    {
        notes.push(format!(
            "`{}` is used as a feature; if it holds the true classes, list it under `ignore`",
            format_excerpt(name)
        ));
    }
    notes
}

/// Copies an array of numbers, given by `get_value(row, column)`, as a `.npy` file is read.
pub fn read_array(
    [row_count, column_count]: [usize; 2],
    get_value: impl Fn(usize, usize) -> f64 + Sync,
) -> Result<TypedTable, DataError> {
    /// A block of a row-major array stays in the cache while its columns are copied.
    const BLOCK_ROWS: usize = 256;
    const MIN_TASK_CELLS: usize = 1 << 15;
    limits::check_shape(row_count, column_count)?;
    if row_count * column_count == 0 {
        return Err(DataError::new("the array is empty"));
    }
    let mut columns: Vec<Vec<f64>> = (0..column_count).map(|_| vec![0.0; row_count]).collect();
    let mut blocks = Vec::from_iter((0..row_count.div_ceil(BLOCK_ROWS)).map(|_| Vec::new()));
    for column in &mut columns {
        let chunks = blocks.iter_mut().zip(column.chunks_mut(BLOCK_ROWS));
        chunks.for_each(|(block, chunk)| block.push(chunk));
    }
    let copy_block = |(index, chunks): (usize, Vec<&mut [f64]>)| {
        let mut has_infinity = false;
        for (column, chunk) in chunks.into_iter().enumerate() {
            for (row, cell) in (index * BLOCK_ROWS..).zip(chunk) {
                let value = get_value(row, column);
                has_infinity |= value.is_infinite();
                *cell = if value.is_nan() { f64::NAN } else { value };
            }
        }
        has_infinity
    };
    let blocks = blocks.into_par_iter().enumerate();
    let blocks = blocks.with_min_len(MIN_TASK_CELLS.div_ceil(BLOCK_ROWS * column_count));
    let has_infinity = blocks.map(copy_block).reduce(|| false, |a, b| a | b);
    let mut cells = (0..row_count).flat_map(|row| (0..column_count).map(move |it| (row, it)));
    if has_infinity
        && let Some((row, column)) = cells.find(|&(row, column)| columns[column][row].is_infinite())
    {
        return Err(npy::build_infinity_error(row, column));
    }
    let table = Table::from_unnamed_columns(columns.into_iter().map(Values::Numeric));
    Ok(TypedTable::from_numeric_table(table))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encode_text(kind: DictionaryKind, levels: &[&str], codes: &[i64]) -> FrameValues {
        let levels = levels.iter().map(|&level| level.into()).collect();
        FrameValues::Dictionary {
            kind,
            codes: codes.into(),
            levels,
        }
    }

    #[test]
    fn columns_get_the_types_of_their_storage() {
        use DictionaryKind::{Ordinal, Text};
        let columns = [
            (
                "age",
                FrameValues::Integers(IntegerKind::Number, vec![30, MISSING_INTEGER, 7, 9]),
            ),
            (
                "size",
                encode_text(Ordinal, &["tiny", "vast", "huge"], &[2, 0, -1, 1]),
            ),
            ("price", encode_text(Text, &["1.5", "2.25"], &[0, 1, 1, 0])),
            ("route", encode_text(Text, &["10", "20"], &[0, 1, 1, 0])),
        ];
        let columns = columns.map(|(name, values)| FrameColumn {
            name: name.into(),
            values,
        });
        let typed = read_frame(columns.into(), &Request::default()).unwrap();
        assert_eq!(
            typed.describe_types(|_| true),
            ["numeric: age, price", "categorical: route", "ordinal: size"]
        );
        let [age, size, ..] = typed.table.columns() else {
            panic!("columns are missing")
        };
        assert_eq!([0, 1].map(|row| age.values.format_value(row)), ["30", ""]);
        let Values::Ordinal(levels) = &size.values else {
            panic!("`size` is not ordinal")
        };
        assert_eq!(levels.codes, [2, 0, u32::MAX, 1]);
    }

    #[test]
    fn an_array_is_copied_across_blocks_and_rejects_infinity() {
        let typed = read_array([600, 2], |row, column| (2 * row + column) as f64).unwrap();
        let expected = Values::Numeric((0..600).map(|row| f64::from(2 * row + 1)).collect());
        assert_eq!(typed.table.columns()[1].values, expected);
        let error = read_array([600, 2], |row, _| 1.0 / (row as f64 - 300.0)).unwrap_err();
        assert!(
            error.to_string().contains("[300, 0] is infinite"),
            "{error}"
        );
    }
}
