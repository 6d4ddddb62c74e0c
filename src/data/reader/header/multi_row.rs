//! Headers that span several rows.

use super::sample::Sample;
use crate::data::reader::record::Record;
use crate::data::value::is_missing_number_marker;

const MAX_HEADER_ROWS: usize = 4;

/// Counts the records from `start` that continue the header: units, rules of dashes, and the
/// question texts of survey exports. Such a record has no cell that matches its column.
/// Categorical columns alone are evidence only with `use_levels`.
pub fn count_subheaders(sample: &Sample, start: usize, use_levels: bool) -> usize {
    let records = sample.records;
    // The last header row of SurveyMonkey and of Qualtrics exports has fixed texts.
    let has_survey_marker = |index: usize| {
        let is_marker = |(column, cell)| {
            matches!(cell, "Response" | "Open-Ended Response")
                && !sample.is_repeated_below(index, column)
        };
        let mut next_records = records[index..].iter().take(2);
        records[index].cells.iter().enumerate().any(is_marker)
            || next_records.any(|record| record.cells.as_slice().starts_with(r#"{"ImportId""#))
    };
    let is_subheader = |index: usize, use_levels: bool| {
        let record = &records[index];
        let mut characters = record.cells.as_slice().chars();
        if sample.used_column_count > 1
            && !sample.value_columns.is_empty()
            && characters.all(|c| "-–=: ".contains(c))
        {
            return true;
        }
        let (word_count, value_count) = sample.count_words_and_values(record);
        let (unique_count, shared_count) =
            sample.count_unique_and_shared_levels(record, Some(&records[start - 1]));
        // `<0.5` is a measurement, and so is a word such as `ND` that other rows have too.
        let is_measurement = |&column: &usize| {
            let cell = record.get_cell(column);
            !is_missing_number_marker(cell)
                && (cell.starts_with(['<', '>', '≤', '≥'])
                    || sample.is_repeated_below(index, column))
        };
        let present = record
            .cells
            .iter()
            .filter(|cell| !is_missing_number_marker(cell.trim()));
        let has_evidence = has_survey_marker(index)
            || match word_count {
                _ if sample.used_column_count < 2 => false,
                0 => use_levels && unique_count >= 2,
                _ => word_count + unique_count >= present.count().min(2),
            };
        has_evidence
            && value_count + shared_count == 0
            && !sample.value_columns.iter().any(is_measurement)
    };
    if records.len() <= 2 {
        return 0;
    }
    let candidates = start..records.len().min(start + MAX_HEADER_ROWS);
    let count_leading = |use_levels| {
        candidates
            .clone()
            .take_while(|&index| is_subheader(index, use_levels))
            .count()
    };
    // Unique levels are no evidence if a data row has them too.
    match count_leading(use_levels) {
        0 => 0,
        count if (start + count..records.len()).any(|index| is_subheader(index, true)) => {
            count_leading(false)
        }
        count => count,
    }
}

/// Joins the header that pandas writes for `groupby().agg()`, if `records` start with one:
///
/// ```text
///     ,weight,weight
///     ,mean  ,max
/// site,      ,
/// ```
///
/// Returns the names (`site`, `weight_mean`, `weight_max`) and the number of header records.
pub fn join_multi_index(records: &[Record], width: usize) -> Option<(Vec<String>, usize)> {
    let first = records.first()?;
    let key_count = (0..width).position(|column| !first.get_cell(column).is_empty())?;
    let is_key_row =
        |record: &Record| record.trimmed_len() == key_count && record.count_filled() == key_count;
    let depth = records
        .iter()
        .take(MAX_HEADER_ROWS + 1)
        .position(is_key_row)?;
    let levels = &records[..depth];
    // A level can be named in the first column. Repeats in the first level then identify it.
    let has_repeats = (key_count + 1..width).any(|column| {
        !first.get_cell(column).is_empty() && first.get_cell(column) == first.get_cell(column - 1)
    });
    let is_level = |record: &Record| has_repeats || record.get_cell(0).is_empty();
    if depth < 2 || levels[depth - 1].trimmed_len() != width || !levels.iter().all(is_level) {
        return None;
    }
    // A workbook stores a repeated name once, in a merged cell.
    let mut parts = vec![""; depth];
    let join_name = |column: usize| {
        if column < key_count {
            return records[depth].get_cell(column).to_owned();
        }
        for (part, level) in parts.iter_mut().zip(levels) {
            if !level.get_cell(column).is_empty() {
                *part = level.get_cell(column);
            }
        }
        parts.join("_").trim_end_matches('_').to_owned()
    };
    Some(((0..width).map(join_name).collect(), depth + 1))
}
