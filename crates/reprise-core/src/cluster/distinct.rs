//! Detection of duplicate rows in an input.

use rayon::iter::Either;

use super::Input;
use crate::method::MethodError;
use crate::partition::{self, DuplicateGroups, encode_key};
use crate::table::{Column, Values};
use crate::text;

/// Fails unless `k` is at least 1 and the input has at least `k` distinct rows.
pub fn require_distinct_rows(input: &Input, k: usize) -> Result<(), MethodError> {
    if k == 0 {
        return Err(MethodError::Failed("k must be at least 1".into()));
    }
    let distinct_count = count_distinct_rows(input, k);
    if distinct_count < k {
        return Err(MethodError::Failed(format!(
            "k is {k}, but the data have only {}; lower k",
            text::format_count(distinct_count, "distinct row")
        )));
    }
    Ok(())
}

/// Counts the input's distinct rows, up to `limit`.
pub(super) fn count_distinct_rows(input: &Input, limit: usize) -> usize {
    partition::count_distinct_rows(input.rows(), limit, |row| get_row_key(input, row))
}

/// Groups the input's equal rows.
pub(super) fn group_duplicate_rows(input: &Input) -> DuplicateGroups {
    partition::group_duplicates(input.rows(), |row| get_row_key(input, row))
}

fn get_row_key(input: &Input, row: usize) -> impl Iterator<Item = u64> {
    let encode_cell = move |column: &Column| match &column.values {
        Values::Numeric(numbers) => encode_key(numbers[row]),
        Values::Categorical(levels) | Values::Ordinal(levels) => levels.codes[row].into(),
    };
    match input.images() {
        Some(images) => Either::Left(images.image(row).iter().copied().map(u64::from)),
        None => Either::Right(input.unscaled_table().columns().iter().map(encode_cell)),
    }
}
