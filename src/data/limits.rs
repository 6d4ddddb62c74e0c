//! Size limits for tables that are read or generated, checked before the data are stored.

use super::DataError;
use crate::text;

/// The maximum number of rows.
pub const MAX_ROWS: usize = 10_000_000;
/// The maximum number of columns.
pub const MAX_COLUMNS: usize = 100_000;
/// The maximum of rows × columns.
pub const MAX_CELLS: usize = 100_000_000;
/// The maximum number of bytes in a file, after decompression.
pub const MAX_BYTES: u64 = 1_000_000_000;
/// The maximum number of bytes in a line of text, or in a cell.
pub const MAX_LINE_BYTES: usize = 8_000_000;
/// The maximum number of lines, counting those that are empty or within a quoted cell.
pub const MAX_LINES: usize = 3 * MAX_ROWS;
/// The maximum size of a workbook's shared strings or styles, which expand in memory.
pub const MAX_SHARED_STRING_BYTES: u64 = 200_000_000;

/// Rejects a table with too many rows, columns or cells.
#[inline]
pub(super) fn check_shape(row_count: usize, column_count: usize) -> Result<(), DataError> {
    let (limit, unit, remedy) = if column_count > MAX_COLUMNS {
        (MAX_COLUMNS, "columns", "keep fewer columns")
    } else if row_count > MAX_ROWS {
        (MAX_ROWS, "rows", "take a sample of the rows")
    } else if row_count.saturating_mul(column_count) > MAX_CELLS {
        (MAX_CELLS, "cells", "keep fewer rows or columns")
    } else {
        return Ok(());
    };
    Err(DataError::new(format!(
        "the table has more than the limit of {limit} {unit}; {remedy}"
    )))
}

/// Rejects too many bytes.
pub(super) fn check_size(bytes: u64) -> Result<(), DataError> {
    if bytes <= MAX_BYTES {
        return Ok(());
    }
    Err(DataError::new(format!(
        "the content is larger than the limit of {}; take a sample of the rows",
        text::format_bytes(MAX_BYTES)
    )))
}

/// Rejects too many lines.
pub(super) fn check_line_count(line_count: usize) -> Result<(), DataError> {
    if line_count <= MAX_LINES {
        return Ok(());
    }
    Err(DataError::new(format!(
        "it has more than the limit of {MAX_LINES} lines, or {MAX_ROWS} rows; take a sample of the rows"
    )))
}

/// Builds the error for a line or cell, named by `subject`, that is longer than [`MAX_LINE_BYTES`].
pub(super) fn make_length_error(subject: impl std::fmt::Display) -> DataError {
    DataError::new(format!(
        "{subject} is longer than the limit of {}; shorten the cells, or keep fewer columns (the limit is {MAX_COLUMNS})",
        text::format_bytes(MAX_LINE_BYTES as u64)
    ))
}
