//! Reports the cells that a request's `missing` markers matched.

use super::column::TypedColumn;
use super::source::Source;
use super::{ColumnType, ExclusionReason};
use crate::data::Request;
use crate::data::message::{format_excerpt, format_names};
use crate::data::value::number::trim_cell;
use crate::text;

/// Returns one note for each `missing` marker of `request`, with its match count in each column.
pub(super) fn describe_marker_matches(
    source: Source,
    names: &[String],
    columns: &[TypedColumn],
    request: &Request,
) -> Vec<String> {
    let describe_marker = |marker: &String| {
        let (mut counts, mut total_count) = (Vec::new(), 0);
        let mut may_mark_noise = request.label_file.is_some() && parse_number(marker).is_some();
        for (index, (name, column)) in names.iter().zip(columns).enumerate() {
            let count = count_matches(source, index, column, marker);
            if count > 0 {
                counts.push(format!("{} {count}", format_excerpt(name)));
                total_count += count;
                may_mark_noise |= column.column_type == ColumnType::Label;
            }
        }
        let mut note = format!(
            "the `missing` marker `{}` matched {}",
            format_excerpt(marker),
            text::format_count(total_count, "cell")
        );
        if !counts.is_empty() {
            note += &format!(" ({})", format_names(&counts));
        }
        if may_mark_noise {
            note += &format!(
                "; it applies to every column, so if it is the class of noise rows, use `--noise-label` (in a spec, `noise_label = {marker:?}`) instead"
            );
        }
        note
    };
    request.missing.iter().map(describe_marker).collect()
}

fn parse_number(text: &str) -> Option<f64> {
    text.replace(',', ".").parse().ok()
}

/// Counts the cells of the column at `index` that equal `marker` and were read as missing.
fn count_matches(source: Source, index: usize, column: &TypedColumn, marker: &str) -> usize {
    if column.column_type == ColumnType::Excluded(ExclusionReason::Ignored) {
        return 0;
    }
    let marker_number = parse_number(marker);
    let is_missing = |row: usize| match column.values.as_slice() {
        [] => column.column_type == ColumnType::Excluded(ExclusionReason::Empty),
        components => components.iter().any(|values| values.is_missing(row)),
    };
    let is_marker = |cell: &str| {
        cell == marker || marker_number.is_some_and(|number| parse_number(cell) == Some(number))
    };
    // The components of a vector are matched one by one.
    let is_vector = matches!(column.column_type, ColumnType::Vector(_));
    let count_in_cell = |cell: &str| match is_vector {
        true => (cell.split([',', ' ', '[', ']', '(', ')']))
            .filter(|part| is_marker(part))
            .count(),
        false => is_marker(trim_cell(cell)).into(),
    };
    let cells = source.get_cells(index).iter().enumerate();
    let missing_cells = cells.filter(|(row, _)| is_missing(*row));
    missing_cells.map(|(_, cell)| count_in_cell(cell)).sum()
}
