//! Reads Parquet files through polars.

mod column;
mod format;
mod panic;
mod validate;

pub use column::{ParquetColumn, StoredType};
pub use format::get_units_per_day;

use std::io::Cursor;

use polars::prelude::{
    DataFrame, DataType, FileMetadata, ParallelStrategy, ParquetReader, SerReader, Series,
};
use serde_json::Value;

use self::panic::{build_decode_error, catch_decode_errors};
use super::{DataError, limits};

/// The key under which pandas stores its index and dtypes in the file's metadata.
pub const PANDAS_METADATA_KEY: &str = "pandas";

/// A decoded Parquet file, or a data frame with the same column types.
#[derive(Clone, Debug)]
pub struct ParquetTable {
    frame: DataFrame,
    pandas_metadata: Option<String>,
    columns: Vec<ParquetColumn>,
}

impl ParquetTable {
    /// Decodes `content`, after checking the limits against its metadata.
    pub fn decode(content: &[u8]) -> Result<Self, DataError> {
        validate::validate_footer(content)
            .ok_or_else(|| build_decode_error("its footer is missing or malformed"))?;
        let mut reader = ParquetReader::new(Cursor::new(content));
        let metadata = catch_decode_errors(|| reader.get_metadata().cloned())?;
        check_limits(&metadata)?;
        catch_decode_errors(|| Ok(validate::validate_pages(content, &metadata)))?
            .ok_or_else(|| build_decode_error("a page header is malformed"))?;
        let frame = decode_frame(content, &metadata)?;
        let mut entries = metadata.key_value_metadata.iter().flatten();
        let pandas_entry = entries.find(|entry| entry.key == PANDAS_METADATA_KEY);
        let pandas_metadata = pandas_entry.and_then(|entry| entry.value.clone());
        let pandas_schema = pandas_metadata
            .as_deref()
            .and_then(|json| serde_json::from_str(json).ok())
            .unwrap_or(Value::Null);
        let columns = catch_decode_errors(|| {
            let mut leaves = Vec::new();
            for column in frame.columns() {
                flatten_structs(column.as_materialized_series().clone(), &mut leaves);
            }
            ParquetColumn::from_leaves(leaves, &pandas_schema)
        })?;
        let text_sizes = columns.iter().map(ParquetColumn::count_text_bytes);
        limits::check_size(text_sizes.sum())?;
        Ok(Self {
            frame,
            pandas_metadata,
            columns,
        })
    }

    /// Wraps `columns`, which have distinct names and `row_count` rows each.
    pub fn from_columns(row_count: usize, columns: Vec<ParquetColumn>) -> Result<Self, DataError> {
        let stored_columns = columns.iter().map(|column| column.series().clone().into());
        Ok(Self {
            frame: DataFrame::new(row_count, stored_columns.collect()).map_err(DataError::new)?,
            pandas_metadata: None,
            columns,
        })
    }

    /// The columns as they are stored.
    pub fn frame(&self) -> &DataFrame {
        &self.frame
    }

    pub fn pandas_metadata(&self) -> Option<&str> {
        self.pandas_metadata.as_deref()
    }

    /// The columns, with each struct replaced by its fields.
    pub fn columns(&self) -> &[ParquetColumn] {
        &self.columns
    }

    pub fn row_count(&self) -> usize {
        self.frame.height()
    }

    pub fn list_names(&self) -> Vec<String> {
        let names = self.columns.iter().map(ParquetColumn::name);
        names.map(str::to_owned).collect()
    }
}

/// Decodes all columns by the embedded Arrow schema, which adds types such as durations and
/// categoricals, except where polars mishandles that schema.
fn decode_frame(content: &[u8], metadata: &FileMetadata) -> Result<DataFrame, DataError> {
    let decode_columns = |use_arrow_schema: bool, names: Option<Vec<String>>| {
        let mut metadata = metadata.clone();
        if let Some(entries) = &mut metadata.key_value_metadata {
            entries.retain(|entry| use_arrow_schema || entry.key != "ARROW:schema");
        }
        let row_count = metadata.num_rows;
        // Decoding stays on this thread, where `catch_decode_errors` silences panics.
        let mut reader = ParquetReader::new(Cursor::new(content))
            .read_parallel(ParallelStrategy::None)
            .with_columns(names);
        reader.set_metadata(metadata.into());
        catch_decode_errors(|| {
            // The reader does not check that the columns have the length in the metadata.
            let mut frame = DataFrame::new(row_count, reader.finish()?.into_columns())?;
            frame.rechunk_mut();
            Ok(frame)
        })
    };
    // polars rejects Arrow's extension types: UUID, tensor, pandas period.
    let Ok(mut frame) = decode_columns(true, None) else {
        return decode_columns(false, None);
    };
    // It also reads `time32[s]`, which pyarrow stores in milliseconds, as if in seconds.
    let columns = frame.columns().iter();
    let time_columns = columns.filter(|column| *column.dtype() == DataType::Time);
    let names: Vec<String> = time_columns.map(|it| it.name().to_string()).collect();
    if !names.is_empty() {
        for column in decode_columns(false, Some(names))?.into_columns() {
            frame.with_column(column).map_err(build_decode_error)?;
        }
    }
    Ok(frame)
}

/// Refuses a file whose metadata are inconsistent or exceed a limit. Each element of a list
/// counts as a cell.
fn check_limits(metadata: &FileMetadata) -> Result<(), DataError> {
    let (row_count, column_count) = (metadata.num_rows, metadata.schema().columns().len());
    limits::check_shape(row_count, column_count)?;
    let (mut group_row_count, mut value_count, mut byte_count) = (0_usize, 0_usize, 0_u64);
    for group in &metadata.row_groups {
        group_row_count = group_row_count.saturating_add(group.num_rows());
        for chunk in group.parquet_columns() {
            value_count = value_count.saturating_add(chunk.num_values() as usize);
            byte_count = byte_count.saturating_add(chunk.uncompressed_size() as u64);
        }
    }
    if group_row_count != row_count {
        return Err(build_decode_error("its row counts disagree"));
    }
    if row_count == 0 || column_count == 0 {
        return Err(DataError::new("the table has no rows"));
    }
    limits::check_shape(row_count, value_count.div_ceil(row_count))?;
    limits::check_size(byte_count)
}

/// Appends `series` to `leaves`, or if it is a struct its fields, named `parent.field`.
fn flatten_structs(series: Series, leaves: &mut Vec<Series>) {
    let Some(fields) = series.try_struct() else {
        return leaves.push(series);
    };
    for field in fields.fields_as_series() {
        let name = format!("{}.{}", series.name(), field.name());
        flatten_structs(field.with_name(name.into()), leaves);
    }
}
